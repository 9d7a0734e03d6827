"""Locates the bundled resources and the user's data folder."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = _PACKAGE / "_resources"

RESOURCES = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "resources"


def home() -> Path:
    """Returns the folder of all user data, which may not exist yet."""
    chosen = os.environ.get("SKYTALLY_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("Skytally", False)
