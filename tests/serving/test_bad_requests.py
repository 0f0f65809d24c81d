"""Each gets its status, and a short error that names the cause."""

import gzip
import json
import random
import socket

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from servers import wait_for, without_ray

INFER, PREDICT = "/v2/models/{}/infer", "/v1/models/{}:predict"
LIMIT = 1 << 20


@pytest.fixture(scope="module")
def lookup(engine_file):
    with without_ray(engine_file("lookup"), max_request_bytes=LIMIT) as client:
        yield client


def assert_refused(answer, status, cause):
    assert answer[0] == status, answer
    message = answer[1]["error"]
    assert cause in message and "cause:" in message and "fix:" in message and len(message) < 600


def index(**changes):
    entry = {"name": "index", "datatype": "INT64", "shape": [2], "data": [1, 2]} | changes
    return {"inputs": [{key: value for key, value in entry.items() if value is not None}]}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"inputs": [', "not valid JSON"),
        (b'{"a": "\xff"}', "not valid JSON"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="deep"),
        ([1], "not a JSON object"),
        ({}, "has no 'inputs'"),
        ({"inputs": [3]}, "it is 3"),
        ({"inputs": []}, "'index'\n  cause: it is missing"),
        ({"inputs": index()["inputs"] * 2}, "twice"),
        (index(name="n" * 5000), "no such input"),
        (index(datatype="FP32"), "send INT64"),
        (index(shape=[3]), "its data has 2 elements"),
        (index(shape=[-1]), "its shape is [-1]"),
        (index(shape=[0, 2**62, 4], data=[]), "its shape is"),
        (index(shape=[1, 2]), "input 'index'"),
        (index(data=None), "either 'data' or"),
        (index(data=[1, 2.5]), "it holds 2.5"),
        (index(data=[1, True]), "it holds True"),
        (index(data=[1, "2"]), "it holds '2'"),
        (index(data=[1, None]), "it holds None"),
        (index(data=[1, 2**63]), "int64 cannot"),
        (index(data=[1, [2]]), "differ in length"),
        (index(data=[1, 48]), "look_up"),
        (index(data=None, parameters={"binary_data_size": 16}), "0 bytes of the body are left"),
        (index(parameters={"shared_memory_region": "a"}), "no shared memory"),
        (index() | {"outputs": [{"name": "other"}]}, "no such output"),
        (index() | {"id": 3}, "its 'id' is 3"),
    ],
)
def test_inference_protocol(lookup, body, cause):
    assert_refused(lookup.request(INFER, body), 400, cause)


@pytest.mark.parametrize(
    ("size", "tail", "length", "cause"),
    [
        (15, 15, None, "int64[2] takes 16"),
        (16, 20, None, "4 bytes of its body belong to no input"),
        (-1, 16, None, "binary_data_size is -1"),
        (16, 16, "9999", "Inference-Header-Content-Length is '9999'"),
        (16, 16, "abc", "Inference-Header-Content-Length is 'abc'"),
    ],
)
def test_binary_tensors(lookup, size, tail, length, cause):
    head = json.dumps(index(data=None, parameters={"binary_data_size": size})).encode()
    headers = {"Inference-Header-Content-Length": length or len(head)}
    assert_refused(lookup.request(INFER, head + bytes(tail), headers), 400, cause)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "either 'instances' or 'inputs'"),
        ({"instances": [1], "inputs": [1]}, "either 'instances' or 'inputs'"),
        ({"instances": []}, "an item for each row"),
        ({"instances": [{"index": 1}, {"other": 1}]}, "instance 1"),
        ({"instances": [[1], [1, 2]]}, "differ in length along axis 1"),
        ({"inputs": json.loads("[" * 17 + "]" * 17)}, "more than 16 axes"),
        ({"inputs": [1], "signature_name": "other"}, "the signature 'other'"),
    ],
)
def test_predict(lookup, body, cause):
    assert_refused(lookup.request(PREDICT, body), 400, cause)


