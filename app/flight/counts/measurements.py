"""Holds all that counting takes from a flight's boxes. Reading it is slow, and using it quick."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely

from app.counting.crossings import (
    EdgeCrossing,
    Presence,
    find_crossings,
    find_presences,
    without_returns,
)
from app.counting.hidden_crossings import find_hidden_crossings
from app.counting.lines_and_zones import LineOrZone
from app.counting.road_users import is_vehicle
from app.flight.counts.paths import Paths, read_paths
from app.flight.counts.snapshot import ReviewSnapshot, reference_frame
from app.flight.counts.speed_checks import is_sped_up, looks_tilted
from app.flight.counts.traces import Trace, trace_inputs
from app.flight.counts.views import View, known_distance
from app.flight.review.review import Review
from app.flight.store.embeddings import read_kinds
from app.flight.store.flight import Facts
from app.system.threads.progress import OnProgress

NO_SCALE = "there is no scale: give a known distance, or telemetry with height, lens and tilt"
SPED_UP = "things move too fast for the time and the scale to be true, as in a hyperlapse"
TILTED = (
    "the camera is tilted by an unknown angle, so the known distance holds only at a line that it "
    "crosses"
)
_KM_H_PER_M_S = 3.6
_SURE_SHARE = 0.6


class Events(NamedTuple):
    """What every sighting did at one line or zone, whether it counts or not. An owner is a row."""

    crossings: list[EdgeCrossing]
    speeds_km_h: list[float | None]
    presences: list[Presence]


@dataclass(frozen=True)
class Measurements:
    """Traces are enough for counting. The rest adds speeds, kinds and doubts about the class."""

    traces: Sequence[Trace]
    paths: Paths = field(default_factory=Paths)
    reference: View | None = None
    """The view of the reference frame."""
    views: Mapping[float, View] = field(default_factory=dict)
    """The view of each frame on which a line or zone was drawn, by its time."""
    looks: Mapping[int, list[tuple[str, str]]] = field(default_factory=dict)
    """The class and kind in each of the verifier's answers for a track, with the surest last."""
    no_speed_reason: str = NO_SCALE
    """Why some lines or all have no speeds, or an empty text if all do."""
    with_speeds: frozenset[LineOrZone] = frozenset()
    """The `geometry` of each line or zone that has them."""
    _events: dict[LineOrZone, tuple[bytes, Events]] = field(default_factory=dict)

    def events(self, snapshot: ReviewSnapshot, shape: LineOrZone, stays: np.ndarray) -> Events:
        """Finding these is most of the work of counting, so the last answer is kept. Only a merge,
        a split or a new name or layout of the lines can change it."""
        sightings = snapshot.sightings
        is_arm = shape.name in snapshot.inward
        may_turn = [is_arm and is_vehicle(name) for name in snapshot.class_names]
        basis = sightings.tracks["id"].tobytes() + sightings.track_rows.tobytes() + bytes(may_turn)
        basis += bytes([snapshot.is_inward(shape.name, True)])
        if (kept := self._events.get(shape)) and kept[0] == basis:
            return kept[1]
        rows = sightings.rows_of_tracks(stays["track"])
        stays, rows = stays[rows >= 0], rows[rows >= 0]
        if shape.is_line:
            crossings = _line_crossings(snapshot, shape, stays, rows, may_turn)
        else:
            crossings = find_crossings(shape, stays, rows)
        speeds = self._speeds_km_h(shape, crossings, snapshot.facts)
        events = Events(crossings, speeds, [] if shape.is_line else find_presences(stays, rows))
        self._events[shape] = basis, events
        return events

    def kinds(self, snapshot: ReviewSnapshot) -> list[str]:
        """Returns each sighting's kind, such as "van", or an empty text. The verifier's surest
        answer for its clearest track decides, and failing that one for another of its tracks."""
        sightings, names = snapshot.sightings, snapshot.class_names
        kinds, clearest = [""] * len(names), sightings.records["id"].tolist()
        rows = sightings.rows_of_tracks(np.array(list(self.looks), int)).tolist()
        for row, (track, answers) in zip(rows, self.looks.items(), strict=True):
            if row >= 0 and (track == clearest[row] or not kinds[row]):
                kinds[row] = dict(answers).get(names[row], kinds[row])
        return kinds

    def is_class_unsure(self, snapshot: ReviewSnapshot) -> np.ndarray:
        """Marks the unconfirmed sightings whose class many of the detector's boxes and the
        verifier's answers contradict. Each of the two has half the say."""
        sightings, names, votes = snapshot.sightings, snapshot.class_names, self.paths.votes
        class_ids = np.append(sightings.records["class_id"], -1)
        rows = sightings.rows_of_tracks(votes["track"])
        by_detector = _shares(
            rows, votes["class_id"] == class_ids[rows], votes["score"], len(names)
        )
        tracks = [track for track, answers in self.looks.items() for _ in answers]
        said = np.array([name for answers in self.looks.values() for name, _ in answers], str)
        rows = sightings.rows_of_tracks(np.array(tracks, int))
        agrees = said == np.array([*names, ""])[rows]
        by_verifier = _shares(rows, agrees, np.ones(len(rows)), len(names))
        share = np.where(np.isnan(by_verifier), by_detector, (by_detector + by_verifier) / 2)
        return (share < _SURE_SHARE) & ~snapshot.is_confirmed

    def _speeds_km_h(
        self, shape: LineOrZone, crossings: Sequence[EdgeCrossing], facts: Facts
    ) -> list[float | None]:
        if shape.geometry not in self.with_speeds:
            return [None] * len(crossings)
        view, times_s = self.views[shape.time_s], np.array([each.time_s for each in crossings])
        tracks = np.array([each.track for each in crossings], int)
        speeds = _KM_H_PER_M_S * self.paths.speeds(view, tracks, times_s, facts)
        speeds[np.array([each.is_hidden for each in crossings], bool)] = np.nan
        return np.where(np.isnan(speeds), np.array(None), speeds.round(1)).tolist()


