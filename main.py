"""Runs Skytally from a checkout, first installing whatever is missing. Standard library only.

python main.py [ARGS]          the same as `skytally ARGS`
python main.py --test [ARGS]   the tests; ARGS go to pytest
"""

import sys

if sys.version_info < (3, 11):
    sys.exit("Skytally needs Python 3.11 or newer. Get it from https://www.python.org/downloads/")

import importlib.metadata
import os
import re
import shutil
import signal
import subprocess
import tomllib
from pathlib import Path

from app.system import display, nvidia, qt_libraries

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
VENV_PYTHON = VENV / ("Scripts/python.exe" if WINDOWS else "bin/python")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path) -> bool:
    """Shows the command's progress on stderr, since stdout may be promised to --json."""
    return subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0


def requirements(*, testing: bool) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return project["dependencies"] + (project["optional-dependencies"]["test"] if testing else [])


def is_met(requirement: str) -> bool:
    name, oldest = requirement.split(">=")
    try:
        versions = (importlib.metadata.version(name), oldest)
    except importlib.metadata.PackageNotFoundError:
        return False
    installed, needed = ([int(n) for n in re.findall(r"\d+", text)] for text in versions)
    return installed >= needed


def make_venv() -> None:
    if VENV_PYTHON.exists() and shutil.which("pip", path=VENV_PYTHON.parent):
        return
    say(f"Making {VENV} for Skytally's libraries.")
    if not run(sys.executable, "-m", "venv", VENV):
        sys.exit(f"Could not make {VENV}. On Debian or Ubuntu: sudo apt-get install python3-venv")


def install(wanted: list[str]) -> None:
    say("Installing Skytally's libraries. This happens once, and needs the internet and 7 GB.")
    pip = (sys.executable, "-m", "pip", "install")
    torch = [name for name in wanted if name.startswith("torch")]
    gpu = None if all(map(is_met, torch)) else nvidia.find_gpu()
    # PyPI's torch has no CUDA on Windows, and only CUDA 13 on Linux.
    if gpu and (WINDOWS or not gpu.runs_cuda_13):
        say(f"Installing a torch that can use the {gpu.name}.")
        if not run(*pip, *torch, "--index-url", gpu.torch_index):
            say("That failed, so Skytally may run on the CPU. `doctor` says how to try again.")
    if not run(*pip, *wanted):
        sys.exit("Installing failed (see above). Check the network and the disk, then run again.")


def offer_system_libraries(*, window: bool) -> None:
    packages = qt_libraries.missing_packages(window=window)
    if not packages or not shutil.which("apt-get"):
        return
    say(f"Skytally needs these system packages: {' '.join(packages)}")
    terminal = sys.stdin is not None and sys.stdin.isatty()
    sudo = [] if os.geteuid() == 0 else ["sudo"] if terminal else ["sudo", "-n"]
    allowed = not sudo or bool(shutil.which("sudo"))
    if allowed and terminal:
        say("Install them now? [Y/n]")
        allowed = sys.stdin.readline().lower().rstrip(" ") in ("\n", "y\n", "yes\n")
    elif allowed and sudo:
        allowed = run(*sudo, "apt-get", "--version")
    if allowed:
        run(*sudo, "apt-get", "update")  # one dead source fails this, and the rest still serve
    if not (allowed and run(*sudo, "apt-get", "install", "-y", *packages)):
        say(qt_libraries.how_to_install(packages))


def restart_in_venv(arguments: list[str]) -> int:
    command = [str(VENV_PYTHON), str(ROOT / "main.py"), *arguments]
    if not WINDOWS:  # there, exec hands the prompt back while the program still runs
        os.execv(command[0], command)
    # Ctrl+C reaches both. Leaving now would kill the other while it closes a recording.
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.run(command, check=False).returncode
    finally:
        signal.signal(signal.SIGINT, usual)


def main(arguments: list[str]) -> int:
    testing = arguments[:1] == ["--test"]
    wanted = requirements(testing=testing)
    if not all(map(is_met, wanted)):
        if Path(sys.prefix).resolve() != VENV.resolve():
            make_venv()
            return restart_in_venv(arguments)
        install(wanted)
        importlib.invalidate_caches()
    offer_system_libraries(window=testing or display.has_display())
    if testing:
        pytest = [sys.executable, "-m", "pytest", *arguments[1:]]
        return subprocess.run(pytest, cwd=ROOT, check=False).returncode
    from app.cli import main as skytally

    return skytally(arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
