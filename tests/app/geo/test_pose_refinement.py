"""How far a video's yaw is trusted. The picture's motion is exact here, and no frame is drawn."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from app.geo.camera_poses import CameraPoses, CameraSetup
from app.geo.pose_refinement import REFERENCE_POINT, PictureMotion, refine_video_poses
from app.geo.projection import project_boxes
from app.geo.terrain import FlatGround
from app.registration.homography import project
from app.telemetry.samples import SAMPLE
from app.telemetry.timeline import Source, Telemetry
from app.telemetry.wgs84 import offset_m
from tests.support.oblique import Scene

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
FLIGHT = [(0, -10, -70, 50, -30, -45), (5, -25, -40, 50, -30, -45), (10, -20, -15, 60, 40, -45)]
HOVER = [(0, 0, -40, 50, 0, -45), (10, 0, -40, 50, 20, -45)]


def checked_poses(scene, until_s=np.inf, compass_off_deg=np.nan):
    """The telemetry covers the whole scene, and the pictures only as far as `until_s`."""
    told = np.concatenate([scene.told_pose(time_s) for time_s in scene.times_s])
    samples = told[list(SAMPLE.names)].astype(SAMPLE)
    samples["heading_deg"] = samples["yaw_deg"] - scene.bias[3] + compass_off_deg
    times_s, point = (
        scene.times_s[scene.times_s <= until_s],
        np.multiply(scene.size, REFERENCE_POINT),
    )
    planes = [scene.camera(time_s)[:, [0, 1, 3]] for time_s in times_s]
    came_from = [
        project(before @ np.linalg.inv(now), point[None])[0]
        for before, now in itertools.pairwise(planes)
    ]
    sizes, turns_deg = np.tile(scene.size, (len(times_s), 1)), np.zeros(len(times_s))
    motion = PictureMotion(times_s, sizes, np.array([(np.nan, np.nan), *came_from]), turns_deg)
    camera_poses = CameraPoses(Telemetry([(Source(name=""), samples)]), CameraSetup())
    return refine_video_poses(camera_poses, motion, FlatGround())


def errors_and_radii_m(scene, camera_poses, time_s):
    spots_m = scene.cars_m[scene.boxes(time_s)[1]]
    poses = camera_poses.at(np.full(len(spots_m), time_s))
    xyxy = np.tile(scene.pixels_of(time_s, spots_m), 2)
    found = project_boxes(poses, np.array([scene.size]), xyxy)
    errors_m = offset_m(*scene.lat_lon(*spots_m.T), found["lat"], found["lon"])
    return np.abs(errors_m), found["error_m"]


@pytest.mark.parametrize("off_deg", [0, 5, -15, 50, 170])
def test_flying_corrects_the_yaw(off_deg):
    scene = Scene(FLIGHT, rate=2, bias=(0, 0, 0, off_deg, 0))
    errors_m, radii_m = errors_and_radii_m(scene, checked_poses(scene), 4.2)
    assert (errors_m < radii_m / 2).all() and np.median(radii_m) < 15


@pytest.mark.parametrize("off_deg", [5, -50])
def test_a_hover_cannot_check_the_yaw_so_its_radii_allow_for_it(off_deg):
    scene = Scene(HOVER, rate=1, bias=(0, 0, 0, off_deg, 0))
    camera_poses = checked_poses(scene)
    errors_m, radii_m = errors_and_radii_m(scene, camera_poses, 4)
    assert not len(camera_poses.yaw_checks) and (errors_m < radii_m).all()


@pytest.mark.parametrize(("off_deg", "widest_m"), [(0, 15), (20, 40), (-50, 100)])
def test_in_a_hover_the_gimbal_is_trusted_as_far_as_the_compass_agrees(off_deg, widest_m):
    scene = Scene(HOVER, rate=1, bias=(0, 0, 0, off_deg, 0))
    errors_m, radii_m = errors_and_radii_m(scene, checked_poses(scene, compass_off_deg=0), 4)
    assert (errors_m < radii_m).all() and np.median(radii_m) < widest_m


def test_a_check_serves_later_frames_and_is_trusted_less_as_it_ages_or_the_camera_turns():
    route = [*FLIGHT, (20, -20, -15, 60, 40, -45), (24, -20, -15, 60, 220, -45)]
    scene = Scene([*route, (40, -20, -15, 60, 220, -45)], rate=1, bias=(0, 0, 0, 30, 0))
    camera_poses = checked_poses(scene, until_s=10)
    poses = camera_poses.at(np.array([10.0, 14, 20, 25]))
    np.testing.assert_allclose(poses["yaw_deg"], [40, 40, 40, -140], atol=2)
    assert poses["yaw_bias_deg"][0] == 0 and (np.diff(poses["yaw_bias_deg"]) > 0).all()
    assert poses["yaw_bias_deg"][-1] > 8


def test_a_picture_that_follows_a_ship_corrects_nothing():
    scene = Scene(FLIGHT, rate=2)
    over_ship = replace(scene, waypoints=[(t, e / 10, n / 10, *rest) for t, e, n, *rest in FLIGHT])
    over_ship.told_pose = scene.told_pose
    assert not len(checked_poses(over_ship).yaw_checks)
