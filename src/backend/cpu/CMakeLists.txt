# It must follow libgomp on the link line: see its source.
add_library(ingot_openmp SHARED ${PROJECT_SOURCE_DIR}/src/openmp/short_spins.cpp)
target_include_directories(ingot_openmp PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_property(TARGET OpenMP::OpenMP_CXX APPEND PROPERTY INTERFACE_LINK_LIBRARIES ingot_openmp)

ingot_layer(backend/cpu USES ingot_backend_common onednn OpenMP::OpenMP_CXX)

# Neither flag changes a result. Without them, square roots, roundings and comparisons stay scalar.
target_compile_options(ingot_backend_cpu PRIVATE -fno-math-errno -fno-trapping-math)
# Under a fused multiply-add, a box could overlap itself by more than 1.
set_source_files_properties(ordering/suppress.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
