"""Saves TensorFlow functions, and compares Ingot's engines with TensorFlow itself."""

import numpy as np
import pytest

import ingot

tf = pytest.importorskip("tensorflow")


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def save_function(folder, function, *specs, tracked=()):
    """Saves `function` as a signature with inputs x0, x1, ... and outputs y0, y1, ..., and returns that signature."""

    @tf.function(
        input_signature=[tf.TensorSpec(s.shape, s.dtype, f"x{i}") for i, s in enumerate(specs)], autograph=False
    )
    def serve(*inputs):
        return {f"y{i}": y for i, y in enumerate(tf.nest.flatten(function(*inputs)))}

    module = tf.Module()
    module.tracked = list(tracked)
    tf.saved_model.save(module, str(folder), signatures=serve)
    return serve


def assert_same(actual, expected):
    assert actual.keys() == expected.keys(), f"{sorted(actual)} are not {sorted(expected)}"
    for name, tensor in expected.items():
        wanted = np.asarray(tensor)
        assert (actual[name].dtype, actual[name].shape) == (wanted.dtype, wanted.shape), name
        if wanted.dtype.kind == "f":
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(actual[name], wanted, rtol=1e-5, atol=1e-5 * scale, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], wanted, err_msg=name)


def compare(folder, device, function, *input_sets, tracked=()):
    """Checks one engine on each tuple of arrays. A size that differs between the tuples is saved as unknown."""
    specs = []
    for arrays in zip(*input_sets, strict=True):
        sizes = zip(*(array.shape for array in arrays), strict=True)
        specs.append(tf.TensorSpec([size[0] if len(set(size)) == 1 else None for size in sizes], arrays[0].dtype))
    serve = save_function(folder, function, *specs, tracked=tracked)
    engine = ingot.build(folder, device=device)
    for inputs in input_sets:
        assert_same(engine.run({f"x{i}": x for i, x in enumerate(inputs)}), serve(*inputs))
    return engine


def compare_reloaded(folder, device, function, *input_sets):
    """As `compare`, and then once more from an engine file."""
    engine = compare(folder, device, function, *input_sets)
    engine.save(folder / "engine")
    inputs = {f"x{i}": x for i, x in enumerate(input_sets[0])}
    assert_same(ingot.load(folder / "engine", device=device).run(inputs), engine.run(inputs))
    return engine


def refusal(model, **options):
    """The message with which building fails, after checking that it is a few lines with a cause and a fix."""
    with pytest.raises(ingot.Error) as caught:
        ingot.build(model, device="cpu", **options)
    message = str(caught.value)
    assert "cause:" in message and "fix:" in message
    assert len(message) < 1500
    return message