def test_floats_and_outputs_without_rows(engine_file):
    with without_ray(engine_file("total")) as client:
        assert_refused(client.predict(inputs=[1e39]), 400, "float32 cannot")
        assert_refused(client.predict(inputs=[10**400]), 400, "float32 cannot")
        assert_refused(client.predict(instances=[1, 2]), 400, "send 'inputs'")
        assert client.predict(inputs=[1, -1]) == (200, {"outputs": 0})


def test_strings(engine_file):
    word = {"name": "word", "datatype": "BYTES", "shape": [1]}
    head = json.dumps({"inputs": [word | {"parameters": {"binary_data_size": 5}}]}).encode()
    headers = {"Inference-Header-Content-Length": len(head)}
    with without_ray(engine_file("words")) as client:
        assert_refused(client.predict(inputs=[3]), 400, "takes strings")
        assert_refused(client.predict(inputs=[{"b64": "*"}]), 400, "cannot be decoded")
        assert_refused(client.predict(inputs=["\ud800"]), 400, "cannot be decoded")
        assert_refused(client.request(INFER, head + b"\2\0\0\0a", headers), 400, "runs past the end")
        assert_refused(client.request(INFER, head + b"\1\0\0\0\xff", headers), 400, "ask for binary_data")


def test_routes(lookup):
    assert_refused(lookup.request("/v2/models/other/infer", index()), 404, "ask for 'lookup'")
    assert_refused(lookup.request("/v1/models/{}/versions/2:predict", index()), 404, "version '2'")
    assert_refused(lookup.request("/v1/models/{}:classify", index()), 404, "no such route")
    assert_refused(lookup.request(INFER), 405, "use POST")


def test_the_size_limit(lookup):
    body = json.dumps(index()).encode().ljust(LIMIT)
    assert lookup.request(INFER, body)[0] == 200
    assert_refused(lookup.request(INFER, body + b" "), 413, f"more than {LIMIT} bytes")
    assert_refused(lookup.request(INFER, iter([body, b" "])), 413, "--max-request-bytes")
    assert_refused(lookup.request(INFER, gzip.compress(body * 20), {"Content-Encoding": "gzip"}), 413, "more than")
    assert_refused(lookup.request(INFER, b"", {"Content-Length": 10**12}), 413, "more than")
    with pytest.raises(InferenceServerException, match="413"):
        lookup.infer({"index": np.zeros(LIMIT, np.int64)})


def test_encodings(lookup):
    body = gzip.compress(json.dumps(index()).encode())
    assert_refused(lookup.request(INFER, body, {"Content-Encoding": "br"}), 400, "Content-Encoding is 'br'")
    assert_refused(lookup.request(INFER, body[:-9], {"Content-Encoding": "gzip"}), 400, "one whole gzip stream")
    assert_refused(lookup.request(INFER, body[3:], {"Content-Encoding": "gzip"}), 400, "is not gzip")


def test_a_client_that_leaves_frees_its_place(lookup):
    with socket.create_connection(("127.0.0.1", lookup.port)) as connection:
        connection.sendall(b"POST /v2/models/lookup/infer HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
        wait_for(lambda: lookup.metric("ingot_queued_requests") == 1)
    wait_for(lambda: lookup.metric("ingot_queued_requests") == 0)


def test_no_change_to_a_request_is_the_servers_fault(lookup):
    draw = random.Random(0)
    strays = [None, True, -1, 0, 1.5, 2**70, "", "index", [], [[]], [0], [None], {}, {"b64": 1}, {"name": []}]

    def changed(value):
        if draw.random() < 0.07:
            return draw.choice(strays)
        if isinstance(value, dict):
            return {key: changed(item) for key, item in value.items()}
        return [changed(item) for item in value] if isinstance(value, list) else value

    outputs = [{"name": "rows", "parameters": {"classification": 2, "binary_data": False}}]
    requests = [
        (INFER, index(parameters={}) | {"id": "a", "parameters": {"binary_data_output": False}, "outputs": outputs}),
        (PREDICT, {"signature_name": "", "instances": [{"index": 1}, {"index": 2}]}),
        (PREDICT, {"inputs": {"index": [1, 2]}}),
    ]
    statuses = {lookup.request(path, json.dumps(changed(body)))[0] for path, body in requests * 300}
    assert statuses == {200, 400}
