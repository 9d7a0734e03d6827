"""The thread that loads models, and runs the plan and detect stages on the latest frames."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from app.analysis.feedback import Horizon
from app.analysis.following import with_small_boxes
from app.analysis.planning import SKIP, FrameFacts
from app.analysis.real_time_planner import ROUND_S, RealTimePlanner
from app.analysis.scale_choice import ScaleChooser
from app.flight.ingest.detection_sources import model_method
from app.flight.ingest.thermal_hint import ThermalHint
from app.flight.store.examination import Method
from app.home.failures import describe_failure
from app.home.model_library import open_for_detection
from app.live.records import Frame, Result, View
from app.live.scheduler import FeedScheduler
from app.system.threads.awake import POLL_S, staying_awake
from app.system.threads.worker import Worker
from detector.boxes import Detections
from detector.errors import Cancelled, UserError
from detector.images import Picture
from detector.models.card import Card

if TYPE_CHECKING:
    from detector.inference.predictor import Predictor


@dataclass(frozen=True)
class LoadedModel:
    path: Path
    card: Card
    method: Method

    @classmethod
    def of(cls, path: Path, card: Card, lowest_score: float) -> LoadedModel:
        return cls(path, card, model_method(path, card, lowest_score))


@dataclass(frozen=True, eq=False)
class _Request:
    prepare: Callable[[], Path]
    fallback: Path | None
    on_loaded: Callable[[Path], None] | None


class DetectorWorker(Worker):
    def __init__(self, device: str, lowest_score: float, notify: Callable[[str], None]) -> None:
        """The callbacks run in this thread."""
        super().__init__("detector", in_background=True)
        self._scheduler = FeedScheduler(self._wake_event)
        self._listeners: dict[int, Callable[[Result], None]] = {}
        self.model: LoadedModel | None = None
        self.lowest_score = lowest_score
        self._device = device
        self._notify = notify
        self._predictor: Predictor | None = None
        self._loaded_s = 0.0
        self._examined_s = -math.inf
        self._planner = RealTimePlanner()
        self._hint: ThermalHint | None = None
        self._last: dict[int, Result] = {}
        self._scales: dict[int, ScaleChooser] = {}
        self._views: dict[int, View] = {}
        self._wanted: _Request | None = None
        self._served: _Request | None = None

    @property
    def loading(self) -> bool:
        return self._wanted is not self._served

    @property
    def device_name(self) -> str:
        predictor = self._predictor
        return predictor.device_name if predictor else ""

    def load(
        self,
        prepare: Callable[[], Path],
        fallback: Path | None = None,
        on_loaded: Callable[[Path], None] | None = None,
    ) -> None:
        """Switches to the file that `prepare` gives. The newest request wins; one that fails
        leaves the present model running."""
        self._wanted = _Request(prepare, fallback, on_loaded)
        self._wake_event.set()

    def add_feed(self, feed_id: int, on_examined: Callable[[Result], None]) -> None:
        self._listeners[feed_id] = on_examined
        self._scheduler.add(feed_id)

    def remove_feed(self, feed_id: int) -> None:
        self._scheduler.remove(feed_id)
        del self._listeners[feed_id]
        self._views.pop(feed_id, None)

    def submit(self, frame: Frame) -> None:
        self._scheduler.put(frame)

    def note_view(self, view: View) -> None:
        """Takes a feed's newest view, whose boxes say where the known objects now are."""
        if view.frame.feed_id in self._listeners:
            self._views[view.frame.feed_id] = view

    def _run(self) -> None:
        with staying_awake(self._has_just_examined):
            self._serve_and_examine()

    def _has_just_examined(self) -> bool:
        return time.monotonic() - self._examined_s < 2 * POLL_S

    def _serve_and_examine(self) -> None:
        while self._wait_for_work(ROUND_S):
            if (request := self._wanted) and request is not self._served:
                self._serve(request)
                self._served = request
                self._scheduler.repeat()
            self._last = {
                feed: last for feed, last in self._last.items() if feed in self._listeners
            }
            resting = [
                feed for feed, last in self._last.items() if self._is_paused_and_shrunk(last)
            ]
            self._scheduler.repeat(resting)
            together = self._predictor and self._predictor.gains_from_batches
            turns = (self._scheduler.take() for _ in range(len(self._listeners) if together else 1))
            if frames := [frame for frame in turns if frame]:
                self._examine(frames)
                self._examined_s = time.monotonic()

    def _is_paused_and_shrunk(self, last: Result) -> bool:
        """Returns whether it is time to examine a paused or final frame at its full size."""
        return last.scale < 1 and time.monotonic() - last.frame.arrived_s > last.delay_s + ROUND_S

    def _serve(self, request: _Request) -> None:
        try:
            path = request.prepare()
            self._open(path)
            if request.on_loaded:
                request.on_loaded(path)
        except Exception as error:  # the thread outlives any model
            message = describe_failure(error)
            if (fallback := request.fallback) and not self.model:
                self._serve(_Request(lambda: fallback, None, None))
            self._notify(message + (f" Using {self.model.path.stem}." if self.model else ""))

    def _open(self, path: Path) -> None:
        # Imported here, so that the window is up while they load.
        from detector.cores import leave_cores
        from detector.devices import choose_device
        from detector.inference.predictor import Predictor

        leave_cores(1)
        try:
            choose_device(self._device)
        except UserError:
            self._notify(f"There is no usable '{self._device}' device, so Skytally chose another.")
            self._device = "auto"
        self._predictor = Predictor(
            open_for_detection(path),
            self._device,
            work="live",
            notify=self._notify,
            cancelled=lambda: self._stopping.is_set() or self.loading,
        )
        self.model = LoadedModel.of(path, self._predictor.card, self.lowest_score)
        self._planner, self._hint = RealTimePlanner(), ThermalHint(path, self._notify)
        self._last, self._scales = {}, {}
        self._loaded_s = time.monotonic()

    def _examine(self, frames: Sequence[Frame]) -> None:
        facts = list(map(self._facts_about, frames))
        self._planner.feed_count = max(len(self._last), 1)
        scales = list(map(self._planner.scale_for, facts, (frame.feed_id for frame in frames)))
        found = [Detections.empty()] * len(frames)
        try:
            if self._predictor:
                found = self._predict([frame.pixels for frame in frames], scales)
                found = list(map(self._with_small_boxes, frames, facts, found, scales))
        except Cancelled:
            return
        except Exception as error:
            self._predictor = self.model = None
            self._notify(describe_failure(error))
        method = self.model.method if self.model else None
        for frame, known, boxes, scale in zip(frames, facts, found, scales, strict=True):
            delay_s = time.monotonic() - max(frame.arrived_s, self._loaded_s)
            is_shrunk = scale < min(known.suggested_scale, 1)
            result = Result(frame, boxes, method, delay_s, scale, is_shrunk)
            self._last[frame.feed_id] = result
            if scales_of_feed := self._scales.get(frame.feed_id):
                scales_of_feed.note_planned(frame.time_s, known.size, scale)
                scales_of_feed.note_found(frame.time_s, known.size, boxes)
            if on_examined := self._listeners.get(frame.feed_id):
                on_examined(result)
            if self._hint:
                self._hint.look_at(frame.pixels)

    def _with_small_boxes(
        self, frame: Frame, facts: FrameFacts, found: Detections, scale: float
    ) -> Detections:
        """Keeps hold of what only a full search could find, through the shrunk ones."""
        assert self._predictor
        view = self._views.get(frame.feed_id)
        is_usable = view and view.classes == self._predictor.card.classes
        if not (view and is_usable and scale < min(facts.suggested_scale, 1)):
            return found
        find = partial(self._predictor.predict_unscaled, min_score=self.lowest_score)
        return with_small_boxes(frame.pixels, found, scale, view.detections, find)

    def _facts_about(self, frame: Frame) -> FrameFacts:
        last, size = self._last.get(frame.feed_id), frame.pixels.shape[1::-1]
        examined = last.scale if last and last.frame is frame else SKIP
        facts = FrameFacts(frame.time_s, frame.number, size, examined_scale=examined)
        if not (self.model and (card := self.model.card).calibration):
            return facts
        if not last or frame.time_s < last.frame.time_s:  # a file can be played again
            self._scales[frame.feed_id] = ScaleChooser(card.classes, Horizon())
        suggested = self._scales[frame.feed_id].suggest(frame.time_s, size)
        return replace(facts, suggested_scale=suggested)

    def _predict(self, pictures: list[Picture], scales: list[float]) -> list[Detections]:
        assert self._predictor
        started_s = time.monotonic()
        found = self._predictor.predict(pictures, self.lowest_score, scales)
        pixel_count = sum(
            each[..., 0].size * scale**2 for each, scale in zip(pictures, scales, strict=True)
        )
        self._planner.record_timing(time.monotonic() - started_s, pixel_count)
        return found
