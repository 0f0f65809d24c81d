"""DLPack's C exchange API, from a producer that wraps NumPy. test_gpu_tensors.py has PyTorch and the streams."""

import ctypes
import weakref

import numpy as np
import pytest

import ingot
from small_models import assert_dense_results, dense_inputs

ADDRESS, TEXT, OBJECT = ctypes.c_void_p, ctypes.c_char_p, ctypes.py_object
new_capsule = ctypes.PYFUNCTYPE(OBJECT, ADDRESS, TEXT, ADDRESS)(("PyCapsule_New", ctypes.pythonapi))
open_capsule = ctypes.PYFUNCTYPE(ADDRESS, OBJECT, TEXT)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, OBJECT, TEXT)(("PyCapsule_SetName", ctypes.pythonapi))
API_NAME, USED_NAME = b"dlpack_exchange_api", b"used_dltensor_versioned"


@ctypes.CFUNCTYPE(ctypes.c_int, OBJECT, ctypes.POINTER(ADDRESS))
def share(tensor, result):
    capsule = tensor.array.__dlpack__(max_version=(1, 0))
    result[0] = open_capsule(capsule, b"dltensor_versioned")
    return rename_capsule(capsule, USED_NAME)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ADDRESS)
def default_stream(_device_type, _index, _result):
    return 0


VERSION_1_3 = 1 | 3 << 32
API = (ADDRESS * 7)(VERSION_1_3, 0, 0, ctypes.cast(share, ADDRESS), 0, 0, ctypes.cast(default_stream, ADDRESS))


class Tensor:
    """It has no other way in, so whatever Ingot declines is an error."""

    __dlpack_c_exchange_api__ = new_capsule(API, API_NAME, None)

    def __init__(self, array):
        self.array = array


class Subclass(Tensor):
    pass


def wrapped(arrays):
    return {name: Tensor(array) for name, array in arrays.items()}


def blank_outputs():
    return {name: np.zeros((4, 40), np.float32) for name in ("total", "activation")}


@pytest.fixture(scope="module")
def engine(dense_model):
    return ingot.build(dense_model, device="cpu")


def test_run_and_enqueue_take_tensors_and_let_go_of_them(engine):
    inputs, outputs = dense_inputs(4), blank_outputs()
    assert_dense_results(engine.run(wrapped(inputs)), inputs)
    engine.context().enqueue(wrapped(inputs), wrapped(outputs))
    assert_dense_results(outputs, inputs)
    alive = [weakref.ref(array) for array in (*inputs.values(), *outputs.values())]
    del inputs, outputs
    assert [array() for array in alive] == [None] * 4


@pytest.mark.parametrize("fault", ["strided", "read-only", "gradient", "subclass"])
def test_unusable_buffers_are_declined(engine, fault):
    outputs = wrapped(blank_outputs())
    total = outputs["total"]
    total.array = np.asfortranarray(total.array) if fault == "strided" else total.array
    total.array.flags.writeable = fault != "read-only"
    total.requires_grad = fault == "gradient"
    total.__class__ = Subclass if fault == "subclass" else Tensor
    with pytest.raises(ingot.Error, match="output 'total'"):
        engine.context().enqueue(dense_inputs(4), {"total": total, "activation": outputs["activation"].array})
    assert not total.array.any()


class NegatedView(Tensor):
    def is_neg(self):
        return True

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class WithoutMemory(Subclass):
    """As PyTorch's tensors on the meta device."""

    def __dlpack__(self, **_):
        raise BufferError

    def __dlpack_device__(self):
        raise ValueError("Unknown device type meta for Dlpack")


@pytest.mark.parametrize(("kind", "reason"), [(NegatedView, "resolve_neg"), (WithoutMemory, "no memory")])
def test_a_tensor_whose_memory_is_not_its_value_is_refused(engine, kind, reason):
    inputs = {name: kind(array) for name, array in dense_inputs(4).items()}
    with pytest.raises(ingot.Error, match=reason):
        engine.context().enqueue(inputs, blank_outputs())
