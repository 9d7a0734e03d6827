import numpy as np
import pytest

from app.geo.projection import yaw_is_unchecked
from app.geo.still_links import candidate_pairs
from app.geo.terrain import Terrain
from app.telemetry.wgs84 import moved, wrapped
from tests.support.surveys import Survey, lawnmower

EVERY, MIDDLE_STRIP = slice(None), slice(4, 8)


def heading_errors_deg(survey, poses):
    return np.abs(wrapped(poses["yaw_deg"] - np.array(survey.route)[:, 4]))


def share_inside(survey, poses, stills=None):
    errors_m, radii_m = survey.errors_and_radii(poses, stills)
    return np.mean(errors_m <= radii_m)


@pytest.mark.parametrize(
    ("route", "wrong", "error_deg"),
    [
        (lawnmower(3, 4), MIDDLE_STRIP, 180),
        (lawnmower(3, 4), MIDDLE_STRIP, -25),
        (lawnmower(3, 4), slice(5, 6), 90),
        (lawnmower(3, 4), EVERY, 137),
        (lawnmower(1, 5), EVERY, -70),
        (lawnmower(2, 4, pitch=-40), slice(4, 8), 110),
        (lawnmower(2, 4), EVERY, np.nan),
    ],
    ids=["strip", "slightly", "one still", "survey", "line", "tilted", "no tags"],
)
def test_wrong_headings_are_corrected(route, wrong, error_deg):
    survey = Survey(route)
    survey.poses["yaw_deg"][wrong] += error_deg
    poses = survey.checked_poses()
    errors_m, radii_m = survey.errors_and_radii(poses)
    assert heading_errors_deg(survey, poses).max() < 6
    assert np.mean(errors_m <= radii_m) > 0.95 and np.median(radii_m) < 15


def test_headings_are_corrected_over_a_terrain_model():
    survey = Survey(lawnmower(2, 4))
    survey.poses["yaw_deg"] += 120
    survey.poses["height_m"] -= 60  # it took off from a hill
    (south, north), (west, east) = moved(*survey.scene.origin, np.array([-1, 1]) * (500 + 500j))
    poses = survey.checked_poses(Terrain(np.full((20, 20), -60.0), (west, south, east, north)))
    assert heading_errors_deg(survey, poses).max() < 6 and poses["misfit"].max() < 0.15


@pytest.mark.parametrize(
    "route",
    [
        lawnmower(1, 1),
        lawnmower(2, 3, step_m=60, side_m=90),
        [(time_s, 0, 0, 40, 30 * time_s, -60) for time_s in range(5)],
    ],
    ids=["one still", "no overlap", "hover"],
)
def test_a_heading_that_cannot_be_checked_has_a_radius_that_allows_for_any(route):
    survey = Survey(route)
    survey.poses["yaw_deg"] += 180
    poses = survey.checked_poses()
    assert yaw_is_unchecked(poses).all() and (poses["yaw_deg"] == survey.poses["yaw_deg"]).all()
    assert share_inside(survey, poses) > 0.95


def test_a_long_hover_takes_its_heading_from_the_flying_before_it():
    route = lawnmower(1, 4) + [(4 + i, 0, 39, 40, 5 * i, -90) for i in range(20)]
    survey = Survey(route)
    survey.poses["yaw_deg"] += 60
    assert heading_errors_deg(survey, survey.checked_poses()).max() < 8


def test_featureless_stills_share_their_strips_error_only_between_checked_ones():
    survey = Survey(lawnmower(1, 9), featureless=(3, 4, 8))
    survey.poses["yaw_deg"] += 100
    poses = survey.checked_poses()
    assert np.flatnonzero(yaw_is_unchecked(poses)).tolist() == [8]
    assert heading_errors_deg(survey, poses)[:8].max() < 8


def test_a_caption_on_every_picture_is_not_taken_for_the_ground():
    survey, caption = Survey(lawnmower(1, 5)), np.random.default_rng(0).uniform(0, 900, (200, 2))
    ground_matches = survey.match
    survey.match = lambda *pair: [np.vstack([each, caption]) for each in ground_matches(*pair)]
    survey.poses["yaw_deg"] += 180
    assert heading_errors_deg(survey, survey.checked_poses()).max() < 6


def test_a_bad_fix_widens_its_own_radii_and_misleads_no_other_still():
    survey = Survey(lawnmower(3, 4))
    survey.poses["lat"][5] += 25 / 111_300
    poses = survey.checked_poses()
    assert np.flatnonzero(yaw_is_unchecked(poses)).tolist() == [5]
    assert heading_errors_deg(survey, poses).max() < 6 and share_inside(survey, poses, [5]) == 1


@pytest.mark.parametrize(
    ("pitch", "field", "error"), [(-70, "pitch_deg", -20), (-90, "height_m", 20)]
)
def test_a_wrong_tilt_or_height_widens_the_radii(pitch, field, error):
    survey = Survey(lawnmower(2, 4, pitch=pitch))
    survey.poses[field] += error
    assert share_inside(survey, survey.poses) < 0.5
    assert share_inside(survey, survey.checked_poses()) > 0.9


def test_the_pairs_to_match_grow_only_as_the_stills_do():
    poses = np.zeros(5000, [("lat", float), ("lon", float)])
    poses["lat"], poses["lon"] = np.random.default_rng(0).uniform(0, 1e-4, (2, len(poses)))
    assert len(poses) < len(candidate_pairs(poses)) < 7 * len(poses)
