"""A study's bins, peak hour, speeds, zones and audit."""

from datetime import timedelta, timezone

import numpy as np
import pytest
from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.export.study.summary import key_figures
from app.flight.review.review import Review
from app.flight.store.edits import KnownDistance
from app.flight.store.true_time import Retiming
from app.operations import counting
from app.telemetry.samples import SAMPLE
from app.telemetry.timeline import Source
from tests.support.oblique import Scene
from tests.support.stored_flights import NOON, SIZE, car, store_examination
from tests.support.stored_junctions import (
    ARMS,
    BOTTOM,
    FPS,
    LEFT,
    RIGHT,
    TOP,
    drive,
    store_junction,
    study_flights,
    study_of,
    traffic,
)

TEN_PX_A_METRE = KnownDistance(0, ((100, 100), (400, 100)), 30)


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


def test_a_session_keeps_one_clock_over_midnight_and_a_later_one_has_its_own(tmp_path):
    summer, late = timezone(timedelta(hours=1)), NOON + timedelta(hours=11, minutes=50)
    starts = late, *((late + timedelta(minutes=e)).astimezone(summer) for e in (15, 24 * 60))
    study = study_flights(
        *(store_junction(tmp_path / str(i), 1, started=each) for i, each in enumerate(starts))
    )
    assert [f"{each.start:%d %H:%M}" for each in study.bins] == ["01 23:45", "02 00:00", "03 00:45"]
    assert str(study.whole.junction_watched) == "watched 3 s of 15:02"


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
        assert (audit.accuracy, "misses are not measured" in audit.sentences()[1]) == (None, True)

        for stretch, _ in audit.flights[0].stretches:
            counting.answer_stretch(review, stretch, int(stretch.line == TOP))
        audit = study_of(review).audit
        assert audit.accuracy.value == pytest.approx(0.9 * 18 / 20)
        assert audit.accuracy.low < audit.precision.low * audit.recall.low
        assert "before any later corrections" in " ".join(audit.sentences())
        assert [(e.line, e.from_s, missed) for e, missed in audit.misses] == [
            (TOP, 0, 1),
            (TOP, 10, 1),
        ]

        store_examination(review.flight.folder, traffic(*vehicles), fps=FPS, model="2")
        review.reload()
        assert "of an earlier examination" in study_of(review).audit.sentences()[-1]


def test_a_stretch_circles_a_vehicle_that_was_counted_just_outside_it(tmp_path):
    with Review(store_junction(tmp_path / "a", 18, drive(1, BOTTOM, TOP, 8))) as review:
        stretches = [e for e, _ in study_of(review).audit.flights[0].stretches if e.line == BOTTOM]
    assert sorted((len(e.counted), len(e.circled)) for e in stretches) == [(0, 1), (1, 1)]


def store_hour(folder, vehicles_by_quarter, started=NOON):
    """A second of it lasts a minute, so that each quarter of an hour is quick to store."""
    starts_s = [15 * q + i / 2 for q, count in enumerate(vehicles_by_quarter) for i in range(count)]
    vehicles = [drive(track, BOTTOM, TOP, start_s) for track, start_s in enumerate(starts_s, 1)]
    vehicles.append(lambda time_s: [car(999, 50, 50)])
    duration_s = 15 * len(vehicles_by_quarter)
    store_junction(folder, duration_s, *vehicles, started=started)
    with Review(folder) as review:
        review.flight.change(retimings=(Retiming(0, duration_s, 60),))
    return folder


def test_the_peak_hour_is_the_busiest_four_quarters_in_true_time(tmp_path):
    with Review(store_hour(tmp_path / "a", [1, 4, 8, 2, 6, 3])) as review:
        review.edit(LineOrZone("all", 0, ((0, 0), (640, 0), (640, 360), (0, 360))))
        study = study_of(review)
        counting.reclassify_crossing(review, study.flights[0], study.whole.crossings[-1], "bus")
        counting.reclassify_crossing(review, study.flights[0], study.whole.crossings[0], "bicycle")
        study = study_of(review)
    peak = study.peak_hour
    assert (f"{peak.period.start:%H:%M}", peak.volume, peak.is_estimated) == ("12:15", 20, False)
    assert len(peak.period.visits("all")) == 21  # with the car that is parked throughout
    assert peak.factor == pytest.approx(20 / 32)
    assert all(each.junction_watched.is_whole for each in study.bins)
    assert study.whole.heavy_share == pytest.approx(1 / 23)


@pytest.mark.parametrize(("break_min", "volume"), [(3, 17), (8, None)])
def test_a_peak_hour_over_a_battery_change_is_an_estimate_or_none(tmp_path, break_min, volume):
    first = store_hour(tmp_path / "a", [4, 4])
    second = store_hour(tmp_path / "b", [4, 4], NOON + timedelta(minutes=30 + break_min))
    peak = study_flights(first, second).peak_hour
    assert (peak and peak.volume) == volume
    assert not peak or (peak.is_estimated and peak.period.vehicles.total() == 16)


