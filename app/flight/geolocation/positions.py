"""Where each of a flight's sightings is."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.flight.geolocation.cache import (
    Geolocation,
    Version,
    load_geolocation,
    save_geolocation,
    version_kept,
    version_wanted,
)
from app.flight.geolocation.locate import locate, place_clearest
from app.flight.geolocation.track_views import are_faint
from app.flight.review.sightings import Sightings
from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.geo.camera_poses import Believe, CameraPoses
from app.geo.position_fusion import PLACING, SEPARATE_ERROR_RADII, combine, nowhere


class Positions:
    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self.geolocation: Geolocation | None = None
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
            self._take(load_geolocation(flight, examination, self._wanted.basis))
            self._subject, self._version = subject, kept
        self.outdated = self._version != self._wanted

    def work_out(self, progress: Callable[[float], None] = lambda share: None) -> None:
        if self.outdated and self._examination:
            geolocation = locate(self._flight, self._examination, progress)
            save_geolocation(self._flight, self._examination, self._wanted, geolocation)
            self._take(geolocation)
            self.outdated, self._version = False, self._wanted

    def take_from(self, other: "Positions") -> None:
        """What another thread has worked out, which it may not have been able to keep."""
        if self.outdated and other._subject == self._subject:
            self._take(other.geolocation)
            self.outdated, self._version = other._version != self._wanted, other._version

    @cached_property
    def viewpoints(self) -> CameraPoses:
        viewpoints = self._flight.viewpoints()
        if not self.geolocation:
            return viewpoints
        return replace(
            viewpoints, believe=Believe(int(self.geolocation.believe)), aims=self.geolocation.aims
        )

    @property
    def joins(self) -> np.ndarray:
        return self.geolocation.joins if self.geolocation else np.zeros((0, 2), int)

    def placings(self, sightings: Sightings) -> np.ndarray:
        """A PLACING for each row."""
        if not (self._placed and self._placed[0] is sightings):
            self._placed = sightings, self._place(sightings)
        return self._placed[1]

    def _take(self, geolocation: Geolocation | None) -> None:
        self.geolocation, self._placed = geolocation, None
        self.__dict__.pop("viewpoints", None)

    def _place(self, sightings: Sightings) -> np.ndarray:
        tracks, geolocation = sightings.tracks, self.geolocation
        if not geolocation:
            return nowhere(len(sightings.records))
        placings, sited = (
            np.zeros(len(tracks), PLACING),
            np.isin(tracks["id"], geolocation.track_ids),
        )
        placings[sited] = geolocation.placings[
            np.searchsorted(geolocation.track_ids, tracks["id"][sited])
        ]
        if not sited.all():  # kept by the operator alone, or examined since
            placings[~sited] = place_clearest(self._flight, self.viewpoints, tracks[~sited])
        rows = sightings.track_rows
        threshold = self._examination.method.threshold if self._examination else 0
        # What the operator marked has no score.
        faint = are_faint(tracks["score"], rows, threshold) & (tracks["id"] > 0)
        return combine(placings, rows, -tracks["clarity"], faint, SEPARATE_ERROR_RADII)
