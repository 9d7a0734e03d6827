"""Receives H.264 on a UDP port: raw, in RTP or in MPEG-TS, told apart by what arrives."""

import contextlib
import io
import itertools
import socket
import time
from collections.abc import Generator, Iterable, Iterator

import av

from app.video.containers import open_container
from app.video.link.demuxing import QUICK_OPENING, demux_packets
from app.video.link.nals import START, split_at_start_codes
from app.video.link.ports import bound_socket
from app.video.link.protocol import (
    LARGEST_PICTURE_BYTES,
    POLL_S,
    SILENT_S,
    Link,
    LinkDown,
    Packet,
    Stopped,
)
from app.video.link.rtp import depacketise, read_rtp

_BUFFER_BYTES = 8 << 20
_TS_BYTES, _TS_SYNC = 188, 0x47


class UdpLink(Link):
    listens = is_connectionless = True

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port
        self.waiting = f"Waiting for video on UDP port {port}…"

    def open(self) -> None:
        self._socket = bound_socket(self._host, self._port, socket.SOCK_DGRAM)
        with contextlib.suppress(OSError):  # macOS refuses what Linux quietly reduces
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)

    def close(self) -> None:
        self._socket.close()

    def receive(self, stopped: Stopped) -> Generator[Packet]:
        datagrams = self._datagrams(stopped)
        first = list(itertools.islice(datagrams, 3))
        datagrams = itertools.chain(first, datagrams)
        headers = [packet for packet in map(read_rtp, first) if packet]
        if len(headers) > 1 and (headers[1].sequence - headers[0].sequence) & 0xFFFF < 64:
            packets = filter(None, map(read_rtp, datagrams))
            if _is_ts(packet.payload for packet in headers):
                yield from _from_ts((packet.payload for packet in packets), stopped)
            else:
                yield from depacketise(packets)
        else:
            yield from _from_ts(datagrams, stopped) if _is_ts(first) else _from_raw(datagrams)

    def _datagrams(self, stopped: Stopped) -> Iterator[bytes]:
        """Yields the datagrams of the first sender heard, until that sender falls silent."""
        sender, heard_s = None, time.monotonic()
        self._socket.settimeout(POLL_S)
        while not stopped():
            with contextlib.suppress(TimeoutError):
                datagram, origin = self._socket.recvfrom(1 << 16)
                if origin == (sender := sender or origin):
                    heard_s = time.monotonic()
                    yield datagram
            if sender and time.monotonic() - heard_s > SILENT_S / 3:
                return


def _is_ts(datagrams: Iterable[bytes]) -> bool:
    """Looks for MPEG-TS sync bytes at any offset, as some senders cut datagrams mid-packet."""
    data = b"".join(datagrams)
    return len(data) >= 2 * _TS_BYTES and any(
        set(data[start::_TS_BYTES]) == {_TS_SYNC} for start in range(_TS_BYTES)
    )


def _from_raw(datagrams: Iterator[bytes]) -> Iterator[Packet]:
    """Parses a raw stream, which has no timestamps. A frame is complete when the next begins."""
    parser, waiting_bytes = av.CodecContext.create("h264", "r"), 0
    for datagram in itertools.dropwhile(lambda each: START[1:] not in each, datagrams):
        if (waiting_bytes := waiting_bytes + len(datagram)) > LARGEST_PICTURE_BYTES:
            raise LinkDown("What arrives on that port is not H.264. Check the sender's settings.")
        for packet in parser.parse(datagram) if datagram else ():
            waiting_bytes = 0
            yield Packet(split_at_start_codes(bytes(packet)))


def _from_ts(datagrams: Iterator[bytes], stopped: Stopped) -> Iterator[Packet]:
    no_video = LinkDown("The MPEG-TS stream holds no video. Check the sender's settings.")
    options = QUICK_OPENING | {"scan_all_pmts": "0"}
    try:
        container = open_container(_DatagramFile(datagrams), options, format="mpegts")
    except av.FFmpegError:
        raise no_video from None
    with container:
        if not container.streams.video or not container.streams.video[0].codec_context:
            raise no_video
        yield from demux_packets(container, container.streams.video[0], stopped)


class _DatagramFile(io.RawIOBase):
    def __init__(self, datagrams: Iterator[bytes]) -> None:
        self._datagrams, self._left = filter(None, datagrams), b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self._left or next(self._datagrams, b"")
        self._left = data[size:]
        return data[:size]
