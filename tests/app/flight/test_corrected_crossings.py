"""A junction's movements, and what the operator's corrections do to every count."""

from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.counts.crossings import Doubt
from app.flight.review.review import Review
from app.flight.store.embeddings import Look
from app.flight.store.examination import Findings
from app.operations import counting
from detector.errors import UserError
from detector.verification.verifier import Judgement
from tests.support.stored_flights import car, store_examination
from tests.support.stored_junctions import (
    ARMS,
    BOTTOM,
    FPS,
    LEFT,
    RIGHT,
    TOP,
    drive,
    line_id,
    store_junction,
    study_of,
    traffic,
)

THROUGH = drive(1, BOTTOM, TOP, 2)
BROKEN = drive(2, LEFT, RIGHT, 3, seen=(0, 2.6)), drive(3, LEFT, RIGHT, 3, seen=(3.6, 99))


@pytest.fixture
def opened(tmp_path):
    reviews = []

    def open_junction(*vehicles, **options):
        reviews.append(Review(store_junction(tmp_path / "flight", 14, *vehicles, **options)))
        return reviews[-1]

    yield open_junction
    for each in reviews:
        each.close()


def edit(review, operation, line, *arguments, index=0):
    study = study_of(review)
    crossing = study.whole.crossings_of(line)[index]
    is_plural = operation.__name__.endswith("crossings")
    operation(review, study.flights[0], [crossing] if is_plural else crossing, *arguments)


def examine_again(review, *vehicles):
    store_examination(review.flight.folder, traffic(*vehicles), fps=FPS, model="2")
    review.reload()


def exported(review):
    """The counts that the CSV, clips and reports have, by line."""
    listed = list_counted(review, trace_lines_and_zones(review))
    return Counter((each.name, each.class_name) for _, each in listed if each.kind == "line")


@pytest.mark.parametrize("side", [1, -1])
def test_four_lines_give_each_movement_and_the_side_of_the_road(opened, side):
    exits = {"L": LEFT, "T": TOP, "R": RIGHT, "U": BOTTOM}
    vehicles = [drive(i, BOTTOM, name, i, side=side) for i, name in enumerate(exits.values(), 1)]
    study = study_of(opened(*vehicles))
    junction = study.junction
    assert [(each.name, each.bound) for each in junction.approaches] == [
        (TOP, "SB"), (RIGHT, "WB"), (BOTTOM, "NB"), (LEFT, "EB"),
    ]  # fmt: skip
    assert study.whole.turning_matrix == {(BOTTOM, name): 1 for name in exits.values()}
    assert {junction.turn(BOTTOM, name): name for name in exits.values()} == exits
    assert junction.drives_on_left == (side < 0)
    assert [each.doubt for each in study.doubtful] == [Doubt.U_TURN]


def test_a_car_that_overshoots_an_approach_and_reverses_makes_no_u_turn(opened):
    review = opened(lambda t: [car(1, 335, 200 + 20 * abs(t - 6))] if t < 12 else [])
    assert study_of(review).whole.crossings == []


def test_a_broken_track_is_doubtful_and_its_exit_joins_its_two_halves(opened):
    review = opened(THROUGH, *BROKEN)
    doubts = [(each.line, each.doubt) for each in study_of(review).doubtful]
    assert doubts == [(LEFT, Doubt.LOST_INSIDE), (RIGHT, Doubt.BEGAN_INSIDE)]
    edit(review, counting.give_other_end, LEFT, RIGHT)
    study = study_of(review)
    assert study.whole.turning_matrix == {(BOTTOM, TOP): 1, (LEFT, RIGHT): 1}
    assert (study.doubtful, exported(review)[RIGHT, "car"]) == ([], 1)
    review.undo()
    assert len(study_of(review).doubtful) == 2


def test_an_exit_is_not_taken_from_a_vehicle_that_was_in_view_at_the_same_time(opened):
    review = opened(BROKEN[0], drive(9, TOP, RIGHT, 2))
    edit(review, counting.remove_crossings, TOP)
    edit(review, counting.give_other_end, LEFT, RIGHT)
    study = study_of(review)
    assert exported(review) == {(LEFT, "car"): 1, (RIGHT, "car"): 2}
    assert study.turns_given == 1


