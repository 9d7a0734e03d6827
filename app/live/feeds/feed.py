"""The base of the threads that deliver frames, and the one that plays files and simulations."""

import itertools
import time
from abc import abstractmethod
from collections.abc import Callable
from enum import Enum, auto

from app.home.failures import report_unexpected
from app.live.feeds.sources import FeedSource
from app.live.positions.feed_telemetry import FeedTelemetry
from app.live.positions.receivers import FileReader
from app.live.records import Frame
from app.system.threads.progress import Notify
from app.system.threads.worker import Worker
from app.telemetry.timeline import Source
from detector.errors import UserError

_MAX_LATENESS_S = 0.25  # a file that decodes too slowly plays slowly, and never rushes
_MAX_GAP_S = 5.0  # a longer jump in a file's clock is not waited out

_ids = itertools.count()


class FeedState(Enum):
    OPENING = auto()
    PLAYING = auto()
    PAUSED = auto()
    STALLED = auto()
    ENDED = auto()
    FAILED = auto()


class Feed(Worker):
    def __init__(
        self, source: FeedSource, on_frame: Callable[[Frame], None], notify: Notify
    ) -> None:
        super().__init__("feed")
        self.id = next(_ids)
        self.source = source
        self.trouble = ""
        """Why there is no picture, or what is being waited for."""
        self.telemetry = FeedTelemetry()
        self.receiver = self._telemetry_receiver(notify)
        """The thread that brings telemetry which is not in the stream, if there is one."""
        self._on_frame = on_frame
        self.frame_time_s = 0.0
        """The time of the newest frame."""
        self._notify = notify
        self._outcome: FeedState | None = None
        self._last_frame_s: float | None = None

    @property
    def state(self) -> FeedState:
        if self._outcome:
            return self._outcome
        return FeedState.OPENING if self._last_frame_s is None else self._state_under_way()

    def now_s(self) -> float:
        """Returns the present time on the feed's clock."""
        return self.frame_time_s

    def _deliver(self, frame: Frame) -> None:
        self._last_frame_s, self.frame_time_s = time.monotonic(), frame.time_s
        self._on_frame(frame)

    def _run(self) -> None:
        try:
            self._play()
            self._outcome = FeedState.ENDED
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        """Marks the feed as failed and says why, so that a frozen picture never passes for live."""
        self.trouble = str(error)
        if not isinstance(error, UserError):  # its text could hold the address
            report_unexpected(error, "The feed failed")
            self.trouble = f"{self.source.name} stopped unexpectedly ({type(error).__name__})."
        self._outcome = FeedState.FAILED
        if not self._stopping.is_set():
            self._notify(self.trouble)

    @abstractmethod
    def _telemetry_receiver(self, notify: Notify) -> Worker | None: ...

    @abstractmethod
    def _state_under_way(self) -> FeedState: ...

    @abstractmethod
    def _play(self) -> None: ...


class PacedFeed(Feed):
    """Plays a file or simulation in real time. It waits on its first frame until `release`, so
    that nothing passes unexamined while the model loads."""

    _held = True
    _paused = False

    def release(self) -> None:
        self._held = False
        self._wake_event.set()

    def toggle_pause(self) -> None:
        self._paused = not self._paused
        self._wake_event.set()

    def _telemetry_receiver(self, notify: Notify) -> Worker | None:
        return FileReader(self.source.path, self.telemetry, notify) if self.source.path else None

    def _state_under_way(self) -> FeedState:
        return FeedState.PAUSED if self._paused else FeedState.PLAYING

    def _play(self) -> None:
        assert self.source.read
        due_s, previous_s = 0.0, 0.0
        for number, (time_s, pixels) in enumerate(self.source.read(self._stopping.is_set)):
            while number and (self._held or self._paused) and self._wait_for_work():
                pass
            due_s += min(max(time_s - previous_s, 0), _MAX_GAP_S)
            if time.monotonic() - due_s > _MAX_LATENESS_S:
                due_s = time.monotonic()
            previous_s = time_s
            if self._stopping.wait(due_s - time.monotonic()):
                return
            if self.source.sample_at:
                self.telemetry.add(Source(name=self.source.name), self.source.sample_at(time_s))
            self._deliver(Frame(self.id, number, time_s, time.monotonic(), pixels))
