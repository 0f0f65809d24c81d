"""How to use each Keras layer in a small model. Keras 2 and Keras 3 share a recipe wherever they share the layer."""

import tempfile
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import numpy as np

from tf_harness import noise, tf

WORDS = ["ash", "birch", "cedar", "elm", "", "fir", "oak", "yew"]


class Recipe(NamedTuple):
    apply: Callable  # (keras, the layer's class, *symbolic inputs) -> outputs
    inputs: tuple  # Each makes an array from a batch size.


def floats(*shape, seed=0):
    return lambda batch: noise(batch, *shape, seed=seed)


def integers(limit, *shape, dtype=np.int64):
    return lambda batch: np.random.default_rng([batch, limit]).integers(limit, size=(batch, *shape)).astype(dtype)


def words(*shape):
    return lambda batch: np.array(WORDS, object)[integers(len(WORDS), *shape)(batch)]


def sentences(batch):
    return np.array([["An OAK, a fir; and an elm!"], [""], ["Yew  ash"]], object)[:batch]


def pixels(batch):
    return integers(256, 8, 10, 3, dtype=np.float32)(batch)


def padded(batch):
    """Sequences in which some steps are all zeros."""
    return noise(batch, 6, 4) * integers(3, 6, 1, dtype=np.float32)(batch)


VECTOR, SEQUENCE, IMAGE, VOLUME = floats(6), floats(6, 4), floats(8, 6, 4), floats(4, 6, 4, 2)
OTHER_SEQUENCE = floats(6, 4, seed=1)


def on(*inputs):
    return lambda apply: Recipe(apply, inputs)


def made(x, *arguments, **options):
    """The layer, made with these arguments, on one input."""
    return on(x)(lambda keras, layer, x: layer(*arguments, **options)(x))


def variants(x, *settings):
    """The layer on one input, once for each dict of options."""
    return on(x)(lambda keras, layer, x: [layer(**options)(x) for options in settings])


def merging(*arguments, **options):
    return on(SEQUENCE, OTHER_SEQUENCE)(lambda keras, layer, x, y: layer(*arguments, **options)([x, y]))


def attending(*arguments):
    return on(SEQUENCE, floats(5, 4))(
        lambda keras, layer, x, y: [
            layer(*arguments)(x, y, return_attention_scores=True),
            layer(*arguments)(x, x, use_causal_mask=True),
        ]
    )


def subclassed(keras, base, x):
    class Doubling(base):
        def call(self, inputs):
            return inputs * 2

    return (Doubling(keras.layers.Identity()) if base.__name__ == "Wrapper" else Doubling())(x)


def summing_cell(keras, base, x):
    class Summing(base):
        state_size = output_size = 4

        def call(self, inputs, states):
            return inputs + states[0], [inputs + states[0]]

    return keras.layers.RNN(Summing())(x)


def saved_model_layer(keras, layer, x):
    with tempfile.TemporaryDirectory() as folder:
        keras.Sequential([keras.Input(x.shape[1:]), keras.layers.Dense(3)]).export(folder, verbose=False)
        return layer(folder)(x)


def spectrally_normalized(keras, layer, x):
    # Keras 2's layer takes a class from tf.keras, which is Keras 3 when both are installed.
    with mock.patch.object(tf.compat.v2, "keras", keras):
        return layer(keras.layers.Conv2D(2, 3))(x)


def limited_boxes(keras, layer, images, boxes, labels):
    scene = {"images": images, "bounding_boxes": {"boxes": boxes, "labels": labels}}
    return layer(4, bounding_box_format="xyxy")(scene)["bounding_boxes"]


def dense_features(keras, layer, number, word):
    columns = tf.feature_column
    bucket = columns.bucketized_column(columns.numeric_column("number", (6,)), [-1, 0, 1])
    known = columns.categorical_column_with_vocabulary_list("word", WORDS[:3], num_oov_buckets=2)
    features = [bucket, columns.indicator_column(known), columns.embedding_column(known, 3)]
    return layer(features)({"number": number, "word": word})


def lookups(x, vocabulary):
    modes = [{"output_mode": mode} for mode in ["int", "multi_hot", "count"]]
    modes += [{"num_oov_indices": 3}, {"output_mode": "tf_idf", "idf_weights": [0.5, 1.5, 2.0]}]
    return variants(x, *({"vocabulary": vocabulary, **mode} for mode in modes))


