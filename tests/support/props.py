"""Draws plain objects of no known class on noisy ground."""

import cv2
import numpy as np


def ground_with(crates=0, discs=0, seed=0):
    """Returns the picture, and the boxes of its striped crates and its blue discs."""
    rng = np.random.default_rng(seed)
    noise = cv2.GaussianBlur(rng.normal(0, 12, (240, 640, 3)), (0, 0), 2)
    picture, boxes = (noise + np.array((90, 110, 70))).astype(np.uint8), ([], [])
    for number in range(crates):
        left, top = 40 + 150 * number, int(rng.integers(20, 60))
        picture[top : top + 28, left : left + 44] = (230, 120, 20)
        picture[top + 4 : top + 24, left + 6 : left + 40 : 8] = (250, 230, 200)
        boxes[0].append((left, top, left + 44, top + 28))
    for number in range(discs):
        x, y = 90 + 150 * number, int(rng.integers(160, 200))
        cv2.circle(picture, (x, y), 16, (30, 60, 200), cv2.FILLED)
        boxes[1].append((x - 16, y - 16, x + 17, y + 17))
    return picture, *boxes
