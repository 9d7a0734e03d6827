"""Finds which of the system libraries that Qt and OpenCV need on Linux are missing."""

import sys

from app.system.shared_libraries import loads

# Debian's package for each. Qt's own error blames the cursor library whichever is missing.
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


def missing_packages(*, window: bool = True) -> list[str]:
    if not sys.platform.startswith("linux"):
        return []
    libraries = _FOR_EVERY_COMMAND | (_FOR_THE_WINDOW if window else {})
    return [package for library, package in libraries.items() if not loads(library)]


def how_to_install(packages: list[str]) -> str:
    return f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(packages)}"
