"""Paints a map as one picture, with its legend and scale, for reports."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw

from app.export.colours import Rgb, class_rgb
from app.export.fonts import font_for
from app.export.map_style import FIND_COLOUR, Patch, patches_of
from app.flight.review.map_data import MapData, Viewport, place_badges, place_labels, scale_bar
from detector.images import Picture

WIDTH_PX, _HEIGHTS_PX = 1500, (640, 1080)
_FILLED = 0.86
_INK, _WHITE, _PAPER, _PATH = (20, 24, 29), (255, 255, 255), (232, 235, 238), (86, 180, 233)
_TEXT_PX, _LONGEST_NAME = 20, 30
_NUMBER_SIZE_PX, _BADGE_SIZE_PX = 30 + 20j, 62 + 36j
_DOT_PX, _EDGE_PX, _HATCH_PX, _DASH_PX = 6, 14, 16, 14
_LEGEND_ROW_PX, _SWATCH_PX = 40, 26
_FRACTION_BITS = 3
_PRIVATE_M = 0.4  # at this size a person is a pixel or two
_DIAMOND = np.array([1, 1j, -1, -1j])


def map_picture(chart: MapData, ground: Sequence[Path], *, blur_ground: bool = False) -> Picture:
    """Paints a chart over the pictures in those files. With `blur_ground`, they are too coarse to
    show who a person is."""
    _, span_m = chart.extent_m()
    height_px = round(float(np.clip(WIDTH_PX * span_m.imag / span_m.real, *_HEIGHTS_PX)))
    viewport = chart.fitted(complex(WIDTH_PX, height_px), _FILLED)
    sheet = _Sheet(_ground_pixels(chart, viewport, ground, blur_ground))
    patches = patches_of(chart)
    for patch in patches:
        sheet.patch(patch, [viewport.to_px(ring_m) for ring_m in patch.rings_m])
    for leg_m in chart.legs_m:
        sheet.outlined_line(viewport.to_px(leg_m), _PATH)
    _paint_sightings(sheet, chart, viewport)
    _paint_scale(sheet, viewport)
    return np.vstack([sheet.finished(), _legend(chart, patches)])


class _Sheet:
    """A picture to paint on, at points that are complex pixels. Text goes on last."""

    def __init__(self, pixels: Picture) -> None:
        self._pixels = pixels
        self._texts: list[tuple[complex, str, str, Rgb, Rgb]] = []

    def line(self, points: np.ndarray, colour: Rgb, width: int, *, closed: bool = False) -> None:
        line = [_fixed_point(points)]
        cv2.polylines(self._pixels, line, closed, colour, width, cv2.LINE_AA, _FRACTION_BITS)

    def outlined_line(self, points: np.ndarray, colour: Rgb, *, closed: bool = False) -> None:
        self.line(points, _INK, 4, closed=closed)
        self.line(points, colour, 2, closed=closed)

    def circle(self, middle: complex, radius: float, colour: Rgb, width: int = cv2.FILLED) -> None:
        at, size = _fixed_point(np.array([middle]))[0].tolist(), round(radius * 2**_FRACTION_BITS)
        cv2.circle(self._pixels, at, size, colour, width, cv2.LINE_AA, _FRACTION_BITS)

    def dot(self, middle: complex, colour: Rgb, *, only_aircraft: bool = False) -> None:
        if only_aircraft:
            self.outlined_line(middle + (_DOT_PX + 3) * _DIAMOND, colour, closed=True)
        else:
            self.circle(middle, _DOT_PX + 2, _INK)
            self.circle(middle, _DOT_PX, colour)

    def badge(self, middle: complex, text: str) -> None:
        half = complex(_width_px(text) / 2 - 4, 0)
        for colour, width in ((_WHITE, 34), (_rgb(FIND_COLOUR), 28)):
            self.line(middle + half * np.array([-1, 1]), colour, width)
        self._texts.append((middle, text, "mm", _WHITE, _rgb(FIND_COLOUR)))

    def write(self, where: complex, text: str, anchor: str = "mm") -> None:
        self._texts.append((where, text, anchor, _INK, _WHITE))

    def patch(self, patch: Patch, rings: list[np.ndarray]) -> None:
        colour, outlines = _rgb(patch.colour), list(map(_fixed_point, rings))
        if patch.style == "dashed":
            for ring in rings:
                self.line(ring, _INK, 5, closed=True)
                for dash in _dashes(ring):
                    self.line(dash, colour, 2)
            return
        inside, stronger = np.zeros((2, *self._pixels.shape[:2]), np.uint8)
        cv2.fillPoly(inside, outlines, [1], shift=_FRACTION_BITS)
        if patch.style == "edged":
            cv2.polylines(stronger, outlines, True, [1], _EDGE_PX, shift=_FRACTION_BITS)
            opacity = inside * stronger * np.float32(0.35)
        else:
            rows, columns = np.ogrid[: inside.shape[0], : inside.shape[1]]
            opacity = inside * np.where((rows + columns) % _HATCH_PX < 3, 0.9, 0.16).astype("f4")
        paint = np.full_like(self._pixels, colour)
        self._pixels[:] = cv2.blendLinear(paint, self._pixels, opacity, 1 - opacity)
        for ring in rings:
            self.line(ring, colour, 2, closed=True)

    def finished(self) -> Picture:
        image = Image.fromarray(self._pixels)
        draw = ImageDraw.Draw(image)
        for where, text, anchor, ink, halo in self._texts:
            at = where.real, where.imag
            draw.text(
                at, text, ink, font_for(text, _TEXT_PX), anchor, stroke_width=2, stroke_fill=halo
            )
        return np.array(image)


def _ground_pixels(
    chart: MapData, viewport: Viewport, paths: Sequence[Path], blur: bool
) -> Picture:
    size = round(viewport.size.real), round(viewport.size.imag)
    if not paths:
        return np.full((size[1], size[0], 3), _PAPER, np.uint8)
    from app.geo.rasters import bounds_of, draw_base_maps  # GDAL is slow to load

    rgba = draw_base_maps(paths, bounds_of(chart.origin, *viewport.corners_m), size)
    pixels = np.where(rgba[..., 3:], rgba[..., :3], np.array(_PAPER, np.uint8))
    if blur and (share := 1 / (_PRIVATE_M * viewport.px_per_m)) < 1:
        small = cv2.resize(pixels, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(small, size, interpolation=cv2.INTER_CUBIC)
    return np.ascontiguousarray(pixels, np.uint8)


def _paint_sightings(sheet: _Sheet, chart: MapData, viewport: Viewport) -> None:
    dots, radii = viewport.to_px(chart.sightings_m), chart.radii_m * viewport.px_per_m
    finds = chart.is_confirmed
    colours = [
        _rgb(FIND_COLOUR) if is_find else class_rgb(class_id, chart.classes)
        for class_id, is_find in zip(chart.class_ids, finds, strict=True)
    ]
    for index in np.flatnonzero(radii > _DOT_PX):
        sheet.circle(dots[index], min(radii[index], WIDTH_PX), colours[index], 1)
    badges = place_badges(dots, finds, _BADGE_SIZE_PX, viewport.size)
    for dot, at in zip(dots[finds], badges, strict=True):
        sheet.outlined_line(np.array([dot, at]), _WHITE)
    for index in np.argsort(finds, kind="stable"):
        sheet.dot(dots[index], colours[index], only_aircraft=np.isnan(radii[index]))
    for at, number in zip(badges, chart.numbers[finds], strict=True):
        sheet.badge(at, f"#{number}")
    for other, at in place_labels(dots[~finds], _NUMBER_SIZE_PX, badges, _BADGE_SIZE_PX).items():
        sheet.write(at, str(chart.numbers[~finds][other]))


def _paint_scale(sheet: _Sheet, viewport: Viewport) -> None:
    """Paints the scale bar and the north arrow."""
    length_m, text = scale_bar(WIDTH_PX / 4 / viewport.px_per_m)
    left = complex(28, viewport.size.imag - 26)
    right, north = left + length_m * viewport.px_per_m, complex(WIDTH_PX - 40, 52)
    bar, arrow = [left - 12j, left, right, right - 12j], [50j, 0, -10 + 18j, 0, 10 + 18j]
    for colour, width in ((_WHITE, 7), (_INK, 2)):
        sheet.line(np.array(bar), colour, width)
        sheet.line(north + np.array(arrow), colour, width)
    sheet.write(left + 12 - 22j, text, "lm")
    sheet.write(north - 22j, "N")


def _legend(chart: MapData, patches: Sequence[Patch]) -> Picture:
    classes = chart.classes
    unconfirmed = np.unique(chart.class_ids[~chart.is_confirmed]).tolist()
    dots = [("Confirmed", _rgb(FIND_COLOUR), False)] if chart.is_confirmed.any() else []
    dots += [
        (f"{classes[i][:_LONGEST_NAME]}, not confirmed", class_rgb(i, classes), False)
        for i in unconfirmed
    ]
    dots += [("Only the aircraft's position", _WHITE, True)] * bool(np.isnan(chart.radii_m).any())
    labels = [*(each[0] for each in dots), "Flight path", *(patch.label for patch in patches)]
    places, at = [], complex(30, _LEGEND_ROW_PX * 0.6)
    for text in labels:
        width_px = _SWATCH_PX + 44 + _width_px(text)
        if at.real + width_px > WIDTH_PX:
            at = complex(30, at.imag + _LEGEND_ROW_PX)
        places.append(at)
        at += width_px
    sheet = _Sheet(np.full((round(at.imag + _LEGEND_ROW_PX * 0.6), WIDTH_PX, 3), 255, np.uint8))
    for at, text in zip(places, labels, strict=True):
        sheet.write(at + _SWATCH_PX * 0.85, text, "lm")
    for at, (_, colour, only_aircraft) in zip(places, dots, strict=False):
        sheet.dot(at, colour, only_aircraft=only_aircraft)
    sheet.outlined_line(places[len(dots)] + _SWATCH_PX / 2 * np.array([-1, 1]), _PATH)
    for at, patch in zip(places[len(dots) + 1 :], patches, strict=True):
        sheet.patch(patch, [at + _SWATCH_PX / 2 * (1 + 1j) * _DIAMOND])
    return sheet.finished()


def _width_px(text: str) -> float:
    return font_for(text, _TEXT_PX).getlength(text)


def _dashes(ring: np.ndarray) -> np.ndarray:
    """Returns the two ends of each dash around a ring."""
    ring = np.append(ring, ring[0])
    along_px = np.cumsum(np.abs(np.diff(ring, prepend=ring[0])))
    starts_px = np.arange(0, along_px[-1], 2 * _DASH_PX)
    return np.asarray(np.interp(starts_px[:, None] + (0, _DASH_PX), along_px, ring))


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return (np.column_stack([points.real, points.imag]) * 2**_FRACTION_BITS).round().astype("i4")


def _rgb(colour: str) -> Rgb:
    red, green, blue, *_ = ImageColor.getrgb(colour)
    return red, green, blue
