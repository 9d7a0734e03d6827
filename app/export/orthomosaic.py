"""Writes a flight's orthomosaic as a GeoTIFF."""

from collections.abc import Sequence

from app.export.request import Request
from app.flight.maps.orthomosaic import geotiff_of, orthomosaic_of
from app.flight.review.review import Review
from app.system.threads.progress import OnProgress
from detector.atomic import write_atomically


def write_geotiff(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    flight, positions = reviews[0].flight, reviews[0].positions
    if request.is_ranged:
        content = geotiff_of(flight, positions, progress, (request.from_s, request.to_s))
    else:
        content = orthomosaic_of(flight, positions, progress).read_bytes()
    write_atomically(request.out, content)
