"""Locks a flight while it is recorded or examined, and completes its segments after a recording.

A segment is entered before its file is written, with no fingerprint. Sealing it reads its true
start and length from the file, in the same way after a clean stop as after a crash.
"""

from collections.abc import Sequence
from pathlib import Path

import filelock
import msgspec

from app.flight.store.segments import SEAM_S, Segment, describe_video
from detector.errors import UserError

_OUTAGE_S = 1.0


def recording_lock(folder: Path) -> filelock.BaseFileLock:
    """Returns the lock that is held while recording. The system releases it if the process dies."""
    return filelock.FileLock(folder / ".recording", blocking=False)


def examining_lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / ".examining", blocking=False)


def is_being_recorded(folder: Path) -> bool:
    return _is_held(recording_lock(folder))


def is_being_examined(folder: Path) -> bool:
    return _is_held(examining_lock(folder))


def _is_held(lock: filelock.BaseFileLock) -> bool:
    try:
        with lock:
            return False
    except filelock.Timeout:
        return True
    except OSError:  # nothing is saved into a folder that cannot be written to
        return False


def unsealed(name: str, start_s: float, size: tuple[int, int], codec: str) -> Segment:
    """Returns the entry for a file that is about to be recorded."""
    return Segment(
        start_s=start_s,
        duration_s=0,
        frame_s=0,
        size=size,
        codec=codec,
        path=name,
        relative_path=name,
        fingerprint="",
    )


def sealed(segments: Sequence[Segment], folder: Path, *, growing: bool) -> list[Segment]:
    """Returns the segments with their true starts, lengths and fingerprints, leaving out any whose
    file gives no frame. If the last is still `growing`, it gets no fingerprint."""
    done: list[Segment] = []
    for segment in segments:
        if not segment.fingerprint:
            try:
                found, origin_s, _ = describe_video(folder / segment.relative_path, _OUTAGE_S)
            except UserError:
                continue
            segment = msgspec.structs.replace(
                found,
                start_s=round(segment.start_s + origin_s, 6),
                path=segment.path,
                relative_path=segment.relative_path,
                fingerprint="" if growing and segment is segments[-1] else found.fingerprint,
                cut_short=False,
            )
            if done and segment.start_s - done[-1].end_s < SEAM_S:
                until_s = round(segment.start_s - done[-1].start_s, 6)
                done[-1] = msgspec.structs.replace(done[-1], duration_s=until_s)
        done.append(segment)
    return done
