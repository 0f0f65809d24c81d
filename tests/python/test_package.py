"""The package as a whole: beside other frameworks, and as the docs describe it."""

import importlib.util
import os
import subprocess
import sys

import pytest

from processes import COMMAND, PACKAGE, output_of, require_program
from small_models import DIGITS, REPOSITORY


@pytest.mark.parametrize("ingot_first", [True, False])
@pytest.mark.parametrize("framework", ["tensorflow", "onnxruntime", "torch"])
def test_import_order(framework, ingot_first, dense_model, device):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    ours = f"""import ingot
assert ingot.build('{DIGITS}/model', device='{device}')(image=np.ones((2, 8, 8, 1)))['probabilities'].shape == (2, 10)
assert ingot.build('{dense_model}', device='{device}')(**feed)['total'].shape == (1, 40)"""
    theirs = {
        "tensorflow": f"m = tensorflow.saved_model.load('{DIGITS}/model'); m.serve(np.ones((2, 8, 8, 1), 'f'))",
        "onnxruntime": f"onnxruntime.InferenceSession('{dense_model}').run(None, feed)",
        "torch": "torch.nn.Conv2d(3, 8, 3)(torch.ones(2, 3, 32, 32))",
    }[framework]
    steps = [ours, f"import {framework}\n{theirs}"][:: 1 if ingot_first else -1]
    start = "import numpy as np\nfeed = {'x': np.ones((1, 48), 'f'), 'shift': np.ones((1, 40), 'f')}"
    assert output_of(sys.executable, "-c", "\n".join([start, *steps, *steps, "print('done')"])) == "done\n"


def test_library_exports_only_the_public_api():
    require_program("nm")
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", "-j", PACKAGE / "lib" / "libingot.so")
    names = [line.split(" for ")[-1] for line in listing.splitlines()]
    assert any(name.startswith("ingot::build(") for name in names)
    assert all(name.startswith("ingot::") for name in names)
    assert not any(name.startswith(("ingot::Graph", "ingot::cpu", "ingot::cuda")) for name in names)


def test_list_of_supported_ops_is_current():
    generated = output_of(sys.executable, REPOSITORY / "scripts" / "list_ops.py")
    assert (REPOSITORY / "docs" / "supported-ops.md").read_text() == generated, "the page says how to generate it"


def test_a_forked_worker_can_use_the_engine(dense_model):
    program = f"""import os, signal, numpy as np, ingot
engine = ingot.build('{dense_model}', device='cpu', threads=2)
feed = {{'x': np.ones((50000, 48), 'f'), 'shift': np.ones((50000, 40), 'f')}}
expected = engine.run(feed)['total']
if os.fork() == 0:
    signal.alarm(20)
    os._exit(int(not np.array_equal(engine.run(feed)['total'], expected)))
print(os.wait()[1], np.array_equal(engine.run(feed)['total'], expected))"""
    assert output_of(sys.executable, "-c", program) == "0 True\n"


@pytest.mark.parametrize(("setting", "spins"), [({}, "10000"), ({"GOMP_SPINCOUNT": "77"}, "77")])
def test_threads_spin_briefly_unless_told_otherwise(setting, spins):
    environment = {**os.environ, "OMP_DISPLAY_ENV": "verbose", **setting}
    program = "import ingot, os; os.system('printenv GOMP_SPINCOUNT')"
    for command in [sys.executable, "-c", program], [COMMAND, "--help"]:
        done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
        assert f"GOMP_SPINCOUNT = '{spins}'" in done.stderr
        assert "10000" not in done.stdout.split()
