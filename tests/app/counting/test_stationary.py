"""A car is 40 by 20 pixels, and the zone's edge is at x=100."""

import numpy as np
import pytest

from app.counting.crossings import find_crossings, find_presences, find_stays
from app.counting.lines_and_zones import LineOrZone
from app.counting.stationary import merge_standing

ZONE = LineOrZone("yard", 0, ((100, 0), (400, 0), (400, 300), (100, 300)))
RATES = pytest.mark.parametrize("fps", [1, 2, 5, 10, 30])


def counted(times_s, xs, tracks=1, line_or_zone=ZONE):
    count = len(xs)
    points, sizes = np.c_[xs, np.full(count, 150)], np.full((2, count), [[28], [40]], float)
    stays = find_stays(
        line_or_zone, np.broadcast_to(tracks, count), np.asarray(times_s), points, *sizes
    )
    stays = merge_standing(stays)
    owners = np.zeros(len(stays), int)
    is_present = not line_or_zone.is_line and bool(find_presences(stays, owners))
    directions = [each.direction for each in find_crossings(line_or_zone, stays, owners)]
    return sorted(directions + ["present"] * is_present)


def noisy(fps, knots_s, knots_x, seed):
    """Boxes that jitter by a tenth of the car's length, of which a quarter are missed."""
    rng = np.random.default_rng(seed)
    times_s = np.arange(0, knots_s[-1], 1 / fps)
    times_s = times_s[rng.random(len(times_s)) > 0.25]
    return times_s, np.interp(times_s, knots_s, knots_x) + rng.normal(0, 4, len(times_s))


@RATES
def test_a_car_that_stands_on_the_edge_neither_enters_nor_leaves(fps):
    for seed in range(5):
        for x, expected in ((102, ["present"]), (98, [])):
            times_s, xs = noisy(fps, (0, 180), (x, x), seed)
            assert counted(times_s, xs) == expected
            assert counted(times_s, xs, tracks=(times_s // 20).astype(int)) == expected


@RATES
def test_a_car_that_waits_on_the_edge_and_drives_on_enters_once(fps):
    for seed in range(5):
        path = noisy(fps, (0, 6, 66, 72), (-100, 100, 100, 300), seed)
        assert counted(*path) == ["entered", "present"]


def test_a_box_that_slides_at_the_frames_edge_or_hops_a_bay_is_no_crossing():
    assert counted(np.arange(13) / 5, [*[110] * 10, 104, 97, 90]) == ["present"]
    assert counted(np.arange(42) / 5, [*[80] * 20, 125, 125, *[80] * 20]) == []


def test_two_passes_that_are_registered_apart_are_no_crossing():
    assert counted([0, 1, 2, 60, 61, 62], [115] * 3 + [70] * 3, [1] * 3 + [2] * 3) == ["present"]


@pytest.mark.parametrize("speed", [3, 10, 100])
def test_a_car_that_creeps_across_a_narrow_zone_is_counted(speed):
    strip = LineOrZone("strip", 0, ((100, 0), (120, 0), (120, 300), (100, 300)))
    for start in range(0, 60, 7):
        xs = np.arange(start, 200, speed / 25)
        assert counted(xs / speed, xs, line_or_zone=strip) == ["entered", "left", "present"]


def test_a_car_that_rolls_over_a_line_and_waits_crosses_it_at_either_end_of_its_path():
    line, times_s = LineOrZone("stop", 0, ((100, 0), (100, 300))), np.arange(0, 46, 0.1)
    rolls_waits_and_goes = np.interp(times_s, (0, 2, 40, 46), (90, 112, 112, 400))
    comes_and_waits = np.interp(times_s, (0, 6, 46), (-200, 104, 104))
    for xs in (rolls_waits_and_goes, comes_and_waits):
        assert counted(times_s, xs, line_or_zone=line) == ["rightward"]
