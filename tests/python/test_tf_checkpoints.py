"""Checkpoints in shards and slices, and the assets that loading reads."""

import shutil

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, noise, refusal, tf

v1 = tf.compat.v1


def test_partitioned_variables(tmp_path, device):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 9000])
        # Starts past 63 and 8191 take longer keys in the index.
        rows = v1.get_variable("rows", [9000, 4], partitioner=v1.fixed_size_partitioner(13))
        columns = v1.get_variable("columns", [4, 5], partitioner=v1.fixed_size_partitioner(2, axis=1))
        y = x @ rows @ columns
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"y": y})
        expected = session.run({"y": y}, {x: noise(2, 9000)})
    assert_same(ingot.build(tmp_path / "model", device=device)(x=noise(2, 9000)), expected)


def test_a_sharding_policy_that_cuts_tensors(tmp_path, device):
    module = tf.Module()
    module.weights = tf.Variable(noise(30, 20))
    module.labels = tf.Variable([b"", b"a\0b", b"c" * 200])
    serve = tf.function(
        lambda x: {"y": x @ module.weights, "labels": module.labels}, [tf.TensorSpec([1, 30])], autograph=False
    )
    policy = tf.train.experimental.MaxShardSizePolicy(700)
    tf.saved_model.save(module, str(tmp_path), serve, tf.saved_model.SaveOptions(experimental_sharding_callback=policy))
    shards = sorted(tmp_path.glob("variables/*.data-*"))
    assert len(shards) > 3
    assert_same(ingot.build(tmp_path, device=device)(x=noise(1, 30)), serve(noise(1, 30)))
    for shard in shards[1:]:
        shard.unlink()
    assert "missing" in refusal(tmp_path)


def save_with_main_op(folder, vocabulary, legacy):
    with tf.Graph().as_default(), v1.Session() as session:
        words = v1.placeholder(tf.string, [None])
        lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
        ids = v1.lookup.StaticHashTable(lines, -1).lookup(words)
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"predict": v1.saved_model.predict_signature_def({"words": words}, {"ids": ids})},
            v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            **{"legacy_init_op" if legacy else "main_op": v1.tables_initializer()},
        )
        builder.save()


@pytest.mark.parametrize("legacy", [False, True])
def test_assets_come_only_from_the_models_folder(tmp_path, device, legacy):
    original, folder = tmp_path / "words.txt", tmp_path / "model"
    original.write_text("a\nb\n")
    save_with_main_op(folder, original, legacy)
    original.write_text("b\na\n")
    np.testing.assert_array_equal(ingot.build(folder, device=device)(words=["b", "c"])["ids"], [1, -1])

    shutil.rmtree(folder / "assets")
    assert "words.txt" in refusal(folder) and "missing" in refusal(folder)
    (folder / "assets").mkdir()
    (folder / "assets/words.txt").symlink_to(original)
    assert "outside the model's folder" in refusal(folder)
