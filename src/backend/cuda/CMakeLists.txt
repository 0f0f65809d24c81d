ingot_layer(backend/cuda USES ingot_backend_common)
