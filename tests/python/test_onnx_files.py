"""The oddities of real ONNX files, external data, and cutting a graph."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import ingot
from onnx_models import Graph, assert_matches_onnxruntime, assert_same, normal, run_onnxruntime, save

FEED = {"x": normal(2, 4)}
EXTERNAL = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}


def dense_model(shape=("batch", 4)):
    graph = Graph()
    return graph.model(graph.Relu(graph.Add(graph.MatMul(graph.input("x", shape), normal(4, 3)), normal(3))))


def assert_runs_as_dense_model(path, device, **options):
    engine = ingot.build(path, device=device, **options)
    assert [info.name for info in engine.inputs] == ["x"]
    assert_same(engine.run(FEED), run_onnxruntime(dense_model(), FEED))


def give_sizes_as_minus_one(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1


def list_weights_as_inputs(model):
    model.graph.input.extend(
        helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in model.graph.initializer
    )


def repeat_the_opset_import(model):
    model.opset_import.extend([helper.make_opsetid("ai.onnx", 1), helper.make_opsetid("com.microsoft", 1)])


def import_only_another_domain(model):
    model.opset_import[0].CopyFrom(helper.make_opsetid("ai.onnx.ml", 1))


def reverse_the_nodes(model):
    model.graph.node.reverse()


def leave_stale_annotations(model):
    model.graph.value_info.append(helper.make_tensor_value_info("matmul0:0", TensorProto.INT32, [7]))
    model.graph.output[0].type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, [1, 1000]))


def leave_unused_things(model):
    model.graph.node.append(helper.make_node("Unheard", ["x", "words"], ["unused"], domain="elsewhere"))
    model.graph.initializer.append(helper.make_tensor("words", TensorProto.STRING, [1], [b"word"]))


def repeat_the_output(model):
    model.graph.output.append(model.graph.output[0])


@pytest.mark.parametrize(
    "oddity",
    [
        give_sizes_as_minus_one,
        list_weights_as_inputs,
        repeat_the_opset_import,
        import_only_another_domain,
        reverse_the_nodes,
        leave_stale_annotations,
        leave_unused_things,
        repeat_the_output,
    ],
)
def test_oddity_changes_nothing(oddity, device, tmp_path):
    model = dense_model()
    oddity(model)
    assert_runs_as_dense_model(save(model, tmp_path), device)


def test_odd_names_survive_saving(device, tmp_path):
    graph = Graph()
    name = 'ein Bild: "größe"/{0}\\'
    model = graph.model(graph.Neg(graph.input(name, ["2 * n + 1", 4]), name="*/ %s\n{}"), name)
    assert_matches_onnxruntime(model, [{name: FEED["x"]}], tmp_path, device).save(tmp_path / "engine")
    assert_same(ingot.load(tmp_path / "engine").run({name: FEED["x"]}), {"neg0:0": -FEED["x"], name: FEED["x"]})


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]
)
def test_weights_listed_as_numbers(dtype, device, tmp_path):
    values = np.array([0, -3, 100]).astype(dtype)
    graph = Graph()
    graph.initializers.append(helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(values.dtype), [3], values))
    model = graph.model(graph.Concat(graph.input("x", [3], dtype), "w", axis=0))
    assert_matches_onnxruntime(model, [{"x": values[::-1].copy()}], tmp_path, device)


def two_input_engine(first, second, device, folder):
    graph = Graph()
    model = graph.model(graph.Neg(graph.input("a", first)), graph.Abs(graph.input("b", second)))
    return ingot.build(save(model, folder), device=device)


def test_a_shared_size_name_is_one_size(device, tmp_path):
    engine = two_input_engine(["batch", 3], ["batch"], device, tmp_path)
    assert [info.shape for info in engine.inputs] == [("batch", 3), ("batch",)]
    with pytest.raises(ingot.Error, match="batch is already 2"):
        engine(a=normal(2, 3), b=normal(5))


@pytest.mark.parametrize("first", [["?", 3], ["None", 3], [None, 3], ["size", "size"]], ids=str)
def test_placeholder_names_do_not_tie_sizes(first, device, tmp_path):
    engine = two_input_engine(first, first[:1], device, tmp_path)
    assert [y.shape for y in engine(a=normal(2, 3), b=normal(5)).values()] == [(2, 3), (5,)]


def test_an_unknown_rank_comes_from_the_shapes(device, tmp_path):
    path = save(dense_model(shape=None), tmp_path)
    assert_runs_as_dense_model(path, device, shapes={"x": (8, 4)})


def test_an_unknown_rank_is_served_as_it_arrives(device, tmp_path):
    feeds = [FEED, {"x": normal(4)}, {"x": normal(2, 3, 4)}]
    engine = assert_matches_onnxruntime(dense_model(shape=None), feeds, tmp_path, device)
    assert engine.inputs[0].shape == ("...",)


def test_external_data(device, tmp_path):
    assert_runs_as_dense_model(save(dense_model(), tmp_path, **EXTERNAL), device)


def test_external_data_past_four_gigabytes(device, tmp_path):
    model = onnx.load(save(dense_model(), tmp_path, **EXTERNAL), load_external_data=False)
    data, gap = (tmp_path / "weights.bin").read_bytes(), 2**32 + 1
    with (tmp_path / "weights.bin").open("wb") as sparse_file:
        sparse_file.seek(gap)
        sparse_file.write(data)
    for entry in (entry for weight in model.graph.initializer for entry in weight.external_data):
        if entry.key == "offset":
            entry.value = str(int(entry.value) + gap)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert_runs_as_dense_model(tmp_path / "model.onnx", device)


def test_external_data_in_a_hugging_face_cache(device, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    save(dense_model(), snapshot, **EXTERNAL)
    for number, file in enumerate(list(snapshot.iterdir())):
        file.rename(blobs / str(number))
        file.symlink_to(f"../../blobs/{number}")
    assert_runs_as_dense_model(snapshot / "model.onnx", device)


@pytest.mark.parametrize("location", ["../weights.bin", "{parent}/weights.bin", "link.bin"])
def test_external_data_must_lie_in_the_models_folder(location, device, tmp_path):
    model = onnx.load(save(dense_model(), tmp_path, **EXTERNAL), load_external_data=False)
    for weight in model.graph.initializer:
        weight.external_data[0].value = location.format(parent=tmp_path)
    folder = tmp_path / "inner"
    folder.mkdir()
    (folder / "link.bin").symlink_to("../weights.bin")
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ingot.Error, match="outside the model's folder"):
        ingot.build(folder / "model.onnx", device=device)


def test_truncated_or_missing_external_data(device, tmp_path):
    path, data = save(dense_model(), tmp_path, **EXTERNAL), tmp_path / "weights.bin"
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(ingot.Error, match=r"'weights\.bin' is truncated"):
        ingot.build(path, device=device)
    data.unlink()
    with pytest.raises(ingot.Error, match=r"'weights\.bin' cannot be read"):
        ingot.build(path, device=device)


def test_cutting_out_the_middle(device, tmp_path):
    model = dense_model()
    leave_stale_annotations(model)
    engine = ingot.build(save(model, tmp_path), device=device, inputs=["matmul0:0"], outputs=["add1:0"])
    assert_same(engine.run({"matmul0:0": normal(5, 3)}), {"add1:0": normal(5, 3) + normal(3)})


def test_cutting_off_unsupported_ends(device, tmp_path):
    graph = Graph()
    decoded = graph.Decode(graph.input("bytes", [None], np.uint8), domain="own")
    negated = graph.Neg(decoded)
    model = graph.model(graph.Det(negated))
    model.graph.value_info.append(helper.make_tensor_value_info(decoded, TensorProto.FLOAT, ["batch", 4]))
    engine = ingot.build(save(model, tmp_path), device=device, inputs=[decoded], outputs=[negated])
    assert_same(engine.run({decoded: FEED["x"]}), {negated: -FEED["x"]})


def test_chosen_outputs_take_only_the_inputs_that_they_need(device, tmp_path):
    graph = Graph()
    negated = graph.Neg(graph.input("a", [2]))
    path = save(graph.model(graph.Add(negated, graph.input("b", [2]))), tmp_path)
    assert [info.name for info in ingot.build(path, device=device, outputs=[negated]).inputs] == ["a"]
    with pytest.raises(ingot.Error, match="depend on 'b'"):
        ingot.build(path, device=device, inputs=["a"])
    with pytest.raises(ingot.Error, match=r"(?s)no tensor called 'logits'.*'add1:0'"):
        ingot.build(path, device=device, outputs=["logits"])
