"""Reads a search area from GeoJSON, KML, KMZ or GPX.

The area is all of a file's polygons. In a file that has none, such as any GPX, it is the ground
inside the lines that end where they began.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec
import numpy as np
from shapely import Geometry, LineString

from app.geo.shapes import in_degrees, polygon_through, union_of
from app.telemetry.wgs84 import LatLon, offset_m
from detector.errors import UserError
from detector.labels.text import read_text

AREA_SUFFIXES = (".geojson", ".json", ".kml", ".kmz", ".gpx")
MOST_BYTES, MOST_CORNERS, WIDEST_M = 20_000_000, 5000, 50_000
_LEAST_AREA_M2 = 1.0
_TOLERANCE_M = 0.5
_CLOSING_SHARE = 0.05  # of a line's length; a walked boundary never ends exactly where it began

_Points = list[tuple[float, float]]
"""Longitudes and latitudes."""


@dataclass
class _Contents:
    polygons: list[list[_Points]] = field(default_factory=list)
    """Each has its outer ring, and then its holes."""
    tracks: list[list[_Points]] = field(default_factory=list)
    """Each has its segments, of which a plain line has one."""


def read_area(path: Path) -> tuple[Geometry, str]:
    """Returns the area in degrees, and a sentence on any lines that are no part of it."""
    contents = _read_contents(path)
    tracks = [[each for each in track if each] for track in contents.tracks if any(track)]
    polygons = [rings for rings in contents.polygons if rings and rings[0]]
    if not (polygons or tracks):
        raise UserError(f"{path.name} holds no polygon or track. Export the area's shape itself.")
    lon, lat = (polygons or tracks)[0][0][0]
    origin, left_out = LatLon(lat, lon), len(tracks)
    shapes_m = [[_line_m(ring, origin, path) for ring in rings] for rings in polygons or tracks]
    if not polygons:
        loops_m = list(map(_loops, shapes_m))
        shapes_m, left_out = [[loop] for loops in loops_m for loop in loops], loops_m.count([])
        if not shapes_m:
            raise UserError(
                f"{path.name} has no polygon, and no line in it ends where it began. Close the "
                "line, or export the area as a polygon."
            )
    area = area_inside(shapes_m, origin, path.name)
    note = f"Lines in {path.name} that are not part of the search area: {left_out}."
    return area, note if left_out else ""


def area_inside(polygons_m: list[list[np.ndarray]], origin: LatLon, name: str) -> Geometry:
    """Returns the union of some polygons in degrees. Each is its outer ring and then its holes."""
    corners_m = np.concatenate([ring for rings in polygons_m for ring in rings])
    if (across_m := max(np.ptp(corners_m.real), np.ptp(corners_m.imag))) > WIDEST_M:
        raise UserError(
            f"{name} is {across_m / 1000:.0f} km across, and a search area may be up to "
            f"{WIDEST_M // 1000} km. Use only the part that you will fly."
        )
    if len(corners_m) > MOST_CORNERS:
        raise UserError(f"{name} has over {MOST_CORNERS} corners. Simplify it, or use a part.")
    area = union_of(
        polygon_through(outer) - union_of(polygon_through(e) for e in holes if len(e) > 2)
        for outer, *holes in polygons_m
        if len(outer) > 2
    )
    if area.area < _LEAST_AREA_M2:
        raise UserError(f"{name} encloses no ground. An area needs three corners or more.")
    return in_degrees(area, origin)


def _line_m(points: _Points, origin: LatLon, path: Path) -> np.ndarray:
    """Returns a line as complex metres, without the points that hardly bend it."""
    lons, lats = np.reshape(points, (-1, 2)).T
    if len(wrong := np.flatnonzero(~((np.abs(lons) <= 360) & (np.abs(lats) <= 90)))):
        raise UserError(
            f"{path.name} has a point at {lons[wrong[0]]:g}, {lats[wrong[0]]:g}, which is not a "
            "longitude and a latitude. Export it again in WGS 84 degrees."
        )
    line_m = offset_m(*origin, lats, lons)
    if len(line_m) < 3:
        return line_m
    line = LineString(np.column_stack([line_m.real, line_m.imag]))
    return np.array(line.simplify(_TOLERANCE_M, preserve_topology=False).coords) @ (1, 1j)


def _loops(segments_m: list[np.ndarray]) -> list[np.ndarray]:
    """Returns a track's segments if each is closed, or else the whole track if that is."""

    def is_closed(line_m: np.ndarray) -> bool:
        length_m = np.abs(np.diff(line_m)).sum()
        return len(line_m) > 3 and abs(line_m[-1] - line_m[0]) <= _CLOSING_SHARE * length_m

    if all(map(is_closed, segments_m)):
        return segments_m
    return list(filter(is_closed, [np.concatenate(segments_m)]))


