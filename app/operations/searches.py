"""Sets up searches, puts flights into them, and says where they stand."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from msgspec.structs import replace

from app.export.map_files import write_search
from app.flight.maps.orthomosaic import ground_picture
from app.flight.maps.overview import Overview, pictures_of
from app.flight.maps.search_status import SearchStatus
from app.flight.maps.searches import (
    SEARCHES,
    Search,
    all_searches,
    area_text,
    change_search,
    new_ref,
    opened,
    positions_of,
    read_search,
    refreshed,
    searched_flight,
    with_flights,
)
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight, SearchRef
from app.geo.area_files import area_inside, read_area
from app.geo.coverage import Coverage
from app.system.threads.progress import Progress
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError
from detector.labels.text import tidy


class SearchFile(NamedTuple):
    path: Path
    notice: str | None
    """What the operator should know before handing the file over."""


def find_search(name: str) -> SearchRef | None:
    wanted = tidy(name).casefold()
    return next((e.ref for e in all_searches() if e.ref.name.casefold() == wanted), None)


def latest_search() -> SearchRef | None:
    """Returns the search with the newest flight or, if none has a flight, the last by name."""

    def last_flown_s(search: Search) -> float:
        return max((each.started.timestamp() for each in search.flights), default=-math.inf)

    searches = sorted(all_searches(), key=last_flown_s)
    return searches[-1].ref if searches else None


def search_beneath(path: Sequence[LatLon], preferred: SearchRef | None) -> SearchRef | None:
    """Returns the search that a flight with this path most likely belongs to. That is one whose
    area it flew over, and `preferred` if that is among them or there is none."""
    flown = shapely.MultiPoint([(lon, lat) for lat, lon in path]).convex_hull
    refs = [e.ref for e in all_searches() if e.area and shapely.from_wkt(e.area).intersects(flown)]
    if preferred and preferred.id in {each.id for each in refs}:
        return preferred
    return refs[-1] if refs else preferred


def create_search(name: str) -> SearchRef:
    return change_search(new_ref(_free_name(name)), lambda search: search).ref


def rename_search(ref: SearchRef, name: str) -> SearchRef:
    renamed = SearchRef(ref.id, _free_name(name, ref))
    _set_search(change_search(ref, lambda search: replace(search, ref=renamed)), renamed)
    return renamed


def delete_search(ref: SearchRef, progress: Progress) -> None:
    """Deletes the area and the record of what was seen. The flights themselves are kept."""
    _set_search(refreshed(ref, progress.begin(f"Deleting {ref.name}")), None)
    SEARCHES.delete(ref.id)


def import_area(ref: SearchRef, path: Path) -> str:
    """Replaces a search's area with the one in a file. Returns a note on what was left out."""
    area, note = read_area(path)
    _set_area(ref, area)
    return note


def draw_area(ref: SearchRef, origin: LatLon, corners_m: np.ndarray) -> None:
    """Replaces a search's area with the ground inside some corners on the map."""
    _set_area(ref, area_inside([[corners_m]], origin, "That outline"))


def add_flight(ref: SearchRef, folder: Path, progress: Progress) -> None:
    """Puts a flight into a search, which takes it out of any other. It may still be recording."""
    with opened(folder) as flight:
        before = flight.facts.search
        flight.change(search=read_search(ref).ref)
        if before and before.id != ref.id:
            change_search(before, lambda search: with_flights(search, [], [flight.facts.id]))
        _store_coverage(flight, progress)


def take_out_flight(ref: SearchRef, flight_id: str) -> None:
    """Takes a flight out of a search, even one that has been deleted."""
    search = read_search(ref)
    leaving = tuple(each for each in search.flights if each.id == flight_id)
    _set_search(replace(search, flights=leaving), None)
    change_search(ref, lambda search: with_flights(search, [], [flight_id]))


def keep_coverage(folder: Path) -> None:
    """Brings a flight's search up to date with it, before the flight is deleted."""
    with suppress(UserError), opened(folder) as flight:
        _store_coverage(flight, Progress())


def search_overview(
    ref: SearchRef, also: Sequence[Path], live: Sequence[Coverage], progress: Progress
) -> Overview:
    """Brings a search up to date with its flights, which include any of `also` that name it."""
    report = progress.begin(f"Adding up {ref.name}")
    search = refreshed(ref, report, also)
    return Overview.of(search, pictures_of(search, report), live)


def build_ground_picture(folder: Path, progress: Progress) -> Path | None:
    """Returns the picture to show under a flight's map, and builds it if need be."""
    with Flight(folder) as flight:
        report = progress.begin(f"Building the map of {flight.facts.name}")
        return ground_picture(flight, positions_of(flight, report), report)


def export_search(ref: SearchRef, out: Path, progress: Progress) -> SearchFile:
    """Writes a search's finds, area, coverage and gaps in the map format that the suffix names."""
    status = SearchStatus.of(refreshed(ref, progress.begin(f"Exporting {out.name}")))
    if not status:
        raise UserError(f"{ref.name} has no area and no coverage yet. Add an area or a flight.")
    return SearchFile(out, write_search(status, out))


def _free_name(name: str, own: SearchRef | None = None) -> str:
    others = [each.ref for each in all_searches() if not (own and own.id == each.ref.id)]
    return SEARCHES.free_name(name, [each.name for each in others])


def _set_area(ref: SearchRef, area: shapely.Geometry) -> None:
    change_search(ref, lambda search: replace(search, area=area_text(area)))


def _store_coverage(flight: Flight, progress: Progress) -> None:
    if ref := flight.facts.search:
        positions = positions_of(flight, progress.begin(f"Adding up {flight.facts.name}"))
        entry = searched_flight(flight, positions)
        change_search(ref, lambda search: with_flights(search, [entry], []))


def _set_search(search: Search, ref: SearchRef | None) -> None:
    """Gives that reference to each of a search's flights that is still where it was."""
    for entry in search.flights:
        if is_flight(Path(entry.folder)):
            with opened(Path(entry.folder)) as flight:
                if flight.facts.search and flight.facts.search.id == search.ref.id:
                    flight.change(search=ref)
