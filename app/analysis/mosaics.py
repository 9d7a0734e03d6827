"""Cuts a square window around each of many objects, and lays them side by side in one picture.

Every object is then about the same size, however large it was in the frame. One call of the
detector, or of optical flow, serves them all.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from app.registration.homography import centres, within
from detector.boxes import Detections, clipped
from detector.images import Picture
from detector.inference.runtime import PADDING_GREY

_COLUMNS = 4
_CELL_EDGE_PX = 1


class Mosaic(NamedTuple):
    pixels: Picture
    cell_px: int
    corners: np.ndarray
    """The top left corner of each window in the frame, which may lie outside it."""
    scales: np.ndarray
    """The factor by which each window was resized, as a column."""

    @classmethod
    def around(
        cls, frame: Picture, middles: np.ndarray, sides_px: np.ndarray, cell_px: int
    ) -> "Mosaic":
        corners = middles - sides_px[:, None] / 2
        rows = math.ceil(len(corners) / _COLUMNS)
        pixels = np.full((rows * cell_px, _COLUMNS * cell_px, 3), PADDING_GREY, np.uint8)
        mosaic = cls(pixels, cell_px, corners, cell_px / sides_px[:, None])
        windows = zip(mosaic.origins.tolist(), corners.tolist(), sides_px.tolist(), strict=True)
        for (x, y), corner, side_px in windows:
            pixels[y : y + cell_px, x : x + cell_px] = _cell(frame, corner, side_px, cell_px)
        return mosaic

    @property
    def origins(self) -> np.ndarray:
        """The top left corner of each cell in the mosaic."""
        rows, columns = np.divmod(np.arange(len(self.corners)), _COLUMNS)
        return np.column_stack([columns, rows]) * self.cell_px

    def cells_at(self, points: np.ndarray) -> np.ndarray:
        """Returns the cell that each point lies in. The last row's may hold no window."""
        columns, rows = (points // self.cell_px).astype(int).T
        return rows * _COLUMNS + columns

    def from_frame(self, points: np.ndarray) -> np.ndarray:
        """Takes one point for each window."""
        return (points - self.corners) * self.scales + self.origins

    def to_frame(self, points: np.ndarray, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        return (points - self.origins[cells]) / self.scales[cells] + self.corners[cells]

    def boxes_in_frame(
        self, found: Detections, frame: Picture
    ) -> tuple[Detections, np.ndarray, np.ndarray]:
        """Moves boxes from the mosaic to the frame that it was cut from. It also returns the cell
        of each, and marks those that lie wholly inside their cells."""
        found = found[self.cells_at(centres(found.xyxy)) < len(self.corners)]
        cells = self.cells_at(centres(found.xyxy))
        corners = found.xyxy[:, :2], found.xyxy[:, 2:]
        inside = [within(xy - self.origins[cells], self.cell_px, _CELL_EDGE_PX) for xy in corners]
        xyxy = np.hstack([self.to_frame(xy, cells) for xy in corners]).astype(np.float32)
        xyxy = clipped(xyxy, (0, 0, *frame.shape[1::-1])).astype(np.float32)
        return Detections(xyxy, found.class_ids, found.scores), cells, np.all(inside, axis=0)


def _cell(frame: Picture, corner: list[float], side_px: float, cell_px: int) -> np.ndarray:
    """Resamples a window. A large one is sampled twice as finely and averaged, not to alias."""
    samples = cell_px if side_px < 2 * cell_px else 2 * cell_px
    step = side_px / samples
    left, top = (each + (step - 1) / 2 for each in corner)  # OpenCV counts from pixels' middles
    sampled = cv2.warpAffine(
        frame,
        np.array([[step, 0, left], [0, step, top]]),
        (samples, samples),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(PADDING_GREY,) * 3,
    )
    if samples == cell_px:
        return sampled
    return cv2.resize(sampled, (cell_px, cell_px), interpolation=cv2.INTER_AREA)
