# ingot_fuzzer(<name> USES <layers>...) makes fuzz_<name>. Other builds only compile its source.
function(ingot_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  if(INGOT_SANITIZE STREQUAL address)
    add_executable(fuzz_${name} ${name}.cpp)
    # -fsanitize=fuzzer would link the C++ library before the sanitizer's, which must come first.
    target_link_libraries(fuzz_${name} PRIVATE ${sanitizer_libraries}/libclang_rt.fuzzer-x86_64.a)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support ${arg_USES})
  add_dependencies(fuzzers fuzz_${name})
endfunction()

add_custom_target(fuzzers)

add_library(fuzz_support STATIC fuzzing.cpp)
target_link_libraries(fuzz_support PUBLIC ingot_base)
add_library(fuzz_messages OBJECT messages.cpp)
target_link_libraries(fuzz_messages PUBLIC ingot_import_common)

ingot_fuzzer(calibration_cache USES ingot_precision)
ingot_fuzzer(checkpoint USES ingot_import_tf fuzz_messages)
ingot_fuzzer(engine USES ingot_runtime)
ingot_fuzzer(graph_def USES ingot_import_tf ingot_passes fuzz_messages)
ingot_fuzzer(numpy USES ingot_numpy ingot_runtime)
ingot_fuzzer(onnx USES ingot_import_onnx ingot_passes fuzz_messages)
ingot_fuzzer(saved_model USES ingot_import_tf ingot_passes fuzz_messages)
