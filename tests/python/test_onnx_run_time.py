"""Ops at sizes and operands that the standard's own tests leave out, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto

import ingot
from onnx_models import Fed, Graph, OpCase, assert_matches_onnxruntime, floats, ints, normal, positive, save

X = normal(2, 4, 7, 6)
OPEN_X = Fed(X, free=(0, 2, 3))
GRID = Fed(normal(2, 3, 5, 2), free=(0, 1, 2))
BOXES = floats(0, 0, 5, 6, 1.2, 0.7, 3.9, 4.4, -3, -2, 9, 12, 2, 2, 2, 2).reshape(4, 4)
OPEN_BOXES = Fed(BOXES, free=(0,))
IMAGE_OF_BOX = Fed(ints(0, 1, 1, 0), free=(0,))
CLASSES = Fed(np.random.default_rng(0).integers(0, 4, (2, 7, 6)), free=(0, 1, 2))
HEADS = Fed(normal(2, 4, 5, 8), free=(0, 2))
KEYS, VALUES = (Fed(normal(2, 2, 7, 8, seed=seed), free=(0, 2)) for seed in (1, 2))

CASES = [
    OpCase("MaxPool", OPEN_X, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1], ceil_mode=1, results=2),
    OpCase("MaxPool", np.round(X), kernel_shape=[2, 2], dilations=[2, 1], storage_order=1, results=2),
    OpCase("LpPool", OPEN_X, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1, p=3, opset=18),
    OpCase(
        "MaxUnpool",
        normal(1, 1, 2, 2),
        ints(5, 7, 13, 15).reshape(1, 1, 2, 2),
        Fed(ints(1, 1, 4, 4)),
        kernel_shape=[2, 2],
        strides=[2, 2],
    ),
    OpCase(
        "Col2Im",
        Fed(normal(2, 12, 12), free=(0, 2)),
        Fed(ints(5, 6)),
        ints(2, 3),
        strides=[2, 1],
        pads=[1, 0, 1, 0],
        opset=18,
    ),
    *(
        OpCase("GridSample", OPEN_X, GRID, mode="cubic", padding_mode=outside, align_corners=corners, opset=20)
        for outside in ("zeros", "border", "reflection")
        for corners in (0, 1)
    ),
    OpCase("AffineGrid", Fed(normal(2, 2, 3), free=(0,)), Fed(ints(2, 1, 3, 5)), opset=20),
    OpCase(
        "DeformConv",
        OPEN_X,
        normal(6, 2, 3, 2),
        Fed(normal(2, 24, 4, 4), free=(0, 2, 3)),
        normal(6),
        Fed(positive(2, 12, 4, 4), free=(0, 2, 3)),
        group=2,
        offset_group=2,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 0],
        opset=19,
    ),
    *(
        OpCase("RoiAlign", OPEN_X, OPEN_BOXES, IMAGE_OF_BOX, output_height=2, output_width=3, **options)
        for options in (
            {},
            {"opset": 10},
            {"sampling_ratio": 2, "spatial_scale": 0.5},
            {"mode": "max", "coordinate_transformation_mode": "output_half_pixel"},
        )
    ),
    OpCase("MaxRoiPool", OPEN_X, np.c_[floats(0, 1, 1, 0), BOXES], pooled_shape=[2, 3], spatial_scale=0.9),
    OpCase("DFT", Fed(normal(2, 100, 1), free=(1,)), onesided=1),
    OpCase("DFT", normal(2, 64, 3, 2), np.int64(48), np.int64(1), inverse=1, opset=20),
    OpCase("STFT", Fed(normal(2, 300, 1), free=(0, 1)), np.int64(20), positive(64)),
    OpCase("Det", Fed(normal(3, 5, 5), free=(0, 1, 2))),
    OpCase("Unique", Fed(np.round(X), free=(0,)), results=4),
    OpCase("Compress", OPEN_X, Fed(normal(5) > 0, free=(0,)), axis=-1),
    OpCase("ReverseSequence", OPEN_X, Fed(ints(3, 1)), batch_axis=0, time_axis=1),
    OpCase("SoftmaxCrossEntropyLoss", OPEN_X, CLASSES, positive(4), ignore_index=2, results=2),
    OpCase("Attention", HEADS, KEYS, VALUES, Fed(normal(5, 7) > -0.5, free=(0, 1)), is_causal=1, opset=23),
    OpCase("Attention", HEADS, KEYS, VALUES, None, None, None, Fed(ints(7, 6)), is_causal=1, opset=24),
    OpCase("Attention", HEADS, KEYS, VALUES, np.arange(35).reshape(5, 7) > 9, opset=23),
    OpCase(
        "Resize",
        OPEN_X,
        None,
        Fed(floats(1, 1, 0.6, 1.7)),
        mode="linear",
        coordinate_transformation_mode="align_corners",
    ),
    OpCase("Cast", np.array(["1.5", "-INF", "NaN", "1e-3"], object), to=TensorProto.FLOAT),
    OpCase("Cast", np.array(["12", "-7"], object), to=TensorProto.INT32),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_op(case, device, tmp_path):
    case.check(tmp_path, device)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (
            OpCase("Cast", floats(-0.1, 1e20, 3, np.nan, -np.inf), to=TensorProto.STRING),
            b"-0.1 1e+20 3 NaN -INF".split(),
        ),
        (OpCase("Cast", ints(-5, 1 << 40), to=TensorProto.STRING), [b"-5", b"1099511627776"]),
        # The standard's reference rounds, where ONNX Runtime truncates.
        (OpCase("Resize", np.uint8([0, 255]), None, floats(2), mode="linear"), [0, 64, 191, 255]),
    ],
    ids=["float text", "integer text", "bytes resized"],
)
def test_result(case, expected, device, tmp_path):
    model, feed = case.model_and_feed()
    (result,) = ingot.build(save(model, tmp_path), device=device).run(feed).values()
    assert result.tolist() == expected


def test_one_engine_takes_any_new_shape(device, tmp_path):
    graph = Graph()
    y = graph.Reshape(graph.input("x", ["a", "b", 6]), graph.input("shape", [3], np.int64))
    feeds = [{"x": normal(2, 4, 6), "shape": ints(*shape)} for shape in ((4, 4, 3), (0, -1, 2), (-1, 0, 0), (1, 1, -1))]
    engine = assert_matches_onnxruntime(graph.model(y), feeds, tmp_path, device)
    for shape in ((5, 5, 5), (-1, -1, 2), (-2, 4, 6)):
        with pytest.raises(ingot.Error, match="reshape0"):
            engine.run({"x": normal(2, 4, 6), "shape": ints(*shape)})


@pytest.mark.parametrize("fixed_step", [None, -2, 3])
def test_one_engine_takes_any_slice(fixed_step, device, tmp_path):
    graph = Graph()
    start, end, step = (graph.input(name, [1], np.int64) for name in ("start", "end", "step"))
    y = graph.Slice(graph.input("x", ["n"]), start, end, ints(0), ints(fixed_step) if fixed_step else step)
    ends = (-(1 << 62), -9, -2, 0, 3, 9, 1 << 62)
    feeds = [
        {"x": normal(6), "start": ints(a), "end": ints(b), "step": ints(c)} for a in ends for b in ends for c in (2, -1)
    ]
    assert_matches_onnxruntime(graph.model(y), feeds, tmp_path, device)


def test_random_ops_have_their_distributions_and_repeat_only_with_a_seed(device, tmp_path):
    graph = Graph()
    x = graph.input("x", ["n"])
    expected = {
        graph.RandomUniformLike(x, low=1.0, high=3.0): (2, 1 / 3),
        graph.RandomNormal(shape=[40000], mean=1.0, scale=2.0): (1, 4),
        graph.Bernoulli(x): (0.25, 0.1875),
        graph.Multinomial(np.log(floats(1, 3)[None]), sample_size=40000): (0.75, 0.1875),
        graph.Dropout(x, np.float32(0.5), np.True_): (0.25, 0.0625),
    }
    seeded, twin = graph.RandomNormalLike(x, seed=3.0), graph.RandomUniformLike(x, low=1.0, high=3.0)
    engine = ingot.build(save(graph.model(*expected, seeded, twin), tmp_path), device=device)
    first, second = (engine(x=np.full(40000, 0.25, np.float32)) for _ in range(2))
    for name, moments in expected.items():
        np.testing.assert_allclose([first[name].mean(), first[name].var()], moments, rtol=0.07)
        assert not np.array_equal(first[name], second[name])
        assert not np.array_equal(first[name], first[twin])
    np.testing.assert_array_equal(first[seeded], second[seeded])
