"""Decodes a stored flight for the window in a thread. The newest request replaces any before it."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from app.flight.store.footage import Footage, Shot
from app.flight.store.segments import Segment, segment_at
from app.home.failures import describe_failure
from app.system.threads.mailbox import Mailbox
from app.system.threads.worker import Worker
from app.video.files import SAME_TIME_S
from detector.errors import Cancelled, UserError

_SETTLE_S = 0.15  # after this long at rest, the full picture replaces the proxy's
_STILL_S = 1.0
_LEAST_FRAME_S = 1 / 60
_MOST_READ_AHEAD_PX = 64_000_000


class Player(Worker):
    def __init__(
        self,
        folder: Path,
        segments: Sequence[Segment],
        on_shot: Callable[[], None],
        notify: Callable[[str], None],
    ) -> None:
        """The callbacks run in this thread."""
        super().__init__("player")
        self.shots: Mailbox[Shot] = Mailbox(threading.Event())
        self.playing = False
        self.speed = 1.0
        self._quick, self._full = Footage(folder, segments, proxies=True), Footage(folder, segments)
        self._on_shot, self._notify = on_shot, notify
        self._lock = threading.Lock()
        self._seek_s: float | None = None
        self._steps = 0
        self._shot: Shot | None = None
        self._stills: dict[Segment, Shot] = {}  # the one on screen and its neighbours
        self._position_s = 0.0
        self._moved_s = 0.0  # on the wall's clock

    def seek(self, time_s: float) -> None:
        with self._lock:
            self._seek_s, self._steps = time_s, 0
        self._wake_event.set()

    def step(self, frames: int) -> None:
        with self._lock:
            self.playing, self._steps = False, self._steps + frames
        self._wake_event.set()

    def toggle(self) -> None:
        if not self.playing and self._at_end():
            self.seek(0)
        self.playing, self._moved_s = not self.playing, time.monotonic()
        self._wake_event.set()

    def _run(self) -> None:
        with self._quick, self._full:
            while not self._stopping.is_set():
                self._wake_event.clear()
                try:
                    self._serve()
                except Cancelled:
                    pass
                except Exception as error:  # other parts of the flight may still play
                    self.playing, self._shot = False, None
                    self._quick.close()
                    self._full.close()
                    if not self._stopping.is_set():  # or its listener may be gone
                        self._notify(describe_failure(error))

    def _serve(self) -> None:
        with self._lock:
            seek_s, self._seek_s = self._seek_s, None
            step = 0 if seek_s is not None else max(min(self._steps, 1), -1)
            self._steps -= step
        shot = self._shot
        if seek_s is not None:
            self._show(self._shot_at(seek_s), seek_s)
        elif not shot and (step or self.playing):  # after a failure
            self._show(self._shot_at(self._position_s))
        elif shot and step:
            self._step(shot, forward=step > 0)
        elif shot and self.playing:
            self._play(shot)
        elif self._stopping.is_set():
            return
        elif not (shot and shot.from_proxy):
            if shot and shot.segment.still:
                self._read_ahead(shot.segment)
            self._wake_event.wait()
        elif not self._wake_event.wait(_SETTLE_S):
            self._show(self._full.shot_at(self._position_s, self._wake_event.is_set))

    def _shot_at(self, time_s: float) -> Shot:
        segment = segment_at(self._quick.segments, time_s)
        return self._stills.get(segment) or self._quick.shot_at(time_s, self._stopping.is_set)

    def _read_ahead(self, still: Segment) -> None:
        """Decodes the stills after and before this one, unless a request comes first."""
        for each in self._with_neighbours(still):
            is_wanted = each.still and each.size[0] * each.size[1] <= _MOST_READ_AHEAD_PX
            if is_wanted and not (self._wake_event.is_set() or self._stopping.is_set()):
                with suppress(UserError):  # it is reported if the operator goes there
                    self._stills[each] = self._shot_at(each.start_s)

    def _with_neighbours(self, segment: Segment) -> Sequence[Segment]:
        """Returns the segment and those on each side of it, the latest first."""
        index = self._quick.segments.index(segment)
        return self._quick.segments[max(index - 1, 0) : index + 2][::-1]

    def _step(self, shot: Shot, *, forward: bool) -> None:
        footage, rough = self._quick, self._quick.shot_at(shot.time_s)
        if rough.from_proxy and rough.end_s - rough.time_s > 1.2 * shot.segment.frame_s:
            footage = self._full  # the card's proxy has fewer frames than the video
        self._show(footage.shot_after(shot) if forward else footage.shot_before(shot))

    def _play(self, shot: Shot) -> None:
        """Shows the next frame when it is due. It skips frames to keep time, but never a whole
        file."""
        segment = shot.segment
        rate = self.speed * (segment.duration_s / _STILL_S if segment.still else 1)
        due_s = self._moved_s + max((shot.end_s - self._position_s) / rate, _LEAST_FRAME_S)
        if self._wake_event.wait(due_s - time.monotonic()):
            return
        if self._at_end():
            self.playing = False
            return
        now_s = time.monotonic()
        time_s = min(self._position_s + (now_s - self._moved_s) * rate, segment.end_s)
        self._show(self._shot_at(time_s), time_s)
        self._moved_s = now_s

    def _at_end(self) -> bool:
        end_s = self._quick.segments[-1].end_s - SAME_TIME_S
        return bool(self._shot and max(self._shot.end_s, self._position_s) >= end_s)

    def _show(self, shot: Shot, position_s: float = 0) -> None:
        self._shot, self._moved_s = shot, time.monotonic()
        self._position_s = min(max(position_s, shot.time_s), shot.segment.end_s)
        kept = self._with_neighbours(shot.segment) if shot.segment.still else ()
        stills = self._stills | {shot.segment: shot}
        self._stills = {each: stills[each] for each in kept if each.still and each in stills}
        self.shots.put(shot)
        if not self._stopping.is_set():
            self._on_shot()
