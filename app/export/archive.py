"""Exports a whole flight as one file, for another computer."""

from collections.abc import Sequence

from app.export.request import Request
from app.flight.archives.packing import pack_flight
from app.flight.review.review import Review
from app.system.threads.progress import OnProgress


def write_archive(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    pack_flight(reviews[0].flight, request.out, progress, with_footage=request.with_footage)
