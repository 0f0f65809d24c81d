"""Sparse and ragged tensors made inside a model from dense inputs, so that their sizes depend on the data."""

import numpy as np

from tf_harness import noise, tf


def holes(*shape, seed=0, dtype=np.float32):
    """Small whole numbers of both signs, more than half of them zeros."""
    return (np.round(noise(*shape, seed=seed) * 3) * (noise(*shape, seed=seed + 100) > 0)).astype(dtype)


def samples(*makers):
    """Input sets for matrices: some with empty rows, one with no entry at all, and one with no rows."""
    sets = [tuple(make(*shape) for make in makers) for shape in [(7, 3), (2, 6), (1, 4), (0, 5)]]
    return [*sets, tuple(np.zeros_like(x) for x in sets[1])]


def other_holes(*shape):
    return holes(*shape, seed=1)


def ids(*shape):
    return np.abs(holes(*shape, dtype=np.int64))


def as_words(x):
    """The same sparse or ragged tensor, with strings for its values."""
    places = tf.cast(tf.abs(x.values), tf.int32) % 4
    return x.with_values(tf.gather(["ash", "birch", "", "elm"], places))


def ragged(x):
    return tf.ragged.boolean_mask(x, x != 0)


def parts(*results):
    """Every dense component of the results."""
    return tf.nest.flatten(results, expand_composites=True)
