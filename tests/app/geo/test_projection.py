import numpy as np
import pytest

from app.geo.camera import poses_of
from app.geo.projection import NoPositionReason, footprints_m, project_boxes
from app.geo.terrain import FlatGround
from app.telemetry.samples import blank
from tests.support.oblique import PLACES, USUAL_BIAS, Scene

SIZE = np.array([[480, 270]])
MIDDLE = np.array([[235.0, 130, 245, 140]])


def pose(**changes):
    sample = blank(1)
    usual = {"lat": -30, "lon": -60, "height_m": 50, "pitch_deg": -45, "yaw_deg": 0}
    for name, value in (usual | {"focal_35mm": 24} | changes).items():
        sample[name] = value
    return poses_of(sample)


@pytest.mark.parametrize("origin", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize(("yaw", "pitch"), [(0, -90), (130, -60), (-100, -30)])
def test_oblique_views_land_on_the_truth(origin, yaw, pitch):
    scene = Scene([(0, 5, -8, 60, yaw, pitch)], origin)
    xyxy, cars = scene.boxes(0)
    poses = np.repeat(scene.told_pose(0), len(cars))
    ground_points = project_boxes(poses, SIZE, np.tile(scene.pixels_of(0, scene.cars_m[cars]), 2))
    found_m = [scene.metres(each["lat"], each["lon"]) for each in ground_points]
    assert len(xyxy) > 4 and not ground_points["lack"].any()
    np.testing.assert_allclose(found_m, scene.cars_m[cars], atol=0.02)


@pytest.mark.parametrize("pitch", [-90, -35])
def test_the_radius_holds_the_truth_under_usual_errors_without_being_idle(pitch):
    rng, shares = np.random.default_rng(0), []
    for bias in USUAL_BIAS * rng.normal(size=(150, 5)):
        scene = Scene([(0, 0, 0, 60, 40, pitch)], bias=bias)
        xyxy, cars = scene.boxes(0)
        pick = rng.integers(len(cars))
        (ground_point,) = project_boxes(scene.told_pose(0), SIZE, xyxy[[pick]])
        miss_m = scene.metres(ground_point["lat"], ground_point["lon"]) - scene.cars_m[cars[pick]]
        shares.append(np.linalg.norm(miss_m) / ground_point["error_m"])
    assert np.mean(np.array(shares) <= 1) >= 0.92 and np.median(shares) > 0.25


@pytest.mark.parametrize(
    ("change", "lack"),
    [
        ({"pitch_deg": np.nan}, NoPositionReason.ANGLES),
        ({"yaw_deg": np.nan}, NoPositionReason.HEADING),
        ({"height_m": np.nan}, NoPositionReason.HEIGHT),
        ({"height_m": -3}, NoPositionReason.HEIGHT),
        ({"pitch_deg": -6}, NoPositionReason.HORIZON),
        ({"pitch_deg": 20}, NoPositionReason.HORIZON),
    ],
)
def test_no_position_is_invented(change, lack):
    (ground_point,) = project_boxes(pose(**change), SIZE, MIDDLE)
    assert (ground_point["lack"], ground_point["lat"], ground_point["lon"]) == (lack, -30, -60)
    assert np.isnan(ground_point["error_m"])


def test_an_unknown_lens_and_a_rounded_position_widen_the_radius():
    corner = np.array([[0.0, 250, 10, 260]])
    plain, *doubtful = (
        project_boxes(pose(pitch_deg=-90, **change), SIZE, corner)["error_m"][0]
        for change in ({}, {"focal_35mm": np.nan}, {"rounding_deg": 1e-4})
    )
    assert min(doubtful) > plain + 3


def test_a_footprint_stops_short_of_the_horizon():
    down, level, sky = (
        footprints_m(pose(pitch_deg=pitch), SIZE, FlatGround())[0] for pitch in (-90, 0, 40)
    )
    assert np.ptp(down.real) == pytest.approx(50 * 43.27 / 1.25 / 24, rel=1e-3)
    assert np.abs(level).max() == pytest.approx(50 / np.tan(np.radians(10)))
    assert np.isnan(sky).all()
