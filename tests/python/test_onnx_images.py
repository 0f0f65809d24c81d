"""Convolution, pooling, norms and resampling, one node at a time, against ONNX Runtime."""

import numpy as np
import pytest

import ingot
from ingot import onnx_backend
from onnx_models import Fed, Graph, OpCase, assert_matches_onnxruntime, floats, ints, normal, positive

LINE = normal(2, 4, 11)
IMAGE = normal(2, 4, 9, 8)
OPEN_IMAGE = Fed(IMAGE, free=(0, 2, 3))
VOLUME = normal(1, 4, 5, 6, 4)
CHANNEL_PARAMETERS = (normal(4, seed=1), normal(4, seed=2), normal(4, seed=3), positive(4))

CONVOLUTIONS = [
    OpCase("Conv", LINE, normal(6, 4, 3), normal(6), dilations=[2], pads=[1, 3]),
    OpCase("Conv", OPEN_IMAGE, normal(6, 2, 3, 2), group=2, strides=[2, 1], pads=[0, 1, 2, 0]),
    OpCase("Conv", IMAGE, normal(8, 1, 3, 3), normal(8), group=4, kernel_shape=[3, 3], auto_pad="VALID"),
    OpCase("Conv", IMAGE, Fed(normal(3, 4, 1, 1))),
    OpCase("Conv", VOLUME, normal(2, 4, 2, 3, 1), strides=[1, 2, 1]),
    OpCase("ConvTranspose", LINE, normal(4, 3, 4), normal(3), strides=[2], pads=[1, 1]),
    OpCase("ConvTranspose", OPEN_IMAGE, normal(4, 3, 3, 3), group=2, strides=[2, 3], output_padding=[1, 2]),
    OpCase("ConvTranspose", IMAGE, normal(4, 2, 3, 2), dilations=[2, 3], pads=[1, 0, 2, 1]),
    OpCase("ConvTranspose", IMAGE, normal(4, 2, 3, 3), strides=[2, 2], output_shape=[18, 16]),
    OpCase("ConvTranspose", VOLUME, normal(4, 2, 2, 2, 2), strides=[2, 2, 2]),
    *(
        OpCase(op, OPEN_IMAGE, normal(4, 4, 4, 3), strides=[2, 2], auto_pad=padding)
        for op in ("Conv", "ConvTranspose")
        for padding in ("SAME_UPPER", "SAME_LOWER")
    ),
]

POOLS = [
    OpCase("MaxPool", LINE, kernel_shape=[3], dilations=[2]),
    OpCase("MaxPool", OPEN_IMAGE, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
    OpCase("MaxPool", IMAGE, kernel_shape=[2, 2], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1, opset=22),
    OpCase("MaxPool", VOLUME, kernel_shape=[2, 2, 2], auto_pad="SAME_LOWER", opset=8),
    OpCase("AveragePool", OPEN_IMAGE, kernel_shape=[3, 3], pads=[1, 1, 1, 1], opset=7),
    OpCase("AveragePool", IMAGE, kernel_shape=[3, 2], pads=[1, 0, 2, 1], count_include_pad=1),
    OpCase(
        "AveragePool",
        IMAGE,
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1] * 4,
        ceil_mode=1,
        count_include_pad=1,
        opset=19,
    ),
    OpCase("AveragePool", VOLUME, kernel_shape=[2, 2, 2], dilations=[2, 1, 2], opset=19),
    OpCase("LpPool", IMAGE, kernel_shape=[2, 3], p=3, pads=[1, 1, 0, 1]),
    OpCase("GlobalAveragePool", OPEN_IMAGE),
    OpCase("GlobalMaxPool", VOLUME),
    OpCase("GlobalLpPool", LINE),
]

NORMS = [
    OpCase("BatchNormalization", OPEN_IMAGE, *CHANNEL_PARAMETERS, epsilon=0.01, momentum=0.5),
    OpCase("BatchNormalization", normal(3, 4), *CHANNEL_PARAMETERS, opset=9),
    OpCase("BatchNormalization", LINE, *(positive(4, 11, seed=seed) for seed in range(4)), spatial=0, opset=7),
    OpCase("InstanceNormalization", OPEN_IMAGE, *CHANNEL_PARAMETERS[:2]),
    OpCase("GroupNormalization", OPEN_IMAGE, *CHANNEL_PARAMETERS[:2], num_groups=2, opset=21),
    OpCase("LayerNormalization", IMAGE, normal(9, 8), normal(9, 8, seed=1), axis=2, results=3),
    OpCase("LayerNormalization", (100 * LINE).astype(np.float16), normal(11).astype(np.float16)),
    OpCase("RMSNormalization", LINE, normal(11), opset=23),
    OpCase("MeanVarianceNormalization", IMAGE),
    OpCase("LpNormalization", LINE, axis=1),
    OpCase("LpNormalization", np.triu(LINE[0].T), p=1),
    OpCase("LRN", OPEN_IMAGE, size=3, alpha=0.5, bias=2.0),
    OpCase("ImageScaler", IMAGE, scale=0.5, bias=[1.0, 2.0, 3.0, 4.0], opset=8),
]

