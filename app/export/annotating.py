"""Draws the chosen layers (boxes, numbers, counts, time, lines) on a flight's frames."""

from app.export.blurring import PeopleBlur
from app.export.drawing import Canvas
from app.export.line_captions import LineCaptions
from app.export.location_tags import aircraft_caption
from app.export.request import Request
from app.flight.review.review import Overlay, Review
from app.flight.store.footage import Shot
from app.flight.store.spans import Span, clock_text
from app.system.threads.progress import OnProgress
from detector.images import Picture


class Annotator:
    """Annotates, and if asked blurs, the frames of one clip or snapshot."""

    def __init__(self, review: Review, request: Request, span: Span, progress: OnProgress) -> None:
        self._review, self._layers = review, request.layers
        self._located = request.location and bool(request.layers)
        self._blur = PeopleBlur(review, [span], progress) if request.blur_people else None
        self._subject = review.sightings.row_of(request.sighting or 0)
        self._lines = None
        if {"lines", "counts"} <= self._layers:
            self._lines = LineCaptions(review, lambda share: progress(1))

    def annotate(self, shot: Shot) -> Picture:
        """Returns an annotated copy of the frame. Frames must come in order of time."""
        review, pixels = self._review, shot.pixels.copy()
        frame, canvas = review.frame_near(shot.time_s), Canvas(pixels)
        if self._blur:
            self._blur.apply(pixels, shot.time_s)
        if frame:
            overlay, classes = review.overlay(frame, also=self._subject), review.sightings.classes
            if "lines" in self._layers:
                canvas.lines_and_zones(overlay.lines_and_zones)
            if "boxes" in self._layers:
                canvas.boxes(overlay.boxes, classes)
            if "ids" in self._layers:
                numbers = [f"#{review.sightings.number(row)}" for row in overlay.rows]
                canvas.tags(overlay.boxes, classes, numbers)
            if "counts" in self._layers:
                canvas.caption(self._counts(shot, overlay))
        elif self._layers - {"time"}:
            canvas.caption(["Not examined"])
        lines = self._locations(shot.time_s) if self._located else []
        if "time" in self._layers:
            facts = review.flight.facts
            time_of_day = f"{facts.clock(shot.time_s):%Y-%m-%d %H:%M:%S}   "
            lines.append(("" if facts.clock_guessed else time_of_day) + clock_text(shot.time_s, 1))
        canvas.caption(lines, bottom=True)
        return pixels

    def _locations(self, time_s: float) -> list[str]:
        review, row = self._review, self._subject
        lines = aircraft_caption(review.flight.geodata.telemetry, time_s)
        if row >= 0 and (position := review.position(row)):
            lines.append(f"#{review.sightings.number(row)} {position.text()}")
        return lines

    def _counts(self, shot: Shot, overlay: Overlay) -> list[str]:
        """The rows of the lines come first, so that a new class does not move them."""
        in_view = self._review.in_view(overlay)
        return (self._lines.at(shot) if self._lines else []) + [
            f"{name}: {in_view[name]} in view, {so_far} so far"
            for name, so_far in self._review.so_far(shot.time_s, overlay).items()
            if so_far
        ]
