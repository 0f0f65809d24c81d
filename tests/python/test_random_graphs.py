"""A quick run of the random graphs. docs/transformers.md says how to run more."""

import pytest

from random_graphs import trial

GRAPHS_IN_A_TEST = 25


@pytest.mark.parametrize("first", range(0, 300, GRAPHS_IN_A_TEST))
def test_engines_agree_with_the_reference_and_onnx_runtime(first, device):
    if device == "cuda" and first > 0:
        pytest.skip("each graph compiles kernels; `python -m random_graphs` runs more in parallel")
    failures = {seed: trial.attempt(seed, device)[0] for seed in range(first, first + GRAPHS_IN_A_TEST)}
    assert not {seed: failure for seed, failure in failures.items() if failure}
