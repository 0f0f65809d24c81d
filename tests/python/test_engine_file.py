import json
import logging
import os

import pytest

import ingot
from damage import FIXTURES
from engine_files import ENTRY, HEADER, edited_engine, sections_of
from processes import WITHOUT_GPU, run_ingot
from small_models import WEIGHTS, assert_dense_results, dense_inputs


def load_bytes(folder, data):
    (folder / "engine").write_bytes(data)
    return ingot.load(folder / "engine")


def test_loaded_engine_is_the_built_one(dense_engine, dense_file, caplog):
    engine = ingot.load(dense_file)
    assert engine.summary() == dense_engine.summary()
    assert engine.steps == dense_engine.steps
    assert_dense_results(engine.run(dense_inputs(5)), dense_inputs(5))
    assert not caplog.records


def test_layout_is_as_documented(dense_file, device):
    data = dense_file.read_bytes()
    magic, version, _, size, _ = HEADER.unpack_from(data)
    assert (magic, version, size) == (b"\x89INGOT\r\n", 1, len(data))
    assert all(offset % 64 == 0 for offset, _ in sections_of(data))
    metadata, model, _, *weights = (data[offset : offset + size] for offset, size in sections_of(data))
    fields = json.loads(metadata)
    self_test = fields.pop("self_test")
    assert self_test["shapes"] == {"x": [1, 48], "shift": [1, 40]}
    assert {name: len(output["values"]) for name, output in self_test["outputs"].items()} == {
        "total": 41,
        "activation": 41,
    }
    assert (fields.pop("hardware") == "the CPU") == (device == "cpu")
    assert fields == {
        "release": ingot.__version__,
        "device": device,
        "precision": "fp32",
        "wide_layers": [],
        "accuracy": None,
        "profiles": [{"batch": 1}, {"batch": 32}],
        "ranges": [],
        "weights": [{"dtype": "float32", "shape": [48, 40]}],
    }
    assert b"matmul" in model
    assert weights == [WEIGHTS.tobytes()]


def test_engine_can_be_saved_over_its_own_file(dense_file, tmp_path):
    engine = load_bytes(tmp_path, dense_file.read_bytes())
    engine.save(tmp_path / "engine")
    assert [path.name for path in tmp_path.iterdir()] == ["engine"]
    for each in (engine, ingot.load(tmp_path / "engine")):
        assert_dense_results(each.run(dense_inputs(2)), dense_inputs(2))


def test_a_changed_bit_is_noticed(dense_file, tmp_path):
    data = dense_file.read_bytes()
    sections = sections_of(data)
    places = [*range(HEADER.size + len(sections) * ENTRY.size), *(at + size // 2 for at, size in sections if size)]
    for place in places:
        damaged = bytearray(data)
        damaged[place] ^= 1
        with pytest.raises(ingot.Error, match=r"damaged|truncated|newer Ingot"):
            load_bytes(tmp_path, damaged)


@pytest.mark.parametrize("end", [8, 31, 100, -1])
def test_truncated_file(dense_file, tmp_path, end):
    with pytest.raises(ingot.Error, match="cut short"):
        load_bytes(tmp_path, dense_file.read_bytes()[:end])


def test_later_format(dense_file, tmp_path):
    data = bytearray(dense_file.read_bytes())
    data[8] = 2
    with pytest.raises(ingot.Error, match="format version 2"):
        load_bytes(tmp_path, data)


def test_missing_file_and_folder(dense_engine, tmp_path):
    with pytest.raises(ingot.Error, match="No such file"):
        ingot.load(tmp_path / "absent")
    with pytest.raises(ingot.Error, match="cannot be written"):
        dense_engine.save(tmp_path / "absent" / "engine")


def test_cuda_never_falls_back(dense_file):
    assert "device 'cuda:0'" in run_ingot("inspect", dense_file, "--device", "cuda", status=1, env=WITHOUT_GPU).stderr


def test_engine_runs_on_the_other_kind_of_device(dense_model, dense_file, device, tmp_path, caplog):
    if device != "cuda":
        pytest.skip("needs --device cuda")
    ingot.build(dense_model, device="cpu").save(tmp_path / "for_cpu")
    assert ingot.load(tmp_path / "for_cpu").device == "cpu"
    for file, other in [(dense_file, "cpu"), (tmp_path / "for_cpu", "cuda:0")]:
        caplog.clear()
        engine = ingot.load(file, device=other)
        assert engine.device == other
        assert [(record.name, record.levelno) for record in caplog.records] == [("ingot", logging.WARNING)]
        assert_dense_results(engine.run(dense_inputs(3)), dense_inputs(3))

    done = run_ingot("inspect", dense_file, "--json", env=WITHOUT_GPU)
    assert json.loads(done.stdout)["device"] == "cpu"
    assert len(done.stderr.splitlines()) == 1


def verify_as_fixture(file, name, **options):
    stem = FIXTURES / "format-1" / name
    return run_ingot("verify", file, "--inputs", f"{stem}.inputs.npz", "--expected", f"{stem}.outputs.npz", **options)


def test_a_gpus_engine_is_right_without_a_gpu(tmp_path):
    built_elsewhere = {b'"device":"cpu"': b'"device":"cuda"', b'"the CPU"': b'"NVIDIA T4"'}
    (tmp_path / "engine").write_bytes(edited_engine("vision_fp16", built_elsewhere, kernels=b"key 6 kernel"))
    done = verify_as_fixture(tmp_path / "engine", "vision_fp16", env=WITHOUT_GPU)
    assert "NVIDIA T4" in done.stdout
    assert "was built for a GPU, and is compiled again for cpu: " in done.stderr


@pytest.mark.parametrize("instructions", ["AVX2", "SSE41"])
@pytest.mark.parametrize("name", ["vision", "vision_int8", "transformer"])
def test_an_engine_is_right_with_other_instructions(name, instructions):
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": instructions}
    assert (
        "self-test: passed" in verify_as_fixture(FIXTURES / "format-1" / f"{name}.ingot", name, env=environment).stdout
    )
