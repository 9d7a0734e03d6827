"""Gives each track a position from its views, and decides whether it moved."""

from dataclasses import dataclass

import numpy as np

from app.geo.camera_poses import CameraPoses
from app.geo.position_fusion import ESTIMATE, SHARED_ERROR_RADII, estimates_of, fuse
from app.geo.projection import project_boxes
from app.geo.terrain import Ground
from app.registration.homography import centres, extent, move_boxes, sides
from app.registration.keyframe_graph import UNREGISTERED, FramePose, KeyframeGraph
from app.system.threads.progress import OnProgress
from app.tracking.observations import cut_sides

STANDING_S, MAX_DRIFT_M_S = 1.0, 0.6
"""An object is stationary if it is watched for that long, and goes no faster than that."""
_VIEWS_AT_ONCE = 20_000
_BOX_JITTER, _MOST_STRAY = 0.1, 0.5  # in multiples of the object's size
_TELEMETRY_DRIFT_RADII = 2.0  # beyond this, the picture was following something large, as a ship


@dataclass(frozen=True)
class TrackLocator:
    """Locates tracks, given the camera's poses and the ground."""

    camera_poses: CameraPoses
    ground: Ground

    def project_boxes(self, views: np.ndarray) -> np.ndarray:
        """Returns an ESTIMATE for each VIEW."""
        times_s, which = np.unique(views["time_s"], return_inverse=True)
        poses = self.camera_poses.at(times_s)[which]
        mistimed = [each[which] for each in self.camera_poses.mistimed(times_s)]
        ground_points = project_boxes(poses, views["size"], views["xyxy"], self.ground, mistimed)
        return estimates_of(ground_points, views["time_s"])

    def locate(
        self,
        tracks: np.ndarray,
        views: np.ndarray,
        progress: OnProgress,
        within_radii: float = SHARED_ERROR_RADII,
    ) -> np.ndarray:
        """Returns an ESTIMATE for each track that has views, in order."""
        projected = np.zeros(len(views), ESTIMATE)
        for start in range(0, len(views), _VIEWS_AT_ONCE):
            progress(start / len(views))
            part = slice(start, start + _VIEWS_AT_ONCE)
            projected[part] = self.project_boxes(views[part])
        _, owners = np.unique(views["row"], return_inverse=True)
        from_clearest_s = np.abs(views["time_s"] - tracks["best_s"][views["row"]])
        return fuse(projected, owners, from_clearest_s, _are_cut(views), within_radii)

    def clear_false_movement(
        self,
        estimates: np.ndarray,
        tracks: np.ndarray,
        clear_views: np.ndarray,
        graph: KeyframeGraph,
        progress: OnProgress,
    ) -> None:
        """Checks the tracks that seemed to move, and replaces the estimates of those that their
        clear, whole views show to be stationary.

        A track can hop along faint false boxes before it reaches a parked car, or after it. And the
        telemetry can drift while the car keeps its place on the ground in the pictures.
        """
        views = clear_views[estimates["moving"][clear_views["row"]] & ~_are_cut(clear_views)]
        if not len(views):
            return
        rows, starts = np.unique(views["row"], return_index=True)
        second_looks = self.locate(tracks, views, progress, _TELEMETRY_DRIFT_RADII)
        for row, own, estimate in zip(rows, np.split(views, starts[1:]), second_looks, strict=True):
            lasted_s, size_m = np.ptp(own["time_s"]), estimate["size_m"]
            if estimate["moving"] or lasted_s < STANDING_S:
                continue
            stray_m = np.fmin(estimate["stray_m"], _stray_in_pictures(own, graph) * size_m)
            drift_m = min(MAX_DRIFT_M_S * lasted_s / 2, _MOST_STRAY * size_m)
            if stray_m <= drift_m + _BOX_JITTER * size_m:
                estimates[row] = estimate


def _are_cut(views: np.ndarray) -> np.ndarray:
    return cut_sides(views["xyxy"], views["size"]).sum(axis=1) > 0


def _stray_in_pictures(views: np.ndarray, graph: KeyframeGraph) -> float:
    """Returns how far one track's boxes lie from their mean once the camera's motion is taken out,
    in multiples of the object's size. It is NaN if their frames are not registered to each
    other."""
    frame_poses = [FramePose(int(view["keyframe_id"]), view["pose"]) for view in views]
    if not all(
        pose.keyframe_id != UNREGISTERED and graph.knows(pose.keyframe_id) for pose in frame_poses
    ):
        return np.nan
    links = [
        graph.between(frame_pose, frame_poses[len(frame_poses) // 2]) for frame_pose in frame_poses
    ]
    if any(link is None for link in links):
        return np.nan
    xyxy = move_boxes(np.array(links), views["xyxy"])
    strays_px = np.linalg.norm(centres(xyxy) - centres(xyxy).mean(axis=0), axis=1)
    return float(strays_px.max() / np.median(extent(sides(xyxy))))
