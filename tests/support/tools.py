import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def give_up(missing):
    """Skips the test, except in CI, which must have installed what it needs."""
    outcome = pytest.fail if os.environ.get("SKYTALLY_REQUIRE_TEST_TOOLS") else pytest.skip
    outcome(f"{missing} is not installed; .ci/run installs it")


def require_program(name):
    path = shutil.which(name, path=ROOT / ".tools" / name / "bin") or shutil.which(name)
    return path or give_up(name)
