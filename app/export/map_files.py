"""Writes GeoJSON, KML and GPX, for GIS tools, globes and handheld receivers."""

import html
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from app.export.colours import class_rgb
from app.export.request import Request
from app.export.tables import rows_in_range
from app.flight.review.map_data import MapData, map_data_of
from app.flight.review.remarks import method_text
from app.flight.review.review import Review
from app.flight.store.spans import clock_text
from app.geo.position import Position, position_fields
from app.system.threads.progress import OnProgress
from app.telemetry.wgs84 import LatLon, moved
from detector.atomic import write_atomically
from detector.errors import UserError

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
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
            "properties": {"name": mark.name} | mark.fields,
        }
        for review, _ in _charted(reviews, request)
        for mark in _marks(review, request, progress)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    write_atomically(request.out, json.dumps(collection, ensure_ascii=False, indent=1).encode())


def write_kml(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add(root, "Document", name=request.out.stem)
    sightings, radii, paths = (
        _add(document, "Folder", name=name) for name in ("Sightings", "Error radii", "Flight path")
    )
    for review, chart in _charted(reviews, request):
        for mark in _marks(review, request, progress):
            # A globe shows a description as a web page.
            placemark = _add(
                sightings, "Placemark", name=mark.name, description=html.escape(mark.description)
            )
            colour = bytes(class_rgb(mark.class_id)[::-1]).hex()
            _add(_add(placemark, "Style"), "IconStyle", color=f"ff{colour}")
            data = _add(placemark, "ExtendedData")
            for name, value in mark.fields.items():
                if value is not None:
                    _add(data, "Data", value=value).set("name", name)
            if position := mark.position:
                _add(placemark, "Point", coordinates=f"{position.lon:.7f},{position.lat:.7f}")
            if position and position.error_m:
                circle = _add(radii, "Placemark", name=mark.name)
                _add(style := _add(circle, "Style"), "LineStyle", color=f"ff{colour}")
                _add(style, "PolyStyle", color=f"33{colour}")
                ring = map(LatLon, *moved(position.lat, position.lon, position.error_m * _CIRCLE))
                boundary = _add(_add(circle, "Polygon"), "outerBoundaryIs")
                _add(boundary, "LinearRing", coordinates=_coordinates(list(ring)))
        for leg in _legs(chart):
            path = _add(paths, "Placemark", name=review.flight.facts.name)
            _add(path, "LineString", tessellate=1, coordinates=_coordinates(leg))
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
    _add(root, "metadata", name=request.out.stem, **left_out)
    for mark in marks:
        if position := mark.position:
            when = {"time": mark.utc} if mark.utc else {}
            words = {"name": mark.name, "cmt": position.text(), "desc": mark.description}
            point = _add(root, "wpt", **when, **words, type=mark.fields["class"])
            point.attrib |= {"lat": f"{position.lat:.7f}", "lon": f"{position.lon:.7f}"}
    for review, chart in charted:
        if legs := _legs(chart):
            track = _add(root, "trk", name=review.flight.facts.name)
            for leg in legs:
                segment = _add(track, "trkseg")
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
        sentences = [
            f"{name}, {decision.standing}, score {record['score']:.0%}.",
            f"Seen at {clock_text(time_s)} of {facts.name}.",
            f"{position.text()}." if position else "No position.",
            method_text(review.flight.facts.setup) if position and position.error_m else "",
            decision.note,
        ]
        whose = "AIRCRAFT at " if position and position.no_position_reason else ""
        yield _Mark(
            f"{whose}#{sightings.number(row)} {name}",
            " ".join(filter(None, sentences)),
            fields | position_fields(position),
            position,
            int(record["class_id"]),
            f"{clock.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if clock else "",
        )


def _geojson_point(position: Position) -> dict[str, object]:
    return {"type": "Point", "coordinates": [position.lon, position.lat]}


def _legs(chart: MapData | None) -> list[list[LatLon]]:
    return [chart.lat_lon(leg_m) for leg_m in chart.legs_m if len(leg_m) > 1] if chart else []


def _coordinates(points: Sequence[LatLon]) -> str:
    return " ".join(f"{lon:.7f},{lat:.7f}" for lat, lon in points)


def _add(parent: Element, tag: str, /, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = _NOT_XML.sub("\ufffd", str(value))
    return element


def _write_xml(request: Request, root: Element) -> None:
    indent(root)
    write_atomically(request.out, tostring(root, "utf-8", xml_declaration=True))
