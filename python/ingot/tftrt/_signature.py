"""One signature of a SavedModel, as its file describes it."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from ingot._arguments import BadValueError, FilePath, error

_DEFAULT_KEY = "serving_default"
_FIRST_VERSION_WITH_SCALARS = 22  # Before it, an empty shape stood for an unknown one.


def read_graph(folder: FilePath) -> tuple[Any, Any]:
    """The SavedModel, and the graph in it that Ingot imports."""
    with tf.io.gfile.GFile(os.path.join(folder, "saved_model.pb"), "rb") as file:
        model = saved_model_pb2.SavedModel.FromString(file.read())
    return model, min(model.meta_graphs, key=lambda g: ("serve" not in g.meta_info_def.tags, len(g.meta_info_def.tags)))


def _shape(info: Any, graph: Any) -> tf.TensorShape:
    shape = tf.TensorShape(info.tensor_shape)
    means_scalars = info.HasField("tensor_shape") and graph.versions.producer >= _FIRST_VERSION_WITH_SCALARS
    return shape if shape.rank != 0 or means_scalars else tf.TensorShape(None)


def _specs(tensors: Mapping[str, Any], graph: Any) -> dict[str, tf.TensorSpec]:
    """Sorted by name, which is the order of a loaded signature's positional arguments."""
    return {
        name: tf.TensorSpec(_shape(info, graph), tf.as_dtype(info.dtype).base_dtype, name)
        for name, info in sorted(tensors.items())
    }


def type_text(spec: tf.TensorSpec) -> str:
    return f"{spec.dtype.name}{'[...]' if spec.shape.rank is None else spec.shape.as_list()}"


def _count_ops(graph: Any, outputs: Iterable[str]) -> Counter[str]:
    """Of the nodes that lead to these tensors, and of the functions that they call."""
    nodes = {node.name: node for node in graph.node}
    functions = {function.signature.name: function for function in graph.library.function}
    counts: Counter[str] = Counter()

    def count(node: Any) -> None:
        counts[node.op] += 1
        for name in (f.name for value in node.attr.values() for f in (value.func, *value.list.func)):
            for inner in functions.pop(name).node_def if name in functions else ():
                count(inner)

    waiting = list(outputs)
    while waiting:
        if (node := nodes.pop(waiting.pop().lstrip("^").split(":")[0], None)) is not None:
            count(node)
            waiting += node.input
    return counts


class Signature:
    """Ingot has imported the model before this is made, so the file and the key are sound."""

    def __init__(self, folder: Path, tags: Iterable[str] | str | None, key: str | None) -> None:
        _, graph = read_graph(folder)
        self.tags = list(graph.meta_info_def.tags)
        if tags and set([tags] if isinstance(tags, str) else tags) != set(self.tags):
            cause = f"Ingot converts this model's graph that is tagged {self.tags}"
            raise error("input_saved_model_tags", cause, "pass those tags, or none", BadValueError)

        keys = [name for name in graph.signature_def if not name.startswith("__saved_model_")]
        self.key = key or (keys[0] if len(keys) == 1 else _DEFAULT_KEY)
        self.has_others = len(keys) > 1
        self.has_objects = graph.HasField("object_graph_def")
        definition = graph.signature_def[self.key]
        self.inputs = _specs(definition.inputs, graph.graph_def)
        self.outputs = _specs(definition.outputs, graph.graph_def)
        self.op_counts = _count_ops(graph.graph_def, (info.name for info in definition.outputs.values()))

    def feeds(self, where: str, input_fn: Any) -> Iterator[dict[str, Any]]:
        """What an input function yields, by the inputs' names."""
        items = input_fn() if callable(input_fn) else input_fn
        if not isinstance(items, Iterable):
            cause = f"it gave a {type(items).__name__}, not an iterable"
            raise error(where, cause, "make it a generator: `yield (batch,)`", BadValueError)
        is_empty = True
        for item in items:
            is_empty = False
            yield {name: x.numpy() if hasattr(x, "numpy") else x for name, x in self._named(where, item).items()}
        if is_empty:
            fix = "yield at least one batch; a generator or a dataset that is used up yields none"
            raise error(where, "it yielded nothing, so there are no samples", fix, BadValueError)

    def _named(self, where: str, item: object) -> Mapping[str, Any]:
        if isinstance(item, tuple | list) and len(item) == 1 and isinstance(item[0], Mapping):
            item = item[0]
        if isinstance(item, Mapping):
            return item
        values = item if isinstance(item, tuple | list) else [item]
        if len(values) == len(self.inputs):
            return dict(zip(self.inputs, values, strict=True))
        shown = [f"'{name}' {type_text(spec)}" for name, spec in self.inputs.items()]
        listing = ", ".join(shown[:8]) + (", ..." if len(shown) > 8 else "")
        if len(shown) == 1:
            cause, fix = f"the model takes one input, {listing}", "yield one array at a time, as in `yield (batch,)`"
        else:
            cause, fix = f"the model takes {len(shown)} inputs, {listing}", "yield them in that order, or as a dict"
        raise error(where, f"{cause}, but an item holds {len(values)}", fix, BadValueError)
