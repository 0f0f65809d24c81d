"""Elementwise, movement, indexing and reduction ops, one node at a time, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto

from onnx_models import Fed, Graph, OpCase, assert_matches_onnxruntime, floats, ints, normal, positive

X = normal(2, 3, 4, 5)
OPEN_X = Fed(X, free=(0, 2, 3))
WHOLE = (X * 10).astype(np.int32)
SPECIAL = floats(np.nan, np.inf, -np.inf, 0, 1.5)


def test_functions_of_one_operand(device, tmp_path):
    graph = Graph(22)
    x, above_zero, fraction = (graph.input(name, ["n", 7]) for name in ("x", "above_zero", "fraction"))
    anywhere = """Abs Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Mish Neg Relu
        Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Tanh Asinh Atan ThresholdedRelu"""
    outputs = [graph.node(op_type, [x]) for op_type in anywhere.split()]
    outputs += [graph.node(op_type, [above_zero]) for op_type in ("Log", "Reciprocal", "Sqrt")]
    outputs += [graph.node(op_type, [fraction]) for op_type in ("Acos", "Asin", "Atanh", "Tan")]
    feed = {"x": 3 * normal(5, 7), "above_zero": positive(5, 7), "fraction": np.tanh(normal(5, 7) / 2)}
    assert_matches_onnxruntime(graph.model(*outputs), [feed], tmp_path, device)


def test_functions_of_two_operands_broadcast(device, tmp_path):
    graph = Graph()
    a, b = graph.input("a", ["n", 1, 4]), graph.input("b", ["m", 1])
    op_types = "Add Sub Mul Div Min Max Sum Mean Equal Less LessOrEqual Greater GreaterOrEqual"
    outputs = [graph.node(op_type, [a, b]) for op_type in op_types.split()]
    p, q = graph.Less(a, b), graph.Greater(a, np.float32(0))
    outputs += [graph.And(p, q), graph.Or(p, q), graph.Xor(p, q), graph.Not(p), graph.Where(q, a, b)]
    feed = {"a": np.round(2 * normal(3, 1, 4)), "b": floats(-1, 1, 2).reshape(3, 1)}
    assert_matches_onnxruntime(graph.model(*outputs), [feed], tmp_path, device)


ELEMENTWISE = [
    OpCase("Div", WHOLE, np.int32(-3)),
    OpCase("Mod", WHOLE, np.int32(-3)),
    OpCase("Mod", X, np.float32(0.7), fmod=1),
    OpCase("Pow", X, np.int64(3)),
    OpCase("Pow", np.abs(WHOLE), np.float32(1.5)),
    OpCase("Mean", X, normal(5), Fed(normal(4, 1))),
    OpCase("Clip", X, opset=7, min=-0.5),
    OpCase("Clip", X, None, np.float32(0.5), opset=11),
    OpCase("Clip", WHOLE, Fed(np.array(4, np.int32)), np.int32(2)),
    OpCase("Acosh", np.abs(X) + 1),
    *[OpCase(f"Bitwise{name}", WHOLE, np.int32(-6), opset=18) for name in ("And", "Or", "Xor")],
    OpCase("BitwiseNot", WHOLE, opset=18),
    *[OpCase("BitShift", WHOLE.astype(np.uint8), np.uint8(3), direction=way) for way in ("LEFT", "RIGHT")],
    OpCase("IsNaN", SPECIAL),
    OpCase("IsInf", SPECIAL, detect_negative=0),
    OpCase("Cast", X * 10, to=TensorProto.INT8),
    OpCase("Cast", WHOLE, to=TensorProto.BOOL),
    OpCase("Cast", X, to=TensorProto.FLOAT16, saturate=1, opset=19),
    OpCase("CastLike", WHOLE, np.float64(0)),
    OpCase("PRelu", X, normal(3, 1, 1), opset=7),
    OpCase("Celu", X, alpha=2.0),
    OpCase("Selu", X, alpha=2.0, gamma=3.0),
    OpCase("HardSigmoid", X, alpha=0.5, beta=0.3),
    OpCase("Gelu", X, approximate="tanh", opset=20),
    OpCase("Swish", X, alpha=1.5, opset=24),
    OpCase("Dropout", X, ratio=0.4, opset=7),
    OpCase("Dropout", X, np.float32(0.4), np.False_, results=2),
    *(OpCase(op, OPEN_X, opset=opset) for op in ("Softmax", "LogSoftmax", "Hardmax") for opset in (11, 13)),
    OpCase("Softmax", X, axis=1),
]

MOVEMENT = [
    OpCase("Reshape", OPEN_X, ints(0, -1, 5)),
    OpCase("Reshape", normal(0, 3), ints(3, 0), allowzero=1),
    OpCase("Flatten", OPEN_X, axis=-1),
    OpCase("Flatten", X, axis=4),
    OpCase("Squeeze", normal(1, 3, 1), opset=11, axes=[-1]),
    OpCase("Squeeze", normal(1, 3, 1)),
    OpCase("Unsqueeze", X, opset=9, axes=[4, 0]),
    OpCase("Unsqueeze", X, ints(-1, 2)),
    OpCase("Shape", OPEN_X, start=-3, end=-1),
    OpCase("Size", OPEN_X),
    OpCase("EyeLike", normal(3, 4), k=1),
    OpCase("Expand", Fed(normal(3, 1), free=(0,)), ints(2, 1, 4)),
    OpCase("Tile", OPEN_X, ints(2, 1, 3, 1)),
    OpCase("Transpose", X),
    OpCase("Transpose", OPEN_X, perm=[0, 2, 3, 1]),
    OpCase("Concat", OPEN_X, normal(2, 1, 4, 5), axis=-3),
    OpCase("Split", X, opset=11, axis=-1, split=[2, 3], results=2),
    OpCase("Split", OPEN_X, opset=13, axis=2, results=2),
    OpCase("Split", OPEN_X, opset=18, axis=3, num_outputs=3, results=3),
    OpCase("Split", X, ints(1, 0, 2), axis=1, results=3),
    OpCase("Slice", X, opset=9, starts=[1, -3], ends=[100, -1], axes=[1, 3]),
    OpCase("Slice", OPEN_X, ints(1, -1), ints(2**63 - 1, -(2**63)), ints(2, 3), ints(2, -2)),
    OpCase("Slice", OPEN_X, ints(-9), ints(-100), ints(3), ints(-1)),
    OpCase("Slice", X, ints(1, 2), ints(2, 1)),
    OpCase("Pad", X, opset=7, pads=[0, 0, 1, 2, 0, 0, 3, 0], value=1.5),
    OpCase("Pad", OPEN_X, ints(0, 1, -1, 2, 0, 0, 3, -2), Fed(np.array(7, np.float32))),
    *(
        OpCase("Pad", OPEN_X, ints(3, 1, 0, 2), None, ints(-1, 2), mode=m, opset=19)
        for m in ("reflect", "edge", "wrap")
    ),
    OpCase("CenterCropPad", X, ints(7, 2), axes=[2, 3], opset=18),
    *(OpCase("DepthToSpace", Fed(normal(2, 12, 3, 2), free=(2, 3)), blocksize=2, mode=m) for m in ("DCR", "CRD")),
    OpCase("SpaceToDepth", Fed(normal(2, 3, 4, 6), free=(2, 3)), blocksize=2),
]

INDEXING = [
    OpCase("Gather", OPEN_X, np.int64(-1), axis=2),
    OpCase("Gather", X, ints(2, 0, 0, 1).reshape(2, 2), axis=1),
    OpCase("Gather", OPEN_X, Fed(np.array([-1, 3, -5], np.int32)), axis=-1),
    OpCase("GatherElements", OPEN_X, Fed(WHOLE[:, :2, :3].astype(np.int64) % 8 - 4), axis=2),
    OpCase("GatherND", X, Fed(ints(1, 2, 0, -1).reshape(2, 2))),
    OpCase("GatherND", X, Fed(ints(2, 3, 0, -1).reshape(2, 1, 2)), batch_dims=1),
    OpCase("ScatterND", X, ints(1, 2, 0, -1).reshape(2, 2), Fed(normal(2, 4, 5))),
    OpCase("OneHot", ints(0, -1, 2, 9), np.int64(4), floats(-1, 3), axis=0),
    OpCase("Trilu", OPEN_X, np.int64(1)),
    OpCase("Trilu", X, upper=0),
]

REDUCTIONS = [
    *(
        case
        for op in ("Sum", "Prod", "Min", "Max", "Mean", "SumSquare", "L1", "L2", "LogSum", "LogSumExp")
        for case in (
            OpCase(f"Reduce{op}", positive(2, 3, 4), opset=11, axes=[0, -1], keepdims=0),
            OpCase(f"Reduce{op}", Fed(positive(2, 3, 4), free=(1,)), ints(1), opset=18),
        )
    ),
    OpCase("ReduceSum", X, opset=13),
    OpCase("ReduceSum", X, ints(), opset=13, noop_with_empty_axes=1),
    OpCase("ReduceLogSumExp", X * 100, axes=[3]),
    OpCase("ArgMax", WHOLE // 8, axis=-1, select_last_index=1),
    OpCase("ArgMin", np.round(X), axis=2, keepdims=0),
    OpCase("CumSum", X, np.int64(-1)),
    OpCase("CumSum", WHOLE, np.int64(2), exclusive=1, reverse=1),
]

PRODUCTS = [
    OpCase("Gemm", normal(4, 3), normal(5, 4), normal(5), transA=1, transB=1, alpha=0.5, beta=2.0, opset=7),
    OpCase("Gemm", Fed(normal(3, 4), free=(0,)), normal(4, 5)),
    OpCase("MatMul", X, Fed(normal(3, 5, 2))),
    OpCase("MatMul", X, normal(5)),
    OpCase("Einsum", OPEN_X, Fed(normal(2, 6, 3)), equation="bchw,bnc->bnhw"),
    OpCase("Einsum", X, normal(1, 3, 5, 2), equation="...ij, ...jk"),
    OpCase("Einsum", normal(3, 4), normal(4, 5), normal(5, 2), equation="ij,jk,kl->li"),
    OpCase("Einsum", normal(3), normal(4), equation="i,j->ij"),
    OpCase("Einsum", normal(3, 2, 3), equation="iji->ij"),
    OpCase("Einsum", X, equation="abcd->ca"),
]


@pytest.mark.parametrize("case", ELEMENTWISE + MOVEMENT + INDEXING + REDUCTIONS + PRODUCTS, ids=str)
def test_op(case, device, tmp_path):
    case.check(tmp_path, device)
