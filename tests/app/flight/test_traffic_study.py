"""A study's bins, peak hour, speeds, zones and audit."""

from contextlib import ExitStack
from datetime import timedelta

import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.flight.store.edits import KnownDistance
from app.flight.traffic.study import study_reviews
from app.operations import counting
from tests.support.stored_flights import NOON, car, store_examination
from tests.support.stored_junctions import (
    BOTTOM,
    FPS,
    LEFT,
    RIGHT,
    TOP,
    drive,
    store_junction,
    study_of,
    traffic,
)

TEN_PX_A_METRE = KnownDistance(0, ((100, 100), (400, 100)), 30)


def study_flights(*folders):
    with ExitStack() as stack:
        return study_reviews([stack.enter_context(Review(each)) for each in folders])


def test_the_time_between_two_batteries_is_missing_and_not_zero(tmp_path):
    first = store_junction(tmp_path / "a", 10, drive(1, BOTTOM, TOP, 1))
    started = NOON + timedelta(minutes=44, seconds=55)
    second = store_junction(tmp_path / "b", 15, drive(1, LEFT, TOP, 5), started=started)
    bins = study_flights(second, first).bins
    assert [f"{each.start:%H:%M}" for each in bins] == ["12:00", "12:15", "12:30", "12:45"]
    watched = [each.junction_watched for each in bins]
    assert [round(each.watched_s) for each in watched] == [10, 0, 5, 10]
    assert [each.is_missing for each in watched] == [False, True, False, False]
    assert not any(each.is_whole for each in watched)
    assert [each.vehicles.total() for each in bins] == [1, 0, 0, 1]


def test_speeds_need_a_scale_and_follow_the_ground_under_a_drifting_camera(tmp_path):
    vehicles = drive(1, LEFT, RIGHT, 1), drive(2, BOTTOM, TOP, 2)
    folder = store_junction(tmp_path / "a", 10, *vehicles, camera_x=lambda time_s: 10 * time_s)
    with Review(folder) as review:
        study = study_of(review)
        assert study.whole.speeds_km_h(LEFT).median is None
        assert "no scale" in study.no_speed_reasons[0][1]
        assert [each.metres for each in study.paths()] == [None, None]
        counting.set_known_distance(review, TEN_PX_A_METRE)
        study = study_of(review)
    assert [each.speed_km_h for each in study.whole.crossings] == [18.0] * 4
    assert study.scale_from == "a known distance"
    path = next(study.paths())
    east_m, north_m = (path.metres[-1] - path.metres[0]) / (path.times_s[-1] - path.times_s[0])
    assert (east_m, north_m) == pytest.approx((5, 0), abs=0.01)


def test_a_zone_gives_time_inside_and_occupancy(tmp_path):
    zone = LineOrZone("box", 0, ((270, 130), (370, 130), (370, 230), (270, 230)))
    vehicles = drive(1, LEFT, RIGHT, 0.4), lambda time_s: [car(2, 300, 150)]
    whole = study_flights(store_junction(tmp_path / "a", 8, *vehicles, shapes=[zone])).whole
    assert len(whole.visits("box")) == 2
    assert (whole.dwell_s("box").count, whole.dwell_s("box").median) == (1, 2.0)
    assert whole.occupancy("box")[0].inside.tolist() == [1, 1, 1, 2, 2, 1, 1, 1]
    assert whole.mean_and_most_inside("box") == (1.25, 2)


def test_the_audit_keeps_its_sample_and_says_what_it_has_not_measured(tmp_path):
    vehicles = [drive(i, BOTTOM, TOP, i) for i in range(1, 11)]
    with Review(store_junction(tmp_path / "a", 18, *vehicles)) as review:
        study = study_of(review)
        assert "not known" in study.audit.sentences()[0]
        sample = [crossing for crossing, _ in study.audit.flights[0].crossings]
        assert sample != sorted(sample, key=lambda each: each.time_s)
        for index, crossing in enumerate(sample):
            counting.answer_crossing(review, crossing, "false" if index < 2 else "right")
        counting.remove_crossings(review, study.flights[0], sample[:2])
        audit = study_of(review).audit
        assert [each.key for each, _ in audit.flights[0].crossings] == [e.key for e in sample]
        # Wilson's interval for 18 of 20 is from 69.9 to 97.2%.
        assert str(audit.precision) == "90.0% (95% interval 69 to 98%)"
        assert (audit.accuracy, "misses are not measured" in audit.sentences()[-1]) == (None, True)

        for stretch, _ in audit.flights[0].stretches:
            counting.answer_stretch(review, stretch, 2 if stretch.line == TOP else 0)
        audit = study_of(review).audit
        assert audit.accuracy.value == pytest.approx(0.9 * 18 / 20)
        assert audit.accuracy.low < audit.precision.low * audit.recall.low

        store_examination(review.flight.folder, traffic(*vehicles), fps=FPS, model="2")
        review.reload()
        assert "before the last examination" in study_of(review).audit.sentences()[-1]
