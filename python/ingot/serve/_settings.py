"""Ray's settings for serving. It reads them from the environment when it is imported."""

SERVE_SETTINGS = {
    # Each hop to another thread costs a request about 0.1 ms.
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(2**31 - 1),
    "RAY_SERVE_LOG_TO_STDERR": "0",
}

LOCAL_RAY_SETTINGS = {
    # Ray would run the replicas at a lower priority than anything else on the machine.
    "RAY_worker_niceness": "0",
    # It would also start an idle worker for each core.
    "RAY_prestart_worker_first_driver": "0",
}
