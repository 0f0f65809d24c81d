"""The routes, as an ASGI application."""

import asyncio
import logging
import re
import time
from typing import Protocol

from ingot._arguments import error
from ingot._native import Error
from ingot.serve import _inference_protocol, _tensorflow_serving
from ingot.serve._batcher import Batcher
from ingot.serve._http import Admission, Headers, Message, Receive, Response, Send
from ingot.serve._inference_protocol import InferRequest
from ingot.serve._json_tensors import to_json
from ingot.serve._metrics import Metrics
from ingot.serve._model import VERSION, Model, Tensors
from ingot.serve._options import Options
from ingot.serve._refusals import NotFoundError, UnavailableError, WrongMethodError, shown, status_of
from ingot.serve._tensorflow_serving import PredictRequest

_MODEL_PATH = re.compile(
    r"(?P<api>/v[12]/models)/(?P<name>[^/]+?)(?:/versions/(?P<version>[^/:]+))?"
    r"(?P<action>/[a-z]+|:(?:predict|classify|regress))?"
)
_INFERENCE: dict[str, type[InferRequest | PredictRequest]] = {
    "/v2/models/{}/infer": InferRequest,
    "/v1/models/{}:predict": PredictRequest,
}
_INDEX = "/v2/repository/index"


class Replicas(Protocol):
    count: int

    async def run(self, inputs: Tensors) -> Tensors: ...
    async def count_ready(self) -> int: ...


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status)


def _response_to(failure: Exception) -> Response:
    if not isinstance(failure, Error):
        logging.getLogger("ingot").error("a request failed", exc_info=failure)
        return _json({"error": f"the server failed with {type(failure).__name__}; its log has more"}, 500)
    headers = {"retry-after": "1"} if isinstance(failure, UnavailableError) else {}
    return Response(to_json({"error": str(failure)}), status_of(failure), headers)


class App:
    def __init__(self, model: Model, replicas: Replicas, metrics: Metrics, options: Options) -> None:
        self._model = model
        self._replicas = replicas
        self._metrics = metrics
        self._timeout = options.timeout
        self._admission = Admission(options.max_queue * replicas.count, options.max_request_bytes)
        # A second batch travels while the first one runs. State needs its calls in order.
        in_flight = 1 if model.has_state else 2 * replicas.count
        self._batcher = Batcher(
            replicas.run, model.row_inputs, model.max_batch_size, in_flight, metrics.batch_requests.observe
        )

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        try:
            route = self._route_of(scope["path"])
            if route in _INFERENCE:
                _require_method(scope, "POST")
                headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
                response = await self._infer(_INFERENCE[route], headers, receive)
            else:
                response = await self._describe(route)
                _require_method(scope, *(["POST"] if route == _INDEX else ["GET", "HEAD"]))
        except Exception as failure:
            response = _response_to(failure)
        await response.send(send)

    def _route_of(self, path: str) -> str:
        """The path with {} for the model's name and version."""
        match = _MODEL_PATH.fullmatch(path)
        if not match:
            return path
        if match["name"] != self._model.name:
            fix = f"ask for {self._model.name!r}"
            raise error(f"model {shown(match['name'])}", "this server does not have it", fix, NotFoundError)
        if match["version"] not in (None, VERSION):
            fix = f"ask for version {VERSION}, or for none"
            raise error(f"version {shown(match['version'])}", "this server does not have it", fix, NotFoundError)
        return f"{match['api']}/{{}}{match['action'] or ''}"

    async def _infer(self, kind: type[InferRequest | PredictRequest], headers: Headers, receive: Receive) -> Response:
        start = time.perf_counter()
        try:
            with self._admission.admit(headers) as body:
                async with asyncio.timeout(self._timeout):
                    request = kind(self._model, headers, await body.read(receive))
                    response = request.respond(await self._batcher.run(request.inputs))
        except TimeoutError:
            cause = f"it had no answer after {self._timeout:g} s"
            fix = "try again later, or give `ingot serve` a longer --timeout"
            response = _response_to(error("the request", cause, fix, UnavailableError))
        except Exception as failure:
            response = _response_to(failure)
        self._metrics.count_request(response.status, time.perf_counter() - start)
        return response

    async def _describe(self, route: str) -> Response:
        model = self._model
        match route:
            case "/v2":
                return _json(_inference_protocol.SERVER_METADATA)
            case "/v2/health/live":
                return _json({"live": True})
            case "/v2/health/ready" | "/v2/models/{}/ready":
                is_ready = await self._replicas.count_ready() > 0
                return _json({"name": model.name, "ready": is_ready}, 200 if is_ready else 503)
            case "/v2/models/{}":
                return _json(_inference_protocol.model_metadata(model))
            case "/v2/models/{}/config":
                return _json(_inference_protocol.model_configuration(model))
            case "/v2/repository/index":
                state = "READY" if await self._replicas.count_ready() else "UNAVAILABLE"
                return _json([{"name": model.name, "version": VERSION, "state": state}])
            case "/v1/models/{}":
                return _json(_tensorflow_serving.model_status(await self._replicas.count_ready() > 0))
            case "/v1/models/{}/metadata":
                return _json(_tensorflow_serving.model_metadata(model))
            case "/metrics":
                return self._metrics.page(self._admission.requests, await self._replicas.count_ready())
        fix = "post to " + " or ".join(path.format(model.name) for path in _INFERENCE)
        raise error(shown(route.replace("{}", model.name, 1)), "this server has no such route", fix, NotFoundError)


def _require_method(scope: Message, *allowed: str) -> None:
    if scope["method"] not in allowed:
        cause = f"it does not take {shown(scope['method'])}"
        raise error(shown(scope["path"]), cause, f"use {allowed[0]}", WrongMethodError)
