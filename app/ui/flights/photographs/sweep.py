"""Steps through a photograph at full resolution, a tile at a time, and then goes on to the next."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.video_view import VideoView

_OVERLAP_PX = 48


def tiles_of(picture: tuple[int, int], view: tuple[int, int]) -> np.ndarray:
    """Returns boxes of the view's size that overlap and cover the picture. They go along each row
    and back along the next, so that each adjoins the one before."""
    size = np.minimum(view, picture)
    counts = np.ceil((picture - size) / (np.array(view) - _OVERLAP_PX)).astype(int) + 1
    lefts, tops = map(np.linspace, (0, 0), picture - size, counts)
    corners = [(x, y) for row, y in enumerate(tops) for x in lefts[:: -1 if row % 2 else 1]]
    return np.hstack([corners, corners + size])


class Sweep(QObject):
    moved = Signal()
    finished = Signal(float)
    """Carries the time of a photograph, when the operator has gone past its last tile."""

    def __init__(self, flight: OpenFlight, view: VideoView) -> None:
        super().__init__(view)
        self.tiles = np.zeros((0, 4))
        """The tiles of the photograph on screen, or none if it is not being swept."""
        self.index = 0
        self._flight, self._view = flight, view
        self._next_s: float | None = None  # the photograph to go on with, once it is on screen
        view.picture_changed.connect(self._take_picture)
        view.resized.connect(self._lay_out_again)

    @property
    def is_on(self) -> bool:
        return len(self.tiles) > 0

    def advance(self) -> None:
        """Starts, or shows the next tile, or goes on to the next photograph."""
        flight, shot = self._flight, self._flight.shot
        if not shot or shot.segment != flight.segment:  # the next one is still being read
            return
        if not self.is_on:
            flight.select(-1)  # or a verdict would go to a sighting that is out of sight
            self._start()
        elif self.index + 1 < len(self.tiles):
            self._show(self.index + 1)
        else:
            self.tiles = self.tiles[:0]
            self.finished.emit(shot.time_s)
            later = [each for each in flight.review.flight.segments if each.start_s > shot.time_s]
            if later:
                self._next_s = later[0].start_s
                flight.seek(self._next_s)
            else:
                self._view.fit()
            self.moved.emit()

    def go_back(self) -> None:
        if self.is_on:
            self._show(max(self.index - 1, 0))

    def _take_picture(self) -> None:
        shot, next_s = self._flight.shot, self._next_s
        self.tiles, self._next_s = self.tiles[:0], None
        if shot and shot.time_s == next_s:
            self._start()
        else:
            self._view.fit()

    def _lay_out_again(self) -> None:
        """Tiles of another size are other tiles, so the photograph is begun again."""
        if self.is_on:
            self._start()

    def _start(self) -> None:
        if shot := self._flight.shot:
            self.tiles = tiles_of(shot.size, (self._view.width(), self._view.height()))
            self._show(0)

    def _show(self, index: int) -> None:
        self.index, tile = index, self.tiles[index]
        self._view.look_at((tile[:2] + tile[2:]) / 2, 1)
        self.moved.emit()
