"""Signatures, variables, frozen graphs and the traits of older files."""

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, compare, noise, refusal, save_function, tf

v1 = tf.compat.v1


def write_graph(folder, graph_def):
    path = folder / "model.pb"
    path.write_bytes(graph_def.SerializeToString())
    return path


class TwoSignatures(tf.Module):
    def __init__(self):
        # The names collide, and neither is a checkpoint key.
        self.weights = [tf.Variable(noise(3, 3, seed=seed), name="w") for seed in range(2)]
        self.offset = tf.constant(noise(3))
        self.calls = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def project(self, x):
        y = x @ self.weights[1] @ self.weights[0] + self.offset
        return {"first": y, "second": y, "unchanged": x}

    @tf.function(input_signature=[])
    def peek(self):
        return {"w": self.weights[1]}

    @tf.function(input_signature=[tf.TensorSpec([3])])
    def count(self, x):
        return {"x": x + tf.cast(self.calls.assign_add(1), tf.float32)}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    module, folder = TwoSignatures(), tmp_path_factory.mktemp("signatures")
    tf.saved_model.save(module, str(folder), {name: getattr(module, name) for name in ("project", "peek", "count")})
    return module, folder


def test_signatures_are_chosen_by_name(saved, device):
    module, folder = saved
    engine = ingot.build(folder, device=device, signature="project")
    assert [(i.name, i.shape) for i in engine.inputs] == [("x", ("batch", 3))]
    assert_same(engine(x=noise(5, 3)), module.project(noise(5, 3)))
    assert_same(ingot.build(folder, device=device, signature="peek")(), module.peek())


def test_outputs_can_be_a_part_of_the_signature(saved, device):
    module, folder = saved
    engine = ingot.build(folder, device=device, signature="project", outputs=["second"])
    assert_same(engine(x=noise(2, 3)), {"second": module.project(noise(2, 3))["second"]})


@pytest.mark.parametrize("signature", [None, "embed"])
def test_an_unknown_signature_lists_the_known(saved, signature):
    assert "'count', 'peek', 'project'" in refusal(saved[1], signature=signature)


def test_only_the_signature_that_writes_a_variable_has_state(saved, device):
    assert ingot.build(saved[1], device=device, signature="count").has_state
    assert not ingot.build(saved[1], device=device, signature="project").has_state


def test_a_checkpoint_of_many_blocks(tmp_path, device):
    module = tf.Module()
    # Long keys, so that a few variables fill several blocks of the index.
    module.terms = {f"{i}{'k' * 3500}": tf.Variable(noise(3, seed=i)) for i in range(90)}
    compare(tmp_path, device, lambda x: tf.add_n([x, *module.terms.values()]), (noise(3),), tracked=[module])


def test_ops_that_take_a_variable_itself(tmp_path, device):
    table = tf.Variable(noise(5, 3))

    def network(ids):
        return table.sparse_read(ids), table.gather_nd(ids), tf.raw_ops.VariableShape(input=table.handle)

    engine = compare(tmp_path, device, network, (np.array([[4, 2], [0, 1]]),), tracked=[table])
    with pytest.raises(ingot.Error, match="outside the axis"):
        engine(x0=np.array([[0, 3], [0, 1]]))


def test_branches_on_constants_are_followed(tmp_path, device):
    training = tf.Variable(False)

    def network(x):
        return tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x * 2)

    compare(tmp_path, device, network, (noise(2, 3),), tracked=[training])


@pytest.mark.parametrize(
    "assertion",
    [
        lambda n: tf.debugging.assert_greater(n, 2, "too few"),
        lambda n: tf.raw_ops.Assert(condition=n > 2, data=["too few"]),
    ],
    ids=["guarded", "plain"],
)
def test_an_assertion_on_shapes_is_checked_at_run_time(tmp_path, device, assertion):
    def network(x):
        assertion(tf.shape(x)[0])
        return x + 1

    engine = compare(tmp_path, device, network, (noise(3),), (noise(4),))
    with pytest.raises(ingot.Error, match="the model asserts: too few"):
        engine(x0=noise(2))


def test_a_session_style_saved_model(tmp_path, device):
    with tf.Graph().as_default(), v1.Session() as session:
        text = v1.placeholder(tf.string, [None, 3])
        x = tf.strings.to_number(text)
        with tf.device("/cpu:0"):
            weights = v1.Variable(noise(3, 2), use_resource=False)
        bias = v1.Variable(noise(2), use_resource=True)
        scale = v1.Variable(1.0, use_resource=False)
        y = (x @ weights + bias) * scale
        v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y))
        main_op = scale.assign(3.0).op
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(tmp_path / "model"))
        signatures = {"predict": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=main_op)
        builder.save()
        session.run(main_op)
        expected = session.run({"y": y}, {x: noise(4, 3)})
    assert_same(ingot.build(tmp_path / "model", device=device)(x=noise(4, 3)), expected)


def test_a_write_on_loading_is_not_dropped(tmp_path, device):
    with tf.Graph().as_default(), v1.Session() as session:
        step = v1.Variable(1.0, name="step")
        main_op = step.assign_add(1.0).op
        session.run(step.initializer)
        builder = v1.saved_model.Builder(str(tmp_path / "model"))
        x = v1.placeholder(tf.float32, [2])
        signatures = {"predict": v1.saved_model.predict_signature_def({"x": x}, {"y": x * step})}
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=main_op)
        builder.save()
    assert_same(ingot.build(tmp_path / "model", device=device)(x=noise(2)), {"y": noise(2) * 2})


