"""tf.image, the windows of tf.nn, and simulated quantization."""

import numpy as np
import pytest

from tf_harness import compare, noise, tf

raw = tf.raw_ops


def colours(x):
    image, grey = tf.sigmoid(x), tf.round(tf.sigmoid(x))
    return [
        [tf.image.rgb_to_hsv(image), tf.image.rgb_to_hsv(grey), tf.image.hsv_to_rgb(image), tf.image.rgb_to_yuv(image)],
        [tf.image.adjust_hue(each, delta) for each in (image * 255, grey, x) for delta in (0.3, -0.9)],
        [tf.image.adjust_saturation(image, 0.4), tf.image.adjust_saturation(image, 3), tf.image.adjust_gamma(image, 2)],
        [tf.image.adjust_contrast(x, 1.7), tf.image.per_image_standardization(x), tf.image.rgb_to_grayscale(x)],
    ]


def filtered_resizes(x):
    methods = ["area", "bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
    moved = {"images": x, "size": [5, 9], "scale": [0.7, 1.4], "translation": [1.2, -2.0]}
    return [
        [tf.image.resize(x, [4, 13], method, antialias=True) for method in methods],
        [tf.image.resize(x, [3, 4], "lanczos3"), raw.ResizeArea(images=x, size=[4, 1], align_corners=True)],
        [raw.ScaleAndTranslate(**moved, kernel_type=kernel) for kernel in ("box", "lanczos1")],
    ]


def crops(x):
    boxes = tf.sigmoid(tf.reshape(x, [-1])[:20]) * 1.4 - 0.2
    boxes, images = tf.reshape(boxes, [5, 4]), tf.range(5) % tf.shape(x)[0]
    return [
        [
            tf.image.crop_and_resize(x, boxes, images, size, method, 7.0)
            for size in ([3, 4], [1, 2])
            for method in ("bilinear", "nearest")
        ],
        tf.image.crop_and_resize(tf.cast(tf.abs(x) * 50, tf.uint8), boxes, images, [2, 2]),
        tf.image.crop_and_resize(x, boxes[:0], images[:0], [2, 2]),
        tf.image.draw_bounding_boxes(x[:1], tf.sort(boxes)[None], noise(2, 3)),
    ]


def warps(x):
    transform = [[0.91, -0.63, -9.13, 0.57, 1.23, 2.21, 0.011, 0.0]]
    return [
        raw.ImageProjectiveTransformV3(
            images=x, transforms=transform, output_shape=[12, 30], fill_value=2.0, interpolation=method, fill_mode=mode
        )
        for method in ("BILINEAR", "NEAREST")
        for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
    ]


def geometry(x):
    image = tf.sigmoid(x)
    return [
        [tf.image.resize_with_pad(x, 5, 9), tf.image.resize_with_crop_or_pad(x, 4, 12), tf.image.central_crop(x, 0.6)],
        [tf.image.resize(x, [5, 5], preserve_aspect_ratio=True), tf.image.rot90(x, 3), tf.image.flip_up_down(x)],
        [tf.image.sobel_edges(x), tf.image.image_gradients(x), tf.image.total_variation(x)],
        [tf.image.ssim(image, image**2, 1.0, filter_size=3), tf.image.psnr(image, image**2, 1.0)],
        tf.image.stateless_random_crop(x, [1, 3, 3, 3], [4, 5]),
    ]


def windows(x):
    paddings = ("SAME", "VALID")
    strides, rates, element = [1, 2, 1, 1], [1, 1, 2, 1], noise(2, 3, 3)
    return [
        [tf.image.extract_patches(x, [1, 3, 2, 1], strides, rates, padding) for padding in paddings],
        [tf.extract_volume_patches(x[..., None], [1, 2, 3, 2, 1], [1, 2, 1, 2, 1], padding) for padding in paddings],
        [f(x, element, strides, "SAME", "NHWC", rates) for f in (tf.nn.dilation2d, tf.nn.erosion2d)],
        tf.nn.max_pool(tf.concat([x, -x * x], 3), [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
        tf.nn.max_pool_with_argmax(tf.round(x), 3, 2, "SAME"),
        tf.nn.max_pool_with_argmax(x, [2, 3], 2, "VALID", include_batch_in_index=True),
    ]


def fused_steps(x):
    # One image, since TensorFlow's fused kernels differ from its separate ops on a larger batch.
    rest = {"paddings": [[0, 0], [1, 2], [2, 0], [0, 0]], "filter": noise(3, 2, 3, 4), "strides": [1, 2, 1, 1]}
    statistics = {name: noise(3, seed=seed) ** 2 for seed, name in enumerate(["scale", "offset", "mean", "variance"])}
    return [
        raw.FusedPadConv2D(input=x[:1], mode="REFLECT", padding="SAME", **rest),
        raw.FusedResizeAndPadConv2D(input=x[:1], size=[9, 11], mode="SYMMETRIC", padding="VALID", **rest),
        [raw.FusedBatchNormV3(x=x, **statistics, exponential_avg_factor=factor)[:3] for factor in (1.0, 0.1)],
    ]


def quantization(x):
    fake, low, high = tf.quantization, [-1.0, 0.1, -3.0], [0.7, 2.0, -0.2]
    return [
        [fake.fake_quant_with_min_max_args(x), fake.fake_quant_with_min_max_args(x, -1, 1, 4, True)],
        [fake.fake_quant_with_min_max_vars(x, -1.0, 1.0), fake.fake_quant_with_min_max_vars(x, 0.0, 0.0)],
        fake.fake_quant_with_min_max_vars_per_channel(x, low, high, 5),
        fake.quantize_and_dequantize_v2(x, 0, 0),
        fake.quantize_and_dequantize_v2(x, -1, 2, range_given=True, num_bits=4, round_mode="HALF_UP"),
        raw.QuantizeAndDequantizeV2(input=x, input_min=low, input_max=high, narrow_range=True, axis=3),
        raw.QuantizeAndDequantizeV3(input=x, input_min=0.0, input_max=1.5, num_bits=3, signed_input=False),
        [
            raw.Dequantize(
                input=tf.constant(np.array([1, 7, 120], dtype.as_numpy_dtype)), min_range=-1.3, max_range=2.0, mode=mode
            )
            + x
            for dtype in (tf.qint8, tf.quint8)
            for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        ],
    ]


IMAGES = {"fixed": [(noise(2, 6, 7, 3),)], "unknown": [(noise(2, 6, 7, 3),), (noise(1, 9, 8, 3),)]}


@pytest.mark.parametrize("sizes", IMAGES)
@pytest.mark.parametrize(
    "family", [colours, filtered_resizes, crops, warps, geometry, windows, fused_steps, quantization]
)
def test_ops_match_tensorflow(tmp_path, device, family, sizes):
    compare(tmp_path, device, family, *IMAGES[sizes])
