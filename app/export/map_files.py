"""Writes GeoJSON, KML and GPX, for GIS tools, globes and handheld receivers."""

import html
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from app.export.colours import class_rgb
from app.export.request import Request
from app.export.spots import spot_of
from app.export.tables import rows_in_range
from app.export.xml_text import add_element
from app.flight.review.map_data import MapData, map_data_of
from app.flight.review.remarks import method_text
from app.flight.review.review import Review
from app.flight.store.spans import clock_text
from app.geo.position import Position, position_fields
from app.system.threads.progress import OnProgress
from app.telemetry.wgs84 import LatLon, moved
from detector.atomic import write_atomically
from detector.errors import UserError

_CONFIRMED_COLOUR = "#FF0000"
_CIRCLE = np.exp(2j * np.pi * np.arange(33) / 32)


@dataclass(frozen=True)
class _Mark:
    """One sighting, as all three formats describe it."""

    name: str
    """It says if the position is only the aircraft's, since a receiver may show nothing else."""
    description: str
    fields: dict[str, object]
    position: Position | None
    class_id: int
    utc: str
    """The time of day, which is empty if the flight's clock is a guess."""


def write_geojson(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": mark.position and _geojson_point(mark.position),
            "properties": {"name": mark.name} | mark.fields | _caltopo_style(mark),
        }
        for review, _ in _charted(reviews, request)
        for mark in _marks(review, request, progress)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    write_atomically(request.out, json.dumps(collection, ensure_ascii=False, indent=1).encode())


def write_kml(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = add_element(root, "Document", name=request.out.stem)
    sightings, radii, paths = (
        add_element(document, "Folder", name=name)
        for name in ("Sightings", "Error radii", "Flight path")
    )
    for review, chart in _charted(reviews, request):
        for mark in _marks(review, request, progress):
            # A globe shows a description as a web page.
            placemark = add_element(
                sightings, "Placemark", name=mark.name, description=html.escape(mark.description)
            )
            colour = bytes(class_rgb(mark.class_id)[::-1]).hex()
            add_element(add_element(placemark, "Style"), "IconStyle", color=f"ff{colour}")
            data = add_element(placemark, "ExtendedData")
            for name, value in mark.fields.items():
                if value is not None:
                    add_element(data, "Data", value=value).set("name", name)
            if position := mark.position:
                add_element(
                    placemark, "Point", coordinates=f"{position.lon:.7f},{position.lat:.7f}"
                )
            if position and position.error_m:
                circle = add_element(radii, "Placemark", name=mark.name)
                add_element(style := add_element(circle, "Style"), "LineStyle", color=f"ff{colour}")
                add_element(style, "PolyStyle", color=f"33{colour}")
                ring = map(LatLon, *moved(position.lat, position.lon, position.error_m * _CIRCLE))
                boundary = add_element(add_element(circle, "Polygon"), "outerBoundaryIs")
                add_element(boundary, "LinearRing", coordinates=_coordinates(list(ring)))
        for leg in _legs(chart):
            path = add_element(paths, "Placemark", name=review.flight.facts.name)
            add_element(path, "LineString", tessellate=1, coordinates=_coordinates(leg))
    _write_xml(request, root)


def write_gpx(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    """Writes waypoints and tracks. Sightings that have no position are only counted."""
    root = Element(
        "gpx", version="1.1", creator="Skytally", xmlns="http://www.topografix.com/GPX/1/1"
    )
    charted = _charted(reviews, request)
    marks = [mark for review, _ in charted for mark in _marks(review, request, progress)]
    unplaced = sum(not mark.position for mark in marks)
    left_out = {"desc": f"Left out for having no position: {unplaced}."} if unplaced else {}
    add_element(root, "metadata", name=request.out.stem, **left_out)
    for mark in marks:
        if position := mark.position:
            when = {"time": mark.utc} if mark.utc else {}
            words = {"name": mark.name, "cmt": position.text(), "desc": mark.description}
            point = add_element(root, "wpt", **when, **words, type=mark.fields["class"])
            point.attrib |= {"lat": f"{position.lat:.7f}", "lon": f"{position.lon:.7f}"}
    for review, chart in charted:
        if legs := _legs(chart):
            track = add_element(root, "trk", name=review.flight.facts.name)
            for leg in legs:
                segment = add_element(track, "trkseg")
                for lat, lon in leg:
                    SubElement(segment, "trkpt", lat=f"{lat:.7f}", lon=f"{lon:.7f}")
    _write_xml(request, root)


def _charted(reviews: Sequence[Review], request: Request) -> list[tuple[Review, MapData | None]]:
    span = request.from_s, request.to_s
    charts = [map_data_of(each, rows_in_range(each, request), span) for each in reviews]
    if not any(charts):
        raise UserError(
            f"{reviews[0].flight.facts.name} has no GPS positions to put on a map. Attach the "
            "card's video and SRT, or a flight log: with Telemetry, or `skytally telemetry`."
        )
    return list(zip(reviews, charts, strict=True))


def _marks(review: Review, request: Request, progress: OnProgress) -> Iterator[_Mark]:
    facts, sightings = review.flight.facts, review.sightings
    for row in rows_in_range(review, request):
        record, position = sightings.records[row], review.position(row)
        progress(record["first_s"] / review.flight.duration_s)
        decision, name = sightings.decision(row), sightings.class_name(row)
        time_s = position.time_s if position else round(float(record["best_s"]), 3)
        clock = None if facts.clock_guessed else facts.clock(time_s)
        fields = {
            "flight": facts.name,
            "sighting": sightings.number(row),
            "class": name,
            "score": round(float(record["score"]), 3),
            "verdict": decision.standing,
            "note": decision.note,
            "time_s": time_s,
            "clock": clock and clock.isoformat("T", "seconds"),
        }
        origin = f"score {record['score']:.0%}" if record["score"] else "marked by the operator"
        sentences = [
            f"{name}, {decision.standing}, {origin}.",
            f"Seen at {clock_text(time_s)} of {facts.name}.",
            f"{position.text()}." if position else "No position.",
            method_text(review.flight.facts.setup) if position and position.error_m else "",
            decision.note,
        ]
        yield _Mark(
            spot_of(review, row).title,
            " ".join(filter(None, sentences)),
            fields | position_fields(position),
            position,
            int(record["class_id"]),
            f"{clock.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if clock else "",
        )


def _caltopo_style(mark: _Mark) -> dict[str, object]:
    """Returns the properties by which CalTopo labels and colours a marker. Confirmed finds are
    red, and the rest have their class's colour."""
    class_colour = f"#{bytes(class_rgb(mark.class_id)).hex().upper()}"
    is_confirmed = mark.fields["verdict"] == "confirmed"
    return {
        "title": mark.name,
        "description": mark.description,
        "marker-color": _CONFIRMED_COLOUR if is_confirmed else class_colour,
        "marker-symbol": "point",
    }


def _geojson_point(position: Position) -> dict[str, object]:
    return {"type": "Point", "coordinates": [position.lon, position.lat]}


def _legs(chart: MapData | None) -> list[list[LatLon]]:
    return [chart.lat_lon(leg_m) for leg_m in chart.legs_m if len(leg_m) > 1] if chart else []


def _coordinates(points: Sequence[LatLon]) -> str:
    return " ".join(f"{lon:.7f},{lat:.7f}" for lat, lon in points)


def _write_xml(request: Request, root: Element) -> None:
    indent(root)
    write_atomically(request.out, tostring(root, "utf-8", xml_declaration=True))
