"""Writes a live feed's results into the flight being recorded."""

import time
from pathlib import Path

import msgspec
import numpy as np

from app.analysis.engine import FrameResult
from app.flight.store.examination import Examination, Findings, Method
from app.flight.store.flight import Flight
from app.flight.store.pictures import thumbnail_of
from app.tracking.box_filter import BoxFilter
from detector.images import Picture

SAVE_EVERY_S = 0.3
_FRAME_S = 0.03
_THUMBNAIL_AFTER_S = (0, 30, 120)  # the start is often the take-off


class ResultWriter:
    """For one thread."""

    def __init__(self, folder: Path) -> None:
        self._flight = Flight(folder, recording=True)
        self._examination: Examination | None = None
        self._findings, self._tracks = Findings(), list[np.ndarray]()
        self._saved_s = 0.0
        self._thumbnails_due_s = list(_THUMBNAIL_AFTER_S)

    def close(self) -> None:
        self._flight.close()

    def describe(self, method: Method) -> None:
        """Again whenever the model changes. Classes may be added, but keep their places."""
        method = msgspec.structs.replace(method, live=True)
        if self._examination:
            self._examination.amend(method)
        else:
            self._examination = self._flight.begin_live_examination(method)

    def note(self, pixels: Picture, number: int, counted: FrameResult, changed: np.ndarray) -> None:
        time_s = counted.seen.time_s
        self._findings.add(pixels, time_s + _FRAME_S, number, counted, changed)
        self._tracks.append(changed)
        if self._thumbnails_due_s and time_s >= self._thumbnails_due_s[0]:
            del self._thumbnails_due_s[0]
            self._flight.change(thumbnail=thumbnail_of(pixels))
        if time.monotonic() - self._saved_s >= SAVE_EVERY_S:
            self.save()

    def keep_filter(self, box_filter: BoxFilter) -> None:
        facts = self._flight.facts
        if (facts.threshold, facts.hidden) != (box_filter.threshold, box_filter.hidden):
            self._flight.change(threshold=box_filter.threshold, hidden=box_filter.hidden)

    def save(self) -> None:
        if self._examination and self._tracks:
            self._findings.tracks = np.concatenate(self._tracks)  # later rows replace earlier ones
            self._examination.save(self._findings)
            self._findings, self._tracks, self._saved_s = Findings(), [], time.monotonic()
