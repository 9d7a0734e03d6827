"""Doubtful links: which are offered, the ranges that they give, and what an answer does."""

import json
import random

import pytest

from app.analysis.planning import FIRST_PASS
from app.cli import main
from app.flight.review.review import Review
from app.flight.review.splitting import answer, split_from
from tests.support.stored_flights import car, store_examination, store_flight

FPS = 2
LINKED = {"same": {2: 1, 3: 1}, "links": [(1, 2, 0.6), (2, 3, 0.9), (3, 4, 0.3)]}


def in_turn(time_s):
    track = int(time_s // 2) + 1
    return [car(track, 100 * track, 100)] if time_s % 2 < 1 else []


def and_two_together(time_s):
    """Track 5 is in view with track 4."""
    return in_turn(time_s) + [car(5, 100, 300)] * (6 <= time_s < 7)


@pytest.fixture
def reviewing(tmp_path):
    reviews = []

    def opened(boxes_at=in_turn, **options):
        folder = tmp_path / str(len(reviews))
        reviews.append(Review(store_flight(folder, 8, FPS, boxes_at, **options)))
        return reviews[-1]

    yield opened
    for review in reviews:
        review.close()


def offered(review):
    return [
        tuple(each) for each in review.sightings.tracks["id"][review.doubts().pairs[:, :2]].tolist()
    ]


def settle(review, *same):
    for each in same:
        answer(review, review.doubts().pair(0), same=each)


@pytest.mark.parametrize(
    ("first", "narrowed", "second", "count"),
    [
        (True, "2 (1 to 2)", True, "1"),
        (True, "2 (1 to 2)", False, "2"),
        (False, "3 (2 to 3)", True, "2"),
        (False, "3 (2 to 3)", False, "3"),
    ],
)
def test_answers_narrow_the_range_and_outlive_a_model_that_links_otherwise(
    reviewing, first, narrowed, second, count
):
    review = reviewing(**LINKED)
    assert offered(review) == [(1, 2), (3, 4)]
    assert str(review.doubts().by_class["car"]) == "2 (1 to 3)"
    settle(review, first)
    assert offered(review) == [(3, 4)] and str(review.doubts().overall) == narrowed
    settle(review, second)
    assert not offered(review) and str(review.doubts().overall) == count

    links = [(1, 2, 0.4), (2, 3, 0.9), (3, 4, 0.7)]
    folder = review.flight.folder
    store_examination(folder, in_turn, fps=FPS, model="2", same={3: 2, 4: 2}, links=links)
    review.reload()
    assert not offered(review) and str(review.doubts().overall) == count
    review.undo()
    assert offered(review) == [(3, 4)]


def test_upholding_a_link_keeps_the_verdict_and_the_other_question(reviewing):
    review = reviewing(same={2: 1, 3: 1}, links=[(1, 2, 0.7), (2, 3, 0.6)])
    review.decide(0, "confirmed", "van")
    settle(review, True)
    assert offered(review) == [(1, 2)] and review.totals() == {"car": 1, "van": 1}


@pytest.mark.parametrize("link", [(2, 3, 0.4), (3, 2, 0.4)])
def test_a_link_to_a_cut_track_goes_to_its_nearer_piece(reviewing, link):
    review = reviewing(links=[link])
    review.edit(split_from(review, 1, 2.5))
    (pair,) = review.sightings.tracks[review.doubts().pairs[:, :2]]
    assert pair["first_s"].tolist() == [2.5, 4]


def test_what_does_not_count_is_not_offered(reviewing):
    review = reviewing(**LINKED)
    review.decide(review.sightings.row_of_track(4), "dismissed")
    assert offered(review) == [(1, 2)] and str(review.doubts().overall) == "1 (1 to 2)"


def test_two_that_were_in_view_together_are_never_one(reviewing):
    review = reviewing(and_two_together, links=[(3, 4, 0.45), (3, 5, 0.4)])
    assert str(review.doubts().overall) == "5 (4 to 5)"
    settle(review, True)
    assert not offered(review) and str(review.doubts().overall) == "4"


def test_a_double_of_two_classes_can_cost_either_but_not_both(reviewing):
    review = reviewing(links=[(3, 4, 0.4)])
    review.decide(3, "confirmed", "van")
    doubts = review.doubts()
    assert list(map(str, doubts.by_class.values())) == ["3 (2 to 3)", "1 (0 to 1)"]
    assert str(doubts.overall) == "4 (3 to 4)"


@pytest.mark.parametrize("same", [True, False])
def test_two_confirmed_sightings_that_a_later_pass_joins_are_offered(reviewing, same):
    review = reviewing()
    review.decide(0, "confirmed")
    review.decide(1, "confirmed")
    store_examination(review.flight.folder, in_turn, fps=FPS, model="2", same={2: 1})
    review.reload()
    assert offered(review) == [(1, 2)] and str(review.doubts().overall) == "4 (3 to 4)"
    settle(review, same)
    assert str(review.doubts().overall) == ("3" if same else "4")


def test_sightings_judged_in_a_first_pass_become_one_when_they_are_linked(reviewing):
    review = reviewing(planner=FIRST_PASS, links=[(1, 2, 0.4)])
    assert str(review.doubts().overall) == "4"
    for row, standing in enumerate(("confirmed", "confirmed", "dismissed", "confirmed")):
        review.decide(row, standing)
    store_examination(review.flight.folder, in_turn, fps=FPS, same={2: 1, 3: 1})
    review.reload()
    assert str(review.doubts().overall) == "2" and len(review.sightings.records) == 2
    review.decide(0, "dismissed")
    assert review.totals() == {"car": 1}
    review.undo()
    review.edit(split_from(review, 0, 2))
    assert review.totals() == {"car": 3}


def test_any_answers_end_the_questions_within_the_first_range(reviewing):
    chance = random.Random(0)
    for _ in range(6):
        links = [(track, track + 1, chance.choice([0.3, 0.6, 0.9])) for track in (1, 2, 3)]
        same = {}
        for first, second, probability in links:
            if probability > 0.5:
                same[second] = same.get(first, first)
        review = reviewing(and_two_together, same=same, links=[*links, (2, 5, 0.25)])
        at_first = review.doubts().overall
        for _ in range(4):
            if offered(review):
                settle(review, chance.random() < 0.5)
        assert not offered(review)
        assert at_first.low <= review.totals()["car"] <= at_first.high


def test_analyze_and_the_report_give_the_range(reviewing, tmp_path, capsys):
    folder, report = str(reviewing(**LINKED).flight.folder), tmp_path / "report.html"
    assert main(["analyze", "--out", folder]) == 0
    assert "2 (1 to 3) car;" in capsys.readouterr().out
    assert main(["analyze", "--out", folder, "--json"]) == 0
    totals = json.loads(capsys.readouterr().out)
    assert (totals["distinct"], totals["distinct_range"]) == ({"car": 2}, {"car": [1, 3]})
    assert main(["export", folder, str(report), "--from", "0", "--to", "5"]) == 0
    assert ">1 (1 to 2)<" in report.read_text("utf-8")
