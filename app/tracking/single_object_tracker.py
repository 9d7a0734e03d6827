"""Follows one object of any kind, from nothing but a box around it.

One correlation filter finds its middle in a window around it, and a second its size, by comparing
the object with itself at a range of sizes (Danelljan et al., DSST).
"""

import cv2
import numpy as np

from app.registration.homography import centres, sides
from detector.images import Picture

_WINDOW_CELLS, _CELL_PX, _CONTEXT = 48, 2, 2.5  # the window is that many times the box
_LEAST_WINDOW_PX = 48
_SIZES = 1.03 ** np.arange(-7, 8)  # the changes of size that are tried
_SIZE_CELLS = 8
_DIRECTIONS = np.arange(6) * np.pi / 6
_MEMORY = 0.96  # the share of each filter that is kept from frame to frame
_LOST_BELOW = 0.25  # of a perfect match
_LEAST_IN_VIEW = 0.7  # of the box's area


class SingleObjectTracker:
    """Learns an object from its box in one frame, and finds it in each frame that follows."""

    def __init__(self, pixels: Picture, xyxy: np.ndarray) -> None:
        self._middle, self._sides = centres(xyxy).astype(float), sides(xyxy).astype(float)
        self._velocity = np.zeros(2)
        self._position_filter = _CorrelationFilter((_WINDOW_CELLS, _WINDOW_CELLS), spread=1.5)
        self._scale_filter = _CorrelationFilter((len(_SIZES),), spread=1.0)
        self._learn(pixels)

    def follow(self, pixels: Picture) -> np.ndarray | None:
        """Returns the box in the next frame, or None once the object is lost or out of view."""
        guess = self._middle + self._velocity
        shift, strength = self._position_filter.match(self._surroundings(pixels, guess))
        middle = guess + shift[::-1] * self._window / _WINDOW_CELLS
        self._velocity, self._middle = (self._velocity + middle - self._middle) / 2, middle
        (steps,), _ = self._scale_filter.match(self._at_each_size(pixels))
        self._sides = self._sides * (_SIZES[1] / _SIZES[0]) ** steps
        xyxy = np.hstack([middle - self._sides / 2, middle + self._sides / 2])
        seen = xyxy.clip(0, pixels.shape[1::-1] * 2)
        if strength < _LOST_BELOW or sides(seen).prod() < _LEAST_IN_VIEW * self._sides.prod():
            return None
        self._learn(pixels)
        return seen

    @property
    def _window(self) -> np.ndarray:
        return np.maximum(self._sides * _CONTEXT, _LEAST_WINDOW_PX)

    def _learn(self, pixels: Picture) -> None:
        self._position_filter.learn(self._surroundings(pixels, self._middle))
        self._scale_filter.learn(self._at_each_size(pixels))

    def _surroundings(self, pixels: Picture, middle: np.ndarray) -> np.ndarray:
        patch = _patch(pixels, middle, self._window, _WINDOW_CELLS * _CELL_PX)
        features = _features(patch, _WINDOW_CELLS)
        return features - features.mean(axis=(0, 1))

    def _at_each_size(self, pixels: Picture) -> np.ndarray:
        patches = [_patch(pixels, self._middle, self._sides * s, 4 * _SIZE_CELLS) for s in _SIZES]
        return np.stack([_features(patch, _SIZE_CELLS).ravel() for patch in patches])


class _CorrelationFilter:
    """A correlation filter, trained to peak at the middle of features whose channels come last."""

    def __init__(self, shape: tuple[int, ...], spread: float) -> None:
        self._axes, self._middle = tuple(range(len(shape))), np.array(shape) // 2
        offsets = np.moveaxis(np.indices(shape), 0, -1) - self._middle
        self._peak = np.fft.fftn(np.exp(-(offsets**2).sum(axis=-1) / (2 * spread**2)))[..., None]
        self._taper = np.cos(np.pi * offsets / np.add(shape, 1)).prod(axis=-1, keepdims=True) ** 2
        self._sums: list[np.ndarray] = []

    def learn(self, features: np.ndarray) -> None:
        spectrum = self._spectrum(features)
        new = [self._peak * spectrum.conj(), (np.abs(spectrum) ** 2).sum(axis=-1)]
        pairs = zip(self._sums or new, new, strict=True)
        self._sums = [_MEMORY * old + (1 - _MEMORY) * each for old, each in pairs]

    def match(self, features: np.ndarray) -> tuple[np.ndarray, float]:
        """Returns the peak's offset from the middle, and its height (1 for a perfect match)."""
        matched = (self._sums[0] * self._spectrum(features)).sum(axis=-1)
        response = np.fft.ifftn(matched / (self._sums[1] + 1e-2)).real
        best = np.unravel_index(response.argmax(), response.shape)
        shift = np.subtract(best, self._middle).astype(float)
        for axis in self._axes:  # the top of a parabola through its neighbours
            before, after = (np.roll(response, step, axis)[best] for step in (1, -1))
            shift[axis] += (after - before) / (2 * (2 * response[best] - before - after) + 1e-9)
        return shift, float(response[best])

    def _spectrum(self, features: np.ndarray) -> np.ndarray:
        return np.fft.fftn((features * self._taper).astype(np.float32), axes=self._axes)


def _patch(pixels: Picture, middle: np.ndarray, span: np.ndarray, side_px: int) -> np.ndarray:
    """Cuts out a square patch, sampling twice as finely and then halving to avoid aliasing."""
    step = span / (2 * side_px)
    warp = np.column_stack([np.diag(step), middle - span / 2 + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(pixels, warp, (2 * side_px,) * 2, None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(fine, (side_px, side_px), interpolation=cv2.INTER_AREA)


def _features(patch: np.ndarray, cells: int) -> np.ndarray:
    """Returns each cell's colour, and the strength of its edges in six directions."""
    colour = patch.astype(np.float32) / 255
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    facing = np.square(np.cos(angle[..., None] - _DIRECTIONS.astype(np.float32)))
    edges = np.sqrt(strength)[..., None] * facing * facing * facing
    block = len(patch) // cells
    channels = np.dstack([colour, edges]).reshape(cells, block, cells, block, -1)
    return channels.sum(axis=1).sum(axis=2) / block**2
