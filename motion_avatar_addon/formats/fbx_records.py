"""The binary container of FBX 7.4: a tree of named records, each with a list of typed values."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

VERSION = 7400
# Autodesk's reader checks the two ids against the time, by a rule that is not public. These three agree.
CREATION_TIME = "1970-01-01 10:00:00:000"
FILE_ID = bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1")
FOOTER_ID = bytes.fromhex("fabcab09d0c8d466b176fb831cf7267e")
FOOTER_END = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")

HEADER = struct.Struct("<3IB")  # where the record ends, its values' count and size, and its name's length
SCALARS = {bool: b"C?", int: b"Ii", float: b"Dd", np.int64: b"Lq", np.float64: b"Dd"}
ARRAYS = {("i", 4): b"i", ("i", 8): b"l", ("f", 4): b"f", ("f", 8): b"d"}
WORTH_PACKING = 4096  # bytes
ALWAYS_CLOSED = ("References", "AnimationStack", "AnimationLayer")  # even when they hold no records


class Record:
    """An int is stored in 32 bits, and an `np.int64` in 64."""

    def __init__(self, name: str, *values: Any, holds: Iterable["Record"] = ()) -> None:
        self.name, self.values, self.holds = name, values, list(holds)


def fields(**values: Any) -> list[Record]:
    """Records of one value each."""
    return [Record(name, value) for name, value in values.items()]


def properties(*rows: Sequence[Any]) -> Record:
    """Each row is a name, a type, a subtype, flags and then the values."""
    return Record("Properties70", holds=[Record("P", *row) for row in rows])


def encode(records: Iterable[Record]) -> bytes:
    data = bytearray(b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", VERSION))
    for record in records:
        _append(data, record)
    data += bytes(HEADER.size) + FOOTER_ID + bytes(4)
    data += bytes(16 - len(data) % 16) + struct.pack("<I", VERSION) + bytes(120) + FOOTER_END
    return bytes(data)


def _append(data: bytearray, record: Record) -> None:
    start, values = len(data), b"".join(map(_value, record.values))
    data += bytes(HEADER.size) + record.name.encode() + values
    for child in record.holds:
        _append(data, child)
    if record.holds or not values or record.name in ALWAYS_CLOSED:
        data += bytes(HEADER.size)
    HEADER.pack_into(data, start, len(data), len(record.values), len(values), len(record.name))


def _value(value: Any) -> bytes:
    if isinstance(value, str | bytes):
        raw = value.encode() if isinstance(value, str) else value
        return (b"S" if isinstance(value, str) else b"R") + struct.pack("<I", len(raw)) + raw
    if isinstance(value, np.ndarray):
        packed = value.nbytes > WORTH_PACKING
        raw = zlib.compress(value.tobytes(), 1) if packed else value.tobytes()
        return (
            ARRAYS[value.dtype.kind, value.itemsize] + struct.pack("<3I", value.size, packed, len(raw)) + raw
        )
    code = SCALARS[type(value)]
    return code[:1] + struct.pack(b"<" + code[1:], value)
