"""Encodes a simulated aircraft's state as DJI's SEI, MISB ST 0601 and MAVLink.

It shares no code with the decoders in `app.telemetry`, so that each can be tested by the other.
"""

import json
import math
import re
import struct
from collections.abc import Mapping
from typing import NamedTuple

_KLV_KEY = bytes.fromhex("060E2B34020B01010E01030101000000")
_SEI_HEADERS = {"h264": b"\x06", "hevc": b"\x4e\x01"}
_FOCAL_LENGTH_UM = 6720
_CRC_EXTRAS = {0: 50, 24: 24, 30: 39, 33: 104, 158: 134, 265: 26, 271: 22, 285: 137}
_QUADROTOR, _ARDUPILOT, _ACTIVE = 2, 3, 4
_LEVEL_AND_FROM_NOSE = 4 | 8 | 32
_CAMERA, _GIMBAL = 100, 154
_UNKNOWN = 2**31 - 1


class AircraftState(NamedTuple):
    """Where the camera is and where it points. Its gimbal keeps the horizon level."""

    lat: float
    lon: float
    height_m: float
    """The height above take-off, over flat ground."""
    yaw_deg: float
    """The camera's heading, clockwise from north."""
    pitch_deg: float
    """Straight down is -90."""
    view_deg: float
    """The horizontal field of view."""
    aspect: float = 16 / 9
    pan_deg: float = 0
    """How far the camera points to the right of the aircraft's nose."""
    ground_m: float = 400
    """The ground's height above sea level."""

    @property
    def view_size(self) -> tuple[float, float]:
        """The picture's width and height, in focal lengths."""
        width = 2 * math.tan(math.radians(self.view_deg) / 2)
        return width, width / self.aspect

    @property
    def vertical_view_deg(self) -> float:
        return 2 * math.degrees(math.atan(self.view_size[1] / 2))

    @property
    def heading_deg(self) -> float:
        return (self.yaw_deg - self.pan_deg) % 360


def encode_sei(state: AircraftState, codec: str = "h264", *, as_json: bool = False) -> bytes:
    """Returns a NAL unit with no start code, to go before a frame's slices. The origin that it
    gives is directly below the aircraft."""
    first_deg = (state.yaw_deg + 90 + 180) % 360 - 180
    angles = round(first_deg * 1e7), 0, round((state.pitch_deg + 90) * 1e7)
    down_mm = round(-1000 * (state.ground_m + state.height_m))
    low_words, high_words = (0, 0, down_mm & 0xFFFF), (0, 0, down_mm >> 16 & 0xFFFF)
    origin = (
        round(state.lat / 180 * 2**32),
        min(round(state.lon / 360 * 2**32), 2**31 - 1),
        round(-1000 * state.ground_m),
    )
    lens_um = *(round(side * _FOCAL_LENGTH_UM) for side in state.view_size), _FOCAL_LENGTH_UM
    if as_json:
        names = "cam_yaw", "cam_pitch", "cam_roll", "gnd_lat", "gnd_lng", "gnd_alt"
        lens_names = "image_width", "image_height", "lens_focal_length"
        form = {
            **dict(zip(names, angles + origin, strict=True)),
            "camera_pos_low": low_words,
            "camera_pos_high": high_words,
            "cam_fov": dict(zip(lens_names, lens_um, strict=True)),
        }
        return sei_nal(json.dumps(form).encode(), codec)
    lens = struct.pack("<HHB3I", 10, 13, 1, *lens_um)
    pose = struct.pack("<HHBh3i6H3i", 4, 39, 0x20, 0, *angles, *low_words, *high_words, *origin)
    return sei_nal(lens + pose, codec)


