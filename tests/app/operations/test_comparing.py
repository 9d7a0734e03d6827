import shutil
from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.comparing.outcomes import is_contested
from app.flight.ingest.detection_sources import file_detections
from app.flight.review.review import Review
from app.flight.sites.stock import stock_by_day
from app.flight.store import footage
from app.flight.store.edits import AddedSighting, Verdict
from app.flight.store.flight import Flight
from app.flight.store.pictures import decode_jpeg
from app.operations.comparing import compare_flights, correct_spot
from app.system.threads.progress import Progress
from detector.errors import UserError
from tests.support import small_yard
from tests.support.flights import examine_with
from tests.support.small_yard import small_days

USUAL = {"stayed": 2, "left": 1, "arrived": 1, "replaced": 1, "unseen": 2, "not_stock": 1}


def compare(flights):
    return compare_flights(*flights, Progress())


def outcomes(comparison):
    return Counter(spot.outcome for spot in comparison.spots)


def only(comparison, outcome):
    (spot,) = [each for each in comparison.spots if each.outcome == outcome]
    return spot


def colour_in(view):
    return decode_jpeg(view.crop)[75:85, 75:85].mean(axis=(0, 1))


def test_each_kind_of_change_is_told_apart_and_pictured(yard_flights, monkeypatch):
    monkeypatch.delattr("app.analysis.comparing.portraits.run_network")  # neither was verified
    comparison = compare(yard_flights)

    assert outcomes(comparison) == USUAL
    (warning,) = comparison.warnings  # these stills have no clock
    assert "is a guess, so check which flight was first" in warning
    assert comparison.counts("left") == comparison.counts("arrived") == {"object": 2}
    left, replaced = only(comparison, "left"), only(comparison, "replaced")
    assert left.before.sighting and not left.after.sighting
    assert colour_in(left.before).min() > 200 and colour_in(left.after).max() < 110
    assert (colour_in(replaced.before).argmax(), colour_in(replaced.after).argmax()) == (0, 2)
    stayed = [spot for spot in comparison.spots if spot.outcome == "stayed"]
    assert sorted(bool(spot.after.sighting) for spot in stayed) == [False, True]


def test_a_replacement_that_only_one_picture_shows_is_doubtful(yard_flights, tmp_path):
    assert not only(compare(yard_flights), "replaced").doubtful
    second = small_days()[1]
    second.times_s = second.times_s[-1:]
    flights = yard_flights[0], second.fly(tmp_path / "one still")
    assert only(compare(flights), "replaced").doubtful


def test_videos_give_the_same(tmp_path):
    flights = [day.fly(tmp_path / str(day.number)) for day in small_days(stills=False)]
    assert outcomes(compare(flights)) == USUAL


def test_nothing_changes_between_a_flight_and_itself(yard_flights):
    assert outcomes(compare(yard_flights[1:] * 2)) == {"stayed": 4}


def test_flights_of_two_places_are_said_to_share_no_ground(yard_flights, tmp_path):
    elsewhere = small_days(seed=1)[1].fly(tmp_path / "elsewhere")
    comparison = compare([yard_flights[0], elsewhere])
    assert set(outcomes(comparison)) == {"unseen", "not_stock"}
    assert "No ground was found" in comparison.warnings[0]


