import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from detector.atomic import replacing, write_atomically
from detector.errors import UserError
from tests.support.tools import ROOT


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "new folder" / "model"
    write_atomically(path, b"old")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@pytest.mark.parametrize("work", ["touch()", "joinpath('images').mkdir(parents=True)"])
def test_the_next_write_clears_a_killed_ones_work_but_not_a_running_ones(tmp_path, work):
    dies = (
        "import os, pathlib, sys; from detector.atomic import replacing\n"
        f"with replacing(pathlib.Path(sys.argv[1])) as partial: partial.{work}; os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", dies, tmp_path / "clip.mp4"], cwd=ROOT, check=True)
    assert len(list(tmp_path.iterdir())) == 1
    with replacing(tmp_path / "a") as running:
        running.touch()
        write_atomically(tmp_path / "b", b"")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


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
