"""Lays out a flight's map for the report's SVG."""

from pathlib import Path

import numpy as np

from app.export.colours import class_rgb
from app.flight.review.map_data import map_data_of, place_labels, scale_bar
from app.flight.review.review import Review
from app.flight.store.spans import Span
from app.geo.coordinates import decimal_degrees
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError
from detector.images import encoded

_WIDTH, _HEIGHTS = 680, (300, 620)
_FILLED = 0.86
_NUMBER_SIZE = 15 + 9j


def map_section(review: Review, rows: np.ndarray, span: Span) -> dict[str, object] | None:
    """Returns the values that the template draws, or None if the span has no GPS positions."""
    if not (chart := map_data_of(review, rows, span)):
        return None
    middle_m, size_m = chart.extent_m()
    height = round(float(np.clip(_WIDTH * size_m.imag / size_m.real, *_HEIGHTS)))
    per_m = _FILLED * min(_WIDTH / size_m.real, height / size_m.imag)
    half = complex(_WIDTH, height) / 2

    def on_page(points_m: np.ndarray) -> np.ndarray:
        return (half + ((points_m - middle_m) * per_m).conj()).round(1)

    def line(points_m: np.ndarray) -> str:
        return "M" + "L".join(f"{each.real:g} {each.imag:g}" for each in on_page(points_m))

    bar_m, bar_text = scale_bar(_WIDTH / 4 / per_m)
    dots = on_page(chart.sightings_m)
    corners_m = middle_m - half / per_m, middle_m + half / per_m
    return {
        "height": height,
        "base": _base_map(review.flight.facts.base_map, chart.origin, *corners_m, height),
        "examined": "".join(f"{line(ring_m)}Z" for ring_m in chart.examined_m),
        "path": "".join(map(line, chart.legs_m)),
        "start": on_page(chart.path_m[:1])[0],
        "dots": [
            {
                "at": at,
                "radius": None if np.isnan(radius_m) else round(float(radius_m * per_m), 1),
                "rgb": class_rgb(class_id),
            }
            for at, radius_m, class_id in zip(dots, chart.radii_m, chart.class_ids, strict=True)
        ],
        "numbers": [
            (at, review.sightings.number(chart.rows[index]))
            for index, at in place_labels(dots, _NUMBER_SIZE).items()
        ],
        "bar": (round(bar_m * per_m, 1), bar_text),
        "middle": decimal_degrees(*chart.lat_lon(np.array([middle_m]))[0]),
    }


def _base_map(path: str, origin: LatLon, low_m: complex, high_m: complex, height: int) -> bytes:
    """Returns the base map as a JPEG, or nothing if its file is missing."""
    if not path:
        return b""
    from app.geo.rasters import bounds_of, draw_base_map  # GDAL is slow to load

    size = 2 * _WIDTH, 2 * height
    try:
        pixels = draw_base_map(Path(path), bounds_of(origin, low_m, high_m), size)
    except UserError:
        return b""
    return encoded(np.where(pixels[..., 3:], pixels[..., :3], 255), "JPEG")
