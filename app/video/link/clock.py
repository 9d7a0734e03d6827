"""Gives a live feed timestamps that only go forwards, through every fault and reconnection.

The steps between the sender's timestamps are used while they are believable, as they are steadier
than the network. Otherwise a frame is timed by its arrival.
"""

from dataclasses import dataclass
from fractions import Fraction

from app.video.link.nals import AccessUnit
from app.video.link.protocol import Packet

TICK = Fraction(1, 90_000)
_SHORTEST_STEP_S = 1 / 130  # quicker is a wrong rate, such as 192 for 24
_LEAST_STEP_S = 0.002
_JUMP_S = 1.0
_ASLEEP_S = 5.0  # a jump in the wall clock that shows sleep; less may be the clock being set
_SETTLING_S = 1.0  # a server may begin with a burst of what it had kept
_DRIFT_S = 0.5
_LEAST_REAL_TIME_FRAMES = 4
_STEADY_S = (0.008, 0.3)  # between two pictures that were neither queued nor held up


@dataclass(frozen=True)
class TimestampedUnit:
    """An access unit with its presentation and decoding times on the feed's own clock."""

    access_unit: AccessUnit
    pts_s: float
    dts_s: float
    arrived_s: float
    """This is when it was received, by `time.monotonic()`."""
    is_continuous: bool
    """This is false for the first access unit of a connection."""


class StreamClock:
    def __init__(self) -> None:
        self._dts_s = self._latest_s = 0.0
        self._arrived_s: float | None = None
        self._wall_s = 0.0
        self._sent_s: float | None = None
        self._connected_s: float | None = None
        self._lag_s = 0.0
        self._real_time_frames = 0
        self.settled_lag_s: float | None = None
        """What to subtract from `time.monotonic()` to get the time of a frame that arrives then."""

    def reconnect(self) -> None:
        self._sent_s = self._connected_s = None

    def stamp(
        self, packet: Packet, access_unit: AccessUnit, arrived_s: float, wall_s: float
    ) -> TimestampedUnit:
        """Times an access unit. Both arrival times are needed: `time.monotonic` and `time.time`."""
        sent_s = packet.pts_s if packet.dts_s is None else packet.dts_s
        waited_s = 0 if self._arrived_s is None else arrived_s - self._arrived_s
        if wall_s - self._wall_s > waited_s + _ASLEEP_S:  # UDP has no connection to break meanwhile
            self.reconnect()
        is_continuous = self._connected_s is not None
        if self._connected_s is None:
            self._connected_s = arrived_s
            if self._arrived_s is not None:  # the monotonic clock stands still in a sleeping laptop
                outage_s = max(waited_s, wall_s - self._wall_s)
                self._dts_s = max(self._dts_s + outage_s, self._latest_s + 0.05)
        else:
            self._dts_s += self._step(sent_s, arrived_s, waited_s)
        if arrived_s - self._connected_s < _SETTLING_S:
            lag_s = arrived_s - self._dts_s
            self._lag_s = min(self._lag_s, lag_s) if is_continuous else lag_s
        else:
            self.settled_lag_s = self._lag_s
        self._sent_s, self._arrived_s, self._wall_s = sent_s, arrived_s, wall_s
        reorder_delay_s = 0 if packet.pts_s is None or sent_s is None else packet.pts_s - sent_s
        pts_s = self._dts_s + (reorder_delay_s if 0 <= reorder_delay_s < _JUMP_S else 0)
        self._latest_s = max(self._latest_s, pts_s)
        pts_s, dts_s = _rounded_to_ticks(pts_s), _rounded_to_ticks(self._dts_s)
        return TimestampedUnit(access_unit, pts_s, dts_s, arrived_s, is_continuous)

    def _step(self, sent_s: float | None, arrived_s: float, waited_s: float) -> float:
        """Returns how far to advance the clock: the sender's step if believable, else the wait."""
        step_s = None if sent_s is None or self._sent_s is None else sent_s - self._sent_s
        behind_s = arrived_s - self._dts_s - self._lag_s
        # After a stall the queue comes in a burst, and only then the leap over what was lost.
        if step_s is None or not _SHORTEST_STEP_S <= step_s <= max(waited_s, behind_s) + _JUMP_S:
            return max(waited_s, _LEAST_STEP_S)
        drift_s = behind_s - step_s
        settled = arrived_s - (self._connected_s or 0) >= _SETTLING_S
        steady = settled and _STEADY_S[0] < waited_s < _STEADY_S[1]
        in_real_time = steady and waited_s > 0.7 * step_s
        self._real_time_frames = self._real_time_frames + 1 if in_real_time else 0
        if drift_s > _JUMP_S and self._real_time_frames >= _LEAST_REAL_TIME_FRAMES:
            return behind_s  # the sender counts frames, so its timestamps hide its own pause
        if steady and abs(drift_s) > _DRIFT_S and drift_s <= _JUMP_S:
            return step_s * (2 if drift_s > 0 else 0.5)  # the sender's clock runs slow or fast
        return step_s


def _rounded_to_ticks(time_s: float) -> float:
    return float(round(time_s / TICK) * TICK)
