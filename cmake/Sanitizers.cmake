# Instruments everything for INGOT_SANITIZE, with Clang. scripts/sanitize and scripts/fuzz use it.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "INGOT_SANITIZE needs Clang. Run scripts/sanitize.")
endif()

if(INGOT_SANITIZE STREQUAL address)
  # Signed integers wrap on purpose.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=signed-integer-overflow,vptr)
elseif(INGOT_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "INGOT_SANITIZE is '${INGOT_SANITIZE}'. Set it to address or thread.")
endif()

# Optimizing instrumented code doubles the time of the build, so only the layers that compute the reference get it.
set(CMAKE_CXX_FLAGS_RELEASE "")
set(name $<TARGET_PROPERTY:NAME>)
set(optimized ingot_base ingot_ir ingot_ops)
add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer "$<$<IN_LIST:${name},${optimized}>:-O1>")
add_compile_definitions(_GLIBCXX_ASSERTIONS)

if(INGOT_SANITIZE STREQUAL address)
  # The fuzzers steer by the coverage of the layers that read files.
  set(covered ingot_numpy ingot_ir ingot_ops ingot_import_common ingot_import_tf ingot_import_onnx ingot_runtime
              ingot_precision)
  add_compile_options("$<$<IN_LIST:${name},${covered}>:-fsanitize=fuzzer-no-link>")
endif()

# The runtime is shared, so that Python can preload it.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir OUTPUT_VARIABLE resources
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(sanitizer_libraries ${resources}/lib/linux)
add_link_options(${sanitizers} -shared-libsan -fuse-ld=lld LINKER:-rpath,${sanitizer_libraries})

# oneDNN runs on GCC's OpenMP, for which Clang writes no code: the one parallel loop of ours runs on the calling thread.
execute_process(COMMAND gcc -print-file-name=include OUTPUT_VARIABLE gcc_include OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
set(OpenMP_CXX_FLAGS -idirafter${gcc_include})
set(OpenMP_CXX_LIB_NAMES gomp)
set(OpenMP_gomp_LIBRARY -lgomp)

# That header gives an attribute an argument that Clang does not take. And the check of calls through pointers reads a
# signature before the function, which generated code does not have.
set(cpu_options "-D__malloc__(deallocator)=__malloc__" -fno-sanitize=function)
set(cpu_targets ingot_backend_cpu backend_tests)
add_compile_options("$<$<IN_LIST:${name},${cpu_targets}>:${cpu_options}>")
