"""Says how differently two cameras look at a spot, from the homography between their pictures."""

import cv2
import numpy as np

_FOCAL_SIDES = 0.75  # in longer sides: most drones' lenses see 65 to 75 degrees across


def view_difference(
    homography: np.ndarray, size: tuple[int, int], other_size: tuple[int, int], point: np.ndarray
) -> float:
    """Returns how far a thing at a point of the first picture shifts over the ground between the
    two, in its own heights. From straight above and from 45 degrees, that is 1."""
    own_lens, other_lens = _lens(size), _lens(other_size)
    normalized = np.linalg.inv(other_lens) @ homography @ own_lens
    _, turns, shifts, normals = cv2.decomposeHomographyMat(normalized, np.eye(3))
    ray = np.linalg.inv(own_lens) @ (*point, 1)
    # Two solutions fit. A drone looks more down than sideways, so the ground faces it in the true.
    best = int(np.argmax([normal[2, 0] for normal in normals]))
    down, camera = normals[best].ravel(), (turns[best].T @ -shifts[best]).ravel()
    if down @ ray < 0.05 or down @ camera > 0.95:  # the camera only turned, or the fit is wrong
        return 0.0
    spot = ray / (down @ ray)  # in heights of the first camera
    return float(np.linalg.norm(spot - (spot - camera) / (1 - down @ camera)))


def _lens(size: tuple[int, int]) -> np.ndarray:
    focal_px = _FOCAL_SIDES * max(size)
    return np.array([[focal_px, 0, size[0] / 2], [0, focal_px, size[1] / 2], [0, 0, 1]])