def recurrent(keras, layer, x):
    return [layer(3, return_state=True)(x), layer(3, return_sequences=True, go_backwards=True)(masked(keras, x))]


def masked(keras, x):
    return keras.layers.Masking()(x)


def spatial_recipes():
    for rank, x in enumerate([SEQUENCE, IMAGE, VOLUME], 1):
        frames = floats(3, *[4] * rank, 2)
        for name, recipe in {
            "AdaptiveAveragePooling{}D": made(x, 3),
            "AdaptiveMaxPooling{}D": made(x, 3),
            "AveragePooling{}D": made(x, 3, 2, "same"),
            "Conv{}D": made(x, 3, 3, 2, "same", activation="relu"),
            "Conv{}DTranspose": made(x, 3, 3, 2, "same"),
            "ConvLSTM{}D": made(frames, 2, 3, padding="same", return_sequences=True),
            "Cropping{}D": made(x, 1),
            "DepthwiseConv{}D": made(x, 3, depth_multiplier=2),
            "GlobalAveragePooling{}D": made(x),
            "GlobalMaxPooling{}D": made(x),
            "LocallyConnected{}D": on(x)(
                lambda keras, layer, x: [layer(2, 3, implementation=way)(x) for way in (1, 2, 3)]
            ),
            "MaxPooling{}D": made(x, 3, 2, "same"),
            "SeparableConv{}D": made(x, 3, 3),
            "SpatialDropout{}D": made(x, 0.5),
            "UpSampling{}D": made(x),
            "ZeroPadding{}D": made(x, 2),
        }.items():
            yield name.format(rank), recipe


def recipes_for(names, recipe):
    return dict.fromkeys(names.split(), recipe)


