find_package(GTest REQUIRED)

# One program for each folder, linked against the layers that it tests.
function(ingot_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_include_directories(${folder}_tests PRIVATE .)
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_link_libraries(${folder}_tests PRIVATE GTest::gtest_main GTest::gmock ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

ingot_test(backend ingot_flow)
target_compile_definitions(backend_tests PRIVATE INGOT_NVRTC_FOLDER="${nvrtc_folder}")
# The CPU backend's code for older processors.
foreach(instruction_set AVX2 SSE41)
  add_test(NAME backend_${instruction_set} COMMAND backend_tests --gtest_filter=cpu_fp32.*:Cpu.Seeded*:Cpu.Functions*)
  set_tests_properties(backend_${instruction_set} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${instruction_set})
endforeach()

ingot_test(kernels ingot_backend_cuda)
target_compile_definitions(kernels_tests PRIVATE INGOT_NVRTC_FOLDER="${nvrtc_folder}")

ingot_test(compiler ingot_backend_common)
