"""`ingot serve` with the Ray that it starts."""

import ipaddress
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from servers import INSTALLED_COMMAND, PATIENCE, Command, replicas_among, wait_for
from small_models import REPOSITORY, assert_dense_results, dense_inputs

COUNTS_WORDS = REPOSITORY / "tests" / "fixtures" / "format-1" / "words.ingot"


def refusal(*arguments, status=1, **options):
    command = [*INSTALLED_COMMAND, "serve", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=PATIENCE, **options)
    assert done.returncode == status, done.stderr
    assert status == 2 or (done.stderr.startswith("error: ") and len(done.stderr.splitlines()) <= 3), done.stderr
    return done.stderr


def test_what_cannot_be_served_is_refused_before_ray_starts(engine_file, tmp_path):
    file = engine_file("dense")
    assert "missing.ingot" in refusal(tmp_path / "missing.ingot")
    assert "it is a model" in refusal(file.with_suffix(".onnx"))
    assert "it is a folder" in refusal(tmp_path)
    assert "it is a sequence" in refusal(engine_file("sequence"))
    assert "no input has a free first axis" in refusal(engine_file("positives"), "--batching", "on")
    assert "keeps state" in refusal(COUNTS_WORDS, "--replicas", 2)
    assert "keeps state" in refusal(COUNTS_WORDS, "--batching", "on")
    assert "--replicas" in refusal(file, "--replicas", 0, status=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in refusal(file, "--port", port)
    assert "cannot be reached" in refusal(file, "--port", 0, "--address", f"127.0.0.1:{port}")


def test_without_the_extra_the_error_says_what_to_install(engine_file, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['ray'] = None")
    environment = {**os.environ, "PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}
    assert "pip install 'ingot-rt[serve]'" in refusal(engine_file("dense"), env=environment)


def test_it_serves_in_private_outlives_its_replica_and_ends_cleanly(engine_file):
    with Command(engine_file("dense"), "--max-request-bytes", "16MiB") as command:
        client = command.client()
        for rows in (1, 30_000, 1, 1):
            assert_dense_results(client.infer(dense_inputs(rows)), dense_inputs(rows))
        assert client.predict(inputs={"x": [[1]], "shift": [[1]]})[0] == 400
        assert client.request("/v1/models/{}:predict", b"", {"Content-Length": (16 << 20) + 1})[0] == 413

        (replica,) = replicas_among(command.processes())
        replica.kill()
        assert_dense_results(client.infer(dense_inputs(2)), dense_inputs(2))

        sockets = [c for p in command.processes() for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
        addresses = {ipaddress.ip_address(c.laddr.ip.removeprefix("::ffff:")) for c in sockets}
        assert len(sockets) > 5 and addresses == {ipaddress.ip_address("127.0.0.1")}

        command.process.terminate()
        assert command.process.wait(PATIENCE) == 0
        assert command.processes() == []
        assert "Traceback" not in command.log()


def test_the_loss_of_state_is_never_silent():
    def count():
        status, answer = client.predict(inputs=["two words"])
        return answer["outputs"]["count"] if status == 200 else (status, answer["error"])

    with Command(COUNTS_WORDS) as command:
        client = command.client()
        assert [count(), count()] == [2, 4]
        (replica,) = replicas_among(command.processes())
        replica.kill()
        while "its replica was lost" in (answer := count())[1]:
            assert answer[0] == 503
        assert answer[0] == 503 and "starts from the model's saved values" in answer[1]
        assert count() == 2


def test_an_endless_loop_is_ended_and_ctrl_c_waits_for_answers(engine_file):
    with Command(engine_file("counting"), "--timeout", 3) as command, ThreadPoolExecutor() as pool:
        client = command.client()
        assert "batching: no, as no input has a free first axis" in command.log()
        endless = {"turns": 2**62, "x": [1]}
        assert client.predict(inputs=endless)[0] == 503
        assert client.predict(inputs={"turns": 1, "x": [1]})[1]["outputs"] == pytest.approx([np.sin(1)])

        last = pool.submit(client.predict, inputs=endless)
        wait_for(lambda: last.done() or client.metric("ingot_queued_requests") == 1)
        os.killpg(command.process.pid, signal.SIGINT)
        assert "--timeout" in last.result()[1]["error"]
        assert command.process.wait(PATIENCE) == 0
        assert command.processes() == []
        assert "Traceback" not in command.log()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_ray_starts_leaves_nothing(engine_file, number):
    with Command(engine_file("dense")) as command:
        wait_for(lambda: len(command.processes()) >= 6)
        command.process.send_signal(number)
        assert command.process.wait(PATIENCE) == 0
        assert command.processes() == []
        assert "Traceback" not in command.log()
