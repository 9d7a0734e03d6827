"""Shows lines and zones with their arrows and counts, and lets the operator move them."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from msgspec.structs import replace
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter

from app.counting.lines_and_zones import LineOrZone, Point
from app.ui.theme import COLOURS
from app.ui.widgets.line_and_zone_view import CLICK_PX, LineAndZoneView, outlined_pens
from app.ui.widgets.video_view import PAN_KEYS

WHOLE = -1
_GRAB_PX, _HANDLE_PX, _ARROW_PX = 9, 5, 22
_KEY_STEP_PX, _FINE_STEP_PX = 8, 1
_SAVE_AFTER_MS = 600  # so that a run of arrow keys is one step of undo


class Handle(NamedTuple):
    """What a drag or an arrow key moves: one corner of the named shape, or the `WHOLE` of it."""

    name: str
    corner: int = WHOLE


class Circle(NamedTuple):
    """Marks an object, in the picture's pixels."""

    centre: Point
    radius: float


class ShapeEditor(LineAndZoneView):
    grabbed = Signal(str)
    """Carries the name of the line or zone that the operator took hold of."""
    moved = Signal(object)
    """Carries a line or zone with its new corners."""

    def __init__(self) -> None:
        super().__init__()
        self.handle: Handle | None = None
        self.captions: Mapping[str, Sequence[str]] = {}
        """By name: the texts at a line's forward and backward arrows, or beside a zone's name."""
        self.proposed: Sequence[LineOrZone] = ()
        self.path = np.zeros((0, 2))
        """The points of one object's path, in the picture's pixels."""
        self.circles: Sequence[Circle] = ()
        self.is_checking = False
        """If set, names and counts keep out of the way of the objects that cross."""
        self._moving: LineOrZone | None = None
        self._dragged: LineOrZone | None = None  # as it was when the button was pressed
        self._tags: dict[str, QRectF] = {}
        self._save_timer = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._save_timer.timeout.connect(self.finish_moving)

    def choose(self, name: str) -> None:
        """Chooses a whole line or zone, or none for an empty name."""
        if not (self.handle and self.handle.name == name):
            self.finish_moving()
            self.handle = Handle(name) if name else None
            self.update()

    def shows(self, name: str) -> bool:
        """Returns whether any of the line or zone of that name is in the picture."""
        picture = shapely.box(0, 0, *self._size)
        named = (each.points for each in self.lines_and_zones if each.name == name)
        return any(shapely.MultiPoint(each).convex_hull.intersects(picture) for each in named)

    def choose_next(self, step: int) -> None:
        """Goes through each line and zone, and after each through its corners."""
        self.finish_moving()
        handles = [
            Handle(shape.name, corner)
            for shape in self.lines_and_zones
            for corner in range(WHOLE, len(shape.points))
        ]
        if handles:
            index = handles.index(self.handle) + step if self.handle in handles else min(step, 0)
            self._grab(handles[index % len(handles)])
            self.setFocus()

    def finish_moving(self) -> None:
        """Reports any move that has not been reported yet."""
        self._save_timer.stop()
        shape, self._moving, self._dragged = self._moving, None, None
        self.update()
        if shape:
            self.moved.emit(shape)

    def add_corner(self, position: QPointF | None = None) -> None:
        """Gives the chosen zone another corner: where its edge is nearest to a point of the widget,
        or else halfway along the edge that follows the chosen corner."""
        self.finish_moving()
        if not (self.handle and (zone := self._chosen_shape)) or zone.is_line:
            return
        edges = shapely.linestrings(list(itertools.pairwise([*zone.points, zone.points[0]])))
        index, share = self.handle.corner % len(edges), 0.5
        if position is not None:
            pointer = shapely.Point(self.viewport.to_picture(position.toTuple()))
            index = int(shapely.distance(edges, pointer).argmin())
            share = edges[index].project(pointer, normalized=True)
        corner = edges[index].interpolate(share, normalized=True)
        points = *zone.points[: index + 1], (corner.x, corner.y), *zone.points[index + 1 :]
        self._grab(Handle(zone.name, index + 1))
        self.moved.emit(replace(zone, points=points))

    def remove_corner(self) -> None:
        """Takes the chosen corner from a zone, unless under three would be left or its edge would
        cross itself."""
        self.finish_moving()
        if not (self.handle and (zone := self._chosen_shape)) or self.handle.corner == WHOLE:
            return
        points = tuple(e for index, e in enumerate(zone.points) if index != self.handle.corner)
        if len(points) >= 3 and _is_simple(np.array(points)):
            self._grab(Handle(zone.name))
            self.moved.emit(replace(zone, points=points))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        handle = None if self.drawing else self._handle_at(event.position())
        if not handle:
            super().mouseDoubleClickEvent(event)
            return
        self._grab(handle)
        if handle.corner == WHOLE:
            self.add_corner(event.position())
        else:
            self.remove_corner()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self.finish_moving()
        is_left = event.button() == Qt.MouseButton.LeftButton
        if is_left and not self.drawing and (handle := self._handle_at(event.position())):
            self._grab(handle)
            self._dragged = self._chosen_shape

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged:
            shift = event.position() - self._pressed
            if self._moving or shift.manhattanLength() > CLICK_PX:
                self._move(self._dragged, shift)
            return
        super().mouseMoveEvent(event)
        if not self.drawing:
            is_over = self._handle_at(event.position())
            self.setCursor(Qt.CursorShape.SizeAllCursor if is_over else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._dragged:
            self.finish_moving()
        else:
            super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        shape = self._moving or self._chosen_shape
        if shape and event.key() in PAN_KEYS and not self.drawing:
            is_fine = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            step_px = _FINE_STEP_PX if is_fine else _KEY_STEP_PX
            self.grabbed.emit(shape.name)
            self._move(shape, QPointF(*-np.sign(PAN_KEYS[event.key()]) * step_px))
            self._save_timer.start()
        else:
            super().keyPressEvent(event)

    @property
    def _chosen_shape(self) -> LineOrZone | None:
        name = self.handle.name if self.handle else ""
        return next((each for each in self.lines_and_zones if each.name == name), None)

    def _grab(self, handle: Handle) -> None:
        self.handle = handle
        self.grabbed.emit(handle.name)
        self.update()

    def _move(self, shape: LineOrZone, shift: QPointF) -> None:
        """Moves the chosen handle by that many of the widget's pixels, unless that would make a
        zone cross itself or a line too short to take hold of."""
        points, step = np.array(shape.points), np.divide(shift.toTuple(), self.viewport.scale)
        if self.handle and self.handle.corner != WHOLE:
            if self.handle.corner >= len(points):  # it was added, and that was undone
                return
            before = points[self.handle.corner]  # which is off the picture in a large zone
            limits = np.minimum(before, 0), np.maximum(before, self._size)
            points[self.handle.corner] = (before + step).clip(*limits)
        else:
            points += step.clip(-points.max(axis=0), self._size - points.min(axis=0))
        is_large = np.ptp(points, axis=0).max() * self.viewport.scale > _GRAB_PX
        if is_large and (_is_simple(points) or not _is_simple(np.array(shape.points))):
            self._moving = replace(shape, points=tuple((x, y) for x, y in points.tolist()))
            self.update()

    def _handle_at(self, position: QPointF) -> Handle | None:
        """Returns the nearest corner, or else the shape whose name or edge is at that point."""
        corners, wholes = [], []
        pointer = shapely.Point(position.toTuple())
        for shape in self.lines_and_zones:
            points = [each.toTuple() for each in self._on_widget(shape.points)]
            distances = shapely.distance(shapely.points(points), pointer)
            corners.append((distances.min(), Handle(shape.name, int(distances.argmin()))))
            on_name = self._tags.get(shape.name, QRectF()).contains(position)
            edge = shapely.LineString([*points, points[0]])
            wholes.append((0 if on_name else edge.distance(pointer), Handle(shape.name)))
        near = [each for each in (*sorted(corners), *sorted(wholes)) if each[0] <= _GRAB_PX]
        return near[0][1] if near else None

    def _paint_lines_and_zones(self, painter: QPainter) -> None:
        font = self.font()
        font.setBold(True)
        painter.setFont(font)
        self._tags = {}
        aside = self._name_centres(painter) if self.is_checking else {}
        for shape in self.proposed:
            self._paint_shape(painter, shape, "warning")
        for shape in self.lines_and_zones:
            is_chosen = self.handle is not None and shape.name == self.handle.name
            shown = self._moving if is_chosen and self._moving else shape
            self._paint_shape(
                painter, shown, "accent" if is_chosen else "text", aside.get(shape.name)
            )
        self._paint_marks(painter)

    def _paint_marks(self, painter: QPainter) -> None:
        path = self._on_widget(self.path[np.isfinite(self.path[:, 0])].tolist())
        for pen in outlined_pens(COLOURS["good"]):
            painter.setPen(pen)
            painter.drawPolyline(path)
            if len(path) > 2:
                painter.drawPolyline(_arrow_head(path[-1], _unit(path[-1] - path[-3])))
            for centre, radius in self.circles:
                radius_px = radius * self.viewport.scale + 6
                painter.drawEllipse(self._on_widget([centre])[0], radius_px, radius_px)

    def _paint_shape(
        self, painter: QPainter, shape: LineOrZone, colour: str, name_at: Point | None = None
    ) -> None:
        points, captions = self._on_widget(shape.points), self.captions.get(shape.name, ())
        if self.is_checking and not (self.handle and self.handle.name == shape.name):
            captions = ()
        for pen in outlined_pens(COLOURS[colour]):
            painter.setPen(pen)
            painter.drawPolygon(points)
        if shape.is_line:
            for share, caption in zip((0.8, 0.2), captions or ("", ""), strict=True):
                self._paint_arrow(painter, points, share, colour, caption)
        for corner, point in enumerate(points):
            radius = _HANDLE_PX * (1.8 if self.handle == (shape.name, corner) else 1)
            painter.setPen(QColor(COLOURS["canvas"]))
            painter.setBrush(QColor(COLOURS[colour]))
            painter.drawEllipse(point, radius, radius)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        outline = shapely.LineString([each.toTuple() for each in (*points, points[0])])
        area = self._visible_area(painter)
        if in_view := outline & shapely.box(area.left(), area.top(), area.right(), area.bottom()):
            text = shape.name if shape.is_line else ": ".join((shape.name, *captions))
            place = (points[0] + points[1]) / 2
            on_outline = shapely.shortest_line(in_view, shapely.Point(place.toTuple())).coords[0]
            centre = QPointF(*(name_at or on_outline))
            self._tags[shape.name] = self._paint_tag(painter, text, centre, colour)

    def _paint_arrow(
        self, painter: QPainter, ends: Sequence[QPointF], share: float, colour: str, caption: str
    ) -> None:
        """Paints an arrow across a line. One in its first half points backwards, which puts each
        where its traffic is if that keeps to the right."""
        along = ends[1] - ends[0]
        middle, unit = ends[0] + along * share, _unit(along)
        way = QPointF(unit.y(), -unit.x()) * (1 if share > 0.5 else -1)
        if not self._visible_area(painter).contains(middle):
            return
        head = middle + way * _ARROW_PX
        for pen in outlined_pens(COLOURS[colour]):
            painter.setPen(pen)
            painter.drawLine(middle - way * _ARROW_PX / 2, head)
            painter.drawPolyline(_arrow_head(head, way))
        if caption:
            size = painter.fontMetrics().size(0, caption)
            clearance = abs(way.x()) * size.width() / 2 + abs(way.y()) * size.height() / 2 + 8
            self._paint_tag(painter, caption, head + way * clearance, "canvas", colour)


def _unit(vector: QPointF) -> QPointF:
    return vector / max(float(np.hypot(vector.x(), vector.y())), 1)


def _arrow_head(tip: QPointF, way: QPointF) -> list[QPointF]:
    base, across = tip - way * 8, QPointF(way.y(), -way.x()) * 6
    return [base - across, tip, base + across]


def _is_simple(points: np.ndarray) -> bool:
    return len(points) == 2 or shapely.LinearRing(points).is_simple
