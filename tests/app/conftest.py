import pytest

from detector.inference import conversion_cache


@pytest.fixture(scope="session")
def _conversions(tmp_path_factory):
    return conversion_cache.ConversionCache(tmp_path_factory.mktemp("conversions"))


@pytest.fixture(autouse=True)
def _shared_conversions(monkeypatch, _conversions):
    """Each test has a home of its own, in which converting a model again would take seconds."""
    monkeypatch.setattr(conversion_cache, "ConversionCache", lambda folder: _conversions)
