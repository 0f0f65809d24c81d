find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(minizip_archive libminizip.a REQUIRED)
foreach(library farmhash gif highwayhash utf8proc)
  find_library(${library}_archive lib${library}.a REQUIRED)
endforeach()

# The archives of these are not position-independent, so the package carries the shared objects.
foreach(library jpeg png16 snappy)
  find_library(${library}_shared lib${library}.so REQUIRED)
  file(REAL_PATH ${${library}_shared} location)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${location} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" _ "${headers}")
  add_library(${library} SHARED IMPORTED GLOBAL)
  set_target_properties(${library} PROPERTIES IMPORTED_LOCATION ${location} IMPORTED_SONAME ${CMAKE_MATCH_1})
endforeach()

# Sets <variable> to the folder that holds a file installed by a Python package.
function(ingot_find_in_package variable package file)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.metadata as m; print(next(f for f in m.files('${package}') if f.match('${file}')).locate().resolve().parent)"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${Python_EXECUTABLE} lacks the package ${package}. Run scripts/setup.")
  endif()
  set(${variable} ${folder} PARENT_SCOPE)
endfunction()

ingot_find_in_package(nanobind_DIR nanobind nanobind-config.cmake)
find_package(nanobind CONFIG REQUIRED)

# Debian's oneDNN is version 2. Of Intel's wheels, only this one runs without the SYCL runtime.
ingot_find_in_package(onednn_include onednn-devel-cpu-gomp include/dnnl.hpp)
ingot_find_in_package(onednn_folder onednn-cpu-gomp libdnnl.so.3)
ingot_find_in_package(onednn_licenses onednn-cpu-gomp THIRD-PARTY-PROGRAMS)
add_library(onednn SHARED IMPORTED GLOBAL)
set_target_properties(onednn PROPERTIES IMPORTED_LOCATION ${onednn_folder}/libdnnl.so.3 IMPORTED_SONAME libdnnl.so.3)
target_include_directories(onednn INTERFACE ${onednn_include})

# Only the headers: the driver and NVRTC are loaded on demand.
ingot_find_in_package(cuda_include nvidia-cuda-runtime cuda.h)
ingot_find_in_package(nvrtc_include nvidia-cuda-nvrtc nvrtc.h)
ingot_find_in_package(nvrtc_folder nvidia-cuda-nvrtc libnvrtc.so.13)
add_library(cuda_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(cuda_headers INTERFACE ${cuda_include} ${nvrtc_include})
