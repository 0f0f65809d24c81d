"""Op types that today's Python API seldom writes, but that files hold: older versions, aliases and variable updates."""

import numpy as np
import pytest

import ingot
from tf_harness import assert_same, compare, noise, tf

raw = tf.raw_ops
v1 = tf.compat.v1
SEED = [3, 4]
KEYS = np.array([4, 5, 9], np.int64)


def aliases(x):
    counts = tf.cast(x * 9, tf.int32)
    return [
        [raw.AccumulateNV2(inputs=[x, x, -x], shape=x.shape), raw.Concat(concat_dim=1, values=[x, x])],
        [raw.BatchMatMul(x=x, y=x, adj_y=True), raw.BatchMatMulV3(x=x, y=x, Tout=tf.float32, adj_x=True)],
        [raw.BiasAddV1(value=x, bias=noise(4)), raw.Inv(x=x), raw.Div(x=counts, y=4), raw.Mod(x=counts, y=-4)],
        [raw.CheckNumericsV2(tensor=x, message="x"), raw.DeepCopy(x=x), raw.GuaranteeConst(input=x)],
        [raw.PreventGradient(input=x), raw.Snapshot(input=x), raw.ToBool(input=x), raw.ToBool(input=counts[0, 0, 0])],
        raw.InplaceAdd(x=x + 1, i=[0], v=x[:1]),
        raw.ParallelDynamicStitch(indices=[[2, 0], [1]], data=[x[0, :2], x[0, 2:]]),
        raw.ScatterNdNonAliasingAdd(input=x + 2, indices=[[0, 1], [0, 1]], updates=x[0, :2]),
    ]


def matrices(x):
    square, signal = x[..., :3], tf.complex(x, x * x)
    spectra = [raw.FFT3D(input=signal), raw.IFFT2D(input=signal)]
    return [
        [raw.MatrixDiagPart(input=x), raw.MatrixDiagPartV2(input=x, k=[-1, 1], padding_value=7.0)],
        raw.MatrixDiagV2(diagonal=x, k=[-1, 1], num_rows=-1, num_cols=-1, padding_value=7.0),
        raw.MatrixSetDiag(input=x, diagonal=square[..., 0]),
        raw.MatrixSetDiagV2(input=x, diagonal=square[..., 1], k=1),
        raw.MatrixSolveLs(matrix=square + 5 * tf.eye(3), rhs=x, l2_regularizer=tf.constant(0.5, tf.float64)),
        [(tf.math.real(spectrum), tf.math.imag(spectrum)) for spectrum in spectra],
    ]


def images(x):
    image = x[..., None]
    statistics = {"scale": [2.0], "offset": [3.0], "mean": [0.5], "variance": [1.5], "is_training": False}
    shear = [[1, 0.3, 0, 0.1, 1, 0.2, 0, 0]]
    return [
        [raw.FusedBatchNorm(x=image, **statistics).y, raw.FusedBatchNormV2(x=image, **statistics).y],
        raw.ImageProjectiveTransformV2(images=image, transforms=shear, output_shape=[4, 3], interpolation="BILINEAR"),
    ]


def random_numbers(x):
    shape = tf.shape(x)
    return [
        [raw.StatelessRandomNormal(shape=shape, seed=SEED), raw.StatelessTruncatedNormal(shape=shape, seed=SEED)],
        raw.StatelessRandomUniformInt(shape=shape, seed=SEED, minval=-5, maxval=50),
        raw.StatelessRandomUniformFullInt(shape=shape, seed=SEED, dtype=tf.int32),
        [*raw.StatelessRandomGetKeyCounterAlg(seed=SEED), raw.StatelessRandomGetAlg()],
    ]


def lists(x):
    rows = x[0]
    scattered = [
        raw.TensorListScatter(tensor=rows, indices=[2, 0, 1], element_shape=[4]),
        raw.TensorListScatterV2(tensor=rows, indices=[4, 0, 1], element_shape=[4], num_elements=6),
    ]
    slabs = raw.TensorListFromTensor(tensor=x, element_shape=[3, 4])
    return [
        [raw.TensorListStack(input_handle=items, element_shape=[4], element_dtype=tf.float32) for items in scattered],
        raw.TensorListConcat(input_handle=slabs, element_dtype=tf.float32, element_shape=[3, 4]).tensor,
    ]


