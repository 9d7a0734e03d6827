"""Exports flights as clips, snapshots, tables, map files and reports."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from app.export.formats import ExportFormat
from app.export.preconditions import check_request, check_review
from app.export.request import Request
from app.flight.counts.counts import too_sparse_to_count, trace_lines_and_zones
from app.flight.counts.shared_footage import check_no_shared_video
from app.flight.review.examined_flight import ExaminedFlight
from app.flight.review.review import Review
from app.flight.store.spans import overlap_s
from app.operations.flight_details import give_details
from app.operations.flights import follow_drawn_boxes
from app.operations.hand_over import coordinate_form
from app.system.threads.progress import Notify, OnProgress, Progress
from detector.errors import UserError

_LEAD_S = 2.0  # before and after a sighting


def export_file(request: Request, progress: Progress, notify: Notify = lambda text: None) -> Path:
    """Brings the flights' drawn boxes up to date, and then exports. Returns the file's path."""
    for folder in request.flights:
        follow_drawn_boxes(folder, progress)
    if notice := export(request, progress.begin(f"Exporting {request.out.name}")):
        notify(notice)
    return request.out


def unexamined_s(folder: Path, request: Request) -> float:
    """Returns how many seconds of the requested range have not been examined in this flight."""
    with ExaminedFlight(folder) as flight:
        flight.reload()
        return overlap_s(flight.unexamined(), (request.from_s, request.to_s))


def too_sparse_names(folder: Path, request: Request) -> list[str]:
    """Returns this flight's lines and zones that cannot be counted in the requested range."""
    with Review(folder, locating=False) as review:
        return too_sparse_to_count(trace_lines_and_zones(review), (request.from_s, request.to_s))


def export(request: Request, progress: OnProgress = lambda share: None) -> str | None:
    """Writes the requested file, whole or not at all, and returns any notice about it. `progress`
    may raise to cancel."""
    check_request(request)
    with ExitStack() as stack:
        reviews = [stack.enter_context(Review(folder)) for folder in request.flights]
        given_order = [review.flight for review in reviews]
        reviews.sort(key=lambda review: review.flight.facts.started)
        for review in reviews:
            check_review(request.kind, review)
            if request.threshold:
                _use_threshold(review, request.threshold)
        check_no_shared_video([review.flight for review in reviews], progress)
        if request.kind.is_report:
            give_details(given_order, request.details)
            request = replace(request, form=request.form or coordinate_form())
        return request.kind.writer(reviews, _around_sighting(reviews, request), progress)


def _use_threshold(review: Review, threshold: float) -> None:
    if review.examination and threshold < (lowest := review.examination.method.lowest_score):
        raise UserError(
            f"{review.flight.facts.name} holds nothing that scored under {lowest:g}. Raise --conf, "
            f"or first examine it with `skytally analyze --conf {threshold:g}`."
        )
    review.box_filter = replace(review.box_filter, threshold=threshold)


def _around_sighting(reviews: Sequence[Review], request: Request) -> Request:
    """Narrows the request to its sighting's clearest view, or for a clip to the track that holds
    that view. One sighting's tracks can be an hour apart."""
    if request.sighting is None:
        return request
    sightings = reviews[0].sightings
    if (row := sightings.row_of(request.sighting)) < 0:
        raise UserError(f"This flight has no sighting {request.sighting}. Its CSV lists them.")
    best_s = float(sightings.records["best_s"][row])
    if request.kind is ExportFormat.SNAPSHOT:
        return replace(request, from_s=best_s)
    spans = sightings.track_spans[sightings.track_rows == row]
    spans = spans[(spans[:, 0] <= best_s) & (spans[:, 1] >= best_s)]
    return replace(request, from_s=max(spans.min() - _LEAD_S, 0), to_s=spans.max() + _LEAD_S)
