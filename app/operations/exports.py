"""Exports flights as clips, snapshots, tables, map files and reports."""

from pathlib import Path

from app.export.exporting import export
from app.export.request import Request
from app.flight.review.review import Review
from app.flight.store.spans import overlap_s
from app.operations.flights import follow_drawn_boxes
from app.system.threads.progress import Progress


def export_file(request: Request, progress: Progress) -> Path:
    """Writes the requested file, and returns its path."""
    for folder in request.flights:
        follow_drawn_boxes(folder, progress)
    export(request, progress.begin(f"Exporting {request.out.name}"))
    return request.out


def unexamined_s(folder: Path, request: Request) -> float:
    """Returns how many seconds of the requested range have not been examined in this flight."""
    with Review(folder, locating=False) as review:
        return overlap_s(review.unexamined(), (request.from_s, request.to_s))
