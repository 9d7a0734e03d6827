"""Gives a feed's pictures times that only go forwards, through every fault and reconnection.

The sender's steps are used while they are believable, as they are steadier than the network.
Otherwise a picture is stamped by when it arrived.
"""

from dataclasses import dataclass
from fractions import Fraction

from app.video.link.nals import Coded
from app.video.link.protocol import Piece

TICK = Fraction(1, 90_000)
_SHORTEST_STEP_S = 1 / 130  # quicker is a wrong rate, such as 192 for 24
_LEAST_STEP_S = 0.002
_LEAP_S = 1.0
_ASLEEP_S = 5.0  # less may be the computer setting its clock
_SETTLING_S = 1.0  # a server may begin with a burst of what it had kept
_DRIFT_S = 0.5
_UNHURRIED_PICTURES = 4
_STEADY_S = (0.008, 0.3)  # between two pictures that were neither queued nor held up


@dataclass(frozen=True)
class Stamped:
    coded: Coded
    pts_s: float
    dts_s: float
    arrived_s: float
    """`time.monotonic()`."""
    follows_on: bool
    """False for a connection's first."""


class StreamClock:
    def __init__(self) -> None:
        self._dts_s = self._latest_s = 0.0
        self._arrived_s: float | None = None
        self._wall_s = 0.0
        self._sent_s: float | None = None
        self._connected_s: float | None = None
        self._lag_s = 0.0
        self._unhurried = 0

    def reconnect(self) -> None:
        self._sent_s = self._connected_s = None

    def stamp(self, piece: Piece, coded: Coded, arrived_s: float, wall_s: float) -> Stamped:
        sent_s = piece.pts_s if piece.dts_s is None else piece.dts_s
        waited_s = 0 if self._arrived_s is None else arrived_s - self._arrived_s
        if wall_s - self._wall_s > waited_s + _ASLEEP_S:  # UDP has no connection to break meanwhile
            self.reconnect()
        follows_on = self._connected_s is not None
        if self._connected_s is None:
            self._connected_s = arrived_s
            if self._arrived_s is not None:  # the monotonic clock stands still in a sleeping laptop
                outage_s = max(waited_s, wall_s - self._wall_s)
                self._dts_s = max(self._dts_s + outage_s, self._latest_s + 0.05)
        else:
            self._dts_s += self._step(sent_s, arrived_s, waited_s)
        if arrived_s - self._connected_s < _SETTLING_S:
            lag_s = arrived_s - self._dts_s
            self._lag_s = min(self._lag_s, lag_s) if follows_on else lag_s
        self._sent_s, self._arrived_s, self._wall_s = sent_s, arrived_s, wall_s
        held_s = 0 if piece.pts_s is None or sent_s is None else piece.pts_s - sent_s
        pts_s = self._dts_s + (held_s if 0 <= held_s < _LEAP_S else 0)
        self._latest_s = max(self._latest_s, pts_s)
        return Stamped(coded, _in_ticks(pts_s), _in_ticks(self._dts_s), arrived_s, follows_on)

    def _step(self, sent_s: float | None, arrived_s: float, waited_s: float) -> float:
        step_s = None if sent_s is None or self._sent_s is None else sent_s - self._sent_s
        behind_s = arrived_s - self._dts_s - self._lag_s
        # After a stall the queue comes in a burst, and only then the leap over what was lost.
        if step_s is None or not _SHORTEST_STEP_S <= step_s <= max(waited_s, behind_s) + _LEAP_S:
            return max(waited_s, _LEAST_STEP_S)
        drift_s = behind_s - step_s
        settled = arrived_s - (self._connected_s or 0) >= _SETTLING_S
        steady = settled and _STEADY_S[0] < waited_s < _STEADY_S[1]
        self._unhurried = self._unhurried + 1 if steady and waited_s > 0.7 * step_s else 0
        if drift_s > _LEAP_S and self._unhurried >= _UNHURRIED_PICTURES:
            return behind_s  # it counts frames, and so knows nothing of the pause that it made
        if steady and abs(drift_s) > _DRIFT_S and drift_s <= _LEAP_S:
            return step_s * (2 if drift_s > 0 else 0.5)  # its clock runs at the wrong speed
        return step_s


def _in_ticks(time_s: float) -> float:
    return float(round(time_s / TICK) * TICK)
