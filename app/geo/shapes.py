"""Works with pieces of ground as shapely polygons, in metres east and north of some origin."""

from collections.abc import Iterable

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon, Polygon

from app.telemetry.wgs84 import LatLon, moved, offset_m

NO_GROUND = MultiPolygon()
M2_PER_HECTARE = 10_000
_LEAST_HOLE_M2 = 1e-3  # a smaller one is an error of rounding


def polygons_of(shape: Geometry) -> list[Polygon]:
    """Returns a shape's polygons, without the lines and points that clipping can leave."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, Polygon) and not part.is_empty]


def repaired(shapes: Geometry | np.ndarray) -> Geometry:
    """Returns valid shapes. A ring that crosses itself keeps all the ground that it goes round."""
    return shapely.make_valid(shapes, method="structure", keep_collapsed=False)


def union_of(shapes: Iterable[Geometry]) -> MultiPolygon:
    return MultiPolygon(polygons_of(shapely.union_all(list(shapes))))


def polygon_through(corners_m: np.ndarray) -> MultiPolygon:
    """Returns the ground inside three or more corners, which are complex metres."""
    return union_of([repaired(Polygon(np.column_stack([corners_m.real, corners_m.imag])))])


def rings_m(shape: Geometry) -> list[np.ndarray]:
    """Returns every ring of a shape as complex metres. One that lies inside another is a hole."""
    rings = [ring for each in polygons_of(shape) for ring in (each.exterior, *each.interiors)]
    return [shapely.get_coordinates(ring)[:-1] @ (1, 1j) for ring in rings]


def rough_rings_m(shape: Geometry, margin_m: float) -> list[np.ndarray]:
    """Returns rings with fewer corners, which lie outside the shape for a positive margin, and
    inside it for a negative one."""
    return rings_m(shape.simplify(abs(margin_m)).buffer(margin_m, join_style="mitre"))


def in_degrees(shape: Geometry, origin: LatLon) -> Geometry:
    """Returns the shape in longitude and latitude. Such a shape is only for storing or writing,
    since one that crosses the 180th meridian is no longer valid."""
    return shapely.transform(shape, lambda xy: np.column_stack(moved(*origin, xy @ (1, 1j))[::-1]))


def in_metres(shape: Geometry, origin: LatLon) -> MultiPolygon:
    """Returns the ground that a shape in longitude and latitude covers."""

    def convert(lon_lat: np.ndarray) -> np.ndarray:
        points_m = offset_m(*origin, lon_lat[:, 1], lon_lat[:, 0])
        return np.column_stack([points_m.real, points_m.imag])

    return union_of([repaired(shapely.transform(shape, convert))])


def without_holes(shape: Geometry) -> list[Polygon]:
    """Cuts a shape from north to south through each of its holes, so that no piece has any."""
    waiting, pieces = polygons_of(shape), []
    while waiting:
        polygon = waiting.pop()
        holes = [hole for hole in map(Polygon, polygon.interiors) if hole.area > _LEAST_HOLE_M2]
        if holes_x := sorted(hole.centroid.x for hole in holes):
            waiting += cut_at(polygon, holes_x[len(holes_x) // 2])
        else:
            pieces.append(Polygon(polygon.exterior))
    return pieces


def cut_at(polygon: Polygon, east_m: float) -> list[Polygon]:
    """Returns a polygon's pieces on both sides of a line from north to south."""
    west, south, east, north = polygon.bounds
    if not west < east_m < east:
        return [polygon]
    sides = shapely.box([west, east_m], south, [east_m, east], north)
    return [piece for side in sides for piece in polygons_of(polygon & side)]
