"""Keeps the window's list of sites, changes them in jobs, and offers new flights to them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.flight.sites.offers import Offer
from app.flight.sites.site_store import Site, all_sites
from app.operations import sites
from app.operations.jobs import Job
from app.operations.site_shapes import update_flights
from app.system.threads.progress import Progress
from app.ui.controllers.job_queues import JobQueues
from app.ui.session import Session


class SiteController(QObject):
    changed = Signal()
    """Emitted when a site or an offer has changed."""
    flight_changed = Signal(object)
    """Carries the folder of a flight whose lines and zones a job may have changed."""
    zone_requested = Signal(object)
    """Carries the folder of a flight on whose picture a zone is to be drawn."""
    open_requested = Signal(str)
    """Carries the id of the site to show, or nothing for the one that was shown last."""

    def __init__(self, session: Session, jobs: JobQueues) -> None:
        super().__init__(session)
        self.sites = all_sites()
        self.offers: dict[Path, Offer | None] = {}
        """For each flight whose site has been looked for, what was found."""
        self._session, self._jobs = session, jobs
        self._changes: dict[Job, str] = {}
        jobs.ended.connect(self._finish)

    @property
    def is_changing(self) -> bool:
        return bool(self._changes)

    def site(self, site_id: str) -> Site | None:
        return next((each for each in self.sites if each.id == site_id), None)

    def site_of(self, flight_id: str) -> Site | None:
        return next((each for each in self.sites if each.flight(flight_id)), None)

    def refresh(self) -> None:
        if (now := all_sites()) != self.sites:
            self.sites = now
            # An offer's site may have gone, and a flight that had none may now have one.
            self.offers = {
                folder: offer._replace(site=site)
                for folder, offer in self.offers.items()
                if offer and (site := self.site(offer.site.id))
            }
            self.changed.emit()

    def change(self, site_id: str, work: Callable[[Progress], Sequence[str] | None]) -> None:
        """Changes a site and its flights in a job, which returns any notes for the operator."""
        self._changes[self._jobs.write(work, self._tell)] = site_id

    def add_flight(self, site_id: str, folder: Path) -> None:
        self.offers.pop(folder, None)
        self.change(site_id, partial(sites.add_flights, site_id, [folder]))

    def take_out(self, site_id: str, flight_id: str) -> None:
        self.change(site_id, lambda _: sites.take_out_flight(site_id, flight_id))

    def decline(self, folder: Path, flight_id: str) -> None:
        if offer := self.offers.pop(folder, None):
            with self._session.reporting():
                sites.decline_site(offer.site.id, flight_id)
            self.refresh()

    def attend_to(self, folder: Path, *, is_new_result: bool = False) -> None:
        """Gives a site's flight any lines and zones that it lacks, or looks for another's site."""
        if member := sites.member_in(folder):
            if is_new_result:
                self.change(member[0].id, partial(update_flights, member[0].id))
        elif self.sites and (is_new_result or folder not in self.offers):
            self.offers[folder] = None
            self._jobs.maps.add(
                Job(partial(sites.offer_site, folder), partial(self._offer, folder))
            )

    def _offer(self, folder: Path, offer: Offer | None) -> None:
        if offer and not sites.member_in(folder):
            self.offers[folder] = offer
            self.changed.emit()

    def _tell(self, notes: Sequence[str] | None) -> None:
        for note in notes or ():
            self._session.notice.emit(note)

    def _finish(self, job: Job) -> None:
        """Even a job that failed or was cancelled may have changed some of the flights."""
        if site_id := self._changes.pop(job, ""):
            self.refresh()
            for member in site.flights if (site := self.site(site_id)) else ():
                self.flight_changed.emit(Path(member.folder))
            self.changed.emit()
