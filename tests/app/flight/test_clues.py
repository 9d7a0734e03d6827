import numpy as np
import pytest

from app.analysis.clues.clue import CLUE_VIEW, Clue, ClueRequest
from app.export.blurring import PeopleBlur
from app.export.formats import ExportFormat
from app.export.report.selection import Selection
from app.export.request import Request
from app.export.tables import write_mot_rows, write_sightings
from app.flight.labelling.corrections import Corrections
from app.flight.review.activity import most_in_view
from app.flight.review.review import Review
from app.flight.review.splitting import split_from
from app.flight.store.clues import replace_clues
from app.flight.store.flight import Flight
from app.tracking.box_filter import BoxFilter
from detector.errors import UserError
from tests.support.stored_flights import car, store_examination, store_flight

ON_CAR, ON_BONNET, IN_GRASS = (80, 90, 120, 110), (110, 96, 118, 104), (300, 200, 310, 212)


def one_car(time_s):
    return [car(1, 100, 100)]


def search(folder, *boxes, times_s=(1.0, 2.0)):
    views = [np.array([(time_s, box) for time_s in times_s], CLUE_VIEW) for box in boxes]
    found = [(Clue("red", 0.1, each), b"crop") for each in views]
    with Flight(folder) as flight:
        replace_clues(flight, ClueRequest(colours=("red",)), found)


@pytest.fixture
def folder(tmp_path):
    folder = store_flight(tmp_path / "flight", 3, 5, one_car)
    search(folder, ON_CAR, IN_GRASS)
    return folder


def standings(review):
    rows = np.flatnonzero(review.sightings.is_clue).tolist()
    return {review.sightings.anchor(r).xyxy: review.sightings.decision(r).standing for r in rows}


def test_clues_are_shown_and_listed_but_never_counted_or_labelled(folder, tmp_path):
    with Review(folder) as review:
        sightings = review.sightings
        review.decide(sightings.row_of(1002), "confirmed")
        assert len(sightings.listed(review.box_filter)) == 3
        overlay = review.overlay(review.frame_near(1.2))
        assert sorted(map(sightings.number, overlay.rows)) == [1, 1001, 1002]
        assert (review.kind(sightings.row_of(1001)), review.crop(1)) == ("red", b"crop")
        assert review.totals() == {"car": 1}
        assert review.in_view(overlay) == sightings.count(review.shown) == {"person": 0, "car": 1}
        assert review.doubts().overall.counted == most_in_view(review, np.array([0, 3])).sum() == 1
        corrections = Corrections(review)
        assert corrections.classes == ("person", "car")
        assert [box.label.class_name for box in corrections.shown(1.0)] == ["car"]
        mot, table = tmp_path / "mot.txt", tmp_path / "sightings.csv"
        write_mot_rows([review], Request(ExportFormat.MOT, (), mot), lambda share: None)
        write_sightings([review], Request(ExportFormat.SIGHTINGS, (), table), lambda share: None)
        assert {line.split(",")[1] for line in mot.read_text().splitlines()} == {"1"}
        assert table.read_text().count('"clue"') == 2
        review.box_filter = BoxFilter(0.3, frozenset({"clue"}))
        assert review.shown.sum() == 1


def test_dismissing_a_clue_leaves_the_sighting_under_it(folder):
    with Review(folder) as review:
        review.decide(review.sightings.row_of(1001), "dismissed")
        for _ in range(2):
            assert review.totals() == {"car": 1}
            assert standings(review) == {ON_CAR: "dismissed", IN_GRASS: "unreviewed"}
            assert Corrections(review).dismissed(1.0) == []
            review.reload()


def test_verdicts_outlive_another_examination_and_another_search(folder):
    with Review(folder) as review:
        review.decide(review.sightings.row_of(1001), "dismissed")
        review.decide(review.sightings.row_of(1002), "confirmed")
    store_examination(folder, one_car, fps=5, model="2")
    search(folder, (84, 92, 118, 108), times_s=(2.0, 1.0))
    with Review(folder) as review:
        assert standings(review) == {ON_CAR: "dismissed", IN_GRASS: "confirmed"}
        assert review.crop(review.sightings.row_of(1002)) == b"crop"


def test_two_verdicts_stay_two_when_a_search_joins_their_clues(folder):
    search(folder, IN_GRASS, (312, 200, 320, 212))
    with Review(folder) as review:
        review.decide(review.sightings.row_of(1001), "confirmed")
        review.decide(review.sightings.row_of(1002), "dismissed")
    search(folder, (300, 200, 320, 212))
    with Review(folder) as review:
        assert sorted(standings(review).values()) == ["confirmed", "dismissed"]


def test_a_clue_becomes_a_person_with_its_note_until_that_is_undone(folder):
    with Review(folder) as review:
        review.write_note(review.sightings.anchor(review.sightings.row_of(1002)), "waving")
        review.decide(review.sightings.row_of(1002), "confirmed", "person")
        search(folder, ON_CAR, IN_GRASS)
        review.reload()
        assert review.totals() == {"person": 1, "car": 1}
        assert list(standings(review)) == [ON_CAR]
        assert review.sightings.decision(review.sightings.row_of(2)).note == "waving"
        review.undo()
        assert review.totals() == {"car": 1}
        assert IN_GRASS in standings(review)


def test_a_clue_on_part_of_a_sighting_does_not_count_it_twice(folder):
    search(folder, ON_BONNET)
    with Review(folder) as review:
        review.decide(review.sightings.row_of(1001), "confirmed", "car")
        assert review.totals() == {"car": 1}
        assert review.sightings.decision(0).standing == "confirmed"


def test_clues_are_neither_merged_nor_split(folder):
    with Review(folder) as review:
        row = review.sightings.row_of(1001)
        with pytest.raises(UserError, match="clue"):
            review.merge(0, row)
        with pytest.raises(UserError):
            split_from(review, row, 2.0)


def test_the_operators_own_class_called_clue_still_counts(folder):
    with Review(folder) as review:
        review.decide(0, "confirmed", "clue")
        assert review.totals() == {"clue": 1}


@pytest.mark.parametrize("class_name", ["", "person"])
def test_blurring_hides_every_view_of_a_clue_and_what_is_beside_it(folder, class_name):
    noise = np.random.default_rng(0).integers(0, 255, (360, 640, 3), np.uint8)
    with Review(folder) as review:
        review.decide(review.sightings.row_of(1002), "confirmed", class_name)
        blur = PeopleBlur(review, [(0, 3)], lambda share: None)
        for time_s in (1.0, 1.2, 2.0):
            blur.apply(pixels := noise.copy(), time_s)
            assert pixels[190:222, 290:320].std() < 20 < pixels[250:300, 400:450].std()


def test_a_blurred_report_has_no_crop_of_a_clue(tmp_path):
    search(folder := store_flight(tmp_path / "flight", 3, 5, lambda time_s: []), IN_GRASS)
    request = Request(ExportFormat.PDF, (), tmp_path / "a.pdf", blur_people=True)
    with Review(folder) as review:
        assert Selection(review, request, 10, 10, lambda share: None).crops == {0: b""}
