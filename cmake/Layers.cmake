# ingot_layer(<folder under src> USES <targets>...) makes the static library ingot_<folder>.
#
# A layer's include path holds a link to its own folder and nothing else, so an #include of a layer that it does not
# use fails to compile.
function(ingot_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  string(REPLACE "/" "_" name ${folder})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${root}/${folder} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.[ch]pp)
  add_library(ingot_${name} STATIC ${sources})
  set_target_properties(ingot_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(ingot_${name} PUBLIC ${root})
  target_link_libraries(ingot_${name} PUBLIC ${arg_USES})
endfunction()
