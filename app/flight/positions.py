"""Where each of a flight's sightings is."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.flight.examination import Examination
from app.flight.locating import locate, place_clearest
from app.flight.sightings import Sightings
from app.flight.siting import (
    Siting,
    Version,
    keep_siting,
    load_siting,
    version_kept,
    version_wanted,
)
from app.flight.store import Flight
from app.flight.track_views import are_faint
from app.geo.combining import PLACING, SEPARATE_ERROR_RADII, combine, nowhere
from app.geo.viewpoints import Believe, Viewpoints


class Positions:
    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self.siting: Siting | None = None
        self.outdated = False
        """Whether `work_out` has anything to do."""
        self._subject: tuple[int, str] | None = None
        self._version: Version | None = None
        self._placed: tuple[Sightings, np.ndarray] | None = None

    def reload(self, examination: Examination | None) -> None:
        flight, self._examination = self._flight, examination
        if not (examination and flight.geodata.sources):
            self._take(None)
            self.outdated, self._subject = False, None
            return
        self._wanted, kept = version_wanted(flight, examination), version_kept(flight, examination)
        subject = examination.id, self._wanted.basis
        if subject != self._subject or self._version not in (self._wanted, kept):
            self._take(load_siting(flight, examination, self._wanted.basis))
            self._subject, self._version = subject, kept
        self.outdated = self._version != self._wanted

    def work_out(self, progress: Callable[[float], None] = lambda share: None) -> None:
        if self.outdated and self._examination:
            siting = locate(self._flight, self._examination, progress)
            keep_siting(self._flight, self._examination, self._wanted, siting)
            self._take(siting)
            self.outdated, self._version = False, self._wanted

    def take_from(self, other: "Positions") -> None:
        """What another thread has worked out, which it may not have been able to keep."""
        if self.outdated and other._subject == self._subject:
            self._take(other.siting)
            self.outdated, self._version = other._version != self._wanted, other._version

    @cached_property
    def viewpoints(self) -> Viewpoints:
        viewpoints = self._flight.viewpoints()
        if not self.siting:
            return viewpoints
        return replace(viewpoints, believe=Believe(int(self.siting.believe)), aims=self.siting.aims)

    @property
    def joins(self) -> np.ndarray:
        return self.siting.joins if self.siting else np.zeros((0, 2), int)

    def placings(self, sightings: Sightings) -> np.ndarray:
        """A PLACING for each row."""
        if not (self._placed and self._placed[0] is sightings):
            self._placed = sightings, self._place(sightings)
        return self._placed[1]

    def _take(self, siting: Siting | None) -> None:
        self.siting, self._placed = siting, None
        self.__dict__.pop("viewpoints", None)

    def _place(self, sightings: Sightings) -> np.ndarray:
        tracks, siting = sightings.tracks, self.siting
        if not siting:
            return nowhere(len(sightings.records))
        placings, sited = np.zeros(len(tracks), PLACING), np.isin(tracks["id"], siting.track_ids)
        placings[sited] = siting.placings[np.searchsorted(siting.track_ids, tracks["id"][sited])]
        if not sited.all():  # kept by the operator alone, or examined since
            placings[~sited] = place_clearest(self._flight, self.viewpoints, tracks[~sited])
        rows = sightings.track_rows
        threshold = self._examination.method.threshold if self._examination else 0
        # What the operator marked has no score.
        faint = are_faint(tracks["score"], rows, threshold) & (tracks["id"] > 0)
        return combine(placings, rows, -tracks["clarity"], faint, SEPARATE_ERROR_RADII)
