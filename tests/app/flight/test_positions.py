from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from app.flight.geolocation.locate import locate_by_clearest_view
from app.flight.ingest.camera_setup import set_up
from app.flight.review.remarks import position_remarks
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.records import encode
from app.geo.projection import NoPositionReason
from app.telemetry.wgs84 import LatLon
from tests.support.flights import make_flight
from tests.support.oblique import (
    PLACES,
    STARTED,
    TILTED,
    Scene,
    car_of,
    doubles_and_mixes,
    errors_and_radii,
    swap_telemetry,
)
from tests.support.surveys import lawnmower


def counted_rows(review):
    return np.flatnonzero(review.counted)


def test_a_tilted_flight_that_turns_through_north(tilted):
    with Review(tilted) as review:
        errors_m, radii_m = errors_and_radii(TILTED, review)
        assert len(errors_m) == review.totals()["car"] > 15
        assert np.median(errors_m) < 0.3 and (errors_m < radii_m).all()
        moving = [row for row in counted_rows(review) if review.position(row).moving]
        assert {car_of(TILTED, review, row) for row in moving} == set(TILTED.speeds_m_s)
        assert position_remarks(review, counted_rows(review)) == []


def test_a_height_that_the_picture_contradicts_widens_the_radii(tilted, tmp_path):
    swap_telemetry(tilted, replace(TILTED, bias=(0, 0, 20, 0, 0)).write_srt(tmp_path / "a.srt"))
    with Review(tilted) as review:
        errors_m, radii_m = errors_and_radii(TILTED, review)
        assert np.median(errors_m) > 10 and np.mean(errors_m < radii_m) > 0.9
        assert "does not move as the telemetry says" in str(
            position_remarks(review, counted_rows(review))
        )


def test_without_angles_it_is_the_aircrafts_position_until_the_camera_is_said_to_point_down(
    tmp_path,
):
    route = [(0, -30, -20, 50, 150, -90), (5, 25, 15, 50, 210, -90)]  # it flies sideways
    scene = Scene(route, PLACES["Alaska"], (320, 180))
    folder = scene.fly(tmp_path, gimbal=False)
    with Review(folder) as review:
        for position in map(review.position, counted_rows(review)):
            assert (position.no_position_reason, position.error_m) == (
                NoPositionReason.ANGLES,
                None,
            )
            found_m = scene.metres(position.lat, position.lon)
            assert found_m == pytest.approx(scene.pose(position.time_s)[:2], abs=0.2)
            assert "the aircraft's position" in position.for_pasting("MGRS")
        set_up(review.flight, straight_down=True)
        review.reload()
        errors_m, radii_m = errors_and_radii(scene, review)
        assert len(errors_m) == review.totals()["car"] > 8
        assert np.median(errors_m) < 1 and (errors_m < radii_m).all()


def test_a_terrain_model_moves_the_positions_and_stays_with_the_flight(tilted, tmp_path):
    """It took off from a roof 20 m up, so its heights are 20 m short."""
    swap_telemetry(tilted, replace(TILTED, bias=(0, 0, -20, 0, 0)).write_srt(tmp_path / "a.srt"))
    terrain = TILTED.write_terrain(tmp_path / "a.tif", lambda east, _: 300 + 20.0 * (east < -200))
    with Flight(tilted) as flight:
        roof = LatLon(*(each.item() for each in TILTED.lat_lon(-300, 0)))
        set_up(flight, terrain=str(terrain), take_off=roof)
    terrain.unlink()
    with Review(tilted) as review:
        assert np.median(errors_and_radii(TILTED, review)[0]) < 0.3
        set_up(review.flight, terrain="")
        review.reload()
        assert np.median(errors_and_radii(TILTED, review)[0]) > 10


def survey_with_a_turned_strip(folder):
    scene = Scene(lawnmower(2, 3), rate=1, size=(640, 360))
    turned, times_s = replace(scene, bias=(0, 0, 0, 115, 0)), range(6)
    stills = [(turned if t >= 3 else scene).write_still(folder / f"{t}.jpg", t) for t in times_s]
    return scene, stills


