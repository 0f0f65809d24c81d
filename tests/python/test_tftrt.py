"""Scripts for TF-TRT, with only the import changed."""

import copy
import gc
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import ingot
import tftrt_models
from processes import run_ingot
from tf_harness import assert_same, noise, save_function, tf

trt = pytest.importorskip("ingot.tftrt")

IMAGES = noise(6, 16, 16, 3)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return tftrt_models.Classifier().save(tmp_path_factory.mktemp("classifier"))


def call(folder, *args, key="serving_default", **kwargs):
    loaded = tf.saved_model.load(str(folder))
    return arrays_of(loaded.signatures[key](*args, **kwargs))


def arrays_of(tensors):
    return {name: np.asarray(tensor) for name, tensor in tensors.items()}


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def converted(source, target, device, **options):
    converter = trt.TrtGraphConverterV2(input_saved_model_dir=source, device=device, **options)
    converter.convert()
    converter.save(target)
    return target


def run_python(script, *arguments):
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def test_int8_with_a_calibration_function(classifier, tmp_path, device):
    def calibration_input_fn():
        for seed in range(4):
            yield (tf.constant(noise(8, 16, 16, 3, seed=seed)),)

    params = trt.TrtConversionParams(precision_mode=trt.TrtPrecisionMode.INT8, use_calibration=True)
    converter = trt.TrtGraphConverterV2(input_saved_model_dir=classifier, conversion_params=params, device=device)
    with pytest.raises(ValueError, match="pass calibration_input_fn"):
        converter.convert()
    with pytest.raises(ingot.Error, match="calibration_input_fn\n  cause: it yielded nothing"):
        converter.convert(calibration_input_fn=lambda: iter(()))
    converter.convert(calibration_input_fn=calibration_input_fn)
    converter.build(input_fn=lambda: [[IMAGES]])
    converter.save(str(tmp_path))

    x = tf.constant(IMAGES)
    assert 1e-4 < relative_error(call(tmp_path, x)["logits"], call(classifier, x)["logits"]) < 0.1
    engine = ingot.load(tmp_path)
    assert (engine.precision, engine.profiles) == ("int8", [{"input_1": IMAGES.shape}])
    assert engine.accuracy.share > 0.5


def test_fp16_with_early_parameters_and_a_wrong_input_function(tmp_path, device):
    source = tftrt_models.Classifier(depthwise=True).save(tmp_path / "source")
    params = trt.DEFAULT_TRT_CONVERSION_PARAMS._replace(
        precision_mode="FP16", maximum_cached_engines=16, is_dynamic_op=True
    )
    converter = trt.TrtGraphConverterV2(source, conversion_params=copy.deepcopy(params), device=device)
    converter.convert()

    def two_arrays():
        yield np.random.normal(size=(8, 16, 16, 3)), np.random.normal(size=(8, 16, 16, 3))

    with pytest.raises(ingot.Error) as caught:
        converter.build(input_fn=two_arrays)
    assert "the model takes one input, 'input_1' float32[None, 16, 16, 3]" in str(caught.value)
    assert len(str(caught.value).splitlines()) == 3

    converter.build(input_fn=lambda: [(np.random.normal(size=(8, 16, 16, 3)),)])
    converter.save(str(tmp_path / "fp16"))
    x = tf.constant(IMAGES)
    assert 0 < relative_error(call(tmp_path / "fp16", x)["logits"], call(source, x)["logits"]) < 0.007


