import numpy as np
import pytest
import shapely

from app.geo.coverage import LEVELS_PX, Coverage, coverage_of
from app.geo.projection import UNCHECKED_YAW_DEG
from app.geo.shapes import polygon_through, polygons_of, union_of, without_holes
from app.geo.terrain import FlatGround
from app.telemetry.wgs84 import LatLon
from tests.support.oblique import PLACES, USUAL_BIAS, Scene

SIZE = (1920, 1080)


def covered(scene, times_s, scale=1.0, **changes):
    poses = np.concatenate([scene.told_pose(time_s) for time_s in times_s])
    for name, value in changes.items():
        poses[name] = value
    sizes, scales = np.tile(SIZE, (len(poses), 1)), np.full(len(poses), scale)
    return coverage_of(LatLon(*scene.origin), poses, sizes, scales, FlatGround())


def hover(height_m, pitch_deg=-90, **choices):
    return Scene([(0, 0, 0, height_m, 30, pitch_deg)], size=SIZE, **choices)


def points_in(shape):
    west, south, east, north = shape.bounds
    points = np.random.default_rng(0).uniform((west, south), (east, north), (2000, 2))
    return points[shapely.contains_xy(shape, points)]


def in_picture(scene, points_m):
    pixels = scene.pixels_of(0, points_m)
    return ((pixels >= 0) & (pixels <= SIZE)).all(axis=1)


@pytest.mark.parametrize("pitch_deg", [-90, -45, -20])
def test_claimed_ground_was_in_the_picture_even_with_the_usual_errors(pitch_deg):
    biases = np.random.default_rng(1).normal(0, USUAL_BIAS, (20, 5))
    shares = []
    for bias in biases:
        scene = hover(50, pitch_deg, bias=bias)
        shares.append(in_picture(scene, points_in(covered(scene, [0]).searched)).mean())
    assert np.mean(shares) > 0.995


def test_a_picture_loses_only_its_margin():
    whole_m2 = 1920 * 1080 * (50 / (24 * 1.25 * 1920 / 43.27)) ** 2
    assert 0.5 < covered(hover(50), [0]).searched.area / whole_m2 < 0.7


def test_each_level_holds_only_ground_where_a_person_has_that_many_pixels():
    scene = hover(35, -50)
    coverage = covered(scene, [0], 0.8)
    for least_px, level in zip(LEVELS_PX[1:3], coverage.levels[1:3], strict=True):
        points_m = points_in(level)
        across_m = 0.6 * np.array([np.cos(np.radians(30)), -np.sin(np.radians(30))])
        ends = scene.pixels_of(0, points_m), scene.pixels_of(0, points_m + across_m)
        assert least_px <= 0.8 * np.linalg.norm(ends[0] - ends[1], axis=1).min() < 1.6 * least_px
    assert coverage.searched.area > coverage.seen.area > coverage.levels[2].area


def test_ground_that_was_searched_at_a_small_scale_is_not_seen():
    full, glance = (covered(hover(50), [0], scale) for scale in (1, 0.5))
    assert full.seen.area == pytest.approx(glance.searched.area, rel=1e-3)
    assert glance.seen.is_empty


def test_strips_that_barely_touch_leave_a_sliver():
    def strips(apart_m):
        legs = [(0, 0, 0), (10, 0, 100), (10.1, apart_m, 100), (20, apart_m, 0)]
        scene = Scene([(*leg, 50, 0, -90) for leg in legs], size=SIZE)
        return polygons_of(covered(scene, np.arange(0, 20, 0.5)).seen)

    assert (len(strips(70)), len(strips(50))) == (2, 1)  # a picture is 72 m wide


@pytest.mark.parametrize(
    "doubt", [{"yaw_doubt_deg": UNCHECKED_YAW_DEG}, {"yaw_deg": np.nan}, {"yaw_bias_deg": 25}]
)
def test_an_unknown_heading_claims_only_what_every_heading_would_see(doubt):
    circle = covered(hover(50), [0], **doubt).searched
    assert 10 < np.hypot(*shapely.get_coordinates(circle).T).max() < 20
    assert covered(hover(50, -45), [0], **doubt).searched.is_empty


@pytest.mark.parametrize("lack", [{"lat": np.nan}, {"height_m": 0.5}, {"pitch_deg": 30}])
def test_a_picture_that_is_not_known_to_show_ground_covers_nothing(lack):
    assert covered(hover(50), [0], **lack).searched.is_empty


def test_coverages_join_across_the_date_line_and_survive_packing():
    lat, lon = PLACES["Fiji, across 180"]
    west, east = (covered(hover(50, origin=(lat, each)), [0]) for each in (lon, -179.999))
    joined = Coverage.unpacked((west | east | west).packed())
    assert joined.origin == west.origin and joined.seen.bounds[2] < 200
    assert joined.seen.area == pytest.approx(2 * west.seen.area, rel=1e-3)


def test_holes_are_cut_open_and_a_crossed_ring_keeps_both_loops():
    holes = [shapely.box(x, y, x + 2, y + 2) for x, y in ((2, 2), (2, 6), (6, 3))]
    sieve = shapely.box(0, 0, 10, 10) - union_of(holes)
    pieces = without_holes(sieve)
    assert not any(piece.interiors for piece in pieces) and union_of(pieces).equals(sieve)
    assert polygon_through(np.array([0, 10, 10j, 10 + 10j])).area == 50
