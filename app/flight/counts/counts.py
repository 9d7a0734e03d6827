"""Counts a flight's sightings at its lines and zones, by class, direction and turn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from app.counting.crossings import PRESENT, find_crossings, find_presences, without_returns
from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.traces import PageOfBoxes, Trace, TraceCache, Tracer
from app.flight.review.review import Review
from app.flight.review.sightings import Sightings
from app.flight.store.spans import Span
from detector.boxes import Mask


class Category(NamedTuple):
    """What one count is of. A turn is a journey from one line or zone to another."""

    kind: Literal["line", "zone", "turn"]
    name: str
    """The line's or zone's name. For a turn, it is the one where the object came in."""
    direction: str
    """For a turn, this is 'to' and the name of the one where it went out."""
    class_name: str

    @property
    def is_main(self) -> bool:
        """Whether it adds to the total of its line or zone."""
        return self.kind == "line" or (self.kind == "zone" and self.direction == PRESENT)


class Occurrence(NamedTuple):
    """One thing counted: a crossing, a turn, or an object's presence in a zone."""

    category: Category
    spans: list[Span]
    """Its times, in order and with both ends included. A crossing or a turn takes no time."""


def trace_lines_and_zones(
    review: Review, progress: Callable[[float], None] = lambda share: None
) -> list[Trace]:
    """Returns a trace for each line and zone. Unless all are cached, it reads every box of the
    flight, which takes a second or two for each hour."""
    if not (review.examination and review.lines_and_zones):
        return []
    shapes = list(review.lines_and_zones.values())
    cache = TraceCache(review.flight.database, review.examination, review.sightings)
    traces = {shape: cache.load(shape) for shape in shapes}
    if missing := [shape for shape, trace in traces.items() if not trace]:
        for trace in _trace(review, missing, progress):
            traces[trace.line_or_zone] = trace
            cache.save(trace)
    return list(filter(None, traces.values()))


def find_occurrences(
    sightings: Sightings, counted: Mask, traces: Sequence[Trace]
) -> list[Occurrence]:
    """Returns what the sightings that `counted` marks did at the lines and zones."""
    counted = np.append(counted, False)  # row -1 is a track without a sighting
    occurrences = []
    journeys: dict[tuple[int, bool], list[tuple[float, str]]] = defaultdict(list)
    for each in traces:
        line_or_zone, rows = each.line_or_zone, sightings.rows_of_tracks(each.stays["track"])
        stays, rows = each.stays[counted[rows]], rows[counted[rows]]
        find = _crossings if line_or_zone.is_line else _visits
        for row, direction, spans in find(line_or_zone, stays, rows):
            kind: Literal["line", "zone"] = "line" if line_or_zone.is_line else "zone"
            category = Category(kind, line_or_zone.name, direction, sightings.class_name(row))
            occurrences.append(Occurrence(category, spans))
            if category.is_main:
                journeys[row, line_or_zone.is_line].append((spans[0][0], line_or_zone.name))
    for (row, _), journey in journeys.items():
        (time_s, entry), (left_s, way_out) = min(journey), max(journey)
        if left_s > time_s:
            turn = Category("turn", entry, f"to {way_out}", sightings.class_name(row))
            occurrences.append(Occurrence(turn, [(time_s, time_s)]))
    return occurrences


def count_within(occurrences: Sequence[Occurrence], window: Span) -> Counter[Category]:
    """Counts the occurrences in a window of time. An object is present in every window that it
    spent time in, so counts of presence do not add up from one window to the next."""
    return Counter(
        category
        for category, spans in occurrences
        if any(first_s < window[1] and last_s >= window[0] for first_s, last_s in spans)
    )


def list_counted(review: Review, traces: Sequence[Trace]) -> list[tuple[float, Category]]:
    """Returns the start time and the category of each thing counted in the flight, in order."""
    occurrences = find_occurrences(review.sightings, review.counted, traces)
    return sorted((spans[0][0], category) for category, spans in occurrences)


def too_sparse_to_count(traces: Sequence[Trace], window: Span) -> list[str]:
    """Returns the names of the lines and zones whose counts are withheld for that reason."""
    return [each.line_or_zone.name for each in traces if each.coverage.within(window).too_sparse]


def categories_of(line_or_zone: LineOrZone) -> list[Category]:
    """Returns its main categories with no class, for saying that nothing at all passed."""
    if not line_or_zone.is_line:
        return [Category("zone", line_or_zone.name, PRESENT, "")]
    directions = (line_or_zone.direction(forward=forward) for forward in (True, False))
    return [Category("line", line_or_zone.name, direction, "") for direction in directions]


def _crossings(
    line: LineOrZone, stays: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[int, str, list[Span]]]:
    """Yields the sighting's row, the direction and the time of each net crossing."""
    for time_s, row, direction in without_returns(find_crossings(line, stays, rows)):
        yield row, direction, [(time_s, time_s)]


def _visits(
    zone: LineOrZone, stays: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[int, str, list[Span]]]:
    """Yields each entry and exit, and then each sighting that was present, with all its times."""
    inside: dict[int, list[Span]] = defaultdict(list)
    for first_s, last_s, row in find_presences(stays, rows):
        inside[row].append((first_s, last_s))
    for time_s, row, direction in find_crossings(zone, stays, rows):
        if direction != PRESENT:
            yield row, direction, [(time_s, time_s)]
            inside[row].append((time_s, time_s))  # which lies between two frames
    for row, spans in inside.items():
        yield row, PRESENT, sorted(spans)


def _trace(
    review: Review, shapes: Sequence[LineOrZone], progress: Callable[[float], None]
) -> list[Trace]:
    assert review.examination
    segments, bridge_s = review.flight.segments, review.examination.bridge_s
    tracers = [
        Tracer(shape, review.frame_near(shape.time_s), segments, bridge_s) for shape in shapes
    ]
    for page in review.pages():
        progress(page[0].time_s / review.flight.duration_s)
        boxes = PageOfBoxes(page, review.examination.method.threshold)
        for tracer in tracers:
            tracer.add(boxes, review.keyframe_graph)
    return [tracer.finish() for tracer in tracers]
