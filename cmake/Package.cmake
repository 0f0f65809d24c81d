# Installs the Python package, which is also the prefix of the command and of the C++ library:
#
#   ingot/{*.py, _native.so, bin/ingot, include/ingot, lib/libingot.so, lib/cmake/Ingot}
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_MESSAGE NEVER)

install(DIRECTORY python/ DESTINATION . PATTERN __pycache__ EXCLUDE)
install(TARGETS _native LIBRARY DESTINATION ingot)
install(TARGETS ingot_tf_op LIBRARY DESTINATION ingot/lib)
install(TARGETS ingot_command RUNTIME DESTINATION ingot/bin)
install(TARGETS ingot EXPORT Ingot LIBRARY DESTINATION ingot/lib INCLUDES DESTINATION ingot/include)
install(DIRECTORY include DESTINATION ingot)

# A wheel cannot hold links, so each library is one file under the name that the loader asks for.
foreach(library ingot_openmp onednn fmt::fmt re2 jpeg png16 snappy)
  install(PROGRAMS $<TARGET_FILE:${library}> DESTINATION ingot/lib RENAME $<TARGET_SONAME_FILE_NAME:${library}>)
endforeach()
install(FILES ${onednn_licenses}/LICENSE ${onednn_licenses}/THIRD-PARTY-PROGRAMS DESTINATION ingot/licenses/onednn)
foreach(library libcli11 libfarmhash libfmt libgif libhighwayhash libjpeg libminizip libpng libprotozero libre2
                libsnappy libutf8proc libxbyak libxxhash nlohmann-json3)
  file(REAL_PATH /usr/share/doc/${library}-dev/copyright license)
  install(FILES ${license} DESTINATION ingot/licenses/${library} RENAME copyright)
endforeach()

install(EXPORT Ingot NAMESPACE Ingot:: FILE IngotConfig.cmake DESTINATION ingot/lib/cmake/Ingot)
write_basic_package_version_file(IngotConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/IngotConfigVersion.cmake DESTINATION ingot/lib/cmake/Ingot)

if(NOT SKBUILD)
  # <build>/python is laid out as site-packages would be, with NVRTC where the `cuda` extra puts it.
  set(staging ${PROJECT_BINARY_DIR}/python)
  file(MAKE_DIRECTORY ${staging}/nvidia/cu13)
  file(CREATE_LINK ${nvrtc_folder} ${staging}/nvidia/cu13/lib SYMBOLIC)
  add_custom_target(ingot_package ALL ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${staging}
                    COMMENT "Updating the package in ${staging}")
  add_dependencies(ingot_package _native ingot_command ingot_tf_op)
endif()
