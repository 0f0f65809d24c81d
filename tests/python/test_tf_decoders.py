"""tf.Example, image and WAV decoding, against TensorFlow."""

import io

import numpy as np
import pytest
from PIL import Image

import ingot
from tf_harness import compare_reloaded, tf


def feature(values):
    if not values:
        return tf.train.Feature()
    kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
    return tf.train.Feature(**{kind: {"value": values}})


def example(**features):
    return tf.train.Example(features={"feature": {k: feature(v) for k, v in features.items()}}).SerializeToString()


def sequence(context, **lists):
    return tf.train.SequenceExample(
        context={"feature": {key: feature(values) for key, values in context.items()}},
        feature_lists={
            "feature_list": {k: tf.train.FeatureList(feature=map(feature, steps)) for k, steps in lists.items()}
        },
    ).SerializeToString()


def files(*contents):
    return [(np.array(content, object),) for content in contents]


def parts(x):
    return tf.nest.flatten(x, expand_composites=True)


EXAMPLES = [
    example(
        id=[-1], point=[0.5, 1.5], tags=[b"a", b"", b"c"], pairs=[1, 2, 3, 4], scores=[1.0], name=[b"x"], other=[1]
    ),
    example(id=[2**62], point=[], pairs=[5, 0]),
    example(id=[1], tags=[b"first"]) + example(id=[0], scores=[2.0, 3.0]),
]
FEATURES = {
    "id": tf.io.FixedLenFeature([], tf.int64),
    "point": tf.io.FixedLenFeature([1, 2], tf.float32, [[7.0, 8.0]]),
    "name": tf.io.FixedLenFeature([], tf.string, "nobody"),
    "pairs": tf.io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True, default_value=-1),
    "tags": tf.io.VarLenFeature(tf.string),
    "absent": tf.io.VarLenFeature(tf.int64),
    "scores": tf.io.RaggedFeature(tf.float32, row_splits_dtype=tf.int32),
}


def test_parse_example(tmp_path, device):
    def model(x):
        old = tf.raw_ops.ParseExample(
            serialized=x,
            names=[],
            sparse_keys=["tags", "scores"],
            dense_keys=["id"],
            dense_defaults=[tf.constant([], tf.int64)],
            sparse_types=[tf.string, tf.float32],
            dense_shapes=[[1]],
        )
        return parts([tf.io.parse_example(x, FEATURES), list(old)])

    engine = compare_reloaded(tmp_path, device, model, *files(EXAMPLES, EXAMPLES[1:2], []))
    for bad, message in [
        (example(), 'example 1 lacks the required feature "id"'),
        (example(id=[1, 2]), "has 2 values"),
        (example(id=[1.0]), "has float32 values"),
        (example(id=[1], pairs=[1]), "a multiple of 2"),
        (EXAMPLES[0][:-3], "not a valid protobuf"),
    ]:
        with pytest.raises(ingot.Error, match=message):
            engine(x0=[EXAMPLES[0], bad])


def test_parse_single_example(tmp_path, device):
    def model(x):
        old = tf.raw_ops.ParseSingleExample(
            serialized=x,
            dense_defaults=[tf.constant(0, tf.int64)],
            num_sparse=1,
            sparse_keys=["tags"],
            dense_keys=["pairs"],
            sparse_types=[tf.string],
            dense_shapes=[[None, 2]],
        )
        return parts([tf.io.parse_single_example(x, FEATURES), list(old)])

    compare_reloaded(tmp_path, device, model, *files(*EXAMPLES))


def test_parse_sequence_example(tmp_path, device):
    context = {"id": FEATURES["id"], "tags": FEATURES["tags"]}
    lists = {
        "points": tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True),
        "names": tf.io.FixedLenSequenceFeature([], tf.string),
        "words": tf.io.VarLenFeature(tf.string),
        "ids": tf.io.RaggedFeature(tf.int64),
    }
    first = {"points": [[1.0, 2.0], [3.0, 4.0]], "words": [[b"a"], [], [b"b", b"c"]], "ids": [[1, 2], [3]]}
    sequences = [
        sequence({"id": [1], "tags": [b"t"]}, names=[[b"n"]], **first),
        sequence({"id": [2]}, names=[[b"o"], [b"p"]], words=[[b"d"]]),
    ]

    def model(x):
        one = tf.io.parse_single_sequence_example(x[0], context, lists)
        settings = {
            "feature_list_dense_missing_assumed_empty": ["points"],
            "context_sparse_keys": ["tags"],
            "context_dense_keys": ["id"],
            "feature_list_sparse_keys": ["words"],
            "feature_list_dense_keys": ["points"],
            "context_dense_defaults": [tf.constant(0, tf.int64)],
            "context_sparse_types": [tf.string],
            "context_dense_shapes": [[]],
            "feature_list_sparse_types": [tf.string],
            "feature_list_dense_types": [tf.float32],
            "feature_list_dense_shapes": [[2]],
        }
        counts = {f"N{scope}_{kind}": 1 for scope in ("context", "feature_list") for kind in ("sparse", "dense")}
        old = tf.raw_ops.ParseSequenceExample(serialized=x, debug_name=[], **settings, **counts)
        old_one = tf.raw_ops.ParseSingleSequenceExample(serialized=x[0], debug_name="", **settings)
        return parts([tf.io.parse_sequence_example(x, context, lists), one, list(old), list(old_one)])

    engine = compare_reloaded(tmp_path, device, model, *files(sequences, sequences[1:]))
    with pytest.raises(ingot.Error, match='lacks the required feature list "names"'):
        engine(x0=[sequence({"id": [1]})])


