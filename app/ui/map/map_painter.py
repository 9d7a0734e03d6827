"""Paints a flight's map, and over it the aircraft, the chosen sighting and the legend."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen, QPolygonF

from app.export.map_style import FIND_COLOUR, Patch
from app.flight.review.map_data import (
    Aircraft,
    MapData,
    Viewport,
    place_badges,
    place_labels,
    scale_bar,
)
from app.ui.theme import COLOURS, class_colour

_DOT_PX = 4.0
_DIAMOND = 6 * np.array([1, 1j, -1, -1j])
_ARROW = np.array([-10j, 7 + 8j, 4j, -7 + 8j])
_NUMBER_SIZE_PX, _BADGE_SIZE_PX = 19 + 13j, 36 + 19j
_SWATCH = 5 * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_EDGE_PX, _LEGEND_ROW_PX = 9, 17
_MARGIN_PX = 10
_CONFIRMED, _ONLY_AIRCRAFT = "Confirmed", "Only the aircraft's position"
_SHAPES_PER_STEP = 100

PaintingStep = Callable[[QPainter], None]


def painting_steps(
    chart: MapData, patches: list[Patch], viewport: Viewport
) -> Iterator[PaintingStep]:
    """Yields the work of painting a chart, from the bottom layer up, in steps of a few
    milliseconds each."""
    for patch in patches:
        yield partial(_paint_patch, patch, [viewport.to_px(ring_m) for ring_m in patch.rings_m])
    legs = [viewport.to_px(leg_m) for leg_m in chart.legs_m]
    lines = np.concatenate([np.column_stack([leg[:-1], leg[1:]]) for leg in legs])
    for colour, width in (("canvas", 2.8), ("accent", 1.3)):
        for batch in _batches(lines):
            yield partial(_paint_lines, batch, _colour(colour), width)
    dots, radii = viewport.to_px(chart.sightings_m), chart.radii_m * viewport.px_per_m
    from_middle = np.abs(dots - viewport.size / 2) - np.nan_to_num(radii)
    shown = np.flatnonzero(from_middle < abs(viewport.size) / 2)
    for paint, indexes in ((_paint_circles, shown[radii[shown] > _DOT_PX]), (_paint_dots, shown)):
        for batch in _batches(indexes):
            yield partial(paint, dots[batch], radii[batch], chart.class_ids[batch], chart.classes)
    is_find = chart.is_confirmed[shown]
    finds, others = shown[is_find], shown[~is_find]
    badges = place_badges(dots[shown], is_find, _BADGE_SIZE_PX, viewport.size)
    yield partial(_paint_numbers, dots[others], chart.numbers[others], badges)
    for index, at in zip(finds, badges, strict=True):
        yield partial(_paint_find, dots[index], radii[index], at, chart.numbers[index])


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
    _paint_dot(painter, dot, radius, class_colour(chart.class_ids[index], chart.classes))
    if np.isnan(radius) or not chart.is_confirmed[index]:  # a find has its badge already
        text = f"#{number} (aircraft)" if np.isnan(radius) else f"#{number}"
        at = complex(dot - 1j * (np.fmax(radius.clip(max=30), 9) + 10))
        if 0 <= dot.real <= viewport.size.real:
            margin = painter.fontMetrics().horizontalAdvance(text) / 2 + 6
            at = complex(np.clip(at.real, margin, viewport.size.real - margin), at.imag)
        _paint_plate(painter, at, text, _colour("canvas"))


def paint_outline(painter: QPainter, corners_m: np.ndarray, viewport: Viewport) -> None:
    """Paints an outline that is being drawn, and the cross at which a key puts its next corner."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    corners = viewport.to_px(corners_m)
    for colour, width in (("canvas", 4), ("text", 1.6)):
        _set_style(painter, _colour(colour), width, _colour("text", 20))
        painter.drawPolygon(_polygon(corners), Qt.FillRule.WindingFill)
        painter.drawLines(list(map(_point, viewport.size / 2 + 9 * np.array([-1, 1, -1j, 1j]))))
    for corner in corners:
        _paint_dot(painter, corner, 0, _colour("text"))


