"""Finds the MAVLink 1 and 2 messages that Skytally uses, in any bytes.

The layouts follow the message definitions in mavlink/mavlink. Other messages are never parsed,
since a message's checksum cannot be checked without its definition.
"""

import binascii
import re
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

MAX_FRAME_BYTES = 267  # without a signature, which is not checked


class Kind(IntEnum):
    HEARTBEAT = 0
    GPS_RAW_INT = 24
    ATTITUDE = 30
    GLOBAL_POSITION_INT = 33
    MOUNT_STATUS = 158
    MOUNT_ORIENTATION = 265
    CAMERA_FOV_STATUS = 271
    GIMBAL_DEVICE_ATTITUDE_STATUS = 285


class Message(NamedTuple):
    kind: Kind
    system: int
    component: int
    values: tuple[Any, ...]
    """The fields that `_LAYOUTS` does not skip."""
    start: int
    end: int


# Each has the byte that is added to its checksum, and its fields in the order of sending.
_LAYOUTS = {
    Kind.HEARTBEAT: (50, struct.Struct("<4xBB")),  # type, autopilot
    Kind.GPS_RAW_INT: (24, struct.Struct("<28xB")),  # fix type
    Kind.ATTITUDE: (39, struct.Struct("<12xf")),  # yaw
    # Boot time, latitude, longitude, above the sea, above home, north and east speeds, heading.
    Kind.GLOBAL_POSITION_INT: (104, struct.Struct("<I4i2h2xH")),
    Kind.MOUNT_STATUS: (134, struct.Struct("<3i")),  # pitch, roll, yaw
    Kind.MOUNT_ORIENTATION: (26, struct.Struct("<4x4f")),  # roll, pitch, yaw, yaw from north
    Kind.CAMERA_FOV_STATUS: (22, struct.Struct("<44x2fB")),  # across, down, device
    # Quaternion, flags, device.
    Kind.GIMBAL_DEVICE_ATTITUDE_STATUS: (137, struct.Struct("<4x4f16xH10xB")),
}
_IDS_1 = b"|".join(re.escape(bytes([kind])) for kind in Kind if kind < 256)
_IDS_2 = b"|".join(re.escape(kind.to_bytes(3, "little")) for kind in Kind)
# Only the first byte is consumed, so that a false header cannot hide a true one within it.
_HEADER = re.compile(
    rb"\xfe(?=..(.)(.)(%b))|\xfd(?=.[\0\1]..(.)(.)(%b))" % (_IDS_1, _IDS_2), re.DOTALL
)
_BITS_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def messages_in(data: bytes) -> Iterator[Message]:
    """Yields each whole message whose checksum is right."""
    end = 0
    for header in _HEADER.finditer(data):
        start, payload_start = header.start(), header.end(header.lastindex or 0)
        system, component, id_bytes = filter(None, header.groups())
        kind = Kind(int.from_bytes(id_bytes, "little"))
        extra, layout = _LAYOUTS[kind]
        payload_end = payload_start + data[start + 1]
        checksum = _checksum(data[start + 1 : payload_end] + bytes([extra]))
        if start >= end and data[payload_end : payload_end + 2] == checksum:
            end = payload_end + 2
            # MAVLink 2 trims trailing zeros, and MAVLink 1 lacks the newer fields.
            payload = data[payload_start:payload_end].ljust(layout.size, b"\0")
            yield Message(kind, system[0], component[0], layout.unpack_from(payload), start, end)


def _checksum(data: bytes) -> bytes:
    """Computes CRC-16/MCRF4XX, which is the standard library's CRC with every bit reversed."""
    crc = binascii.crc_hqx(data.translate(_BITS_REVERSED), 0xFFFF)
    return crc.to_bytes(2).translate(_BITS_REVERSED)
