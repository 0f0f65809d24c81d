# What users link and run: the shared library, and over it the command, the Python extension and TensorFlow's op.

add_library(ingot SHARED $<TARGET_OBJECTS:ingot_runtime> $<TARGET_OBJECTS:ingot_compiler>
                         $<TARGET_OBJECTS:ingot_inspect>)
target_link_libraries(ingot PRIVATE ingot_inspect)
target_include_directories(ingot PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(ingot PUBLIC cxx_std_20)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(ingot PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(ingot PROPERTIES LINK_DEPENDS ${exports} EXPORT_NAME Ingot INSTALL_RPATH $ORIGIN)

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(ingot_command ${command_sources})
target_link_libraries(ingot_command PRIVATE ingot ingot_numpy CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(ingot_command PROPERTIES OUTPUT_NAME ingot RUNTIME_OUTPUT_DIRECTORY bin INSTALL_RPATH $ORIGIN/../lib)

file(GLOB extension_sources CONFIGURE_DEPENDS src/python/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NB_DOMAIN ingot ${extension_sources})
target_link_libraries(_native PRIVATE ingot ingot_base)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)

file(GLOB op_sources CONFIGURE_DEPENDS src/tf_op/*.cpp)
add_library(ingot_tf_op MODULE ${op_sources})
target_link_libraries(ingot_tf_op PRIVATE ingot ${CMAKE_DL_LIBS})
set_target_properties(ingot_tf_op PROPERTIES INSTALL_RPATH $ORIGIN)
