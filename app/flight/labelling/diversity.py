"""Picks frames that are both valuable and unlike each other, by farthest-point sampling."""

from collections.abc import Sequence

import cv2
import numpy as np

from detector.images import Picture

_CELLS = (8, 6)


def appearance_of(pixels: Picture) -> np.ndarray:
    """Returns a descriptor of coarse colour and texture. Similar pictures give nearby vectors."""
    small = cv2.resize(pixels, (160, 120), interpolation=cv2.INTER_AREA)
    colour = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32)
    layers = np.dstack([colour, np.abs(cv2.Laplacian(colour[..., 0], -1))])
    return cv2.resize(layers, _CELLS, interpolation=cv2.INTER_AREA).ravel()


def most_varied(points: np.ndarray, worth: Sequence[float], taken: Sequence[int] = ()) -> list[int]:
    """Orders all indices but the `taken`, so that each is valuable and far from those before it."""
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    distances /= max(distances.max(initial=0), 1e-9)
    nearest = distances[list(taken)].min(axis=0, initial=1)
    remaining, order = [i for i in range(len(points)) if i not in taken], []
    while remaining:
        best = max(remaining, key=lambda i: (0.5 + worth[i]) * (nearest[i] + 0.02))
        order.append(best)
        remaining.remove(best)
        nearest = np.minimum(nearest, distances[best])
    return order
