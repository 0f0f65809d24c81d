"""Scripts for TensorRT's Python module, with only the import changed. On a GPU, their buffers are PyTorch's."""

import contextlib
import gc
import json

import numpy as np
import onnx
import pytest

import drop_in_models
import ingot
import small_models
from drop_in_models import Buffer, images, logits_error
from ingot import tensorrt as trt
from onnx_models import normal, run_onnxruntime
from onnx_networks import resnet50
from processes import run_ingot

EXPLICIT_BATCH = 1 << int(trt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH)


class Recorder(trt.ILogger):
    def __init__(self):
        trt.ILogger.__init__(self)
        self.errors = []

    def log(self, severity, msg):
        if severity <= trt.ILogger.Severity.ERROR:
            self.errors.append(msg)


@pytest.fixture
def logger():
    return Recorder()


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return drop_in_models.resnet(tmp_path_factory.mktemp("resnet"))


@pytest.fixture
def where(device):
    """Scripts name no device, and get the GPU if there is one."""
    return {} if device == "cuda" else {"device": "cpu"}


@contextlib.contextmanager
def busy_stream(device):
    """The handle of a new stream that has work waiting, so that a call which ignored the stream would run too early."""
    if device != "cuda":
        yield 0
        return
    import torch

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        yield torch.cuda.current_stream().cuda_stream


def parsed(model, logger, where):
    builder = trt.Builder(logger, **where)
    network = builder.create_network(EXPLICIT_BATCH)
    assert trt.OnnxParser(network, logger).parse(model.read_bytes()), logger.errors
    return builder, network, builder.create_builder_config()


def add_profile(builder, config, *batches):
    profile = builder.create_optimization_profile()
    low, usual, high = ((batch, 3, 16, 16) for batch in batches)
    profile.set_shape(input="data:0", min=low, opt=usual, max=high)
    config.add_optimization_profile(profile)


def predict(context, batch, device):
    assert context.set_input_shape("data:0", batch.shape)
    x, y = Buffer(batch, device), Buffer(np.zeros(context.get_tensor_shape("logits"), batch.dtype), device)
    assert context.execute_v2([x.address, y.address])
    return y.read()


def test_engine_from_trtexec_in_the_binding_style(tmp_path, device, where):
    model, image = resnet50(batch=1), normal(1, 3, 224, 224)
    onnx.save(model, tmp_path / "resnet50.onnx")
    flags = ["--onnx=resnet50.onnx", "--saveEngine=resnet.trt", "--explicitBatch"]
    run_ingot("trtexec", *flags, f"--device={device}", "--duration=0", cwd=tmp_path)

    with open(tmp_path / "resnet.trt", "rb") as f, trt.Runtime(trt.Logger(trt.Logger.WARNING), **where) as runtime:
        engine = runtime.deserialize_cuda_engine(f.read())
    assert engine.device.startswith(device)
    buffers = []
    for binding in engine:
        size = trt.volume(engine.get_binding_shape(binding)) * engine.max_batch_size
        content = image.ravel() if engine.binding_is_input(binding) else np.zeros(size)
        buffers.append(Buffer(content.astype(trt.nptype(engine.get_binding_dtype(binding))), device))
    assert [engine.get_binding_shape(i) for i in range(engine.num_bindings)] == [(1, 3, 224, 224), (1, 1000)]
    context = engine.create_execution_context()
    del engine, runtime
    gc.collect()
    with busy_stream(device) as stream:
        assert context.execute_async_v2([buffer.address for buffer in buffers], stream, None)
        logits = buffers[1].read()
    (expected,) = run_onnxruntime(model, {"image": image}).values()
    assert np.linalg.norm(logits - expected.ravel()) < 0.007 * np.linalg.norm(expected)


