import io
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import main as launcher
from app.system import nvidia, prerequisites
from app.system.environment import Environment
from app.system.wheels import Interpreter
from tests.support.checkouts import Checkout, write_wheel

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs symbolic links")


@pytest.fixture
def commands(monkeypatch):
    ran = []
    monkeypatch.setattr(launcher, "run", lambda *words: ran.append(" ".join(words)) or True)
    return ran


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launcher")
    compiled = f"probe/fast{sysconfig.get_config_var('EXT_SUFFIX')}"
    for version in ("1.0", "2.0"):
        files = ["probe/__init__.py", compiled]
        write_wheel(folder, "skytally_probe", version, files, needs="skytally-helper")
    write_wheel(folder, "skytally_helper", "1.0", ["helper.py"])
    checkout = Checkout.create(folder / "Flüge 药品 1", folder, "skytally-probe>=1.0,<2")
    return checkout, checkout.run()


@pytest.fixture
def installed(first_run, tmp_path):
    """A checkout that has been moved since its first run."""
    return first_run[0].copied_to(tmp_path / "moved")


def test_a_fresh_checkout_installs_once_within_its_bounds_and_carries_on(first_run, installed):
    assert "Successfully installed" in first_run[1].stderr
    assert first_run[1].stdout == "1.0 ['a b']\n" and first_run[1].returncode == 7
    again = installed.run(offline=True)
    assert (again.returncode, again.stdout, again.stderr) == (7, "1.0 ['a b']\n", "")


def test_an_interrupted_installation_is_finished(installed):
    (installed.site_packages / "probe/__init__.py").write_text("cut off in the mid(")
    (installed.site_packages / "skytally_probe-1.0.dist-info/INSTALLER").unlink()
    (installed.site_packages / "helper.py").unlink()
    assert installed.run().stdout.startswith("1.0")


def test_a_library_that_is_too_old_or_too_new_is_replaced(installed):
    project = installed.folder / "pyproject.toml"
    original = project.read_text()
    project.write_text(original.replace(">=1.0,<2", ">=2,<3"))
    assert installed.run().stdout.startswith("2.0")
    project.write_text(original)
    assert installed.run().stdout.startswith("1.0")


def test_a_missing_dependency_of_a_library_is_noticed(installed):
    shutil.rmtree(installed.site_packages / "skytally_helper-1.0.dist-info")
    ended = installed.run(offline=True)
    assert ended.returncode == 1 and "no build of skytally-helper for Python 3." in ended.stderr


@posix_only
def test_a_removed_python_is_replaced_without_downloading_again(installed):
    for link in (installed.venv / "bin").glob("python*"):
        link.unlink()
        link.symlink_to(installed.folder / "gone")
    ended = installed.run(offline=True)
    assert ended.stdout.startswith("1.0") and "being mended" in ended.stderr


@posix_only
def test_an_upgraded_python_loses_only_the_old_libraries(installed):
    old = installed.site_packages.parent.rename(installed.venv / "lib/python3.9")
    (installed.venv / "notes.txt").write_text("mine")
    environment = Environment(installed.folder)
    assert not environment.is_usable()
    environment.make()
    assert environment.is_usable() and not old.exists()
    assert (installed.venv / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("left", ["", "lib", "pyvenv.cfg"])
def test_an_environment_that_was_only_begun_is_made(tmp_path, left):
    environment = Environment(Checkout.create(tmp_path / "checkout", tmp_path, "x>=1").folder)
    environment.folder.mkdir()
    (Path.touch if left != "lib" else Path.mkdir)(environment.folder / left)
    environment.make()
    assert environment.is_usable()


@posix_only
@pytest.mark.parametrize("kind", ["folder", "file", "link"])
def test_what_is_not_its_own_environment_is_left_alone(tmp_path, kind):
    checkout = Checkout.create(tmp_path / "checkout", tmp_path, "skytally-probe>=1")
    theirs = tmp_path / "theirs" if kind == "link" else checkout.venv
    kept = theirs if kind == "file" else theirs / "lib/thesis.txt"
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text("mine")
    if kind != "file":
        (theirs / ("pyvenv.cfg" if kind == "link" else "photos")).touch()
    if kind == "link":
        checkout.venv.symlink_to(theirs)
    ended = checkout.run()
    assert ended.returncode == 1 and "Rename it" in ended.stderr and kept.read_text() == "mine"


def test_a_second_launcher_leaves_an_installation_in_progress_alone(installed):
    record = installed.site_packages / "skytally_probe-1.0.dist-info"
    (record / "INSTALLER").unlink()
    with Environment(installed.folder).locked():
        ended = installed.run()
    assert "another terminal" in ended.stderr and record.exists()


def test_an_unsupported_python_is_refused_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(launcher, "VENV", Environment(tmp_path))
    monkeypatch.setattr(launcher, "has_libraries", lambda wanted: False)
    monkeypatch.setattr(Interpreter, "running", lambda: Interpreter((3, 15), "linux", "x86_64"))
    with pytest.raises(SystemExit, match=r"onnxruntime has no build for Python 3\.15"):
        launcher.main(["doctor"])
    assert not (tmp_path / ".venv").exists()


def test_nothing_is_installed_without_the_visual_cpp_runtime(tmp_path, monkeypatch):
    monkeypatch.setattr(launcher, "VENV", Environment(tmp_path))
    monkeypatch.setattr(launcher, "has_libraries", lambda wanted: False)
    monkeypatch.setattr(Environment, "is_usable", lambda self: True)
    monkeypatch.setattr(Environment, "is_running", lambda self: True)
    monkeypatch.setattr(prerequisites, "lacks_visual_cpp", lambda: True)
    monkeypatch.setattr(launcher.installer, "install", pytest.fail)
    with pytest.raises(SystemExit, match="vc_redist"):
        launcher.main([])


def test_nvidia_smi_is_understood(monkeypatch):
    answer = subprocess.CompletedProcess([], 0, "NVIDIA RTX A2000, 580.65.06, 8.6\n")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: answer)
    assert nvidia.find_gpu() == nvidia.NvidiaGpu("NVIDIA RTX A2000", 580, 8.6)


@pytest.mark.parametrize(
    ("root", "answer", "install"),
    [
        (True, None, "apt-get install -y libegl1"),
        (False, None, "sudo -n apt-get install -y libegl1"),
        (False, "\n", "sudo apt-get install -y libegl1"),
        (True, "n\n", None),
        (True, "", None),
    ],
)
def test_system_libraries_are_offered(monkeypatch, commands, capsys, root, answer, install):
    stdin = io.StringIO(answer)
    stdin.isatty = lambda: answer is not None
    monkeypatch.setattr(sys, "stdin", stdin)
    monkeypatch.setattr(os, "geteuid", lambda: 0 if root else 1000, raising=False)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(prerequisites, "missing_packages", lambda window: ["libegl1"])
    launcher.offer_system_libraries(window=True)
    assert commands[-1:] == ([install] if install else [])
    assert ("run: sudo apt-get install libegl1" in capsys.readouterr().err) == (not install)
