"""Draws on an exported frame, in proportion to its size."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import cast

import cv2
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.counting.name_plates import name_centres
from app.export.colours import Rgb, class_rgb
from app.export.fonts import east_asian_font
from detector.boxes import Detections
from detector.images import Picture

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_TAG_PX, _NAME_PX, _CAPTION_PX = 14, 16, 18  # the letters' height, at 720p
_BASELINE_SHARE, _WEIGHT = 0.11, 500
_FAR_PX = 1e6
_of_thread = threading.local()


class Canvas:
    """Draws on a picture in place."""

    def __init__(self, pixels: Picture) -> None:
        self._pixels = pixels
        self._unit = max(min(pixels.shape[:2]) / 720, 0.7)
        self._line_px = max(round(1.6 * self._unit), 1)
        self._pad_px = round(3 * self._unit)
        self._has_text = np.zeros(pixels.shape[:2], bool)

    def boxes(self, found: Detections, classes: Sequence[str]) -> None:
        for xyxy, class_id in zip(self._outlines(found), found.class_ids, strict=True):
            for colour, width in ((_BLACK, 2), (class_rgb(class_id, classes), 0)):
                cv2.rectangle(self._pixels, xyxy[:2], xyxy[2:], colour, self._line_px + width)

    def tags(self, found: Detections, classes: Sequence[str], texts: Sequence[str]) -> None:
        """Writes a text over each box, in order, but leaves out one that would cover another."""
        for xyxy, class_id, text in zip(self._outlines(found), found.class_ids, texts, strict=True):
            self._write(text, xyxy[:2], class_rgb(class_id, classes), _BLACK, _TAG_PX, insist=False)

    def lines_and_zones(self, lines_and_zones: Sequence[LineOrZone]) -> None:
        for line_or_zone in lines_and_zones:
            points = np.clip(line_or_zone.points, -_FAR_PX, _FAR_PX).round().astype(np.int32)
            for colour, width in ((_BLACK, 3), (_WHITE, 1)):
                closed, line_px = not line_or_zone.is_line, self._line_px + width
                cv2.polylines(self._pixels, [points], closed, colour, line_px, cv2.LINE_AA)
        height, width = self._pixels.shape[:2]
        size_of = partial(self._plate_size, size_px=_NAME_PX)
        centres = name_centres(lines_and_zones, size_of, (-1, -1, width + 1, height + 1))
        lines = {each.name for each in lines_and_zones if each.is_line}
        for name, (x, y) in centres.items():
            across, down = size_of(name) if name in lines else (0, 0)  # a zone's is over its corner
            corner = round(x - across / 2), min(round(y + down / 2), height)
            self._write(name, corner, _WHITE, _BLACK, _NAME_PX)

    def caption(self, lines: Sequence[str], *, bottom: bool = False) -> None:
        step, margin = round(28 * self._unit), round(8 * self._unit)
        top = self._pixels.shape[0] - margin - step * len(lines) if bottom else margin
        for number, text in enumerate(lines, 1):
            self._write(text, (margin, top + number * step), _BLACK, _WHITE, _CAPTION_PX)

    def _outlines(self, found: Detections) -> list[list[int]]:
        grow = 2 * self._line_px * np.array([-1, -1, 1, 1])
        return (found.xyxy + grow).round().astype(int).tolist()

    def _plate_size(self, text: str, size_px: int) -> tuple[int, int]:
        size_px = round(size_px * self._unit)
        _, _, width, _ = cv2.getTextSize((0, 0), text, (0, 0), _font_for(text), size_px, _WEIGHT)
        return width + 2 * self._pad_px, size_px + 2 * self._pad_px

    def _write(
        self,
        text: str,
        bottom_left: Sequence[int],
        background: Rgb,
        ink: Rgb,
        size_px: int,
        insist: bool = True,
    ) -> None:
        width, height = self._plate_size(text, size_px)
        size_px, pad = round(size_px * self._unit), self._pad_px
        left = max(min(bottom_left[0], self._pixels.shape[1] - width), 0)
        bottom = max(bottom_left[1], height)
        has_text = self._has_text[bottom - height : bottom, left : left + width]
        if insist or not has_text.any():
            has_text[:] = True
            corners = (left, bottom - height), (left + width, bottom)
            cv2.rectangle(self._pixels, *corners, background, -1)
            origin = (left + pad, bottom - pad - round(_BASELINE_SHARE * size_px))
            cv2.putText(self._pixels, text, origin, ink, _font_for(text), size_px, _WEIGHT)


def _font_for(text: str) -> cv2.FontFace:
    """Returns one of OpenCV's own fonts, or a file's. A face serves only one thread."""
    faces, name = vars(_of_thread), east_asian_font(text) or "sans"
    if name not in faces:
        faces[name] = cv2.FontFace(name)
    return cast(cv2.FontFace, faces[name])
