import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyproj
import pytest
import shapely

from app.counting.lines_and_zones import LineOrZone
from app.telemetry.wgs84 import moved, offset_m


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
