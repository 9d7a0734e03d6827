"""Turns the messages on a MAVLink link into the telemetry of one aircraft."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from app.telemetry.lenses import focal_35mm_of_view
from app.telemetry.samples import blank, sample_of
from app.telemetry.streams.attitude import Attitude, quaternion_attitude
from app.telemetry.streams.held import Held
from app.telemetry.streams.mavlink_frames import MAX_FRAME_BYTES, Kind, Message, messages_in

_GROUND_STATION_SYSTEM, _GROUND_STATION_COMPONENT = 255, 190
_GROUND_TYPES = (5, 6)  # an antenna tracker and a ground station
_NO_AUTOPILOT, _NO_FIX, _UNKNOWN_HEADING = 8, 1, 65535
_YAW_LOCK, _YAW_FROM_NOSE, _YAW_FROM_NORTH = 16, 32, 64
_FRESH_S, _STATUS_LASTS_S, _REPEATED_S = 1.0, 5.0, 0.15
_LONGEST_DELAY_S, _CLOCK_DRIFT = 5.0, 1.02
_REPLACED_AFTER_S = 30.0
_DEVICES = ("gimbal", "camera")


class MavlinkDecoder:
    """Decodes one link, whose frames may be cut into pieces anywhere. It never sends anything."""

    def __init__(self, system: int | None = None) -> None:
        """Follows the aircraft with that system id, or else the only one on the link."""
        self._system, self._pending = system, b""
        self._systems: dict[int, _System] = defaultdict(_System)
        self._last_position_s: dict[int, float] = {}

    @property
    def aircraft(self) -> list[int]:
        """The system ids of the vehicles that have sent positions."""
        return sorted(each for each in self._last_position_s if self._systems[each].is_vehicle)

    @property
    def is_ambiguous(self) -> bool:
        """Whether there are no samples because any of several aircraft could be the video's."""
        return self._system is None and len(self.aircraft) > 1

    def decode(self, data: bytes, time_s: float) -> np.ndarray:
        """Takes bytes that arrived at `time_s`, and returns a sample for each position in them.
        A position that the link held up gets the earlier time at which it should have come."""
        stream, end, samples = self._pending + data, 0, [blank(0)]
        for message in messages_in(stream):
            end = message.end
            if (sample := self.take(message, time_s)) is None:
                continue
            if message.system not in self.aircraft:
                self._forget_replaced_aircraft(time_s)
            self._last_position_s[message.system] = time_s
            if self._system in (None, message.system) and not self.is_ambiguous:
                samples.append(sample)
        self._pending = stream[end:][-MAX_FRAME_BYTES:]
        return np.concatenate(samples)

    def take(self, message: Message, time_s: float) -> np.ndarray | None:
        """Takes one message, and returns a sample if it is the position of any vehicle."""
        if message.system == _GROUND_STATION_SYSTEM:
            return None
        return self._systems[message.system].take(message, time_s)

    def is_vehicle(self, system: int) -> bool:
        return self._systems[system].is_vehicle

    def _forget_replaced_aircraft(self, time_s: float) -> None:
        """Forgets those that fell silent well before a new one was first heard."""
        heard = self._last_position_s.items()
        self._last_position_s = {i: s for i, s in heard if time_s - s < _REPLACED_AFTER_S}


class _Gimbal(NamedTuple):
    attitude: Attitude = Attitude()
    from_north: bool = False
    """Whether the yaw is measured from north, and not from the aircraft's nose."""


