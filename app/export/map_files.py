"""Writes GeoJSON, KML and GPX, for GIS tools, globes and handheld receivers."""

import html
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from app.export.colours import Rgb, class_rgb
from app.export.map_style import FIND_COLOUR
from app.export.request import Request
from app.export.search_shapes import Shape, shapes_of
from app.export.spots import Spot
from app.export.tables import rows_in_range
from app.export.xml_text import add_element, xml_text
from app.flight.maps.search_status import SearchStatus
from app.flight.maps.searches import refreshed
from app.flight.review.map_data import MapData, map_data_of
from app.flight.review.review import Review
from app.flight.review.waypoints import Waypoint, waypoint_of
from app.flight.store.spans import clock_text
from app.geo.position import Position, position_fields
from app.system.threads.progress import OnProgress
from app.telemetry.wgs84 import LatLon, moved
from detector.atomic import write_atomically
from detector.errors import UserError

_CIRCLE = np.exp(2j * np.pi * np.arange(33) / 32)


@dataclass(frozen=True)
class _Mark:
    """One sighting, as all three formats describe it."""

    name: str
    """It says if the position is only the aircraft's, since a receiver may show nothing else."""
    description: str
    fields: dict[str, object]
    position: Position | None
    colour: Rgb
    utc: str
    """The time of day, which is empty if the flight's clock is a guess."""

    @property
    def is_confirmed(self) -> bool:
        return self.fields["verdict"] == "confirmed"


@dataclass(frozen=True)
class _Contents:
    marks: Sequence[_Mark]
    paths: Sequence[tuple[str, list[list[LatLon]]]]
    """Each flight's name, and the legs of its path."""
    shapes: Sequence[Shape]

    def notice(self, out: Path) -> str | None:
        """Says which flights have confirmed finds that a team will not see on this file's map."""
        unplaced = Counter(
            each.fields["flight"] for each in self.marks if each.is_confirmed and not each.position
        )
        if not unplaced:
            return None
        counts = ", ".join(f"{count} in {flight}" for flight, count in unplaced.items())
        return f"Some confirmed finds have no position, so {out.name} cannot show them: {counts}."


def write_geojson(reviews: Sequence[Review], request: Request, progress: OnProgress) -> str | None:
    _write_geojson(request.out, contents := _contents(reviews, request, progress))
    return contents.notice(request.out)


def write_kml(reviews: Sequence[Review], request: Request, progress: OnProgress) -> str | None:
    _write_kml(request.out, contents := _contents(reviews, request, progress))
    return contents.notice(request.out)


def write_gpx(reviews: Sequence[Review], request: Request, progress: OnProgress) -> str | None:
    _write_gpx(request.out, contents := _contents(reviews, request, progress))
    return contents.notice(request.out)


def write_search(status: SearchStatus, out: Path) -> str | None:
    """Writes a search's finds, area, coverage and gaps, in the format that the suffix names.
    Returns any notice about the file."""
    check_search_suffix(out)
    write = {".geojson": _write_geojson, ".kml": _write_kml, ".gpx": _write_gpx}[out.suffix.lower()]
    write(out, contents := _Contents(_marks(status.search.finds), [], shapes_of(status)))
    return contents.notice(out)


def check_search_suffix(out: Path) -> None:
    if out.suffix.lower() not in (".geojson", ".kml", ".gpx"):
        raise UserError(f"{out.name} should end in .geojson, .kml or .gpx.")


def _contents(reviews: Sequence[Review], request: Request, progress: OnProgress) -> _Contents:
    paths = [(each.flight.facts.name, _legs(chart)) for each, chart in _charted(reviews, request)]
    waypoints = []
    for review in reviews:
        rows = rows_in_range(review, request)
        if request.only_confirmed:
            rows = rows[review.sightings.having("confirmed")[rows]]
        for row in rows:
            progress(review.sightings.records["first_s"][row] / review.flight.duration_s)
            waypoints.append(waypoint_of(review, row))
    if request.only_confirmed and not waypoints:
        raise UserError(
            "There is no confirmed find to export. Confirm one, or export every sighting.",
            command_hint="Leave out --only-confirmed for that.",
        )
    marks = _marks(waypoints, reviews[0].sightings.classes)
    return _Contents(marks, paths, _search_shapes(reviews, request, progress))


def _search_shapes(
    reviews: Sequence[Review], request: Request, progress: OnProgress
) -> list[Shape]:
    """Returns the shapes of the searches that the flights are in, unless a range is asked for."""
    flights = [each.flight for each in reviews if not request.is_ranged]
    refs = {ref.id: ref for flight in flights if (ref := flight.facts.search)}
    searches = (refreshed(ref, progress, [e.folder for e in flights]) for ref in refs.values())
    statuses = filter(None, map(SearchStatus.of, searches))
    return [shape for status in statuses for shape in shapes_of(status)]


