import io
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

import main as launcher
from app.system import nvidia, qt_libraries
from tests.support.tools import ROOT


@pytest.fixture
def commands(monkeypatch):
    ran = []
    monkeypatch.setattr(launcher, "run", lambda *words: ran.append(" ".join(words)) or True)
    return ran


def test_a_fresh_checkout_installs_once_and_carries_on(tmp_path):
    checkout = tmp_path / "Flüge 药品 1"
    shutil.copytree(ROOT / "app" / "system", checkout / "app" / "system")
    shutil.copy(ROOT / "main.py", checkout)
    (checkout / "pyproject.toml").write_text('[project]\ndependencies = ["skytally-probe>=1.0"]')
    (checkout / "app" / "__init__.py").touch()
    (checkout / "app" / "cli.py").write_text("import probe\nmain = lambda a: print(a) or 7")
    with zipfile.ZipFile(tmp_path / "skytally_probe-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("probe.py", "")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: skytally-probe\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"skytally_probe-1.0.dist-info/{name}", text)
    env = os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    command = [sys.executable, checkout / "main.py", "a b"]
    first, second = (
        subprocess.run(command, env=env, capture_output=True, text=True, input="") for _ in range(2)
    )
    assert (
        (first.returncode, first.stdout) == (second.returncode, second.stdout) == (7, "['a b']\n")
    )
    assert "Successfully installed" in first.stderr and "Installing" not in second.stderr


def test_the_launcher_understands_every_requirement():
    assert all(re.fullmatch(r"[\w-]+>=[\d.]+", r) for r in launcher.requirements(testing=True))
    assert launcher.is_met("numpy>=1.9") and not launcher.is_met("numpy>=99")


@pytest.mark.parametrize(
    ("windows", "gpu", "build"),
    [
        (True, (581, 8.9), "cu130"),
        (True, (581, 6.1), "cu126"),
        (True, (572, 12.0), "cu128"),
        (False, (535, 8.6), "cu126"),
        (False, (581, 8.9), None),
        (True, None, None),
    ],
)
def test_torch_suits_the_gpu(monkeypatch, commands, windows, gpu, build):
    monkeypatch.setattr(launcher, "WINDOWS", windows)
    monkeypatch.setattr(launcher, "is_met", lambda requirement: False)
    monkeypatch.setattr(nvidia, "find_gpu", lambda: gpu and nvidia.NvidiaGpu("GPU", *gpu))
    launcher.install(["av>=1", "torch>=2", "torchvision>=0"])
    assert len(commands) == (2 if build else 1) and "--index-url" not in commands[-1]
    if build:
        assert re.search(f"torch>=2 torchvision>=0 --index-url .*/{build}$", commands[0])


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
    monkeypatch.setattr(qt_libraries, "missing_packages", lambda window: ["libegl1"])
    launcher.offer_system_libraries(window=True)
    assert commands[-1:] == ([install] if install else [])
    assert ("run: sudo apt-get install libegl1" in capsys.readouterr().err) == (not install)
