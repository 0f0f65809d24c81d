ingot_layer(backend/cuda USES ingot_backend_common)
target_link_libraries(ingot_backend_cuda PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

# The kernels' headers travel inside the library, for NVRTC to read.
file(GLOB headers CONFIGURE_DEPENDS kernels/*.cuh)
list(APPEND headers ${PROJECT_SOURCE_DIR}/src/ir/scalar_math.hpp ${PROJECT_SOURCE_DIR}/src/ops/ordering_math.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header IN LISTS headers)
  cmake_path(GET header FILENAME name)
  file(READ ${header} text)
  string(APPEND embedded "KernelHeader{\"${name}\", R\"ingot(${text})ingot\"},\n")
endforeach()
file(CONFIGURE OUTPUT kernel_headers.inc CONTENT "@embedded@" @ONLY)
target_include_directories(ingot_backend_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
