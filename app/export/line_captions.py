"""Words a clip's running counts at the lines and zones, in a row for each that keeps its place."""

from collections import Counter

from app.counting.lines_and_zones import PRESENT, LineOrZone
from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.counts.snapshot import arms_of
from app.flight.counts.traces import Trace
from app.flight.review.review import Review
from app.flight.store.footage import Shot
from app.system.threads.progress import OnProgress


class LineCaptions:
    def __init__(self, review: Review, progress: OnProgress) -> None:
        self._traces = trace_lines_and_zones(review, progress)
        whole_flight = 0, review.flight.duration_s
        self._whole_coverage = {
            each.line_or_zone: each.coverage.within(whole_flight) for each in self._traces
        }
        self._inward = {line.name: forward for line, forward in arms_of(review).items()}
        self._due = [
            each for each in reversed(list_counted(review, self._traces)) if each[1].is_main
        ]
        self._passed: Counter[tuple[str, str]] = Counter()

    def at(self, shot: Shot) -> list[str]:
        """Returns the rows for a frame. Frames must come in order of time."""
        while self._due and self._due[-1][0] <= shot.time_s:
            _, category = self._due.pop()
            self._passed[category.name, category.direction] += 1
        return [f"{each.line_or_zone.name}: {self._counts(each, shot)}" for each in self._traces]

    def _counts(self, trace: Trace, shot: Shot) -> str:
        shape, whole = trace.line_or_zone, self._whole_coverage[trace.line_or_zone]
        so_far = whole if whole.too_sparse else trace.coverage.within((0, shot.end_s))
        if so_far.is_missing:
            return str(so_far)
        words = self._words_for_directions(shape)
        counts = ", ".join(f"{self._passed[shape.name, each]} {words[each]}" for each in words)
        return counts if so_far.is_whole else f"{counts} (partly watched)"

    def _words_for_directions(self, shape: LineOrZone) -> dict[str, str]:
        """An approach's are "in" and "out", as in the traffic study."""
        if not shape.is_line:
            return {PRESENT: PRESENT}
        forward = self._inward.get(shape.name, True)
        names = shape.direction(forward=forward), shape.direction(forward=not forward)
        return dict(zip(names, ("in", "out") if shape.name in self._inward else names, strict=True))
