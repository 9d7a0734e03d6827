"""Works out where a zoomed and panned picture lies in a widget."""

import numpy as np
from numpy.typing import ArrayLike

MAX_ZOOM = 32.0


class Viewport:
    def __init__(self) -> None:
        self.zoom = 1.0
        """At a zoom of 1 the whole picture just fits."""
        self._centre = np.array([0.5, 0.5])  # as shares of the picture
        self._picture = np.ones(2)
        self._widget = np.ones(2)

    def resize(self, picture: tuple[int, int], widget: tuple[int, int]) -> None:
        self._picture, self._widget = np.array(picture), np.maximum(widget, 1)
        self.pan((0, 0))

    @property
    def scale(self) -> float:
        return float((self._widget / self._picture).min() * self.zoom)

    @property
    def origin(self) -> np.ndarray:
        """Returns where the picture's top-left corner is in the widget."""
        return self._widget / 2 - self._centre * self._picture * self.scale

    @property
    def in_view(self) -> np.ndarray:
        """The box of the picture that the widget shows."""
        corners = self.to_picture([np.zeros(2), self._widget])
        return corners.clip(0, self._picture).ravel()

    def to_widget(self, xyxy: np.ndarray) -> np.ndarray:
        return xyxy * self.scale + np.tile(self.origin, 2)

    def to_picture(self, point: ArrayLike) -> np.ndarray:
        return (np.asarray(point) - self.origin) / self.scale

    def zoom_by(self, factor: float, anchor: ArrayLike | None = None) -> None:
        """Zooms so that what lies under `anchor`, or else in the middle, stays there."""
        point = self._widget / 2 if anchor is None else np.asarray(anchor)
        held = self.to_picture(point)
        self.zoom = min(max(self.zoom * factor, 1), MAX_ZOOM)
        self.pan(point - (self.origin + held * self.scale))

    def look_at(self, point: np.ndarray, scale: float) -> None:
        """Puts a point of the picture as near the middle as its edges allow, at that scale."""
        self.zoom = min(max(self.zoom * scale / self.scale, 1), MAX_ZOOM)
        margin = np.minimum(self._widget / (self._picture * self.scale) / 2, 0.5)
        self._centre = (point / self._picture).clip(margin, 1 - margin)

    def pan(self, shift_px: ArrayLike) -> None:
        """Moves the picture, which goes on covering the area that it has at a zoom of 1. Holding
        it to the widget's edges instead would pull it from under the pointer in a zoom."""
        shown, margin = self._picture * self.scale, 0.5 / self.zoom
        self._centre = (self._centre - np.asarray(shift_px) / shown).clip(margin, 1 - margin)
