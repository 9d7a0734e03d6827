"""Stores searches in the data folder. A search is an area, and what its flights covered.

A flight belongs to the search whose id it has. The search keeps its own copy of each flight's
coverage and confirmed finds, so that deleting a flight does not undo the record of either.
"""

import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
import shapely
from msgspec.structs import replace

from app.flight.geolocation.positions import Positions
from app.flight.ingest.thermal_hint import thumbnail_looks_thermal
from app.flight.library import flight_folders
from app.flight.review.review import Review
from app.flight.review.waypoints import Waypoint, waypoint_of
from app.flight.store.database import is_flight
from app.flight.store.edits import EditLog
from app.flight.store.flight import Flight, SearchRef
from app.flight.store.recording import is_being_recorded
from app.home.documents import DocumentFolder
from app.system.threads.progress import OnProgress
from app.tracking.box_filter import BoxFilter
from detector.errors import UserError
from detector.labels.synonyms import usual_name
from detector.verification.calibration import Recall

FORMAT_VERSION = 1


class SearchedFlight(msgspec.Struct, frozen=True, kw_only=True):
    """What one flight adds to a search."""

    id: str
    name: str
    started: datetime
    folder: str
    is_recording: bool = False
    is_examined: bool = False
    coverage: bytes = b""
    """The packed `Coverage`. It is empty if no searched frame has a position."""
    finds_people: bool = False
    """Whether its model has a class for people, and the operator has not hidden it."""
    recall: tuple[Recall, ...] = ()
    """The model's measured recall. It is empty too for grey footage, or a raised threshold."""
    finds: tuple[Waypoint, ...] = ()
    """The sightings that the operator has confirmed."""


class Search(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    ref: SearchRef = msgspec.field(name="site")
    area: str = ""
    """The ground to search, as WKT in longitude and latitude. It is empty until one is set."""
    flights: tuple[SearchedFlight, ...] = ()

    @property
    def finds(self) -> list[Waypoint]:
        return [find for flight in self.flights for find in flight.finds]


SEARCHES = DocumentFolder("searches", "search", Search, FORMAT_VERSION)


def new_ref(name: str) -> SearchRef:
    return SearchRef(str(uuid.uuid4()), name)


def area_text(area: shapely.Geometry) -> str:
    """Returns an area as a search stores it, to about a millimetre."""
    return str(shapely.to_wkt(area, 8))


def all_searches() -> list[Search]:
    """Returns the searches by name, without any whose file cannot be used."""
    return sorted(SEARCHES.all(), key=lambda search: search.ref.name.casefold())


def read_search(ref: SearchRef) -> Search:
    """Returns a search. That of a flight from another computer has no area at first."""
    return SEARCHES.read(ref.id) or Search(ref=ref)


def change_search(ref: SearchRef, change: Callable[[Search], Search]) -> Search:
    """Changes a search under a lock, and saves it if it is new or now differs."""
    with SEARCHES.locked():
        before = read_search(ref)
        if (search := change(before)) != before or not SEARCHES.holds(ref.id):
            SEARCHES.write(ref.id, search)
    return search


def searched_flight(
    flight: Flight, positions: Positions, box_filter: BoxFilter | None = None
) -> SearchedFlight:
    """Returns what a flight adds under its stored threshold and classes, or under those given."""
    facts, examination = flight.facts, flight.shown_examination()
    entry = SearchedFlight(
        id=facts.id,
        name=facts.name,
        started=facts.started,
        folder=str(flight.folder),
        is_recording=is_being_recorded(flight.folder),
        finds=_confirmed_finds(flight, positions) if facts.search else (),
    )
    if not examination:
        return entry
    method, geolocation = examination.method, positions.geolocation
    box_filter = box_filter or BoxFilter(facts.threshold or method.threshold, facts.hidden)
    is_thermal = thumbnail_looks_thermal(facts.thumbnail)
    is_as_measured = box_filter.threshold <= method.threshold and not is_thermal
    return replace(
        entry,
        is_examined=True,
        coverage=geolocation.examined.tobytes() if geolocation else b"",
        finds_people="person" in map(usual_name, set(method.classes) - box_filter.hidden),
        recall=method.calibration.person_recall if method.calibration and is_as_measured else (),
    )


def with_flights(search: Search, entries: Sequence[SearchedFlight], left: Sequence[str]) -> Search:
    """Returns the search with those entries in place of any older ones, and without those ids."""
    kept = {each.id: each for each in search.flights if each.id not in left}
    flights = kept | {each.id: each for each in entries}
    return replace(search, flights=tuple(sorted(flights.values(), key=lambda each: each.started)))


def refreshed(ref: SearchRef, progress: OnProgress, also: Sequence[Path] = ()) -> Search:
    """Takes in what a search's flights now cover, and returns it. It looks in the library,
    where its flights last were, and in `also`. A flight that has gone keeps its entry."""
    known = {Path(each.folder): each.id for each in read_search(ref).flights}
    folders = list(filter(is_flight, dict.fromkeys([*flight_folders(), *known, *also])))
    entries, left = [], []
    for folder in folders:
        with suppress(UserError), opened(folder) as flight:
            if flight.facts.search and flight.facts.search.id == ref.id:
                entries.append(searched_flight(flight, positions_of(flight, progress)))
            elif known.get(folder) == flight.facts.id:
                left.append(flight.facts.id)
    if not (entries or SEARCHES.holds(ref.id)):  # it has been deleted, and must not come back
        return Search(ref=ref)
    return change_search(ref, lambda search: with_flights(search, entries, left))


def positions_of(flight: Flight, progress: OnProgress) -> Positions:
    """Returns a flight's positions. Those of one that is still growing may lag behind it."""
    positions, examination = Positions(flight), flight.shown_examination()
    positions.reload(examination)
    if not positions.geolocation or (examination and examination.finished and flight.all_sealed):
        positions.compute(progress)
    return positions


def opened(folder: Path) -> Flight:
    """Opens a flight, even one whose recording has only just begun."""
    return Flight(folder, recording=is_being_recorded(folder))


def _confirmed_finds(flight: Flight, positions: Positions) -> tuple[Waypoint, ...]:
    """Returns the finds by number. Those of a class that is hidden on screen are finds too."""
    if not (flight.segments and EditLog(flight.database).checksum()):
        return ()  # which saves building the sightings
    with Review(flight.folder, locating=False) as review:
        if review.positions.outdated:
            review.reload(positions)
        rows = review.sightings.listed(BoxFilter(0), "confirmed").tolist()
        return tuple(waypoint_of(review, row) for row in sorted(rows, key=review.sightings.number))
