"""Runs Skytally from a checkout, first installing whatever is missing. Standard library only.

python main.py [ARGS]          the same as `skytally ARGS`
python main.py --test [ARGS]   the tests; ARGS go to pytest
"""

import sys

if sys.version_info < (3, 11):
    sys.exit("Skytally needs Python 3.11 to 3.14. Get it from https://www.python.org/downloads/")

import importlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

from app.system import installer, prerequisites
from app.system.environment import Environment
from app.system.requirements import Requirement, read_requirements
from app.system.terminal import SetupError, run, say
from app.system.wheels import Interpreter

ROOT = Path(__file__).resolve().parent
VENV = Environment(ROOT)
WINDOWS = sys.platform == "win32"


def has_libraries(wanted: list[Requirement]) -> bool:
    if VENV.is_running() and VENV.is_half_installed(wanted):
        return False
    return all(requirement.is_met() for requirement in wanted)


def install_libraries(wanted: list[Requirement]) -> bool:
    """Installs what is missing. Returns False if this process must restart in the environment."""
    if not VENV.is_usable():
        if reason := Interpreter.running().why_unsupported():
            raise SetupError(reason)
        VENV.make()
        return False
    if not VENV.is_running():
        return False
    if prerequisites.lacks_visual_cpp():
        raise SetupError(f"{prerequisites.NO_VISUAL_CPP} {prerequisites.GET_VISUAL_CPP}")
    with VENV.locked():
        VENV.forget_unfinished_packages()
        installer.install(wanted)
    importlib.invalidate_caches()
    return True


def offer_system_libraries(*, window: bool) -> None:
    packages = prerequisites.missing_packages(window=window)
    if not packages or not shutil.which("apt-get"):
        return
    say(f"Skytally needs these system packages: {' '.join(packages)}")
    terminal = sys.stdin is not None and sys.stdin.isatty()
    sudo = ["sudo"] if terminal else ["sudo", "-n"]  # -n fails rather than ask for a password
    if os.geteuid() == 0:
        sudo = []
    allowed = not sudo or bool(shutil.which("sudo"))
    if allowed and terminal:
        say("Install them now? [Y/n]")
        allowed = sys.stdin.readline().lower().rstrip(" ") in ("\n", "y\n", "yes\n")
    elif allowed and sudo:
        allowed = run(*sudo, "apt-get", "--version")
    if allowed:
        run(*sudo, "apt-get", "update")  # one dead source fails this, and the rest still serve
    if not (allowed and run(*sudo, "apt-get", "install", "-y", *packages)):
        say(prerequisites.how_to_install(packages))


def restart_in_venv(arguments: list[str]) -> int:
    command = [str(VENV.python), str(ROOT / "main.py"), *arguments]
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
    wanted = read_requirements(ROOT, *(["test"] if testing else []))
    try:
        if not (has_libraries(wanted) or install_libraries(wanted)):
            return restart_in_venv(arguments)
    except SetupError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(
            f"Could not set up {VENV.folder} ({error}). Close Skytally, and check that its folder "
            "can be written to."
        )
    offer_system_libraries(window=testing or prerequisites.has_display())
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
