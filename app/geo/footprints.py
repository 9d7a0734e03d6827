"""The ground that many footprints cover between them."""

import cv2
import numpy as np

_SIDE_PX = 2000
_LEAST_CELL_M = 0.25


def outlines_m(footprints_m: np.ndarray) -> list[np.ndarray]:
    """The edges of the covered ground, and of the holes in it. NaN corners are left out."""
    corners_m = footprints_m[np.isfinite(footprints_m)]
    if not len(corners_m):
        return []
    low_m = complex(corners_m.real.min(), corners_m.imag.min())
    cell_m = max(
        np.ptp(corners_m.real) / _SIDE_PX, np.ptp(corners_m.imag) / _SIDE_PX, _LEAST_CELL_M
    )
    covered = np.zeros((_SIDE_PX + 1, _SIDE_PX + 1), np.uint8)
    for cells in (footprints_m - low_m) / cell_m:
        if len(cells := cells[np.isfinite(cells)]) > 2:
            cv2.fillPoly(covered, [np.c_[cells.real, cells.imag].round().astype(np.int32)], (1,))
    contours, _ = cv2.findContours(covered, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = (cv2.approxPolyDP(each, 1.0, closed=True)[:, 0] @ (1, 1j) for each in contours)
    return [low_m + cell_m * ring for ring in rings if len(ring) > 2]