class _System:
    """What the components of one system have said lately."""

    def __init__(self) -> None:
        self._not_autopilots = {_GROUND_STATION_COMPONENT}
        self._navigator: int | None = None  # the component whose positions are used
        self._has_fix = Held(True, _STATUS_LASTS_S)
        self._yaw_deg = Held(math.nan, _FRESH_S)
        self._gimbal = Held(_Gimbal(), _FRESH_S)
        self._focal_35mm = Held(math.nan)
        self._senders = {name: Held[tuple[int, ...]]((), _STATUS_LASTS_S) for name in _DEVICES}
        self._boot_s = self._time_s = -math.inf
        self._gimbal_is_new = False

    @property
    def is_vehicle(self) -> bool:
        return self._navigator is not None and self._navigator not in self._not_autopilots

    def take(self, message: Message, time_s: float) -> np.ndarray | None:
        kind, values = message.kind, message.values
        if kind == Kind.HEARTBEAT:
            if values[0] in _GROUND_TYPES or values[1] == _NO_AUTOPILOT:
                self._not_autopilots.add(message.component)
        elif kind == Kind.CAMERA_FOV_STATUS:
            # Its quaternion and heights are not used: ArduPilot's versions differ on their meaning.
            if self._is_first_device("camera", (message.component, values[2]), time_s):
                self._focal_35mm.set(focal_35mm_of_view(*values[:2]), time_s)
        elif kind in (Kind.GPS_RAW_INT, Kind.ATTITUDE, Kind.GLOBAL_POSITION_INT):
            return self._take_navigation(message, time_s)
        elif math.isfinite((gimbal := _gimbal_of(message)).attitude.pitch_deg):
            device = values[-1] if kind == Kind.GIMBAL_DEVICE_ATTITUDE_STATUS else 0
            # The higher a message's id, the newer and the better defined it is.
            if self._is_first_device("gimbal", (-kind, message.component, device), time_s):
                self._gimbal.set(gimbal, time_s)
                self._gimbal_is_new = True
        return None

    def _is_first_device(self, name: str, sender: tuple[int, ...], time_s: float) -> bool:
        """Keeps to the lowest-numbered of several gimbals or cameras, so that they never mix."""
        if is_first := sender <= (self._senders[name].at(time_s) or sender):
            self._senders[name].set(sender, time_s)
        return is_first

    def _take_navigation(self, message: Message, time_s: float) -> np.ndarray | None:
        is_other = self.is_vehicle and message.component != self._navigator
        if is_other or message.component in self._not_autopilots:
            return None
        if message.kind == Kind.GPS_RAW_INT:
            # An autopilot that loses its fix goes on sending the last position, or a guess.
            self._has_fix.set(message.values[0] != _NO_FIX, time_s)
        elif message.kind == Kind.ATTITUDE:
            self._yaw_deg.set(math.degrees(message.values[0]), time_s)
        else:
            self._navigator = message.component
            return self._sample(message.values, time_s)
        return None

    def _sample(self, position: tuple[Any, ...], arrived_s: float) -> np.ndarray | None:
        boot_ms, lat, lon, altitude_mm, height_mm, north_cm_s, east_cm_s, heading = position
        if -_LONGEST_DELAY_S < (step_s := boot_ms / 1000 - self._boot_s) < 0:
            return None  # a later one has overtaken it
        due_s = self._time_s + step_s * _CLOCK_DRIFT
        is_held_up = step_s > 0 and 0 < arrived_s - due_s < _LONGEST_DELAY_S
        heading_deg = self._yaw_deg.at(arrived_s) if heading == _UNKNOWN_HEADING else heading / 100
        attitude = self._attitude(heading_deg, arrived_s)
        self._boot_s = boot_ms / 1000
        self._time_s = due_s if is_held_up else arrived_s
        return sample_of(
            self._time_s,
            lat=lat / 1e7 if self._has_fix.at(arrived_s) else math.nan,
            lon=lon / 1e7,
            height_m=height_mm / 1000,
            altitude_m=altitude_mm / 1000,
            speed_m_s=math.hypot(north_cm_s, east_cm_s) / 100,
            heading_deg=heading_deg,
            focal_35mm=self._focal_35mm.at(arrived_s),
            **attitude._asdict(),
        )

    def _attitude(self, heading_deg: float, time_s: float) -> Attitude:
        """Returns the gimbal's attitude only if it is new. To repeat that of a slow sender would
        make a pan into steps, whereas a gap is interpolated."""
        is_new, self._gimbal_is_new = self._gimbal_is_new, False
        if not (is_new or time_s - self._gimbal.heard_s < _REPEATED_S):
            return Attitude()
        attitude, from_north = self._gimbal.at(time_s)
        return attitude._replace(yaw_deg=attitude.yaw_deg + (0 if from_north else heading_deg))


def _gimbal_of(message: Message) -> _Gimbal:
    if message.kind == Kind.GIMBAL_DEVICE_ATTITUDE_STATUS:
        *quaternion, flags, _ = message.values
        from_north = flags & (_YAW_FROM_NORTH | _YAW_LOCK) and not flags & _YAW_FROM_NOSE
        return _Gimbal(quaternion_attitude(*quaternion), bool(from_north))
    if not any(message.values):  # an autopilot sends zeros for a mount that it does not have
        return _Gimbal()
    if message.kind == Kind.MOUNT_STATUS:
        pitch_deg, roll_deg, yaw_deg = (each / 100 for each in message.values)
        return _Gimbal(Attitude(yaw_deg, pitch_deg, roll_deg))
    # A gimbal has no compass, so its yaw from the nose is the better one.
    roll_deg, pitch_deg, yaw_deg, from_north_deg = message.values
    if math.isnan(yaw_deg):
        return _Gimbal(Attitude(from_north_deg or math.nan, pitch_deg, roll_deg), from_north=True)
    return _Gimbal(Attitude(yaw_deg, pitch_deg, roll_deg))
