"""The tiny types, from the file to the caller. ml_dtypes gives the expected codes."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper, numpy_helper

import ingot
from onnx_models import Graph, ints, save
from processes import run_ingot

FLOAT_NAMES = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float4_e2m1fn"]
FLOATS = [np.dtype(getattr(ml_dtypes, name)) for name in FLOAT_NAMES]
ALL = FLOATS + [np.dtype(getattr(ml_dtypes, name)) for name in ("float8_e8m0fnu", "int4", "uint4", "int2", "uint2")]


def code_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def every_value(dtype):
    bits = (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype).bits
    return np.arange(1 << bits).astype(np.uint8).view(dtype)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_rounding_at_every_tie(dtype, device, tmp_path):
    values = np.unique(every_value(dtype).astype(np.float32))
    values = values[np.isfinite(values)]
    ties = np.r_[(values[1:] + values[:-1]) / 2, 1.5 * values[-1] - 0.5 * values[-2]]
    x = np.r_[values, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), 1e9, -np.inf].astype(np.float32)
    graph = Graph(25)
    graph.input("x", ["n"])
    held, free = (graph.Cast("x", to=code_of(dtype), saturate=saturate) for saturate in (1, 0))
    back = graph.Cast(held, to=code_of(np.float32))
    results = ingot.build(save(graph.model(held, free, back), tmp_path), device=device)(x=x)
    clipped = np.clip(x, values[0], values[-1])
    for name, expected in ((held, clipped), (free, x), (back, clipped)):
        np.testing.assert_array_equal(results[name].astype(np.float32), expected.astype(dtype).astype(np.float32))
    assert results[held].dtype == dtype


@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_codes_pass_through_a_saved_engine(dtype, device, tmp_path):
    codes = every_value(dtype)
    graph = Graph(25)
    joined = graph.Concat(graph.input("x", ["n"], dtype), codes[:3], axis=0)
    picked = graph.Slice(joined, graph.input("start", [1], np.int64), ints(999))
    numbers = graph.Cast(picked, to=code_of(np.float32))
    ingot.build(save(graph.model(picked, numbers), tmp_path), device=device).save(tmp_path / "model.ingot")
    engine = ingot.load(tmp_path / "model.ingot", device=device)
    assert (engine.inputs[0].dtype, engine.outputs[0].dtype) == (dtype, dtype)
    expected = np.concatenate([codes[1:], codes[:3]]).astype(np.float32)
    for x in (codes, codes.astype(np.float32)):
        results = engine(x=x, start=ints(1))
        assert results[picked].dtype == dtype
        for result in results.values():
            np.testing.assert_array_equal(result.astype(np.float32), expected)


def test_the_command_reads_and_writes_plain_numbers(device, tmp_path):
    graph = Graph(25)
    y = graph.Cast(graph.input("x", [3], ml_dtypes.int4), to=code_of(ml_dtypes.float8_e5m2))
    path = save(graph.model(y), tmp_path)
    np.savez(tmp_path / "in.npz", x=ints(-8, 0, 7))
    run_ingot("run", path, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "--device", device)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")[y], np.float32([-8, 0, 7]), strict=True)
    with pytest.raises(ingot.Error, match="do not fit that type"):
        ingot.build(path, device=device)(x=ints(-9, 0, 7))


def test_arithmetic_on_codes_is_refused(device, tmp_path):
    graph = Graph(25)
    x = graph.input("x", [3], ml_dtypes.uint4)
    with pytest.raises(ingot.Error, match="uint4"):
        ingot.build(save(graph.model(graph.Add(x, x)), tmp_path), device=device)


@pytest.mark.parametrize("indices", [ints(1, 5), ints(0, 1, 1, 2).reshape(2, 2)])
def test_sparse_constants(indices, device, tmp_path):
    sparse = helper.make_sparse_tensor(numpy_helper.from_array(ints(7, 8)), numpy_helper.from_array(indices), [2, 3])
    graph = Graph()
    y = graph.Constant(sparse_value=sparse)
    assert ingot.build(save(graph.model(y), tmp_path), device=device)()[y].tolist() == [[0, 7, 0], [0, 0, 8]]
