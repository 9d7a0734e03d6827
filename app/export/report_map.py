"""Gives a report its map, and what it says of the ground that was seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.export.colours import class_rgb
from app.export.map_picture import map_picture
from app.flight.maps.orthomosaic import ground_picture
from app.flight.maps.overview import Overview, pictures_of
from app.flight.maps.searches import Search, new_site, refreshed, searched_flight, with_flights
from app.flight.review.map_data import map_data_of, place_labels, scale_bar
from app.flight.review.review import Review
from app.flight.store.spans import Span
from app.geo.coordinates import decimal_degrees
from app.system.threads.progress import OnProgress
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError
from detector.images import encoded

_WIDTH, _HEIGHTS = 680, (300, 620)
_FILLED = 0.86
_NUMBER_SIZE = 15 + 9j


@dataclass(frozen=True)
class ReportMap:
    jpeg: bytes
    """The map with its legend and scale."""
    size: tuple[int, int]
    caption: str
    search_name: str
    """The search that the figures are of. It is empty if they are of this flight alone."""
    figures: Sequence[tuple[str, str]]
    """The rows of a table, each a label and a value."""
    sentences: Sequence[str]
    """What must be printed with the figures."""


def report_map(
    review: Review, rows: np.ndarray, span: Span, progress: OnProgress, *, blur_people: bool
) -> ReportMap | None:
    """Returns the map of those sightings, or None if the span has no GPS positions. It builds the
    flight's orthomosaic if need be. Only a whole flight has figures."""
    if not (chart := map_data_of(review, rows, span)):
        return None
    flight = review.flight
    own_picture = ground_picture(flight, review.positions, progress)
    overview = (
        _overview(review, progress) if span[0] <= 0 and span[1] >= flight.duration_s else None
    )
    in_search = overview if flight.facts.site else None
    chart = chart.with_search(in_search.layer if in_search else None)
    pictures = in_search.pictures if in_search else [own_picture] if own_picture else []
    classes = review.sightings.classes
    try:
        pixels = map_picture(chart, classes, pictures, blur_ground=blur_people)
    except UserError:  # a base map that can no longer be read must not cost the report
        pixels, pictures = map_picture(chart, classes, []), []
    middle = decimal_degrees(*chart.lat_lon(np.array([chart.extent_m()[0]]))[0])
    caption = f"Centred on {middle} (WGS 84). A circle is a position's error."
    if pictures and not flight.facts.base_map:
        caption += " The ground is pieced together from the aircraft's own pictures."
    return ReportMap(
        encoded(pixels, "JPEG", quality=88, subsampling=0),
        (pixels.shape[1], pixels.shape[0]),
        caption,
        in_search.search.site.name if in_search else "",
        overview.figures if overview else (),
        overview.sentences if overview else (),
    )


def _overview(review: Review, progress: OnProgress) -> Overview | None:
    """Returns the flight's search, or else the flight as a search of its own if it looked for
    people. The report's threshold counts, which need not be the stored one."""
    flight = review.flight
    entry = searched_flight(flight, review.positions, review.box_filter)
    if site := flight.facts.site:
        search = with_flights(refreshed(site, progress, [flight.folder]), [entry], [])
        return Overview.of(search, pictures_of(search, progress))
    alone = Search(site=new_site(flight.facts.name), flights=(entry,))
    return Overview.of(alone, ()) if entry.finds_people else None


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
            for index, at in place_labels(dots, _NUMBER_SIZE, [], 0).items()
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
