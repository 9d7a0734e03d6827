"""The thread that copies a feed into a flight. It waits for nothing but the disk."""

import contextlib
import queue
import shutil
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import av

from app.flight.store.flight import Facts, Flight, create_flight
from app.flight.store.recording import recording_lock, unsealed
from app.home.failures import describe_failure
from app.system.threads.awake import staying_awake
from app.system.threads.progress import Notify
from app.system.threads.worker import Worker
from app.video.link.clock import TimestampedUnit
from app.video.link.decoding import picture_size
from app.video.link.segment_file import SegmentFile
from detector.errors import UserError

WARN_BELOW_BYTES = 3_000_000_000
STOP_BELOW_BYTES = 200_000_000
"""Recording stops with this much free, so that the flight can still be closed and reviewed."""
SEGMENT_S = 600.0
_LOOK_AT_DISK_S = 2.0
_MOST_WAITING = 6000  # pictures: over three minutes of a stalled disk


class Recorder(Worker):
    def __init__(self, new_folder: Callable[[], Path], frames_before: int, notify: Notify) -> None:
        """The flight is made when the first picture comes. `notify` runs in this thread."""
        super().__init__("recorder")
        self.folder: Path | None = None
        self.zero_s = 0.0
        """The feed's time at the flight's start. Set before `folder`."""
        self.flight_id = ""
        self.recorded_s = 0.0
        self.failure = ""
        self.minutes_left: float | None = None
        """How long there is room to record for; None until the disk is nearly full."""
        self.frames_before = frames_before
        self._new_folder, self._notify = new_folder, notify
        self._waiting: queue.SimpleQueue[TimestampedUnit | None] = queue.SimpleQueue()
        self._flight: Flight | None = None
        self._file: SegmentFile | None = None
        self._files = self._bytes = 0

    @property
    def active(self) -> bool:
        return not (self.failure or self._stopping.is_set())

    def covers(self, time_s: float) -> bool:
        """Returns whether that flight time has been recorded, or still will be."""
        return self.active or time_s <= self.recorded_s

    def put(self, unit: TimestampedUnit) -> None:
        if self.active:
            self._waiting.put(unit)

    def stop(self) -> None:
        """Ends the recording, once everything that it was given has been written."""
        super().stop()
        self._waiting.put(None)

    def _run(self) -> None:
        with staying_awake(), contextlib.ExitStack() as self._held:
            try:
                self._record()
                self._close_file()
            except Exception as error:  # the picture goes on, whatever became of the disk
                if isinstance(error, OSError | av.FFmpegError):
                    error = UserError(f"The disk cannot be written to ({error.strerror}).")
                self.failure = describe_failure(error)
                with contextlib.suppress(OSError, av.FFmpegError, UserError):
                    self._close_file()  # failing that, the flight is sealed when next opened
                kept = " What was recorded is safe." if self.folder else ""
                self._notify(
                    f"{'Recording has stopped' if kept else 'Not recording'}. {self.failure}{kept}"
                )

    def _record(self) -> None:
        looked_s = time.monotonic()
        while unit := self._waiting.get():
            if self._waiting.qsize() > _MOST_WAITING:
                raise UserError("The disk is too slow for this video.")
            if self._file and _ends_file(self._file, unit):
                self._close_file()
            if self._file or self._open_file(unit):
                assert self._file and self.folder
                self._file.write(unit)
                self._bytes += sum(map(len, unit.access_unit.nals))
                self.recorded_s = unit.dts_s - self.zero_s
                if time.monotonic() - looked_s > _LOOK_AT_DISK_S:
                    looked_s = time.monotonic()
                    self._file.sync()
                    self._check_space(self.folder)

    def _open_file(self, unit: TimestampedUnit) -> bool:
        if not (unit.access_unit.can_start and (size := picture_size(unit.access_unit))):
            return False
        flight = self._flight or self._begin_flight(unit)
        self._files += 1
        name, start_s = f"video-{self._files:04}.mp4", round(unit.dts_s - self.zero_s, 6)
        flight.add_segment(unsealed(name, start_s, size, unit.access_unit.codec))
        self._file = SegmentFile(flight.folder / name, unit, size)
        return True

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file and self._flight:
            file.close()
            self._flight.seal()

    def _begin_flight(self, unit: TimestampedUnit) -> Flight:
        folder = self._new_folder().resolve()
        started = datetime.now().astimezone() - timedelta(seconds=time.monotonic() - unit.arrived_s)
        name = f"Live {started:%Y-%m-%d %H:%M:%S}"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._check_space(folder)
        except UserError:
            with contextlib.suppress(OSError):  # one with anything in it stays
                folder.rmdir()
            raise
        self._held.enter_context(recording_lock(folder).acquire(timeout=1, blocking=True))
        create_flight(
            folder, Facts(name=name, started=started, clock_guessed=False, thumbnail=b""), []
        )
        self._flight = self._held.enter_context(Flight(folder, recording=True))
        self.flight_id = self._flight.facts.id
        self.zero_s, self.folder = unit.dts_s, folder
        return self._flight

    def _check_space(self, folder: Path) -> None:
        free = shutil.disk_usage(folder).free
        if free < STOP_BELOW_BYTES:
            raise UserError("The disk is full. Free some space, and press Record.")
        if free > WARN_BELOW_BYTES or not self.recorded_s:
            self.minutes_left = None
            return
        warned = self.minutes_left is not None
        self.minutes_left = (free - STOP_BELOW_BYTES) / (self._bytes / self.recorded_s) / 60
        if not warned:
            self._notify(
                f"The disk is nearly full: {free / 1e9:.1f} GB, or about {self.minutes_left:.0f} "
                "minutes of this video. Skytally deletes nothing by itself."
            )


def _ends_file(file: SegmentFile, unit: TimestampedUnit) -> bool:
    return (
        not unit.is_continuous
        or unit.access_unit.format != file.format
        or (unit.access_unit.keyframe and unit.dts_s - file.start_s >= SEGMENT_S)
    )
