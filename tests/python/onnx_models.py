"""Writes small ONNX models, and compares Ingot with ONNX Runtime on them."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import ingot


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def positive(*shape, seed=0):
    return np.abs(normal(*shape, seed=seed)) + np.float32(0.5)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


class Graph:
    """`graph.Relu(x)` adds a node and gives its output's name. An array operand becomes an initializer."""

    def __init__(self, opset=17, prefix=""):
        self.opset = opset
        self.prefix = prefix
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, name, shape, dtype=np.float32):
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def __getattr__(self, op_type):
        if not op_type[0].isupper():
            raise AttributeError(op_type)
        return lambda *operands, **attributes: self.node(op_type, operands, **attributes)

    def node(self, op_type, operands, results=1, **attributes):
        outputs = [f"{self.prefix}{op_type.lower()}{len(self.nodes)}:{i}" for i in range(results)]
        self.nodes.append(helper.make_node(op_type, [self._name_of(x) for x in operands], outputs, **attributes))
        return outputs[0] if results == 1 else outputs

    def _name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"{self.prefix}weight{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def proto(self, *outputs):
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        return helper.make_graph(self.nodes, "test", self.inputs, results, self.initializers)

    def model(self, *outputs):
        versions = {node.domain: 4 if node.domain == "ai.onnx.ml" else 1 for node in self.nodes}
        versions[""] = self.opset
        opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
        return helper.make_model(self.proto(*outputs), opset_imports=opsets, ir_version=10)


def save(model, folder, **options):
    path = folder / "model.onnx"
    onnx.save(model, path, **options)
    return path


def run_onnxruntime(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


def assert_same(actual, expected):
    """Floats may differ by rounding, measured against the largest element. Everything else must be equal."""
    assert list(actual) == list(expected)
    for name, want in expected.items():
        if isinstance(want, list):
            assert_same(dict(enumerate(actual[name])), dict(enumerate(want)))
            continue
        if want.dtype == object:
            assert actual[name].shape == want.shape
            assert [text.decode() for text in actual[name].flat] == list(want.flat)
            continue
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(actual[name], want, err_msg=name, strict=True)
            continue
        tolerance = 2e-3 if want.dtype == np.float16 else 1e-5
        peak = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        np.testing.assert_allclose(actual[name], want, rtol=0, atol=tolerance * peak, err_msg=name, strict=True)


def assert_matches_onnxruntime(model, feeds, folder, device):
    """One engine must serve every feed."""
    engine = ingot.build(save(model, folder), device=device)
    for feed in feeds:
        assert_same(engine.run(feed), run_onnxruntime(model, feed))
    return engine


class Fed:
    """An operand that arrives at run time. With `free`, the model leaves those axes' sizes open."""

    def __init__(self, array, free=()):
        self.array = array
        self.shape = [None if axis in free else size for axis, size in enumerate(array.shape)]


class OpCase:
    """One node. Its first operand is fed, and the others are constants unless they are `Fed`."""

    def __init__(self, op_type, first, *rest, opset=17, **attributes):
        self.op_type, self.opset, self.attributes = op_type, opset, attributes
        self.operands = [first if isinstance(first, Fed) else Fed(first), *rest]

    def __str__(self):
        modes = [value for value in self.attributes.values() if isinstance(value, str)]
        return "-".join([self.op_type, str(self.opset), *modes])

    def model_and_feed(self):
        graph = Graph(self.opset)
        fed = {f"x{i}": x for i, x in enumerate(self.operands) if isinstance(x, Fed)}
        for name, x in fed.items():
            graph.input(name, x.shape, x.array.dtype)
        operands = [f"x{i}" if isinstance(x, Fed) else x for i, x in enumerate(self.operands)]
        graph.node(self.op_type, operands, **self.attributes)
        return graph.model(*graph.nodes[0].output), {name: x.array for name, x in fed.items()}

    def check(self, folder, device):
        model, feed = self.model_and_feed()
        assert_matches_onnxruntime(model, [feed], folder, device)
