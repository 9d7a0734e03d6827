"""The thread that reads one source and hands on its frames at the right pace."""

import itertools
import logging
import time
from collections.abc import Callable
from enum import Enum, auto

from app.pipeline.records import Frame
from app.pipeline.sources import Source
from app.pipeline.worker import Worker
from detector.errors import UserError

STALE_AFTER_S = 1.0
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
    """A recording waits on its first frame until `release`, so that none of it passes unexamined
    while the model loads."""

    def __init__(
        self, source: Source, on_frame: Callable[[Frame], None], notify: Callable[[str], None]
    ) -> None:
        super().__init__("feed")
        self.id = next(_ids)
        self.source = source
        self._on_frame = on_frame
        self._notify = notify
        self._held = True
        self._paused = False
        self._outcome: FeedState | None = None
        self._last_frame_s: float | None = None

    @property
    def state(self) -> FeedState:
        if self._outcome:
            return self._outcome
        if self._last_frame_s is None:
            return FeedState.OPENING
        if not self.source.live:
            return FeedState.PAUSED if self._paused else FeedState.PLAYING
        stale = time.monotonic() - self._last_frame_s > STALE_AFTER_S
        return FeedState.STALLED if stale else FeedState.PLAYING

    def release(self) -> None:
        self._held = False
        self._doorbell.set()

    def toggle_pause(self) -> None:
        self._paused = not self._paused
        self._doorbell.set()

    def _run(self) -> None:
        try:
            self._play()
            self._outcome = FeedState.ENDED
        except Exception as error:  # whatever went wrong, the picture must not pass for live
            self._outcome = FeedState.FAILED
            message = str(error)
            if not isinstance(error, UserError):
                logging.getLogger(__name__).exception("The feed failed")
                message = f"{self.source.name} stopped unexpectedly ({type(error).__name__})."
            if not self._stopping.is_set():
                self._notify(message)

    def _play(self) -> None:
        due_s, previous_s = 0.0, 0.0
        for number, (time_s, pixels, late_s) in enumerate(self.source.read(self._stopping.is_set)):
            if not self.source.live:
                while number and (self._held or self._paused) and self._wait_for_work():
                    pass
                due_s += min(max(time_s - previous_s, 0), _MAX_GAP_S)
                if time.monotonic() - due_s > _MAX_LATENESS_S:
                    due_s = time.monotonic()
                previous_s = time_s
                self._stopping.wait(due_s - time.monotonic())
            if self._stopping.is_set():
                return
            self._last_frame_s = time.monotonic()
            self._on_frame(Frame(self.id, number, time_s, self._last_frame_s - late_s, pixels))
