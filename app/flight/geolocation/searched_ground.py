"""Works out the ground that an examination's searched frames cover."""

import math
from functools import partial

import numpy as np

from app.analysis.planning import ADAPTIVE
from app.analysis.surveys.planner import close_scale
from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.geo.camera_poses import CameraPoses
from app.geo.coverage import Coverage, coverage_of
from app.geo.resolution import pixels_per_metre
from app.telemetry.wgs84 import first_fix
from detector.inference.stills import least_px_per_m

_STEP_S = 0.2


def searched_ground(
    flight: Flight, examination: Examination, camera_poses: CameraPoses
) -> Coverage | None:
    """Returns the coverage, or None if no searched frame has a position. A frame on which known
    objects were only followed covers nothing, since nobody new could have been found in it."""
    searched = examination.searches(0.01 if flight.has_stills else _STEP_S)
    times_s, sizes, scales = searched[:, 0], searched[:, 1:3].astype(int), searched[:, 3]
    poses = camera_poses.at(times_s)
    if not (origin := first_fix(poses)):
        return None
    if ADAPTIVE in examination.passes() and examination.method.calibration:
        scales = np.maximum(scales, _survey_scales(flight, times_s, sizes))
    scales = scales * examination.method.input_scale
    mistimed = camera_poses.mistimed(times_s)
    return coverage_of(origin, poses, sizes, scales, flight.geodata.ground, mistimed)


def _survey_scales(flight: Flight, times_s: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Returns the scale of each still's close search, or 0 if the telemetry did not decide that.

    A still stores only the scale at which all of it was searched. The survey planner also searches
    all its ground closely, either in that still or in three earlier ones.
    """
    scales, poses = np.zeros(len(times_s)), flight.camera_poses().at(times_s)
    for row, (time_s, (width, height)) in enumerate(zip(times_s, sizes.tolist(), strict=True)):
        if flight.segment_at(time_s).still:
            size = width, height
            ground_scale = partial(pixels_per_metre, poses[[row]], size, flight.geodata.ground)
            px_per_m = least_px_per_m(size, ground_scale)
            scales[row] = 0 if math.isnan(px_per_m) else close_scale(px_per_m, size)
    return scales
