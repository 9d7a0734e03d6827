"""Reassembles H.264 from RTP packets, as RFC 6184 sends it without interleaving."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from app.video.link.nals import split_by_lengths
from app.video.link.protocol import LARGEST_PICTURE_BYTES, Packet

_AGGREGATE, _FRAGMENT = 24, 28  # STAP-A and FU-A
_CLOCK_HZ = 90_000


class RtpPacket(NamedTuple):
    ends_picture: bool
    sequence: int
    timestamp: int
    payload: bytes


def read_rtp(datagram: bytes) -> RtpPacket | None:
    """Parses a datagram as RTP. Returns None for RTCP, and for anything else that is not RTP."""
    if len(datagram) < 13 or datagram[0] >> 6 != 2 or 200 <= datagram[1] <= 207:
        return None
    start = 12 + 4 * (datagram[0] & 15)  # after the header and its list of sources
    if datagram[0] & 0x10:  # a header extension follows
        start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4])
    padding = datagram[-1] if datagram[0] & 0x20 else 0
    payload = datagram[start : len(datagram) - padding]
    sequence, timestamp = int.from_bytes(datagram[2:4]), int.from_bytes(datagram[4:8])
    return RtpPacket(datagram[1] >= 0x80, sequence, timestamp, payload) if payload else None


def depacketise(packets: Iterable[RtpPacket]) -> Iterator[Packet]:
    """Yields each frame's NAL units. One that lost a fragment keeps its start, to show damage."""
    nals: list[bytearray] = []
    last, joining, size = None, False, 0
    for packet in packets:
        step = (packet.sequence - last.sequence) & 0xFFFF if last else 1
        if step == 0 or step > 0xFFFF - 64:
            continue  # a copy, or too late
        if last and nals and (packet.timestamp != last.timestamp or size > LARGEST_PICTURE_BYTES):
            yield Packet([bytes(nal) for nal in nals], last.timestamp / _CLOCK_HZ)
            nals, size = [], 0
        payload, kind, last = packet.payload, packet.payload[0] & 0x1F, packet
        joining &= step == 1 and bool(nals) and kind == _FRAGMENT
        size += len(payload)
        if kind == _AGGREGATE:
            nals += map(bytearray, split_by_lengths(payload[1:], 2))
        elif kind != _FRAGMENT:
            nals.append(bytearray(payload))
        elif len(payload) > 2 and payload[1] & 0x80:  # a first fragment: rebuild the NAL header
            nals.append(bytearray([payload[0] & 0xE0 | payload[1] & 0x1F]) + payload[2:])
            joining = True
        elif joining:
            nals[-1] += payload[2:]
        if packet.ends_picture and nals:
            yield Packet([bytes(nal) for nal in nals], packet.timestamp / _CLOCK_HZ)
            nals, size = [], 0
