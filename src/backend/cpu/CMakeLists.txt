ingot_layer(backend/cpu USES ingot_backend_common onednn OpenMP::OpenMP_CXX)

# Neither flag changes a result. Without them, square roots, roundings and comparisons stay scalar.
target_compile_options(ingot_backend_cpu PRIVATE -fno-math-errno -fno-trapping-math)
