import io
import json
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

from app.home import launcher
from app.home.launcher import add_launcher, has_launcher, launcher_path
from detector.errors import UserError
from tests.support.waiting import wait_until

AWKWARD = "Flüge 药品 100%f $HOME 'a' \"b\" `c` \\d=e"
REPORTS = """import json, os, pathlib, sys
home = pathlib.Path(os.environ["SKYTALLY_HOME"])
(home / "half").write_text(json.dumps([sys.executable, sys.argv[1:]]))
(home / "half").rename(home / "started")
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")


@pytest.fixture(autouse=True)
def account(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "account")
    monkeypatch.setattr("platformdirs.user_data_path", lambda **_: tmp_path / "account")


@pytest.fixture
def icon():
    content = io.BytesIO()
    Image.new("RGBA", (64, 64), "blue").save(content, "PNG")
    return content.getvalue()


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Installs a stand-in for Skytally under an awkward name, and runs what should start it."""
    root = tmp_path / AWKWARD
    (root / "app").mkdir(parents=True)
    (root / "app/__init__.py").touch()
    (root / "app/__main__.py").write_text(REPORTS)
    (python := root / "python").symlink_to(sys.executable)
    (tmp_path / "app.py").write_text("raise SystemExit('a stray app.py')")
    monkeypatch.setattr("app.__file__", str(root / "app/__init__.py"))
    monkeypatch.setattr("sys.executable", str(python))
    monkeypatch.setenv("SKYTALLY_HOME", str(root / "data"))

    def run(*command):
        subprocess.run(command, cwd=tmp_path, env={}, check=True, timeout=20)
        wait_until((root / "data/started").exists)
        assert json.loads((root / "data/started").read_text()) == [str(python), []]

    return run


@pytest.mark.skipif(not shutil.which("gio"), reason="GLib's gio is not installed")
def test_the_desktop_entry_starts_this_copy_from_any_folder(start, icon):
    add_launcher(icon, "linux")
    start(shutil.which("gio"), "launch", launcher_path("linux"))


@posix_only
def test_the_mac_bundle_starts_this_copy_from_any_folder(start, icon):
    add_launcher(icon, "darwin")
    contents = launcher_path("darwin") / "Contents"
    facts = plistlib.loads((contents / "Info.plist").read_bytes())
    assert Image.open(contents / "Resources" / facts["CFBundleIconFile"]).format == "ICNS"
    start(contents / "MacOS" / facts["CFBundleExecutable"])


@posix_only
@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("sys.exit(print('Run: apt-get install libegl1', file=sys.stderr) or 1)", "libegl1"),
        ("import a_new_library", "No module named 'a_new_library'"),
    ],
)
def test_a_failure_before_the_window_is_shown(start, icon, tmp_path, failure, reason):
    (tmp_path / AWKWARD / "app/__main__.py").write_text(f"import sys; {failure}")
    add_launcher(icon, "linux")
    command = [sys.executable, "-P", tmp_path / AWKWARD / "data/launcher/start.py"]
    viewer = {"BROWSER": "/bin/echo %s"}
    ended = subprocess.run(command, env=viewer, capture_output=True, text=True, timeout=60)
    shown = Path(unquote(ended.stdout.strip().removeprefix("file://"))).read_text("utf-8")
    assert ended.returncode == 1 and reason in shown and "python main.py" in shown


def test_windows_is_asked_for_a_shortcut_with_no_console(icon, tmp_path, monkeypatch):
    asked = {}
    monkeypatch.setenv("SKYTALLY_HOME", str(tmp_path / "Flüge 1"))
    monkeypatch.setattr(launcher.subprocess, "run", lambda command, env, **_: asked.update(env))
    add_launcher(icon, "win32")
    assert Path(asked["LINK_FOLDER"], asked["LINK_NAME"]) == launcher_path("win32")
    assert Path(asked["LINK_PROGRAM"]).name == "pythonw.exe"
    assert asked["LINK_ARGUMENTS"] == f'-P "{tmp_path / "Flüge 1/launcher/start.py"}"'
    assert Image.open(asked["LINK_ICON"]).format == "ICO"


def test_a_shortcut_that_cannot_be_made_leaves_no_dead_one(icon, monkeypatch):
    def refuse(command, **_):
        raise subprocess.CalledProcessError(1, command)

    monkeypatch.setattr(launcher.subprocess, "run", refuse)
    with pytest.raises(UserError, match="Make one by hand"):
        add_launcher(icon, "win32")
    assert not launcher_path("win32").exists()


@posix_only
def test_a_launcher_for_a_copy_that_has_moved_is_none(icon, monkeypatch):
    assert not has_launcher()
    add_launcher(icon)
    assert has_launcher()
    monkeypatch.setattr("sys.executable", "/elsewhere/python")
    assert not has_launcher()
