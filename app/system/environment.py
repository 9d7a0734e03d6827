"""Makes a checkout's virtual environment, and mends it when it no longer works."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from app.system import package_records, terminal
from app.system.requirements import Requirement
from app.system.terminal import SetupError

_LOCK = "installing.lock"
_LIBRARY_FOLDERS = ("lib64", "lib", "Lib")
_MADE_BY_VENV = {*_LIBRARY_FOLDERS, "bin", "Scripts", "include", "Include", "share", ".gitignore"}
_PROBE = """
import os, sys, sysconfig
checkout, folder = sys.argv[1:]
sys.path.insert(0, checkout)
from app.system.wheels import Interpreter
assert sys.version_info >= (3, 11) and not Interpreter.running().why_unsupported()
assert os.path.samefile(sys.prefix, folder) and os.path.isdir(sysconfig.get_path("purelib"))
"""


class Environment:
    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout
        self.folder = checkout / ".venv"
        self.python = self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def is_running(self) -> bool:
        """Says whether this process is running the environment's Python."""
        return Path(sys.prefix).resolve() == self.folder.resolve()

    def is_usable(self) -> bool:
        """Says whether its Python starts, is supported, and is still the version that it was."""
        return terminal.succeeds_quietly(self.python, "-c", _PROBE, self._checkout, self.folder)

    def is_half_installed(self, wanted: Sequence[Requirement]) -> bool:
        if not self._is_own():
            return False
        site_packages = self._site_packages()
        return bool(package_records.unfinished_records(site_packages)) or (
            package_records.lacks_dependencies(site_packages, [each.name for each in wanted])
        )

    def forget_unfinished_packages(self) -> None:
        """Removes the records of half-installed packages, so that pip installs them again."""
        if self._is_own():
            for record in package_records.unfinished_records(self._site_packages()):
                shutil.rmtree(record)

    def make(self) -> None:
        """Makes the environment from the running Python, and keeps any libraries that still fit."""
        self._refuse_other_folders()
        with self.locked():
            if (self.folder / "pyvenv.cfg").exists():
                terminal.say(f"{self.folder} no longer works, so it is being mended.")
                self._remove_outdated_parts()
            else:
                terminal.say(f"Making {self.folder} for Skytally's libraries.")
            # If this process is the environment's own Python, `sys.executable` has just gone.
            base_python = getattr(sys, "_base_executable", sys.executable)
            made = terminal.run(base_python, "-m", "venv", "--without-pip", self.folder.resolve())
        if not (made and self.is_usable()):
            raise SetupError(
                f"Could not make {self.folder}. Remove it, or move Skytally's folder to this "
                "computer's own disk, then run again."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps out a second launcher, which would take an install in progress for damage."""
        self.folder.resolve().mkdir(exist_ok=True)
        with (self.folder / _LOCK).open("w") as file:
            try:
                _lock(file.fileno())
            except (BlockingIOError, PermissionError):
                raise SetupError(
                    "Skytally is being installed in another terminal. Wait for that to finish."
                ) from None
            yield

    def _is_own(self) -> bool:
        """Says whether the environment may be changed. A link may lead to one that others use."""
        is_link = self.folder.resolve() != self.folder
        return not is_link and (self.folder / "pyvenv.cfg").is_file()

    def _refuse_other_folders(self) -> None:
        if self._is_own() or not self.folder.exists():
            return
        ours = {*_MADE_BY_VENV, _LOCK}
        # An interruption can leave some of the folders without a pyvenv.cfg.
        if self.folder.is_dir() and all(each.name in ours for each in self.folder.iterdir()):
            return
        raise SetupError(
            f"{self.folder} is not a working Python environment, and Skytally changes only one "
            "of its own. Rename it, then run again."
        )

    def _remove_outdated_parts(self) -> None:
        outdated: list[Path] = []
        if self.python.parent.resolve() == self.python.parent:
            outdated += self.python.parent.glob("python*")
        compiled_for_this_python = f"*/*{sysconfig.get_config_var('EXT_SUFFIX')}"
        if not any(self._site_packages().glob(compiled_for_this_python)):
            outdated += [self.folder / name for name in _LIBRARY_FOLDERS]
        for path in outdated:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def _site_packages(self) -> Path:
        """Returns the environment's package folder for the running version of Python."""
        return Path(sysconfig.get_path("purelib", "venv", {"base": str(self.folder)}))


def _lock(descriptor: int) -> None:
    """Locks a file until it is closed or the process ends. Raises at once if it is locked."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
