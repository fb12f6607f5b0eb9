"""Reads and writes archives as docs/profile-format.md describes them, with none of probe's code."""

import functools
import struct
import tempfile
import zlib
from pathlib import Path

import zstandard
from harness import REPO
from timelines import compile_schema

PREAMBLE = struct.pack("<8sI", b"libprobe", 2)
BLOCK = struct.Struct("<4sII")
ITEM = struct.Struct("<II")
ITEM_KINDS = {1: "Program", 2: "Catalog", 3: "Process", 4: "Thread"}


@functools.cache
def messages():
    with tempfile.TemporaryDirectory() as folder:
        return compile_schema(REPO / "runtime" / "model" / "recording.proto", Path(folder))


def is_archive(path):
    with open(path, "rb") as file:
        return file.read(len(PREAMBLE)) == PREAMBLE


def blocks(path):
    """Yields the offset, kind and content of each."""
    data = path.read_bytes()
    assert data.startswith(PREAMBLE) and data[-4:] == struct.pack("<I", zlib.crc32(data[:-4]))
    at = len(PREAMBLE)
    while (header := BLOCK.unpack_from(data, at))[0] != b"SUM ":
        kind, stored_size, size = header
        content = zstandard.decompress(data[at + BLOCK.size :][:stored_size])
        assert len(content) == size
        yield at, kind, content
        at += BLOCK.size + stored_size
    assert at + BLOCK.size + 4 == len(data)


def plain_bytes(path):
    """All that a file of a run holds, with nothing compressed."""
    return b"".join(content for *_, content in blocks(path)) if is_archive(path) else path.read_bytes()


def items(path):
    found = []
    for content in (content for _, kind, content in blocks(path) if kind == b"ITEM"):
        while content:
            kind, size = ITEM.unpack_from(content)
            found.append(messages()[ITEM_KINDS[kind]].FromString(content[ITEM.size :][:size]))
            content = content[ITEM.size + size :]
    return found


def pack_items(all_items):
    kinds = {name: kind for kind, name in ITEM_KINDS.items()}
    packed = ((kinds[type(item).__name__], item.SerializeToString()) for item in all_items)
    return b"".join(ITEM.pack(kind, len(message)) + message for kind, message in packed)


def write(path, all_items):
    """For an archive without a trace."""
    data = PREAMBLE
    for content in (pack_items(all_items[:1]), pack_items(all_items[1:])):
        stored = zstandard.compress(content)
        data += BLOCK.pack(b"ITEM", len(stored), len(content)) + stored
    data += BLOCK.pack(b"SUM ", 4, 0)
    path.write_bytes(data + struct.pack("<I", zlib.crc32(data)))


def of_kind(all_items, name):
    return [item for item in all_items if type(item).__name__ == name]