def test_a_strip_with_wrong_yaw_tags_is_corrected_even_in_a_flight_stored_earlier(tmp_path):
    scene, stills = survey_with_a_turned_strip(tmp_path)
    folder = make_flight(tmp_path / "flight", stills, scene.detection_source(range(6)))
    with Review(folder) as review:
        flight, geolocation = review.flight, review.positions.geolocation
        geolocation.estimates["lat"] += 0.001
        review.positions._save(review.examination.id, geolocation)
        as_released = flight.geodata.stamp + encode(flight.facts.setup)
        flight.database.rows("UPDATE sitings SET basis = ?", as_released)
    with Review(folder) as review:
        errors_m, radii_m = errors_and_radii(scene, review)
        assert len(errors_m) > 8 and errors_m.max() < 1 and radii_m.max() < 8
        assert position_remarks(review, counted_rows(review)) == [
            "The heading of 3 of 6 stills does not fit the pictures, and was corrected from their "
            "overlap."
        ]


def test_a_lone_stills_radii_allow_for_a_wrong_yaw_tag(tmp_path):
    scene = Scene([(0, 0, 0, 40, 0, -90)], bias=(0, 0, 0, 180, 0))
    still = scene.write_still(tmp_path / "0.jpg", 0)
    with Review(make_flight(tmp_path / "flight", [still], scene.detection_source([0]))) as review:
        errors_m, radii_m = errors_and_radii(scene, review)
        assert errors_m.max() > 30 and (errors_m < radii_m).all()
        assert "could not be checked" in str(position_remarks(review, counted_rows(review)))
        not_yet_located = locate_by_clearest_view(
            review.flight, review.flight.camera_poses(), review.examination.tracks()
        )
        np.testing.assert_allclose(
            not_yet_located["error_m"], review.positions.geolocation.estimates["error_m"], rtol=1e-4
        )


def test_stills_are_checked_beside_a_video_and_a_still_with_no_tags(tmp_path):
    scene = Scene([(0, 0, -20, 40, 0, -90), (12, 0, 58, 40, 0, -90)], rate=2)
    video = scene.write_video(tmp_path / "a.mp4", scene.times_s[:6], created=STARTED.isoformat())
    scene.write_srt(tmp_path / "a.srt", scene.times_s[:6])
    turned, stills_s = replace(scene, bias=(0, 0, 0, -90, 0)), [6, 8, 10]
    stills = [turned.write_still(tmp_path / f"{time_s}.jpg", time_s) for time_s in stills_s]
    Image.fromarray(scene.picture(11)).save(tmp_path / "bare.jpg")
    detection_source = scene.detection_source([*scene.times_s[:6], *stills_s, 11])
    folder = make_flight(
        tmp_path / "flight", [video, *stills, tmp_path / "bare.jpg"], detection_source
    )
    with Review(folder) as review:
        times_s = np.array([frame.time_s for frame in review.examination.frames()])
        *poses, bare = review.positions.camera_poses.at(times_s)
        assert len(poses) == 9 and np.isnan(bare["lat"])
        assert all(abs(pose["yaw_deg"]) < 2 and pose["yaw_bias_deg"] < 1 for pose in poses)
        assert all(pose["yaw_doubt_deg"] < 6 for pose in poses[6:])


def test_positions_join_stills_of_bare_ground_but_never_overrule_a_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr("app.registration.registrar.links_of_still", lambda *_: {})
    cars_m = np.array([(-12, 6), (-12, 9), (3, 8), (14, 12), (10, -12), (-5, 30)], float)
    route = [(0, 0, 0, 40, 0, -90), (3, 0, 18, 40, 0, -90)]
    scene = Scene(route, rate=1 / 3, cars_m=cars_m, textured=False)
    wandered = replace(scene, bias=(1, 1.8, 0, 0, 0))  # by over half a parking bay
    stills = [scene.write_still(tmp_path / "0.jpg", 0), wandered.write_still(tmp_path / "3.jpg", 3)]
    folder = make_flight(tmp_path / "flight", stills, scene.detection_source([0, 3]))
    with Review(folder) as review:
        assert review.totals() == {"car": 6} and doubles_and_mixes(scene, review) == (0, 0)
        parts = review.flight.geodata.parts()
        with review.flight.repositioning() as geodata:
            geodata.remove(*geodata.sources)
        review.reload()
        assert review.totals() == {"car": 10}
        first, second = (row for row in counted_rows(review) if car_of(scene, review, row) == 2)
        review.decide(first, "confirmed")
        review.decide(second, "dismissed")
        with review.flight.repositioning() as geodata:
            geodata.add(parts)
        review.reload()
        standings = sorted(each.standing for each in review.sightings.decisions.values())
        assert review.totals() == {"car": 6} and standings == ["confirmed", "dismissed"]
