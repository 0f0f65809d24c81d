from typing import NamedTuple


class Options(NamedTuple):
    """What the command line said. src/cli/serve.cpp holds the defaults and the help."""

    path: str
    host: str
    port: int
    address: str
    device: str
    replicas: int
    threads: int
    batching: str
    max_batch_size: int
    max_queue: int
    max_request_bytes: int
    timeout: float
    signature: str
