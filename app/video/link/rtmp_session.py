"""Talks to one RTMP publisher: answers its commands, and then reads its video.

Sound and the sender's description of its tracks are ignored, since DJI's are often wrong.
"""

import itertools
import re
import socket
import string
from collections.abc import Iterator
from urllib.parse import unquote

from app.video.link import amf
from app.video.link import rtmp_chunks as rtmp
from app.video.link.nals import START, read_avcc, split_at_start_codes, split_by_lengths
from app.video.link.protocol import LARGEST_PICTURE_BYTES, LinkDown, Packet

_STREAM_ID = 1
_SILENCE_S = 20.0  # long, as it may only be starting; a new connection need not wait for this
_MOST_MESSAGES_BEFORE_PUBLISHING = 100
_H264, _CONFIGURATION, _PICTURE = 7, 0, 1
_PING, _PONG = b"\0\6", b"\0\7"
_PADDING = string.whitespace + "/\0"
_LONGEST_OTHER_CODEC_RUN = 60  # video messages in a row that are not H.264


class RtmpSession:
    """One publisher's connection, from its handshake on. Use it from one thread at a time."""

    def __init__(self, connection: socket.socket) -> None:
        self._chunks = rtmp.ChunkStream(connection)

    def await_keys(self) -> list[str]:
        """Waits for `publish`, and returns the stream keys that it may mean, likeliest first."""
        chunks = self._chunks
        connection: dict[str, amf.Plain] = {}
        chunks.shake_hands()
        for _ in range(_MOST_MESSAGES_BEFORE_PUBLISHING):
            message = chunks.read()
            if message.kind not in (rtmp.COMMAND, rtmp.COMMAND_AMF3):
                continue
            body = message.body[1:] if message.kind == rtmp.COMMAND_AMF3 else message.body
            padded_values = itertools.chain(amf.leading_values(body), [None] * 4)
            name, transaction, details, target = itertools.islice(padded_values, 4)
            if name == "publish":
                return _possible_keys(connection, target if isinstance(target, str) else "")
            if name == "connect":
                connection = details if isinstance(details, dict) else {}
                chunks.send(rtmp.WINDOW_SIZE, rtmp.WINDOW_BYTES.to_bytes(4))
                chunks.send(rtmp.PEER_BANDWIDTH, rtmp.WINDOW_BYTES.to_bytes(4) + b"\2")
                server: dict[str, float | str] = {"fmsVer": "FMS/3,0,1,123", "capabilities": 31}
                result = _status("status", "NetConnection.Connect.Success") | {"objectEncoding": 0}
                chunks.send(rtmp.COMMAND, amf.encode("_result", 1, server, result))
            elif name == "play":
                break
            elif isinstance(transaction, float) and transaction:
                answer = _STREAM_ID if name == "createStream" else None
                chunks.send(rtmp.COMMAND, amf.encode("_result", transaction, None, answer))
        raise ConnectionError("not a publisher")

    def answer(self, *, accepted: bool) -> None:
        status = _status("error", "NetStream.Publish.BadName")
        if accepted:
            self._chunks.timeout_s = _SILENCE_S
            self._chunks.most_bytes = LARGEST_PICTURE_BYTES
            self._chunks.send(rtmp.USER_CONTROL, bytes(2) + _STREAM_ID.to_bytes(4))  # it begins
            status = _status("status", "NetStream.Publish.Start")
        self._chunks.send(rtmp.COMMAND, amf.encode("onStatus", 0, None, status), _STREAM_ID)

    def packets(self) -> Iterator[Packet]:
        prefix_bytes, other_codec_run = 4, 0
        while other_codec_run < _LONGEST_OTHER_CODEC_RUN:
            kind, time_ms, body = self._chunks.read()
            if kind == rtmp.USER_CONTROL and body.startswith(_PING):
                self._chunks.send(kind, _PONG + body[2:6])
            if kind != rtmp.VIDEO or len(body) < 6:
                continue
            other_codec_run = 0 if body[0] & 0x8F == _H264 else other_codec_run + 1
            data, composition_ms = body[5:], int.from_bytes(body[2:5], signed=True)
            if other_codec_run or body[1] not in (_CONFIGURATION, _PICTURE):
                continue
            if data.startswith(START) and prefix_bytes == 4:  # no picture is one byte long
                nals = split_at_start_codes(data)
            elif body[1] == _CONFIGURATION:
                nals, prefix_bytes = read_avcc(data)
            else:
                nals = split_by_lengths(data, prefix_bytes)
            yield Packet(nals, (time_ms + composition_ms) / 1000, time_ms / 1000)
        raise LinkDown("The controller's video is not H.264. Choose H.264 in its settings.")


def _possible_keys(connection: dict[str, amf.Plain], stream_name: str) -> list[str]:
    """Returns each reading of the stream key, as senders split an address at different slashes.

    After a closing slash the key is in the app and the stream name is empty. A query may belong to
    either part, or be cut in two, so the name is read both alone and joined to the app.
    """
    apps = [connection[field] for field in ("app", "tcUrl") if connection.get(field)]
    addresses = [stream_name, *(f"{app}/{stream_name}" for app in apps)]
    paths = (unquote(re.split("[?#]", address)[0]) for address in addresses)
    return [path.rstrip(_PADDING).rpartition("/")[2].strip() for path in paths]


def _status(level: str, code: str) -> dict[str, float | str]:
    return {"level": level, "code": code, "description": code.rpartition(".")[2]}
