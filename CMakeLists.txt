cmake_minimum_required(VERSION 3.25)
project(Ingot VERSION 0.1.0 LANGUAGES CXX)

option(INGOT_TESTS "Build the C++ tests" OFF)
option(INGOT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  unset(CMAKE_CXX_COMPILER_LAUNCHER CACHE)
endif()

# Integer tensors wrap on overflow, as they do in TensorFlow and ONNX Runtime.
add_compile_options(-Wall -Wextra -fwrapv -fopenmp-simd $<$<BOOL:${INGOT_WERROR}>:-Werror>)
# GCC 12 reports overlaps in std::string's own code (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

ingot_layer(base USES fmt::fmt)
target_include_directories(ingot_base PUBLIC include)
ingot_layer(ir USES ingot_base)
ingot_layer(ops USES ingot_ir)
ingot_layer(passes USES ingot_ops)
ingot_layer(loop USES ingot_passes)
ingot_layer(import/common USES ingot_ops)
ingot_layer(import/tf USES ingot_import_common)
ingot_layer(import/onnx USES ingot_import_common)
ingot_layer(backend/common USES ingot_loop)
add_subdirectory(src/backend/cpu)
add_subdirectory(src/backend/cuda)

if(INGOT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
