"""Counts a flight's sightings at its lines and zones, by class, direction and turn."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from app.counting.lines_and_zones import PRESENT, LineOrZone
from app.flight.counts.coverage import Coverage
from app.flight.counts.flight_counts import count_flight
from app.flight.counts.measurements import Measurements
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.counts.traces import PageOfBoxes, Trace, TraceCache, Tracer
from app.flight.review.review import Review
from app.flight.store.spans import Span
from app.system.threads.progress import OnProgress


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
    row: int = -1
    """For a presence, the row of its sighting."""


def trace_lines_and_zones(review: Review, progress: OnProgress = lambda share: None) -> list[Trace]:
    """Returns a trace for each line and zone. Unless all are cached, it reads every box of the
    flight, which takes about two seconds for each shape and hour."""
    if not (review.examination and review.lines_and_zones):
        return []
    shapes = list(review.lines_and_zones.values())
    cache = TraceCache(review.flight.database, review.examination, review.sightings)
    traces = {
        shape: Trace(shape, arrays.pop("stays"), Coverage(**arrays))
        for shape in shapes
        if (arrays := cache.load(shape.geometry))
    }
    if missing := [shape for shape in shapes if shape not in traces]:
        for shape, trace in zip(missing, _trace(review, missing, progress), strict=True):
            traces[shape] = trace
            cache.save(shape.name, shape.geometry, {"stays": trace.stays, **vars(trace.coverage)})
    return [traces[shape] for shape in shapes]


def find_occurrences(snapshot: ReviewSnapshot, traces: Sequence[Trace]) -> list[Occurrence]:
    """Returns all that was counted at the lines and zones, with the operator's corrections."""
    counts = count_flight(snapshot, Measurements(traces))
    lines = {each.name for each in snapshot.lines_and_zones.values() if each.is_line}
    occurrences = []
    for each in counts.crossings:
        kind: Literal["line", "zone"] = "line" if each.line in lines else "zone"
        category = Category(kind, each.line, each.direction, each.class_name)
        occurrences.append(Occurrence(category, [(each.time_s, each.time_s)]))
    for visit in counts.visits:
        category = Category("zone", visit.zone, PRESENT, visit.class_name)
        occurrences.append(Occurrence(category, visit.spans, visit.row))
    for turn in counts.turns:
        category = Category("turn", turn.origin, f"to {turn.destination}", turn.class_name)
        occurrences.append(Occurrence(category, [(turn.time_s, turn.time_s)]))
    return occurrences


def count_within(occurrences: Sequence[Occurrence], window: Span) -> Counter[Category]:
    """Counts the occurrences in a window of time. An object is present in every window that it
    spent time in, so counts of presence do not add up from one window to the next."""
    return Counter(
        category
        for category, spans, _ in occurrences
        if any(first_s < window[1] and last_s >= window[0] for first_s, last_s in spans)
    )


def list_counted(review: Review, traces: Sequence[Trace]) -> list[tuple[float, Category]]:
    """Returns the start time and the category of each thing counted in the flight, in order."""
    occurrences = find_occurrences(ReviewSnapshot.of(review), traces)
    return sorted((spans[0][0], category) for category, spans, _ in occurrences)


def too_sparse_to_count(traces: Sequence[Trace], window: Span) -> list[str]:
    """Returns the names of the lines and zones whose counts are withheld for that reason."""
    return [each.line_or_zone.name for each in traces if each.coverage.within(window).too_sparse]


def categories_of(line_or_zone: LineOrZone) -> list[Category]:
    """Returns its main categories with no class, for saying that nothing at all passed."""
    if not line_or_zone.is_line:
        return [Category("zone", line_or_zone.name, PRESENT, "")]
    directions = (line_or_zone.direction(forward=forward) for forward in (True, False))
    return [Category("line", line_or_zone.name, direction, "") for direction in directions]


def _trace(review: Review, shapes: Sequence[LineOrZone], progress: OnProgress) -> list[Trace]:
    assert review.examination
    tracers = [Tracer(shape, review, review.examination.bridge_s) for shape in shapes]
    for page in review.pages():
        progress(page[0].time_s / review.flight.duration_s)
        boxes = PageOfBoxes(page, review.examination.method.threshold)
        for tracer in tracers:
            tracer.add(boxes)
    return [tracer.finish() for tracer in tracers]
