"""The engine as a deployment of Ray Serve."""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import grpc
import ray
import uvloop
from ray import serve
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica as serve_replica
from ray.serve.exceptions import DeploymentUnavailableError

from ingot._arguments import error
from ingot._build import deserialize
from ingot._native import Error
from ingot.serve._metrics import Metrics
from ingot.serve._model import Model, Tensors
from ingot.serve._options import Options
from ingot.serve._placement import Placement
from ingot.serve._refusals import UnavailableError
from ingot.serve._settings import SERVE_SETTINGS

_ATTEMPTS = 3
_STATUS_SECONDS = 5
# gRPC is the quicker way for small tensors, and Ray's shared memory for large ones.
_MAX_GRPC_BYTES = 2 << 20


class _Result(NamedTuple):
    outputs: Tensors
    seconds: float
    refusal: str = ""
    lacks_state: bool = False


def _bind_to_this_node(server: object, _address: str) -> Any:
    return add_port_to_grpc_server(server, build_address(ray.util.get_node_ip_address(), 0))


class Replica:
    def __init__(self, file: Any, device: str, threads: int, timeout: float) -> None:
        # Once this returns, Serve would open the replica's gRPC port on every interface. It has no setting for that.
        serve_replica.add_port_to_grpc_server = _bind_to_this_node
        self._engine = deserialize(ray.get(file), device, threads)
        self._timeout = timeout
        # Calls take turns at the cores, while the event loop stays free for Serve's health checks.
        self._thread = ThreadPoolExecutor(1)
        self._is_new = True

    async def device(self) -> str:
        return self._engine.device

    async def run(self, inputs: Tensors, needs_state: bool) -> _Result:
        if needs_state and self._is_new:
            return _Result({}, 0, lacks_state=True)
        self._is_new = False
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, inputs)

    def _run(self, inputs: Tensors) -> _Result:
        start = time.perf_counter()
        try:
            outputs = self._engine.run(inputs, timeout=self._timeout)
        except Error as refusal:
            return _Result({}, time.perf_counter() - start, str(refusal))
        present = {name: array for name, array in outputs.items() if array is not None}
        return _Result(present, time.perf_counter() - start)


def _bytes_of(tensors: Tensors) -> int:
    return sum(sum(map(len, array.flat)) if array.dtype.kind == "O" else array.nbytes for array in tensors.values())


def _deployments(name: str) -> list[Any]:
    application = serve.status().applications.get(name)
    return list(application.deployments.values()) if application else []


def _why_not_started(name: str, failure: RuntimeError) -> Error:
    """Serve keeps the replica's whole traceback, which ends with its error."""
    report = "".join(deployment.message for deployment in _deployments(name)) or str(failure)
    cause = re.split(r"^\S*Error: ", report, flags=re.MULTILINE)[-1].strip()
    if "\n  cause: " in cause:
        return Error(cause)
    return error("a replica", cause, "check that every node has this version of 'ingot-rt[serve]', and enough memory")


class RayReplicas:
    def __init__(self, name: str, model: Model, placement: Placement, metrics: Metrics, options: Options) -> None:
        self.count = placement.replicas
        self._name = name
        self._metrics = metrics
        self._keeps_state = model.has_state
        self._needs_state = False
        self._last_output_bytes = 0
        # So the nodes need no shared file system, and a new replica gets the same engine whatever becomes of the file.
        self._file = ray.put(model.file)
        deployment = serve.deployment(
            Replica,
            num_replicas=placement.replicas,
            ray_actor_options={
                "num_cpus": placement.cpus,
                "num_gpus": placement.gpus,
                "runtime_env": {"env_vars": SERVE_SETTINGS},
            },
            # The batcher bounds the calls, and any one replica may have to take them all.
            max_ongoing_requests=2 * placement.replicas + 2,
            health_check_period_s=1,
            graceful_shutdown_wait_loop_s=0.1,
            graceful_shutdown_timeout_s=2,
            logging_config={"enable_access_log": False},
        )
        device = options.device if placement.gpus else "cpu"
        application = deployment.bind(self._file, device, placement.threads, options.timeout)
        try:
            self._handle = serve.run(application, name=name, route_prefix=None)
        except RuntimeError as failure:
            raise _why_not_started(name, failure) from None

    async def device(self) -> str:
        """Of one replica."""
        device: str = await self._handle.options(method_name="device", _by_reference=False).remote()
        return device

    async def run(self, inputs: Tensors) -> Tensors:
        is_large = _bytes_of(inputs) + self._last_output_bytes > _MAX_GRPC_BYTES
        handle = self._handle.options(method_name="run", _by_reference=is_large)
        # A call that changes state may have run already.
        for _ in range(1 if self._keeps_state else _ATTEMPTS):
            try:
                result: _Result = await handle.remote(inputs, self._needs_state)
            except (ray.exceptions.RayActorError, grpc.RpcError, DeploymentUnavailableError):
                self._metrics.lost_calls.inc()
                logging.getLogger("ingot").warning("a replica was lost during a call")
                continue
            self._needs_state = self._keeps_state and not result.lacks_state
            if result.lacks_state:
                fix = "try again; the state now starts from the model's saved values"
                raise error("the model's state", "it was lost with its replica", fix, UnavailableError)
            self._metrics.engine_seconds.observe(result.seconds)
            self._last_output_bytes = _bytes_of(result.outputs)
            if result.refusal:
                raise Error(result.refusal)
            return result.outputs
        raise error("the request", "its replica was lost before it answered", "try again", UnavailableError)

    async def count_ready(self) -> int:
        try:
            deployments = await asyncio.wait_for(asyncio.to_thread(_deployments, self._name), _STATUS_SECONDS)
        except (TimeoutError, ray.exceptions.RayError):
            return 0
        return sum(deployment.replica_states.get("RUNNING", 0) for deployment in deployments)


@contextlib.contextmanager
def serve_application(name: str, *, is_shared: bool) -> Iterator[asyncio.Runner]:
    """Starts Serve without its HTTP proxies, and gives the loop for its router. A shared cluster is left as it was."""
    # The controller's log, among Ray's files, has what is worth keeping.
    logging.getLogger("ray.serve").addFilter(lambda _: False)
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        try:
            serve.start(proxy_location="Disabled")
            yield runner
        finally:
            if is_shared:
                serve.delete(name)
                status = serve.status()
                if not status.applications and not status.proxies:
                    runner.run(serve.shutdown_async())
