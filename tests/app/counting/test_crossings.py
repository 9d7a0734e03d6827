import numpy as np

from app.counting.crossings import find_crossings, find_presences, find_stays, without_returns
from app.counting.lines_and_zones import LineOrZone

LINE = LineOrZone("gate", 0, ((100, 0), (100, 100)))
L_SHAPED = LineOrZone("yard", 0, ((0, 0), (100, 0), (100, 40), (40, 40), (40, 100), (0, 100)))


def crossings(line_or_zone, xs, y=50, tracks=None, step_s=0.1, find=find_crossings):
    """Of one object, 20 pixels across."""
    points = np.column_stack([xs, np.full(len(xs), y)]).astype(float)
    tracks = np.ones(len(xs), int) if tracks is None else np.array(tracks)
    stays = find_stays(
        line_or_zone, tracks, np.arange(len(xs)) * step_s, points, *np.full((2, len(xs)), 20)
    )
    return find(line_or_zone, stays, np.zeros(len(stays), int))


def is_present(xs):
    return bool(crossings(L_SHAPED, xs, y=70, find=lambda _, *found: find_presences(*found)))


def directions(found):
    return [each.direction for each in found]


def test_jitter_on_the_line_with_a_change_of_id_is_one_crossing():
    xs = [60, 80, *[97, 103] * 20, 120, 140]
    assert directions(crossings(LINE, xs, tracks=[1] * 20 + [2] * 24)) == ["rightward"]
    assert not crossings(LINE, [97, 103] * 20)


def test_a_crossing_has_a_time_and_must_pass_between_the_ends():
    (crossing,) = crossings(LINE, [130, 90], step_s=4)
    assert (crossing.time_s, crossing.direction) == (3, "leftward")
    assert not crossings(LINE, [130, 90], y=101)
    assert directions(crossings(LineOrZone("", 0, LINE.points[::-1]), [130, 90])) == ["leftward"]


def test_a_crossing_soon_taken_back_cancels_out():
    assert directions(without_returns(crossings(LINE, [50, 150, 50, 150]))) == ["rightward"]
    assert len(without_returns(crossings(LINE, [50, 150, 50], step_s=60))) == 2
    in_a_hyperlapse = crossings(LINE, [50, 150, 50], step_s=6)
    assert not without_returns(in_a_hyperlapse)
    assert len(without_returns(in_a_hyperlapse, true_s=lambda time_s: 10 * time_s)) == 2


def test_a_zone_counts_each_entry_and_exit():
    found = directions(crossings(L_SHAPED, [-20, 20, 70, 20], y=70))
    assert sorted(found) == ["entered", "entered", "left"]
    assert not crossings(L_SHAPED, [70, 80], y=70)


def test_what_stands_on_a_zones_edge_belongs_where_it_mostly_is():
    assert is_present([38, 41, 37, 39]) and not crossings(L_SHAPED, [38, 41, 37, 39], y=70)
    assert not (is_present([42, 39, 43, 41]) or crossings(L_SHAPED, [42, 39, 43, 41], y=70))


def test_a_line_with_fixed_directions_keeps_their_names_when_it_is_turned():
    half_turn = np.array([[-1, 0, 200], [0, -1, 100], [0, 0, 1]])
    assert directions(crossings(LINE.moved(half_turn, 0), [130, 90])) == ["leftward"]
    copied = LINE.with_fixed_directions().moved(half_turn, 0)
    assert directions(crossings(copied, [130, 90])) == ["rightward"]


def test_a_crossing_is_counted_in_the_time_that_the_last_frame_stands_for():
    assert directions(crossings(LINE, [0, 40, 80])) == ["rightward"]
    assert not crossings(LINE, [-30, 10, 50])
    assert not crossings(LINE, [110, 150, 190])
    assert directions(crossings(LINE, [98, 138, 178])) == ["rightward"]


def test_a_path_that_breaks_at_the_line_is_counted_once_by_its_two_halves():
    for offset in range(1, 40, 6):
        points = np.c_[np.arange(6) * 40 - 20 + offset, np.full(6, 50)].astype(float)
        tracks = np.array([1, 1, 1, 2, 2, 2])
        stays = find_stays(LINE, tracks, np.arange(6.0), points, *np.full((2, 6), 20))
        assert directions(find_crossings(LINE, stays, stays["track"])) == ["rightward"]


def test_two_boxes_on_one_object_enter_a_zone_once():
    xs = np.arange(-40, 40, 4)
    points = np.c_[np.c_[xs, xs - 25].ravel(), np.full(2 * len(xs), 20)].astype(float)
    tracks, times_s = np.tile([1, 2], len(xs)), np.arange(2 * len(xs)) / 4
    stays = find_stays(L_SHAPED, tracks, times_s, points, *np.full((2, len(points)), 20))
    found = find_crossings(L_SHAPED, stays, np.zeros(len(stays), int))
    assert directions(found) == ["entered"]
