import importlib
from pathlib import Path

import pytest


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "resources" / "recipes")
    return importlib.import_module
