"""Runs the server, whole or without Ray, and calls it as its clients do."""

import asyncio
import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from unittest import mock

import psutil
import tritonclient.http as triton
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.utils import np_to_triton_dtype

import ingot
from ingot.serve._app import App
from ingot.serve._metrics import Metrics
from ingot.serve._model import Model
from ingot.serve._options import Options

INSTALLED_COMMAND = [sys.executable, "-c", "import _ingot_command; _ingot_command.main()"]
PATIENCE = 120


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def options_for(file, **changes):
    return Options(str(file), "", 0, "", "auto", 0, 0, "auto", 32, 128, 1 << 20, 60, "serving_default")._replace(
        **changes
    )


class Client:
    def __init__(self, port, name):
        self.port = port
        self.name = name

    def triton(self):
        return triton.InferenceServerClient(f"127.0.0.1:{self.port}", network_timeout=PATIENCE)

    def infer(self, inputs, *, binary=True, **options):
        tensors = [
            triton.InferInput(name, x.shape, np_to_triton_dtype(x.dtype)).set_data_from_numpy(x, binary)
            for name, x in inputs.items()
        ]
        with self.triton() as client:
            result = client.infer(self.name, tensors, **options)
        return {output["name"]: result.as_numpy(output["name"]) for output in result.get_response()["outputs"]}

    def request(self, path, body=None, headers=None):
        """Gives the status and the body. `{}` in the path stands for the model."""
        body = json.dumps(body) if isinstance(body, dict | list) else body
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as connection:
            connection.request("GET" if body is None else "POST", path.format(self.name), body, headers or {})
            response = connection.getresponse()
            is_json = response.headers["content-type"] == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()

    def predict(self, **body):
        return self.request("/v1/models/{}:predict", body)

    def metric(self, name, **labels):
        samples = (s for family in text_string_to_metric_families(self.request("/metrics")[1]) for s in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


class HeldEngine:
    """Takes the place of Ray's replicas. While `gate` is clear, calls wait, so that a test decides what piles up."""

    count = 1

    def __init__(self, file):
        self.engine = ingot.load(file)
        self.gate = threading.Event()
        self.gate.set()

    async def run(self, inputs):
        await asyncio.to_thread(self.gate.wait)
        return self.engine.run(inputs)

    async def count_ready(self):
        return 1


@contextlib.contextmanager
def without_ray(file, **changes):
    options = options_for(file, **changes)
    model, engine = Model(options), HeldEngine(file)
    app = App(model, engine, Metrics(model.name), options)
    server = uvicorn.Server(uvicorn.Config(app, http="h11", lifespan="off", log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(listener.getsockname()[1], model.name)
        client.gate = engine.gate
        # The metric also counts requests whose bodies are still on their way.
        client.reach_batcher = app._batcher.run = mock.AsyncMock(wraps=app._batcher.run)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield client
        finally:
            engine.gate.set()
            server.should_exit = True
            thread.join()


class Command:
    """`ingot serve` in a process group of its own, as a shell starts it."""

    def __init__(self, file, *arguments):
        self._name = file.stem
        self._mark = uuid.uuid4().hex
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115 - see __exit__
        self.process = subprocess.Popen(
            [*INSTALLED_COMMAND, "serve", file, "--port", "0", *map(str, arguments)],
            stderr=self._log,
            # Ray's process titles would otherwise overwrite the environment that /proc shows.
            env={**os.environ, "STARTED_BY": self._mark, "SPT_NOENV": "1"},
            start_new_session=True,
        )

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def client(self):
        wait_for(lambda: "batching:" in self.log() or self.process.poll() is not None)
        address = re.search(r"at http://127.0.0.1:(\d+)", self.log())
        assert address, self.log()
        return Client(int(address[1]), self._name)

    def processes(self):
        """All that it has started, orphans included."""
        everything = psutil.process_iter(["environ"], ad_value={})
        return [p for p in everything if (p.info["environ"] or {}).get("STARTED_BY") == self._mark]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(PATIENCE)
        print(self.log())
        self._log.close()


def replicas_among(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            found += [process] if "".join(process.cmdline()).startswith("ray::ServeReplica") else []
    return found
