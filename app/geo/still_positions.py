"""Computes positions for the boxes in one still that is in no flight."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app.geo.camera import poses_of
from app.geo.position import Position
from app.geo.position_fusion import estimates_of
from app.geo.projection import UNCHECKED_YAW_DEG, project_boxes
from app.geo.resolution import TooSmall, lengths_px, too_small
from app.geo.terrain import FlatGround
from app.telemetry.samples import blank
from app.telemetry.stills import read_still


class StillView:
    """The camera's pose for one still, as its tags give it."""

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        readings = read_still(path)
        samples, self.omissions = readings.samples, readings.omissions
        self.size, self.tagged_pose = size, poses_of(samples if len(samples) else blank(1))
        self.pose = self.tagged_pose.copy()
        """The pose in use, whose heading is unchecked until other stills confirm it."""
        self.pose["yaw_doubt_deg"] = UNCHECKED_YAW_DEG

    def positions(self, xyxy: np.ndarray) -> list[Position | None]:
        ground_points = project_boxes(np.repeat(self.pose, len(xyxy)), np.array([self.size]), xyxy)
        return [Position.of(each) for each in estimates_of(ground_points, np.zeros(len(xyxy)))]

    def size_warning(self, classes: Sequence[str], input_scale: float) -> TooSmall | None:
        """Returns a warning if the still was taken from too high to find some of the classes."""
        sizes = np.array([self.size])
        lengths = {
            name: lengths_px(self.pose, sizes, FlatGround(), name, {})[0] for name in classes
        }
        return too_small(lengths, input_scale)
