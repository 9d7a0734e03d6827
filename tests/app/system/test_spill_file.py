import errno
import tempfile
import weakref

import numpy as np

from app.system.spill_file import SpillFile


def test_arrays_come_back_whole_and_are_not_held():
    spill, arrays = SpillFile(), [np.arange(3, dtype=np.uint8), np.arange(5000, dtype=np.int32)]
    first = spill.keep(arrays[0])
    assert first().tolist() == [0, 1, 2]
    second, held = spill.keep(arrays[1]), weakref.ref(arrays.pop())
    assert held() is None and second().tolist() == list(range(5000)) and len(first()) == 3


def test_an_array_stays_in_memory_if_the_disk_is_full(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    assert SpillFile().keep(array := np.arange(3))() is array
