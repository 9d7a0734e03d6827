"""Puts where a search stands into words, for the window, the command line and the report."""

import math
from pathlib import Path

from shapely import Polygon

from app.flight.maps.search_status import SearchStatus
from app.flight.maps.searches import SearchedFlight
from app.flight.review.waypoints import Waypoint
from app.flight.store.database import is_flight
from app.geo.coordinates import USUAL_FORM, decimal_degrees
from app.geo.coverage import Coverage
from app.geo.resolution import LEAST_PX
from app.geo.shapes import M2_PER_HECTARE, in_degrees
from app.telemetry.wgs84 import LatLon

NOT_CLEARED = (
    "Seen is not cleared. Trees, roofs, shadow and slopes hide people, and the model misses some "
    "who are in plain view, so somebody may be in ground that was seen."
)
_METHOD = (
    f"Ground is seen where the detector searched a picture in which a person had at least "
    f"{LEAST_PX} pixels. The edge of each picture, as wide as its position error, does not count."
)
_PROBABILITY = (
    "The probability ignores cover. It comes from how often the model found people of that size in "
    "test pictures of towns, and looking again at the same size does not raise it."
)
_IN_THE_AIR = "What Live has seen is kept, and adds to the probability, only once it is recorded."
_NO_PROBABILITY = (
    "There is no probability of detection, because how often this model finds people at this "
    "threshold has not been measured."
)


def hectares_text(area_m2: float) -> str:
    if 0 < area_m2 < M2_PER_HECTARE / 100:
        return f"{math.ceil(area_m2)} m²"
    return f"{area_m2 / M2_PER_HECTARE:,.2f} ha"


def figures_of(status: SearchStatus) -> list[tuple[str, str]]:
    """Returns the rows of a table, each a label and a value."""
    rows = []
    if status.area:
        rows += [("Search area", hectares_text(status.area.area)), ("Seen", seen_text(status))]
    else:
        rows.append(("Seen", hectares_text(status.seen.area)))
    rows += [(f"Seen at {band.label}", hectares_text(band.ground.area)) for band in status.bands]
    if status.too_coarse:
        rows.append(("Searched, but too coarsely", hectares_text(status.too_coarse.area)))
    if status.area:
        gaps_m2 = sum(gap.area for gap in status.gaps)
        rows.append((f"Gaps ({len(status.gaps)})", hectares_text(gaps_m2)))
    if status.probability is not None:
        where = "whole area" if status.area else "seen ground"
        # It is rounded down, since too high a figure is the one that ends a search too soon.
        percent = 5 * math.floor(20 * status.probability)
        value = f"about {percent}%" if percent else "under 5%"
        rows.append((f"Probability of detection, {where}", value))
    return rows


def seen_text(status: SearchStatus) -> str:
    """Returns how much of the area has been seen. That is never 100% while there is a gap."""
    percent = min(math.floor(100 * status.seen.area / status.area.area), 99) if status.gaps else 100
    return f"{hectares_text(status.seen.area)} ({percent}%)"


def summary_of(status: SearchStatus) -> str:
    """Returns a line for the top of a map."""
    if not status.area:
        return f"Seen {hectares_text(status.seen.area)}"
    return f"Seen {seen_text(status)} of {hectares_text(status.area.area)}"


def sentences_of(status: SearchStatus) -> list[str]:
    """Returns what must be read with the figures."""
    sentences = [NOT_CLEARED]
    if status.gaps:
        largest = status.gaps[0]
        spot = decimal_degrees(*spot_in(largest, status.origin))
        sentences.append(f"The largest gap is {hectares_text(largest.area)}, and includes {spot}.")
    elif not status.area:
        sentences.append("No search area is set, so the gaps are not known.")
    sentences.append(_METHOD)
    if status.probability is not None:
        sentences.append(_PROBABILITY)
    elif any(coverage.seen for _, coverage in status.by_flight):
        sentences.append(_NO_PROBABILITY)
    if status.live:
        sentences.append(_IN_THE_AIR)
    names = [each.name for each in status.search.flights]
    for flight, coverage in status.by_flight:
        when = f" of {flight.started:%Y-%m-%d %H:%M}" if names.count(flight.name) > 1 else ""
        if remark := _remark(flight, coverage, status):
            sentences.append(f"{flight.name}{when} {remark}.")
    return sentences


def find_title(find: Waypoint) -> str:
    when = f", seen at {find.clock:%H:%M:%S}" if find.clock else ""
    return f"{find.name} of {find.flight}{when}"


def find_place(find: Waypoint, form: str = USUAL_FORM) -> str:
    return find.position.text(form) if find.position else "No position"


def spot_in(shape: Polygon, origin: LatLon) -> LatLon:
    """Returns a position inside a shape, which its middle need not be."""
    point = in_degrees(shape.representative_point(), origin)
    return LatLon(round(point.y, 7), round(point.x, 7))


def _remark(flight: SearchedFlight, coverage: Coverage, status: SearchStatus) -> str:
    """Says why a flight adds less than the operator may expect, or that it has gone."""
    if flight.is_recording:
        return "is being recorded"
    if not flight.is_examined:
        return "adds nothing until it has been examined"
    if not coverage.searched:
        return "adds nothing, since where its camera looked is not known well enough: see Telemetry"
    if not flight.finds_people:
        return "adds nothing, since its model has no class for people or that class is hidden"
    if not coverage.seen:
        return f"adds nothing, since a person had under {LEAST_PX} pixels: fly lower or zoom in"
    if not status.inside(coverage.seen):
        return "saw nothing of the search area"
    if status.probability is not None and not flight.recall:
        return "adds no probability, since its model has not been measured at that threshold"
    if not is_flight(Path(flight.folder)):
        return "has been deleted or moved, and the ground that it saw still counts"
    return ""
