"""Picks frames that are worth much and unlike each other."""

from collections.abc import Sequence

import cv2
import numpy as np

from detector.images import Picture

_CELLS = (8, 6)


def look_of(pixels: Picture) -> np.ndarray:
    """Coarse colour and roughness. Pictures that look alike give near points."""
    small = cv2.resize(pixels, (160, 120), interpolation=cv2.INTER_AREA)
    colour = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32)
    layers = np.dstack([colour, np.abs(cv2.Laplacian(colour[..., 0], -1))])
    return cv2.resize(layers, _CELLS, interpolation=cv2.INTER_AREA).ravel()


def most_varied(looks: np.ndarray, worth: Sequence[float], taken: Sequence[int] = ()) -> list[int]:
    """All indices but the `taken`, best first. Each next one is far from those before it."""
    distances = np.linalg.norm(looks[:, None] - looks, axis=2)
    distances /= max(distances.max(initial=0), 1e-9)
    nearest = distances[list(taken)].min(axis=0, initial=1)
    left, order = [i for i in range(len(looks)) if i not in taken], []
    while left:
        order.append(best := max(left, key=lambda i: (0.5 + worth[i]) * (nearest[i] + 0.02)))
        left.remove(best)
        nearest = np.minimum(nearest, distances[best])
    return order
