"""Stores sites in the data folder. A site holds its flights, and its lines and zones.

Each line and zone is kept as it was drawn, in the frames of one flight. Every flight of the site
gets a copy of its own, so that a flight is whole without its site.
"""

import uuid
from collections.abc import Callable
from datetime import datetime

import msgspec
from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.home.documents import DocumentFolder
from detector.errors import UserError

FORMAT_VERSION = 1


class SiteShape(msgspec.Struct, frozen=True):
    """One of a site's lines or zones."""

    shape: LineOrZone
    flight_id: str
    """The flight in whose frames it lies."""
    key: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    """Stays the same when it is moved or renamed."""
    revision: int = 1
    """Rises with every change."""
    moved_in: int = 1
    """The revision in which it last moved, as opposed to being renamed."""


class Placement(msgspec.Struct, frozen=True):
    """What a flight was given of one of its site's lines or zones."""

    revision: int
    edit_id: int = 0
    """The id of the flight's copy, or 0 if the flight shows none of its ground."""
    digest: str = ""
    """A hash of that copy, which shows whether the operator has changed it since."""
    retry_unless: str = ""
    """If pictures did not place it: the examination and telemetry with which they failed."""


class SiteFlight(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    name: str
    started: datetime
    folder: str
    """Where it was last found."""
    placements: dict[str, Placement] = {}
    """By the key of the line or zone."""


class Site(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    id: str = msgspec.field(default_factory=lambda: str(uuid.uuid4()))
    name: str
    flights: tuple[SiteFlight, ...] = ()
    """Oldest first."""
    shapes: tuple[SiteShape, ...] = ()
    declined: frozenset[str] = frozenset()
    """The ids of the flights that the operator has said are not of this site."""

    @property
    def zone_names(self) -> list[str]:
        return [each.shape.name for each in self.shapes if not each.shape.is_line]

    def flight(self, flight_id: str) -> SiteFlight | None:
        return next((each for each in self.flights if each.id == flight_id), None)

    def member(self, flight_id: str) -> SiteFlight:
        if not (flight := self.flight(flight_id)):
            raise UserError(f"That flight is not in {self.name}. Add it first.")
        return flight

    def with_flight(self, flight: SiteFlight) -> "Site":
        """Returns the site with that flight, in place of any older entry for it."""
        flights = [flight, *(each for each in self.flights if each.id != flight.id)]
        return replace(self, flights=tuple(sorted(flights, key=lambda each: each.started)))


SITES = DocumentFolder("sites", "site", Site, FORMAT_VERSION)


def all_sites() -> list[Site]:
    """Returns the sites by name, without any whose file cannot be used."""
    return sorted(SITES.all(), key=lambda site: site.name.casefold())


def site_of(flight_id: str) -> Site | None:
    return next((site for site in all_sites() if site.flight(flight_id)), None)


def read_site(site_id: str) -> Site:
    if not (site := SITES.read(site_id)):
        raise UserError("That site has been removed. Choose another.")
    return site


def change_site(site_id: str, change: Callable[[Site], Site]) -> Site:
    """Changes a site under a lock, and saves it if it now differs."""
    with SITES.locked():
        before = read_site(site_id)
        if (site := change(before)) != before:
            SITES.write(site_id, site)
    return site
