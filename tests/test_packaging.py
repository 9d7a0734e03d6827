import plistlib
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = runpy.run_path(str(Path(__file__).parents[1] / "resources/packaging/build_folder.py"))


@pytest.mark.skipif(sys.platform == "win32", reason="they are shell scripts")
@pytest.mark.parametrize(
    ("system", "starter"),
    [
        ("linux", "Start Skytally"),
        ("linux", "skytally"),
        ("darwin", "skytally"),
        ("darwin", "Skytally.app/Contents/MacOS/skytally"),
    ],
)
def test_a_starter_runs_the_folders_own_python_from_anywhere(tmp_path, system, starter):
    python = tmp_path / "built" / BUILD["runtime_path"](system) / "bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nprintf "%s|" "$PYTHONPATH" "$@"')
    python.chmod(0o755)
    BUILD["write_starters"](tmp_path / "built", system)
    moved = (tmp_path / "built").rename(tmp_path / "Flüge $und Apps")
    (link := tmp_path / "link").symlink_to(moved / starter)
    environment = {"PATH": "/usr/bin:/bin", "PYTHONPATH": "/elsewhere"}
    printed = subprocess.check_output([link, "a b.mp4"], env=environment, text=True)
    assert printed == "|-P|-m|app|a b.mp4|"
    if system == "darwin":
        info = plistlib.loads((moved / "Skytally.app/Contents/Info.plist").read_bytes())
        assert (moved / "Skytally.app/Contents/MacOS" / info["CFBundleExecutable"]).is_file()


def test_the_windows_starter_opens_no_console_and_quotes_its_folder(tmp_path):
    BUILD["write_starters"](tmp_path, "win32")
    last = (tmp_path / "Start Skytally.bat").read_bytes().split(b"\r\n")[-2]
    assert last == rb'start "" "%~dp0runtime\pythonw.exe" -P -m app %*'
