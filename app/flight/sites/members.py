"""Finds and opens a site's flights, which may have been renamed, moved or unplugged."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from app.flight.library import Summary, flight_folders
from app.flight.review.review import Review
from app.flight.sites.site_store import Site, SiteFlight, change_site, read_site
from app.flight.store.database import is_flight
from app.flight.store.flight import Facts, Flight
from app.flight.store.recording import is_being_recorded
from detector.errors import UserError


def entry_of(facts: Facts, folder: Path, before: SiteFlight | None = None) -> SiteFlight:
    entry = SiteFlight(id=facts.id, name=facts.name, started=facts.started, folder=str(folder))
    return replace(entry, placements=before.placements) if before else entry


def refresh_members(site_id: str) -> Site:
    """Returns a site, with each flight's name, clock and folder as they now are."""
    found: dict[str, tuple[Facts, Path]] = {}
    members = read_site(site_id).flights
    for member in members:
        with suppress(UserError), Flight(Path(member.folder)) as flight:
            if flight.facts.id == member.id:
                found[member.id] = flight.facts, flight.folder
    for folder in flight_folders() if len(found) < len(members) else ():
        if facts := Summary.of(folder).facts:
            found.setdefault(facts.id, (facts, folder))

    def update(site: Site) -> Site:
        for member in site.flights:
            if member.id in found:
                site = site.with_flight(entry_of(*found[member.id], member))
        return site

    return change_site(site_id, update)


@contextmanager
def opened_member(member: SiteFlight) -> Iterator[Review]:
    """Yields a flight that has been examined to its end, or raises a UserError that says why it
    cannot be used."""
    folder = Path(member.folder)
    if not is_flight(folder):
        raise UserError(f"{member.name} is no longer in {folder}. Plug in its disk.")
    if is_being_recorded(folder):
        raise UserError(f"{member.name} is still being recorded.")
    with Review(folder) as review:
        if review.flight.facts.id != member.id:
            raise UserError(f"{folder} now holds another flight than {member.name}.")
        if not (review.examination and review.examination.finished):
            raise UserError(f"{member.name} has not been examined to its end.")
        yield review
