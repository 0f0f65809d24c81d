ingot_layer(backend/cpu USES ingot_backend_common onednn OpenMP::OpenMP_CXX)