def store_hour_that_loses_an_arm(folder, shapes):
    """A vehicle drives north in each minute, and the left arm is out of view for four of them."""
    vehicles = [drive(i + 1, BOTTOM, TOP, i - 1) for i in range(1, 56)]

    def camera_x(time_s):
        return 255 if 20 <= time_s < 24 else 0

    store_junction(folder, 60, *vehicles, shapes=shapes, camera_x=camera_x)
    with Review(folder) as review:
        review.flight.change(retimings=(Retiming(0, 60, 60),))
    return folder


@pytest.mark.parametrize("shapes", [ARMS, ARMS[2:]], ids=["ring", "lines"])
def test_what_was_counted_while_another_line_was_out_of_view_is_not_scaled_up(tmp_path, shapes):
    study = study_flights(store_hour_that_loses_an_arm(tmp_path / "a", shapes))
    assert study.bins[1].volume_watched.watched_s == pytest.approx(11 * 60, abs=30)
    assert study.whole.vehicles.total() == 55
    assert study.peak_hour.volume == 55


def test_the_summary_says_how_many_entered_while_an_approach_was_out_of_view(tmp_path):
    study = study_flights(store_hour_that_loses_an_arm(tmp_path / "a", ARMS))
    text = str(list(key_figures(study)))
    assert "the total includes 4 that entered while an approach was out of view" in text


def store_tilted_road(folder, pitch_deg, *, telemetry):
    """The camera faces east, and six cars drive away from it over a near line and a far one."""
    ahead_m = 50 * np.tan(np.radians(90 + pitch_deg))
    cars_m = np.array([(ahead_m - 30 - 6 * i, 3.0 * i - 8) for i in range(6)])
    speeds = dict.fromkeys(range(6), 10)
    scene = Scene([(0, 0, 0, 50, 90, pitch_deg)], size=SIZE, cars_m=cars_m, speeds_m_s=speeds)

    def pixels(*spots_m):
        return tuple(map(tuple, scene.pixels_of(0, np.add(spots_m, (ahead_m, 0))).tolist()))

    def boxes_at(time_s):
        xyxy, cars = scene.boxes(time_s)
        return zip(cars + 1, xyxy, strict=True)

    lines = [LineOrZone(n, 0, pixels((x, -15), (x, 15))) for n, x in (("near", -9), ("far", 9))]
    store_junction(folder, 8, boxes_at, shapes=lines, fps=10)
    with Review(folder) as review:
        if telemetry:
            samples = np.concatenate([scene.told_pose(time_s) for time_s in range(9)])
            with review.flight.repositioning() as geodata:
                samples = samples[list(SAMPLE.names)].astype(SAMPLE)
                geodata.add([(Source(name="told"), samples)])
        else:
            counting.set_known_distance(review, KnownDistance(0, pixels((-13, 0), (-5, 0)), 8))
    return folder


@pytest.mark.parametrize("pitch_deg", [-90, -50])
def test_telemetry_gives_true_speeds_and_paths_however_the_camera_is_tilted(tmp_path, pitch_deg):
    folder = store_tilted_road(tmp_path / "a", pitch_deg, telemetry=True)
    study = study_flights(folder)
    speeds = [each.speed_km_h for each in study.whole.crossings]
    assert speeds == pytest.approx([36] * 12, rel=0.03)
    path = next(study.paths())
    assert np.ptp(path.metres[:, 1]) < 0.5 < 20 < path.metres[-1, 0] - path.metres[0, 0]
    assert path.lon_lat[-1, 0] > path.lon_lat[0, 0]


@pytest.mark.parametrize(("pitch_deg", "far"), [(-90, pytest.approx(36, rel=0.03)), (-50, None)])
def test_a_distance_in_a_tilted_picture_holds_only_at_its_own_line(tmp_path, pitch_deg, far):
    study = study_flights(store_tilted_road(tmp_path / "a", pitch_deg, telemetry=False))
    assert study.whole.speeds_km_h("near").median == pytest.approx(36, rel=0.03)
    assert study.whole.speeds_km_h("far").median == far


def test_a_hyperlapse_has_speeds_only_if_its_true_time_is_known(tmp_path):
    def sped_up(vehicle):
        return lambda time_s: vehicle(4 * time_s)

    vehicles = [sped_up(drive(i, BOTTOM, LEFT, 2 * i)) for i in range(1, 21)]
    with Review(store_junction(tmp_path / "a", 12, *vehicles, fps=20)) as review:
        counting.set_known_distance(review, replace(TEN_PX_A_METRE, metres=45))
        study = study_of(review)
        assert study.whole.speeds_km_h(LEFT).count == 0
        assert "hyperlapse" in study.no_speed_reasons[0][1]
        review.flight.change(retimings=(Retiming(0, 12, 4),))
        assert study_of(review).whole.speeds_km_h(LEFT).median == pytest.approx(27, rel=0.01)
