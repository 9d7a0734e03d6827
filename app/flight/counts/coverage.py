"""Measures how much of a line or zone was in examined pictures, and for how long."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.counting.sparseness import TOO_SPARSE, is_too_sparse
from app.flight.store.examination import ExaminedFrame
from app.flight.store.segments import Segment, segment_at
from app.flight.store.spans import Span, clock_text
from app.flight.store.true_time import Retiming, to_true_s
from app.registration.homography import project

BY_GPS = "placed by GPS alone"
_SAMPLE_POINTS = 100
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_NEGLIGIBLE_S = 0.005


@dataclass(frozen=True)
class CoverageSummary:
    """How well a line or zone was seen in one stretch of time, which is what its count rests on."""

    watched_s: float
    """How long any part of it was in examined pictures."""
    asked_s: float
    """How long the stretch is."""
    seen_share: float
    """The part of its length or area that was in view at some time."""
    mean_share: float
    """The part that was in view at once, on average over `watched_s`."""
    stills: int = 0
    """How many stills showed it, if no video did."""
    too_sparse: bool = False
    """Whether objects could not be followed from frame to frame. Then no count may be shown."""
    by_gps: bool = False
    """Whether the line or zone was placed by GPS alone."""

    @staticmethod
    def combined(parts: Sequence["CoverageSummary"], asked_s: float) -> "CoverageSummary":
        """Adds up several flights. Each counts by itself, so the one that saw least sets the
        share."""
        parts = [each for each in parts if each.watched_s]
        if not parts:
            return CoverageSummary(0, asked_s, 0, 0)
        watched_s = sum(each.watched_s for each in parts)
        return CoverageSummary(
            watched_s,
            asked_s,
            min(each.seen_share for each in parts),
            sum(each.mean_share * each.watched_s for each in parts) / watched_s,
            sum(each.stills for each in parts) if all(each.stills for each in parts) else 0,
            any(each.too_sparse for each in parts),
            any(each.by_gps for each in parts),
        )

    @property
    def seen_percent(self) -> int:
        return percent(self.seen_share)

    @property
    def mean_percent(self) -> int:
        return percent(self.mean_share)

    @property
    def is_missing(self) -> bool:
        """Whether there is no count to show, which is not the same as a count of zero."""
        return self.too_sparse or not self.watched_s

    @property
    def is_whole(self) -> bool:
        """Whether all of it was seen, and in video all of the time."""
        if self.too_sparse or self.by_gps:
            return False
        if self.stills:
            return self.seen_percent == 100
        return self.mean_percent == 100 and self.asked_s - self.watched_s < 0.1

    def phrases(self) -> list[str]:
        """Says for the operator how long it was watched, and how much of it unless that was all."""
        if not self.watched_s:
            return ["never watched"]
        if self.too_sparse:
            return [TOO_SPARSE]
        if self.stills:
            phrases = [f"seen in {self.stills} still{'s' * (self.stills > 1)}"]
        else:
            phrases = [f"watched {_duration(self.watched_s)} of {_duration(self.asked_s)}"]
        if self.seen_percent < 100:
            phrases.append(f"only {self.seen_percent}% of it seen")
        if self.mean_percent < self.seen_percent:
            phrases.append(f"on average {self.mean_percent}% in view")
        if self.by_gps:
            phrases.append(BY_GPS)
        return phrases

    def __str__(self) -> str:
        return ", ".join(self.phrases())


@dataclass(frozen=True)
class Coverage:
    """When a line or zone was in view, with a row for each stretch that showed the same part of
    it."""

    spans_s: np.ndarray
    visible: np.ndarray
    """Which of the points that are spread evenly over the line or zone were in view."""
    still: np.ndarray
    tallies: np.ndarray
    """How well the objects near it were followed, as a TALLY record for each second."""
    by_gps: bool = False

    @property
    def spans(self) -> list[Span]:
        """The unbroken stretches in which any of it was in view."""
        starts_s, ends_s = self.spans_s.T
        is_break = starts_s[1:] - ends_s[:-1] > _NEGLIGIBLE_S
        starts_s, ends_s = (
            np.r_[starts_s[:1], starts_s[1:][is_break]],
            np.r_[ends_s[:-1][is_break], ends_s[-1:]],
        )
        return list(zip(starts_s.tolist(), ends_s.tolist(), strict=True))

    def within(self, window: Span, retimings: Sequence[Retiming] = ()) -> CoverageSummary:
        """Sums up the coverage in a window of flight time. With the flight's retimings, its
        lengths are in true seconds."""
        seconds = np.diff(to_true_s(retimings, self.spans_s.clip(*window)), axis=1)[:, 0]
        rows = seconds > 0
        asked_s = to_true_s(retimings, window[1]) - to_true_s(retimings, window[0])
        if seconds.sum() < _NEGLIGIBLE_S:
            return CoverageSummary(0, asked_s, 0, 0)
        tallied_s = self.tallies["time_s"]
        return CoverageSummary(
            float(seconds.sum()),
            asked_s,
            float(self.visible[rows].any(axis=0).mean()),
            float(np.average(self.visible[rows].mean(axis=1), weights=seconds[rows])),
            int(rows.sum()) if self.still[rows].all() else 0,
            is_too_sparse(self.tallies[(tallied_s > window[0] - 1) & (tallied_s < window[1])]),
            bool(self.by_gps),
        )


class CoverageBuilder:
    """Builds a Coverage from a flight's frames. Those under `bridge_s` apart are an unbroken
    watch."""

    def __init__(
        self,
        line_or_zone: LineOrZone,
        segments: Sequence[Segment],
        bridge_s: float,
        to_plane: np.ndarray,
    ) -> None:
        self._line_or_zone, self._segments, self._bridge_s = line_or_zone, segments, bridge_s
        # Clipping the shape to each frame with shapely takes three times as long as this.
        points = even_points(line_or_zone, to_plane)
        self._homogeneous_points = np.vstack([points.T, np.ones(len(points))])
        self._has_stills = any(each.still for each in segments)
        self._spans_s: list[list[float]] = []
        self._visible: list[bytes] = []
        self._still: list[bool] = []
        self._was_in_view = False

    def add(self, page: Sequence[ExaminedFrame], poses: np.ndarray) -> None:
        """Takes frames in order, each with the homography from its pixels to the shape's."""
        rows = np.linalg.inv(poses).swapaxes(0, 1).reshape(-1, 3)
        x, y, w = (rows @ self._homogeneous_points).reshape(3, len(page), -1)
        width, height = np.array([frame.size for frame in page]).T[..., None]
        in_frames = (w > 0) & (x >= 0) & (x <= width * w) & (y >= 0) & (y <= height * w)
        for frame, visible in zip(page, map(np.ndarray.tobytes, in_frames), strict=True):
            still = self._has_stills and segment_at(self._segments, frame.time_s).still
            # Nothing can be seen to cross a line in a still.
            in_view = any(visible) and not (still and self._line_or_zone.is_line)
            if in_view:
                self._extend(frame, visible, still)
            self._was_in_view = in_view and not still

    def build(self, tallies: np.ndarray) -> Coverage:
        point_count = self._homogeneous_points.shape[1]
        return Coverage(
            np.array(self._spans_s).reshape(-1, 2),
            np.frombuffer(b"".join(self._visible), bool).reshape(-1, point_count),
            np.array(self._still, bool),
            tallies,
            self._line_or_zone.by_gps,
        )

    def _extend(self, frame: ExaminedFrame, visible: bytes, still: bool) -> None:
        if self._was_in_view and not still and frame.time_s - self._spans_s[-1][1] < self._bridge_s:
            if visible == self._visible[-1]:
                self._spans_s[-1][1] = frame.end_s
                return
            self._spans_s[-1][1] = frame.time_s
        self._spans_s.append([frame.time_s, frame.end_s])
        self._visible.append(visible)
        self._still.append(still)


