import numpy as np
import openpyxl
import pypdfium2
import pytest
from msgspec.structs import replace

from app.export.comparison_report import write_comparison
from app.flight.comparing.comparison import ComparedFlight, Comparison, Spot, SpotView
from app.flight.store.edits import Anchor
from app.flight.store.method import Method
from detector.errors import UserError
from detector.images import encoded
from tests.app.export.test_study_files import rows_of
from tests.support.stored_flights import NOON


def view(class_name, sighting=0):
    crop = encoded(np.full((40, 60, 3), 20 * sighting, np.uint8), "JPEG")
    return SpotView(Anchor(0, (0, 0, 9, 9), class_name), crop, sighting)


@pytest.fixture
def comparison():
    method = Method(
        name="mine", licence="CC BY-NC 4.0", weights="", classes=(), threshold=0, lowest_score=0
    )
    spots = (
        Spot("stayed", view("car", 1), view("car", 1), "It looks the same.", zones=("=Bay",)),
        Spot("left", view("car", 2), view("car"), "The ground is bare.", doubtful=True),
        Spot("replaced", view("car", 3), view("truck", 2), "It looks different.", zones=("=Bay",)),
        Spot("unseen", view("car", 4), None, "The later flight did not show it."),
    )
    flights = (ComparedFlight(name, NOON, method) for name in ("Monday", "Tuesday"))
    return Comparison(*flights, spots, ("=Bay",), ("The light differs.",))


def test_a_workbook_has_counts_pictures_and_every_object(comparison, tmp_path):
    write_comparison(comparison, tmp_path / "a.xlsx", lambda share: None)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    rows = rows_of(book["Summary"])
    assert [row for row in rows if row[0] == "All"] == [
        ["All", 1, 2, 1, 1, 0],
        ["All", 1, 1, 1, 0, 0],
    ]
    assert ["Its licence", "CC BY-NC 4.0"] in rows and ["The light differs."] in rows
    assert len(book["Before and after"]._images) == 2
    assert rows_of(book["Every object"])[4][:4] == [3, "Replaced", "car, then truck", "=Bay"]


def test_a_pdf_warns_of_the_licence_and_other_suffixes_are_refused(comparison, tmp_path):
    write_comparison(comparison, tmp_path / "a.pdf", lambda share: None, "<Depot>")
    with pypdfium2.PdfDocument((tmp_path / "a.pdf").read_bytes()) as pdf:
        first, second = (page.get_textpage().get_text_range() for page in pdf)
    assert "Changes at <Depot> " in first
    assert "Not for commercial use" in first and "3. car, then truck" in second
    with pytest.raises(UserError, match="should end in"):
        write_comparison(comparison, tmp_path / "a.doc", lambda share: None)


def test_totals_say_what_is_doubtful_and_a_doubtful_stay_is_pictured(comparison, tmp_path):
    twin = Spot("stayed", view("car", 5), view("car", 3), "A twin?", True, zones=("=Bay",))
    comparison = replace(comparison, spots=(*comparison.spots, twin))
    write_comparison(comparison, tmp_path / "a.xlsx", lambda share: None)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    doubtful = [row[1:] for row in rows_of(book["Summary"]) if row[0] == "of which doubtful"]
    assert doubtful == [[1, 1, 0, 0, 0], [1, 0, 0, 0, 0]]
    assert len(book["Before and after"]._images) == 3


def test_a_footer_shows_that_a_long_name_was_cut(comparison, tmp_path):
    write_comparison(comparison, tmp_path / "a.pdf", lambda share: None, "Northern yard " * 6)
    with pypdfium2.PdfDocument((tmp_path / "a.pdf").read_bytes()) as pdf:
        assert "…: Skytally report, page 1" in pdf[0].get_textpage().get_text_range()
