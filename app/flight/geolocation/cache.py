"""Stores an examination's positions in the flight, so that they are computed only once."""

import io
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.flight.store.records import encode
from detector.errors import UserError

_REVISION = 3
"""Raise this with any change to how positions are computed, to have every flight's recomputed."""
_STORED_NAMES = ("track_ids", "placings", "joins", "aims", "believe", "examined")  # in field order


@dataclass(frozen=True)
class Geolocation:
    """All that `locate` computes for one examination."""

    track_ids: np.ndarray
    estimates: np.ndarray
    joins: np.ndarray
    """The pairs of tracks that their positions show to be of one object."""
    refinements: np.ndarray
    heading_source: np.ndarray
    examined: np.ndarray
    """The outlines of the examined ground, as rows of ring, latitude and longitude."""


class Version(NamedTuple):
    """What a geolocation was computed from."""

    basis: str
    """The revision, telemetry and camera setup. If these change, the positions are wrong."""
    until_s: float
    """How far the flight had been examined. If this changes, they are only incomplete."""


def version_wanted(flight: Flight, examination: Examination) -> Version:
    spans = examination.spans()
    basis = f"{_REVISION}:{flight.geodata.stamp}{encode(flight.facts.setup)}"
    return Version(basis, spans[-1][1] if spans else 0)


def version_stored(flight: Flight, examination: Examination) -> Version | None:
    rows = flight.database.rows(
        "SELECT basis, until_s FROM sitings WHERE examination = ?", examination.id
    )
    return Version(*rows[0]) if rows else None


def load_geolocation(flight: Flight, examination: Examination, basis: str) -> Geolocation | None:
    packed = flight.database.value(
        "SELECT siting FROM sitings WHERE examination = ? AND basis = ?", examination.id, basis
    )
    if not packed:
        return None
    arrays = np.load(io.BytesIO(packed))
    return Geolocation(*(arrays[name] for name in _STORED_NAMES))


def save_geolocation(
    flight: Flight, examination: Examination, version: Version, geolocation: Geolocation
) -> None:
    packed = io.BytesIO()
    np.savez(packed, **dict(zip(_STORED_NAMES, astuple(geolocation), strict=True)))
    with suppress(UserError):  # a flight that cannot be written to has positions all the same
        flight.database.put("sitings", [(examination.id, *version, packed.getvalue())])
