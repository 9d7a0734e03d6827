"""Makes the small JPEGs that a flight keeps, so that it can be browsed without its video."""

import cv2
import numpy as np

from app.registration.homography import translation
from detector.images import Picture

_CROP_PX = 160
_THUMBNAIL_PX = 400
_CONTEXT = 1.9
_LEAST_CROP_PX = 56
_MOST_ENLARGEMENT = 3


def thumbnail_of(pixels: Picture, side_px: int = _THUMBNAIL_PX) -> bytes:
    size = np.multiply(pixels.shape[1::-1], side_px / max(pixels.shape[:2])).clip(min=1)
    return _jpeg(cv2.resize(pixels, size.astype(int).tolist(), interpolation=cv2.INTER_AREA))


def crop_of(pixels: Picture, xyxy: np.ndarray, side_px: int = _CROP_PX) -> bytes:
    """Returns a JPEG of an object in its surroundings, outlined to tell it from its neighbours.
    A grid shows only the middle, so the object is there even if that leaves one side black."""
    size = np.array(pixels.shape[1::-1])
    side = max(int(_CONTEXT * (xyxy[2:] - xyxy[:2]).max()), _LEAST_CROP_PX)
    span = np.minimum(side, size)
    origin = (((xyxy[:2] + xyxy[2:]) / 2).clip(0, size - 1) - span / 2).astype(int)
    scale = side_px / span.max()
    piece = cv2.resize(
        _window(pixels, origin, span),
        (span * scale).round().clip(min=1).astype(int).tolist(),
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC,
    )
    corners = (xyxy.reshape(2, 2) - origin) * scale + np.array([[-4], [4]])
    for colour, grow in (((0, 0, 0), 1), ((255, 255, 255), 0)):
        first, second = (corners + np.array([[-grow], [grow]])).astype(int).tolist()
        cv2.rectangle(piece, first, second, colour)
    return _jpeg(piece)


def close_up(pixels: Picture, xyxy: np.ndarray, size: tuple[int, int]) -> bytes:
    """Returns a JPEG of that size with a box in its middle, marked only at its corners. What is
    small is enlarged, and only what would not fit is reduced."""
    box_size = np.maximum(xyxy[2:] - xyxy[:2], 1)
    fitting = 0.9 * float((size / box_size).min())
    scale = min(float(np.clip(fitting / 2.5, 1, _MOST_ENLARGEMENT)), fitting)
    span = np.ceil(np.divide(size, scale)).astype(int)
    piece = _window(pixels, ((xyxy[:2] + xyxy[2:] - span) / 2).round().astype(int), span)
    piece = cv2.resize(piece, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    for side in np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]):
        corner = np.divide(size, 2) + side * (box_size * scale / 2 + 6)
        bracket = (corner - side * np.array([(10, 0), (0, 0), (0, 10)])).astype(np.int32)
        for colour, thickness in (((0, 0, 0), 3), ((255, 255, 255), 1)):
            cv2.polylines(piece, [bracket], False, colour, thickness)
    return _jpeg(piece, quality=98)


def decode_jpeg(jpeg: bytes) -> Picture:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)


def _window(pixels: Picture, origin: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Cuts out a rectangle, which is black where it lies outside the picture."""
    return cv2.warpAffine(pixels, translation(-origin)[:2], size.tolist(), flags=cv2.INTER_NEAREST)


def _jpeg(pixels: np.ndarray, quality: int = 80) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
