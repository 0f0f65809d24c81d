"""Reads and writes engine files as docs/engine-format.md describes them."""

import ctypes
import struct

from damage import FIXTURES

HEADER = struct.Struct("<8sIIQQ")
ENTRY = struct.Struct("<QQQ")


def sections_of(data):
    """Each section's offset and size."""
    count = HEADER.unpack_from(data)[2]
    return [ENTRY.unpack_from(data, HEADER.size + i * ENTRY.size)[:2] for i in range(count)]


def checksum(data):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return xxh3(data, len(data))


def sealed(sections):
    start = HEADER.size + ENTRY.size * len(sections)
    table = body = b""
    for section in sections:
        body += bytes(-(start + len(body)) % 64)
        table += ENTRY.pack(start + len(body), len(section), checksum(section))
        body += section
    return HEADER.pack(b"\x89INGOT\r\n", 1, len(sections), start + len(body), checksum(table)) + table + body


def edited_engine(fixture, replacements, kernels=b""):
    """With other words in its metadata or its text, and checksums that hold."""
    data = (FIXTURES / "format-1" / f"{fixture}.ingot").read_bytes()
    metadata, text, _, *weights = (data[offset : offset + size] for offset, size in sections_of(data))
    for old, new in replacements.items():
        assert old in metadata + text
        metadata, text = metadata.replace(old, new, 1), text.replace(old, new, 1)
    return sealed([metadata, text, kernels, *weights])
