"""`Engine.row_independence` on whole models. Where it is proved, rows run alone must give what they give together."""

import numpy as np
import pytest

import ingot
from tf_harness import compare, noise, save_function, tf


def assert_rows_stand_alone(engine, inputs):
    assert engine.row_independence() == (tuple(inputs), None)
    together = engine.run(inputs)
    for row in range(len(inputs["x0"])):
        alone = engine.run({name: array[row : row + 1] for name, array in inputs.items()})
        for name, array in alone.items():
            np.testing.assert_allclose(array[0], together[name][row], rtol=1e-5, atol=1e-6)


def test_tables_hashes_and_one_hot_codes(tmp_path, device):
    import tf_keras

    words = tf_keras.layers.StringLookup(vocabulary=["a", "b"], output_mode="multi_hot")
    hours = tf_keras.layers.CategoryEncoding(24, output_mode="count")

    def model(word, hour):
        bucket = tf.cast(tf.strings.to_hash_bucket_fast(word, 9), tf.float32)
        return tf.concat([words(word), hours(hour), bucket], 1)

    few = np.array([["a"], ["z"], ["b"]], object), np.array([[0, 23], [5, 5], [7, 1]])
    engine = compare(tmp_path, device, model, few, (few[0][:1], few[1][:1]), tracked=[words])
    assert_rows_stand_alone(engine, {"x0": few[0], "x1": few[1]})


def test_a_recurrent_layer_over_any_length(tmp_path, device):
    import tf_keras

    layer = tf_keras.layers.LSTM(5, return_sequences=True)
    layer.build((None, None, 3))
    engine = compare(tmp_path, device, layer, (noise(4, 6, 3),), (noise(1, 2, 3),), tracked=[layer])
    assert_rows_stand_alone(engine, {"x0": noise(4, 6, 3)})


def test_the_obstacle_names_the_node(tmp_path, device):
    save_function(tmp_path, lambda x: x - tf.reduce_sum(x, 0, name="total"), tf.TensorSpec([None, 3]))
    inputs, obstacle = ingot.build(tmp_path, device=device).row_independence()
    assert inputs == ("x0",)
    assert "total" in obstacle and "may mix rows" in obstacle


@pytest.mark.parametrize("width", [1, 8, 9])
def test_counts_in_rows_of_a_fixed_width(tmp_path, device, width):
    def model(ids, weights):
        return tf.raw_ops.DenseBincount(input=ids, size=tf.constant(5, tf.int64), weights=weights)

    ids = np.random.default_rng(0).integers(0, 7, (4, width))
    engine = compare(tmp_path, device, model, (ids, noise(4, width)), (ids[:1], noise(1, width)))
    with pytest.raises(ingot.Error, match="outside the axis"):
        engine(x0=ids - 7, x1=noise(4, width))
