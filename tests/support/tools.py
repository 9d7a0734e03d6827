import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require_program(name):
    """Skips the test without it, except in CI, which must have installed it."""
    path = shutil.which(name, path=ROOT / ".tools" / name / "bin") or shutil.which(name)
    if path is None:
        give_up = pytest.fail if os.environ.get("SKYTALLY_REQUIRE_TEST_TOOLS") else pytest.skip
        give_up(f"{name} is not installed; .ci/run installs it")
    return path
