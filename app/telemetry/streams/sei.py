"""Decodes the telemetry that DJI's enterprise aircraft put in each frame of H.264 or H.265.

It is an SEI message of type 245, which holds either binary records or JSON. The layout follows
DJI's own parser, in dji-sdk/Cloud-API-2.
"""

import contextlib
import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from app.telemetry.lenses import focal_35mm_of_sensor
from app.telemetry.samples import blank, sample_of
from app.telemetry.streams.attitude import dji_attitude
from app.telemetry.streams.held import Held
from app.telemetry.wgs84 import moved

MAX_NAL_BYTES = 65_536
_DJI_MESSAGE = 245
_POSE_TAG, _LENS_TAG = 4, 10
_RECORD_HEADER, _LENS = struct.Struct("<HH"), struct.Struct("<x3I")
_POSE_START, _POSE_REST = struct.Struct("<B2x3i3H"), struct.Struct("<3H3i")
_INCREMENTAL = 0x10
_LOW_WORDS_LAST_S = 1.0  # they repeat every 65 m, so they tell a move of under 32 m

_Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
_Word = Annotated[int, msgspec.Meta(ge=0, lt=2**16)]


class _JsonLens(msgspec.Struct, frozen=True):
    image_width: _Int32 = 0
    image_height: _Int32 = 0
    lens_focal_length: _Int32 = 0


class _JsonForm(msgspec.Struct):
    cam_yaw: _Int32
    cam_pitch: _Int32
    cam_roll: _Int32
    camera_pos_low: tuple[_Word, _Word, _Word]
    camera_pos_high: tuple[_Word, _Word, _Word]
    gnd_alt: _Int32
    gnd_lat: _Int32 = 0
    gnd_lng: _Int32 = 0
    cam_fov: _JsonLens = _JsonLens()


class _Place(NamedTuple):
    offset_mm: Sequence[int]
    """The camera's north and east of the origin, and its depth below sea level."""
    origin: Sequence[int]
    """The latitude, longitude and depth of the take-off point, as they are sent."""


class SeiDecoder:
    """Decodes the frames of one video stream."""

    def __init__(self) -> None:
        self._place = Held[_Place | None](None, _LOW_WORDS_LAST_S)
        self._focal_35mm = Held(math.nan)

    def decode(self, nals: Iterable[bytes], codec: str, time_s: float) -> np.ndarray:
        """Takes one frame's NAL units, without start codes, and returns its sample if it has one.
        The codec is `h264` or `hevc`."""
        angles = None
        for payload in filter(None, (_dji_payload(nal, codec) for nal in nals)):
            read = self._read_json if payload.startswith(b"{") else self._read_records
            angles = read(payload, time_s) or angles
        if not angles:
            return blank(0)
        # They turn a frame whose axes are the picture's right, its down, and the line of sight.
        first_deg, second_deg, third_deg = (each / 1e7 for each in angles)
        attitude = dji_attitude(first_deg - 90, third_deg - 90, -second_deg)
        return sample_of(
            time_s,
            focal_35mm=self._focal_35mm.at(time_s),
            **attitude._asdict(),
            **_position(self._place.at(time_s)),
        )

    def _read_json(self, payload: bytes, time_s: float) -> Sequence[int] | None:
        try:
            form = msgspec.json.decode(payload[: payload.rfind(b"}") + 1], type=_JsonForm)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None
        offset_mm = _joined(form.camera_pos_low, form.camera_pos_high)
        self._place.set(_Place(offset_mm, (form.gnd_lat, form.gnd_lng, form.gnd_alt)), time_s)
        self._focal_35mm.set(focal_35mm_of_sensor(*msgspec.structs.astuple(form.cam_fov)), time_s)
        return form.cam_yaw, form.cam_pitch, form.cam_roll

    def _read_records(self, payload: bytes, time_s: float) -> Sequence[int] | None:
        angles = None
        for tag, value in _records(payload):
            with contextlib.suppress(struct.error):  # the record is too short
                if tag == _LENS_TAG:
                    self._focal_35mm.set(focal_35mm_of_sensor(*_LENS.unpack_from(value)), time_s)
                elif tag == _POSE_TAG:
                    angles = self._read_pose(value, time_s)
        return angles

    def _read_pose(self, record: bytes, time_s: float) -> Sequence[int]:
        flags, *numbers = _POSE_START.unpack_from(record)
        angles, low_words = numbers[:3], numbers[3:]
        if not flags & _INCREMENTAL:
            rest = _POSE_REST.unpack_from(record, _POSE_START.size)
            self._place.set(_Place(_joined(low_words, rest[:3]), rest[3:]), time_s)
        elif last := self._place.at(time_s):
            pairs = zip(last.offset_mm, low_words, strict=True)
            nearest_mm = [mm + (low - mm + 2**15) % 2**16 - 2**15 for mm, low in pairs]
            self._place.set(_Place(nearest_mm, last.origin), time_s)
        return angles


def _dji_payload(nal: bytes, codec: str) -> bytes:
    """Returns the payload of DJI's message in a NAL unit, or nothing if it has none."""
    if not 2 < len(nal) <= MAX_NAL_BYTES:
        return b""
    if codec == "h264":
        is_sei, at = nal[0] & 0x1F == 6, 1
    else:
        is_sei, at = nal[0] >> 1 & 0x3F in (39, 40), 2
    data = nal.replace(b"\0\0\3", b"\0\0") if is_sei else b""
    while at < len(data):
        message_type, at = _sei_number(data, at)
        size, at = _sei_number(data, at)
        if message_type == _DJI_MESSAGE:
            # DJI counts the escape bytes in the size, so a few spare bytes may follow the payload.
            return data[at : at + size]
        at += size
    return b""


def _sei_number(data: bytes, start: int) -> tuple[int, int]:
    """Reads a sum of bytes that ends with the first under 255, and returns where it ends too."""
    end = start + 1
    while data[end - 1 : end] == b"\xff":
        end += 1
    return sum(data[start:end]), end


def _records(payload: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + _RECORD_HEADER.size <= len(payload):
        tag, length = _RECORD_HEADER.unpack_from(payload, at)
        at += _RECORD_HEADER.size + length
        if not tag or at > len(payload):
            return
        yield tag, payload[at - length : at]


def _joined(low_words: Sequence[int], high_words: Sequence[int]) -> list[int]:
    pairs = zip(low_words, high_words, strict=True)
    return [((high << 16 | low) + 2**31) % 2**32 - 2**31 for low, high in pairs]


def _position(place: _Place | None) -> dict[str, float]:
    if not place:
        return {}
    (north_mm, east_mm, down_mm), (lat_units, lon_units, origin_down_mm) = place
    fields = {"height_m": (origin_down_mm - down_mm) / 1000, "altitude_m": -down_mm / 1000}
    if lat_units or lon_units:  # or else there is no GPS fix
        offset_m = complex(east_mm, north_mm) / 1000
        lat, lon = moved(lat_units * 180 / 2**32, lon_units * 360 / 2**32, offset_m)
        fields |= {"lat": float(lat), "lon": float(lon)}
    return fields
