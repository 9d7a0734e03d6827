"""Counts what stood in each zone on each day. Days are never added up.

The flights of one day are one visit. Each object on ground that several of them saw is counted by
only one: the flight that saw most of the zone.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from app.flight.comparing.own_stock import rows_left_out
from app.flight.comparing.stock import Stock as FlightStock
from app.flight.counts.counts import trace_lines_and_zones
from app.flight.counts.coverage import BY_GPS, even_points, percent
from app.flight.counts.traces import Trace
from app.flight.review.review import Review
from app.flight.sites.alignment import Alignment, align_flights
from app.flight.sites.placing import keyframes_near, layout_from
from app.flight.store.edits import Anchor
from app.geo.views import mesh_px
from app.registration.homography import centres, magnification, move_boxes, project, sides, within
from app.registration.keyframe_graph import FramePose
from app.system.threads.progress import OnProgress
from detector.errors import UserError

_SAME_SPOT = 0.4  # in lengths of the object: less than the width of a parking bay
_GOOD_LOOK_S = 1.0
_FRAME_STEP_S, _MOST_FRAMES = 0.25, 2000


class StockItem(NamedTuple):
    """An object that stood in a zone."""

    folder: Path
    row: int
    number: int
    anchor: Anchor
    """Its clearest view, and its class."""


@dataclass(frozen=True)
class Stock:
    """What stood in one zone on one day."""

    day: date
    zone: str
    items: tuple[StockItem, ...]
    seen_share: float
    """The part of the zone that some flight of the day saw."""
    flights: tuple[str, ...] = ()
    """The names of the flights that saw any of it."""
    repeats: tuple[StockItem, ...] = ()
    """What a flight found on ground that is counted from another."""
    by_gps: bool = False
    is_day_guessed: bool = False
    left_out: tuple[StockItem, ...] = ()
    """What was there, but had gone when its flight looked again or is a second count."""
    is_unchecked: bool = False
    """Whether the footage that would tell those from the stock could not be read."""
    countable: frozenset[str] = frozenset()
    """The classes that every one of the flights could count."""
    uncounted: tuple[str, ...] = ()
    """The other classes in the table that it is part of. `with_uncounted` fills it in."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(item.anchor.class_name for item in self.items)

    def count(self, class_name: str) -> int | None:
        """It is None, and not 0, if the zone was not seen or the class was not looked for."""
        count = self.counts[class_name]
        return count if count or (self.seen_share and class_name not in self.uncounted) else None

    @property
    def total(self) -> int | None:
        """It is None, and not 0, if none of the zone was seen."""
        return len(self.items) if self.seen_share else None

    @property
    def seen_percent(self) -> int:
        return percent(self.seen_share)

    @property
    def remarks(self) -> list[str]:
        """Says for the operator what keeps the count from being the whole truth."""
        if not self.seen_share:
            return ["not seen"]
        remarks = [f"only {self.seen_percent}% of it seen"] * (self.seen_percent < 100)
        remarks += [BY_GPS] * self.by_gps
        remarks += ["no footage, so traffic may be counted"] * self.is_unchecked
        if missing := [name for name in self.uncounted if not self.counts[name]]:
            remarks.append(f"not counted: {', '.join(missing)}")
        if partial := [name for name in self.uncounted if self.counts[name]]:
            remarks.append(f"not counted in every flight: {', '.join(partial)}")
        return remarks + ["the date is estimated"] * self.is_day_guessed


