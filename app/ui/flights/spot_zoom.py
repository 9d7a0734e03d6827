"""Zooms the picture to the spot that the operator chose, and back out when the flight moves on."""

import numpy as np
from PySide6.QtCore import QObject

from app.flight.store.edits import TimedBox
from app.registration.homography import centres, sides
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.video_view import VideoView
from app.video.files import SAME_TIME_S

_SHARE_OF_VIEW = 0.2  # of the view's shorter side, for the box's longer side
_LARGEST_SCALE = 3.0
_HELD_WITHIN_S = 1.0  # so that stepping a few frames keeps the zoom


class SpotZoom(QObject):
    """Make it after connecting whatever gives the view its picture, since it must run second."""

    def __init__(self, flight: OpenFlight, view: VideoView) -> None:
        super().__init__(view)
        self._flight, self._view = flight, view
        self._spot: TimedBox | None = None
        self._zoom = 1.0
        flight.shot_changed.connect(self._follow)

    def _follow(self) -> None:
        flight, view, shot, spot = self._flight, self._view, self._flight.shot, self._flight.spot
        if not shot:
            return
        if spot and spot is not self._spot and shot.time_s - SAME_TIME_S <= spot[0] < shot.end_s:
            xyxy = np.array(spot[1])
            scale = _SHARE_OF_VIEW * min(view.width(), view.height()) / max(sides(xyxy).max(), 1)
            view.look_at(centres(xyxy), min(scale, _LARGEST_SCALE))
            self._spot, self._zoom = spot, view.viewport.zoom
        elif self._spot and view.viewport.zoom == self._zoom > 1:  # so the operator has left it be
            has_moved_on = (
                flight.player.playing or abs(shot.time_s - self._spot[0]) > _HELD_WITHIN_S
            )
            if has_moved_on and not shot.segment.still:
                view.fit()