def picture(mode, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (7, 9, 4), np.uint8)
    image = Image.fromarray(coarse).resize((45, 37), Image.BICUBIC)
    return image.convert(mode) if "A" in mode else image.convert("RGB").convert(mode)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def test_jpeg(tmp_path, device):
    def model(x):
        settings = [{}, {"channels": 3}, {"ratio": 4}, {"fancy_upscaling": False}, {"dct_method": "INTEGER_ACCURATE"}]
        return [
            *(tf.io.decode_jpeg(x, **options) for options in settings),
            *(tf.io.decode_image(x, 3, dtype) for dtype in (tf.uint8, tf.uint16, tf.float32)),
            tf.io.decode_and_crop_jpeg(x, [3, 18, 20, 11]),
            tf.io.extract_jpeg_shape(x),
            tf.image.resize(tf.io.decode_jpeg(x, 3), [8, 8]),
        ]

    colour = [saved(picture("RGB"), "JPEG", subsampling=n, progressive=n == 1) for n in range(3)]
    others = [saved(picture(mode), "JPEG") for mode in ("L", "CMYK")]
    engine = compare_reloaded(tmp_path, device, model, *files(*colour, *others))
    for bad, message in [(colour[0][:-200], "JPEG file cannot be decoded"), (b"text", "JPEG")]:
        with pytest.raises(ingot.Error, match=message):
            engine(x0=bad)


def test_png(tmp_path, device):
    def model(x):
        return [
            *(tf.io.decode_png(x, channels, dtype) for channels in (0, 1, 3, 4) for dtype in (tf.uint8, tf.uint16)),
            tf.io.decode_image(x, dtype=tf.float32),
            tf.io.decode_jpeg(x, 3),
        ]

    images = [saved(picture(mode), "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    clear = [saved(picture("P"), "PNG", transparency=3), saved(picture("L"), "PNG", transparency=120)]
    deep = tf.io.encode_png(np.random.default_rng(0).integers(0, 2**16, (5, 6, 3), np.uint16)).numpy()
    engine = compare_reloaded(tmp_path, device, model, *files(*images, *clear, deep))
    with pytest.raises(ingot.Error, match="cut short"):
        engine(x0=deep[:100])


def test_gif(tmp_path, device):
    still = saved(picture("P"), "GIF")
    moving = saved(picture("P"), "GIF", save_all=True, append_images=[picture("P", 1), picture("P", 2)])

    def model(x):
        return tf.io.decode_gif(x), tf.io.decode_image(x, expand_animations=False)

    compare_reloaded(tmp_path / "frames", device, model, *files(still, moving))
    engine = compare_reloaded(tmp_path / "any", device, tf.io.decode_image, *files(saved(picture("RGB"), "PNG")))
    with pytest.raises(ingot.Error, match="expand_animations=False"):
        engine(x0=still)


def test_bmp(tmp_path, device):
    images = [saved(picture(mode), "BMP") for mode in ("L", "RGB", "RGBA")]
    compare_reloaded(
        tmp_path, device, lambda x: [tf.io.decode_bmp(x, channels) for channels in (0, 3, 4)], *files(*images)
    )


def test_wav(tmp_path, device):
    def model(x):
        return [list(tf.audio.decode_wav(x, *wanted)) for wanted in [(-1, -1), (1, 20), (3, 200)]]

    random = np.random.default_rng(0)
    sounds = [tf.audio.encode_wav(random.uniform(-1, 1, (n, c)), 8000 * c).numpy() for n, c in [(50, 1), (33, 2)]]
    annotated = sounds[0][:36] + b"LIST\4\0\0\0INFO" + sounds[0][36:]
    engine = compare_reloaded(tmp_path, device, model, *files(*sounds, annotated))
    for bad, message in [(sounds[0][:-9], "cut short"), (sounds[0][:34] + b"\x08" + sounds[0][35:], "16-bit PCM")]:
        with pytest.raises(ingot.Error, match=message):
            engine(x0=bad)


def test_damaged_files_decode_or_fail_cleanly(tmp_path):
    image = picture("RGB").resize((9, 7))
    cases = [
        (
            lambda x: tf.io.decode_image(x, expand_animations=False),
            [saved(image, k) for k in ("JPEG", "PNG", "GIF", "BMP")],
        ),
        (lambda x: list(tf.audio.decode_wav(x)), [tf.audio.encode_wav(np.zeros((9, 2)), 8000).numpy()]),
        (lambda x: parts(tf.io.parse_single_example(x, FEATURES)), EXAMPLES),
    ]
    random = np.random.default_rng(0)
    for number, (model, samples) in enumerate(cases):
        engine = compare_reloaded(tmp_path / str(number), "cpu", model, *files(*samples))
        failures = 0
        for sample in samples * 200:
            damaged = bytearray(sample[: random.integers(1, 3 * len(sample))])
            damaged[random.integers(len(damaged))] = random.integers(256)
            try:
                engine(x0=bytes(damaged))
            except ingot.Error as error:
                assert "fix:" in str(error)
                failures += 1
        assert failures > 0
