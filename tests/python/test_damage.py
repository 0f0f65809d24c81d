import subprocess
import sys

import pytest

import damage
import ingot
from processes import run_ingot

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 123456\n"
ENGINE = (damage.FIXTURES / "format-1" / "vision.ingot").read_bytes()
CAUSES = {
    "it is empty": b"",
    "truncated": ENGINE[:-1],
    "inside its header": ENGINE[:3],
    "damaged: section": ENGINE[:-1] + bytes([ENGINE[-1] ^ 1]),
    "damaged: it is too long": ENGINE + b"\0",
    "text mode": ENGINE.replace(b"\r\n", b"\n"),
    "newer Ingot": ENGINE[:8] + b"\x02" + ENGINE[9:],
    "it is a model": (damage.FIXTURES / "models" / "vision.onnx").read_bytes(),
    "engine: it is a model": (damage.FIXTURES / "models" / "frozen.pb").read_bytes(),
    "TensorRT's own plan": b"ftrt" + bytes(100),
    "Git LFS pointer": LFS_POINTER,
    "does not start as one": b"<html>Not found</html>",
}


@pytest.mark.parametrize("cause", CAUSES)
def test_loading_names_the_cause(cause, tmp_path):
    file = tmp_path / "model.ingot"
    file.write_bytes(CAUSES[cause])
    with pytest.raises(ingot.Error, match=f"model.ingot'\n.*{cause}.*\n.*fix"):
        ingot.load(file)
    for command in ("verify", "inspect"):
        assert cause in run_ingot(command, file, status=1).stderr


@pytest.mark.parametrize("name", ["model.onnx", "frozen.pb", "saved_model.pb"])
def test_a_model_that_was_not_fetched(name, tmp_path):
    (tmp_path / name).write_bytes(LFS_POINTER)
    with pytest.raises(ingot.Error, match="git lfs pull"):
        ingot.build(tmp_path / name)


def test_every_byte_of_an_engine_is_checked(tmp_path):
    data = (damage.FIXTURES / "format-1" / "coded.ingot").read_bytes()
    for place in range(len(data)):
        (tmp_path / "engine").write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        with pytest.raises(ingot.Error, match=r"damaged|truncated|newer Ingot"):
            ingot.load(tmp_path / "engine")


def test_random_damage():
    done = subprocess.run([sys.executable, damage.__file__, "500"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout.splitlines()[-1:] + done.stderr.splitlines()
    for outcome in ("engines refused", "models refused", "models built"):
        assert outcome in done.stdout
