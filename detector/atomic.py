"""Writes files so that a crash leaves the old one or the new one, never a part of either."""

import os
import platform
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from detector.errors import UserError

_TRIES, _RETRY_S = 20, 0.025
_COMPUTER = f"{zlib.crc32(os.fsencode(platform.node())):08x}"  # a folder may be shared


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path for a file or folder, which becomes `path` if nothing is raised."""
    partial = path.with_name(f".{_COMPUTER}-{os.getpid()}-{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(path.parent)
        try:
            yield partial
            if not partial.is_dir():
                with partial.open("r+b") as file:
                    os.fsync(file.fileno())
            elif path.is_dir():
                path.rmdir()  # Windows replaces no folder, even an empty one
            _replace(partial, path)
        finally:
            _remove(partial)
    except OSError as error:
        remedy = "Close it elsewhere" if isinstance(error, PermissionError) else "Free some space"
        raise UserError(
            f"{path} cannot be written ({error.strerror}). {remedy} or use another folder."
        ) from None


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def _clear_abandoned(folder: Path) -> None:
    """Removes what killed processes left half written, which may be gigabytes of video."""
    for partial in folder.glob(f".{_COMPUTER}-*-*.partial"):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(partial.name.split("-")[1])):
                _remove(partial)


def _remove(partial: Path) -> None:
    if partial.is_dir():
        shutil.rmtree(partial)
    else:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Renames the file, and tries again while Windows refuses because something has it open."""
    for _ in range(_TRIES):
        with suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(_RETRY_S)
    partial.replace(path)
