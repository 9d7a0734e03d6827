import pytest

from detector.inference import loading
from detector.inference.cached_model import open_cached
from detector.inference.conversion_cache import ConversionCache


@pytest.fixture(scope="session")
def _conversions(tmp_path_factory):
    return ConversionCache(tmp_path_factory.mktemp("conversions"))


@pytest.fixture(autouse=True)
def _shared_conversions(monkeypatch, _conversions):
    """Each test has a home of its own, in which converting a model again would take seconds."""
    monkeypatch.setattr(loading, "open_cached", lambda path, _: open_cached(path, _conversions))
