"""Draws boxes that stay readable on tiny objects and in crowds.

A line keeps its width at any zoom, lies outside the object and has a dark edge. A name is
written only where it covers no other box or name, so a crowd gains names as one zooms in.
"""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from app.ui.theme import class_colour
from detector.boxes import Detections, intersections

MIN_SIDE_PX = 10
_GAP_PX = 2
_RINGS_PX = -1, 0, 1
_NAMED_FROM_PX = 44  # a name beside a smaller box hides more than it tells
_MOST_NAMES = 60
_EDGE = QColor(0, 0, 0)


def outlines(xyxy: np.ndarray) -> np.ndarray:
    """Returns the whole-pixel rectangles to draw around boxes given in the widget's pixels."""
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    half = np.maximum((xyxy[:, 2:] - xyxy[:, :2]) / 2 + _GAP_PX, MIN_SIDE_PX / 2)
    return np.hstack([centres - half, centres + half]).round().astype(np.float32)


def paint_candidates(painter: QPainter, xyxy: np.ndarray) -> None:
    """Draws uncounted boxes in thin white dashes, which cannot be taken for any class."""
    rectangles = _rectangles(xyxy)
    for pen in (QPen(_EDGE, 1), QPen(QColor(Qt.GlobalColor.white), 1, Qt.PenStyle.DashLine)):
        painter.setPen(pen)
        painter.drawRects(rectangles)


def paint_boxes(
    painter: QPainter,
    found: Detections,
    classes: Sequence[str],
    tag_of: Callable[[int], str],
    hovered: int | None,
) -> None:
    """Draws boxes and their names. `found` holds the results of `outlines`, best first."""
    rectangles = _rectangles(found.xyxy)
    large = (found.xyxy[:, 2:] - found.xyxy[:, :2]).max(axis=1) >= _NAMED_FROM_PX
    # Qt draws one-pixel lines many times faster than wider ones.
    painter.setPen(QPen(_EDGE, 1))
    painter.drawRects([each.adjusted(-2, -2, 2, 2) for each in rectangles])
    for class_id in np.unique(found.class_ids)[::-1]:  # the first class, people, ends on top
        painter.setPen(QPen(class_colour(class_id, classes), 1))
        own = [rectangles[i] for i in np.flatnonzero(found.class_ids == class_id)]
        painter.drawRects([each.adjusted(-by, -by, by, by) for each in own for by in _RINGS_PX])

    font = painter.font()
    font.setPointSizeF(9)
    font.setBold(True)
    painter.setFont(font)
    taken = found.xyxy
    named = [i for i in np.flatnonzero(large)[:_MOST_NAMES] if i != hovered]
    for index in named + ([] if hovered is None else [hovered]):
        text = tag_of(index)
        tag = painter.fontMetrics().boundingRect(text).adjusted(-3, 0, 3, 0)
        tag.moveBottomLeft(rectangles[index].topLeft())
        tag.moveTo(max(tag.left(), 0), max(tag.top() - 1, 0))
        corners = np.array([tag.getCoords()], np.float32)
        if index == hovered or not intersections(corners, taken).any():
            taken = np.vstack([taken, corners])
            painter.fillRect(tag, class_colour(found.class_ids[index], classes))
            painter.setPen(_EDGE)
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def _rectangles(xyxy: np.ndarray) -> list[QRect]:
    return [QRect(x, y, r - x, b - y) for x, y, r, b in xyxy.astype(int).tolist()]
