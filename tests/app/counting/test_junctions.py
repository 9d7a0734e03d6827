"""Which lines make a junction, and what its sides and turns are called."""

import numpy as np
import pytest

from app.counting.junctions import find_approach_lines, make_junction
from app.counting.lines_and_zones import LineOrZone

PICTURE = np.diag([1.0, -1, 1])


def arm(bearing_deg, name=None, distance=100, **fields):
    """Every other one is drawn the other way round."""
    outward = -1j * np.exp(1j * np.radians(bearing_deg))
    ends = 500 + 500j + outward * (distance + np.array([-35j, 35j]))
    points = tuple((each.real, each.imag) for each in ends[:: (-1) ** (bearing_deg // 90)])
    return LineOrZone(name or str(bearing_deg), 0, points, **fields)


def junction_of(*lines, has_north=False):
    return make_junction(find_approach_lines(lines), PICTURE, has_north=has_north)


@pytest.mark.parametrize(
    ("bearings", "sides", "turns_from_the_first"),
    [
        ((180, 270, 0, 90), "S W N E", "ULTR"),
        ((220, 310, 40, 130), "S W N E", "ULTR"),
        ((180, 240, 0, 60), "S W N E", "ULTR"),
        ((180, 270, 90), "S W E", "ULR"),
        ((270, 90, 180), "W E S", "UTR"),
        ((180, 310, 50), "S W E", "ULR"),
        ((180, 270, 315, 0, 90), "S W NW N E", "ULLTR"),
    ],
)
def test_sides_and_turns(bearings, sides, turns_from_the_first):
    junction = junction_of(*map(arm, bearings))
    names = list(map(str, bearings))
    assert [junction.approach(name).side for name in names] == sides.split()
    assert "".join(junction.turn(names[0], name) for name in names) == turns_from_the_first


def test_lines_along_one_road_are_no_junction_unless_marked():
    road = [arm(270), arm(90, distance=0), arm(90, "end")]
    assert find_approach_lines(road) == {}
    assert junction_of(arm(270, approach=True), arm(90)).turn("270", "90") == "T"


def test_a_line_through_the_middle_or_a_second_on_one_arm_is_no_approach():
    arms = [arm(0), arm(90), arm(180), arm(270, distance=160)]
    extras = [arm(45, distance=0), arm(270, "inner", 90), arm(135, distance=300, approach=False)]
    assert list(find_approach_lines([*arms, *extras])) == arms


@pytest.mark.parametrize(
    ("names", "top", "north_from"),
    [
        (("east", "South arm", "Mill Rd W", "N"), "E", "the operator"),
        (("east", "west", "south", "north"), "N", "the top of the picture"),
        (("east", "south", "west", "King's Road"), "N", "the top of the picture"),
    ],
)
def test_names_give_the_sides_if_all_do_and_they_go_round_in_order(names, top, north_from):
    junction = junction_of(*map(arm, (0, 90, 180, 270), names))
    assert (junction.approach(names[0]).side, junction.north_from) == (top, north_from)