def test_detector_is_one_engine_that_is_ready_when_loaded(tmp_path, device, capfd, caplog, recwarn):
    source = tftrt_models.KeypointDetector().save(tmp_path / "source")
    image = np.random.default_rng(0).integers(0, 256, (1, 40, 30, 3), np.uint8)
    expected = call(source, tf.constant(image))
    capfd.readouterr(), caplog.clear(), recwarn.clear()

    converter = trt.TrtGraphConverterV2(input_saved_model_dir=source, precision_mode="FP16", device=device)
    converter.convert()
    converter.summary()
    converter.build(input_fn=lambda: iter([image]))
    converter.save(str(tmp_path / "fp16"))
    del converter
    detect = tf.saved_model.load(str(tmp_path / "fp16")).signatures["serving_default"]
    # With the file gone, the first call has nothing to load or compile from.
    shutil.rmtree(tmp_path / "fp16")
    found = arrays_of(detect(tf.constant(image)))

    shown = capfd.readouterr()
    assert "Total number of TensorRT engines: 1" in shown.out and "% of OPs Converted: 100.00%" in shown.out
    assert "- TopKV2: 1x" in shown.out
    assert (shown.err, [r.message for r in caplog.records if r.levelname != "INFO"], [str(w) for w in recwarn]) == (
        "",
        [],
        [],
    )
    assert {k: (x.dtype, x.shape) for k, x in found.items()} == {k: (x.dtype, x.shape) for k, x in expected.items()}
    assert relative_error(found["detection_scores"], expected["detection_scores"]) < 0.007


def test_ranker_with_tables_in_a_new_process(tmp_path, device):
    source = tftrt_models.ranker(tmp_path / "source")
    inputs = tftrt_models.RANKER_INPUTS
    expected = call(source, **{name: tf.constant(values) for name, values in inputs.items()})
    converted(source, tmp_path / "first", device).rename(tmp_path / "moved")
    shutil.rmtree(source)

    start = "import json, sys\ninputs = json.loads(sys.argv[2])\n"
    with_tensorflow = """import tensorflow as tf, ingot.tftrt
model = tf.saved_model.load(sys.argv[1])
found = model.signatures["serving_default"](**{name: tf.constant(x) for name, x in inputs.items()})
found = {name: x.numpy() for name, x in found.items()}
"""
    without = "import ingot\nfound = ingot.load(sys.argv[1]).run(inputs)\nassert 'tensorflow' not in sys.modules\n"
    end = "print(json.dumps([found['click'].tolist(), [key.decode() for key in found['key']]]))"
    for script in (with_tensorflow, without):
        click, keys = run_python(start + script + end, tmp_path / "moved", json.dumps(inputs))
        np.testing.assert_allclose(click, expected["click"], rtol=1e-5)
        assert [key.encode() for key in keys] == list(expected["key"])


def test_saved_model_keeps_its_interface(classifier, tmp_path, device):
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    converter = trt.TrtGraphConverterV2(classifier, device=device)
    function = converter.convert()
    converter.save(tmp_path / "once")
    before, after = tf.saved_model.load(classifier), tf.saved_model.load(str(tmp_path / "once"))
    old, new = before.signatures["serving_default"], after.signatures["serving_default"]
    assert new.structured_input_signature == old.structured_input_signature
    assert new.structured_outputs == old.structured_outputs

    [parameter] = new.function_type.parameters.values()
    assert parameter.kind == parameter.POSITIONAL_OR_KEYWORD
    del converter
    gc.collect()

    x = tf.constant(IMAGES)
    traced = tf.function(lambda images: new(input_1=images)).get_concrete_function(tf.TensorSpec([None, 16, 16, 3]))
    assert traced.structured_outputs["logits"].shape.as_list() == [None, 10]
    frozen = convert_variables_to_constants_v2(new)
    assert "IngotEngine" in str(frozen.graph.as_graph_def()) and "Conv2D" not in str(frozen.graph.as_graph_def())
    for found in (function(x), function(input_1=x), new(x), traced(x), after(x), {"logits": frozen(x)[0]}):
        assert_same(arrays_of(found), old(x))
    assert new(x[:0])["logits"].shape == (0, 10)
    assert_same(arrays_of(after.signatures["embed"](x)), before.signatures["embed"](x))
    assert "step" in run_ingot("inspect", tmp_path / "once").stdout

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(tmp_path / "once"))
        serving = graph.signature_def["serving_default"]
        logits = session.run(serving.outputs["logits"].name, {serving.inputs["input_1"].name: IMAGES})
    assert_same({"logits": logits}, old(x))

    converted(tmp_path / "once", tmp_path / "twice", device, input_saved_model_signature_key="embed")
    assert_same(call(tmp_path / "twice", x, key="embed"), before.signatures["embed"](x))
    assert_same(call(tmp_path / "twice", x), old(x))
    assert_same(ingot.load(tmp_path / "twice").run({"input_1": IMAGES}), old(x))

    # Saving over a folder must not disturb the model that was loaded from it.
    converted(tftrt_models.Classifier(depthwise=True).save(tmp_path / "other"), tmp_path / "once", device)
    assert_same(arrays_of(new(x)), old(x))
    assert_same(call(tmp_path / "once", x), call(tmp_path / "other", x))


