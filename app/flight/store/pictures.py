"""Makes the small JPEGs that a flight keeps, so that it can be browsed without its video."""

import cv2
import numpy as np

from detector.images import Picture

_CROP_PX = 160
_THUMBNAIL_PX = 400
_CONTEXT = 1.9
_LEAST_CROP_PX = 56


def thumbnail_of(pixels: Picture, side_px: int = _THUMBNAIL_PX) -> bytes:
    size = np.multiply(pixels.shape[1::-1], side_px / max(pixels.shape[:2])).clip(min=1)
    return _jpeg(cv2.resize(pixels, size.astype(int).tolist(), interpolation=cv2.INTER_AREA))


def crop_of(pixels: Picture, xyxy: np.ndarray, side_px: int = _CROP_PX) -> bytes:
    """Returns a JPEG of an object in its surroundings, outlined to tell it from its neighbours."""
    size = np.array(pixels.shape[1::-1])
    side = max(int(_CONTEXT * (xyxy[2:] - xyxy[:2]).max()), _LEAST_CROP_PX)
    span = np.minimum(side, size)
    origin = ((xyxy[:2] + xyxy[2:] - span) / 2).clip(0, size - span).astype(int)
    scale = side_px / span.max()
    piece = cv2.resize(
        pixels[origin[1] : origin[1] + span[1], origin[0] : origin[0] + span[0]],
        (span * scale).round().clip(min=1).astype(int).tolist(),
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC,
    )
    corners = (xyxy.reshape(2, 2) - origin) * scale + np.array([[-4], [4]])
    for colour, grow in (((0, 0, 0), 1), ((255, 255, 255), 0)):
        first, second = (corners + np.array([[-grow], [grow]])).astype(int).tolist()
        cv2.rectangle(piece, first, second, colour)
    return _jpeg(piece)


def _jpeg(pixels: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