def test_unusable_engines_raise_with_the_cause(dense_engine, logger, where):
    whole = dense_engine.serialize()
    for data, cause in [
        (b"", "it is empty"),
        (whole[:5], "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        (b"ptrt" + bytes(100), "TensorRT's own plan files(.|\n)*rebuild it from the model"),
        (b"ftrt" + bytes(100), "TensorRT's own plan files"),
        ("resnet.trt", "it is a str, not bytes"),
        (None, "it is a NoneType, not bytes"),
    ]:
        with pytest.raises(ingot.Error, match=cause):
            trt.Runtime(logger, **where).deserialize_cuda_engine(data)


def test_dynamic_shapes_in_the_named_style(resnet, logger, device, where):
    builder, network, config = parsed(resnet, logger, where)
    assert (network.num_inputs, network.get_input(0).shape, network.get_output(0).name) == (
        1,
        (-1, 3, 16, 16),
        "logits",
    )
    network.mark_output(network.get_layer(network.num_layers - 1).get_output(0))
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, 1 << 30)
    config.set_flag(trt.BuilderFlag.FP16)
    add_profile(builder, config, 1, 2, 8)
    with builder.build_serialized_network(network, config) as plan:
        engine = trt.Runtime(logger, **where).deserialize_cuda_engine(plan)
    assert ingot.deserialize(engine.serialize()).precision == "fp16"

    names = [engine.get_tensor_name(i) for i in range(engine.num_io_tensors)]
    assert [engine.get_tensor_mode(name) for name in names] == [trt.TensorIOMode.INPUT, trt.TensorIOMode.OUTPUT]
    assert [engine.get_tensor_shape(name) for name in names] == [(-1, 3, 16, 16), (-1, 10)]
    assert [shape[0] for shape in engine.get_tensor_profile_shape("data:0", 0)] == [1, 2, 8]
    assert engine.get_tensor_dtype("logits") == trt.float32 and str(trt.float32) == "DataType.FLOAT"
    assert json.loads(engine.create_engine_inspector().get_engine_information(trt.LayerInformationFormat.JSON))[
        "Layers"
    ]

    context = engine.create_execution_context()
    assert context.get_max_output_size("logits") == 8 * 10 * 4 and not context.all_binding_shapes_specified
    assert not context.execute_async_v3(0) and "shape has not been set" in logger.errors.pop()
    assert not context.set_input_shape("data:0", (1, 4, 16, 16)) and "(-1, 3, 16, 16)" in logger.errors.pop()
    # The same buffers several times, then others, and beyond the profile. Each call has a stream of its own.
    for batch, seeds in [(3, [0, 1, 2]), (11, [3])]:
        assert context.set_input_shape("data:0", (batch, 3, 16, 16))
        x = Buffer(np.zeros((batch, 3, 16, 16), np.float32), device)
        y = Buffer(np.zeros(context.get_tensor_shape("logits"), np.float32), device)
        assert context.set_tensor_address("data:0", x.address) and context.set_tensor_address("logits", y.address)
        for seed in seeds:
            source = Buffer(images(batch, seed), device)
            with busy_stream(device) as stream:
                x.memory[...] = source.memory
                assert context.execute_async_v3(stream_handle=stream)
                assert logits_error(resnet, images(batch, seed), y.read()) < 0.007
    assert not logger.errors


class Calibrator(trt.IInt8EntropyCalibrator2):
    def __init__(self, cache_file, device):
        trt.IInt8EntropyCalibrator2.__init__(self)
        self.cache_file, self.device, self.batches_given = cache_file, device, 0

    def get_batch_size(self):
        return 8

    def get_batch(self, names):
        assert names == ["data:0"]
        if self.batches_given == 4:
            return None
        self.buffer = Buffer(images(8, seed=self.batches_given), self.device)
        self.batches_given += 1
        return [self.buffer.address]

    def read_calibration_cache(self):
        return self.cache_file.read_bytes() if self.cache_file.exists() else None

    def write_calibration_cache(self, cache):
        self.cache_file.write_bytes(cache)


def test_calibrator_and_its_cache(resnet, tmp_path, logger, device, where):
    builder, network, config = parsed(resnet, logger, where)
    config.set_flag(trt.BuilderFlag.INT8)
    assert builder.build_serialized_network(network, config) is None and "no calibration samples" in logger.errors.pop()
    add_profile(builder, config, 1, 8, 8)
    for batches_read in (4, 0):
        config.int8_calibrator = Calibrator(tmp_path / "cache", device)
        engine = builder.build_engine(network, config)
        assert engine is not None, logger.errors
        assert config.int8_calibrator.batches_given == batches_read
        assert (tmp_path / "cache").read_text().startswith("TRT-")
        assert ingot.deserialize(engine.serialize()).accuracy.share > 0.5
        assert logits_error(resnet, images(8), predict(engine.create_execution_context(), images(8), device)) < 0.1


