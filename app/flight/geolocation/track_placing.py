"""Gives each track a position from its views, and decides whether it moved."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.geo.camera_poses import CameraPoses
from app.geo.position_fusion import PLACING, SHARED_ERROR_RADII, combine, placings_of
from app.geo.projection import land
from app.geo.terrain import Ground
from app.registration.homography import centres, extent, move_boxes, sides
from app.registration.keyframe_graph import NOWHERE, FramePose, KeyframeGraph
from app.tracking.observations import cut_sides

STANDING_S, MOST_DRIFT_M_S = 1.0, 0.6
"""To be known to stand, an object is watched for that long, and goes no faster than that."""
_VIEWS_AT_ONCE = 20_000
_BOX_JITTER, _MOST_STRAY = 0.1, 0.5  # in the object's sizes
_TELEMETRY_DRIFT_RADII = 2.0  # beyond this, the picture was following something large, as a ship


@dataclass(frozen=True)
class TrackPlacer:
    viewpoints: CameraPoses
    ground: Ground

    def land(self, views: np.ndarray) -> np.ndarray:
        """A PLACING for each VIEW."""
        times_s, which = np.unique(views["time_s"], return_inverse=True)
        poses = self.viewpoints.at(times_s)[which]
        mistimed = [each[which] for each in self.viewpoints.mistimed(times_s)]
        landings = land(poses, views["size"], views["xyxy"], self.ground, mistimed)
        return placings_of(landings, views["time_s"])

    def place(
        self,
        tracks: np.ndarray,
        views: np.ndarray,
        progress: Callable[[float], None],
        within_radii: float = SHARED_ERROR_RADII,
    ) -> np.ndarray:
        """A PLACING for each track that has views, in order."""
        landed = np.zeros(len(views), PLACING)
        for start in range(0, len(views), _VIEWS_AT_ONCE):
            progress(start / len(views))
            part = slice(start, start + _VIEWS_AT_ONCE)
            landed[part] = self.land(views[part])
        _, owners = np.unique(views["row"], return_inverse=True)
        from_clearest_s = np.abs(views["time_s"] - tracks["best_s"][views["row"]])
        return combine(landed, owners, from_clearest_s, _are_cut(views), within_radii)

    def clear_false_movement(
        self,
        placings: np.ndarray,
        tracks: np.ndarray,
        clear_views: np.ndarray,
        ground_map: KeyframeGraph,
        progress: Callable[[float], None],
    ) -> None:
        """Takes a second look at the tracks that seemed to move, and places again those that
        their clear, whole views show standing.

        A track can hop along faint false boxes before it reaches a parked car, or after it. And
        the telemetry can drift while the car keeps its spot on the ground in the pictures.
        """
        views = clear_views[placings["moving"][clear_views["row"]] & ~_are_cut(clear_views)]
        if not len(views):
            return
        rows, starts = np.unique(views["row"], return_index=True)
        second_looks = self.place(tracks, views, progress, _TELEMETRY_DRIFT_RADII)
        for row, own, placing in zip(rows, np.split(views, starts[1:]), second_looks, strict=True):
            lasted_s, size_m = np.ptp(own["time_s"]), placing["size_m"]
            if placing["moving"] or lasted_s < STANDING_S:
                continue
            stray_m = np.fmin(placing["stray_m"], _stray_in_pictures(own, ground_map) * size_m)
            drift_m = min(MOST_DRIFT_M_S * lasted_s / 2, _MOST_STRAY * size_m)
            if stray_m <= drift_m + _BOX_JITTER * size_m:
                placings[row] = placing


def _are_cut(views: np.ndarray) -> np.ndarray:
    return cut_sides(views["xyxy"], views["size"]).sum(axis=1) > 0


def _stray_in_pictures(views: np.ndarray, ground_map: KeyframeGraph) -> float:
    """How far one track's boxes lie from their middle once the camera's motion is taken out, in
    the object's sizes. NaN if their frames are not registered to each other."""
    fixes = [FramePose(int(view["place"]), view["pose"]) for view in views]
    if not all(
        frame_pose.place != NOWHERE and ground_map.knows(frame_pose.place) for frame_pose in fixes
    ):
        return np.nan
    links = [ground_map.between(frame_pose, fixes[len(fixes) // 2]) for frame_pose in fixes]
    if any(link is None for link in links):
        return np.nan
    xyxy = move_boxes(np.array(links), views["xyxy"])
    strays_px = np.linalg.norm(centres(xyxy) - centres(xyxy).mean(axis=0), axis=1)
    return float(strays_px.max() / np.median(extent(sides(xyxy))))
