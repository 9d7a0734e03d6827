"""Holds arrays in a temporary file, so that what is seldom read takes no memory."""

import os
import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import IO

import numpy as np

Kept = Callable[[], np.ndarray]
"""Returns an array, wherever it is kept."""


class SpillFile:
    """Belongs to one thread. The file is made when it is first needed, and outlives no process."""

    def keep(self, array: np.ndarray) -> Kept:
        """Takes an array of one dimension. It stays in memory if the disk has no room."""
        try:
            offset = self._file.seek(0, os.SEEK_END)
            # A full disk takes what it can, and reports that only by the count.
            if len(array) and self._file.write(array.tobytes()) == array.nbytes:
                return partial(np.memmap, self._file, array.dtype, "r", offset, len(array))
        except OSError:
            pass
        return lambda: array

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
