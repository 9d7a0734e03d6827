"""Makes and removes sites, puts flights into them, and finds the site of a new flight."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from app.flight.review.review import Review
from app.flight.sites.members import entry_of
from app.flight.sites.offers import Offer, find_site
from app.flight.sites.site_store import SITES, Site, all_sites, change_site, site_of
from app.flight.store.flight import Flight
from app.operations.site_shapes import share_shapes, update_flights
from app.system.threads.progress import Progress
from detector.errors import UserError
from detector.labels.text import tidy


def site_named(name: str) -> Site | None:
    wanted = tidy(name).casefold()
    return next((site for site in all_sites() if site.name.casefold() == wanted), None)


def create_site(name: str) -> Site:
    with SITES.locked():
        site = Site(name=SITES.free_name(name, [each.name for each in all_sites()]))
        SITES.write(site.id, site)
    return site


def rename_site(site_id: str, name: str) -> Site:
    def rename(site: Site) -> Site:
        taken = [each.name for each in all_sites() if each.id != site_id]
        return replace(site, name=SITES.free_name(name, taken))

    return change_site(site_id, rename)


def delete_site(site_id: str) -> None:
    """Deletes a site. Its flights are kept, each with its copies of the lines and zones."""
    SITES.delete(site_id)


def add_flights(site_id: str, folders: Sequence[Path], progress: Progress) -> list[str]:
    """Puts flights into a site, which takes them out of any other. They get its lines and zones,
    and it gets any of theirs whose names it lacks. Returns what the operator should know."""
    for folder in folders:
        progress.begin(f"Adding {folder.name}")
        with Review(folder, locating=False) as review:
            _add_flight(site_id, review)
    return update_flights(site_id, progress)


def take_out_flight(site_id: str, flight_id: str) -> None:
    """Takes a flight out of a site, even one that has been deleted. It keeps its lines and zones,
    and the site loses only those that no other flight has."""

    def take_out(site: Site) -> Site:
        flights = tuple(each for each in site.flights if each.id != flight_id)
        held = {key for e in flights for key, given in e.placements.items() if given.edit_id}
        shapes = tuple(e for e in site.shapes if e.flight_id != flight_id or e.key in held)
        return replace(site, flights=flights, shapes=shapes, declined=site.declined | {flight_id})

    change_site(site_id, take_out)


def member_in(folder: Path) -> tuple[Site, str] | None:
    """Returns the site that has the flight in that folder, and the flight's id."""
    for site in all_sites():
        for member in site.flights:
            if Path(member.folder) == folder.resolve():
                return site, member.id
    return None


def offer_site(folder: Path, progress: Progress) -> Offer | None:
    """Returns the site that an examined flight seems to be of, unless it is in one."""
    with suppress(UserError), Flight(folder) as flight:
        examination = flight.shown_examination()
        if not (examination and examination.finished and all_sites()) or site_of(flight.facts.id):
            return None
        with Review(folder) as review:
            return find_site(review, progress.begin(f"Finding the site of {flight.facts.name}"))
    return None


def decline_site(site_id: str, flight_id: str) -> None:
    """Records that a flight is not of a site, so that it is not offered again."""
    change_site(site_id, lambda site: replace(site, declined=site.declined | {flight_id}))


def share_flight(site_id: str, folder: Path, progress: Progress) -> list[str]:
    """Gives the site, and so all its flights, the lines and zones as they are in one of them."""
    with Review(folder, locating=False) as review:
        share_shapes(site_id, review)
    return update_flights(site_id, progress)


def _add_flight(site_id: str, review: Review) -> None:
    facts, folder = review.flight.facts, review.flight.folder

    def add(site: Site) -> Site:
        site = site.with_flight(entry_of(facts, folder, site.flight(facts.id)))
        return replace(site, declined=site.declined - {facts.id})

    if (before := site_of(facts.id)) and before.id != site_id:
        take_out_flight(before.id, facts.id)
    change_site(site_id, add)
    share_shapes(site_id, review, only_new=True)
