"""Learns which colours a terrain has, and how far every other colour is from them.

Colours are OpenCV's 8-bit Lab. Distances are in its units of chroma, with lightness scaled down,
since sun and shade change that far more than they change hue.
"""

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

WEIGHTS = np.array([0.16, 1, 1], np.float32)
"""Multiplies 8-bit Lab into the units in which colours are compared."""
BINS = (16, 64, 64)
BIN_SIDES = 256 // np.array(BINS)
_CELLS_A_SIDE = 14
_SAMPLES = 150_000
_COMMON_SHARE = 0.025  # of the cells; one object lies in at most four, which is 0.02
_FLIGHT_WEIGHT = 0.5


class TerrainColours:
    """Takes a flight's pictures in turn.

    A colour is common if it occurs in many parts of a picture, however few pixels it has in each.
    So a large tarpaulin does not make its own colour common, but scattered flowers do.
    """

    def __init__(self) -> None:
        self._summed_shares, self._pictures = np.zeros(BINS), 0

    def rarities(self, lab: np.ndarray) -> np.ndarray:
        """Returns each colour bin's distance from the colours that are common in this picture and
        in the flight so far."""
        shares = _shares_of_cells(lab)
        self._summed_shares += shares
        self._pictures += 1
        shares += _FLIGHT_WEIGHT * (self._summed_shares / self._pictures - shares)
        is_rare = shares < min(_COMMON_SHARE, shares.max())
        return distance_transform_edt(is_rare, BIN_SIDES * WEIGHTS).astype(np.float32)


def look_up(table: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """Returns the value of each pixel's colour bin, as a byte."""
    bins = cv2.Mat(table.astype(np.float32), wrap_channels=False)
    return cv2.calcBackProject([lab], [0, 1, 2], bins, [0, 256] * 3, 1)


def _shares_of_cells(lab: np.ndarray) -> np.ndarray:
    """Returns, for each colour bin, the share of a grid's cells in which it occurs."""
    step = max(round(np.sqrt(lab.shape[0] * lab.shape[1] / _SAMPLES)), 1)
    samples = lab[::step, ::step] // BIN_SIDES.astype(np.uint8)
    bins = np.ravel_multi_index(tuple(np.moveaxis(samples, 2, 0)), BINS)
    counts = np.zeros(np.prod(BINS))
    for strip in np.array_split(bins, _CELLS_A_SIDE):
        for cell in np.array_split(strip, _CELLS_A_SIDE, axis=1):
            counts[cell] += 1  # once for each bin, however often the cell holds it
    return counts.reshape(BINS) / _CELLS_A_SIDE**2
