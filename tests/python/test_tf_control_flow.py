"""Loops, branches, lists and assertions, each as TensorFlow 2 and as TensorFlow 1 write them."""

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, noise, refusal, save_function, tf

v1 = tf.compat.v1


def save_with_frames(folder, function, *specs):
    """As `save_function`, but with Switch, Merge and TensorArray ops."""
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default():
            inputs = {f"x{i}": v1.placeholder(spec.dtype, spec.shape) for i, spec in enumerate(specs)}
            outputs = {f"y{i}": tf.identity(y) for i, y in enumerate(tf.nest.flatten(function(*inputs.values())))}
            session = v1.Session()
            v1.saved_model.simple_save(session, str(folder / "model"), inputs, outputs)
    finally:
        v1.enable_control_flow_v2()
    return lambda *arrays: session.run(outputs, dict(zip(inputs.values(), arrays, strict=True)))


@pytest.fixture(params=["functions", "frames"])
def save(request, tmp_path):
    """Saves a function, and gives the model's folder and TensorFlow's own way to run it."""
    if request.param == "frames":
        return lambda *arguments: (tmp_path / "model", save_with_frames(tmp_path, *arguments))
    return lambda *arguments: (tmp_path, save_function(tmp_path, *arguments))


def rows(x):
    return tf.shape(x)[0]


def branches(x):
    total = tf.reduce_sum(x)

    def nested():
        return tf.cond(total > 2, lambda: (x * 2, total), lambda: (x - 1, -total))

    return [
        tf.cond(total > 0, nested, lambda: (tf.concat([x, x], 0), 7.0)),
        tf.cond(rows(x) > 1, lambda: x[1], lambda: tf.ones([3])),
        tf.case([(total < -1, lambda: x + 1), (total < 1, lambda: x + 2)], default=lambda: x + 3),
        tf.switch_case(rows(x) - 1, [lambda: x, lambda: x * x, lambda: -x, lambda: x[:1]]),
    ]


def loops(x):
    def inner(i, total):
        step = tf.while_loop(lambda j, _: j < i, lambda j, y: (j + 1, y * 0.5 + x[j]), [0, total])[1]
        return i + 1, tf.cond(step[0] > 0, lambda: step - 1, lambda: step + x[i])

    def in_branch():
        return tf.while_loop(lambda y: y < 100, lambda y: [y * 2], [tf.reduce_sum(x)])[0:1]

    return [
        tf.while_loop(lambda i, _: i < rows(x), inner, [0, tf.zeros([3])]),
        tf.cond(tf.reduce_sum(x) > 0, in_branch, lambda: [0.0]),
        tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.tanh(y)), [0, x]),
        tf.while_loop(lambda i, _: True, lambda i, y: (i + 2, y + 1), (0, x), maximum_iterations=70),
        tf.while_loop(lambda i, *_: i < rows(x), lambda i, a, b: (i + 1, b + 1, a), [0, x, x]),
    ]


def growing_shapes(x):
    def keep_positive(i, kept):
        return i + 1, tf.cond(x[i, 0] > 0, lambda: tf.concat([kept, x[i : i + 1]], 0), lambda: kept)

    def extend(i, sums):
        return i + 1, tf.concat([sums, [tf.cond(i > 0, lambda: sums[-1], lambda: 0.0) + x[i, 1]]], 0)

    def run(body, start, shape):
        return tf.while_loop(lambda i, _: i < rows(x), body, [0, start], [tf.TensorShape([]), tf.TensorShape(shape)])

    return run(keep_positive, tf.zeros([0, 3]), [None, 3]), run(extend, tf.zeros([0]), [None])


def higher_order(x):
    return [
        tf.map_fn(lambda row: (row * 2, tf.argmax(row)), x, fn_output_signature=(tf.float32, tf.int64)),
        tf.map_fn(lambda row: tf.map_fn(lambda y: tf.cond(y > 0, lambda: y, lambda: y * y), row), x),
        tf.scan(lambda total, row: total * 0.5 + row, x, tf.zeros([3])),
        tf.scan(lambda total, row: total - row, x, tf.ones([3]), reverse=True),
        tf.foldr(lambda total, row: total * 0.5 + row, x, tf.zeros([3])),
    ]


