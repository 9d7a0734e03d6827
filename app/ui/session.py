"""Brings the live run's events into Qt's thread, and the operator's requests to the run."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.flight.library import new_folder
from app.live.channel import Channel, Listeners
from app.live.feeds.feed import PacedFeed
from app.live.feeds.recent_sources import remember_source
from app.live.feeds.sources import FeedSource, simulated_source, source_from
from app.live.run import LiveRun
from app.operations.tak_markers import TakMarkers
from app.retraining.promotion import model_before
from app.tracking.box_filter import LOWEST_SCORE
from detector.errors import UserError

_FIRST_PAINT_MS = 50
_STATUS_EVERY_MS = 150
_CLOSE_WAIT_S = 0.7


def _library_folder() -> Path:
    return new_folder("Live")


class Session(QObject):
    """The window's handle on the `LiveRun`, whose events it turns into Qt signals."""

    views_ready = Signal()
    status_changed = Signal(object)
    channels_changed = Signal()
    opened = Signal()
    alerted = Signal(object)
    flight_saved = Signal(object)
    notice = Signal(str)
    """This carries a warning for the operator."""
    news = Signal(str)
    """This carries a message that something went well."""
    _view_ready = Signal()
    _worker_alert = Signal(object)
    _worker_notice = Signal(str)
    _worker_news = Signal(str)

    def __init__(
        self, model: str | None = None, device: str = "auto", threshold: float | None = None
    ) -> None:
        super().__init__()
        self.device = device
        self.first_threshold = threshold
        """This comes from the command line, and overrides the first model's own threshold."""
        self.lowest_score = min(threshold or LOWEST_SCORE, LOWEST_SCORE)
        self._untried: WeakKeyDictionary[FeedSource, str] = WeakKeyDictionary()
        # Queued, so that a notice from before the window exists still reaches it.
        queued = Qt.ConnectionType.QueuedConnection
        self._view_ready.connect(self.views_ready, queued)
        self._worker_notice.connect(self.notice, queued)
        self._worker_alert.connect(self.alerted, queued)
        self._worker_news.connect(self.news, queued)
        self.markers = TakMarkers(self._worker_news.emit, self._worker_notice.emit)
        on_view, on_notice = self._view_ready.emit, self._worker_notice.emit
        listeners = Listeners(on_view, on_notice, self._worker_alert.emit)
        # Importing torch would take the interpreter from the window that is being built.
        shown = threading.Event()
        QTimer.singleShot(_FIRST_PAINT_MS, self, shown.set)
        self.run = LiveRun(listeners, model, device, self.lowest_score, lambda: shown.wait(2))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._show_status)
        self._timer.start(_STATUS_EVERY_MS)

    @property
    def is_recording(self) -> bool:
        return any(each.recorder and each.recorder.folder for each in self.run.channels)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Shows a `UserError` raised within the block as a notice, and swallows it."""
        try:
            yield
        except UserError as error:
            self.notice.emit(str(error))

    def open(self, file_or_address: str) -> None:
        with self.reporting():
            source = source_from(file_or_address)
            self.play(source, remember_as=file_or_address.strip() if source.live else "")

    def open_simulation(self) -> None:
        self.play(simulated_source())

    def play(
        self,
        source: FeedSource,
        record_to: Callable[[], Path] = _library_folder,
        remember_as: str = "",
    ) -> None:
        """Opens a source. Its address is remembered only once it gives a picture, so no typo is."""
        with self.reporting():
            self.run.open(source, record_to)
            if remember_as:
                self._untried[source] = remember_as
            self.opened.emit()  # first, as it clears the messages about the last video
            self.channels_changed.emit()
            self._show_status()

    def reopen(self, channel: Channel) -> None:
        self.run.stop_feed(channel)
        self.play(channel.source)

    def stop(self, channel: Channel) -> None:
        self.run.stop_feed(channel)
        self.channels_changed.emit()
        self._show_status()

    def toggle_recording(self, channel: Channel) -> None:
        if channel.recorder:
            channel.recorder.stop()
        else:
            channel.record(_library_folder)
        self._show_status()

    def toggle_pause(self, feed: PacedFeed) -> None:
        feed.toggle_pause()
        self._show_status()

    def use_model(self, source: str | Path) -> None:
        self.run.use_model(source)
        self._show_status()

    def roll_back(self, model: Path) -> None:
        with self.reporting():
            if before := model_before(model):
                self.run.use_model(before)
            else:
                self.run.use_default_models()
        self._show_status()

    def close(self) -> None:
        self._timer.stop()
        self.run.close(_CLOSE_WAIT_S)

    def _show_status(self) -> None:
        for channel in self.run.channels:
            if channel.frames and (address := self._untried.pop(channel.source, "")):
                with self.reporting():
                    remember_source(address)
        self.status_changed.emit(self.run.status())
        for folder in self.run.take_saved():
            self.flight_saved.emit(folder)
