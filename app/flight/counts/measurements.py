"""Holds all that counting takes from a flight's boxes. Reading it is slow, and using it quick."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.paths import Paths, read_paths
from app.flight.counts.snapshot import ReviewSnapshot, reference_frame
from app.flight.counts.traces import Trace, trace_inputs
from app.flight.counts.views import View, known_distance
from app.flight.review.review import Review
from app.flight.store.embeddings import read_kinds
from app.flight.store.flight import Facts
from app.system.threads.progress import OnProgress

NO_SCALE = "there is no scale; give a known distance, or telemetry with the height and camera angle"
_KM_H_PER_M_S = 3.6
_SURE_SHARE = 0.6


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
    """Why there are no speeds, or an empty text if there are."""

    def speeds_km_h(
        self, shape: LineOrZone, tracks: np.ndarray, times_s: np.ndarray, facts: Facts
    ) -> list[float | None]:
        """Returns the speed at which each track crossed a line or a zone's edge, if it is known."""
        view = self.views.get(shape.time_s)
        if self.no_speed_reason or not (view and view.plane.scale_from):
            return [None] * len(tracks)
        speeds = _KM_H_PER_M_S * self.paths.speeds(view, tracks, times_s, facts)
        return np.where(np.isnan(speeds), np.array(None), speeds.round(1)).tolist()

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
    has_scale = any(each.plane.scale_from for each in views.values())
    return Measurements(traces, paths, reference, views, dict(looks), "" if has_scale else NO_SCALE)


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


def _shares(rows: np.ndarray, agrees: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Returns the share of each row's weight that agrees, or NaN if it has none."""
    agreeing, whole = (np.bincount(rows + 1, w, count + 1)[1:] for w in (weights * agrees, weights))
    return agreeing / np.where(whole > 0, whole, np.nan)
