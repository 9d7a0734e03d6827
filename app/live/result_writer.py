"""Writes a live feed's results, telemetry, thumbnail and filter into the flight being recorded."""

from pathlib import Path

import msgspec
import numpy as np

from app.analysis.engine import TrackedFrame
from app.flight.store.examination import Method
from app.flight.store.examination_writer import ExaminationWriter
from app.flight.store.flight import Flight
from app.flight.store.pictures import thumbnail_of
from app.live.positions.telemetry_writer import TelemetryWriter
from app.tracking.box_filter import BoxFilter

SAVE_EVERY_S = 0.3
_THUMBNAIL_AFTER_S = (0, 30, 120)  # the start is often the take-off


class ResultWriter:
    def __init__(self, folder: Path, zero_s: float) -> None:
        """`zero_s` is the feed's time at the flight's start."""
        self._flight = Flight(folder, recording=True)
        self.telemetry = TelemetryWriter(self._flight, zero_s)
        self._writer: ExaminationWriter | None = None
        self._thumbnails_due_s = list(_THUMBNAIL_AFTER_S)

    def close(self) -> None:
        self._flight.close()

    def use_method(self, method: Method) -> None:
        """Stores which model is running. Classes may be added, but must keep their order."""
        method = msgspec.structs.replace(method, live=True)
        if self._writer:
            self._writer.examination.amend(method)
        else:
            examination = self._flight.begin_live_examination(method)
            self._writer = ExaminationWriter(examination, SAVE_EVERY_S)

    def add(self, tracked: TrackedFrame) -> None:
        frame = tracked.frame
        assert self._writer and frame.pixels is not None
        self._writer.add(tracked)
        if self._thumbnails_due_s and frame.time_s >= self._thumbnails_due_s[0]:
            del self._thumbnails_due_s[0]
            self._flight.change(thumbnail=thumbnail_of(frame.pixels))

    def save_filter(self, box_filter: BoxFilter) -> None:
        facts = self._flight.facts
        if (facts.threshold, facts.hidden) != (box_filter.threshold, box_filter.hidden):
            self._flight.change(threshold=box_filter.threshold, hidden=box_filter.hidden)

    def save_links(self, links: np.ndarray) -> None:
        """Stores those of the LINK records whose tracks are both stored."""
        if self._writer:
            tracks = self._writer.examination.tracks()
            known = np.isin(links["first"], tracks["id"]) & np.isin(links["second"], tracks["id"])
            self._writer.examination.save_links(links[known], tracks[:0])

    def save(self) -> None:
        if self._writer:
            self._writer.save()
