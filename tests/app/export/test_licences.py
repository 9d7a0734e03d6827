import msgspec
import pytest

from app.cli import main as skytally
from app.export.licences import ModelTerms
from app.flight.ingest.detection_sources import model_method
from app.flight.store.flight import Flight
from app.live.running_count import RunningCount
from detector.models.card import Card
from tests.support.stored_flights import car, store_flight


def method_of(tmp_path, licence, name="mine"):
    (weights := tmp_path / f"{name}.onnx").write_bytes(b"weights")
    return model_method(weights, Card(classes=("person", "car"), licence=licence), 0.1)


@pytest.mark.parametrize(
    ("licence", "forbids"),
    [
        ("CC BY-NC-SA 3.0", True),
        ("cc-by-nc-4.0", True),
        ("Apache-2.0; NonCommercial", True),
        ("Not for commercial use", True),
        ("for research purposes only", True),
        ("CC BY 4.0, following HIT-UAV", False),
        ("Apache-2.0, and free for commercial use", False),
        ("NCSA", False),
        ("", False),
    ],
)
def test_a_licence_that_forbids_commercial_use_is_known_by_its_wording(tmp_path, licence, forbids):
    terms = ModelTerms.of(method_of(tmp_path, licence))
    assert terms.licence == (licence or "Not stated")
    assert ("starter-open" in terms.warning) == forbids


def test_the_verifier_and_an_earlier_live_model_bring_their_own_terms(tmp_path):
    free = method_of(tmp_path, "MIT")
    assert ModelTerms.of(msgspec.structs.replace(free, verifier="abc")).warning
    count = RunningCount(method_of(tmp_path, "CC BY-NC 4.0", "first"), None)
    count.adopt(free)
    assert count.method.licence == "CC BY-NC 4.0; MIT"


def test_an_old_result_gets_the_licence_of_the_model_of_its_name(tmp_path):
    old = msgspec.structs.replace(method_of(tmp_path, ""), licence=None, path="")
    assert ModelTerms.of(old).licence == "Not recorded when the flight was examined"
    assert ModelTerms.of(msgspec.structs.replace(old, name="starter")).warning


def test_a_report_names_the_licence_of_a_model_that_has_gone(tmp_path):
    folder = store_flight(tmp_path / "a", 1, 5, lambda time_s: [car(1, 100, 100)])
    with Flight(folder) as flight:
        flight.shown_examination().amend(method_of(tmp_path, "CC BY-NC 4.0"))
    (tmp_path / "mine.onnx").unlink()
    assert skytally(["export", str(folder), str(tmp_path / "a.html")]) == 0
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "CC BY-NC 4.0" in page and "Not for commercial use: the licence of mine" in page
