"""Writes the fuzzers' first inputs.

`python seeds.py CORPORA [FOLDER...]` fills CORPORA/TARGET from the fixtures, the examples and the small files in any
other folders, such as pytest's temporary one after a run of the tests.
"""

import hashlib
import io
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
MAX_BYTES = 96 << 10
SECTION_SEPARATOR = b"\n--section--\n"
TABLE_SIGNATURE = struct.pack("<Q", 0xDB4775248B80FB57)

Seeds = Iterator[tuple[str, bytes]]


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def read_varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * read_varint(stream)


def message(*fields: tuple[int, bytes]) -> bytes:
    return b"".join(varint(number * 8 + 2) + varint(len(value)) + value for number, value in fields)


def contents(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def entries_of(block: bytes) -> Iterator[bytes]:
    (restarts,) = struct.unpack("<I", block[-4:])
    stream, key = io.BytesIO(block), b""
    while stream.tell() < len(block) - 4 * (restarts + 1):
        shared, own, size = (read_varint(stream) for _ in range(3))
        key = key[:shared] + stream.read(own)
        yield message((1, key), (2, stream.read(size)))


def checkpoint(index: bytes, shard: bytes) -> bytes:
    """The index whole, its entries, the shard, a slice, and its one block with the byte that says how it is stored."""
    block = index[: read_varint(io.BytesIO(index[-48:])) - 4]
    entries = [] if block[-1] else entries_of(block[:-1])
    return message((1, index), *((2, entry) for entry in entries), (3, shard), (4, b"4 4 1,2:-"), (5, block))


def saved_model(folder: Path) -> Seeds:
    index, shard = (contents(folder / "variables" / f"variables.{end}") for end in ("index", "data-00000-of-00001"))
    graph, vocabulary = contents(folder / "saved_model.pb"), contents(folder / "assets" / "words.txt")
    yield "saved_model", message((1, graph), (2, index), (3, shard), (4, vocabulary))
    if index.endswith(TABLE_SIGNATURE) and len(index) < MAX_BYTES:
        yield "checkpoint", checkpoint(index, shard)


def engine(data: bytes) -> Seeds:
    yield "engine", data
    if len(data) > 32 and struct.unpack_from("<Q", data, 16) == (len(data),):
        (count,) = struct.unpack_from("<I", data, 12)
        table = struct.iter_unpack("<QQQ", data[32 : 32 + 24 * count])
        yield "engine", SECTION_SEPARATOR.join(data[offset : offset + size] for offset, size, _ in table)


def from_file(file: Path) -> Seeds:
    data = file.read_bytes()
    if file.name == "saved_model.pb":
        yield from saved_model(file.parent)
    elif data.startswith(b"\x89INGOT"):
        yield from engine(data)
    elif file.suffix == ".pb" and b"Placeholder" in data:
        yield "graph_def", data
    elif target := {".onnx": "onnx", ".npz": "numpy", ".npy": "numpy"}.get(file.suffix):
        yield target, data


def written_here() -> Seeds:
    """The forms that no fixture has."""
    numbers, words = np.arange(12).reshape(2, 3, 2), np.array([["a", "bé"], ["", "c"]])
    for array in (numbers.astype(">f4"), numbers.T, numbers > 3, np.float16(1), words, words.T, np.array([b"ab"])):
        lone, archive = io.BytesIO(), io.BytesIO()
        np.save(lone, array)
        np.savez(archive, x=array, y=array)
        yield from (("numpy", stream.getvalue()) for stream in (lone, archive))
    yield "calibration_cache", b"TRT-8601-EntropyCalibration2\nimage: 3c010a14\r\n(Layer 1) [Conv]:0: 3d8a1b02\n"


def write_seeds(corpora: Path, folders: list[Path]) -> None:
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    found = [seed for file in files if file.stat().st_size <= MAX_BYTES for seed in from_file(file)]
    for target, data in [*written_here(), *found]:
        if len(data) <= MAX_BYTES:
            (corpora / target).mkdir(parents=True, exist_ok=True)
            (corpora / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]), [ROOT / "tests" / "fixtures", ROOT / "examples", *map(Path, sys.argv[2:])])
