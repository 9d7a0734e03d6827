"""Writes one annotated frame, of a flight or of a live feed."""

from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import Path

from app.counting.lines_and_zones import LineOrZone
from app.export.annotating import Annotator
from app.export.drawing import Canvas
from app.export.location_tags import camera_location, exif_of
from app.export.request import Request
from app.flight.review.review import Review
from app.system.threads.progress import OnProgress
from detector.atomic import write_atomically
from detector.boxes import Detections
from detector.images import Picture, encoded


def write_snapshot(reviews: Sequence[Review], request: Request, progress: OnProgress) -> None:
    (review,) = reviews
    with review.flight.footage() as footage:
        shot = footage.shot_at(request.from_s)
        annotator = Annotator(review, request, (shot.time_s, shot.end_s), progress)
        pixels = footage.in_true_shape(annotator.annotate(shot), shot.segment)
    exif = b""
    if request.location:
        exif = exif_of(camera_location(review.flight.geodata.telemetry, shot.time_s, shot.time_s))
    _write_picture(request.out, pixels, exif)


def write_live_snapshot(
    folder: Path,
    pixels: Picture,
    taken: datetime,
    boxes: Detections,
    classes: Sequence[str],
    zones: Sequence[LineOrZone],
) -> Path:
    """Writes a JPEG in the folder under a new name, and returns its path."""
    canvas = Canvas(pixels := pixels.copy())
    canvas.lines_and_zones(zones)
    canvas.boxes(boxes, classes)
    canvas.tags(boxes, classes, [classes[class_id] for class_id in boxes.class_ids])
    canvas.caption([f"{taken:%Y-%m-%d %H:%M:%S}"], bottom=True)
    paths = (folder / f"{taken:%Y-%m-%d %H.%M.%S} {number}.jpg" for number in count(1))
    _write_picture(path := next(path for path in paths if not path.exists()), pixels)
    return path


def _write_picture(path: Path, pixels: Picture, exif: bytes = b"") -> None:
    kind = "PNG" if path.suffix.lower() == ".png" else "JPEG"
    write_atomically(path, encoded(pixels, kind, quality=93, subsampling=0, exif=exif))
