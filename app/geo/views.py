"""Lays whole pictures on the ground, for coverage and for the orthomosaic."""

import numpy as np

from app.geo.camera import ASSUMED_35MM
from app.geo.terrain import Ground
from app.telemetry.wgs84 import LatLon, offset_m

_SHORTER_SIDE = 0.8  # of a 16:9 picture with the assumed lens, in multiples of its distance
_SAME_SIZE = 1.25


def mesh_px(sizes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Returns evenly spaced pixels from edge to edge of each picture, as an array of pictures,
    rows from the top, columns, and x and y."""
    shares = np.dstack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)))
    return shares * np.reshape(sizes, (-1, 1, 1, 2))


def distinct_views(
    poses: np.ndarray, origin: LatLon, ground: Ground, step: float, kinds: np.ndarray | int = 0
) -> np.ndarray:
    """Returns the rows of poses that show the ground in different ways, in order. Of those of one
    kind that differ by less than about `step` times a picture's shorter side, it keeps one."""
    clearance_m = ground.clearance_m(poses)
    usable = np.flatnonzero(np.isfinite(poses["lat"] + poses["pitch_deg"]) & (clearance_m > 0))
    kinds = np.broadcast_to(kinds, len(poses))[usable]
    poses, clearance_m = poses[usable], clearance_m[usable]
    heights, zooms = (
        np.round(np.log(each) / np.log(_SAME_SIZE))
        for each in (clearance_m, poses["focal_35mm"] / ASSUMED_35MM)
    )
    step_rad = step * _SHORTER_SIDE / _SAME_SIZE**zooms
    place = offset_m(*origin, poses["lat"], poses["lon"]) / (step_rad * _SAME_SIZE**heights)
    yaw, pitch = (np.radians(np.nan_to_num(poses[name])) for name in ("yaw_deg", "pitch_deg"))
    keys = [kinds, heights, zooms, place.real, place.imag, yaw / step_rad, pitch / step_rad]
    _, firsts = np.unique(np.column_stack(keys).round(), axis=0, return_index=True)
    return usable[np.sort(firsts)]
