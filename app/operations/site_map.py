"""Reads a site's lines and zones as they lie on the map of one of its flights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.flight.maps.orthomosaic import ground_picture
from app.flight.review.map_data import MapData, map_data_of
from app.flight.sites.ground import FlightGround
from app.flight.sites.members import opened_member
from app.flight.sites.placing import corners_on_map
from app.flight.sites.site_store import SiteShape, read_site
from app.system.threads.progress import Progress
from app.telemetry.wgs84 import LatLon, moved, offset_m


@dataclass(frozen=True)
class SiteMap:
    """A site's lines and zones on the map of one of its flights."""

    flight_id: str
    chart: MapData
    pictures: list[Path]
    outlines_m: list[tuple[SiteShape, np.ndarray]]
    """Each one's corners in the chart's metres."""
    ground_origin: LatLon

    def on_ground(self, corners_m: np.ndarray) -> np.ndarray:
        """Converts corners on the chart to those that `draw_on_map` takes."""
        return offset_m(*self.ground_origin, *moved(*self.chart.origin, corners_m))


def map_site(site_id: str, flight_id: str, progress: Progress) -> SiteMap | None:
    """Returns the map of one of a site's flights, or None if that has no positions. It builds the
    flight's picture of the ground if need be."""
    site = read_site(site_id)
    if not (member := site.flight(flight_id)):
        return None
    with opened_member(member) as review:
        ground, chart = FlightGround(review), map_data_of(review, np.zeros(0, int))
        if not (chart and ground.origin and ground.is_located.any()):
            return None
        outlines_m = []
        for each in site.shapes:
            placement = member.placements.get(each.key)
            copy = review.lines_and_zones.get(placement.edit_id) if placement else None
            if copy and (corners_m := corners_on_map(review, ground, copy)) is not None:
                corners_m = offset_m(*chart.origin, *moved(*ground.origin, corners_m))
                outlines_m.append((each, corners_m))
        report = progress.begin(f"Building the map of {member.name}")
        picture = ground_picture(review.flight, review.positions, report)
    return SiteMap(flight_id, chart, [picture] if picture else [], outlines_m, ground.origin)