@pytest.fixture
def frozen():
    """A graph that still holds its training switch, and what it gives for noise(2, 5, 5, 3)."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        image = v1.placeholder(tf.float32, [None, 5, 5, 3], "image")
        training = v1.placeholder_with_default(False, [], "training")
        features = tf.nn.relu(tf.nn.conv2d(image, noise(3, 3, 3, 4), 1, "SAME"), "features")
        kept, dropped = tf.raw_ops.Switch(data=features, pred=training)
        merged, _ = tf.raw_ops.Merge(inputs=[tf.nn.dropout(dropped, 0.5), kept])
        scores = tf.reduce_mean(merged, [1, 2], name="scores")
        return graph, session.run({"features": features, "scores": scores}, {image: noise(2, 5, 5, 3)})


def test_a_frozen_graph_finds_its_own_ends(tmp_path, device, frozen):
    graph, expected = frozen
    engine = ingot.build(write_graph(tmp_path, graph.as_graph_def()), device=device)
    assert_same(engine(image=noise(2, 5, 5, 3)), {"scores": expected["scores"]})


def test_a_frozen_graph_is_cut_at_named_tensors(tmp_path, device, frozen):
    graph, expected = frozen
    path = write_graph(tmp_path, graph.as_graph_def())
    head = ingot.build(path, device=device, outputs=["features:0"])
    assert_same(head(image=noise(2, 5, 5, 3)), {"features:0": expected["features"]})
    tail = ingot.build(path, device=device, inputs=["features"], shapes={"features": (1, 5, 5, 4)})
    assert_same(tail(features=expected["features"]), {"scores": expected["scores"]})


def test_wrong_tensor_names(tmp_path, frozen):
    path = write_graph(tmp_path, frozen[0].as_graph_def())
    assert "such as scores" in refusal(path, outputs=["logits"])
    assert "no output 1" in refusal(path, outputs=["scores:1"])
    assert "add 'image'" in refusal(path, inputs=["training"], outputs=["features"])
    assert "only one branch" in refusal(path, inputs=["image", "training"], outputs=["Switch:1"])


def test_an_old_empty_shape_takes_the_rank_that_the_graph_implies(tmp_path, device, frozen):
    graph, expected = frozen
    graph_def = graph.as_graph_def()
    graph_def.ClearField("versions")
    graph_def.node[0].attr["shape"].shape.ClearField("dim")
    engine = ingot.build(write_graph(tmp_path, graph_def), device=device, outputs=["features"])
    assert_same(engine(image=noise(2, 5, 5, 3)), {"features": expected["features"]})


def test_a_rank_that_nothing_implies_comes_from_the_given_shape(tmp_path, device):
    serve = save_function(tmp_path, tf.nn.softmax, tf.TensorSpec(None))
    engine = ingot.build(tmp_path, device=device, shapes={"x0": (1, 2)})
    assert_same(engine(x0=noise(3, 4)), serve(noise(3, 4)))


def test_an_open_rank_is_compiled_when_it_arrives(tmp_path, device):
    weights = tf.Variable(noise(200, 100))
    folder = tmp_path / "model"
    serve = save_function(
        folder, lambda x, y: tf.matmul(x, weights) * y, tf.TensorSpec(None), tf.TensorSpec(None), tracked=[weights]
    )
    ingot.build(folder, device=device).save(tmp_path / "engine")
    engine = ingot.load(tmp_path / "engine", device=device)
    assert [tensor.shape for tensor in engine.inputs] == [("...",), ("...",)]
    for x, y in [(noise(2, 200), noise(2, 1)), (noise(2, 3, 200), np.float32(2)), (noise(1, 200), noise(2, 1, 1, 100))]:
        assert_same(engine(x0=x, x1=y), serve(x, y))
    assert engine.context().output_shapes({"x0": (5, 4, 200), "x1": (100,)}) == {"y0": (5, 4, 100)}
    with pytest.raises(ingot.Error, match=r"it has 7 axes, and the engine takes .*5 or 6"):
        engine(x0=noise(1, 1, 1, 1, 1, 1, 200), x1=noise(100))
    assert (tmp_path / "engine").read_bytes().count(weights.numpy().tobytes()) == 1


def test_state_needs_the_ranks_to_be_settled(tmp_path):
    total = tf.Variable(0.0)
    save_function(tmp_path, lambda x: total.assign_add(tf.reduce_sum(x)) + x, tf.TensorSpec(None), tracked=[total])
    assert "--shape x0=" in refusal(tmp_path)


def test_a_very_deep_graph(tmp_path, device):
    graph_def = v1.GraphDef()
    source = graph_def.node.add(name="0", op="Placeholder")
    source.attr["dtype"].type = tf.float32.as_datatype_enum
    source.attr["shape"].shape.dim.add(size=2)
    for i in range(100_000):
        graph_def.node.add(name=str(i + 1), op="Neg" if i == 500 else "Identity", input=[str(i)])
    engine = ingot.build(write_graph(tmp_path, graph_def), device=device)
    np.testing.assert_array_equal(engine.run({"0": noise(2)})["100000"], -noise(2))