def _write_geojson(out: Path, contents: _Contents) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": mark.position and _geojson_point(mark.position),
            "properties": {"name": mark.name} | mark.fields | _caltopo_style(mark),
        }
        for mark in contents.marks
    ]
    polygons = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [[each[::-1] for each in shape.ring]]},
            "properties": {
                "name": shape.name,
                **shape.fields,
                # CalTopo labels and colours a shape by these.
                "title": shape.name,
                "description": shape.description,
                "stroke": shape.colour,
                "stroke-width": 2,
                "fill": shape.colour,
                "fill-opacity": shape.opacity,
            },
        }
        for shape in contents.shapes
    ]
    collection = {"type": "FeatureCollection", "features": [*features, *polygons]}
    write_atomically(out, json.dumps(collection, ensure_ascii=False, indent=1).encode())


def _write_kml(out: Path, contents: _Contents) -> None:
    document, shapes = Element("Document"), contents.shapes
    add_element(document, "name").text = xml_text(out.stem)
    sightings, radii, paths = (
        add_element(document, "Folder", name=name)
        for name in ("Sightings", "Error radii", "Flight path")
    )
    for mark in contents.marks:
        _add_kml_mark(sightings, radii, mark)
    for name, legs in contents.paths:
        for leg in legs:
            path = add_element(paths, "Placemark", name=name)
            add_element(path, "LineString", tessellate=1, coordinates=_coordinates(leg))
    for name in dict.fromkeys(shape.folder for shape in shapes):
        folder = add_element(document, "Folder", name=name)
        for shape in (each for each in shapes if each.folder == name):
            words = {"name": shape.name, "description": html.escape(shape.description)}
            placemark = add_element(folder, "Placemark", **words)
            _add_kml_style(placemark, bytes.fromhex(shape.colour[1:])[::-1].hex(), shape.opacity)
            _add_kml_fields(placemark, shape.fields)
            _add_kml_polygon(placemark, shape.ring)
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    root.append(document)
    _write_xml(out, root)


def _add_kml_mark(sightings: Element, radii: Element, mark: _Mark) -> None:
    description = html.escape(mark.description)  # a globe shows it as a web page
    placemark = add_element(sightings, "Placemark", name=mark.name, description=description)
    colour = bytes(mark.colour[::-1]).hex()
    add_element(add_element(placemark, "Style"), "IconStyle", color=f"ff{colour}")
    _add_kml_fields(placemark, mark.fields)
    if position := mark.position:
        add_element(placemark, "Point", coordinates=f"{position.lon:.7f},{position.lat:.7f}")
    if position and position.error_m:
        circle = add_element(radii, "Placemark", name=mark.name)
        ring = map(LatLon, *moved(position.lat, position.lon, position.error_m * _CIRCLE))
        _add_kml_style(circle, colour, 0.2)
        _add_kml_polygon(circle, list(ring))


def _add_kml_fields(placemark: Element, fields: dict[str, object]) -> None:
    data = add_element(placemark, "ExtendedData")
    for name, value in fields.items():
        if value is not None:
            add_element(data, "Data", value=value).set("name", name)


def _add_kml_style(placemark: Element, blue_green_red: str, opacity: float) -> None:
    style = add_element(placemark, "Style")
    add_element(style, "LineStyle", color=f"ff{blue_green_red}")
    add_element(style, "PolyStyle", color=f"{round(255 * opacity):02x}{blue_green_red}")


def _add_kml_polygon(placemark: Element, ring: Sequence[LatLon]) -> None:
    boundary = add_element(add_element(placemark, "Polygon"), "outerBoundaryIs")
    add_element(boundary, "LinearRing", coordinates=_coordinates(ring))


def _write_gpx(out: Path, contents: _Contents) -> None:
    """Sightings that have no position are only counted. GPX has no polygons, so each shape is a
    closed track. Finds come first, for a receiver that has no room for every waypoint."""
    namespace = "http://www.topografix.com/GPX/1/1"
    root = Element("gpx", version="1.1", creator="Skytally", xmlns=namespace)
    unplaced = sum(not mark.position for mark in contents.marks)
    left_out = {"desc": f"Left out for having no position: {unplaced}."} if unplaced else {}
    add_element(root, "metadata", name=out.stem, **left_out)
    for mark in sorted(contents.marks, key=lambda each: not each.is_confirmed):
        _add_gpx_waypoint(root, mark)
    for name, legs in contents.paths:
        if legs:
            _add_gpx_track(root, legs, name=name)
    for shape in contents.shapes:
        words = {"name": shape.name, "desc": shape.description, "type": shape.fields["kind"]}
        _add_gpx_track(root, [shape.ring], **words)
    _write_xml(out, root)


