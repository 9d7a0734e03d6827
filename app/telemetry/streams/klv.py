"""Decodes MISB ST 0601, the KLV metadata that travels beside the video in MPEG-TS."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.telemetry.lenses import focal_35mm_of_view
from app.telemetry.samples import blank, sample_of
from app.telemetry.streams.attitude import Attitude, attitude_of, rotation
from app.telemetry.streams.held import Held

KEY = bytes.fromhex("060E2B34020B01010E01030101000000")
MAX_PACKET_BYTES = 65_536
_CHECKSUM_ITEM, _TIME_TAG = b"\1\2", 2
_POSITION_LASTS_S = 2.5  # it is sent to 5 mm, so that of a real aircraft never stays unchanged
_LOWEST_M = -900


class _Item(NamedTuple):
    """An integer that is mapped onto a range. It is signed if the range is symmetric about 0."""

    name: str
    size: int
    low: float
    high: float
    if_absent: float = math.nan

    def value_of(self, data: bytes) -> float:
        """Returns NaN for an empty item or the lowest signed integer, which both mean unknown."""
        if len(data) != self.size:
            return math.nan
        if self.low != -self.high:
            return self.low + (self.high - self.low) * int.from_bytes(data) / (256**self.size - 1)
        share = int.from_bytes(data, signed=True) / (256**self.size // 2 - 1)
        return self.high * share if share >= -1 else math.nan


# Senders with a stabilised camera often leave out the airframe's tilt, and most leave out the roll.
_ITEMS = {
    5: _Item("heading", 2, 0, 360),
    6: _Item("pitch", 2, -20, 20, if_absent=0),
    7: _Item("roll", 2, -50, 50, if_absent=0),
    13: _Item("lat", 4, -90, 90),
    14: _Item("lon", 4, -180, 180),
    15: _Item("altitude", 2, _LOWEST_M, 19_000),
    16: _Item("view_across", 2, 0, 180),
    17: _Item("view_down", 2, 0, 180),
    18: _Item("sensor_azimuth", 4, 0, 360),
    19: _Item("sensor_elevation", 4, -180, 180),
    20: _Item("sensor_roll", 4, 0, 360, if_absent=0),
    21: _Item("slant_range", 4, 0, 5e6),
    25: _Item("centre_altitude", 2, _LOWEST_M, 19_000),
    56: _Item("ground_speed", 1, 0, 255),
    75: _Item("ellipsoid_height", 2, _LOWEST_M, 19_000),
    78: _Item("centre_ellipsoid_height", 2, _LOWEST_M, 19_000),
    90: _Item("full_pitch", 4, -90, 90),
    91: _Item("full_roll", 4, -90, 90),
}


class KlvDecoder:
    """Decodes one stream of packets, which may be cut into pieces anywhere.

    The standard has no height above take-off. So a sample's `height_m` is above the ground in the
    middle of the picture, and its `clock_s` is in UTC.
    """

    def __init__(self) -> None:
        self._pending = b""
        self._held = {tag: Held(item.if_absent) for tag, item in _ITEMS.items()}
        self._has_position = Held(False, _POSITION_LASTS_S)
        self.damaged = 0
        """How many packets were cut off, or failed their checksum."""

    def decode(self, data: bytes, time_s: float) -> np.ndarray:
        """Returns a sample for each packet that these bytes complete, all at `time_s`."""
        samples = [self._sample(items, time_s) for items in self._packets(data)]
        return np.concatenate([blank(0), *samples])

    def _packets(self, data: bytes) -> Iterator[dict[int, bytes]]:
        # Splitting at every key means that a damaged length cannot swallow the packets after it.
        stream = self._pending + data
        bodies, self._pending = stream.split(KEY)[1:], stream[1 - len(KEY) :]
        for number, body in enumerate(bodies, 1):
            length, start = _ber_length(body, 0)
            end = start + length
            if number == len(bodies) and len(body) < end <= MAX_PACKET_BYTES:
                self._pending = KEY + body
            elif end <= min(len(body), MAX_PACKET_BYTES) and _sums_up(KEY + body[:end]):
                yield dict(_items(body[start:end]))
            else:
                self.damaged += 1

    def _sample(self, items: dict[int, bytes], time_s: float) -> np.ndarray:
        for tag in items.keys() & _ITEMS.keys():
            self._held[tag].set(_ITEMS[tag].value_of(items[tag]), time_s)
            if _ITEMS[tag].name in ("lat", "lon"):
                self._has_position.set(True, time_s)
        now = {item.name: self._held[tag].at(time_s) for tag, item in _ITEMS.items()}
        attitude, timestamp = _attitude(now), items.get(_TIME_TAG, b"")
        return sample_of(
            time_s,
            clock_s=int.from_bytes(timestamp) / 1e6 if len(timestamp) == 8 else math.nan,
            lat=now["lat"] if self._has_position.at(time_s) else math.nan,
            lon=now["lon"],
            height_m=_height_m(now, attitude.pitch_deg),
            altitude_m=_first_known(now["altitude"], now["ellipsoid_height"]),
            speed_m_s=now["ground_speed"],
            heading_deg=now["heading"],
            focal_35mm=focal_35mm_of_view(now["view_across"], now["view_down"]),
            **attitude._asdict(),
        )


def _attitude(now: dict[str, float]) -> Attitude:
    """Adds the sensor's angles, which are relative to the airframe, to those of the airframe."""
    pitch_deg, roll_deg = (_first_known(now[f"full_{n}"], now[n]) for n in ("pitch", "roll"))
    sensor = rotation(now["sensor_azimuth"], now["sensor_elevation"], now["sensor_roll"])
    from_nose = attitude_of(rotation(0, pitch_deg, roll_deg) @ sensor)
    return from_nose._replace(yaw_deg=from_nose.yaw_deg + now["heading"])


def _height_m(now: dict[str, float], pitch_deg: float) -> float:
    """Returns the height above the middle of the picture. Sea level and the ellipsoid are up to
    100 m apart, so one is never subtracted from the other."""
    for name in ("altitude", "ellipsoid_height"):
        sensor_m, centre_m = now[name], now[f"centre_{name}"]
        if sensor_m > _LOWEST_M and centre_m > _LOWEST_M:  # a field of zeros was never filled in
            return sensor_m - centre_m
    height_m = now["slant_range"] * math.sin(math.radians(-pitch_deg))
    return height_m if height_m > 0 else math.nan


def _first_known(preferred: float, other: float) -> float:
    return other if math.isnan(preferred) else preferred


def _sums_up(packet: bytes) -> bool:
    """Checks the last item, which is the sum of all the 16-bit words before its value."""
    summed = packet[:-2]
    checksum = (sum(summed[::2]) * 256 + sum(summed[1::2])) % 2**16
    return packet.endswith(_CHECKSUM_ITEM + checksum.to_bytes(2))


def _ber_length(data: bytes, at: int) -> tuple[int, int]:
    """Returns the length that is written at that offset, and the offset after it."""
    first = int.from_bytes(data[at : at + 1])
    if first < 0x80:
        return first, at + 1
    end = at + 1 + first - 0x80
    return int.from_bytes(data[at + 1 : end]), end


def _items(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yields each item's tag and value, but not those of tags over 127, which are of no use."""
    at = 0
    while at < len(data):
        tag = data[at]
        while data[at : at + 1] >= b"\x80":  # the tag goes on in the next byte
            at += 1
        length, start = _ber_length(data, at + 1)
        at = start + length
        if tag < 0x80 and at <= len(data):
            yield tag, data[start:at]
