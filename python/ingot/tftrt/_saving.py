"""Writes a copy of a SavedModel in which one signature runs an engine."""

import os
import uuid
from pathlib import Path
from typing import Any

import tensorflow as tf

from ingot.tftrt._op import EngineResource
from ingot.tftrt._signature import read_graph

_INIT_SIGNATURE = "__saved_model_init_op"
_MAIN_OP = "saved_model_main_op"
_LEGACY_INIT_OP = "legacy_init_op"
_ASSETS = "saved_model_assets"


def save_converted(source: Path, resource: EngineResource, target: str, options: object) -> None:
    is_in_place = Path(target).resolve() == source.resolve()
    # TensorFlow would write into an old engine's file, which a loaded engine may have mapped.
    for file in () if is_in_place else Path(target).glob("assets/*.ingot"):
        file.unlink()
    if resource.signature.has_objects:
        _save_objects(source, resource, target, options)
        model, graph = read_graph(target)
        _bind_lone_input_by_position(graph.object_graph_def, resource.signature.key)
    else:
        model, graph = read_graph(source)
        _add_engine_nodes(graph, resource)
        files = {} if is_in_place else {file.relative_to(source): file for file in source.rglob("*") if file.is_file()}
        for name, file in (files | {Path("assets", resource.path.name): resource.path}).items():
            tf.io.gfile.makedirs(os.path.join(target, name.parent))
            tf.io.gfile.copy(str(file), os.path.join(target, name), overwrite=True)
    with tf.io.gfile.GFile(os.path.join(target, "saved_model.pb"), "wb") as output:
        output.write(model.SerializeToString())


def _save_objects(source: Path, resource: EngineResource, target: str, options: object) -> None:
    key = resource.signature.key
    root = tf.saved_model.load(str(source), resource.signature.tags)
    setattr(root, f"ingot_engine_{key}", resource)
    tf.saved_model.save(root, target, {**root.signatures, key: resource.function()}, options)


def _bind_lone_input_by_position(objects: Any, key: str) -> None:
    """TensorFlow saves a signature's inputs as keyword-only. It still takes a lone one by position, but only after it
    has printed the tensor into an error message that it then drops, which costs milliseconds on every call."""
    node = objects.nodes[0]
    for name in ("signatures", key):
        node = objects.nodes[next(child.node_id for child in node.children if child.local_name == name)]
    fields = {
        field.key: field.value
        for field in node.bare_concrete_function.function_spec.fullargspec.named_tuple_value.values
    }
    keywords = fields["kwonlyargs"].list_value.values
    if len(keywords) == 1:
        fields["args"].list_value.values.append(keywords.pop())


def _add_engine_nodes(graph: Any, resource: EngineResource) -> None:
    """For a model from TensorFlow 1, which cannot always be loaded and saved again: its names may hold colons."""
    specs = resource.signature.inputs
    with tf.Graph().as_default() as added, tf.name_scope(f"ingot_{uuid.uuid4().hex[:8]}"):
        path = tf.constant(resource.path.name)
        resource.load_node(path)
        with tf.control_dependencies(added.get_operations()[-1:]):
            init = tf.no_op().name
        inputs = {name: tf.compat.v1.placeholder(spec.dtype, spec.shape) for name, spec in specs.items()}
        # Loaders feed the paths of assets only to the init op.
        outputs = resource.call_node(tf.constant(""), inputs)
    nodes = added.as_graph_def(add_shapes=True).node
    next(node for node in nodes if node.name == init).input.extend(f"^{op}" for op in _take_init_ops(graph))
    graph.graph_def.node.extend(nodes)
    graph.collection_def[_MAIN_OP].node_list.value.append(init)

    definition = graph.signature_def[resource.signature.key]
    for infos, tensors in ((definition.inputs, inputs), (definition.outputs, outputs)):
        for name, tensor in tensors.items():
            infos[name].name = tensor.name
    has_old_list = _ASSETS in graph.collection_def and not graph.asset_file_def
    asset = graph.asset_file_def.add(filename=resource.path.name, tensor_info={"name": path.name})
    if has_old_list:
        graph.collection_def[_ASSETS].any_list.value.add().Pack(asset)
        graph.ClearField("asset_file_def")


def _take_init_ops(graph: Any) -> list[str]:
    """Removes the marks on what loaders run. With none, they initialize the tables."""
    collections, names = graph.collection_def, []
    if _INIT_SIGNATURE in graph.signature_def:
        names += [info.name for info in graph.signature_def[_INIT_SIGNATURE].outputs.values()]
        del graph.signature_def[_INIT_SIGNATURE]
    for key in (_MAIN_OP, _LEGACY_INIT_OP):
        if key in collections:
            names = names or list(collections[key].node_list.value)
            del collections[key]
    if not names and "table_initializer" in collections:
        names = list(collections["table_initializer"].node_list.value)
    return [name.split(":")[0] for name in names]
