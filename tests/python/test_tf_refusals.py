"""What the TensorFlow importer says about models that it cannot take."""

import shutil

import numpy as np
import pytest

import ingot
from tf_harness import noise, refusal, save_function, tf

DATA = "variables/variables.data-00000-of-00001"
INDEX = "variables/variables.index"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    weights = tf.Variable(noise(3, 3, 3, 64))

    def network(x):
        return tf.nn.max_pool2d(tf.nn.conv2d(x, weights, 1, "SAME", name="stem"), 2, 2, "VALID")[:, 1:]

    save_function(folder, network, tf.TensorSpec([None, 8, 8, 3]), tracked=[weights])
    return folder


@pytest.fixture
def model(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def edit_stem(model, edit):
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    file = model / "saved_model.pb"
    saved = SavedModel.FromString(file.read_bytes())
    functions = saved.meta_graphs[0].graph_def.library.function
    edit(next(node for function in functions for node in function.node_def if node.name == "stem"))
    file.write_bytes(saved.SerializeToString())


def test_unsupported_ops_are_listed_together(tmp_path):
    def network(x):
        def step(i, total):
            return i + 1, tf.raw_ops.MatrixSquareRoot(input=total, name="in_the_loop")

        _, looped = tf.while_loop(lambda i, _: i < 3, step, [0, tf.raw_ops.Dawsn(x=x, name="first")])
        tf.io.write_file("log.txt", "called", name="log")
        return tf.raw_ops.Dawsn(x=looped, name="second")

    save_function(tmp_path, network, tf.TensorSpec([4, 4]))
    message = refusal(tmp_path)
    for part in ["Dawsn at 'first', 'second'", "in_the_loop", "WriteFile (writes files) at 'log'"]:
        assert part in message
    assert "SaveV2" not in message


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (lambda x: tf.nn.avg_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), "across the batch or the channels"),
        (lambda x: tf.raw_ops.Cast(x=x, DstT=tf.half, Truncate=True), "truncate"),
        (lambda x: tf.cast(x, tf.complex64), "complex"),
    ],
)
def test_unsupported_uses_of_supported_ops(tmp_path, network, cause):
    save_function(tmp_path, network, tf.TensorSpec([None, 4, 4, 2]))
    assert cause in refusal(tmp_path)


def test_an_unknown_attribute_is_not_ignored(model):
    edit_stem(model, lambda node: setattr(node.attr["flip_kernel"], "b", True))
    message = refusal(model)
    assert "node 'stem' (TensorFlow Conv2D)" in message and "'flip_kernel'" in message


def test_an_unknown_attribute_value_is_not_ignored(model):
    edit_stem(model, lambda node: setattr(node.attr["data_format"], "s", b"NCHW_VECT_C"))
    assert "data_format = 'NCHW_VECT_C'" in refusal(model)


@pytest.mark.parametrize("part", [INDEX, DATA])
def test_a_missing_file(model, part):
    (model / part).unlink()
    message = refusal(model)
    assert part in message and "missing" in message


@pytest.mark.parametrize("fraction", [0, 0.01, 0.5])
@pytest.mark.parametrize("part", ["saved_model.pb", INDEX, DATA])
def test_a_truncated_file(model, part, fraction):
    content = (model / part).read_bytes()
    (model / part).write_bytes(content[: int(len(content) * fraction)])
    message = refusal(model)
    assert part in message and "truncated" in message


@pytest.mark.parametrize("part", [INDEX, DATA])
def test_one_flipped_bit(model, part):
    content = bytearray((model / part).read_bytes())
    content[20] ^= 1
    (model / part).write_bytes(content)
    message = refusal(model)
    assert part in message and "checksum" in message


def test_a_damaged_graph_builds_or_is_refused(model):
    """A graph has no checksum, so damage may go unseen. It must never end in anything but an ingot.Error."""
    file = model / "saved_model.pb"
    content = file.read_bytes()
    random = np.random.default_rng(0)
    refused = 0
    for place in random.integers(len(content), size=300):
        file.write_bytes(content[:place] + random.bytes(1) + content[place + 1 :])
        try:
            ingot.build(model, device="cpu")
        except ingot.Error:
            refused += 1
    assert refused > 0


def test_a_graph_that_is_not_frozen(tmp_path):
    with tf.Graph().as_default() as graph:
        tf.add(tf.compat.v1.placeholder(tf.float32, [2]), tf.Variable([1.0, 2.0], name="offset"), name="y")
    (tmp_path / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    message = refusal(tmp_path / "model.pb", outputs=["y"])
    assert "variable 'offset'" in message and "not frozen" in message
