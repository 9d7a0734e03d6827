"""Which tracks are taken for one object, and which are kept apart."""

from dataclasses import replace

import numpy as np
import pytest

from app.registration.keyframe_graph import FramePose, Keyframe
from tests.support.linking import BLUE, RED, SIZE, WHITE, Path, linked, one_keyframe

LEAVES = Path(0, 4, (1000, 300), (1260, 300))
RETURNS = Path(10, 14, (1260, 380), (1000, 400))
STANDS = Path(0, 6, (600, 300), (600, 300))


def car(first_s, last_s, start, end, **options):
    return Path(first_s, last_s, start, end, WHITE, **{"class_name": "car"} | options)


def test_a_person_who_comes_back_is_one_but_not_in_other_clothes():
    assert linked([LEAVES, RETURNS])[0] == [1, 1]
    assert linked([LEAVES, replace(RETURNS, colour=BLUE)])[0] == [1, 2]


def test_the_same_return_means_less_where_many_pass_in_the_same_clothes():
    crowd = [Path(at_s, at_s + 3, (20, 600), (200, 600)) for at_s in np.arange(0, 3.5, 0.2)]
    sightings, _ = linked([LEAVES, RETURNS, *crowd])
    assert sightings[:2] == [1, 2]


def test_two_in_view_together_are_two_and_a_newcomer_continues_only_one():
    beside = replace(LEAVES, start=(1000, 380), end=(1260, 380))
    assert linked([LEAVES, beside, RETURNS])[0] == [1, 2, 2]


def test_a_second_person_lying_further_on_is_not_hidden_in_the_first():
    sightings, links = linked([STANDS, Path(20, 26, (1000, 300), (1000, 300))])
    assert sightings == [1, 2] and not len(links)


def test_two_who_cross_behind_a_tree_each_keep_their_own_sighting():
    paths = [
        Path(0, 3, (400, 300), (580, 300), RED),
        Path(0, 3, (880, 310), (700, 310), BLUE),
        Path(5, 8, (580, 310), (400, 310), BLUE),
        Path(5, 8, (700, 300), (880, 300), RED),
    ]
    assert linked(paths)[0] == [1, 2, 2, 1]


def test_the_best_set_of_links_beats_the_best_single_link():
    """The first car comes out nearer to the second's lane, and the second further still."""
    paths = [
        car(0, 2, (100, 300), (500, 300)),
        car(0, 2, (100, 350), (500, 350)),
        car(3, 5, (700, 335), (1100, 335)),
        car(3, 5, (700, 385), (1100, 385)),
    ]
    assert linked(paths)[0] == [1, 2, 1, 2]


@pytest.mark.parametrize("verified", [True, False])
def test_a_car_under_a_bridge_is_one_even_if_it_comes_out_as_a_truck(verified):
    paths = [car(0, 2, (100, 300), (500, 300)), car(4, 6, (900, 300), (1240, 300))]
    paths[1].class_name = "truck"
    assert linked(paths, verified=verified)[0] == [1, 1]


@pytest.mark.parametrize("after_s", [1, 3, 8, 20])
def test_a_car_that_drove_out_is_neither_the_next_one_nor_an_oncoming_one(after_s):
    leaves, next_s = car(0, 6, (40, 300), (1240, 300)), 6 + after_s
    for start, end in (((40, 300), (1240, 300)), ((1240, 350), (40, 350))):
        assert linked([leaves, car(next_s, next_s + 6, start, end)])[0] == [1, 2]


def test_a_parked_car_is_found_again_in_its_own_bay_only():
    parked = car(0, 3, (600, 300), (600, 300))
    assert linked([parked, car(20, 23, (603, 302), (603, 302))])[0] == [1, 1]
    assert linked([parked, car(20, 23, (600, 336), (600, 336))])[0] == [1, 2]


def test_without_embeddings_only_short_gaps_are_bridged():
    assert linked([LEAVES, RETURNS], verified=False)[0] == [1, 2]


