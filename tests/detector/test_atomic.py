import errno
import os
from pathlib import Path

import pytest

from detector.atomic import write_atomically
from detector.errors import UserError


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "new folder" / "model"
    write_atomically(path, b"old")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@pytest.mark.parametrize("refusals", [3, 1000])
def test_a_file_that_windows_holds_open_is_waited_for_briefly(tmp_path, monkeypatch, refusals):
    write_atomically(path := tmp_path / "counts.csv", b"old")
    left, replace = iter(range(refusals)), Path.replace

    def held(partial, target):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr("detector.atomic._RETRY_S", 0)
    if refusals > 3:
        with pytest.raises(UserError, match="Close it elsewhere"):
            write_atomically(path, b"new")
    else:
        write_atomically(path, b"new")
    assert [f.read_bytes() for f in tmp_path.iterdir()] == [b"old" if refusals > 3 else b"new"]