def arrays(x):
    def collect(i, kept, pieces):
        kept = tf.cond(x[i, 0] > 0, lambda: kept.write(kept.size(), x[i]), lambda: kept)
        return i + 1, kept, pieces.write(i + 1, x[: i + 1])

    def add_last_two(i, terms):
        return i + 1, terms.write(i, terms.read(i - 1) + terms.read(i - 2))

    def array(size, **options):
        return tf.TensorArray(tf.float32, size, clear_after_read=False, **options)

    kept = array(0, dynamic_size=True, element_shape=[3])
    pieces = array(rows(x) + 1, infer_shape=False, element_shape=[None, 3]).write(0, tf.ones([2, 3]))
    _, kept, pieces = tf.while_loop(lambda i, *_: i < rows(x), collect, [0, kept, pieces])
    terms = array(rows(x) + 2).write(0, 1.0).write(1, tf.reduce_sum(x))
    terms = tf.while_loop(lambda i, _: i < rows(x) + 2, add_last_two, [2, terms])[1]
    backward = tf.range(rows(x) - 1, -1, -1)
    columns = tf.transpose(x)
    return [
        (kept.stack(), kept.size(), pieces.concat(), pieces.read(rows(x)), terms.stack(), terms.gather([1, 0])),
        array(rows(x), element_shape=[3]).scatter(backward, x).stack(),
        array(4, element_shape=[3]).write(2, tf.reduce_sum(x, 0)).stack(),
        array(3).unstack(columns).concat(),
        array(2, infer_shape=False).split(columns, [2, 1]).read(1),
    ]


@pytest.mark.parametrize("function", [branches, loops, growing_shapes, higher_order, arrays])
def test_control_flow_matches_tensorflow(save, device, function):
    folder, serve = save(function, tf.TensorSpec([None, 3]))
    engine = ingot.build(folder, device=device)
    for x in [noise(1, 3), noise(2, 3) + 1, noise(3, 3) - 1, noise(6, 3) + 0.2, noise(0, 3)]:
        assert_same(engine(x0=x), serve(x))


@pytest.mark.parametrize("function", [branches, loops, growing_shapes, higher_order, arrays])
def test_unrolled_control_flow_matches_tensorflow(save, device, function):
    folder, serve = save(function, tf.TensorSpec([4, 3]))
    engine = ingot.build(folder, device=device)
    for x in [noise(4, 3) - 1, noise(4, 3) + 1]:
        assert_same(engine(x0=x), serve(x))


def test_list_ops_that_tensor_arrays_do_not_use(tmp_path, device):
    ops = tf.raw_ops

    def network(x, lengths):
        def push(i, items):
            return i + 1, ops.TensorListPushBack(input_handle=items, tensor=x[i] * 2)

        items = ops.EmptyTensorList(element_shape=[3], max_num_elements=-1, element_dtype=tf.float32)
        items = tf.while_loop(lambda i, _: i < rows(x), push, [0, items])[1]
        typed = {"element_shape": -1, "element_dtype": tf.float32}
        rest, last = ops.TensorListPopBack(input_handle=items, **typed)
        longer = ops.TensorListResize(input_handle=rest, size=rows(x) + 1)
        changed = ops.TensorListFromTensor(tensor=x, element_shape=[3])
        changed = ops.TensorListSetItem(input_handle=changed, index=rows(x) - 1, item=last)
        pieces = ops.TensorListSplit(tensor=x, element_shape=[-1, 3], lengths=lengths)
        return [
            last,
            ops.TensorListStack(input_handle=longer, **typed),
            ops.TensorListStack(input_handle=changed, **typed),
            ops.TensorListGetItem(input_handle=pieces, index=1, **typed),
            ops.TensorListElementShape(input_handle=items, shape_type=tf.int64),
        ]

    serve = save_function(tmp_path, network, tf.TensorSpec([None, 3]), tf.TensorSpec([None], tf.int64))
    engine = ingot.build(tmp_path, device=device)
    for x, lengths in [(noise(1, 3), np.array([1, 0])), (noise(5, 3), np.array([1, 3, 1]))]:
        assert_same(engine(x0=x, x1=lengths), serve(x, lengths))


@pytest.mark.parametrize("count", [3, None])
def test_mapping_over_ragged_rows(tmp_path, device, count):
    def network(x):
        spec = tf.RaggedTensorSpec([None], tf.float32, ragged_rank=0)
        kept = tf.map_fn(lambda row: row[row > 0], x, fn_output_signature=spec)
        twice = tf.map_fn(lambda row: tf.concat([row, -row], 0), kept, fn_output_signature=spec)
        return twice.values, twice.row_splits, tf.map_fn(tf.reduce_sum, kept, fn_output_signature=tf.float32)

    serve = save_function(tmp_path, network, tf.TensorSpec([count, 4]))
    engine = ingot.build(tmp_path, device=device)
    for x in [noise(3, 4), noise(count or 5, 4) - 1]:
        assert_same(engine(x0=x), serve(x))


