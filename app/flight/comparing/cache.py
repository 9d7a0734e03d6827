"""Keeps the spots of two flights in the data folder, so that their footage is read only once."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from app.flight.comparing.comparison import Spot
from app.flight.counts.traces import trace_inputs
from app.flight.review.review import Review
from app.flight.sites.ground import FlightGround
from app.home.paths import home
from detector.atomic import write_atomically
from detector.errors import UserError

_REVISION = 7
"""Raise it with any change that gives other spots, to void those in the cache."""
_KEPT = 20


class SpotCache:
    def __init__(self, reviews: Sequence[Review], *inputs: object) -> None:
        """`inputs` are whatever else the spots depend on."""
        digest = hashlib.sha256(repr((_REVISION, inputs)).encode())
        for review in reviews:
            digest.update(_inputs_of(review))
        self._path = home() / "cache" / "comparisons" / digest.hexdigest()[:32]

    def load(self) -> list[Spot] | None:
        try:
            return msgspec.msgpack.decode(self._path.read_bytes(), type=list[Spot])
        except (OSError, msgspec.DecodeError):
            return None

    def save(self, spots: list[Spot]) -> None:
        with suppress(UserError, OSError):  # on a full disk they are only computed again next time
            write_atomically(self._path, msgspec.msgpack.encode(spots))
            for old in sorted(self._path.parent.iterdir(), key=_changed_at)[:-_KEPT]:
                old.unlink()


def _changed_at(path: Path) -> float:
    return path.stat().st_mtime


def _inputs_of(review: Review) -> bytes:
    assert review.examination
    sightings = review.sightings
    verdicts = review.counted, sightings.having("confirmed"), sightings.having("dismissed")
    arrays = sightings.records, sightings.track_rows, *verdicts
    names = repr((FlightGround(review).stamp, sightings.classes)).encode()
    return names + trace_inputs(review.examination, sightings) + b"".join(map(bytes, arrays))