class ZoneInFlight:
    """What one flight saw of a zone. Its points are in the pixels that the zone was drawn in."""

    def __init__(self, objects: FlightStock, trace: Trace) -> None:
        self.objects, self.review, self.zone = objects, objects.review, trace.line_or_zone
        self.is_seen = trace.coverage.visible.any(axis=0)
        """Marks which of the zone's `even_points` were ever in view."""
        links = np.full((len(objects.frames), 3, 3), np.nan)
        for index in {each.frame for each in objects.standing}:
            frame = objects.frames[index]
            if (
                link := self.review.to_shape(self.zone, frame.time_s, frame.frame_pose)
            ) is not None:
                links[index] = link
        links = links[[each.frame for each in objects.standing]]
        boxes = move_boxes(links, np.reshape([each.xyxy for each in objects.standing], (-1, 4)))
        inside = self.zone.contains(centres(boxes))
        self.rows = np.array([each.row for each in objects.standing], int)[inside]
        self.points, self.lengths = centres(boxes[inside]), sides(boxes[inside]).max(axis=1)

    def item(self, row: int) -> StockItem:
        sightings = self.review.sightings
        folder = self.review.flight.folder
        return StockItem(folder, row, sightings.number(row), sightings.anchor(row))

    def looks_s(self, points: np.ndarray, margins: np.ndarray | float = 0) -> np.ndarray:
        """Returns how long each point was in view with that much ground around it. A
        still counts as a good look."""
        looks_s = np.zeros(len(points))
        for to_frame, size, length_s in self._frames:
            margins_px = margins * magnification(to_frame, points)
            looks_s += length_s * within(project(to_frame, points), size, margins_px[:, None])
        return looks_s

    @functools.cached_property
    def _frames(self) -> list[tuple[np.ndarray, tuple[int, int], float]]:
        """For some frames: the homography from the zone, the size, and the time it stands for."""
        review, flight = self.review, self.review.flight
        assert review.examination
        step_s = 0.01 if flight.has_stills else max(_FRAME_STEP_S, flight.duration_s / _MOST_FRAMES)
        return [
            (np.linalg.inv(link), frame.size, _GOOD_LOOK_S if flight.has_stills else step_s)
            for frame in review.examination.sample(step_s)
            if (link := review.to_shape(self.zone, frame.time_s, frame.frame_pose)) is not None
        ]


class StockTaker:
    """Takes the stock of zones over some flights. It aligns two flights only if it needs to."""

    def __init__(
        self, traced: Sequence[tuple[Review, Sequence[Trace]]], progress: OnProgress
    ) -> None:
        self._progress = progress
        self._alignments: dict[tuple[Review, Review], Alignment] = {}
        self._traces = {
            (review, each.line_or_zone.name): each
            for review, traces in traced
            for each in traces
            if not each.line_or_zone.is_line
        }
        objects = functools.cache(lambda review: FlightStock(review, progress))
        self._in_flight = functools.cache(
            lambda key: ZoneInFlight(objects(key[0]), self._traces[key])
        )
        self._left_out = functools.cache(lambda objects: _left_out_of(objects, progress))

    def stock(self, day: date, zone: str, among: Sequence[Review] = ()) -> Stock:
        """Returns a zone's stock from a day's flights, or else from the flights given."""
        reviews = among or [review for review, _ in self._traces if day_of(review) == day]
        keys = [(review, zone) for review in dict.fromkeys(reviews)]
        parts = [self._in_flight(key) for key in keys if key in self._traces]
        parts = [each for each in parts if each.is_seen.any()]
        parts.sort(key=lambda e: (e.is_seen.mean(), e.review.flight.facts.started), reverse=True)
        items, repeats, left_out = list[StockItem](), list[StockItem](), list[StockItem]()
        is_unchecked = False
        is_seen = parts[0].is_seen.copy() if parts else np.zeros(1, bool)
        for index, part in enumerate(parts):
            is_repeat = np.zeros(len(part.rows), bool)
            for earlier in parts[:index]:
                if (homography := self._between(part, earlier)) is None:
                    continue
                is_repeat |= _counted_already(part, earlier, homography)
                if earlier is parts[0]:
                    points = even_points(earlier.zone, earlier.review.shape_to_plane(earlier.zone))
                    is_seen |= part.looks_s(project(np.linalg.inv(homography), points)) > 0
            rows = part.rows[~is_repeat]
            unwanted = self._left_out(part.objects) if len(rows) else rows
            is_unchecked |= unwanted is None
            is_left_out = np.isin(rows, [] if unwanted is None else unwanted)
            items += map(part.item, rows[~is_left_out].tolist())
            left_out += map(part.item, rows[is_left_out].tolist())
            repeats += map(part.item, part.rows[is_repeat].tolist())
        facts = sorted((e.review.flight.facts for e in parts), key=lambda each: each.started)
        return Stock(
            day,
            zone,
            tuple(items),
            float(is_seen.mean()),
            tuple(each.name for each in facts),
            tuple(repeats),
            any(each.zone.by_gps for each in parts),
            any(each.clock_guessed for each in facts),
            tuple(left_out),
            is_unchecked,
            _countable_in([each.review for each in parts]),
        )

    def _between(self, part: ZoneInFlight, other: ZoneInFlight) -> np.ndarray | None:
        """Returns the homography from one flight's copy of a zone to another's, or None if they
        are in different places. If nothing relates the flights, the copies are taken to be one."""
        pair = part.review, other.review
        if pair not in self._alignments:
            self._alignments[pair] = align_flights(*pair, self._progress)
        alignment = self._alignments[pair]
        layout = layout_from(part.review, part.zone, alignment) if alignment.is_related else None
        if not layout:
            return _corner_to_corner(np.array(part.zone.points), np.array(other.zone.points))
        ground, pairs = alignment.second, [np.zeros((0, 4))]
        for row in keyframes_near(layout, ground).tolist():
            link = other.review.to_shape(other.zone, ground.times_s[row], FramePose(row))
            if link is not None:
                mesh = mesh_px(ground.sizes[row], 4, 4).reshape(-1, 2)
                pairs.append(np.hstack([project(layout.to_plane[row], mesh), project(link, mesh)]))
        points = np.vstack(pairs)
        from_plane = _fitted(*np.hsplit(points[np.isfinite(points).all(axis=1)], 2))
        return None if from_plane is None else from_plane @ part.review.shape_to_plane(part.zone)


