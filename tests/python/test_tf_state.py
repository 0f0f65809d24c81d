"""Variables that a signature writes, and the recurrent layers of both versions of Keras."""

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, compare, noise, save_function, tf

v1 = tf.compat.v1


def feed(engine, serve, arrays):
    for x in arrays:
        assert_same(engine.run({"x0": x}), serve(x))


def test_a_written_variable_is_state(tmp_path, device):
    calls, total, late = tf.Variable(0), tf.Variable(noise(3)), tf.Variable(1.0)
    grid = tf.Variable(noise(4, 3))
    history = tf.Variable(noise(1, 3), shape=[None, 3])

    def network(x):
        def step(i):
            tf.cond(x[i, 0] > 0, lambda: total.assign_add(x[i]), lambda: total.assign(total * 0.5))
            return [i + 1]

        before = total * late
        tf.while_loop(lambda i: i < tf.shape(x)[0], step, [0])
        # With the saved count frozen, this write would never be seen.
        tf.cond(calls > 1, lambda: late.assign_sub(0.25), lambda: 0.0)
        grid.scatter_update(tf.IndexedSlices(x[:1], [calls % 4]))
        grid.scatter_sub(tf.IndexedSlices(tf.ones([2, 3]), [1, 1]))
        grid.scatter_nd_add([[0, 1]], [2.0])
        grid[2:, 0].assign(total[:2])
        history.assign(tf.concat([history, x], 0))
        return before, calls.assign_add(1) + 0, total + 0, grid + 0, history + 0

    serve = save_function(tmp_path, network, tf.TensorSpec([None, 3]), tracked=[calls, total, late, grid, history])
    ingot.build(tmp_path, device=device).save(tmp_path / "engine")
    engine = ingot.load(tmp_path / "engine", device=device)
    context = engine.context()
    first = context.run({"x0": noise(2, 3)})
    context.reset_state()
    assert_same(context.run({"x0": noise(2, 3)}), first)
    feed(engine, serve, [noise(rows, 3) for rows in (2, 5, 1, 3, 4)])


def test_only_state_that_can_reach_an_output_is_kept(tmp_path, device):
    turns, newer, older = tf.Variable(0), tf.Variable(1.0), tf.Variable(2.0)

    def counting(x):
        return tf.while_loop(lambda y: y < 9, lambda y: [(turns.assign_add(1), y + 2)[1]], [x])

    def delaying(x):
        result = older + 0
        older.assign(newer)
        newer.assign(x)
        return result

    for function, has_state in [(counting, False), (delaying, True)]:
        folder = tmp_path / function.__name__
        serve = save_function(folder, function, tf.TensorSpec([]), tracked=[turns, newer, older])
        engine = ingot.build(folder, device=device)
        assert engine.has_state == has_state
        feed(engine, serve, np.float32([3, 4, 5, 6]))


def test_reference_variables_are_state_too(tmp_path, device):
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default():
            x = v1.placeholder(tf.float32, [2])
            total = v1.Variable([1.0, 2.0], use_resource=False)
            y = tf.cond(x[0] > 0, lambda: v1.assign_add(total, x) * 1, lambda: total * 2)
            session = v1.Session()
            session.run(total.initializer)
            v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x0": x}, {"y0": y})
    finally:
        v1.enable_control_flow_v2()
    engine = ingot.build(tmp_path / "model", device=device)
    feed(engine, lambda given: session.run({"y0": y}, {x: given}), np.float32([[1, 2], [-1, 0], [3, 4], [-1, 0]]))


@pytest.fixture(scope="module", params=["tf_keras", "keras"])
def layers(request):
    return pytest.importorskip(request.param).layers


def built(layer, *shape):
    layer(tf.zeros(shape))
    return layer


def variables_of(*models):
    return [v if isinstance(v, tf.Variable) else v.value for model in models for v in model.variables]


def test_a_stateful_rnn(tmp_path, device, layers):
    lstm = built(layers.LSTM(4, stateful=True), 2, 1, 3)
    states = [v if isinstance(v, tf.Variable) else v.value for v in lstm.states]
    serve = save_function(tmp_path, lstm, tf.TensorSpec([2, None, 3]), tracked=variables_of(lstm) + states)
    feed(ingot.build(tmp_path, device=device), serve, [noise(2, steps, 3) for steps in (3, 1, 4)])


@pytest.mark.parametrize("steps", [(4, 4), (1, 5)], ids=["unrolled", "rolled"])
def test_recurrent_layers(tmp_path, device, layers, steps):
    plain = [built(layer, 1, 2, 3) for layer in (layers.LSTM(4), layers.GRU(2, go_backwards=True, return_state=True))]
    masked = [
        built(layers.Bidirectional(layers.LSTM(2, return_sequences=True)), 1, 2, 3),
        built(layers.GRU(2, reset_after=False), 1, 2, 3),
        built(layers.SimpleRNN(2, return_sequences=True), 1, 2, 3),
    ]
    convolving = built(layers.ConvLSTM1D(2, 2, padding="same", return_sequences=True), 1, 2, 3, 1)

    def network(x, mask):
        return [layer(x) for layer in plain], [layer(x, mask=mask) for layer in masked], convolving(x[..., None])

    inputs = [(noise(batch, n, 3), noise(batch, n) > -0.3) for batch, n in zip((2, 3), steps, strict=True)]
    compare(tmp_path, device, network, *inputs, tracked=variables_of(*plain, *masked, convolving))