def paint_named_outline(
    painter: QPainter, corners: np.ndarray, name: str, is_chosen: bool, held: int | None
) -> None:
    """Paints a line or zone, given in pixels. The chosen one has handles, of which one may be
    held."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    own = "warning" if is_chosen else "text"
    for colour, width in (("canvas", 4.5), (own, 2)):
        _set_style(painter, _colour(colour), width, _colour(own, 14))
        painter.drawPolygon(_polygon(corners), Qt.FillRule.WindingFill)
    for index, corner in enumerate(corners if is_chosen else ()):
        _set_style(painter, _colour("canvas"), 1.5, _colour("text" if index == held else own))
        painter.drawEllipse(_point(corner), *[8 if index == held else 6] * 2)
    edge_middles = (corners + np.roll(corners, 1)) / 2
    _paint_plate(painter, edge_middles[edge_middles.imag.argmin()], name, _colour("canvas"))


def paint_legend(
    painter: QPainter, chart: MapData, patches: list[Patch], viewport: Viewport
) -> None:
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
    first_x = _MARGIN_PX + 6
    at = complex(first_x, 16)
    if chart.search:
        _write(painter, at - 6 + 4j, chart.search.summary)
        at += 1j * _LEGEND_ROW_PX
    entries: list[tuple[str, Patch | None]] = [(each.label, each) for each in reversed(patches)]
    entries += [(_CONFIRMED, None)] * bool(chart.is_confirmed.any())
    entries += [(_ONLY_AIRCRAFT, None)] * bool(np.isnan(chart.radii_m).any())
    for text, patch in entries:
        width_px = painter.fontMetrics().horizontalAdvance(text) + 26
        if at.real + width_px > north.real and at.real > first_x:
            at = complex(first_x, at.imag + _LEGEND_ROW_PX)
        if patch:
            _paint_patch(patch, [at + _SWATCH], painter)
        elif text == _CONFIRMED:
            _paint_dot(painter, at, 0, QColor(FIND_COLOUR))
        else:
            _paint_dot(painter, at, np.nan, _colour("text"))
        _write(painter, at + 10 + 4j, text)
        at += width_px


def _batches(items: np.ndarray) -> list[np.ndarray]:
    return np.array_split(items, len(items) // _SHAPES_PER_STEP + 1)


def _paint_patch(patch: Patch, rings: list[np.ndarray], painter: QPainter) -> None:
    path, colour, tint = QPainterPath(), QColor(patch.colour), QColor(patch.colour)
    for ring in rings:
        # An hour's outline has thousands of corners, most of them within two pixels of the last.
        path.addPolygon(_polygon(ring[np.diff(np.round(ring / 2), prepend=np.inf) != 0]))
        path.closeSubpath()
    line = QPen(colour, 1.2, j=Qt.PenJoinStyle.RoundJoin)
    tint.setAlpha({"edged": 80, "filled": 150}.get(patch.style, 36))
    if patch.style == "dashed":
        painter.strokePath(path, QPen(_colour("canvas"), 3.5, j=Qt.PenJoinStyle.RoundJoin))
        line.setWidthF(1.8)
        line.setStyle(Qt.PenStyle.DashLine)
    elif patch.style == "edged":
        painter.setClipPath(path)
        painter.strokePath(path, QPen(tint, _EDGE_PX, j=Qt.PenJoinStyle.RoundJoin))
        painter.setClipping(False)
    else:
        painter.fillPath(path, tint)
    if patch.style == "hatched":
        painter.fillPath(path, QBrush(colour, Qt.BrushStyle.BDiagPattern))
    painter.strokePath(path, line)


def _paint_lines(ends: np.ndarray, colour: QColor, width: float, painter: QPainter) -> None:
    _set_style(painter, colour, width)
    painter.drawLines([_point(each) for each in ends.flat])


def _paint_circles(
    dots: np.ndarray,
    radii: np.ndarray,
    class_ids: np.ndarray,
    classes: tuple[str, ...],
    painter: QPainter,
) -> None:
    for dot, radius, class_id in zip(dots, radii, class_ids, strict=True):
        colour = class_colour(class_id, classes)
        colour.setAlpha(120)
        _set_style(painter, colour, 1)
        painter.drawEllipse(_point(dot), radius, radius)


def _paint_dots(
    dots: np.ndarray,
    radii: np.ndarray,
    class_ids: np.ndarray,
    classes: tuple[str, ...],
    painter: QPainter,
) -> None:
    for dot, radius, class_id in zip(dots, radii, class_ids, strict=True):
        _paint_dot(painter, dot, radius, class_colour(class_id, classes))


def _paint_find(dot: complex, radius: float, at: complex, number: int, painter: QPainter) -> None:
    for colour, width in (("canvas", 3), ("text", 1.2)):
        _paint_lines(np.array([dot, at]), _colour(colour), width, painter)
    _paint_dot(painter, dot, radius, QColor(FIND_COLOUR))
    _paint_plate(painter, at, f"#{number}", QColor(FIND_COLOUR).darker(125))


def _paint_plate(painter: QPainter, middle: complex, text: str, colour: QColor) -> None:
    plate = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 8, 17)
    plate.moveCenter(_point(middle))
    _set_style(painter, _colour("text"), 1, colour)
    painter.drawRoundedRect(plate, 3, 3)
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


def _paint_numbers(
    dots: np.ndarray, numbers: np.ndarray, badges: list[complex], painter: QPainter
) -> None:
    for index, at in place_labels(dots, _NUMBER_SIZE_PX, badges, _BADGE_SIZE_PX).items():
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