def _line_crossings(
    snapshot: ReviewSnapshot,
    line: LineOrZone,
    stays: np.ndarray,
    rows: np.ndarray,
    may_turn: Sequence[bool],
) -> list[EdgeCrossing]:
    """Takes each stretch between long breaks by itself, since a sighting that was there before and
    after one may be two cars that waited on one spot."""
    stretches = np.searchsorted(snapshot.resumed_s, stays["first_s"], "right")
    forward_is_inward = snapshot.is_inward(line.name, True)
    crossings = []
    for stretch in np.unique(stretches):
        own = stays[stretches == stretch], rows[stretches == stretch]
        seen = without_returns(
            find_crossings(line, *own), may_turn.__getitem__, snapshot.facts.true_s
        )
        crossings += seen
        if any(may_turn):
            crossed = {(each.owner, each.direction) for each in seen}
            crossings += [
                each
                for each in find_hidden_crossings(line, *own, forward_is_inward=forward_is_inward)
                if may_turn[each.owner] and (each.owner, each.direction) not in crossed
            ]
    return sorted(crossings)


def measure_flight(review: Review, traces: Sequence[Trace], progress: OnProgress) -> Measurements:
    """Adds the paths, the scale and the kinds to a flight's traces."""
    if not (review.examination and (frame := reference_frame(review))):
        return Measurements(traces)
    reference, paths = View.of(review, frame), read_paths(review, progress)
    views = {frame.time_s: reference}
    for time_s in {each.time_s for each in review.lines_and_zones.values()} - {frame.time_s}:
        if drawn_on := review.frame_near(time_s):
            views[time_s] = View.of(review, drawn_on)
    looks = defaultdict(list)
    for track, class_name, kind in read_kinds(review.flight.database, review.examination.id):
        looks[track].append((class_name, kind))
    reason, with_speeds = _check_speeds(review, paths, views)
    return Measurements(
        traces, paths, reference, views, dict(looks), reason, frozenset(with_speeds)
    )


def measurement_inputs(review: Review) -> object:
    """Returns a value that changes whenever the flight has to be measured again. Correcting a
    crossing, or judging a sighting, does not change it."""
    if not (examination := review.examination):
        return None
    boxes = examination.id, trace_inputs(examination, review.sightings)
    shapes = list(review.lines_and_zones.values())
    return (
        boxes,
        shapes,
        known_distance(review),
        review.positions.version,
        review.flight.facts.retimings,
    )


def _check_speeds(
    review: Review, paths: Paths, views: Mapping[float, View]
) -> tuple[str, list[LineOrZone]]:
    """Returns why any speeds are withheld, and the geometry of the shapes that have them."""
    scaled = {time_s: view for time_s, view in views.items() if view.plane.scale_from}
    shapes = [each.geometry for each in review.lines_and_zones.values() if each.time_s in scaled]
    if not (view := next(iter(scaled.values()), None)):
        return NO_SCALE, []
    known = known_distance(review)
    if known and not view.plane.has_tilt and looks_tilted(paths.samples, view):
        frame, ruler = review.frame_near(known.time_s), shapely.LineString(known.points)
        carried = {
            each: frame and review.carried_to(frame, each) for each in shapes if each.is_line
        }
        crossed = [
            shape
            for shape, there in carried.items()
            if there and ruler.intersects(shapely.LineString(there.points))
        ]
        reason, shapes = TILTED, crossed
    else:
        reason = "" if len(scaled) == len(views) else NO_SCALE
    return (
        (SPED_UP, []) if is_sped_up(paths.samples, view, review.flight.facts) else (reason, shapes)
    )


def _shares(rows: np.ndarray, agrees: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Returns the share of each row's weight that agrees, or NaN if it has none."""
    agreeing, whole = (np.bincount(rows + 1, w, count + 1)[1:] for w in (weights * agrees, weights))
    return agreeing / np.where(whole > 0, whole, np.nan)