def test_an_exit_that_nothing_saw_is_added_and_can_be_changed(opened):
    review = opened(BROKEN[0])
    for way_out in (TOP, RIGHT):
        edit(review, counting.give_other_end, LEFT, way_out)
        assert study_of(review).whole.turning_matrix == {(LEFT, way_out): 1}
        assert exported(review) == {(LEFT, "car"): 1, (way_out, "car"): 1}
    examine_again(review, drive(7, LEFT, RIGHT, 3))
    assert study_of(review).whole.turning_matrix == {(LEFT, RIGHT): 1}
    assert exported(review) == {(LEFT, "car"): 1, (RIGHT, "car"): 1}


def test_removing_an_entry_takes_away_the_exit_that_was_given_for_it(opened):
    review = opened(BROKEN[0])
    edit(review, counting.give_other_end, LEFT, TOP)
    edit(review, counting.remove_crossings, LEFT)
    assert exported(review) == {}


def test_giving_the_exits_of_two_swapped_vehicles_changes_no_line_count(opened):
    review = opened(THROUGH, drive(2, LEFT, RIGHT, 2))
    before = exported(review)
    edit(review, counting.give_other_end, BOTTOM, RIGHT)
    edit(review, counting.give_other_end, LEFT, TOP)
    assert study_of(review).whole.turning_matrix == {(BOTTOM, RIGHT): 1, (LEFT, TOP): 1}
    assert exported(review) == before


def test_a_vehicle_that_is_inside_when_the_footage_ends_is_not_doubtful(opened):
    study = study_of(opened(drive(1, BOTTOM, TOP, 11)))
    assert (study.doubtful, len(study.whole.unfinished)) == ([], 1)


def test_a_removed_crossing_stays_removed_through_a_move_a_rename_and_a_new_examination(opened):
    review = opened(THROUGH, drive(2, BOTTOM, TOP, 4))
    edit(review, counting.remove_crossings, TOP)
    top = line_id(review, TOP)
    counting.move_points(review, top, 1.0, [(280, 80), (360, 80)])
    counting.save_lines_and_zones(review, [(top, replace(review.lines_and_zones[top], name="N"))])
    examine_again(review, drive(8, BOTTOM, TOP, 2), drive(7, BOTTOM, TOP, 4))
    study = study_of(review)
    assert exported(review) == {(BOTTOM, "car"): 2, ("N", "car"): 1}
    assert [each.track for each in study.removed] == [8]
    counting.confirm_crossings(review, study.flights[0], study.removed)
    assert study_of(review).whole.turning_matrix == {(BOTTOM, "N"): 2}


def test_an_added_crossing_counts_once_when_a_later_model_finds_it(opened):
    review = opened(THROUGH)
    counts, bottom = study_of(review).flights[0], line_id(review, BOTTOM)
    counting.add_crossing(review, counts, bottom, 4.4, "van", forward=True)
    assert exported(review)[BOTTOM, "car"] == 2
    for vehicles in ([drive(5, BOTTOM, TOP, 2.2)], [THROUGH, drive(2, BOTTOM, TOP, 3)]):
        store_examination(
            review.flight.folder, traffic(*vehicles), fps=FPS, model=str(len(vehicles) + 1)
        )
        review.reload()
        classes = [each.study_class for each in study_of(review).whole.crossings_of(BOTTOM)]
        assert classes == ["car", "van"]


def add_truck(review, line, time_s, *, entering):
    counts = study_of(review).flights[0]
    forward = counts.flight.inward[line] == entering
    counting.add_crossing(review, counts, line_id(review, line), time_s, "truck", forward=forward)


def test_an_added_vehicle_is_doubtful_until_it_is_in_a_turn(opened):
    review = opened(THROUGH)
    add_truck(review, LEFT, 0.5, entering=True)
    add_truck(review, RIGHT, 4, entering=False)
    assert [(each.line, each.doubt) for each in study_of(review).doubtful] == [
        (LEFT, Doubt.NEVER_LEFT),
        (RIGHT, Doubt.NEVER_ENTERED),
    ]
    edit(review, counting.give_other_end, LEFT, RIGHT)
    study = study_of(review)
    assert (study.doubtful, study.whole.vehicles["truck"], study.turns_given) == ([], 1, 1)
    assert exported(review)[RIGHT, "truck"] == 1