def _read_contents(path: Path) -> _Contents:
    suffix, contents = path.suffix.lower(), _Contents()
    if suffix not in AREA_SUFFIXES:
        raise UserError(f"{path.name} should be GeoJSON, KML, KMZ or GPX. Export it as one.")
    try:
        _check_size(path, path.stat().st_size)
        if suffix in (".geojson", ".json"):
            _add_geojson(msgspec.json.decode(read_text(path)), contents)
        else:
            for document in _unzipped(path) if suffix == ".kmz" else [path.read_bytes()]:
                root = ElementTree.fromstring(document.lstrip())
                (_add_gpx if suffix == ".gpx" else _add_kml)(root, contents)
    except OSError as error:
        raise UserError(f"{path} cannot be read ({error.strerror}). Check its name.") from None
    except (
        msgspec.DecodeError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error,
        ValueError, TypeError, LookupError, RuntimeError,
    ) as error:  # fmt: skip
        kind = "GeoJSON" if "json" in suffix else suffix[1:].upper()
        raise UserError(f"{path.name} is not readable {kind} ({error}). Export it again.") from None
    return contents


def _check_size(path: Path, size_bytes: int) -> None:
    if size_bytes > MOST_BYTES:
        raise UserError(
            f"{path.name} holds over {MOST_BYTES // 10**6} MB. Export the search area by itself."
        )


def _unzipped(path: Path) -> Iterator[bytes]:
    with zipfile.ZipFile(path) as archive:
        documents = [
            each
            for each in archive.infolist()
            if each.filename.lower().endswith(".kml") and "__MACOSX" not in each.filename
        ]
        _check_size(path, sum(each.file_size for each in documents))
        yield from map(archive.read, documents)


def _add_geojson(node: Any, contents: _Contents) -> None:
    """CalTopo adds a height and a time to each position, and its folders have no geometry."""

    def lines(nested: Any) -> list[_Points]:
        return [[(float(lon), float(lat)) for lon, lat, *_ in line] for line in nested]

    match node:
        case {"type": "Polygon", "coordinates": rings}:
            contents.polygons.append(lines(rings))
        case {"type": "MultiPolygon", "coordinates": polygons}:
            contents.polygons += map(lines, polygons)
        case {"type": "LineString", "coordinates": line}:
            contents.tracks.append(lines([line]))
        case {"type": "MultiLineString", "coordinates": segments}:
            contents.tracks.append(lines(segments))
        case {"geometry": geometry}:
            _add_geojson(geometry, contents)
        case {"features": list(parts)} | {"geometries": list(parts)} | list(parts):
            for part in parts:
                _add_geojson(part, contents)
        case {"type": str(kind)} if kind.endswith(("Polygon", "LineString")):
            raise ValueError(f"a {kind} has no coordinates")


def _add_kml(root: ElementTree.Element, contents: _Contents) -> None:
    def lines(parent: ElementTree.Element, tag: str) -> list[_Points]:
        found = parent.iterfind(f".//{{*}}{tag}//{{*}}coordinates")
        texts = (re.sub(r"\s*,\s*", ",", each.text or "") for each in found)
        return [[_pair(point.split(",")) for point in text.split()] for text in texts]

    for polygon in root.iterfind(".//{*}Polygon"):
        holes = lines(polygon, "innerBoundaryIs")
        contents.polygons += [[outer, *holes] for outer in lines(polygon, "outerBoundaryIs")]
    contents.tracks += [[line] for line in lines(root, "LineString")]
    for ring in root.iterfind(".//{*}Placemark/{*}LinearRing/.."):
        contents.polygons += [[line] for line in lines(ring, "LinearRing")]
    for track in root.iterfind(".//{*}Track"):
        points = [_pair((each.text or "").split()) for each in track.iterfind("{*}coord")]
        contents.tracks.append([points])


def _add_gpx(root: ElementTree.Element, contents: _Contents) -> None:
    def points(parent: ElementTree.Element, tag: str) -> _Points:
        found = parent.iterfind(f"{{*}}{tag}")
        return [_pair([each.get("lon", ""), each.get("lat", "")]) for each in found]

    for track in root.iterfind("{*}trk"):
        contents.tracks.append([points(each, "trkpt") for each in track.iterfind("{*}trkseg")])
    contents.tracks += [[points(route, "rtept")] for route in root.iterfind("{*}rte")]


def _pair(fields: list[str]) -> tuple[float, float]:
    if not 2 <= len(fields) <= 3:
        raise ValueError(f"'{' '.join(fields)[:60]}' is not a position")
    return float(fields[0]), float(fields[1])
