"""Gives a report its map, and what it says of the ground that was seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.export.map_picture import map_picture
from app.flight.maps.orthomosaic import ground_picture
from app.flight.maps.overview import Overview, pictures_of
from app.flight.maps.searches import Search, new_ref, refreshed, searched_flight, with_flights
from app.flight.review.map_data import map_data_of
from app.flight.review.review import Review
from app.flight.review.waypoints import Waypoint
from app.flight.store.spans import Span
from app.geo.coordinates import decimal_degrees
from app.system.threads.progress import OnProgress
from detector.errors import UserError
from detector.images import encoded


@dataclass(frozen=True)
class ReportMap:
    jpeg: bytes
    """The map with its legend and scale."""
    caption: str
    search_name: str
    """The search that the figures are of. It is empty if they are of this flight alone."""
    figures: Sequence[tuple[str, str]]
    """The rows of a table, each a label and a value."""
    sentences: Sequence[str]
    """What must be printed with the figures."""
    other_finds: Sequence[Waypoint]
    """The confirmed finds of the search's other flights, which the map does not show."""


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
    in_search = overview if flight.facts.search else None
    chart = chart.with_search(in_search.layer if in_search else None)
    pictures = in_search.pictures if in_search else [own_picture] if own_picture else []
    try:
        pixels = map_picture(chart, pictures, blur_ground=blur_people)
    except UserError:  # a base map that can no longer be read must not cost the report
        pixels, pictures = map_picture(chart, []), []
    middle = decimal_degrees(*chart.lat_lon(np.array([chart.extent_m()[0]]))[0])
    caption = f"Centred on {middle} (WGS 84). A circle is a position's error."
    if pictures and not flight.facts.base_map:
        caption += " The ground is pieced together from the aircraft's own pictures."
    members = in_search.search.flights if in_search else ()
    return ReportMap(
        encoded(pixels, "JPEG", quality=88, subsampling=0),
        caption,
        in_search.search.ref.name if in_search else "",
        overview.figures if overview else (),
        overview.sentences if overview else (),
        [find for each in members if each.id != flight.facts.id for find in each.finds],
    )


def _overview(review: Review, progress: OnProgress) -> Overview | None:
    """Returns the flight's search, or else the flight as a search of its own if it looked for
    people. The report's threshold counts, which need not be the stored one."""
    flight = review.flight
    entry = searched_flight(flight, review.positions, review.box_filter)
    if ref := flight.facts.search:
        search = with_flights(refreshed(ref, progress, [flight.folder]), [entry], [])
        return Overview.of(search, pictures_of(search, progress))
    alone = Search(ref=new_ref(flight.facts.name), flights=(entry,))
    return Overview.of(alone, ()) if entry.finds_people else None
