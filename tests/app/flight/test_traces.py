"""The cache of what happened around each line and zone."""

import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.labels import Label
from tests.support.stored_flights import car, store_flight

GATE = LineOrZone("gate", 0, ((300, 50), (300, 300)))
YARD = LineOrZone("yard", 0, ((400, 100), (600, 100), (600, 300), (400, 300)))


@pytest.fixture
def folder(tmp_path):
    folder = store_flight(tmp_path / "flight", 4, 5, lambda t: [car(1, 100 + 100 * t, 200)])
    with Review(folder) as review:
        review.edit(GATE)
    return folder


def counted(folder):
    """Returns the directions counted, the coverage, and whether any boxes were read."""
    with Review(folder) as review:
        traces = trace_lines_and_zones(review, (pages_read := []).append)
        directions = sorted(category.direction for _, category in list_counted(review, traces))
    return directions, [str(each.coverage.within((0, 4))) for each in traces], bool(pages_read)


def test_boxes_are_read_once_even_if_a_verdict_changes_the_count(folder):
    assert counted(folder) == (["rightward"], ["watched 4 s of 4 s"], True)
    assert counted(folder) == (["rightward"], ["watched 4 s of 4 s"], False)
    with Review(folder) as review:
        review.decide(0, "dismissed")
    assert counted(folder) == ([], ["watched 4 s of 4 s"], False)


def test_a_line_that_is_drawn_again_under_its_name_is_counted_again(folder):
    counted(folder)
    with Review(folder) as review:
        review.undo()
        review.edit(LineOrZone("gate", 0, ((50, 50), (50, 300))))
    assert counted(folder) == ([], ["watched 4 s of 4 s"], True)


def test_a_box_that_is_drawn_later_is_counted(folder):
    with Review(folder) as review:
        review.undo()
        review.edit(YARD)
    assert counted(folder)[0] == ["entered", "present"]
    with Review(folder) as review:
        Corrections(review).draw(1, Label((420, 120, 430, 140), "person"))
    assert counted(folder)[0] == ["entered", "present", "present"]
