"""Threads, leaks, and what goes wrong around an engine."""

import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ingot
import small_models
from damage import FIXTURES
from onnx_models import Graph, normal, save
from small_models import DIGITS, assert_dense_results, dense_inputs

FEEDS = {
    "vision": lambda size: {"image": normal(size, 3, 8, 8)},
    "vision_int8": lambda size: {"image": normal(size, 3, 8, 8)},
    "transformer": lambda size: {"ids": np.arange(size * (size % 7 + 1)).reshape(-1, size) % 20},
    "ordering": lambda size: {"x": normal(size, 6)},
    "open_rank": lambda size: {"x": normal(*[2] * (size % 3), size)},
    "sequences": lambda size: {"items": list(normal(size, 3))},
}


def load_fixture(name, device, **options):
    return ingot.load(FIXTURES / "format-1" / f"{name}.ingot", device=device, **options)


def bits(results):
    return [np.asarray(value).tobytes() for value in results.values()]


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


@pytest.mark.parametrize("name", FEEDS)
def test_sixteen_threads_get_the_bits_that_one_gets(name, device):
    """There are more shapes than a context keeps plans for."""
    feeds = [FEEDS[name](size) for size in range(1, 41)]
    alone = load_fixture(name, device)
    expected = [bits(alone.run(feed)) for feed in feeds]
    shared = load_fixture(name, device)

    def work(seed):
        return all(bits(shared.run(feeds[i])) == expected[i] for i in np.random.default_rng(seed).permutation(40))

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(work, range(16)))


def test_calls_leak_nothing(device):
    """A leak of the smallest block in each call would come to 3 MB."""
    engines = [(load_fixture(name, device, threads=1), FEEDS[name](2)) for name in ("transformer", "sequences")]
    for engine, feed in engines:
        for _ in range(1000):
            engine.run(feed)
        before = resident_megabytes()
        for _ in range(100_000 if device == "cpu" else 10_000):
            engine.run(feed)
        assert resident_megabytes() - before < 2


def test_loading_leaks_nothing(dense_file):
    def load_and_run(rounds):
        for _ in range(rounds):
            ingot.load(dense_file).run(dense_inputs(1))
        return resident_megabytes(), len(list(Path("/proc/self/fd").iterdir()))

    megabytes, descriptors = load_and_run(100)
    megabytes_after, descriptors_after = load_and_run(2000)
    assert megabytes_after - megabytes < 2
    assert descriptors_after == descriptors


