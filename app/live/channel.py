"""One feed, with the threads that show, count and record it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from app.export.snapshots import write_live_snapshot
from app.flight.store.flight import SNAPSHOTS
from app.home.paths import home
from app.live.alerts import Alert
from app.live.counting_worker import CountingWorker
from app.live.detector_worker import DetectorWorker
from app.live.feeds.feed import Feed, FeedState, PacedFeed
from app.live.feeds.live_feed import LiveFeed
from app.live.feeds.recorder import Recorder
from app.live.feeds.sources import FeedSource
from app.live.meters import RateMeter
from app.live.overlay_worker import OverlayWorker
from app.live.played_file import PlayedFile
from app.live.positions.locator import Locator
from app.live.records import Frame, Result, View
from app.system.threads.mailbox import Mailbox
from app.system.threads.progress import Notify
from app.system.threads.worker import Worker
from app.tracking.box_filter import BoxFilter


@dataclass(frozen=True)
class Listeners:
    """The callbacks through which a channel reports. They are called from its workers' threads."""

    on_view: Callable[[], None]
    notify: Notify
    on_alert: Callable[[Alert], None] = lambda alert: None


class Channel:
    """Its methods belong to the thread that made it, except `examined`, and none waits."""

    def __init__(self, source: FeedSource, detector: DetectorWorker, listeners: Listeners) -> None:
        self.source = source
        self.shown, self.examinations = RateMeter(45), RateMeter(8)
        self.delay_s: float | None = None
        """The time from the last examined frame's arrival to its boxes."""
        self.examined_scale = 1.0
        self.frames = self.frames_examined = 0
        self.recorders: list[Recorder] = []
        self._detector, self._listeners = detector, listeners
        self._views: Mailbox[View] = Mailbox(threading.Event())
        self._shown_number = -1
        self._last_result: Result | None = None
        self._timed_s, self._timed_examined, self._behind_s = time.monotonic(), 0, 0.0
        self.feed: Feed = (LiveFeed if source.live else PacedFeed)(
            source, self._frame_ready, listeners.notify
        )
        self.id = self.feed.id
        self.locator = Locator(self.feed.telemetry, self.feed.now_s)
        played = PlayedFile(source.path, listeners.notify) if source.path else None
        self.counting = CountingWorker(listeners.on_alert, listeners.notify, self.locator, played)
        self._overlay = OverlayWorker(self._view_ready, self.counting)
        self.counting.on_marks_changed = self._overlay.refresh

    @property
    def state(self) -> FeedState:
        return self.feed.state

    @property
    def recorder(self) -> Recorder | None:
        """The recorder that is at work or waiting for a picture, if there is one."""
        return next((each for each in self.recorders[-1:] if each.active), None)

    @property
    def workers(self) -> list[Worker]:
        return [*self.recorders, *self._own_workers]

    @property
    def _own_workers(self) -> list[Worker]:
        return [self.counting, self._overlay, self.feed, *filter(None, [self.feed.receiver])]

    @property
    def is_saved(self) -> bool:
        """Whether every thread that writes to its flights has ended, after `stop`."""
        return all(worker.join(0) for worker in (*self.recorders, self.counting))

    @property
    def flights(self) -> list[Path]:
        """The folders of its recordings, or of the flight that keeps the verdicts on its file."""
        keepers = [*self.recorders, self.counting.played]
        return [each.folder for each in keepers if each and each.folder]

    def start(self) -> None:
        self._detector.add_feed(self.id, self.examined)
        for worker in self._own_workers:
            worker.start()

    def stop(self) -> None:
        self._detector.remove_feed(self.id)
        for worker in self.workers:
            worker.stop()

    def record(self, new_folder: Callable[[], Path]) -> None:
        if isinstance(self.feed, LiveFeed) and not self.recorder:
            self.recorders.append(
                recorder := Recorder(new_folder, self.frames, self._listeners.notify)
            )
            recorder.start()
            self.feed.recorder = self.counting.recorder = recorder

    def take_view(self) -> View | None:
        view = self._views.take()
        if view and view.frame.number != self._shown_number:
            self._shown_number = view.frame.number
            self.shown.tick()
        return view

    def behind_s(self) -> float:
        """Returns how much video has come since the last examined frame, and must be called often.
        It is shown so that a picture with no boxes does not pass for one with nobody in it."""
        now_s = time.monotonic()
        if self.frames_examined != self._timed_examined:
            self._timed_examined, self._behind_s = self.frames_examined, self.delay_s or 0
        elif self.state is FeedState.PLAYING:
            self._behind_s += now_s - self._timed_s
        self._timed_s = now_s
        return self._behind_s

    def save_snapshot(self, view: View, box_filter: BoxFilter) -> Path:
        """Saves the view as a picture, beside the recording if there is one, and returns where."""
        folder = (self.recorder.folder if self.recorder else None) or home()
        taken = datetime.now() - timedelta(seconds=time.monotonic() - view.frame.arrived_s)
        boxes = box_filter.apply(view.detections, view.classes)
        return write_live_snapshot(
            folder / SNAPSHOTS, view.frame.pixels, taken, boxes, view.classes, view.zones
        )

    def examined(self, result: Result) -> None:
        if isinstance(self.feed, PacedFeed):
            self.feed.release()
        self._overlay.results.put(result)
        if result.classes:
            self.examinations.tick()
            self.frames_examined += 1
            self.delay_s = result.delay_s
            self._note_scale(result)

    def _note_scale(self, result: Result) -> None:
        """One full search among shrunk ones leaves the scale, unless it is of a paused frame."""
        last, self._last_result = self._last_result, result
        if result.is_shrunk_to_keep_up:
            self.examined_scale = result.scale
        elif not (last and last.is_shrunk_to_keep_up and last.frame is not result.frame):
            self.examined_scale = 1.0

    def _frame_ready(self, frame: Frame) -> None:
        self.frames += 1
        self._overlay.frames.put(frame)
        if not frame.damaged:  # its smears and blocks would be taken for objects
            self._detector.submit(frame)

    def _view_ready(self, view: View) -> None:
        self._views.put(view)
        self._detector.note_view(view)
        self._listeners.on_view()
