"""Times the orthomosaic of each flight, and the coverage of a simulated hour, in processor time.

    python -m tests.benchmarks.maps FLIGHT...

The flights must have been examined.
"""

import sys
import time
from pathlib import Path

import numpy as np
import rasterio

from app.flight.maps.orthomosaic import geotiff_of
from app.flight.review.review import Review
from app.geo.camera import poses_of
from app.geo.coverage import coverage_of
from app.geo.terrain import FlatGround
from app.telemetry.samples import blank
from app.telemetry.wgs84 import LatLon, moved

ORIGIN, STRIP_M, STRIPS_APART_M, SPEED_M_S = LatLon(47, 8), 800, 45, 8


def time_orthomosaic(folder):
    with Review(folder) as review:
        began_s = time.process_time()
        content = geotiff_of(review.flight, review.positions, lambda share: None)
        took_s = time.process_time() - began_s
    with rasterio.MemoryFile(content) as file, file.open() as raster:
        size = f"{raster.width}x{raster.height}"
    print(f"{folder.name}: {took_s:.1f} s, {size}, {len(content) / 1e6:.1f} MB")


def time_coverage(pitch_deg):
    """Searches 1080p five times a second, from 45 m, in strips."""
    samples, random = blank(5 * 3600), np.random.default_rng(0)
    strips, along_m = np.divmod(np.arange(len(samples)) * SPEED_M_S / 5, STRIP_M)
    north_m = np.where(strips % 2, STRIP_M - along_m, along_m)
    east_m = strips * STRIPS_APART_M + random.normal(0, 0.3, len(samples))
    samples["lat"], samples["lon"] = moved(*ORIGIN, east_m + 1j * north_m)
    samples["yaw_deg"] = strips % 2 * 180 + random.normal(0, 1, len(samples))
    samples["height_m"], samples["pitch_deg"] = 45, pitch_deg
    sizes, scales = np.tile((1920, 1080), (len(samples), 1)), np.ones(len(samples))
    began_s = time.process_time()
    coverage = coverage_of(ORIGIN, poses_of(samples, 24), sizes, scales, FlatGround())
    took_s, seen_ha = time.process_time() - began_s, coverage.seen.area / 10_000
    print(f"An hour at {pitch_deg}°: {took_s:.1f} s, {seen_ha:.0f} ha seen")
    return coverage


if __name__ == "__main__":
    for each in sys.argv[1:]:
        time_orthomosaic(Path(each))
    for each_deg in (-90, -45):
        time_coverage(each_deg)
