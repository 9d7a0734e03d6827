"""Checks for what pip cannot install: a display, and the system's own shared libraries."""

import ctypes
import os
import sys

# What Qt and OpenCV need on Linux, with Debian's package for each. Qt's own error blames the
# cursor library whichever is missing.
_FOR_EVERY_COMMAND = {"libGL.so.1": "libgl1", "libglib-2.0.so.0": "libglib2.0-0"}
_FOR_THE_WINDOW = {
    "libEGL.so.1": "libegl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
LINUX_LIBRARIES = _FOR_EVERY_COMMAND | _FOR_THE_WINDOW
# Python brings the first two with it, so only the others show that the runtime is installed.
_VISUAL_CPP = ("vcruntime140.dll", "vcruntime140_1.dll", "msvcp140.dll", "msvcp140_1.dll")
NO_VISUAL_CPP = "Microsoft's Visual C++ runtime is missing, and no model can run without it."
GET_VISUAL_CPP = "Install https://aka.ms/vs/17/release/vc_redist.x64.exe and start Skytally again."


def has_display() -> bool:
    if not sys.platform.startswith("linux"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))


def lacks_visual_cpp() -> bool:
    """Says whether Windows lacks the runtime that ONNX Runtime and torch need."""
    return sys.platform == "win32" and not all(map(_loads, _VISUAL_CPP))


def missing_packages(*, window: bool = True) -> list[str]:
    if not sys.platform.startswith("linux"):
        return []
    libraries = LINUX_LIBRARIES if window else _FOR_EVERY_COMMAND
    return [package for library, package in libraries.items() if not _loads(library)]


def how_to_install(packages: list[str]) -> str:
    return f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(packages)}"


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
