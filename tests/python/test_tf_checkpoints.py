"""Checkpoints in shards and slices, and the assets that loading reads."""

import shutil
import struct

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, noise, refusal, save_function, tf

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


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def block(content, compression=0):
    """A block of a checkpoint's index, with its masked CRC-32C."""
    content += bytes([compression])
    crc = 0xFFFFFFFF
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def test_an_index_compressed_as_tensorflow_1_did(tmp_path, device):
    weights = tf.Variable(noise(3))
    serve = save_function(tmp_path, lambda x: x * weights, tf.TensorSpec([3]), tracked=[weights])
    index = tmp_path / "variables/variables.index"
    old = index.read_bytes()
    # The footer starts with the offset of what follows the one block of entries and its five closing bytes.
    entries = next(old[:size] for size in range(len(old)) if old[-48:].startswith(varint(size + 5)))
    snappy = varint(len(entries)) + struct.pack("<BH", 61 << 2, len(entries) - 1) + entries
    handle = varint(0) + varint(len(snappy))
    handles = bytes([0, 1, len(handle), 0xFF]) + handle + struct.pack("<II", 0, 1)
    footer = (bytes(2) + varint(len(snappy) + 5) + varint(len(handles))).ljust(40, b"\0") + old[-8:]
    index.write_bytes(block(snappy, compression=1) + block(handles) + footer)
    assert_same(ingot.build(tmp_path, device=device)(x0=noise(3)), serve(noise(3)))
    index.write_bytes(block(b"\x7f" + snappy[1:], compression=1) + block(handles) + footer)
    assert "cannot be decompressed" in refusal(tmp_path)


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
