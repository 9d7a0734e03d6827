"""Builds a folder that runs Skytally on this kind of system, with no Python and no network.

    python resources/packaging/build_folder.py [OUT]

OUT, by default `dist/Skytally`, can be copied anywhere. Building needs the network and micromamba,
which fetches a movable Python and torch for the CPU from conda-forge. The other libraries come from
PyPI. It has been run only on Linux.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.insert(0, str(ROOT))

from app.home import mac_bundle  # noqa: E402
from app.system.requirements import read_requirements  # noqa: E402

_PYTHON = "python=3.12"
_CONDA_NAMES = {"torch": "pytorch", "torchvision": "torchvision"}
# What Qt and OpenCV expect of a Linux desktop. `sitecustomize.py` loads those that are missing.
_LINUX_LIBRARIES = (
    "dbus", "fontconfig", "libegl", "libgl", "libglib", "libxkbcommon", "xcb-util-cursor",
    "xcb-util-image", "xcb-util-keysyms", "xcb-util-renderutil", "xcb-util-wm", "xorg-libsm",
    "xorg-libx11", "xorg-libxext",
)  # fmt: skip
# Headers, manuals and tools for building, and the GPL's readline and linker, which nothing uses.
_UNUSED = (
    "include", "man", "share/doc", "share/man", "compiler_compat", "*-conda-linux-gnu",
    "bin/*-ld", "lib/*.a", "lib/libreadline.*", "lib/libhistory.*",
    "lib/python*/lib-dynload/readline.*", "[Ll]ib/**/site-packages/torch/include",
)  # fmt: skip
_POSIX_START = """\
#!/bin/sh
# Starts Skytally. With arguments, it is the command line.
here=$(dirname "$(readlink -f "$0")")
unset PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE=1
exec "$here/{runtime}/bin/python" -P -m app "$@"
"""
_WINDOWS_START = """\
@echo off
setlocal
set PYTHONHOME=
set PYTHONPATH=
set PYTHONNOUSERSITE=1
set "PATH=%~dp0runtime;%~dp0runtime\\Library\\bin;%PATH%"
{program} -P -m app %*
"""


def build(folder: Path, system: str = sys.platform) -> None:
    runtime = folder / runtime_path(system)
    torch_pair = [
        f"{_CONDA_NAMES[each.name]}[version='{str(each).removeprefix(each.name)}',build='cpu*']"
        for each in read_requirements(ROOT)
        if each.name in _CONDA_NAMES
    ]
    _create(runtime, _PYTHON, "pip", *torch_pair)
    python = runtime / ("python.exe" if system == "win32" else "bin/python")
    _run(python, "-s", "-m", "pip", "install", "--only-binary", ":all:", ROOT)
    for pattern in _UNUSED:
        for path in list(runtime.glob(pattern)):
            _remove(path)
    libraries = next(path for path in runtime.glob("[Ll]ib/**/site-packages") if path.is_dir())
    shutil.copy(HERE / "sitecustomize.py", libraries)
    if system == "linux":
        _add_desktop_libraries(runtime / "desktop")
    write_starters(folder, system)
    shutil.copytree(ROOT / "docs", folder / "docs")
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)


def runtime_path(system: str) -> str:
    return "Skytally.app/Contents/Resources/runtime" if system == "darwin" else "runtime"


def write_starters(folder: Path, system: str) -> None:
    """Writes what the operator double-clicks, and `skytally` for a terminal."""
    if system == "win32":
        programs = {
            "Start Skytally.bat": 'start "" "%~dp0runtime\\pythonw.exe"',
            "skytally.bat": '"%~dp0runtime\\python.exe"',
        }
        for name, program in programs.items():
            text = _WINDOWS_START.format(program=program)
            (folder / name).write_text(text, "ascii", newline="\r\n")
        return
    _write_script(folder / "skytally", runtime_path(system))
    if system == "darwin":
        bundle = folder / "Skytally.app"
        _write_script(bundle / mac_bundle.PROGRAM, "../Resources/runtime")
        (bundle / mac_bundle.INFO).write_bytes(mac_bundle.info_plist("app.skytally"))
    else:
        _write_script(folder / "Start Skytally", runtime_path(system))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)  # it may have gone already, by way of a link to its folder


def _write_script(path: Path, runtime: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_POSIX_START.format(runtime=runtime), "ascii", newline="\n")
    path.chmod(0o755)


def _add_desktop_libraries(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        _create(prefix := Path(scratch, "desktop"), *_LINUX_LIBRARIES)
        folder.mkdir()
        for path in (prefix / "lib").glob("*.so*"):
            shutil.copy(path, folder, follow_symlinks=False)
    shutil.copy(HERE / "fonts.conf", folder)


def _create(prefix: Path, *packages: str) -> None:
    channel = ("--override-channels", "--channel", "conda-forge")
    _run(
        "micromamba",
        "create",
        "--yes",
        "--quiet",
        "--always-copy",
        "--prefix",
        prefix,
        *channel,
        *packages,
    )


def _run(*command: str | Path) -> None:
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    subprocess.run(command, env=clean, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", nargs="?", type=Path, default=ROOT / "dist" / "Skytally")
    out = parser.parse_args().out.absolute()
    if out.exists():
        sys.exit(f"{out} exists. Remove it, or name another folder.")
    if not shutil.which("micromamba"):
        sys.exit("micromamba is not installed. Install it, and run this again.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        try:
            build(staged := Path(scratch, out.name))
        except subprocess.CalledProcessError:
            sys.exit("Building failed (see above). Check the network and the disk.")
        staged.rename(out)
    print(f"Built {out}")


if __name__ == "__main__":
    main()
