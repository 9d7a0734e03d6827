"""Turns a search's area, gaps and seen ground into the plain rings that every map format holds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from shapely import Geometry

from app.export.map_style import BAND_COLOURS, COARSE_COLOUR, GAP_COLOUR
from app.flight.maps.search_status import SearchStatus
from app.flight.maps.search_text import NOT_CLEARED, hectares_text
from app.geo.shapes import M2_PER_HECTARE, cut_at, in_degrees, without_holes
from app.telemetry.wgs84 import LatLon, offset_m

_AREA_COLOUR = "#000000"  # other programs' maps are pale


class Shape(NamedTuple):
    folder: str
    name: str
    description: str
    fields: dict[str, object]
    ring: list[LatLon]
    """It runs anticlockwise, and ends where it began."""
    colour: str
    opacity: float


def shapes_of(status: SearchStatus) -> list[Shape]:
    """Returns the shapes of a search. None has a hole, which GPX cannot hold and which a program
    that fills it would turn from a gap into seen ground, or the other way round."""
    search = status.search.ref.name
    shapes: list[Shape] = []

    def add(
        kind: str, name: str, text: str, ground: Geometry, colour: str, **fields: object
    ) -> None:
        pieces = list(_rings(ground, status.origin))
        folder = {"area": "Search area", "gap": "Gaps"}.get(kind, "Coverage")
        for number, (ring, area_m2) in enumerate(pieces, 1):
            part = f", part {number} of {len(pieces)}" if len(pieces) > 1 else ""
            hectares = round(area_m2 / M2_PER_HECTARE, 4)
            own = {"search": search, "kind": kind, "hectares": hectares} | fields
            opacity = {"area": 0, "gap": 0.4}.get(kind, 0.25)
            shapes.append(Shape(folder, name + part, text, own, ring, colour, opacity))

    add("area", f"Search area of {search}", "The ground to search.", status.area, _AREA_COLOUR)
    for band in status.bands:
        text = f"A person had {band.label} here. {NOT_CLEARED}"
        colour = BAND_COLOURS[band.least_px]
        add("seen", f"Seen at {band.label}", text, band.ground, colour, least_px=band.least_px)
    text = "This was searched, but a person had too few pixels to be found."
    add("too_coarse", "Too coarse for a person", text, status.too_coarse, COARSE_COLOUR)
    for number, gap in enumerate(status.gaps, 1):
        text = "This is not known to have been searched closely enough to find a person."
        add("gap", f"Gap {number} ({hectares_text(gap.area)})", text, gap, GAP_COLOUR, gap=number)
    return shapes


def _rings(ground: Geometry, origin: LatLon) -> Iterator[tuple[list[LatLon], float]]:
    """Yields each piece's ring and area. A piece on the 180th meridian is cut in two there."""
    meridian_m = float(offset_m(*origin, origin.lat, 180).real)
    for polygon in without_holes(ground):
        for piece in cut_at(polygon, meridian_m):
            ring = piece.exterior if piece.exterior.is_ccw else piece.exterior.reverse()
            lons, lats = np.array(in_degrees(ring, origin).coords).round(7).T
            middle_lon = in_degrees(piece.centroid, origin).x
            lons = np.where(np.abs(lons) == 180, np.copysign(180, middle_lon), lons)
            yield list(map(LatLon, lats.tolist(), lons.tolist())), piece.area
