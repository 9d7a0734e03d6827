"""Cuts out the crops that the verifier sees, in the same way for training and for use."""

import cv2
import numpy as np

from detector.boxes import Floats
from detector.images import Picture

CROP_PX = 56
_CONTEXT = 1.7  # times the box's longer side
_LEAST_SIDE_PX = 24  # a speck is told from noise by what is around it


def crop_around(picture: Picture, xyxy: Floats, side_px: int = CROP_PX) -> Picture:
    """Returns a square with the box in its middle. Beyond the picture, its edge is repeated."""
    span_px = max(round(float((xyxy[2:] - xyxy[:2]).max()) * _CONTEXT), _LEAST_SIDE_PX)
    centre = ((xyxy[:2] + xyxy[2:]) / 2 - 0.5).clip(0, np.subtract(picture.shape[1::-1], 1))
    piece = cv2.getRectSubPix(picture, (span_px, span_px), centre.tolist())
    method = cv2.INTER_AREA if span_px > side_px else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(piece, (side_px, side_px), interpolation=method), np.uint8)