@pytest.mark.parametrize(
    "spoil", [lambda pixels: pixels // 16, lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 9)]
)
def test_ground_that_is_too_dark_or_blurred_is_not_called_empty(yard_flights, monkeypatch, spoil):
    read = footage.read_picture
    monkeypatch.setattr(
        footage,
        "read_picture",
        lambda path: (spoil if path.parts[-3] == "1" else np.copy)(read(path)),
    )
    assert not compare(yard_flights).counts("left")


def test_dismissals_and_added_boxes_count(yard_flights):
    before, after = yard_flights
    left = only(comparison := compare(yard_flights), "left")
    (missed,) = [e for e in comparison.spots if e.outcome == "stayed" and not e.after.sighting]
    with Review(before) as review:
        review.decide(review.sightings.row_of(left.before.sighting), "dismissed")
    with Review(after) as review:
        review.edit(AddedSighting(missed.after.anchor.time_s, "van", missed.after.anchor.xyxy))

    comparison = compare(yard_flights)
    assert comparison.counts("left") == {"object": 1}
    assert comparison.counts("stayed") == {"object": 1, "van": 1}


def test_what_stayed_has_the_class_that_the_operator_last_gave_it(yard_flights):
    comparison = compare(yard_flights)
    (pair,) = [e for e in comparison.spots if e.outcome == "stayed" and e.after.sighting]
    views = pair.before, pair.after
    for folder, view, name in zip(yard_flights, views, ("van", "truck"), strict=True):
        with Review(folder) as review:
            anchor = review.sightings.anchor(review.sightings.row_of(view.sighting), name)
            review.edit(Verdict(anchor, "confirmed"))

        assert compare(yard_flights).counts("stayed") == {"object": 1, name: 1}


def test_a_correction_outlives_a_new_examination_and_can_be_taken_back(yard_flights):
    correct_spot(*yard_flights, only(compare(yard_flights), "replaced"), "stayed")
    with Flight(yard_flights[1]) as flight:
        boxes = flight.segments[0].locate(flight.folder).parents[1] / "boxes.txt"
    examine_with(yard_flights[1], file_detections(boxes, 0.1))

    comparison = compare(yard_flights)
    (spot,) = [each for each in comparison.spots if each.corrected]
    assert (spot.outcome, comparison.counts("left")) == ("stayed", {"object": 1})
    correct_spot(*yard_flights, spot, None)
    assert outcomes(compare(yard_flights)) == USUAL


def test_a_zone_of_one_flight_holds_the_spots_of_both(yard_flights):
    west_m, east_m = small_yard.ARRIVES - 1.3, small_yard.REPLACED + 1.3
    corners_m = [(west_m, -3), (east_m, -3), (east_m, 5), (west_m, 5)]
    points = tuple(map(tuple, small_days()[0].pixels_of(0, corners_m).tolist()))
    with Review(yard_flights[0]) as review:
        review.edit(LineOrZone("east", 0, points))

    comparison = compare(yard_flights)
    counts = [comparison.counts(heading, "east") for heading in ("stayed", "left", "arrived")]
    assert counts == [{}, {"object": 1}, {"object": 2}]


def test_the_footage_is_needed_only_the_first_time(tmp_path):
    flights = [day.fly(tmp_path / str(day.number)) for day in small_days()]
    first = compare(flights)
    shutil.rmtree(tmp_path / "1" / "stills")

    assert compare(flights) == first
    with pytest.raises(UserError, match="DJI_"):
        compare_flights(*flights, Progress(), again=True)


def test_one_matching_view_against_several_clear_ones_is_contested():
    def looks(*log_odds, is_clear=True):
        return [SimpleNamespace(log_odds=each, is_clear=is_clear) for each in log_odds]

    assert is_contested(looks(5, -9.5, -19.6))
    assert not is_contested(looks(5, 5, -19.6)) and not is_contested(looks(5, -9.5))
    assert not is_contested(looks(5, -9.5, -19.6, is_clear=False))


def whole_stock(folder):
    corners_m = [(-40, -15), (20, -15), (20, 15), (-40, 15)]
    points = tuple(map(tuple, small_days()[0].pixels_of(0, corners_m).tolist()))
    with Review(folder) as review:
        review.edit(LineOrZone("all", 0, points))
        (stock,) = stock_by_day([review], lambda _: None)
    return stock


def test_stock_leaves_out_what_a_comparison_calls_not_stock(yard_flights):
    spots = [spot for spot in compare(yard_flights).spots if spot.before and spot.before.sighting]
    standing = {spot.before.sighting for spot in spots if spot.outcome != "not_stock"}
    stock = whole_stock(yard_flights[0])
    assert {each.number for each in stock.items} == standing
    assert len(stock.left_out) == len(spots) - len(standing) == 1


def test_a_stock_without_its_footage_says_that_it_may_hold_traffic(yard_flights, monkeypatch):
    def fail(path):
        raise UserError("It is on a card that has been taken out.")

    monkeypatch.setattr(footage, "read_picture", fail)
    stock = whole_stock(yard_flights[0])
    assert stock.total == 6 and "no footage, so traffic may be counted" in stock.remarks
