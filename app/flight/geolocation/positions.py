"""Keeps an open flight's positions up to date, and stores them so that they are computed once."""

import io
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.flight.geolocation.locate import Geolocation, locate, locate_by_clearest_view
from app.flight.geolocation.track_views import are_faint
from app.flight.review.map_finds import stated_estimates
from app.flight.review.sightings import Sightings
from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.flight.store.records import encode
from app.geo.camera_poses import CameraPoses, HeadingSource
from app.geo.position_fusion import ESTIMATE, SEPARATE_ERROR_RADII, fuse, unlocated
from app.system.threads.progress import OnProgress
from detector.errors import UserError

_REVISION = 6
"""Raise this with any change to how positions are computed, to have every flight's recomputed."""


class _Version(NamedTuple):
    """What a geolocation was computed from."""

    basis: str
    """The revision, telemetry and camera setup. If these change, the positions are wrong."""
    until_s: float
    """How far the flight had been examined. If this changes, they are only incomplete."""


class Positions:
    """A flight's stored geolocation, and the position that it gives each sighting."""

    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self.geolocation: Geolocation | None = None
        self.outdated = False
        """Whether the positions have yet to be computed for the flight as it now is."""
        self._subject: tuple[int, str] | None = None  # the examination's id, and the basis
        self._version: _Version | None = None
        self._estimates: tuple[Sightings, np.ndarray] | None = None

    def reload(self, examination: Examination | None) -> None:
        """Loads that examination's stored positions, and notes whether they are out of date."""
        flight, self._examination = self._flight, examination
        if not (examination and flight.geodata.sources):
            self._take(None)
            self.outdated, self._subject = False, None
            return
        spans = examination.spans()
        basis = f"{_REVISION}:{flight.geodata.stamp}{encode(flight.facts.setup)}"
        self._wanted = _Version(basis, spans[-1][1] if spans else 0)
        query = "SELECT basis, until_s FROM sitings WHERE examination = ?"
        stored = next((_Version(*row) for row in flight.database.rows(query, examination.id)), None)
        subject = examination.id, basis
        if subject != self._subject or self._version not in (self._wanted, stored):
            self._take(self._load(*subject))
            self._subject, self._version = subject, stored
        self.outdated = self._version != self._wanted

    def compute(self, progress: OnProgress = lambda share: None) -> None:
        """Computes and stores the positions if they are out of date, which can take seconds."""
        if self.outdated and self._examination:
            geolocation = locate(self._flight, self._examination, progress)
            self._save(self._examination.id, geolocation)
            self._take(geolocation)
            self.outdated, self._version = False, self._wanted

    def take_from(self, other: "Positions") -> None:
        """Takes the positions that another thread computed, and may not have been able to store."""
        if self.outdated and other._subject == self._subject:
            self._take(other.geolocation)
            self.outdated, self._version = other._version != self._wanted, other._version

    @cached_property
    def camera_poses(self) -> CameraPoses:
        """The camera's poses, with the refinements that the pictures gave."""
        camera_poses = self._flight.camera_poses()
        if not self.geolocation:
            return camera_poses
        return replace(
            camera_poses,
            heading_source=HeadingSource(int(self.geolocation.heading_source)),
            refinements=self.geolocation.refinements,
            frozen_s=self.geolocation.frozen_s,
        )

    @property
    def version(self) -> object:
        """A value that changes whenever the geolocation does."""
        return self._subject, self._version

    @property
    def joins(self) -> np.ndarray:
        return self.geolocation.joins if self.geolocation else np.zeros((0, 2), int)

    def estimates(self, sightings: Sightings) -> np.ndarray:
        """Returns an ESTIMATE for each sighting."""
        if not (self._estimates and self._estimates[0] is sightings):
            self._estimates = sightings, self._estimate(sightings)
        return self._estimates[1]

    def _take(self, geolocation: Geolocation | None) -> None:
        self.geolocation, self._estimates = geolocation, None
        self.__dict__.pop("camera_poses", None)

    def _load(self, examination_id: int, basis: str) -> Geolocation | None:
        query = "SELECT siting FROM sitings WHERE examination = ? AND basis = ?"
        if not (packed := self._flight.database.value(query, examination_id, basis)):
            return None
        return Geolocation(**np.load(io.BytesIO(packed)))

    def _save(self, examination_id: int, geolocation: Geolocation) -> None:
        packed = io.BytesIO()
        np.savez(packed, **asdict(geolocation))
        row = examination_id, *self._wanted, packed.getvalue()
        with suppress(UserError):  # a flight that cannot be written to has positions all the same
            self._flight.database.put("sitings", [row])

    def _estimate(self, sightings: Sightings) -> np.ndarray:
        tracks, geolocation = sightings.tracks, self.geolocation
        is_unexamined = self._flight.geodata.sources and not self._examination
        if not (len(tracks) and (geolocation or is_unexamined)):
            return unlocated(len(sightings.records))
        estimates, stored = np.zeros(len(tracks), ESTIMATE), np.zeros(len(tracks), bool)
        if geolocation:
            stored = np.isin(tracks["id"], geolocation.track_ids)
            stored_rows = np.searchsorted(geolocation.track_ids, tracks["id"][stored])
            estimates[stored] = geolocation.estimates[stored_rows]
        if not stored.all():  # tracks that only the operator marked, or that were found since
            estimates[~stored] = locate_by_clearest_view(
                self._flight, self.camera_poses, tracks[~stored]
            )
        for track, estimate in stated_estimates(sightings.drawn).items():
            estimates[tracks["id"] == track] = estimate
        rows = sightings.track_rows
        threshold = self._examination.method.threshold if self._examination else 0
        # What the operator marked has no score.
        faint = are_faint(tracks["score"], rows, threshold) & (tracks["id"] > 0)
        return fuse(estimates, rows, -tracks["clarity"], faint, SEPARATE_ERROR_RADII)
