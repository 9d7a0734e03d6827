"""Keeps the positions of an open flight's sightings up to date."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.flight.geolocation.cache import (
    Geolocation,
    Version,
    load_geolocation,
    save_geolocation,
    version_stored,
    version_wanted,
)
from app.flight.geolocation.locate import locate, locate_by_clearest_view
from app.flight.geolocation.track_views import are_faint
from app.flight.review.sightings import Sightings
from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.geo.camera_poses import CameraPoses, HeadingSource
from app.geo.position_fusion import ESTIMATE, SEPARATE_ERROR_RADII, fuse, unlocated


class Positions:
    """A flight's stored geolocation, and the position that it gives each sighting."""

    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self.geolocation: Geolocation | None = None
        self.outdated = False
        """Whether the positions have yet to be computed for the flight as it now is."""
        self._subject: tuple[int, str] | None = None
        self._version: Version | None = None
        self._poses: CameraPoses | None = None
        self._estimates: tuple[Sightings, np.ndarray] | None = None

    def reload(self, examination: Examination | None) -> None:
        """Loads that examination's stored positions, and notes whether they are out of date."""
        flight, self._examination = self._flight, examination
        if not (examination and flight.geodata.sources):
            self._take(None)
            self.outdated, self._subject = False, None
            return
        self._wanted, kept = (
            version_wanted(flight, examination),
            version_stored(flight, examination),
        )
        subject = examination.id, self._wanted.basis
        if subject != self._subject or self._version not in (self._wanted, kept):
            self._take(load_geolocation(flight, examination, self._wanted.basis))
            self._subject, self._version = subject, kept
        self.outdated = self._version != self._wanted

    def compute(self, progress: Callable[[float], None] = lambda share: None) -> None:
        """Computes and stores the positions if they are out of date, which can take seconds."""
        if self.outdated and self._examination:
            geolocation = locate(self._flight, self._examination, progress)
            save_geolocation(self._flight, self._examination, self._wanted, geolocation)
            self._take(geolocation)
            self.outdated, self._version = False, self._wanted

    def take_from(self, other: "Positions") -> None:
        """Takes the positions that another thread computed, and may not have been able to store."""
        if self.outdated and other._subject == self._subject:
            self._take(other.geolocation)
            self.outdated, self._version = other._version != self._wanted, other._version

    @property
    def camera_poses(self) -> CameraPoses:
        """The camera's poses, with the refinements that the pictures gave."""
        self._poses = self._poses or self._refined_poses()
        return self._poses

    def _refined_poses(self) -> CameraPoses:
        camera_poses = self._flight.camera_poses()
        if not self.geolocation:
            return camera_poses
        return replace(
            camera_poses,
            heading_source=HeadingSource(int(self.geolocation.heading_source)),
            refinements=self.geolocation.refinements,
        )

    @property
    def joins(self) -> np.ndarray:
        return self.geolocation.joins if self.geolocation else np.zeros((0, 2), int)

    def estimates(self, sightings: Sightings) -> np.ndarray:
        """Returns an ESTIMATE for each sighting."""
        if not (self._estimates and self._estimates[0] is sightings):
            self._estimates = sightings, self._estimate(sightings)
        return self._estimates[1]

    def _take(self, geolocation: Geolocation | None) -> None:
        self.geolocation, self._estimates, self._poses = geolocation, None, None

    def _estimate(self, sightings: Sightings) -> np.ndarray:
        tracks, geolocation = sightings.tracks, self.geolocation
        if not geolocation:
            return unlocated(len(sightings.records))
        estimates = np.zeros(len(tracks), ESTIMATE)
        stored = np.isin(tracks["id"], geolocation.track_ids)
        stored_rows = np.searchsorted(geolocation.track_ids, tracks["id"][stored])
        estimates[stored] = geolocation.estimates[stored_rows]
        if not stored.all():  # kept by the operator alone, or examined since
            estimates[~stored] = locate_by_clearest_view(
                self._flight, self.camera_poses, tracks[~stored]
            )
        rows = sightings.track_rows
        threshold = self._examination.method.threshold if self._examination else 0
        # What the operator marked has no score.
        faint = are_faint(tracks["score"], rows, threshold) & (tracks["id"] > 0)
        return fuse(estimates, rows, -tracks["clarity"], faint, SEPARATE_ERROR_RADII)
