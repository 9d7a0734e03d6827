"""Finds small patches whose colour is rare in the terrain, or is one that the operator picked.

A quick map of the whole picture proposes peaks. Each is then outlined, and judged by its distance
from the terrain's colours, its distance from those right around it, and its size and shape.
"""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from app.analysis.clues.blobs import (
    Neighbourhood,
    Reduced,
    ScaleAt,
    neighbourhood_px,
    strongest_peaks,
)
from app.analysis.clues.picked_colours import likeness_table
from app.analysis.clues.terrain_colours import BIN_SIDES, WEIGHTS, TerrainColours, look_up
from detector.images import Picture

_LONGEST_PX = 2800  # cameras store colour at half size anyway
_PEAKS_A_MEGAPIXEL, _LEAST_PEAKS = 40, 30
_RADIUS_PX, _FULL_SIDE_PX = 48, 7
_BACKGROUND_STEP_PX, _BACKGROUND_CELLS = 8, 9
_NOISE = 2.0  # in colour units, as are the next two
_STRONG = 20.0
_MATCH_WORTH = 6.0
_NEAREST_SHARE = 0.01  # of the neighbourhood: a blob is compared with what is most like it there
_CLOSE_SHARE = 0.5  # of its radius
_LOCAL_WEIGHT = 0.8
_NEUTRAL = np.array([0, 128, 128])
_CONTRAST_GAIN = 3.0
_LEVELS = 3  # of a byte map, for each colour unit


class ColourSearch:
    """One picture, prepared for any number of searches by colour."""

    def __init__(self, pixels: Picture, scale_at: ScaleAt, terrain: TerrainColours) -> None:
        self._reduced = Reduced.of(pixels, scale_at, _LONGEST_PX)
        self._lab = cv2.cvtColor(cv2.blur(self._reduced.pixels, (3, 3)), cv2.COLOR_RGB2LAB)
        self._rarities = terrain.rarities(self._lab)
        rarity_map = look_up(_LEVELS * self._rarities, self._lab)
        self._saliency = cv2.addWeighted(rarity_map, 0.7, _local_contrast(self._lab), 0.7, 0)

    def rare(self) -> np.ndarray:
        """Returns a BLOB for each patch of a rare colour, the strongest first."""
        return self._blobs(self._saliency, None)

    def like(self, colour: str) -> np.ndarray:
        """Returns a BLOB for each patch of a picked colour. One that also stands out is stronger,
        so that a green jacket comes before the grass."""
        likeness = likeness_table(colour)
        worth = cv2.add(self._saliency, np.array([_LEVELS * _MATCH_WORTH]))
        saliency = cv2.multiply(worth, look_up(255 * likeness, self._lab), scale=1 / 255)
        return self._blobs(saliency, likeness)

    def _blobs(self, saliency: np.ndarray, likeness: np.ndarray | None) -> np.ndarray:
        most = max(round(_PEAKS_A_MEGAPIXEL * saliency.size / 1e6), _LEAST_PEAKS)
        points = strongest_peaks(cv2.blur(saliency, (5, 5)), 9, most, _LEVELS * _NOISE)
        scales = self._reduced.px_per_m(points)
        pairs = zip(points, scales.tolist(), strict=True)
        return self._reduced.blobs([self._blob(*pair, likeness) for pair in pairs])

    def _blob(self, point: np.ndarray, px_per_m: float, likeness: np.ndarray | None) -> tuple:
        radius_px = neighbourhood_px(px_per_m, _RADIUS_PX)
        near = Neighbourhood.of(self._lab, point, radius_px)
        colour = near.values[near.peak[::-1]]
        squares = cv2.transform(np.square(near.values - colour), WEIGHTS[None] ** 2)
        distances = np.sqrt(squares)
        outline = near.outline(distances < np.median(distances[::3, ::3]) / 2)
        # It counts for something to be unlike the ground close by, and more to be unlike all of it.
        x, y = near.peak
        close_px = round(_CLOSE_SHARE * radius_px)
        close = np.s_[max(y - close_px, 0) : y + close_px, max(x - close_px, 0) : x + close_px]
        parts = close, np.s_[::2, ::2]
        local = np.mean([_nearest(distances[part][outline.around[part]]) for part in parts])
        strength = _value_at(self._rarities, colour) + _LOCAL_WEIGHT * local
        if likeness is not None:
            strength = (strength + _MATCH_WORTH) * _value_at(likeness, colour)
        strength *= outline.plausibility(px_per_m, radius_px, _FULL_SIDE_PX) / _STRONG
        return outline.xyxy, strength, (colour - _NEUTRAL) * WEIGHTS


def _nearest(distances: np.ndarray) -> float:
    """Returns the distance to the most alike of some pixels, passing over a stray few."""
    rank = int(_NEAREST_SHARE * len(distances))
    return float(np.partition(distances, rank)[rank]) if len(distances) else 0


def _value_at(table: np.ndarray, colour: np.ndarray) -> float:
    """Interpolates a table of colour bins."""
    in_bins = colour / BIN_SIDES - 0.5
    return float(map_coordinates(table, in_bins[:, None], order=1, mode="nearest")[0])


def _local_contrast(lab: np.ndarray) -> np.ndarray:
    """Returns a byte map of how far each pixel is from the mean around it, in multiples of the
    spread there. It proposes what is odd only in its place, such as a grey coat on a lawn."""
    size, window = lab.shape[1::-1], (_BACKGROUND_CELLS, _BACKGROUND_CELLS)
    samples = lab[::_BACKGROUND_STEP_PX, ::_BACKGROUND_STEP_PX].astype(np.float32)
    mean = cv2.blur(samples, window)
    spread = cv2.blur(np.abs(samples - mean), window) + _NOISE / WEIGHTS
    gains = (255 * (_NOISE / WEIGHTS) / spread).astype(np.uint8)
    apart = cv2.absdiff(lab, cv2.resize(mean.round().astype(np.uint8), size))
    apart = cv2.multiply(apart, cv2.resize(gains, size), scale=1 / 255)
    return cv2.transform(apart, WEIGHTS[None] * _LEVELS * _CONTRAST_GAIN / _NOISE)
