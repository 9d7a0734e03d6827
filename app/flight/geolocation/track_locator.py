"""Gives each track a position from its views, and decides whether it moved."""

from dataclasses import dataclass

import numpy as np

from app.flight.geolocation.picture_motion import homographies_between
from app.geo.camera_poses import CameraPoses
from app.geo.position_fusion import ESTIMATE, SHARED_ERROR_RADII, estimates_of, fuse
from app.geo.projection import project_boxes
from app.geo.terrain import Ground
from app.registration.homography import centres, extent, move_boxes, sides
from app.registration.keyframe_graph import KeyframeGraph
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
        poses = self.camera_poses.at(times_s).take(which)
        mistimed = [each.take(which) for each in self.camera_poses.mistimed(times_s)]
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
        views = clear_views.compress(
            estimates["moving"][clear_views["row"]] & ~_are_cut(clear_views)
        )
        if not len(views):
            return
        rows, starts, counts = np.unique(views["row"], return_index=True, return_counts=True)
        second_looks = self.locate(tracks, views, progress, _TELEMETRY_DRIFT_RADII)
        lasted_s = views["time_s"][starts + counts - 1] - views["time_s"][starts]
        sizes_m = second_looks["size_m"]
        in_pictures_m = _strays_in_pictures(views, starts, counts, graph) * sizes_m
        strays_m = np.fmin(second_looks["stray_m"], in_pictures_m)
        drifts_m = np.fmin(MAX_DRIFT_M_S * lasted_s / 2, _MOST_STRAY * sizes_m)
        stood = ~second_looks["moving"] & (lasted_s >= STANDING_S)
        stood &= strays_m <= drifts_m + _BOX_JITTER * sizes_m
        estimates[rows[stood]] = second_looks[stood]


def _are_cut(views: np.ndarray) -> np.ndarray:
    return cut_sides(views["xyxy"], views["size"]).sum(axis=1) > 0


def _strays_in_pictures(
    views: np.ndarray, starts: np.ndarray, counts: np.ndarray, graph: KeyframeGraph
) -> np.ndarray:
    """Returns how far each track's boxes lie from their mean once the camera's motion is taken out,
    in multiples of the object's size. It is NaN if their frames are not registered to each other.
    Each track has `counts` consecutive views from `starts`."""
    owners = np.repeat(np.arange(len(starts)), counts)
    to_middle = homographies_between(graph, views, views.take((starts + counts // 2)[owners]))
    with np.errstate(invalid="ignore"):
        xyxy = move_boxes(to_middle, views["xyxy"])
    means = np.add.reduceat(centres(xyxy), starts) / counts[:, None]
    strays_px = np.linalg.norm(centres(xyxy) - means[owners], axis=1)
    sizes_px = extent(sides(xyxy))
    sizes_px = sizes_px[np.lexsort((sizes_px, owners))]
    medians_px = (sizes_px[starts + (counts - 1) // 2] + sizes_px[starts + counts // 2]) / 2
    return np.maximum.reduceat(strays_px, starts) / medians_px
