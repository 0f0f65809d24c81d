"""`Predictor` on the batches that Ray makes of Arrow tables."""

import numpy as np
import pyarrow as pa
import pytest
from ray.data.block import BlockAccessor

import ingot
from ingot.ray import Predictor
from served_models import WEIGHTS
from small_models import DIGITS, REPOSITORY


def batch_of(**columns):
    return BlockAccessor.for_block(pa.table(columns)).to_batch_format("numpy")


def rows_of(batch):
    """After the way back into Arrow."""
    rows = BlockAccessor.for_block(BlockAccessor.batch_to_block(batch)).iter_rows(public_row_format=True)
    return [{name: np.asarray(value).tolist() for name, value in row.items()} for row in rows]


def test_columns_are_mapped_and_the_others_kept(engine_file):
    batch = batch_of(key=["a", "b"], item=[3, 1])
    results = Predictor(engine_file("lookup"), columns={"index": "item"})(batch)
    assert rows_of(results) == [{"key": "a", "rows": WEIGHTS[3].tolist()}, {"key": "b", "rows": WEIGHTS[1].tolist()}]
    assert list(Predictor(engine_file("lookup"), columns={"index": "item"}, keep="item")(batch)) == ["item", "rows"]


@pytest.mark.parametrize("batching", ["auto", "off"])
def test_flat_and_nested_lists_take_the_models_shape(batching):
    engine = ingot.build(DIGITS / "model", "cpu")
    images = np.load(DIGITS / "test.npz")["image"][:3].astype(np.float32)
    predictor = Predictor(engine.serialize(), batching=batching)
    for column in images.tolist(), images.reshape(3, -1).tolist():
        results = predictor(batch_of(image=column))
        np.testing.assert_allclose(results["probabilities"], engine(image=images)["probabilities"], atol=1e-6)


def test_rows_of_different_lengths_and_constants(engine_file):
    predictor = Predictor(engine_file("scaled"), constants={"scale": 2})
    assert rows_of(predictor(batch_of(x=[[1.0], [2.0, 3.0]]))) == [{"y": [2]}, {"y": [4, 6]}]
    assert rows_of(predictor(batch_of(x=[[1.0], [2.0]]))) == [{"y": [2]}, {"y": [4]}]


def test_a_scalar_input_may_differ_in_each_row(engine_file):
    results = Predictor(engine_file("scaled"))(batch_of(x=[[1.0], [2.0]], scale=[2.0, 3.0]))
    assert rows_of(results) == [{"y": [2]}, {"y": [6]}]


@pytest.mark.parametrize("batching", ["auto", "off"])
def test_strings(engine_file, batching):
    results = Predictor(engine_file("words"), batching=batching)(batch_of(word=["é", "a\0"]))
    assert BlockAccessor.batch_to_block(results)["text"].to_pylist() == ["é".encode(), b"a\0"]


def test_a_model_of_any_rank():
    predictor = Predictor(REPOSITORY / "tests" / "fixtures" / "format-1" / "open_rank.ingot")
    assert rows_of(predictor(batch_of(x=[[1.0, 1.0], [5.0]]))) == [{"softmax1:0": [0.5, 0.5]}, {"softmax1:0": [1]}]


def test_no_row_sees_its_neighbours(engine_file):
    batch = batch_of(x=[[0.0, 0.0], [2.0, 4.0]])
    assert rows_of(Predictor(engine_file("centered"))(batch)) == [{"y": [0, 0]}] * 2
    assert rows_of(Predictor(engine_file("centered"), batching="on")(batch)) == [{"y": [-1, -2]}, {"y": [1, 2]}]


def test_a_model_for_one_row_whose_data_decides_its_sizes(engine_file):
    results = Predictor(engine_file("positives"))(batch_of(x=[[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]))
    assert rows_of(results) == [{"first": [[0, 0], [0, 2]]}, {"first": [[0, 1]]}]


@pytest.mark.parametrize(
    ("model", "options", "columns", "cause"),
    [
        ("lookup", {}, {"item": [1]}, "the dataset has only"),
        ("lookup", {"columns": {"item": "index"}}, {}, "no input 'item'"),
        ("lookup", {}, {"index": [1], "rows": [1]}, "an output has the same name"),
        ("lookup", {}, {"index": [99]}, "look_up"),
        ("lookup", {}, {"index": [1, None]}, "input 'index'"),
        ("lookup", {"batching": True}, {}, "pass 'auto'"),
        ("total", {"batching": "on"}, {"x": [1.0, 2.0]}, "pass batching='off'"),
        ("centered", {}, {"x": [[[1.0], [1.0, 2.0]]]}, "different lengths"),
        ("centered", {}, {"x": [[1.0, 2.0], None]}, "null"),
        ("sequence", {}, {}, "sequences"),
    ],
)
def test_mistakes(engine_file, model, options, columns, cause):
    with pytest.raises(ingot.Error, match=cause):
        Predictor(engine_file(model), **options)(batch_of(**columns))
