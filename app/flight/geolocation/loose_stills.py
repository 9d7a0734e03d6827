"""Checks the headings of stills that are in no flight against each other."""

import cv2
import numpy as np

from app.flight.geolocation.still_matching import thumbnail_matcher
from app.geo.camera_poses import refined
from app.geo.still_headings import heading_remarks, refine_still_poses
from app.geo.still_positions import StillView
from app.geo.terrain import FlatGround
from app.registration.keyframe_graph import FramePose
from app.registration.thumbnail import Thumbnail
from detector.images import Picture


class LooseStills:
    """Collects stills for that check. It keeps about 50 kB of each that could have positions."""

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
