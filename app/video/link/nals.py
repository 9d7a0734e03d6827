"""Splits H.264 and H.265 into NAL units, and groups them into access units, without decoding."""

from dataclasses import dataclass

from app.video.link.protocol import Packet

START = b"\0\0\0\1"
# An SEI message that says "decoding can start here". Without one, or a keyframe, FFmpeg shows
# nothing, and a stream that refreshes itself in strips has neither.
_RECOVERY_POINT = b"\x06\x06\x01\xc4\x80"


@dataclass(frozen=True)
class _NalTypes:
    shift: int
    mask: int
    slices: range
    keyframes: range
    parameter_sets: tuple[int, ...]
    delimiter: int


_NAL_TYPES = {
    "h264": _NalTypes(0, 0x1F, range(1, 6), range(5, 6), (7, 8), 9),
    "hevc": _NalTypes(1, 0x3F, range(22), range(16, 22), (32, 33, 34), 35),
}
CODECS = tuple(_NAL_TYPES)


def split_at_start_codes(data: bytes) -> list[bytes]:
    return [nal for part in data.split(START[1:])[1:] if (nal := part.rstrip(b"\0"))]


def split_by_lengths(data: bytes, prefix_bytes: int = 4) -> list[bytes]:
    """Splits length-prefixed NAL units, and also at any start codes that a sender put inside."""
    nals, at = [], 0
    while at + prefix_bytes < len(data):
        length, at = int.from_bytes(data[at : at + prefix_bytes]), at + prefix_bytes
        nals += split_at_start_codes(START + data[at : at + length])
        at += length
    return nals


def read_avcc(record: bytes) -> tuple[list[bytes], int]:
    """Returns an H.264 configuration record's parameter sets, and the bytes in a length prefix."""
    nals, at = [], 5
    for mask in (0x1F, 0xFF):
        count, at = int.from_bytes(record[at : at + 1]) & mask, at + 1
        for _ in range(count):
            end = at + 2 + int.from_bytes(record[at : at + 2])
            nals.append(record[at + 2 : end])
            at = end
    return [nal for nal in nals if nal], (int.from_bytes(record[4:5]) & 3) + 1


@dataclass(frozen=True)
class AccessUnit:
    """An access unit: one frame's NAL units, with the parameter sets needed to start at it."""

    codec: str
    nals: tuple[bytes, ...]
    parameter_sets: tuple[bytes, ...]
    keyframe: bool

    @property
    def data(self) -> bytes:
        return _joined(self.parameter_sets + self.nals if self.keyframe else self.nals)

    @property
    def is_recovery_point(self) -> bool:
        """Says whether the sender promises that the picture comes right if decoding starts here."""
        return self.keyframe or any(nal[:2] == _RECOVERY_POINT[:2] for nal in self.nals[:4])

    @property
    def can_start(self) -> bool:
        return self.keyframe or self.codec == "h264"

    @property
    def startable_data(self) -> bytes:
        """Returns the data in a form at which a decoder will start, even if it is no keyframe."""
        if self.keyframe:
            return self.data
        own = tuple(nal for nal in self.nals if nal[:2] != _RECOVERY_POINT[:2])
        return _joined((*self.parameter_sets, _RECOVERY_POINT, *own))

    @property
    def format(self) -> tuple[str, bytes]:
        """Returns the codec and sequence parameter set, which change if the frame's size does."""
        return self.codec, self.parameter_sets[0 if self.codec == "h264" else 1]


class AccessUnitAssembler:
    """Turns one connection's packets into access units, and remembers its parameter sets."""

    def __init__(self) -> None:
        self._parameter_sets: dict[int, list[bytes]] = {}

    def take(self, packet: Packet) -> AccessUnit | None:
        """Returns the packet's access unit, or None unless it holds a frame that can be decoded."""
        types = _NAL_TYPES[packet.codec]
        typed = [(nal[0] >> types.shift & types.mask, nal) for nal in packet.nals]
        for wanted in types.parameter_sets:
            if own := [nal for nal_type, nal in typed if nal_type == wanted]:
                self._parameter_sets[wanted] = list(dict.fromkeys(own))
        known = all(nal_type in self._parameter_sets for nal_type in types.parameter_sets)
        if not (known and any(nal_type in types.slices for nal_type, _ in typed)):
            return None
        keyframe = any(nal_type in types.keyframes for nal_type, _ in typed)
        left_out = (types.delimiter, *types.parameter_sets) if keyframe else (types.delimiter,)
        nals = tuple(nal for nal_type, nal in typed if nal_type not in left_out)
        sets = tuple(nal for each in types.parameter_sets for nal in self._parameter_sets[each])
        return AccessUnit(packet.codec, nals, sets, keyframe)


def _joined(nals: tuple[bytes, ...]) -> bytes:
    return b"".join(START + nal for nal in nals)
