"""Checks for Microsoft's Visual C++ runtime, which ONNX Runtime and torch need on Windows."""

import sys

from app.system.shared_libraries import loads

# Python brings the first two with it, so only the others show that the runtime is installed.
_LIBRARIES = ("vcruntime140.dll", "vcruntime140_1.dll", "msvcp140.dll", "msvcp140_1.dll")

MISSING = "Microsoft's Visual C++ runtime is missing, and no model can run without it."
HOW_TO_INSTALL = "Install https://aka.ms/vs/17/release/vc_redist.x64.exe and start Skytally again."


def is_missing() -> bool:
    return sys.platform == "win32" and not all(map(loads, _LIBRARIES))
