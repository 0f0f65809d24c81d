"""Good requests, in each form that the two protocols have."""

import base64
import shutil

import ml_dtypes
import numpy as np
import pytest
import tritonclient.http as triton

import ingot
import small_models
from served_models import WEIGHTS, echo_inputs
from servers import without_ray
from small_models import assert_dense_results, dense_inputs


@pytest.fixture(scope="module")
def dense(engine_file):
    with without_ray(engine_file("dense")) as client:
        yield client


def test_every_element_type_survives(engine_file):
    inputs = echo_inputs()
    with without_ray(engine_file("echo")) as client:
        binary = client.infer(inputs)
        status, text = client.predict(
            inputs={name: x.tolist() for name, x in inputs.items()}
            | {"x_string": [[item.decode() for item in row] for row in inputs["x_string"]]}
        )
    assert status == 200
    for name, x in inputs.items():
        np.testing.assert_array_equal(binary[f"y{name[1:]}"], x, strict=True)
        as_text = np.array(text["outputs"][f"y{name[1:]}"], x.dtype)
        np.testing.assert_array_equal(np.frompyfunc(str.encode, 1, 1)(as_text) if x.dtype == object else as_text, x)


def test_bfloat16(tmp_path):
    file = tmp_path / "half.ingot"
    ingot.build(small_models.identity(tmp_path, ml_dtypes.bfloat16), "cpu").save(file)
    x = np.array([1.5, -3], ml_dtypes.bfloat16)
    with without_ray(file) as client:
        np.testing.assert_array_equal(client.infer({"x": x})["y"], x)
        assert client.predict(instances=[1.5, -3]) == (200, {"predictions": [1.5, -3]})


@pytest.mark.parametrize("rows", [0, 1, 40])
@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient(dense, rows, binary):
    inputs = dense_inputs(rows)
    outputs = [triton.InferRequestedOutput("total", binary), triton.InferRequestedOutput("activation", not binary)]
    assert_dense_results(dense.infer(inputs, binary=binary, outputs=outputs, model_version="1"), inputs)


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_compression(dense, algorithm):
    inputs = dense_inputs(3)
    options = {"request_compression_algorithm": algorithm, "response_compression_algorithm": algorithm}
    assert_dense_results(dense.infer(inputs, **options), inputs)


def test_classification(engine_file):
    with without_ray(engine_file("lookup")) as client:
        best = client.infer({"index": np.array([3, 4])}, outputs=[triton.InferRequestedOutput("rows", class_count=2)])
    places = np.argsort(-WEIGHTS[4])[:2]
    assert best["rows"].shape == (2, 2)
    assert list(best["rows"][1]) == [f"{WEIGHTS[4, i]:f}:{i}".encode() for i in places]


def test_plain_json_with_nested_data_and_an_id(engine_file):
    x = {"name": "x", "datatype": "FP32", "shape": [2, 1], "data": [[1], [2.5]]}
    scale = {"name": "scale", "datatype": "FP32", "shape": [], "data": [2]}
    with without_ray(engine_file("scaled")) as client:
        status, answer = client.request("/v2/models/{}/infer", {"id": "a", "inputs": [x, scale]})
    y = {"name": "y", "datatype": "FP32", "shape": [2, 1], "data": [2, 5]}
    assert (status, answer) == (200, {"model_name": "scaled", "model_version": "1", "id": "a", "outputs": [y]})


def test_health_and_metadata(dense):
    with dense.triton() as client:
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("dense", "1")
        assert not client.is_model_ready("other") and not client.is_model_ready("dense", "2")
        assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
        assert client.get_model_metadata("dense")["inputs"][0] == {"name": "x", "datatype": "FP32", "shape": [-1, 48]}
        assert client.get_model_repository_index() == [{"name": "dense", "version": "1", "state": "READY"}]
        configuration = client.get_model_config("dense")
    assert configuration["max_batch_size"] == 32
    assert configuration["output"][0] == {"name": "total", "data_type": "TYPE_FP32", "dims": [40]}
    assert dense.request("/v1/models/{}")[1]["model_version_status"][0]["state"] == "AVAILABLE"
    signatures = dense.request("/v1/models/{}/versions/1/metadata")[1]["metadata"]["signature_def"]["signature_def"]
    x = signatures["serving_default"]["inputs"]["x"]
    assert x["dtype"] == "DT_FLOAT" and [size["size"] for size in x["tensor_shape"]["dim"]] == ["-1", "48"]


def test_predict_with_several_names(dense):
    inputs = dense_inputs(2)
    rows = [{name: x[i].tolist() for name, x in inputs.items()} for i in range(2)]
    predictions = dense.predict(instances=rows, signature_name="serving_default")[1]["predictions"]
    assert_dense_results({name: np.float32([row[name] for row in predictions]) for name in predictions[0]}, inputs)
    outputs = dense.predict(inputs={name: x.tolist() for name, x in inputs.items()})[1]["outputs"]
    assert_dense_results({name: np.float32(values) for name, values in outputs.items()}, inputs)


def test_predict_leaves_a_lone_name_out(engine_file):
    rows = WEIGHTS[[1, 2]].tolist()
    with without_ray(engine_file("lookup"), signature="look_up") as client:
        assert client.predict(instances=[1, 2]) == (200, {"predictions": rows})
        assert client.predict(instances=[{"index": 1}, {"index": 2}]) == (200, {"predictions": rows})
        assert client.predict(inputs=[1, 2], signature_name="look_up") == (200, {"outputs": rows})


def test_predict_with_binary_strings(engine_file):
    raw = {"b64": base64.b64encode(b"\xff\xfe\0").decode()}
    with without_ray(engine_file("words")) as client:
        _, answer = client.predict(instances=[raw, "hi", {"b64": "__4A"}])
    binary = {"text": raw, "image_bytes": raw}
    assert answer["predictions"] == [binary, {"text": "hi", "image_bytes": {"b64": "aGk="}}, binary]


def test_the_name_is_the_files_stem_whatever_it_holds(engine_file, tmp_path):
    file = tmp_path / 'résumé "v1.2".ingot'
    shutil.copy(engine_file("lookup"), file)
    with without_ray(file) as client:
        assert client.infer({"index": np.array([1])})["rows"].shape == (1, 40)
        assert client.metric("ingot_requests_total", model=file.stem, code="200") == 1
