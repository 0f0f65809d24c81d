"""PyTorch's tensors by DLPack. A stream is kept busy wherever a missing wait would otherwise go unnoticed."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ingot
import small_models
from small_models import assert_dense_results, dense_inputs


@pytest.fixture
def torch(device):
    if device != "cuda":
        pytest.skip("needs --device cuda")
    import torch

    return torch


def upload(torch, arrays):
    return {name: torch.from_numpy(value).cuda() for name, value in arrays.items()}


def download(tensors):
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def taken(torch, results):
    return {name: torch.from_dlpack(result) for name, result in results.items()}


def blank_outputs(torch, batch):
    return {name: torch.full((batch, 40), torch.nan, device="cuda") for name in ("total", "activation")}


def keep_busy(torch):
    """Delays what comes next on the current stream by about 0.1 s."""
    torch.cuda._sleep(200_000_000)


def written_late(torch, tensors):
    """Copies that hold zeros until the current stream gets to them."""
    copies = {name: torch.zeros_like(tensor) for name, tensor in tensors.items()}
    torch.cuda.synchronize()
    keep_busy(torch)
    return {name: copy.copy_(tensors[name]) for name, copy in copies.items()}


@pytest.mark.parametrize("batch", [0, 1, 33])
def test_results_stay_on_the_gpu(torch, dense_engine, batch):
    inputs = dense_inputs(batch)
    results = dense_engine.run(upload(torch, inputs))
    total = results["total"]
    assert isinstance(total, ingot.DeviceArray)
    assert (total.shape, total.dtype, total.device) == ((batch, 40), np.float32, "cuda:0")
    assert torch.from_dlpack(total).is_cuda
    assert torch.from_dlpack(total).data_ptr() == torch.from_dlpack(total).data_ptr()
    assert_dense_results(download(taken(torch, results)), inputs)
    assert_dense_results({name: np.asarray(result) for name, result in results.items()}, inputs)


def test_results_feed_the_next_call_beside_host_arrays(torch, dense_engine):
    inputs = dense_inputs(4)
    first = dense_engine.run(upload(torch, inputs))["total"]
    second = dense_engine(x=inputs["x"], shift=first)
    assert_dense_results(download(taken(torch, second)), {"x": inputs["x"], "shift": first.numpy()})


def test_misaligned_and_float64_tensors(torch, dense_engine):
    inputs = dense_inputs(4)
    tensors = upload(torch, inputs)
    misaligned = torch.empty(1 + 4 * 48, device="cuda")[1:].view(4, 48).copy_(tensors["x"])
    results = dense_engine(x=misaligned, shift=tensors["shift"].double())
    assert_dense_results(download(taken(torch, results)), inputs)


def test_tensors_that_cross_devices(torch, dense_engine, dense_model):
    inputs = dense_inputs(4)
    assert_dense_results(ingot.build(dense_model, device="cpu").run(upload(torch, inputs)), inputs)
    assert_dense_results(
        dense_engine.run({name: torch.from_numpy(x).pin_memory() for name, x in inputs.items()}), inputs
    )


def test_tensors_that_cannot_be_shared(torch, dense_engine):
    tensors = upload(torch, dense_inputs(4))
    with pytest.raises(ingot.Error, match="contiguous"):
        dense_engine(x=tensors["x"].T.contiguous().T, shift=tensors["shift"])
    with pytest.raises(ingot.Error, match="detach"):
        dense_engine(x=tensors["x"].requires_grad_(), shift=tensors["shift"])


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_run_waits_for_the_producer(torch, dense_engine, on_side_stream):
    inputs = dense_inputs(8)
    tensors = upload(torch, inputs)
    dense_engine.run(upload(torch, dense_inputs(8, seed=2)))
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        results = dense_engine.run(written_late(torch, tensors))
    assert_dense_results(download(taken(torch, results)), inputs)


def test_a_dropped_result_is_not_reused_under_its_reader(torch, dense_engine):
    inputs = dense_inputs(8)
    others = upload(torch, dense_inputs(8, seed=2))
    copies = blank_outputs(torch, 8)
    results = taken(torch, dense_engine.run(upload(torch, inputs)))
    with torch.cuda.stream(torch.cuda.Stream()):
        keep_busy(torch)
        for name, copy in copies.items():
            copy.copy_(results[name])
    del results
    dense_engine.run(others)
    torch.cuda.synchronize()
    assert_dense_results(download(copies), inputs)


def test_results_outlive_the_engine(torch, dense_file):
    inputs = dense_inputs(8)
    results = taken(torch, ingot.load(dense_file).run(upload(torch, inputs)))
    gc.collect()
    assert_dense_results(download(results), inputs)


def test_threads_with_their_own_streams(torch, dense_engine):
    def work(seed):
        inputs = dense_inputs(1 + seed % 5, seed)
        with torch.cuda.stream(torch.cuda.Stream()):
            assert_dense_results(download(taken(torch, dense_engine.run(upload(torch, inputs)))), inputs)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(100)))


def test_graphs_are_made_while_other_threads_wait_for_the_gpu(torch, dense_engine):
    def run_new_shapes():
        for batch in np.repeat(range(1, 300), 2):  # The second call at a size makes its graph.
            inputs = dense_inputs(batch)
            assert_dense_results(dense_engine.run(inputs), inputs)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_new_shapes)
        while not running.done():
            torch.cuda.synchronize()
        running.result()


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_context_queues_on_the_callers_stream(torch, dense_engine, on_side_stream):
    inputs = dense_inputs(8)
    tensors, outputs = upload(torch, inputs), blank_outputs(torch, 8)
    context = dense_engine.context()
    context.run(inputs)
    stream = torch.cuda.Stream() if on_side_stream else torch.cuda.default_stream()
    with torch.cuda.stream(stream):
        context.enqueue(written_late(torch, tensors), outputs, stream)
        assert not stream.query(), "enqueue waited for the GPU"
        assert_dense_results(download(outputs), inputs)


@pytest.mark.parametrize("subclass", [False, True], ids=["exchange", "dlpack"])
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_the_contexts_stream_waits_for_the_producer(torch, dense_engine, on_side_stream, subclass):
    inputs = dense_inputs(8)
    tensors, outputs = upload(torch, inputs), blank_outputs(torch, 8)
    context = dense_engine.context()
    context.run(dense_inputs(8, seed=2))
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        late = written_late(torch, tensors)
        context.enqueue({name: torch.nn.Parameter(x, False) if subclass else x for name, x in late.items()}, outputs)
    context.synchronize()
    assert_dense_results(download(outputs), inputs)


def test_context_holds_the_buffers_of_queued_calls(torch, dense_engine):
    inputs = dense_inputs(8)
    tensors, outputs = upload(torch, inputs), blank_outputs(torch, 8)
    context = dense_engine.context()
    with torch.cuda.stream(torch.cuda.ExternalStream(context.stream)):
        keep_busy(torch)
    context.enqueue(tensors, outputs)
    del tensors
    successors = upload(torch, dense_inputs(8, seed=2))
    context.synchronize()
    assert_dense_results(download(outputs), inputs)
    del successors


def test_calls_on_different_streams_keep_their_order(torch, dense_engine):
    inputs = dense_inputs(8)
    tensors, first, second = upload(torch, inputs), blank_outputs(torch, 8), blank_outputs(torch, 8)
    context = dense_engine.context()
    slow = torch.cuda.Stream()
    with torch.cuda.stream(slow):
        keep_busy(torch)
    context.enqueue(tensors, first, slow)
    context.enqueue({"x": tensors["x"], "shift": first["total"]}, second, torch.cuda.Stream())
    context.synchronize()
    assert_dense_results(download(second), {"x": inputs["x"], "shift": download(first)["total"]})


def test_context_refuses_host_buffers(torch, dense_engine):
    with pytest.raises(ingot.Error, match="on cpu but the engine is on cuda:0"):
        dense_engine.context().enqueue(dense_inputs(2), blank_outputs(torch, 2))


def test_bad_index_is_raised_by_run_and_by_synchronize(torch, tmp_path):
    engine = ingot.build(small_models.lookup(tmp_path), device="cuda")
    bad, rows = {"index": torch.tensor([48], device="cuda")}, {"rows": torch.empty((1, 40), device="cuda")}
    with pytest.raises(ingot.Error, match="index"):
        engine.run(bad)
    context = engine.context()
    context.enqueue(bad, rows)
    with pytest.raises(ingot.Error, match="index"):
        context.synchronize()
    context.enqueue({"index": torch.tensor([47], device="cuda")}, rows)
    context.synchronize()
    np.testing.assert_array_equal(download(rows)["rows"], small_models.WEIGHTS[[47]])
