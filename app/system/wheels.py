"""Knows the Pythons and computers for which some of Skytally's libraries publish no wheel."""

import platform
import sys
import sysconfig
from dataclasses import dataclass
from typing import Self

NEWEST_PYTHON = (3, 14)
_NEWEST = ".".join(map(str, NEWEST_PYTHON))
_GET_PYTHON = f"Python {_NEWEST} from https://www.python.org/downloads/"


@dataclass(frozen=True)
class Interpreter:
    version: tuple[int, int]
    system: str
    """This is the operating system, as `sys.platform` names it."""
    processor: str
    """This is the processor that Python was built for, which the computer may only emulate."""
    bits: int = 64
    free_threaded: bool = False

    @classmethod
    def running(cls) -> Self:
        # Windows tells an emulated Python the real processor, and a Mac's Python is built for two.
        windows = sys.platform == "win32"
        return cls(
            sys.version_info[:2],
            sys.platform,
            sysconfig.get_platform().removeprefix("win-") if windows else platform.machine(),
            64 if sys.maxsize > 2**32 else 32,
            bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        )

    def why_unsupported(self) -> str:
        """Says which libraries cannot be installed and what to do, or nothing if all can be."""
        command = f"py -{_NEWEST}" if self.system == "win32" else f"python{_NEWEST}"
        then_run = f"then run `{command} main.py`."
        if self.system == "darwin" and self.processor == "x86_64":
            return (
                "torch, torchvision, openvino, onnxruntime, faster-coco-eval and rawpy are no "
                "longer built for Intel Macs, so Skytally cannot run on one. Use a Mac with Apple "
                "silicon, or a Windows or Linux computer. If this Mac has Apple silicon, its "
                f"Python runs under Rosetta: install {_GET_PYTHON}, {then_run}"
            )
        if self.system == "win32" and self.processor == "arm64":
            return (
                "torch, torchvision and openvino have no build on PyPI for Windows on Arm. "
                f"Install the 64-bit (x64, not ARM64) {_GET_PYTHON}, which Windows 11 can emulate, "
                "then run main.py with that."
            )
        if self.bits == 32:
            return (
                "torch, openvino, onnxruntime and PySide6 have no build for a 32-bit Python. "
                f"On a 64-bit system, install the 64-bit {_GET_PYTHON}, {then_run}"
            )
        if self.free_threaded:
            return (
                "PySide6, opencv-python and rawpy have no build for a free-threaded Python. "
                f"Install the ordinary {_GET_PYTHON}, {then_run}"
            )
        if self.version > NEWEST_PYTHON:
            return (
                f"onnxruntime has no build for {self._name}, so Skytally needs Python 3.11 to "
                f"{_NEWEST}. Install {_GET_PYTHON}, {then_run}"
            )
        return ""

    def explain_missing_wheel(self, requirement: str) -> str:
        """Words the error for a library that pip could not find, although it was expected to."""
        return (
            f"pip found no build of {requirement} for {self._name} on {platform.platform()}. "
            f"Update the operating system, or use {_GET_PYTHON}. If this network limits what pip "
            "may fetch, try another."
        )

    @property
    def _name(self) -> str:
        return f"Python {self.version[0]}.{self.version[1]}"