def test_places_are_compared_on_the_ground_when_the_camera_has_moved():
    graph = one_keyframe()
    graph.add(Keyframe(1, SIZE, {0: np.array([[1, 0, 400], [0, 1, 0], [0, 0, 1.0]])}))
    paths = [STANDS, Path(20, 23, (600, 300), (600, 300)), Path(20, 23, (200, 300), (200, 300))]
    sightings, _ = linked(paths, graph=graph, pose_at=lambda time_s: FramePose(int(time_s > 10)))
    assert sightings == [1, 2, 1]


def test_a_swimmer_is_followed_in_the_picture_where_nothing_can_be_registered():
    paths = [STANDS, Path(8, 12, (680, 330), (680, 330))]
    assert linked(paths, pose_at=lambda time_s: FramePose())[0] == [1, 1]


@pytest.mark.parametrize(
    ("other", "sightings"),
    [
        (replace(STANDS, class_name="bike", sides=(22, 50), score=0.6), [1, 1]),
        (Path(1, 5, (600, 312), (600, 312), sides=(16, 24)), [1, 1]),
        (Path(1, 5, (612, 310), (612, 310), score=0.5), [1, 1]),
        (Path(1, 5, (612, 310), (612, 310), score=0.95), [1, 2]),
        (Path(1, 5, (600, 300), (900, 300), score=0.5), [1, 2]),
        (replace(STANDS, class_name="truck", sides=(200, 100)), [1, 2]),
    ],
    ids=["also a bike", "legs", "shadow", "companion", "walks off", "truck behind"],
)
def test_two_boxes_are_one_object_only_if_they_stay_together(other, sightings):
    assert linked([STANDS, other])[0] == sightings


def test_a_track_that_takes_over_from_another_continues_it_unless_they_were_seen_apart():
    first = replace(STANDS, score=0.97)
    assert linked([first, Path(6, 10, (610, 305), (700, 305), score=0.97)])[0] == [1, 1]
    assert linked([first, Path(6, 10, (622, 300), (700, 300), score=0.97)])[0] == [1, 2]


def test_a_link_that_falls_short_is_kept_as_doubtful():
    sightings, links = linked([LEAVES, replace(RETURNS, first_s=60, last_s=64)])
    ((later, earlier, probability),) = links.tolist()
    assert sightings == [1, 2] and (later, earlier) == (2, 1) and 0.2 <= probability < 0.5


PARKED = car(0, 70, (1100, 600), (1100, 600))


@pytest.mark.parametrize("verified", [True, False])
def test_cars_that_queue_under_a_tree_come_out_in_their_lane_and_order(verified):
    paths = [
        car(0, 6, (200, 300), (500, 300)),
        car(3, 9, (200, 300), (500, 300)),
        car(5, 11, (200, 350), (500, 350)),
        car(40, 44, (640, 350), (900, 350)),
        car(41, 45, (640, 300), (900, 300)),
        car(44, 48, (640, 300), (900, 300)),
    ]
    assert linked([*paths, PARKED], verified=verified)[0][:6] == [1, 2, 3, 3, 1, 2]


@pytest.mark.parametrize(
    "later",
    [
        car(40, 44, (640, 300), (340, 300)),
        car(40, 44, (640, 300), (640, 300)),
        car(40, 44, (300, 300), (600, 300)),
    ],
    ids=["oncoming", "parked", "behind"],
)
def test_a_car_that_went_under_a_tree_is_only_one_that_drives_on_from_there(later):
    assert linked([car(0, 6, (200, 300), (500, 300)), later, PARKED])[0][:2] == [1, 2]


def test_a_queue_holds_other_cars_after_a_change_of_battery():
    paths = [car(0, 6, (200, 300), (500, 300)), car(46, 50, (640, 300), (900, 300))]
    assert linked([*paths, PARKED])[0][:2] == [1, 1]
    assert linked(paths)[0] == [1, 2]