def even_points(line_or_zone: LineOrZone, to_plane: np.ndarray) -> np.ndarray:
    """Returns points in its own pixels that are evenly spread on a plane, such as the map."""
    if not (on_plane := line_or_zone.moved(to_plane, 0)):
        return spread_over(line_or_zone)
    return project(np.linalg.inv(to_plane), spread_over(on_plane))


def spread_over(line_or_zone: LineOrZone) -> np.ndarray:
    """Returns points that each stand for an equal part of a line's length or a zone's area."""
    corners = np.array(line_or_zone.points, float)
    if line_or_zone.is_line:
        steps = (np.arange(_SAMPLE_POINTS) + 0.5) / _SAMPLE_POINTS
        return corners[0] + steps[:, None] * (corners[1] - corners[0])
    # The lattice is made finer until enough of it falls inside, as a thin, slanting zone needs.
    for count in _SAMPLE_POINTS * 2 ** np.arange(1, 10):
        # A Fibonacci lattice has no rows or columns, which a frame's edge would pass all at once.
        index = np.arange(count) + 0.5
        lattice = np.column_stack([index / count, index * _GOLDEN_RATIO % 1])
        candidates = corners.min(axis=0) + lattice * np.ptp(corners, axis=0)
        inside = candidates[line_or_zone.contains(candidates)]
        if len(inside) >= _SAMPLE_POINTS:
            return inside
    return corners  # which lie on one line


def percent(share: float) -> int:
    """Rounds to a percentage, but never to 0 for something that was seen."""
    return max(round(100 * share), share > 0)


def _duration(seconds: float) -> str:
    return f"{round(seconds, 1):g} s" if seconds < 59.95 else clock_text(round(seconds))
