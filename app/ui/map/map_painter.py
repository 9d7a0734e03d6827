"""Paints a flight's map, and over it the aircraft, the chosen sighting and the legend."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from app.flight.review.map_data import Aircraft, MapData, place_labels, scale_bar
from app.ui.theme import COLOURS, class_colour

_DOT_PX = 4.0
_DIAMOND = 6 * np.array([1, 1j, -1, -1j])
_ARROW = np.array([-10j, 7 + 8j, 4j, -7 + 8j])
_NUMBER_SIZE_PX = 19 + 13j
_MARGIN_PX = 10
_SHAPES_PER_STEP = 100

PaintingStep = Callable[[QPainter], None]


@dataclass(frozen=True)
class Viewport:
    """Converts between the map's metres and a widget's pixels, both as complex numbers."""

    middle_m: complex
    px_per_m: float
    size: complex

    def to_px(self, points_m: np.ndarray | complex) -> np.ndarray:
        return self.size / 2 + np.conj((points_m - self.middle_m) * self.px_per_m)

    def to_m(self, point: complex) -> complex:
        return self.middle_m + (point - self.size / 2).conjugate() / self.px_per_m

    @property
    def corners_m(self) -> tuple[complex, complex]:
        """The south-west and north-east corners of the widget."""
        return self.to_m(1j * self.size.imag), self.to_m(self.size.real)


def painting_steps(chart: MapData, viewport: Viewport) -> Iterator[PaintingStep]:
    """Yields the work of painting a chart, from the bottom layer up, in steps of a few
    milliseconds each."""
    yield partial(_paint_examined, [viewport.to_px(ring_m) for ring_m in chart.examined_m])
    legs = [viewport.to_px(leg_m) for leg_m in chart.legs_m]
    lines = np.concatenate([np.column_stack([leg[:-1], leg[1:]]) for leg in legs])
    for colour, width in (("canvas", 3.5), ("accent", 1.6)):
        for batch in _batches(lines):
            yield partial(_paint_lines, batch, _colour(colour), width)
    dots, radii = viewport.to_px(chart.sightings_m), chart.radii_m * viewport.px_per_m
    from_middle = np.abs(dots - viewport.size / 2) - np.nan_to_num(radii)
    shown = np.flatnonzero(from_middle < abs(viewport.size) / 2)
    for paint, indexes in ((_paint_circles, shown[radii[shown] > _DOT_PX]), (_paint_dots, shown)):
        for batch in _batches(indexes):
            yield partial(paint, dots[batch], radii[batch], chart.class_ids[batch])
    yield partial(_paint_numbers, dots[shown], chart.numbers[shown])


def paint_aircraft(painter: QPainter, aircraft: Aircraft, viewport: Viewport) -> None:
    _set_style(painter, _colour("text"), 1.4, _colour("text", 30))
    painter.drawPolygon(_polygon(viewport.to_px(aircraft.footprint_m)))
    _set_style(painter, _colour("canvas"), 1.4, _colour("text"))
    dot = viewport.to_px(aircraft.position_m)
    if np.isnan(aircraft.yaw_deg):
        painter.drawEllipse(_point(dot), 6, 6)
    else:
        painter.drawPolygon(_polygon(dot + _ARROW * np.exp(1j * np.radians(aircraft.yaw_deg))))


def paint_chosen(painter: QPainter, chart: MapData, viewport: Viewport, index: int) -> None:
    number = chart.numbers[index]
    dot, radius = viewport.to_px(chart.sightings_m[index]), chart.radii_m[index] * viewport.px_per_m
    _set_style(painter, _colour("text"), 2, _colour("accent", 90))
    painter.drawEllipse(_point(dot), *[np.fmax(radius, 9)] * 2)
    _paint_dot(painter, dot, radius, class_colour(chart.class_ids[index]))
    text = f"#{number} (aircraft)" if np.isnan(radius) else f"#{number}"
    plate = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 8, 17)
    plate.moveCenter(_point(dot - 1j * (np.fmax(radius.clip(max=30), 9) + 10)))
    if 0 <= dot.real <= viewport.size.real:
        plate.moveLeft(max(min(plate.left(), viewport.size.real - plate.width() - 2), 2))
    _set_style(painter, _colour("text"), 1, _colour("canvas"))
    painter.drawRoundedRect(plate, 3, 3)
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


def paint_legend(painter: QPainter, chart: MapData, viewport: Viewport) -> None:
    """Paints the legend, the scale bar and the north arrow."""
    length_m, text = scale_bar(viewport.size.real / 3 / viewport.px_per_m)
    left, right = (
        complex(_MARGIN_PX + m * viewport.px_per_m, viewport.size.imag - 10) for m in (0, length_m)
    )
    north = complex(viewport.size.real - 16, 24)
    for colour, width in (("canvas", 4), ("text", 1.6)):
        _set_style(painter, _colour(colour), width)
        painter.drawPolyline(_polygon(np.array([left - 6j, left, right, right - 6j])))
        painter.drawPolyline(_polygon(north + np.array([22j, 0, -5 + 8j, 0, 5 + 8j])))
    _write(painter, left + 5 - 6j, text)
    _write(painter, north - 4 - 6j, "N")
    corner = complex(_MARGIN_PX + 6, 16)
    if chart.examined_m:
        _set_style(painter, _colour("good"), 1, _colour("good", 70))
        painter.drawRect(QRectF(corner.real - 5, corner.imag - 5, 10, 10))
        _write(painter, corner + 11 + 4j, "Ground examined")
        corner += 18j
    if np.isnan(chart.radii_m).any():
        _paint_dot(painter, corner, np.nan, _colour("text"))
        _write(painter, corner + 11 + 4j, "Only the aircraft's position")


def _batches(items: np.ndarray) -> list[np.ndarray]:
    return np.array_split(items, len(items) // _SHAPES_PER_STEP + 1)


def _paint_examined(rings: list[np.ndarray], painter: QPainter) -> None:
    examined = QPainterPath()
    for ring in rings:
        examined.addPolygon(_polygon(ring))
        examined.closeSubpath()
    _set_style(painter, _colour("good", 170), 1, _colour("good", 40))
    painter.drawPath(examined)


def _paint_lines(ends: np.ndarray, colour: QColor, width: float, painter: QPainter) -> None:
    _set_style(painter, colour, width)
    painter.drawLines([_point(each) for each in ends.flat])


def _paint_circles(
    dots: np.ndarray, radii: np.ndarray, class_ids: np.ndarray, painter: QPainter
) -> None:
    for dot, radius, colour in zip(dots, radii, map(class_colour, class_ids), strict=True):
        colour.setAlpha(120)
        _set_style(painter, colour, 1)
        painter.drawEllipse(_point(dot), radius, radius)


def _paint_dots(
    dots: np.ndarray, radii: np.ndarray, class_ids: np.ndarray, painter: QPainter
) -> None:
    for dot, radius, class_id in zip(dots, radii, class_ids, strict=True):
        _paint_dot(painter, dot, radius, class_colour(class_id))


def _paint_numbers(dots: np.ndarray, numbers: np.ndarray, painter: QPainter) -> None:
    for index, at in place_labels(dots, _NUMBER_SIZE_PX).items():
        text = str(numbers[index])
        _write(painter, at - painter.fontMetrics().horizontalAdvance(text) / 2 + 4j, text)


def _paint_dot(painter: QPainter, dot: complex | np.ndarray, radius: float, colour: QColor) -> None:
    if np.isnan(radius):
        _set_style(painter, colour, 1.6, _colour("canvas"))
        painter.drawPolygon(_polygon(dot + _DIAMOND))
    else:
        _set_style(painter, _colour("canvas"), 1, colour)
        painter.drawEllipse(_point(dot), _DOT_PX, _DOT_PX)


def _write(painter: QPainter, where: complex | np.ndarray, text: str) -> None:
    """Writes outlined text, which can be read on any base map."""
    letters = QPainterPath()
    letters.addText(_point(where), painter.font(), text)
    painter.strokePath(letters, QPen(_colour("canvas"), 3, j=Qt.PenJoinStyle.RoundJoin))
    painter.fillPath(letters, _colour("text"))


def _set_style(painter: QPainter, line: QColor, width: float, fill: QColor | None = None) -> None:
    painter.setPen(QPen(line, width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
    painter.setBrush(fill or Qt.BrushStyle.NoBrush)


def _colour(name: str, alpha: int = 255) -> QColor:
    colour = QColor(COLOURS[name])
    colour.setAlpha(alpha)
    return colour


def _point(point: complex | np.ndarray) -> QPointF:
    return QPointF(float(point.real), float(point.imag))


def _polygon(points: np.ndarray) -> QPolygonF:
    return QPolygonF([_point(each) for each in points.tolist()])
