"""ai.onnx.ml, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import ingot
from onnx_models import Fed, Graph, OpCase, assert_same, floats, ints, normal, run_onnxruntime, save

ML = {"domain": "ai.onnx.ml"}


def stumps(modes, tracks_missing, **attributes):
    """One tree for each mode, which compares feature 1 with 0.5 and scores a target of its own."""
    count = len(modes)
    trees = np.arange(count)
    features = floats(0.5, 0.25, np.nan, 0.75, np.inf, -np.inf, np.nextafter(np.float32(0.5), np.float32(1)))
    return OpCase(
        "TreeEnsembleRegressor",
        Fed(np.stack([np.zeros_like(features), features], 1), free=[0]),
        nodes_treeids=trees.repeat(3),
        nodes_nodeids=[0, 1, 2] * count,
        nodes_modes=[name for mode in modes for name in (f"BRANCH_{mode}", "LEAF", "LEAF")],
        nodes_featureids=[1, 0, 0] * count,
        nodes_values=[0.5, 0.0, 0.0] * count,
        nodes_truenodeids=[1, 0, 0] * count,
        nodes_falsenodeids=[2, 0, 0] * count,
        nodes_missing_value_tracks_true=[tracks_missing, 0, 0] * count,
        target_treeids=trees.repeat(2),
        target_nodeids=[1, 2] * count,
        target_ids=trees.repeat(2) % attributes["n_targets"],
        target_weights=np.linspace(0.05, 0.95, 2 * count, dtype=np.float32),
        **attributes,
        **ML,
    )


MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
WORDS = np.array([["b", "z"], ["a", "b"]], object)
GAPS = floats(1, np.nan, -2, 0, 0, 0).reshape(2, 3)


@pytest.mark.parametrize(
    "case",
    [
        stumps(MODES, 0, n_targets=6),
        stumps(MODES, 1, n_targets=7, aggregate_function="MIN"),
        stumps(MODES, 0, n_targets=4, aggregate_function="MAX", post_transform="PROBIT"),
        stumps(MODES, 1, n_targets=2, aggregate_function="AVERAGE", base_values=[1.0, 2.0], post_transform="SOFTMAX"),
        stumps(MODES[:2], 0, n_targets=3, post_transform="SOFTMAX_ZERO"),
        OpCase("Imputer", GAPS, imputed_value_floats=[7.0, 8.0, 9.0], replaced_value_float=np.nan, **ML),
        OpCase("Imputer", ints(1, 0, 2), imputed_value_int64s=[7], **ML),
        OpCase("Normalizer", np.nan_to_num(GAPS), norm="L1", **ML),
        OpCase("Normalizer", np.nan_to_num(GAPS), norm="MAX", **ML),
        OpCase("FeatureVectorizer", normal(2, 3), Fed(normal(2, 2)), inputdimensions=[2, 4], **ML),
        OpCase("OneHotEncoder", WORDS, cats_strings=["b", "a"], **ML),
        OpCase("OneHotEncoder", floats(5, 2, 3), cats_int64s=[5, 2], **ML),
        OpCase("CategoryMapper", WORDS, cats_strings=["b", "a"], cats_int64s=[5, 2], default_int64=9, **ML),
        OpCase("CategoryMapper", ints(2, 3, 5), cats_strings=["b", "a"], cats_int64s=[5, 2], **ML),
        OpCase("LabelEncoder", GAPS, keys_floats=[np.nan, 1.0, -2.0], values_int64s=[4, 5, 6], **ML),
    ],
    ids=str,
)
def test_op(case, device, tmp_path):
    case.check(tmp_path, device)


def test_an_unknown_category_fails_the_call_if_the_model_says_so(device, tmp_path):
    model, feed = OpCase("OneHotEncoder", WORDS, cats_strings=["b", "a"], zeros=0, **ML).model_and_feed()
    with pytest.raises(ingot.Error, match="one of the categories"):
        ingot.build(save(model, tmp_path), device=device).run(feed)


def test_a_cycle_in_a_tree_is_refused(device, tmp_path):
    case = stumps(["LEQ"], 0, n_targets=1)
    case.attributes["nodes_truenodeids"] = [0, 0, 0]
    with pytest.raises(ingot.Error, match="cycle"):
        ingot.build(save(case.model_and_feed()[0], tmp_path), device=device)


@pytest.mark.parametrize(
    ("op_type", "entries", "attributes"),
    [
        ("DictVectorizer", {"b": 2.0, "z": 5.0, "a": 3.0}, {"string_vocabulary": ["a", "c", "b"]}),
        ("CastMap", {4: 2.5, 1: 5.0}, {"map_form": "SPARSE", "max_map": 6}),
        ("CastMap", {4: 2.5, 1: 5.0}, {"cast_to": "TO_STRING"}),
    ],
)
def test_a_map_is_fed_as_keys_and_values(op_type, entries, attributes, device, tmp_path):
    graph = Graph()
    key_type = TensorProto.STRING if op_type == "DictVectorizer" else TensorProto.INT64
    value_type = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    graph.inputs.append(helper.make_value_info("x", helper.make_map_type_proto(key_type, value_type)))
    model = graph.model(graph.node(op_type, ["x"], **attributes, **ML))
    engine = ingot.build(save(model, tmp_path), device=device)
    results = engine.run({"x.keys": list(entries), "x.values": list(entries.values())})
    assert_same(results, run_onnxruntime(model, {"x": entries}))
