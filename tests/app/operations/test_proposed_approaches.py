"""Lines that are proposed from the paths give the right turns."""

from app.flight.review.review import Review
from app.operations.counting import save_lines_and_zones
from app.operations.site_view import propose_approaches
from tests.support.stored_junctions import (
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    drive,
    store_junction,
    study_of,
)


def study_with_proposal(folder, routes):
    vehicles = [drive(number + 1, *route, 2 * number) for number, route in enumerate(routes)]
    with Review(store_junction(folder, 2 * len(routes) + 8, *vehicles, shapes=())) as review:
        lines = propose_approaches(review, lambda share: None)
        save_lines_and_zones(review, [(0, each) for each in lines])
        return study_of(review)


def test_a_crossroads_gets_four_approaches_that_claim_no_north(tmp_path):
    routes = [(TOP, BOTTOM), (LEFT, RIGHT), (BOTTOM, LEFT), (RIGHT, TOP)]
    study = study_with_proposal(tmp_path, routes * 2 + [(TOP, RIGHT)])
    assert study.whole.turning_matrix == {
        ("Top", "Bottom"): 2,
        ("Left", "Right"): 2,
        ("Bottom", "Left"): 2,
        ("Right", "Top"): 2,
        ("Top", "Right"): 1,
    }
    assert study.junction.north_from == "the top of the picture"
    assert {each.inbound for each in study.junction.approaches} == {"in"}


def test_a_plain_road_gets_one_line_and_two_cars_get_none(tmp_path):
    study = study_with_proposal(tmp_path / "road", [(LEFT, RIGHT)] * 4 + [(RIGHT, LEFT)] * 2)
    counts = {("Road", "rightward", "car"): 4, ("Road", "leftward", "car"): 2}
    assert study.whole.line_counts == counts
    assert not study_with_proposal(tmp_path / "few", [(LEFT, RIGHT)] * 2).lines_and_zones
