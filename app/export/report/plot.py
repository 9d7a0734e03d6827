"""Draws the report's plot of how many objects of each class were in view over time."""

from collections.abc import Sequence

import cv2
import numpy as np

from app.export.colours import class_rgb
from app.flight.store.spans import Span, clock_text
from detector.images import encoded

_WIDTH, _HEIGHT = 1700, 420
_LEFT, _TOP, _RIGHT, _BOTTOM = 100, 25, 1620, 365
_INK, _QUIET, _SHADE = (20, 24, 29), (85, 96, 108), (225, 228, 232)
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 1.0
_TICKS = 5


def plot_in_view(
    most: np.ndarray, classes: Sequence[str], span: Span, shaded: Sequence[Span]
) -> bytes:
    """Returns a JPEG. `most` has a row of counts for each class, spread evenly over the span."""
    pixels = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    peak, bins = int(most.max()), most.shape[1]

    def x_of(time_s: float) -> int:
        return round(float(np.interp(time_s, span, (_LEFT, _RIGHT))))

    def write(text: str, middle_x: int, baseline_y: int) -> None:
        (width, _), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
        origin = middle_x - width // 2, baseline_y
        cv2.putText(pixels, text, origin, _FONT, _FONT_SCALE, _QUIET, 1, cv2.LINE_AA)

    for from_s, to_s in shaded:
        cv2.rectangle(pixels, (x_of(from_s), _TOP), (x_of(to_s), _BOTTOM), _SHADE, cv2.FILLED)
    axes = np.array([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], np.int32)
    cv2.polylines(pixels, [axes], False, _QUIET, 2)
    xs = _LEFT + (_RIGHT - _LEFT) * (np.arange(bins) + 0.5) / bins
    for class_id in np.flatnonzero(most.any(axis=1)).tolist():
        ys = _BOTTOM - (_BOTTOM - _TOP) * most[class_id] / peak
        points = np.column_stack([xs, ys]).round().astype(np.int32)
        for colour, width_px in ((_INK, 7), (class_rgb(class_id, classes), 4)):
            cv2.polylines(pixels, [points], False, colour, width_px, cv2.LINE_AA)
    write(str(peak), _LEFT // 2, _TOP + 10)
    write("0", _LEFT // 2, _BOTTOM + 10)
    for time_s in np.linspace(*span, _TICKS).tolist():
        write(clock_text(time_s), x_of(time_s), _HEIGHT - 12)
    return encoded(pixels, "JPEG", quality=88, subsampling=0)
