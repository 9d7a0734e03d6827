"""Gathers all that is shown of a search, so that a map or a report has no sums left to do."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import shapely

from app.flight.maps.orthomosaic import cached_orthomosaic
from app.flight.maps.search_status import SearchStatus
from app.flight.maps.search_text import figures_of, sentences_of, summary_of
from app.flight.maps.searches import Search, opened, positions_of
from app.flight.review.map_data import SearchLayer
from app.flight.store.database import is_flight
from app.geo.coverage import Coverage
from app.geo.shapes import rings_m, rough_rings_m
from app.system.threads.progress import OnProgress
from detector.errors import UserError

_MOST_LIVE_CORNERS, _LIVE_MARGIN_M = 800, 3.0


@dataclass(frozen=True)
class Overview:
    search: Search
    pictures: tuple[Path, ...] = ()
    """The files that show the ground under its map, from the bottom up."""
    layer: SearchLayer | None = None
    """It is None, and there are no figures, while the search is nowhere on the map."""
    figures: Sequence[tuple[str, str]] = ()
    sentences: Sequence[str] = ()

    @classmethod
    def of(
        cls, search: Search, pictures: tuple[Path, ...], live: Sequence[Coverage] = ()
    ) -> "Overview":
        if not (status := SearchStatus.of(search, live)):
            return cls(search, pictures)
        # Live paints its map beside the video, so a long flight's outlines are made rougher there,
        # always in favour of the gaps.
        corners = shapely.get_num_coordinates(status.coverage.searched)
        margin_m = _LIVE_MARGIN_M if live and corners > _MOST_LIVE_CORNERS else 0
        layer = SearchLayer(
            status.origin,
            summary_of(status),
            area_m=rings_m(status.area),
            searched_m=rough_rings_m(status.coverage.searched, -margin_m),
            unsearched_m=rough_rings_m(status.unsearched, margin_m),
            too_coarse_m=rough_rings_m(status.too_coarse, margin_m),
            bands=[(band.least_px, band.label, rings_m(band.ground)) for band in status.bands],
        )
        return cls(search, pictures, layer, figures_of(status), sentences_of(status))


def pictures_of(search: Search, progress: OnProgress) -> tuple[Path, ...]:
    """Returns the base maps of a search's flights, and the orthomosaics that those without one
    have already."""
    base_maps, orthomosaics = [], []
    for folder in filter(is_flight, (Path(each.folder) for each in search.flights)):
        with suppress(UserError), opened(folder) as flight:
            if (base_map := Path(flight.facts.base_map)).is_file():
                base_maps.append(base_map)
            elif path := cached_orthomosaic(flight, positions_of(flight, progress)):
                orthomosaics.append(path)
    return tuple(dict.fromkeys([*base_maps, *orthomosaics]))