RESIZES = [
    OpCase("Upsample", OPEN_IMAGE, scales=[1.0, 1.0, 2.0, 3.0], opset=7),
    OpCase("Upsample", IMAGE, floats(1, 1, 2, 1.5), mode="linear", opset=9),
    OpCase("Resize", OPEN_IMAGE, floats(1, 1, 0.6, 2.5), opset=10),
    OpCase("Resize", LINE, None, floats(1, 1, 0.6), mode="linear", coordinate_transformation_mode="align_corners"),
    OpCase("Resize", LINE, floats(), floats(), ints(2, 4, 5), opset=11),
    OpCase("Resize", VOLUME, None, floats(1, 1, 2, 0.5, 2), mode="linear"),
    OpCase("Resize", (IMAGE * 40).astype(np.uint8), None, floats(1, 1, 2, 2)),
    OpCase("Resize", IMAGE, None, floats(1, 1, 2, 2), mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
    OpCase(
        "Resize",
        IMAGE,
        None,
        None,
        ints(1, 5),
        axes=[3, 2],
        mode="linear",
        coordinate_transformation_mode="pytorch_half_pixel",
        opset=18,
    ),
    OpCase(
        "Resize",
        IMAGE,
        floats(0, 0, 0.3, -0.2, 1, 1, 1.4, 0.7),
        None,
        ints(2, 4, 5, 6),
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=9.0,
    ),
    *(
        OpCase("Resize", IMAGE, None, None, ints(6, 12), axes=[2, 3], keep_aspect_ratio_policy=policy, opset=18)
        for policy in ("not_larger", "not_smaller")
    ),
    *(
        OpCase(
            "Resize",
            OPEN_IMAGE,
            None,
            floats(1, 1, 0.4, 0.75),
            mode=mode,
            antialias=1,
            exclude_outside=exclude,
            opset=18,
        )
        for mode in ("linear", "cubic")
        for exclude in (0, 1)
    ),
]

GRID_SAMPLES = [
    *(
        OpCase("GridSample", OPEN_IMAGE, Fed(normal(2, 5, 3, 2)), mode=mode, padding_mode=padding, align_corners=align)
        for mode, align in (("bilinear", 0), ("bilinear", 1), ("nearest", 0))
        for padding in ("zeros", "border", "reflection")
    ),
    OpCase("GridSample", VOLUME, Fed(normal(1, 2, 3, 4, 3)), opset=20),
]


@pytest.mark.parametrize("case", CONVOLUTIONS + POOLS + NORMS + RESIZES + GRID_SAMPLES, ids=str)
def test_op(case, device, tmp_path):
    case.check(tmp_path, device)


@pytest.mark.parametrize("sizes", [[2, 4, 9, 8], [None, 4, None, None]], ids=["fixed", "open"])
@pytest.mark.parametrize(
    "coordinates",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"],
)
def test_resize_in_every_mode(coordinates, sizes, device, tmp_path):
    graph = Graph({"tf_half_pixel_for_nn": 11, "align_corners": 18}.get(coordinates, 19))
    x = graph.input("x", sizes)
    modes = [{"nearest_mode": mode} for mode in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")]
    modes += [{"mode": "linear"}, {"mode": "cubic"}]
    outputs = [
        graph.Resize(x, floats(), floats(1, 1, 0.75, 2), coordinate_transformation_mode=coordinates, **mode)
        for mode in modes
    ]
    assert_matches_onnxruntime(graph.model(*outputs), [{"x": IMAGE}], tmp_path, device)


@pytest.mark.parametrize("coordinates", ["align_corners", "tf_crop_and_resize"])
def test_a_fractional_length_is_refused_unless_pytorch_wrote_it(coordinates, device, tmp_path):
    graph = Graph(19)
    x, region = graph.input("x", [2, 4, None, 8]), floats(0, 0, 0, 0, 1, 1, 1, 1)
    model = graph.model(
        graph.Resize(x, region, floats(1, 1, 0.75, 2), mode="linear", coordinate_transformation_mode=coordinates)
    )
    assert_matches_onnxruntime(model, [{"x": normal(2, 4, 12, 8)}], tmp_path, device)
    with pytest.raises(ingot.Error, match=r"length 9 to 6 and a fraction.*\n  fix: +give the node sizes"):
        onnx_backend.prepare(model, device).run([IMAGE])
    model.producer_name = "pytorch"
    assert_matches_onnxruntime(model, [{"x": IMAGE}], tmp_path, device)


def test_unpooling_restores_the_odd_size_that_was_pooled(device, tmp_path):
    graph = Graph(19)
    x, window = graph.input("x", [2, 4, None, None]), {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled, places = graph.MaxPool(x, results=2, **window)
    model = graph.model(graph.MaxUnpool(pooled, places, graph.Shape(x), **window))
    assert_matches_onnxruntime(model, [{"x": IMAGE}], tmp_path, device)
