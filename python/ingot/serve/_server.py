"""Brings the server up, and takes down all that it started."""

import contextlib
import logging
import signal
import socket
import sys

import psutil
import ray
import uvicorn

import ingot.ray
from ingot.serve._app import App
from ingot.serve._metrics import Metrics
from ingot.serve._model import Model
from ingot.serve._options import Options
from ingot.serve._placement import place
from ingot.serve._replicas import RayReplicas, serve_application

_DRAIN_SECONDS = 10
_EXIT_SECONDS = 5
# Longer than the minute for which load balancers keep an idle connection.
_KEEP_ALIVE_SECONDS = 75


def run_server(model: Model, listener: socket.socket, options: Options) -> None:
    """Ends only with an error or a KeyboardInterrupt."""
    try:
        ingot.ray.init(options.address or "local", logging_level=logging.ERROR, log_to_driver=False)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        placement = place(model, options, [node["Resources"] for node in ray.nodes() if node["Alive"]])
        # A server that was killed leaves its replicas on a cluster, and its successor takes them over by this name.
        name = f"ingot-{socket.gethostname()}-{listener.getsockname()[1]}"
        metrics = Metrics(model.name)
        with serve_application(name, is_shared=bool(options.address)) as runner:
            replicas = RayReplicas(name, model, placement, metrics, options)
            runner.run(_answer_requests(App(model, replicas, metrics, options), model, replicas, listener))
    finally:
        _stop_ray()


def _stop_ray() -> None:
    """Ray cannot stop what it was still starting, and its agents would stay for a minute."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    family = psutil.Process().children(recursive=True)
    ray.shutdown()
    # Suspended, they start no more processes while the list is made again.
    for stop in (psutil.Process.suspend, psutil.Process.kill):
        family += psutil.Process().children(recursive=True)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                stop(process)
    psutil.wait_procs(family, _EXIT_SECONDS)


async def _answer_requests(app: App, model: Model, replicas: RayReplicas, listener: socket.socket) -> None:
    device = (await replicas.device()).partition(":")[0]
    if model.built_for_gpu and device == "cpu":
        device = "the CPU, though the engine was built for a GPU"
    host, port = listener.getsockname()[:2]
    batching = f"no, as {model.why_no_batches}" if model.why_no_batches else f"up to {model.max_batch_size} rows"
    print(
        f"Serving '{model.name}' at http://{f'[{host}]' if ':' in host else host}:{port}\n"
        f"  replicas: {replicas.count}, on {device}\n"
        f"  batching: {batching}",
        file=sys.stderr,
        flush=True,
    )
    config = uvicorn.Config(
        app,
        # The other parser takes headers of any size.
        http="h11",
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    await uvicorn.Server(config).serve([listener])
