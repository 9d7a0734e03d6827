"""Encodes and decodes as much of AMF0, RTMP's notation for commands, as a receiver needs."""

import contextlib
import io
import struct
from collections.abc import Iterator

Plain = float | bool | str | None

_NUMBER, _BOOLEAN, _STRING, _OBJECT, _NULL, _UNDEFINED, _ECMA_ARRAY = 0, 1, 2, 3, 5, 6, 8
_OBJECT_END = b"\0\0\x09"


def encode(*values: float | str | dict[str, float | str] | None) -> bytes:
    def text(value: str) -> bytes:
        return len(value).to_bytes(2) + value.encode("ascii")

    parts = []
    for value in values:
        if value is None:
            parts.append(bytes([_NULL]))
        elif isinstance(value, str):
            parts.append(bytes([_STRING]) + text(value))
        elif isinstance(value, dict):
            members = b"".join(text(name) + encode(each) for name, each in value.items())
            parts.append(bytes([_OBJECT]) + members + _OBJECT_END)
        else:
            parts.append(struct.pack(">Bd", _NUMBER, value))
    return b"".join(parts)


def leading_values(data: bytes) -> Iterator[Plain | dict[str, Plain]]:
    """Yields a command's values, until its first object ends or a value is of an unknown type."""
    stream = io.BytesIO(data)
    with contextlib.suppress(_Unreadable):
        while (kind := _read(stream, 1)[0]) not in (_OBJECT, _ECMA_ARRAY):
            yield _read_plain(stream, kind)
        if kind == _ECMA_ARRAY:
            _read(stream, 4)  # its length; it ends as an object does
        yield dict(_leading_members(stream))


class _Unreadable(Exception):
    """Raised when the data ends, or goes on with a type of value that is not needed."""


def _leading_members(stream: io.BytesIO) -> Iterator[tuple[str, Plain]]:
    with contextlib.suppress(_Unreadable):
        while name := _read_text(stream):
            yield name, _read_plain(stream, _read(stream, 1)[0])


def _read_plain(stream: io.BytesIO, kind: int) -> Plain:
    if kind == _NUMBER:
        return struct.unpack(">d", _read(stream, 8))[0]
    if kind == _BOOLEAN:
        return any(_read(stream, 1))
    if kind == _STRING:
        return _read_text(stream)
    if kind in (_NULL, _UNDEFINED):
        return None
    raise _Unreadable


def _read_text(stream: io.BytesIO) -> str:
    return stream.read(int.from_bytes(_read(stream, 2))).decode(errors="replace")


def _read(stream: io.BytesIO, count: int) -> bytes:
    if len(data := stream.read(count)) < count:
        raise _Unreadable
    return data