def test_an_added_vehicle_can_be_kept_with_no_exit(opened):
    review = opened(THROUGH)
    add_truck(review, LEFT, 6, entering=True)
    edit(review, counting.confirm_crossings, LEFT)
    study = study_of(review)
    assert (study.doubtful, study.corrections, study.turns_given) == ([], {"added": 1}, 0)
    review.undo()
    assert [each.line for each in study_of(review).doubtful] == [LEFT]


def test_a_checked_crossing_outlives_a_model_that_misses_it_but_not_a_dismissal(opened):
    review = opened(THROUGH)
    edit(review, counting.confirm_crossings, TOP)
    review.decide(0, "dismissed")
    assert exported(review) == {}
    review.undo()
    examine_again(review)
    assert exported(review) == {(TOP, "car"): 1}


def test_a_new_class_reaches_both_crossings_and_the_sighting_in_one_step(opened):
    review = opened(THROUGH)
    edit(review, counting.reclassify_crossing, TOP, "van")
    assert study_of(review).whole.turn_counts == {(BOTTOM, TOP, "van"): 1}
    edit(review, counting.reclassify_crossing, BOTTOM, "motorbike")
    assert study_of(review).whole.turn_counts == {(BOTTOM, TOP, "motorbike"): 1}
    assert exported(review) == {(BOTTOM, "bike"): 1, (TOP, "bike"): 1}
    assert review.totals() == {"bike": 1}
    review.undo()
    assert (study_of(review).whole.vehicles, review.totals()) == ({"van": 1}, {"car": 1})


def test_the_verifier_gives_kinds_and_doubts_and_a_person_overrules_it(opened):
    review = opened(THROUGH, drive(2, LEFT, RIGHT, 3))
    answers = {1: ("car", "van"), 2: ("truck", "")}
    looks = [Look(i, 0, Judgement(*each, 0.9, np.zeros(768))) for i, each in answers.items()]
    review.examination.save(Findings(looks=looks))
    study = study_of(review)
    assert study.whole.vehicles == {"van": 1, "car": 1}
    assert [(each.line, each.doubt) for each in study.doubtful] == [(LEFT, Doubt.UNSURE_CLASS)]
    edit(review, counting.reclassify_crossing, TOP, "car")
    edit(review, counting.confirm_crossings, RIGHT)
    study = study_of(review)
    assert (study.whole.vehicles, study.doubtful) == ({"car": 2}, [])


def test_adding_lines_and_moving_one_are_a_step_each(opened):
    review = opened(THROUGH)
    counting.move_points(review, line_id(review, TOP), 0, [(100, 20), (100, 60)])
    assert exported(review) == {(BOTTOM, "car"): 1}
    review.undo()
    assert list(review.lines_and_zones.values()) == list(ARMS)
    review.undo()
    assert review.lines_and_zones == {}


def test_one_side_that_the_operator_gives_turns_the_others(opened):
    review = opened(THROUGH)
    for each in (line_id(review, TOP), line_id(review, LEFT)):
        counting.save_names(review, each, replace(review.lines_and_zones[each], side="E"))
    junction = study_of(review).junction
    assert [each.name for each in junction.approaches] == [BOTTOM, LEFT, TOP, RIGHT]
    assert (junction.north_from, junction.turn(BOTTOM, LEFT)) == ("the operator", "L")


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (LineOrZone(TOP, 0, ((0, 0), (9, 9))), "already a line"),
        (LineOrZone(" ", 0, ((0, 0), (9, 9))), "needs a name"),
        (LineOrZone("a", 0, ((5, 5), (5, 5))), "one place"),
        (LineOrZone("a", 0, ((0, 0), (5, 5), (9, 9))), "enclose nothing"),
        (LineOrZone("a", 0, ((0, 0), (9, 9)), ("in", "in")), "different names"),
    ],
)
def test_a_useless_shape_is_refused(opened, shape, cause):
    with pytest.raises(UserError, match=cause):
        counting.save_lines_and_zones(opened(), [(0, shape)])
