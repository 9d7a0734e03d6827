from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.flight.geolocation.loose_stills import StillView
from app.flight.ingest.importing import import_flight
from app.flight.ingest.recordings import read_recordings
from app.flight.store.flight import Flight
from app.geo.camera import normalized_points
from app.geo.distortion import distorted, undistorted
from app.geo.projection import pixels_of, reach_m
from app.geo.terrain import FlatGround, Terrain
from app.telemetry.lenses import lens_records
from app.telemetry.omissions import Omissions
from app.telemetry.still_lenses import _KNOWN_LENSES, lens_of_still
from app.telemetry.stills import read_still
from tests.support.flights import fail
from tests.support.lenses import (
    MAVIC_3E,
    PHANTOM_4_RTK,
    seen_spots,
    still_errors_m,
    write_distorted_still,
)
from tests.support.mangling import mangled
from tests.support.oblique import Scene

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SCENE = Scene([(0, 0, 0, 60, 30, -75)])
OFF_CENTRE = MAVIC_3E[0], (3713, 3713, 90, -60, -0.11, 0.015, 0.006, -0.004, -0.027)


@pytest.mark.parametrize(
    ("lens", "orientation"), [(MAVIC_3E, 1), (PHANTOM_4_RTK, 1), (OFF_CENTRE, 1), (OFF_CENTRE, 6)]
)
def test_a_calibrated_lens_is_undone(tmp_path, lens, orientation):
    spots_m, pixels = (each[::20] for each in seen_spots(SCENE, lens))
    path = write_distorted_still(tmp_path / "a.jpg", SCENE, lens, orientation)
    assert still_errors_m(SCENE, path, spots_m, pixels).max() < 0.25
    write_distorted_still(path, SCENE, lens, orientation, DewarpFlag=1)
    assert still_errors_m(SCENE, path, spots_m, pixels).max() > 4


def test_the_ground_is_projected_back_through_the_lens(tmp_path):
    spots_m, pixels = seen_spots(SCENE, OFF_CENTRE)
    size, offsets_m = (660, 494), spots_m @ (1, 1j)
    pose = StillView(write_distorted_still(tmp_path / "a.jpg", SCENE, OFF_CENTRE), size).pose
    np.testing.assert_allclose(pixels_of(pose, size, offsets_m, FlatGround()), pixels, atol=0.05)
    # The first is behind the camera, and the lens's model would fold the second into the picture.
    assert np.isnan(pixels_of(pose, size, np.array([-900j, -70j]), FlatGround())).all()

    lat, lon = SCENE.origin
    slope = np.tile(np.linspace(-40, 40, 50), (50, 1))
    hill = Terrain(slope, (lon - 0.005, lat - 0.003, lon + 0.005, lat + 0.003))
    poses = np.repeat(pose, len(pixels))
    on_hill_m = reach_m(poses, normalized_points(poses, size, pixels), hill)
    assert np.abs(on_hill_m - offsets_m).max() > 5
    np.testing.assert_allclose(pixels_of(poses, size, on_hill_m, hill), pixels, atol=0.1)


@pytest.mark.parametrize("model", _KNOWN_LENSES)
def test_each_known_lens_can_be_undone_out_to_its_corners(model):
    lenses = lens_records([lens_of_still({}, model, (4000, 3000), 24, Omissions())])
    points = np.linspace(0, 1.05 if model == "FC300S" else 0.9, 30) * np.exp(0.6j)
    np.testing.assert_allclose(distorted(lenses, undistorted(lenses, points)), points, atol=1e-4)


def test_the_table_serves_only_an_uncorrected_picture_of_the_wide_camera(tmp_path):
    def lens(scene=SCENE, model="M3T\0\0", **tags):
        tags = {"DewarpFlag": None, "DewarpData": None} | tags
        path = write_distorted_still(tmp_path / "a.jpg", scene, MAVIC_3E, model=model, **tags)
        return read_still(path).lens

    assert lens().radial[0] == pytest.approx(0.189, abs=1e-3)
    assert lens(model="Other") is lens(DewarpFlag=1) is lens(LensProfileEnable=1) is None
    assert lens(replace(SCENE, focal_35mm=40)) is None


def test_a_flight_keeps_each_stills_own_lens(tmp_path):
    paths = [
        write_distorted_still(tmp_path / f"{n}.jpg", SCENE, MAVIC_3E, DewarpFlag=flag, Number=n)
        for n, flag in enumerate([0, 0, 1, 0])
    ]
    import_flight(tmp_path / "flight", read_recordings(paths, fail))
    with Flight(tmp_path / "flight") as flight:
        poses = flight.camera_poses().at(np.array([each.start_s for each in flight.segments]))
    np.testing.assert_allclose(poses["k1"], [-0.11258, -0.11258, 0, -0.11258], atol=1e-5)
    np.testing.assert_allclose(poses["focal_35mm"], [24.36, 24.36, 24, 24.36], atol=0.02)


@settings(max_examples=60)
@given(mangled("2022-06-08;3713.3,3713.3,20.7,-16.7,-0.112,0.014,0.0,0.0,-0.027"), st.booleans())
def test_a_damaged_calibration_is_reported_or_harmless(written, has_focal_length):
    omissions, xmp = Omissions(), {"DewarpFlag": "0", "DewarpData": written}
    lens = lens_of_still(xmp, "", (5280, 3956), 24 if has_focal_length else np.nan, omissions)
    assert bool(lens) != bool(omissions.phrases())
    assert np.isfinite(undistorted(lens_records([lens]), np.array([0, 0.7 + 0.5j]))).all()
