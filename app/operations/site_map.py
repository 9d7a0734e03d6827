"""Reads a site's lines and zones as they lie on the map of one of its flights."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.flight.maps.orthomosaic import ground_picture
from app.flight.review.map_data import MapData, map_data_of
from app.flight.review.review import Review
from app.flight.sites.ground import FlightGround
from app.flight.sites.members import opened_member
from app.flight.sites.placing import corners_on_map
from app.flight.sites.site_store import Site, SiteFlight, read_site
from app.system.threads.progress import Progress
from app.telemetry.wgs84 import LatLon, moved, offset_m
from detector.errors import UserError


@dataclass(frozen=True)
class SiteMap:
    """A site's lines and zones on the map of one of its flights."""

    flight_id: str
    chart: MapData
    pictures: list[Path]
    outlines_m: dict[str, np.ndarray]
    """The corners of each, by its name, in the chart's metres."""
    ground_origin: LatLon

    def on_ground(self, corners_m: np.ndarray) -> np.ndarray:
        """Converts corners on the chart to those that `draw_on_map` takes."""
        return offset_m(*self.ground_origin, *moved(*self.chart.origin, corners_m))


def map_site(site_id: str, flight_id: str, progress: Progress) -> SiteMap | str:
    """Returns the map of one of a site's flights, or else says why there is none. It builds the
    flight's picture of the ground if need be."""
    site = read_site(site_id)
    try:
        return _map_of(site, site.member(flight_id), progress)
    except UserError as error:
        return str(error)


def _map_of(site: Site, member: SiteFlight, progress: Progress) -> SiteMap:
    with opened_member(member) as review:
        ground, chart = FlightGround(review), map_data_of(review, np.zeros(0, int))
        if not (chart and ground.origin and ground.is_located.any()):
            raise UserError(
                f"{member.name} has no positions, so it has no map. Choose another flight, or "
                "press New zone to draw on its picture."
            )
        outlines_m = {}
        for each in site.shapes:
            placement = member.placements.get(each.key)
            copy = review.lines_and_zones.get(placement.edit_id) if placement else None
            if copy and (corners_m := corners_on_map(review, ground, copy)) is not None:
                corners_m = offset_m(*chart.origin, *moved(*ground.origin, corners_m))
                outlines_m[each.shape.name] = corners_m
        own_picture = _picture_of(review, progress)
    pictures, seen_m = [], list(chart.examined_m)
    for other in site.flights:  # the day's other batteries show the rest of the site
        if other.id != member.id and other.started.date() == member.started.date():
            with suppress(UserError), opened_member(other) as review:
                pictures += _picture_of(review, progress)
                if (geolocation := review.positions.geolocation) and geolocation.coverage:
                    seen_m += geolocation.coverage.about(chart.origin).outlines_m
    if seen_m:  # which then sets the map's extent, so that no path need lie across the zones
        chart = replace(MapData.blank(chart.origin), examined_m=seen_m)
    return SiteMap(member.id, chart, pictures + own_picture, outlines_m, ground.origin)


def _picture_of(review: Review, progress: Progress) -> list[Path]:
    report = progress.begin(f"Building the map of {review.flight.facts.name}")
    return list(filter(None, [ground_picture(review.flight, review.positions, report)]))