RECIPES = {
    **dict(spatial_recipes()),
    **recipes_for(
        "ActivityRegularization BatchNormalization ELU Flatten Identity LayerNormalization LeakyReLU PReLU ReLU "
        "RMSNormalization Softmax SyncBatchNormalization ThresholdedReLU UnitNormalization",
        made(SEQUENCE),
    ),
    **recipes_for("AlphaDropout Dropout GaussianDropout GaussianNoise", made(SEQUENCE, 0.5)),
    **recipes_for("Add Average Concatenate Maximum Minimum Multiply Subtract", merging()),
    **recipes_for("AdditiveAttention Attention", merging(use_scale=True)),
    **recipes_for("Dense RandomFourierFeatures RepeatVector TernaryDense", made(VECTOR, 3)),
    **recipes_for("Layer PreprocessingLayer Wrapper", on(VECTOR)(subclassed)),
    "Activation": made(VECTOR, "gelu"),
    "Dot": merging(2, normalize=True),
    "EinsumDense": made(SEQUENCE, "abc,cde->abde", (6, 2, 3), bias_axes="de"),
    "Embedding": made(integers(9, 5), 9, 3),
    "GroupNormalization": made(IMAGE, 2),
    "GroupedQueryAttention": attending(3, 4, 2),
    "InputLayer": on(VECTOR)(lambda keras, layer, x: keras.Sequential([layer((6,)), keras.layers.Dense(2)])(x)),
    "Lambda": made(VECTOR, lambda x: x * x + 1),
    "Masking": on(padded)(lambda keras, layer, x: keras.layers.GlobalAveragePooling1D()(layer()(x))),
    "MultiHeadAttention": attending(2, 3),
    "Permute": made(IMAGE, (3, 1, 2)),
    "Reshape": made(IMAGE, (-1, 3)),
    "ReversibleEmbedding": on(integers(9, 5))(
        lambda keras, layer, x: (embedding := layer(9, 3))(embedding(x), reverse=True)
    ),
    "SpectralNormalization": on(IMAGE)(spectrally_normalized),
    "TFSMLayer": on(VECTOR)(saved_model_layer),
    # Recurrent
    **recipes_for("GRU LSTM SimpleRNN", on(padded)(recurrent)),
    **recipes_for("GRUCell LSTMCell SimpleRNNCell", on(SEQUENCE)(lambda keras, cell, x: keras.layers.RNN(cell(3))(x))),
    "AbstractRNNCell": on(SEQUENCE)(summing_cell),
    "Bidirectional": on(padded)(lambda keras, layer, x: layer(keras.layers.GRU(3))(masked(keras, x))),
    "RNN": on(SEQUENCE)(lambda keras, layer, x: layer(keras.layers.GRUCell(3), unroll=True)(x)),
    "StackedRNNCells": on(SEQUENCE)(
        lambda keras, cells, x: keras.layers.RNN(cells([keras.layers.LSTMCell(3), keras.layers.GRUCell(2)]))(x)
    ),
    "TimeDistributed": on(VOLUME)(lambda keras, layer, x: layer(keras.layers.Conv2D(2, 3))(x)),
    # Preprocessing of numbers, categories and text
    "CategoryEncoding": variants(
        integers(5, 4), *({"num_tokens": 5, "output_mode": mode} for mode in ["multi_hot", "count"])
    ),
    "DenseFeatures": on(VECTOR, words(3))(dense_features),
    "Discretization": variants(
        VECTOR, *({"bin_boundaries": [-1.0, 0.0, 0.5], "output_mode": mode} for mode in ["int", "count"])
    ),
    "DynamicEmbedding": made(words(3), 4, 3, tf.constant(WORDS[:4])),
    "DynamicLookup": made(words(3), 4, tf.constant(WORDS[:4])),
    "HashedCrossing": on(words(1), integers(9, 1))(
        lambda keras, layer, x, y: [layer(7, output_mode=mode)((x, y)) for mode in ["int", "one_hot"]]
    ),
    "Hashing": variants(words(3), {"num_bins": 7, "mask_value": ""}, {"num_bins": 7, "salt": [3, 5]}),
    "IntegerLookup": lookups(integers(9, 4), [7, 2, 4]),
    "Normalization": made(VECTOR, mean=np.arange(6.0), variance=np.arange(1.0, 7.0)),
    "StringLookup": lookups(words(4), WORDS[:3]),
    "TextVectorization": variants(
        sentences,
        {"vocabulary": WORDS[5:]},
        {"vocabulary": WORDS[5:], "output_sequence_length": 4},
        {"vocabulary": ["an oak", "yew", "a fir"], "ngrams": 2, "output_mode": "count"},
        {"vocabulary": ["a", "e", "n"], "split": "character"},
    ),
    # Preprocessing of sound and images
    "MelSpectrogram": made(floats(400), fft_length=64, sequence_stride=32, num_mel_bins=8),
    "STFTSpectrogram": made(floats(200, 1), frame_length=32, frame_step=16, window=None),
    **recipes_for(
        "AutoContrast ContrastLimitedAdaptiveHistogramEqualization CutMix MixUp Mosaic "
        "RandomColorJitter RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale "
        "RandomInvert RandomPerspective RandomShear Solarization",
        made(pixels),
    ),
    **recipes_for(
        "RandomBrightness RandomColorDegeneration RandomContrast RandomHeight RandomHue RandomRotation "
        "RandomSaturation RandomSharpness RandomWidth RandomZoom Rescaling",
        made(pixels, 0.3),
    ),
    **recipes_for("CenterCrop RandomCrop", variants(pixels, {"height": 5, "width": 4}, {"height": 12, "width": 11})),
    "AugMix": made(pixels, num_chains=1, chain_depth=1, all_ops=False),
    # Called directly, it hands back its symbolic input, which Keras takes for a cycle.
    "Equalization": on(pixels)(lambda keras, layer, x: keras.layers.Lambda(layer().call, x.shape[1:])(x)),
    "RandAugment": made(pixels, num_ops=1),
    "MaxNumBoundingBoxes": on(pixels, floats(3, 4), floats(3))(limited_boxes),
    "Pipeline": on(pixels)(lambda keras, layer, x: layer([keras.layers.Rescaling(2), keras.layers.Resizing(3, 3)])(x)),
    "RandomPosterization": made(pixels, 4),
    "RandomTranslation": made(pixels, 0.2, 0.2),
    "Resizing": variants(
        pixels,
        {"height": 5, "width": 12, "crop_to_aspect_ratio": True},
        *({"height": 5, "width": 12, "interpolation": way} for way in ["nearest", "bicubic", "lanczos3"]),
    ),
}