@pytest.mark.parametrize("function", [aliases, matrices, images, random_numbers, lists])
@pytest.mark.parametrize("batches", [(2,), (1, 3)], ids=["fixed", "unknown"])
def test_raw_ops(tmp_path, device, function, batches):
    compare(tmp_path, device, function, *[(noise(batch, 3, 4),) for batch in batches])


def compare_session(folder, device, define):
    """`define(x)` builds a TF1 graph. Two calls in a row are compared, so that what the first one wrote counts."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [2, 3])
        outputs = {f"y{i}": y for i, y in enumerate(define(x))}
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        builder = v1.saved_model.Builder(str(folder / "model"))
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, outputs)}
        assets = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, assets, main_op=v1.tables_initializer())
        builder.save()
        engine = ingot.build(folder / "model", device=device)
        for seed in range(2):
            values = noise(2, 3, seed=seed)
            assert_same(engine.run({"x": values}), session.run(outputs, {x: values}))


def reference_updates(x):
    def variable():
        return v1.Variable(noise(4, 3), use_resource=False)

    updates = [update(variable(), [3, 0], x) for update in (v1.scatter_add, v1.scatter_sub, v1.scatter_update)]
    updates += [u(variable(), [[3], [0]], x) for u in (v1.scatter_nd_add, v1.scatter_nd_sub, v1.scatter_nd_update)]
    updates += [variable()[1:3].assign(x), raw.RefIdentity(input=v1.assign_sub(variable(), tf.tile(x, [2, 1])))]
    return [*map(tf.identity, updates), v1.is_variable_initialized(variable())]


def resource_updates(x):
    for name in "Add", "Max", "Min", "Mul", "NdMax", "NdMin", "NdSub", "NdUpdate":
        variable, update = tf.Variable(noise(4, 3)), getattr(raw, f"ResourceScatter{name}")
        place = {"ref": variable.handle, "indices": [[3], [0]]}
        if not name.startswith("Nd"):
            place = {"resource": variable.handle, "indices": [3, 0]}
        with tf.control_dependencies([update(**place, updates=x)]):
            value = variable.read_value()
        yield value


def first_tables(x):
    keys, values = tf.constant([0, 1, -2], tf.int64), tf.constant([10, 11, 12], tf.int64)
    queries, missing = tf.cast(x * 2, tf.int64), tf.constant(-1, tf.int64)
    old, new = (make(key_dtype=tf.int64, value_dtype=tf.int64) for make in (raw.HashTable, raw.HashTableV2))
    for initialize, table in (raw.InitializeTable, old), (raw.InitializeTableV2, new):
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, initialize(table_handle=table, keys=keys, values=values))
    written = raw.MutableHashTableOfTensors(key_dtype=tf.int64, value_dtype=tf.float32, value_shape=[3])
    with tf.control_dependencies([raw.LookupTableInsert(table_handle=written, keys=keys[:2], values=x)]):
        found = raw.LookupTableFind(table_handle=written, keys=keys, default_value=tf.zeros(3))
    return [
        raw.LookupTableFind(table_handle=old, keys=queries, default_value=missing),
        raw.LookupTableFindV2(table_handle=new, keys=queries, default_value=missing),
        raw.LookupTableSize(table_handle=old),
        found,
    ]


def copied_tables(x):
    kinds = {"key_dtype": tf.int64, "value_dtype": tf.float32}
    source, copy = raw.MutableHashTable(**kinds), raw.MutableHashTable(**kinds)
    with tf.control_dependencies([raw.LookupTableInsert(table_handle=source, keys=KEYS, values=x[0])]):
        keys, values = raw.LookupTableExport(table_handle=source, Tkeys=tf.int64, Tvalues=tf.float32)
    with tf.control_dependencies([raw.LookupTableImport(table_handle=copy, keys=keys, values=values)]):
        return [raw.LookupTableFind(table_handle=copy, keys=KEYS + 1, default_value=-1.0)]


def reference_loop(x):
    total = v1.Variable(noise(2, 3), use_resource=False)
    v1.disable_control_flow_v2()
    try:
        start = (0, total._ref(), tf.TensorArray(tf.float32, 3))
        _, last, rows = tf.while_loop(
            lambda i, *_: i < 3, lambda i, ref, rows: (i + 1, raw.RefIdentity(input=ref), rows.write(i, ref * x)), start
        )
        stacked = rows.stack()
        with tf.control_dependencies([stacked]), tf.control_dependencies([rows.close()]):
            return [tf.identity(stacked), last + x]
    finally:
        v1.enable_control_flow_v2()


def wrappers(x):
    batched = tf.nondifferentiable_batch_function(1, 8, 1000)(lambda rows: rows * 3)
    return [
        tf.convert_to_tensor(batched(x)),
        raw.DeviceIndex(device_names=["GPU", "CPU"]),
        raw.ParallelConcat(values=[x[:1], x[1:] * 2], shape=[2, 3]),
    ]


@pytest.mark.parametrize(
    "define", [reference_updates, resource_updates, first_tables, copied_tables, reference_loop, wrappers]
)
def test_session_graphs(tmp_path, device, define):
    compare_session(tmp_path, device, define)


def test_case_with_an_effect(tmp_path, device):
    def choose(x, index):
        def checked():
            with tf.control_dependencies([tf.debugging.assert_less(x, 100.0)]):
                return x * 2

        return tf.switch_case(index, [checked, lambda: -x])

    compare(tmp_path, device, choose, *[(noise(3), np.array(index, np.int32)) for index in (0, 1, 7)])


@pytest.mark.parametrize(
    "kind", ["HashTable", "MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable"]
)
def test_anonymous_tables(tmp_path, device, kind):
    options = {"key_dtype": tf.int64, "value_dtype": tf.float32, "experimental_is_anonymous": True}
    values = noise(3, 2) if kind.endswith("Tensors") else noise(3)
    if kind == "HashTable":
        table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(KEYS, values), -1.0, experimental_is_anonymous=True
        )
    elif "Dense" in kind:
        table = tf.lookup.experimental.DenseHashTable(default_value=-1.0, empty_key=-1, deleted_key=-2, **options)
    else:
        table = tf.lookup.experimental.MutableHashTable(default_value=-np.ones_like(values[0]), **options)
    if kind != "HashTable":
        table.insert(KEYS, values)
    compare(tmp_path, device, table.lookup, (KEYS,), (KEYS[1:] - 1,), tracked=[table])


def test_ops_that_only_old_graphs_may_hold(tmp_path, device):
    x, channels = noise(1, 2, 2, 3), np.abs(noise(4, 3))
    with tf.Graph().as_default() as graph:
        for name, row in zip("mvbg", channels, strict=True):
            tf.constant(row, name=name)
    definition = graph.as_graph_def()
    definition.versions.producer = 6
    fed = definition.node.add(name="x", op="PlaceholderV2")
    fed.attr["dtype"].type = tf.float32.as_datatype_enum
    fed.attr["shape"].shape.CopyFrom(tf.TensorShape(x.shape).as_proto())
    top = definition.node.add(name="top", op="TopK", input=["x"])
    top.attr["k"].i = 2
    norm = definition.node.add(name="norm", op="BatchNormWithGlobalNormalization", input=["x", *"mvbg"])
    norm.attr["variance_epsilon"].f = 0.01
    norm.attr["scale_after_normalization"].b = True
    top.attr["T"].type = norm.attr["T"].type = tf.float32.as_datatype_enum
    (tmp_path / "old.pb").write_bytes(definition.SerializeToString())
    mean, variance, offset, scale = channels
    expected = {
        "top": tf.math.top_k(x, 2).values,
        "norm": tf.nn.batch_normalization(x, mean, variance, offset, scale, 0.01),
    }
    assert_same(ingot.build(tmp_path / "old.pb", device=device, outputs=["top", "norm"]).run({"x": x}), expected)


def test_first_form_of_a_vocabulary_file(tmp_path, device):
    (tmp_path / "ids.txt").write_text("0\n-1\n2\n")

    def define(x):
        path = tf.constant(str(tmp_path / "ids.txt"))
        v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, path)
        table = raw.HashTable(key_dtype=tf.int64, value_dtype=tf.int64)
        fill = raw.InitializeTableFromTextFile(table_handle=table, filename=path, key_index=-2, value_index=-1)
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
        return [raw.LookupTableFind(table_handle=table, keys=tf.cast(x * 2, tf.int64), default_value=np.int64(-1))]

    compare_session(tmp_path, device, define)