def test_version_1_model_and_the_forms_of_an_item(tmp_path, device):
    converter = trt.TrtGraphConverterV2(tftrt_models.version_1_model(tmp_path / "source"), ["serve"], device=device)
    with pytest.raises(RuntimeError, match=r"call convert\(\) first"):
        converter.summary()
    converter.convert()
    items = [(noise(1, 4), 1.0), [tf.ones([2, 4]), tf.constant(1.0)], {"b": 1, "Input/x:0": noise(3, 4)}]
    converter.build(lambda: items)
    assert [profile["Input/x:0"] for profile in converter.engine.profiles] == [(1, 4), (2, 4), (3, 4)]
    with pytest.raises(ingot.Error, match="takes 2 inputs, 'Input/x:0' float32"):
        converter.build(lambda: [noise(1, 4)])
    converter.save(tmp_path / "saved")
    inputs = {"Input/x:0": tf.constant(noise(3, 4)), "b": tf.constant(2.0)}
    assert_same(call(tmp_path / "saved", **inputs), call(tmp_path / "source", **inputs))


def test_state_types_and_errors_pass_through_the_op(tmp_path, device):
    total = tf.Variable(0.0)

    def function(index, flags, halves):
        return total.assign_add(1.0) + tf.gather([1.0, 2.0], index), ~flags, halves + halves

    specs = tf.TensorSpec([], tf.int64), tf.TensorSpec([None], tf.bool), tf.TensorSpec([2], tf.float16)
    serve = save_function(tmp_path / "source", function, *specs, tracked=[total])
    converted(tmp_path / "source", tmp_path / "saved", device)
    model = tf.saved_model.load(str(tmp_path / "saved"))
    inputs = {"x0": tf.constant(1, tf.int64), "x1": tf.constant([True, False]), "x2": tf.constant([1, 2], tf.float16)}
    for _ in range(2):
        assert_same(arrays_of(model.signatures["serving_default"](**inputs)), serve(*inputs.values()))
    assert call(tmp_path / "saved", **inputs)["y0"] == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"cause: .*index"):
        model.signatures["serving_default"](**inputs | {"x0": tf.constant(2, tf.int64)})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"precision_mode": "FP64"}, "choose one of FP32, FP16, INT8"),
        ({"use_dynamic_shape": True, "dynamic_shape_profile_strategy": "Best"}, "choose one of Range"),
        ({"input_saved_model_signature_key": "predict"}, "no signature 'predict'"),
        ({"input_saved_model_tags": ["train"]}, r"tagged \['serve'\]"),
        ({"input_saved_model_dir": "absent"}, "cannot be read"),
        ({"input_saved_model_dir": __file__}, "not a SavedModel's folder"),
        ({"precision_mode": "int8", "use_calibration": False}, "no scales of its own"),
    ],
)
def test_refusals(classifier, options, said):
    with pytest.raises(ingot.Error, match=said):
        trt.TrtGraphConverterV2(**{"input_saved_model_dir": classifier, "device": "cpu"} | options).convert()
