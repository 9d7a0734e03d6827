import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyproj
import pytest
import shapely

from app.counting.lines_and_zones import LineOrZone
from app.geo.footprints import outlines_m
from app.telemetry.wgs84 import moved, offset_m

SQUARE_M = np.array([0, 10, 10 + 10j, 10j])


def areas_m2(footprints_m):
    rings = outlines_m(np.array(footprints_m))
    return sorted(shapely.Polygon(np.c_[ring.real, ring.imag]).area for ring in rings)


def test_footprints_join_and_leave_holes_however_far_apart_they_are():
    around_a_hole = [SQUARE_M + 8 * complex(x, y) for x, y in np.ndindex(3, 3) if (x, y) != (1, 1)]
    assert areas_m2([*around_a_hole, SQUARE_M + 50_000]) == pytest.approx([36, 100, 26**2])


def test_footprints_that_are_partly_unknown_flat_or_crossed():
    assert areas_m2([[0, 10, np.nan, 10j], [0, 90, np.nan, np.nan]]) == [50]
    assert areas_m2([[0, 10, 10j, 10 + 10j]]) == [25, 25]
    assert areas_m2([[0, 1, 2, 3], [5, 5, 5, 5]]) == areas_m2([[np.nan] * 4]) == []


@pytest.mark.parametrize("origin", [(0, 0), (-51.6, -69.2), (70, 20), (-16.8, 179.9999)])
def test_short_offsets_agree_with_geodesics(origin):
    bearings_deg = np.arange(0, 360, 15.0)
    lats, lons, lengths_m = (np.full(len(bearings_deg), each) for each in (*origin, 200.0))
    lons, lats, _ = pyproj.Geod(ellps="WGS84").fwd(lons, lats, bearings_deg, lengths_m)
    offsets_m = offset_m(*origin, lats, lons)
    assert np.abs(offsets_m - 200j * np.exp(-1j * np.radians(bearings_deg))).max() < 0.02
    np.testing.assert_allclose(moved(*origin, offsets_m), (lats, lons), rtol=0, atol=1e-9)


def test_the_distance_from_a_zones_edge_agrees_with_shapely():
    zone = LineOrZone("", 0, ((0, 0), (90, 10), (90, 10), (40, 40), (50, 100)))
    points = np.random.default_rng(0).uniform(-20, 120, (300, 2))
    expected = shapely.distance(shapely.LinearRing(zone.points), shapely.points(points))
    np.testing.assert_allclose(np.abs(zone.depth(points)), expected)


def test_proj_stays_offline_whatever_the_environment_says():
    code = "import app.geo, pyproj.network as n; assert not n.is_network_enabled()"
    environment = os.environ | {"PROJ_NETWORK": "ON"}
    subprocess.run(
        [sys.executable, "-c", code], env=environment, cwd=Path(__file__).parents[3], check=True
    )
