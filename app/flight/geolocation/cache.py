"""Where an examination's tracks are on the ground. It is kept, and can be worked out again."""

import io
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.flight.store.records import encode
from detector.errors import UserError

_REVISION = 3
"""Of the way that positions are worked out. Raising it has every flight's worked out again."""


@dataclass(frozen=True)
class Geolocation:
    track_ids: np.ndarray
    placings: np.ndarray
    joins: np.ndarray
    """Pairs of tracks that their positions show to be of one object."""
    aims: np.ndarray
    believe: np.ndarray
    examined: np.ndarray
    """The outlines of the examined ground, as rows of ring, latitude and longitude."""


class Version(NamedTuple):
    basis: str
    """With another, its positions are wrong."""
    until_s: float
    """With another, they are only incomplete."""


def version_wanted(flight: Flight, examination: Examination) -> Version:
    spans = examination.spans()
    basis = f"{_REVISION}:{flight.geodata.stamp}{encode(flight.facts.setup)}"
    return Version(basis, spans[-1][1] if spans else 0)


def version_kept(flight: Flight, examination: Examination) -> Version | None:
    rows = flight.database.rows(
        "SELECT basis, until_s FROM sitings WHERE examination = ?", examination.id
    )
    return Version(*rows[0]) if rows else None


def load_geolocation(flight: Flight, examination: Examination, basis: str) -> Geolocation | None:
    packed = flight.database.value(
        "SELECT siting FROM sitings WHERE examination = ? AND basis = ?", examination.id, basis
    )
    return Geolocation(**np.load(io.BytesIO(packed))) if packed else None


def save_geolocation(
    flight: Flight, examination: Examination, version: Version, geolocation: Geolocation
) -> None:
    packed = io.BytesIO()
    np.savez(packed, **{each.name: getattr(geolocation, each.name) for each in fields(geolocation)})
    with suppress(UserError):  # a flight that cannot be written to has positions all the same
        flight.database.put("sitings", [(examination.id, *version, packed.getvalue())])