@pytest.mark.parametrize(("action", "status"), [("SIG_IGN", 1), ("SIG_DFL", -signal.SIGXFSZ)], ids=["full", "killed"])
def test_a_save_that_ends_halfway_leaves_the_old_file(action, status, dense_file, tmp_path):
    """Past a limit on the size of files, a write fails as on a full disk, or the process is killed in it."""
    (tmp_path / "engine").write_bytes(b"old")
    script = f"""
import ingot, resource, signal
engine = ingot.load({str(dense_file)!r})
signal.signal(signal.SIGXFSZ, signal.{action})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
engine.save({str(tmp_path / "engine")!r})
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    assert (tmp_path / "engine").read_bytes() == b"old"
    if action == "SIG_IGN":
        assert "cannot be written" in done.stderr
        assert [path.name for path in tmp_path.iterdir()] == ["engine"]


def test_a_loaded_engine_outlasts_its_file(tmp_path, device):
    file = tmp_path / "engine"
    ingot.build(small_models.lookup(tmp_path), device=device).save(file)
    engine = ingot.load(file)
    size = file.stat().st_size
    for replace in (lambda: file.write_bytes(bytes(size)), lambda: file.write_bytes(b""), file.unlink):
        replace()
        np.testing.assert_array_equal(engine.run({"index": np.arange(48)})["rows"], small_models.WEIGHTS)


def large_engine_file(folder, device, width=1536):
    """Too large to be read into memory whole. It has weights that are packed, looked up, both, and in a branch."""
    g = Graph()
    table, matrix = normal(width, width) / width, normal(width, width, seed=1) / width
    tied = g.Identity(table)
    rows = g.Gather(tied, g.input("index", ["count"], np.int64))
    scores = g.MatMul(g.Tanh(g.Add(g.MatMul(rows, matrix), normal(width))), tied)
    branches = {}
    for seed, name in enumerate(["then_branch", "else_branch"]):
        branch = Graph(prefix=name)
        branches[name] = branch.proto(branch.Identity(normal(width, seed=seed)))
    shifted = g.Add(scores, g.If(g.input("flag", [], np.bool_), **branches))
    ingot.build(save(g.model(shifted), folder), device=device).save(folder / "engine")
    return folder / "engine"


def test_a_large_engine_runs_on_when_its_file_is_overwritten(tmp_path, device):
    file = large_engine_file(tmp_path, device)
    feeds = [{"index": np.arange(count), "flag": np.array(count % 2 == 0)} for count in (1, 2, 40)]
    expected = [ingot.load(file).run(feed) for feed in feeds]
    engine = ingot.load(file)
    for replacement in (bytes(file.stat().st_size), b""):
        file.write_bytes(replacement)
        for feed, results in zip(feeds, expected, strict=True):
            np.testing.assert_equal(engine.run(feed), results)
        for needs_file in (lambda: engine.save(tmp_path / "copy"), lambda: ingot.verify(engine, feeds[0])):
            with pytest.raises(ingot.Error, match="overwritten after it was loaded"):
                needs_file()


def test_a_large_engine_is_saved_whole_after_its_file_is_renamed_over(tmp_path, device):
    file = large_engine_file(tmp_path, device)
    original = file.read_bytes()
    engine = ingot.load(file)
    ingot.build(small_models.lookup(tmp_path), device=device).save(file)
    engine.save(file)
    assert file.read_bytes() == original


def test_a_loaded_engine_holds_its_weights_once(tmp_path):
    g = Graph()
    x = g.input("x", [1, 384, 16, 16])
    for seed in range(8):
        x = g.Conv(x, normal(384, 384, 3, 3, seed=seed) / 60, pads=[1] * 4)
    ingot.build(save(g.model(x), tmp_path), device="cpu").save(tmp_path / "engine")
    script = f"""
import ingot, numpy
pages = lambda: int(open("/proc/self/statm").read().split()[1])
before = pages()
engine = ingot.load({str(tmp_path / "engine")!r}, threads=1)
engine(x=numpy.ones((1, 384, 16, 16), "f"))
print(pages() - before)
"""
    added = int(subprocess.check_output([sys.executable, "-c", script])) * resource.getpagesize()
    assert added < 1.3 * (tmp_path / "engine").stat().st_size


def test_a_failed_allocation_fails_only_its_call(tmp_path, device):
    g = Graph()
    grown = g.Expand(g.input("x", [1]), g.input("shape", [2], np.int64))
    engine = ingot.build(save(g.model(grown), tmp_path), device=device)
    with pytest.raises(ingot.Error, match=r"memory|limit"):
        engine.run({"x": [1.0], "shape": [2**28, 2**28]})
    np.testing.assert_array_equal(engine.run({"x": [1.0], "shape": [2, 3]})[grown], np.ones((2, 3)))


def test_a_failed_assertion_leaves_the_state(device):
    engine = load_fixture("words", device)
    with pytest.raises(ingot.Error, match="assert"):
        engine.run({"text": ["word " * 30]})
    assert engine.run({"text": ["two words"]})["count"] == 2


def test_paths_with_spaces_and_accents(dense_model, tmp_path, device):
    folder = tmp_path / "modèles d'été 模型"
    folder.mkdir()
    ingot.build(shutil.copy(dense_model, folder / "réseau 1.onnx"), device=device).save(folder / "moteur à 1")
    assert_dense_results(ingot.load(folder / "moteur à 1").run(dense_inputs(2)), dense_inputs(2))


def test_the_highest_numbered_version_is_built(tmp_path, device):
    shutil.copytree(DIGITS / "model", tmp_path / "10")
    for other in ("9", "11.partial"):
        (tmp_path / other).mkdir()
        (tmp_path / other / "saved_model.pb").write_bytes(b"")
    (tmp_path / "12").mkdir()
    assert ingot.build(tmp_path, device=device).steps == ingot.build(DIGITS / "model", device=device).steps
