"""Refuses to add up flights that hold the same footage, which would count its objects twice.

Neither can stand in for the other, since each has its own verdicts, lines and zones.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from app.flight.counts.traces import Trace
from app.flight.review.interpolation import InterpolatedFrames
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.flight import Flight
from app.flight.store.spans import Span, clock_text, overlap_s, subtract
from app.registration.homography import centres, extent, sides
from app.tracking.observations import colour_distance
from detector.errors import UserError

_CLOCK_ERROR_S = 2.0  # files' clocks keep whole seconds
_PROBE_STEP_S, _MOST_PROBE_FRAMES, _PROBES_A_FRAME = 0.5, 600, 3
_MOVED_SIZES, _SAME_BOX_SIZES, _SAME_COLOUR = 0.5, 0.2, 0.5
_OFFSET_STEP_S = 0.1
_LEAST_FRAMES, _LEAST_SHARE = 5, 0.6
_PROBE = np.dtype([("time_s", "f8"), ("xyxy", "f4", 4), ("colour", "u1", 3)])


def check_no_shared_files(flights: Sequence[Flight]) -> None:
    """Raises if two flights hold the same file. It is quick, as it goes by fingerprints."""
    holders: dict[str, Flight] = {}
    for flight in flights:
        for segment in flight.segments:
            # A file that is still being recorded has no fingerprint, but has a place.
            holder = holders.setdefault(segment.fingerprint or segment.path, flight)
            if holder is not flight:
                raise UserError(
                    f"{_both(holder, flight)} both hold {segment.name}, so what it shows would be "
                    "counted twice. Leave one of them out."
                )


def check_no_shared_video(flights: Sequence[Flight], progress: Callable[[float], None]) -> None:
    """Raises if two flights show footage that was trimmed, converted or recorded twice. Then the
    same things are in the same parts of the picture at the same moments. Flights whose clocks are
    known and do not overlap are not read."""
    for first, second in itertools.combinations(flights, 2):
        if _may_overlap(first, second):
            # Probes come from the flight that was examined less often, so that each has its twin.
            sparse, dense = sorted((first, second), key=_frames_a_second)
            at_once = not (first.facts.clock_guessed or second.facts.clock_guessed)
            # Things that stand look the same at any time, which is proof only if the clocks agree.
            probes = _probes(sparse, moving_only=not at_once)
            if len(probes) and (span := _Boxes.of(dense, progress).repeat_of(probes)):
                raise UserError(
                    f"{_both(sparse, dense)} show the same footage, from about "
                    f"{clock_text(span[0])} to {clock_text(span[1])} of the first, so what it "
                    "shows would be counted twice. Leave one of them out."
                )


def check_watched_once(traced: Sequence[tuple[Flight, Sequence[Trace]]]) -> None:
    """Raises if two flights watched one line or zone at the same time, and so saw the same
    traffic."""
    timed = [(flight, traces) for flight, traces in traced if not flight.facts.clock_guessed]
    for (first, own), (second, others) in itertools.combinations(timed, 2):
        later_s = _later_s(first, second)
        for each, other in itertools.product(own, others):
            if each.line_or_zone.name == other.line_or_zone.name:
                spans = _true_spans(first, each, 0)
                apart = subtract(spans, _true_spans(second, other, later_s))
                both_s = sum(b - a for a, b in subtract(spans, apart))
                if both_s > _CLOCK_ERROR_S:
                    raise UserError(
                        f"{_both(first, second)} watched {each.line_or_zone.name} at the same "
                        f"time for {clock_text(both_s)}, so it would count twice. Leave one of "
                        "them out or, if these are different places, rename one."
                    )


@dataclass(frozen=True)
class _Boxes:
    """All of a flight's boxes, as probes, to be looked up by their place in the picture."""

    records: np.ndarray
    tree: KDTree
    examined: list[Span]

    @staticmethod
    def of(flight: Flight, progress: Callable[[float], None]) -> "_Boxes":
        examination = _examination(flight)
        parts = []
        # A copy that begins at another frame is examined in other frames, so all are filled in.
        for frame in InterpolatedFrames(examination).between(0, flight.duration_s):
            progress(frame.time_s / flight.duration_s)
            parts.append(_as_probes(frame, frame.boxes).tobytes())
        records = np.frombuffer(b"".join(parts), _PROBE)
        tree = KDTree(records["xyxy"], balanced_tree=False)
        return _Boxes(records, tree, examination.spans())

    def repeat_of(self, probes: np.ndarray) -> Span | None:
        """Returns the span of the probes' times that these boxes repeat. Each probe votes for the
        time offsets at which it has a twin, and most of the probes that could have one must
        agree."""
        votes = [self._offsets_of(probe) for probe in probes]
        voters = np.repeat(np.arange(len(probes)), [len(each) for each in votes])
        ballots = np.concatenate(votes)
        if not len(ballots):
            return None
        offset = ballots.min() + np.bincount(ballots - ballots.min()).argmax()
        times_s = probes["time_s"][voters[ballots == offset]]
        shifted_s = probes["time_s"] + offset * _OFFSET_STEP_S
        slack_s = 1.5 * _OFFSET_STEP_S
        windows = [(time_s - slack_s, time_s + slack_s) for time_s in shifted_s]
        possible = sum(overlap_s(self.examined, window) > 0 for window in windows)
        if len(np.unique(times_s)) < _LEAST_FRAMES or len(times_s) < _LEAST_SHARE * possible:
            return None
        return float(times_s.min()), float(times_s.max())

    def _offsets_of(self, probe: np.ndarray) -> np.ndarray:
        """Returns the steps on both sides of each twin's offset, since frames need not coincide."""
        reach = _SAME_BOX_SIZES * np.sqrt(sides(probe["xyxy"]).prod())
        twins = self.records[self.tree.query_ball_point(probe["xyxy"], reach, p=np.inf)]
        twins = twins[colour_distance(twins["colour"], probe["colour"]) < _SAME_COLOUR]
        steps = np.floor((twins["time_s"] - probe["time_s"]) / _OFFSET_STEP_S + 0.25).astype(int)
        return np.union1d(steps, steps + 1)


