"""Adds up a search's flights: the ground seen and how closely, the gaps, and the odds of a find."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

import shapely
from shapely import MultiPolygon, Polygon

from app.flight.maps.searches import Search, SearchedFlight
from app.geo.coverage import LEVELS_PX, Coverage
from app.geo.shapes import NO_GROUND, in_metres, polygons_of, union_of
from app.telemetry.wgs84 import LatLon
from detector.verification.calibration import Recall

_LEAST_GAP_M2 = 0.25  # nobody fits in less
_LEAST_LABELLED = 30  # people; the recall of fewer says too little


class Band(NamedTuple):
    """The ground on which a person would at best have had some range of lengths in pixels."""

    least_px: int
    below_px: int | None
    ground: MultiPolygon

    @property
    def label(self) -> str:
        upto = f"to {self.below_px} pixels" if self.below_px else "pixels or more"
        return f"{self.least_px} {upto}"


@dataclass(frozen=True)
class SearchStatus:
    """Where a search stands. Its shapes are in metres from `origin`."""

    search: Search
    origin: LatLon
    live: Sequence[Coverage] = ()
    """What flights that are still in the air have covered. It adds no probability."""

    @classmethod
    def of(cls, search: Search, live: Sequence[Coverage] = ()) -> "SearchStatus | None":
        """Returns None for a search that is nowhere yet, with no area, coverage or placed find."""
        if search.area:
            lon, lat = shapely.get_coordinates(shapely.from_wkt(search.area))[0].tolist()
            return cls(search, LatLon(lat, lon), live)
        packed = next((each.coverage for each in search.flights if each.coverage), None)
        first = Coverage.unpacked(packed) if packed else next(iter(live), None)
        if first:
            return cls(search, first.origin, live)
        placed = next((find.position for find in search.finds if find.position), None)
        return cls(search, LatLon(placed.lat, placed.lon), live) if placed else None

    @cached_property
    def area(self) -> MultiPolygon:
        wkt = self.search.area
        return in_metres(shapely.from_wkt(wkt), self.origin) if wkt else NO_GROUND

    @cached_property
    def by_flight(self) -> list[tuple[SearchedFlight, Coverage]]:
        """Each flight's coverage. One that did not look for people has seen nothing."""
        pairs = []
        for flight in self.search.flights:
            coverage = Coverage(self.origin)
            if flight.coverage:
                own = Coverage.unpacked(flight.coverage).about(self.origin)
                coverage = own if flight.finds_people else own.unseen
            pairs.append((flight, coverage))
        return pairs

    @cached_property
    def coverage(self) -> Coverage:
        """What all the flights cover together, inside the area and outside it."""
        parts = [coverage for _, coverage in self.by_flight] + list(self.live)
        return reduce(or_, parts, Coverage(self.origin))

    @cached_property
    def seen(self) -> MultiPolygon:
        return self.inside(self.coverage.seen)

    @cached_property
    def bands(self) -> list[Band]:
        """The seen ground, divided by its closest look."""
        levels = [*map(self.inside, self.coverage.levels[1:]), NO_GROUND]
        edges_px = [*LEVELS_PX[1:], None]
        bands = [
            Band(least_px, edges_px[index + 1], _without_dust(levels[index] - levels[index + 1]))
            for index, least_px in enumerate(LEVELS_PX[1:])
        ]
        return [band for band in bands if band.ground]

    @cached_property
    def unsearched(self) -> MultiPolygon:
        return _without_dust(self.area - self.coverage.searched)

    @cached_property
    def too_coarse(self) -> MultiPolygon:
        """The ground that was searched, but never closely enough to find a person."""
        return _without_dust(self.inside(self.coverage.searched) - self.coverage.seen)

    @cached_property
    def gaps(self) -> list[Polygon]:
        """The pieces of the area that have not been seen, largest first."""
        pieces = polygons_of(_without_dust(self.area - self.coverage.seen))
        return sorted(pieces, key=lambda piece: -piece.area)

    @cached_property
    def probability(self) -> float | None:
        """The chance that the model found a person in the open, at a random spot in the area or,
        without one, in the seen ground. It is None if no flight's model has been measured.

        Each spot gets the recall of its one best look. Further looks add nothing, since whatever
        made the model miss a person once is likely to do so again.
        """
        looks = [
            (recall, self.inside(ground))
            for flight, coverage in self.by_flight
            for least_px, ground in zip(LEVELS_PX[1:], coverage.levels[1:], strict=True)
            if ground and (recall := _recall_at(flight.recall, least_px)) is not None
        ]
        if not looks:
            return None
        counted, found_m2 = NO_GROUND, 0.0
        for recall, ground in sorted(looks, key=lambda look: -look[0]):
            before_m2, counted = counted.area, union_of([counted, ground])
            found_m2 += recall * (counted.area - before_m2)
        return found_m2 / (self.area or self.seen).area

    def inside(self, ground: MultiPolygon) -> MultiPolygon:
        """Returns the part of some ground that lies in the area, or all of it if there is none."""
        return MultiPolygon(polygons_of(ground & self.area)) if self.area else ground


def _recall_at(measured: tuple[Recall, ...], length_px: int) -> float | None:
    """Returns the recall at that length, or at the nearest shorter one that is well measured."""
    usable = [e for e in measured if e.least_px <= length_px and e.labelled >= _LEAST_LABELLED]
    return usable[-1].found / usable[-1].labelled if usable else None


def _without_dust(shape: shapely.Geometry) -> MultiPolygon:
    return MultiPolygon([each for each in polygons_of(shape) if each.area >= _LEAST_GAP_M2])
