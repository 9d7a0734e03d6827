"""Keeps converted networks on disk between runs, because converting one needs torch and seconds.

The cache only saves time. Whatever is wrong with it, the caller just converts the network again.
"""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from detector.atomic import write_atomically
from detector.errors import UserError

_SUFFIX = ".converted"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class ConversionCache:
    """A folder with a file for each key, which any number of processes may use at once."""

    folder: Path
    limit_bytes: int = 500_000_000

    def read(self, key: str) -> bytes | None:
        """Returns what was written under this key, or None if that is absent or damaged."""
        path = self._path(key)
        try:
            with path.open("rb") as file:
                checksum, content = file.read(_CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # marks it as recently used
        return content if checksum == _checksum(key, content) else None

    def write(self, key: str, content: bytes) -> None:
        """Stores the content if it can, and removes the least recently used files to make room."""
        entry = _checksum(key, content) + content
        if len(entry) <= self.limit_bytes:
            with suppress(UserError, OSError):
                write_atomically(self._path(key), entry)
                self._trim()

    def _trim(self) -> None:
        entries = []
        for path in self.folder.glob(f"*{_SUFFIX}"):
            with suppress(FileNotFoundError):  # another process is trimming too
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        total_bytes = 0
        for _, size, path in sorted(entries, reverse=True):
            total_bytes += size
            if total_bytes > self.limit_bytes:
                path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}{_SUFFIX}"


def _checksum(key: str, content: bytes) -> bytes:
    """Covers the key too, so that a file under the wrong name counts as damaged."""
    return hashlib.sha256(key.encode() + content).digest()