def sei_nal(payload: bytes, codec: str = "h264") -> bytes:
    """Wraps a payload as DJI does, with a size that counts the escape bytes."""
    escaped = re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)
    size = b"\xff" * (len(escaped) // 255) + bytes([len(escaped) % 255])
    return _SEI_HEADERS[codec] + b"\xf5" + size + escaped + b"\x80"


def encode_klv(state: AircraftState, clock_s: float) -> bytes:
    """Returns one packet. `clock_s` is the seconds since 1970."""
    return klv_packet(klv_items(state, clock_s))


def klv_items(state: AircraftState, clock_s: float) -> dict[int, bytes]:
    return {
        2: round(clock_s * 1e6).to_bytes(8),
        5: klv_unsigned(state.heading_deg, 360, 2),
        6: klv_signed(0, 20, 2),
        7: klv_signed(0, 50, 2),
        13: klv_signed(state.lat, 90, 4),
        14: klv_signed(state.lon, 180, 4),
        15: klv_unsigned(state.ground_m + state.height_m + 900, 19_900, 2),
        16: klv_unsigned(state.view_deg, 180, 2),
        17: klv_unsigned(state.vertical_view_deg, 180, 2),
        18: klv_unsigned(state.pan_deg % 360, 360, 4),
        19: klv_signed(state.pitch_deg, 180, 4),
        20: klv_unsigned(0, 360, 4),
        25: klv_unsigned(state.ground_m + 900, 19_900, 2),
    }


def klv_unsigned(value: float, most: float, size: int) -> bytes:
    return round(value / most * (256**size - 1)).to_bytes(size)


def klv_signed(value: float, most: float, size: int) -> bytes:
    return round(value / most * (256**size // 2 - 1)).to_bytes(size, signed=True)


def klv_packet(items: Mapping[int, bytes]) -> bytes:
    """Wraps items, whose tags are under 128, in the key, the length and the checksum."""
    body = b"".join(bytes([tag]) + _ber_length(len(data)) + data for tag, data in items.items())
    packet = _KLV_KEY + _ber_length(len(body) + 4) + body + b"\1\2"
    total = sum(byte << 8 * (1 - index % 2) for index, byte in enumerate(packet))
    return packet + (total % 2**16).to_bytes(2)


def _ber_length(length: int) -> bytes:
    return bytes([length]) if length < 128 else b"\x82" + length.to_bytes(2)


def encode_mavlink(state: AircraftState, boot_s: float, system: int = 1) -> list[bytes]:
    """Returns the frames of a heartbeat, the field of view, the gimbal and the position, to be sent
    in one datagram or several. `boot_s` is the time since the aircraft was switched on."""
    boot_ms = round(boot_s * 1000)
    half_pan, half_pitch = math.radians(state.pan_deg) / 2, math.radians(state.pitch_deg) / 2
    quaternion = (
        math.cos(half_pan) * math.cos(half_pitch),
        -math.sin(half_pan) * math.sin(half_pitch),
        math.cos(half_pan) * math.sin(half_pitch),
        math.sin(half_pan) * math.cos(half_pitch),
    )
    view_deg = state.view_deg, state.vertical_view_deg
    place = round(state.lat * 1e7), round(state.lon * 1e7)
    heights_mm = round((state.ground_m + state.height_m) * 1000), round(state.height_m * 1000)
    heading = round(state.heading_deg * 100) % 36_000
    heartbeat = struct.pack("<I5B", 0, _QUADROTOR, _ARDUPILOT, 0, _ACTIVE, 3)
    view = struct.pack("<I6i6f", boot_ms, *[_UNKNOWN] * 6, *[math.nan] * 4, *view_deg)
    gimbal = struct.pack("<I4f16xH", boot_ms, *quaternion, _LEVEL_AND_FROM_NOSE)
    position = struct.pack("<I4i6xH", boot_ms, *place, *heights_mm, heading)
    return [
        mavlink_frame(0, heartbeat, system),
        mavlink_frame(271, view, system, _CAMERA),
        mavlink_frame(285, gimbal, system, _GIMBAL),
        mavlink_frame(33, position, system),
    ]


def mavlink_frame(
    message_id: int, payload: bytes, system: int = 1, component: int = 1, version: int = 2
) -> bytes:
    if version == 1:
        frame = bytes([0xFE, len(payload), 0, system, component, message_id]) + payload
    else:
        payload = payload.rstrip(b"\0") or b"\0"
        header = bytes([0xFD, len(payload), 0, 0, 0, system, component])
        frame = header + message_id.to_bytes(3, "little") + payload
    crc = 0xFFFF
    for byte in (*frame[1:], _CRC_EXTRAS[message_id]):
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x8408 if crc & 1 else 0)
    return frame + crc.to_bytes(2, "little")
