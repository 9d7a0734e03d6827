"""Computes positions for the boxes in stills that are in no flight, as `detect` gives them."""

from pathlib import Path

import cv2
import numpy as np

from app.flight.geolocation.still_matching import thumbnail_matcher
from app.geo.camera import poses_of
from app.geo.camera_poses import refined
from app.geo.position import Position
from app.geo.position_fusion import estimates_of
from app.geo.projection import UNCHECKED_YAW_DEG, project_boxes
from app.geo.resolution import ModelSettings, TooSmall, lengths_px, pixels_per_metre, too_small
from app.geo.still_headings import heading_remarks, refine_still_poses
from app.geo.terrain import FlatGround
from app.registration.keyframe_graph import FramePose
from app.registration.thumbnail import Thumbnail
from app.telemetry.lenses import lens_records
from app.telemetry.samples import blank
from app.telemetry.stills import read_still
from detector.images import Picture


class StillView:
    """The camera's pose for one still, as its tags give it."""

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        readings = read_still(path)
        samples, self.omissions = readings.samples, readings.omissions
        lenses = lens_records([readings.lens])
        self.size = size
        self.tagged_pose = poses_of(samples if len(samples) else blank(1), lenses=lenses)
        self.pose = self.tagged_pose.copy()
        """The pose in use, whose heading is unchecked until other stills confirm it."""
        self.pose["yaw_doubt_deg"] = UNCHECKED_YAW_DEG

    def ground_scale(self, points: np.ndarray) -> np.ndarray:
        return pixels_per_metre(self.pose, self.size, FlatGround(), points)

    def positions(self, xyxy: np.ndarray) -> list[Position | None]:
        ground_points = project_boxes(np.repeat(self.pose, len(xyxy)), np.array([self.size]), xyxy)
        return [Position.of(each) for each in estimates_of(ground_points, np.zeros(len(xyxy)))]

    def size_warning(self, model: ModelSettings) -> TooSmall | None:
        """Returns a warning if the still was taken from too high to find some of the classes."""
        sizes = np.array([self.size])
        lengths = {
            name: lengths_px(self.pose, sizes, FlatGround(), name, {})[0] for name in model.classes
        }
        return too_small(lengths, model, self.size)


class LooseStills:
    """Checks stills' headings against each other. It keeps about 50 kB of each still."""

    def __init__(self) -> None:
        self._views: list[StillView] = []
        self._thumbnails: list[bytes] = []

    def add(self, view: StillView, picture: Picture) -> None:
        if np.isfinite(view.pose["lat"] + view.pose["height_m"] + view.pose["pitch_deg"]).all():
            grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
            self._views.append(view)
            self._thumbnails.append(Thumbnail.of(grey, view.size).to_jpeg())

    def check_headings(self) -> list[str]:
        """Corrects each view's pose, and returns what the operator should know of that."""
        views = self._views
        if not views:
            return []
        match = thumbnail_matcher(
            [FramePose(index) for index in range(len(views))],
            lambda index: Thumbnail.from_jpeg(self._thumbnails[index], views[index].size),
        )
        tagged = np.concatenate([view.tagged_pose for view in views])
        sizes = np.array([view.size for view in views])
        checked = refined(tagged, refine_still_poses(tagged, sizes, match, FlatGround()))
        for index, view in enumerate(views):
            view.pose = checked[[index]]
        return heading_remarks(tagged, checked)