def _add_gpx_waypoint(root: Element, mark: _Mark) -> None:
    if position := mark.position:
        when = {"time": mark.utc} if mark.utc else {}
        # A handheld shows little but the name and the symbol.
        words = {
            "name": mark.name + ("" if mark.is_confirmed else "?"),
            "cmt": position.text(),
            "desc": mark.description,
            "sym": "Flag, Red" if mark.is_confirmed else "Flag, Blue",
        }
        point = add_element(root, "wpt", **when, **words, type=mark.fields["class"])
        point.attrib |= {"lat": f"{position.lat:.7f}", "lon": f"{position.lon:.7f}"}


def _add_gpx_track(root: Element, legs: Sequence[Sequence[LatLon]], **words: object) -> None:
    track = add_element(root, "trk", **words)
    for leg in legs:
        segment = add_element(track, "trkseg")
        for lat, lon in leg:
            SubElement(segment, "trkpt", lat=f"{lat:.7f}", lon=f"{lon:.7f}")


def _charted(reviews: Sequence[Review], request: Request) -> list[tuple[Review, MapData | None]]:
    span = request.from_s, request.to_s
    charts = [map_data_of(each, rows_in_range(each, request), span) for each in reviews]
    if not any(charts):
        raise UserError(
            f"{reviews[0].flight.facts.name} has no GPS positions to put on a map. Attach the "
            "card's video and SRT, or a flight log, with Telemetry.",
            command_hint="`skytally telemetry` does that too.",
        )
    return list(zip(reviews, charts, strict=True))


def _marks(waypoints: Sequence[Waypoint], first_classes: Sequence[str] = ()) -> list[_Mark]:
    """Each flight numbers its own sightings, and a handheld keeps one point of each name. So a
    name that two share gets its flight's too, and a count if the flights share theirs."""
    uses, given, marks = Counter(each.name for each in waypoints), Counter[str](), []
    classes = list(dict.fromkeys([*first_classes, *(each.class_name for each in waypoints)]))
    for each in waypoints:
        name = f"{each.name} of {each.flight}" if uses[each.name] > 1 else each.name
        given[name] += 1
        colour = class_rgb(classes.index(each.class_name), classes)
        marks.append(_mark(each, f"{name} ({given[name]})" if given[name] > 1 else name, colour))
    return marks


def _mark(waypoint: Waypoint, name: str, colour: Rgb) -> _Mark:
    position, clock = waypoint.position, waypoint.clock
    fields = {
        "flight": waypoint.flight,
        "sighting": waypoint.number,
        "class": waypoint.class_name,
        "score": round(waypoint.score, 3),
        "verdict": waypoint.verdict,
        "note": waypoint.note,
        "time_s": waypoint.time_s,
        "clock": clock and clock.isoformat("T", "seconds"),
    }
    origin = f"score {waypoint.score:.0%}" if waypoint.score else "marked by the operator"
    sentences = [
        f"{waypoint.class_name}, {waypoint.verdict}, {origin}.",
        f"Seen at {clock_text(waypoint.time_s)} of {waypoint.flight}.",
        f"{position.text()}." if position else "No position.",
        waypoint.assumptions,
        waypoint.note,
    ]
    return _Mark(
        Spot(position, name).title,
        " ".join(filter(None, sentences)),
        fields | position_fields(position),
        position,
        colour,
        f"{clock.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if clock else "",
    )


def _caltopo_style(mark: _Mark) -> dict[str, object]:
    """Returns the properties by which CalTopo labels and colours a marker. Confirmed finds are
    red, and the rest have their class's colour."""
    class_colour = f"#{bytes(mark.colour).hex().upper()}"
    return {
        "title": mark.name,
        "description": mark.description,
        "marker-color": FIND_COLOUR if mark.is_confirmed else class_colour,
        "marker-symbol": "point",
    }


def _geojson_point(position: Position) -> dict[str, object]:
    return {"type": "Point", "coordinates": [position.lon, position.lat]}


def _legs(chart: MapData | None) -> list[list[LatLon]]:
    return [chart.lat_lon(leg_m) for leg_m in chart.legs_m if len(leg_m) > 1] if chart else []


def _coordinates(points: Sequence[LatLon]) -> str:
    return " ".join(f"{lon:.7f},{lat:.7f}" for lat, lon in points)


def _write_xml(out: Path, root: Element) -> None:
    indent(root)
    write_atomically(out, tostring(root, "utf-8", xml_declaration=True))