def test_allocator_for_a_size_that_the_data_decides(tmp_path, logger, device, where):
    class Allocator(trt.IOutputAllocator):
        def reallocate_output(self, tensor_name, memory, size, alignment):
            self.buffer = Buffer(np.zeros(size // 8, np.int64), device)
            return self.buffer.address

        def notify_shape(self, tensor_name, shape):
            self.shape = shape

    nodes = [small_models.helper.make_node("NonZero", ["x"], ["y"])]
    model = small_models.save_onnx(tmp_path / "m.onnx", nodes, {"x": ("float32", [4])}, {"y": ("int64", [1, None])})
    builder, network, config = parsed(model, logger, where)
    config.clear_flag(trt.BuilderFlag.TF32)
    context = builder.build_engine(network, config).create_execution_context()
    x, source = Buffer(np.zeros(4, np.float32), device), Buffer(np.float32([0, 2, 0, 5]), device)
    context.set_tensor_address("x", x.address)
    assert context.get_tensor_shape("y") == (1, -1)
    assert not context.execute_async_v3(0) and "set_output_allocator" in logger.errors.pop()
    context.set_output_allocator("y", allocator := Allocator())
    with busy_stream(device) as stream:
        x.memory[...] = source.memory
        assert context.execute_async_v3(stream)
        assert (allocator.shape, list(allocator.buffer.read())) == ((1, 2), [1, 3])


def test_changes_to_the_network(resnet, logger):
    builder, network, _ = parsed(resnet, logger, {"device": "cpu"})
    shape = network.get_input(0).shape
    shape[0] = 5
    network.get_input(0).shape = shape
    network.get_input(0).dtype = network.get_output(0).dtype = trt.float16
    for layer in network:
        if layer.type == trt.LayerType.CONVOLUTION:
            layer.precision = trt.float32
    builder.fp16_mode = True
    engine = builder.build_cuda_engine(network)
    assert (engine.get_binding_shape(1), engine.get_binding_dtype(1)) == ((5, 10), trt.float16)
    assert any("conv3" in source for source in ingot.deserialize(engine.serialize()).accuracy.wide_layers)
    logits = predict(engine.create_execution_context(), images(5).astype(np.float16), "cpu")
    assert logits_error(resnet, images(5), logits) < 0.007

    network.mark_output(network.get_layer(2).get_output(0))
    assert builder.build_cuda_engine(network).get_binding_shape(2) == (5, 16, 8, 8)
    with pytest.raises(AttributeError, match="from ONNX files"):
        network.add_input("x", trt.float32, (1, 3))


def test_each_profile_has_its_own_bindings(resnet, logger):
    builder, network, config = parsed(resnet, logger, {"device": "cpu"})
    add_profile(builder, config, 1, 1, 2)
    add_profile(builder, config, 3, 4, 8)
    engine = builder.build_engine(network, config)
    assert (engine.num_bindings, engine.get_binding_index("logits [profile 1]")) == (4, 3)
    assert engine.get_profile_shape(1, 2)[2] == (8, 3, 16, 16)
    context = engine.create_execution_context()
    assert context.set_optimization_profile_async(1, 0) and context.set_binding_shape(2, (4, 3, 16, 16))
    x, y = Buffer(images(4), "cpu"), Buffer(np.zeros(context.get_binding_shape(3), np.float32), "cpu")
    assert context.execute_v2([0, 0, x.address, y.address])
    assert logits_error(resnet, images(4), y.read()) < 1e-5


def test_failures_are_logged(tmp_path, logger):
    builder = trt.Builder(logger, device="cpu")
    network = builder.create_network()
    parser = trt.OnnxParser(network, logger)
    assert not parser.parse(b"no model") and not parser.parse_from_file(str(tmp_path / "absent.onnx"))
    assert parser.num_errors == 2 and "cannot be read" in str(parser.get_error(1))
    assert builder.build_serialized_network(network, builder.create_builder_config()) is None
    assert "parse a model first" in logger.errors.pop()

    assert parser.parse_from_file(str(small_models.lookup(tmp_path).rename(tmp_path / "lookup.bin")))
    context = builder.build_engine(network, builder.create_builder_config()).create_execution_context()
    context.set_binding_shape(0, (1,))
    index, rows = Buffer(np.int64([99]), "cpu"), Buffer(np.zeros(40, np.float32), "cpu")
    for bindings, cause in [
        ([index.address], "1 addresses for 2 tensors"),
        ([index.address, None], "it has no address"),
        ([index.address, 4096], "host memory at this address"),
        ([index.address, rows.address], "look_up"),
    ]:
        assert not context.execute_v2(bindings) and cause in logger.errors.pop()
