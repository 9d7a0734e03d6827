"""Decodes `djmd`, the track of protobuf messages in the videos of DJI's newer aircraft.

DJI publishes no schemas. The field numbers follow ExifTool's `DJI.pm`, the `dvtm_library.proto` of
AdrianEddy/telemetry-parser, and klaxalk/modelforge.
"""

import math
import struct
from typing import Literal, NamedTuple

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from app.telemetry.samples import blank, sample_of

_VARINT, _DOUBLE, _BYTES, _FLOAT = 0, 1, 2, 5  # protobuf's wire types
_GPS_INVALID, _IN_DEGREES = 1, 1


class _Layout(NamedTuple):
    """Where one aircraft's schema has things, within a frame's message."""

    aircraft: int = 3
    gimbal: tuple[int, int] | None = (4, 3)
    yaw: Literal["aircraft", "gimbal", "either"] = "aircraft"
    """Most gimbals cannot pan, and their own yaw is up to 49 degrees out."""
    always_degrees: bool = False
    lead_s: float = 0
    """How long before its picture a record is written."""
    zoom: tuple[int, int] | None = None


_LAYOUTS = {
    **dict.fromkeys(("Mini4_Pro", "Air3", "Air3s", "wm261", "wa345e"), _Layout()),
    **dict.fromkeys(("AVATA2", "dji_neo"), _Layout(aircraft=4, gimbal=None)),
    "wm265e": _Layout(zoom=(2, 6)),
    "pm320": _Layout(yaw="either", zoom=(2, 6)),
    "Mavic4": _Layout(yaw="gimbal", always_degrees=True),
    "Mini5Pro": _Layout(gimbal=None, always_degrees=True),
    "NEO2": _Layout(aircraft=4, gimbal=(5, 2), always_degrees=True, lead_s=0.7),
}


class _Message:
    """A protobuf message that is read with no schema. An absent number is 0."""

    def __init__(self, data: bytes) -> None:
        unknown = UnknownFieldSet(Empty.FromString(data))
        fields = (unknown[index] for index in range(len(unknown)))
        self._fields = {(each.field_number, each.wire_type): each.data for each in fields}

    def __contains__(self, number: int) -> bool:
        return (number, _BYTES) in self._fields

    def data(self, number: int) -> bytes:
        return bytes(self._fields.get((number, _BYTES), b""))

    def child(self, number: int, *deeper: int) -> "_Message":
        child = _Message(self.data(number))
        return child.child(*deeper) if deeper else child

    def integer(self, number: int) -> int:
        return int((self._fields.get((number, _VARINT), 0) + 2**31) % 2**32 - 2**31)

    def single(self, number: int) -> float:
        return float(*struct.unpack(">f", self._fields.get((number, _FLOAT), 0).to_bytes(4)))

    def double(self, number: int) -> float:
        return float(*struct.unpack(">d", self._fields.get((number, _DOUBLE), 0).to_bytes(8)))


class DjmdDecoder:
    """Decodes one track, whose first packet names its schema."""

    def __init__(self) -> None:
        self.schema = ""
        """A name such as `Mini4_Pro`, once a packet has given it."""
        self.damaged = 0
        """How many packets were not protobuf."""

    @property
    def knows_schema(self) -> bool:
        return self.schema in _LAYOUTS

    def decode(self, packet: bytes, time_s: float) -> np.ndarray:
        """Takes one frame's packet, and returns its sample if it has one."""
        try:
            message = _Message(packet)
            name = message.child(1, 1).data(1).decode("ascii", "replace")
            if name.startswith("dvtm_"):
                self.schema = name.removeprefix("dvtm_").removesuffix(".proto")
            if layout := _LAYOUTS.get(self.schema):
                return sample_of(time_s + layout.lead_s, **_fields(message.child(3), layout))
        except DecodeError:
            self.damaged += 1
        return blank(0)


def _fields(frame: _Message, layout: _Layout) -> dict[str, float]:
    aircraft, fields = frame.child(layout.aircraft), {}
    if 3 in aircraft:
        fields["heading_deg"] = aircraft.child(3).integer(3) / 10
    if 4 in aircraft and (gps := aircraft.child(4)).integer(3) != _GPS_INVALID:
        place = gps.child(1)
        in_degrees = layout.always_degrees or place.integer(1) == _IN_DEGREES
        unit_deg = 1 if in_degrees else math.degrees(1)
        fields["lat"], fields["lon"] = place.double(2) * unit_deg, place.double(3) * unit_deg
        fields["altitude_m"] = gps.integer(2) / 1000
    if 5 in aircraft:
        fields["height_m"] = aircraft.child(5).single(1) / 1000
    if layout.zoom:
        fields["zoom"] = frame.child(*layout.zoom).single(1)
    if layout.gimbal and layout.gimbal[1] in (gimbal := frame.child(layout.gimbal[0])):
        angles, heading_deg = gimbal.child(layout.gimbal[1]), fields.get("heading_deg", math.nan)
        fields["pitch_deg"], fields["roll_deg"] = angles.integer(1) / 10, angles.integer(2) / 10
        fields["yaw_deg"] = heading_deg if layout.yaw == "aircraft" else angles.integer(3) / 10
        if layout.yaw == "either":  # it can pan, so the picture's motion will decide
            fields["rival_yaw_deg"] = heading_deg
    return fields
