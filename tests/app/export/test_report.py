import html
import re

import pypdfium2
import pytest

from app.cli import main as skytally
from app.export.report import contents, sighting_cards
from app.export.report.pdf_text import MISSING, font_caveat, runs
from app.flight.review.review import Review
from app.flight.store.edits import AddedSighting, Bookmark
from app.flight.store.flight import Details, Flight
from app.telemetry.wgs84 import LatLon
from tests.support.flights import make_flight

NAMES = "Ольга Їжак, Νίκος, Łukasz Nguyễn, 王小明, 山田さくら, 김민준"
MARKUP = '<b>&amp;</b><img src="x"/><font size=99>'


def words(folders, suffix, *options):
    """The report's text without any spaces, since lines break differently in the two forms."""
    out = folders[0].parent / f"report{suffix}"
    assert skytally(["export", *map(str, folders), str(out), "--overwrite", *options]) == 0
    if suffix == ".html":
        body = out.read_text("utf-8").partition("<body>")[2]
        return squeezed(html.unescape(re.sub(r"<[^>]*>", "", body)))
    with pypdfium2.PdfDocument(out.read_bytes()) as pdf:
        return squeezed("".join(page.get_textpage().get_text_range() for page in pdf))


def squeezed(text):
    return "".join(text.split())


def test_both_forms_say_the_same_with_confirmed_finds_first(tilted):
    with Review(tilted) as review:
        review.decide(0, "dismissed")
        review.decide(1, "confirmed")
        review.write_note(review.sightings.anchor(1), MARKUP)
        dismissed, confirmed, position = *map(review.sightings.number, (0, 1)), review.position(1)
        review.edit(AddedSighting(2, "person", position=LatLon(-51.6, -69.2), note=NAMES))
        review.edit(Bookmark(3, "A tent?"))
    options = "--incident", MARKUP, "--operator", NAMES, "--aircraft", "Mavic 3T"
    page, pdf = words([tilted], ".html", *options), words([tilted], ".pdf")
    own_words = rf"■|DJI_0001:Skytallyreport,page\d|{re.escape(squeezed(font_caveat(NAMES)))}"
    assert re.sub(own_words, "", pdf) == page and "nofontforit" in pdf
    in_order = (
        f"Incident {MARKUP} Operator {NAMES} Aircraft Mavic 3T",
        "Confirmed finds: 1 person, 1 car",
        "person -51.600000, -69.200000 within 5 m",
        f"Added on the map {NAMES} #{confirmed} car {position.written()}",
        "cannot show that any ground is empty",
        "A tent? Middle of the picture: -51.",
        "Unconfirmed sightings",
    )
    places = [page.index(squeezed(each)) for each in in_order]
    assert places == sorted(places) and f"#{dismissed}car" not in page


def test_every_confirmed_find_is_listed_and_a_long_note_fits(flight, monkeypatch):
    monkeypatch.setattr(contents, "MOST_CROPS", 2)
    monkeypatch.setattr(sighting_cards, "_FIRST_FINDS", 1)
    with Review(flight) as review:
        for row in range(4):
            review.decide(row, "confirmed")
            review.write_note(review.sightings.anchor(row), f"{'word ' * 1500}end of {row}")
    pdf = re.sub(r"junction:Skytallyreport,page\d+|FindWhereandwhen", "", words([flight], ".pdf"))
    assert all(f"endof{row}" in pdf for row in range(4))


def test_details_are_kept_and_the_operator_is_remembered(flight, tilted):
    words([flight], ".html", "--incident", "27-004", "--operator", "Ann")
    assert "OperatorAnn" in words([tilted], ".html") and "27-004" not in words([tilted], ".html")
    both = words([tilted, flight], ".html", "--operator", "Bo", "--aircraft", "M30")
    assert both.startswith("2flightsConfirmedfinds")
    with Flight(flight) as first, Flight(tilted) as second:
        assert first.facts.details == Details("27-004", "Ann", "M30")
        assert second.facts.details == Details("", "Bo", "M30")
    assert skytally(["export", str(flight), str(flight / "a.csv"), "--operator", "Bo"])


def test_finds_can_be_reported_before_any_examination(junction_video, tmp_path):
    folder = make_flight(tmp_path / "a", [junction_video])
    assert skytally(["export", str(folder), str(tmp_path / "a.pdf")])
    with Review(folder) as review:
        review.edit(AddedSighting(1, "person", (10, 10, 30, 30)))
    pdf = words([folder], ".pdf")
    assert "Confirmedfinds:1person" in pdf and "hasnotbeenexamined" in pdf


@pytest.mark.parametrize("text", ["שלום", "مريم", "नमस्ते", "\x07"])
def test_what_a_pdf_would_get_wrong_is_marked_as_missing(text):
    assert runs(f"a{text}") == [("", "a" + MISSING * len(text))]
    assert "only the HTML" in font_caveat(text) and not font_caveat("Νίκος Ольга é")


def test_one_unexamined_frame_is_not_written_as_a_range_of_no_length(flight, monkeypatch):
    monkeypatch.setattr(Review, "unexamined", lambda _: [(0, 0.033), (1, 2)])
    assert squeezed("a moment at 0:00.0, 0:01.0 to 0:02.0.") in words([flight], ".html")
