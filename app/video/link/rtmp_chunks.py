"""Implements the server's side of RTMP's handshake and chunks (Adobe's specification, section 5).

It is lenient where DJI's apps are reported to be irregular: a chunk stream may begin without a full
header, times may run backwards, and a continuation may or may not repeat an extended timestamp.
"""

import contextlib
import os
import socket
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from app.video.link.protocol import POLL_S

SET_CHUNK_SIZE, ABORT, ACKNOWLEDGEMENT, USER_CONTROL, WINDOW_SIZE, PEER_BANDWIDTH = range(1, 7)
VIDEO, COMMAND_AMF3, COMMAND = 9, 17, 20
WINDOW_BYTES = 2_500_000
_VERSION, _HANDSHAKE_BYTES = b"\3", 1536
_FIRST_CHUNK_BYTES = 128
_EXTENDED_TIMESTAMP = 0xFFFFFF
_MOST_STREAMS = 64


class Message(NamedTuple):
    kind: int
    time_ms: int
    body: bytes


@dataclass
class _Stream:
    kind: int = 0
    length: int = 0
    time_ms: int = 0
    delta_ms: int = 0
    extended_timestamp: bytes = b""
    body: bytearray = field(default_factory=bytearray)


class ChunkStream:
    """Reads and sends RTMP messages, from one thread. A faulty or lost peer raises `OSError`."""

    def __init__(self, connection: socket.socket) -> None:
        self.most_bytes = 1 << 16
        """This limits unfinished messages. It stays small until the sender has shown its key."""
        self.timeout_s = 10.0
        self._connection = connection
        connection.settimeout(2 * POLL_S)
        self._buffer = bytearray()
        self._streams: dict[int, _Stream] = {}
        self._chunk_bytes = _FIRST_CHUNK_BYTES
        self._received = self._acknowledged = 0
        self._window_bytes = WINDOW_BYTES

    def shake_hands(self) -> None:
        if self._take(1) != _VERSION:
            raise ConnectionError("not RTMP")
        theirs = self._take(_HANDSHAKE_BYTES)
        self._connection.sendall(_VERSION + bytes(8) + os.urandom(_HANDSHAKE_BYTES - 8) + theirs)
        self._take(_HANDSHAKE_BYTES)

    def send(self, kind: int, body: bytes, stream: int = 0) -> None:
        chunk_stream_id = 3 if kind == COMMAND else 2
        header = bytes([chunk_stream_id, 0, 0, 0, *len(body).to_bytes(3), kind])
        header += stream.to_bytes(4, "little")
        chunks = (body[at:][:_FIRST_CHUNK_BYTES] for at in range(0, len(body), _FIRST_CHUNK_BYTES))
        self._connection.sendall(header + bytes([0xC0 | chunk_stream_id]).join(chunks))

    def read(self) -> Message:
        """Returns the next message, after acting on any that only control the chunk stream."""
        while True:
            if not (message := self._read_chunk()):
                continue
            number = int.from_bytes(message.body[:4])
            if message.kind == SET_CHUNK_SIZE:
                self._chunk_bytes = max(number & 0x7FFFFFFF, 1)
            elif message.kind == ABORT:
                self._streams.get(number, _Stream()).body.clear()
            elif message.kind == WINDOW_SIZE:
                self._window_bytes = min(max(number, 1000), WINDOW_BYTES)
            else:
                return message

    def _read_chunk(self) -> Message | None:
        header_type, chunk_stream_id = divmod(self._take(1)[0], 64)
        if chunk_stream_id < 2:
            chunk_stream_id = 64 + int.from_bytes(self._take(chunk_stream_id + 1), "little")
        stream = self._streams.setdefault(chunk_stream_id, _Stream())
        if header_type < 3:
            header = self._take((11, 7, 3)[header_type])
            stream.body.clear()
            stream.delta_ms = int.from_bytes(header[:3])
            stream.extended_timestamp = b""
            if stream.delta_ms == _EXTENDED_TIMESTAMP:
                stream.extended_timestamp = self._take(4)
                stream.delta_ms = int.from_bytes(stream.extended_timestamp, signed=True)
            if header_type < 2:
                stream.length, stream.kind = int.from_bytes(header[3:6]), header[6]
            if header_type == 0:
                stream.time_ms = 0
        elif stream.extended_timestamp and self._peek(4) == stream.extended_timestamp:
            self._take(4)
        if not stream.body:
            stream.time_ms += stream.delta_ms
            unfinished = sum(each.length for each in self._streams.values() if each.body)
            if unfinished + stream.length > self.most_bytes or len(self._streams) > _MOST_STREAMS:
                raise ConnectionError("too much")
        stream.body += self._take(min(self._chunk_bytes, stream.length - len(stream.body)))
        if len(stream.body) < stream.length:
            return None
        message = Message(stream.kind, stream.time_ms, bytes(stream.body))
        stream.body.clear()
        return message

    def _take(self, count: int) -> bytes:
        data = self._peek(count)
        del self._buffer[:count]
        return data

    def _peek(self, count: int) -> bytes:
        while len(self._buffer) < count:
            if not (data := self._recv()):
                raise ConnectionError("closed")
            self._buffer += data
            self._received += len(data)
            if self._received - self._acknowledged >= self._window_bytes:
                self._acknowledged = self._received
                self.send(ACKNOWLEDGEMENT, (self._received & 0xFFFFFFFF).to_bytes(4))
        return bytes(self._buffer[:count])

    def _recv(self) -> bytes:
        """Receives in short waits, as on Windows another thread cannot end a long one."""
        deadline_s = time.monotonic() + self.timeout_s
        while time.monotonic() < deadline_s:
            with contextlib.suppress(TimeoutError):
                return self._connection.recv(1 << 16)
        raise TimeoutError