def _probes(flight: Flight, *, moving_only: bool) -> np.ndarray:
    """Returns the surest few boxes of frames that are spread over the flight."""
    examination = _examination(flight)
    step_s = max(_PROBE_STEP_S, flight.duration_s / _MOST_PROBE_FRAMES)
    parts = [np.zeros(0, _PROBE)]
    # A track's score, since a carried box has none.
    scores = dict(examination.tracks()[["id", "score"]].tolist())
    for frame, later in itertools.pairwise(examination.sample(step_s)):
        boxes = frame.boxes
        if moving_only:
            _, own, then = np.intersect1d(boxes["track"], later.boxes["track"], return_indices=True)
            boxes = boxes[own]
            shift = centres(later.boxes["xyxy"][then]) - centres(boxes["xyxy"])
            moved = np.linalg.norm(shift, axis=1) > _MOVED_SIZES * extent(sides(boxes["xyxy"]))
            boxes = boxes[moved]
        order = np.argsort([-scores.get(track, 0) for track in boxes["track"].tolist()])
        parts.append(_as_probes(frame, boxes[order[:_PROBES_A_FRAME]]))
    return np.concatenate(parts)


def _as_probes(frame: ExaminedFrame, boxes: np.ndarray) -> np.ndarray:
    """Measures boxes in picture widths from the centre, which a smaller or a wider copy keeps."""
    probes = np.zeros(len(boxes), _PROBE)
    width, height = frame.size
    probes["time_s"], probes["colour"] = frame.time_s, boxes["colour"]
    probes["xyxy"] = (boxes["xyxy"] - (width / 2, height / 2) * 2) / width
    return probes


def _frames_a_second(flight: Flight) -> float:
    examination = _examination(flight)
    examined_s = sum(end_s - start_s for start_s, end_s in examination.spans())
    return examination.totals()[0] / max(examined_s, 1e-3)


def _examination(flight: Flight) -> Examination:
    examination = flight.shown_examination()
    assert examination, "only examined flights are exported together"
    return examination


def _may_overlap(first: Flight, second: Flight) -> bool:
    if first.facts.clock_guessed or second.facts.clock_guessed:
        return True
    later_s = _later_s(first, second)
    first_s, second_s = (each.facts.true_s(each.duration_s) for each in (first, second))
    both_s = min(first_s, later_s + second_s) - max(later_s, 0)
    return both_s > _CLOCK_ERROR_S


def _true_spans(flight: Flight, trace: Trace, shift_s: float) -> list[tuple[float, float]]:
    true_s = flight.facts.true_s
    return [(true_s(a) + shift_s, true_s(b) + shift_s) for a, b in trace.coverage.spans]


def _later_s(first: Flight, second: Flight) -> float:
    return (second.facts.started - first.facts.started).total_seconds()


def _both(first: Flight, second: Flight) -> str:
    """Names two flights. A copy has its original's name, and then their folders are given."""
    if first.facts.name == second.facts.name:
        return f"{first.folder} and {second.folder}"
    return f"{first.facts.name} and {second.facts.name}"