def test_a_list_index_out_of_range(save, device):
    def network(x, i):
        return tf.TensorArray(tf.float32, 2, element_shape=[3]).write(i, x).stack()

    engine = ingot.build(save(network, tf.TensorSpec([3]), tf.TensorSpec([], tf.int32))[0], device=device)
    with pytest.raises(ingot.Error, match="a list of 2 items has no item 2"):
        engine(x0=noise(3), x1=np.int32(2))


def test_an_assertion_gives_its_message_and_no_data(save, device):
    def network(x, i):
        checks = [
            tf.debugging.assert_less(i, 3, message="the index is too high"),
            tf.debugging.Assert(tf.reduce_all(x < 1000), ["too\nlarge:", x]),
        ]
        with tf.control_dependencies(checks):
            return tf.gather(tf.debugging.check_numerics(tf.sqrt(x), "roots"), i)

    folder, serve = save(network, tf.TensorSpec([3]), tf.TensorSpec([], tf.int32))
    engine = ingot.build(folder, device=device)
    for x, i, cause in [(1, 777, "the index is too high"), (7777, 0, "asserts: too large\n"), (-777, 0, "NaN.*roots")]:
        with pytest.raises(ingot.Error, match=cause) as caught:
            engine(x0=np.full(3, x, np.float32), x1=np.int32(i))
        assert "777" not in str(caught.value)
    assert_same(engine(x0=np.ones(3, np.float32), x1=np.int32(2)), serve(np.ones(3, np.float32), np.int32(2)))


def test_an_assertion_fails_only_where_it_runs(save, device):
    def network(x):
        def never():
            with tf.control_dependencies([tf.raw_ops.Assert(condition=False, data=["a negative sum"])]):
                return tf.identity(x)

        return tf.cond(tf.reduce_sum(x) < 0, never, lambda: x * 2)

    engine = ingot.build(save(network, tf.TensorSpec([2]))[0], device=device)
    np.testing.assert_array_equal(engine(x0=np.ones(2, np.float32))["y0"], [2, 2])
    with pytest.raises(ingot.Error, match="a negative sum"):
        engine(x0=-np.ones(2, np.float32))


def test_printing_is_left_out(tmp_path, device, capfd):
    def network(x):
        tf.print("seen", x)
        return tf.raw_ops.Print(input=x, data=[x], message="seen") + 1

    save_function(tmp_path, network, tf.TensorSpec([2]))
    np.testing.assert_array_equal(ingot.build(tmp_path, device=device)(x0=noise(2))["y0"], noise(2) + 1)
    assert "seen" not in "".join(capfd.readouterr())


def test_unsupported_ops_are_found_inside_loops_and_branches(save):
    def network(x):
        def outside(name, y):
            return tf.reshape(tf.numpy_function(np.sin, [y], tf.float32, name=name), [])

        def step(y):
            return [tf.cond(y > 0, lambda: outside("in_then", y), lambda: outside("in_else", y))]

        first = tf.while_loop(lambda y: y < 9, step, [x])[0]
        return tf.while_loop(
            lambda y: tf.strings.length(tf.io.read_file("f", name="in_condition")) > 0,
            lambda y: [tf.raw_ops.RemoteCall(target="", args=[y], Tout=[y.dtype], f=negative, name="in_body")[0]],
            [first],
            [tf.TensorShape(None)],
        )

    negative = tf.function(lambda y: -y, autograph=False).get_concrete_function(tf.TensorSpec([]))
    message = refusal(save(network, tf.TensorSpec([]))[0])
    for part in ["in_then", "in_else", "in_condition", "in_body", "PyFunc (calls Python)", "ReadFile (reads files)"]:
        assert message.count(part) == 1, part
    assert "RemoteCall (uses the network)" in message and "make its contents an input" in message


def test_a_rank_that_the_data_decides_is_refused(save):
    folder, _ = save(lambda x: tf.cond(x[0] > 0, lambda: x, lambda: x[0]), tf.TensorSpec([2]))
    assert "a rank cannot depend on data" in refusal(folder)