def stock_by_day(reviews: Sequence[Review], progress: OnProgress) -> list[Stock]:
    """Returns each zone's stock on each day on which a flight has it, by zone and then by day."""
    traced = [(review, trace_lines_and_zones(review, progress)) for review in reviews]
    taker = StockTaker(traced, progress)
    keys = {
        (shape.name, day_of(review))
        for review in reviews
        for shape in review.lines_and_zones.values()
        if not shape.is_line
    }
    return with_uncounted([taker.stock(day, zone) for zone, day in sorted(keys)])


def with_uncounted(stocks: Sequence[Stock]) -> list[Stock]:
    """Marks the classes that some of the stocks hold, on the days that could not count them."""
    classes = classes_in(stocks)
    return [
        replace(each, uncounted=tuple(name for name in classes if name not in each.countable))
        for each in stocks
    ]


def classes_in(stocks: Sequence[Stock]) -> list[str]:
    return sorted({name for each in stocks for name in each.counts}, key=str.casefold)


def day_of(review: Review) -> date:
    return review.flight.facts.started.date()


def _countable_in(reviews: Sequence[Review]) -> frozenset[str]:
    """Returns the classes that are switched on in every flight, and that its model finds or the
    operator has marked in it."""
    classes = [
        frozenset([*review.examination.method.classes, *review.totals()]) - review.box_filter.hidden
        for review in reviews
        if review.examination
    ]
    return frozenset.intersection(*classes) if classes else frozenset()


def _left_out_of(objects: FlightStock, progress: OnProgress) -> np.ndarray | None:
    """Returns the rows of what is not stock, or None if the footage cannot be read."""
    try:
        return rows_left_out(objects, progress)
    except UserError:
        return None


def _counted_already(part: ZoneInFlight, other: ZoneInFlight, homography: np.ndarray) -> np.ndarray:
    """Marks a flight's objects that the other has on the same spot, or whose spot it saw well. So
    a car that was moved between two batteries is not counted twice either."""
    points = project(homography, part.points)
    lengths = part.lengths * magnification(homography, part.points)
    is_counted = other.zone.contains(points) & (other.looks_s(points, lengths) >= _GOOD_LOOK_S)
    apart = np.nan_to_num(cdist(points, other.points) / lengths[:, None], nan=1).clip(
        max=_SAME_SPOT
    )
    own, theirs = linear_sum_assignment(apart)
    is_counted[own[apart[own, theirs] < _SAME_SPOT]] = True
    return is_counted


def _corner_to_corner(corners: np.ndarray, others: np.ndarray) -> np.ndarray | None:
    """Returns the homography between two outlines, or between the boxes around them if their
    corners do not correspond."""
    if len(corners) == len(others) == 3:
        affine = cv2.getAffineTransform(corners.astype(np.float32), others.astype(np.float32))
        return np.vstack([affine, (0, 0, 1)])
    if len(corners) != len(others):
        corners, others = (
            each.min(axis=0) + mesh_px(np.ptp(each, axis=0), 2, 2).reshape(-1, 2)
            for each in (corners, others)
        )
    return _fitted(corners, others)


def _fitted(points: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
    """Fits a homography, with the sign that puts the points in front."""
    homography = cv2.findHomography(points, targets, cv2.LMEDS)[0] if len(points) >= 4 else None
    if homography is None:
        return None
    return homography / (homography[2] @ (*np.median(points, axis=0), 1))
