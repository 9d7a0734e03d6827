"""Carries out a request."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from app.export.clips import write_clip
from app.export.map_files import write_geojson, write_gpx, write_kml
from app.export.report import write_report
from app.export.request import Kind, Request
from app.export.snapshots import write_snapshot
from app.export.tables import write_counts, write_mot_rows, write_sightings
from app.flight.counts.shared_footage import check_no_shared_files, check_no_shared_video
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight
from app.flight.store.segments import fingerprint_of
from app.flight.store.spans import clock_text
from detector.errors import UserError

_LEAD_S = 2.0  # before and after a sighting
_WRITERS = {
    Kind.CLIP: write_clip,
    Kind.SNAPSHOT: write_snapshot,
    Kind.SIGHTINGS: write_sightings,
    Kind.COUNTS: write_counts,
    Kind.MOT: write_mot_rows,
    Kind.REPORT: write_report,
    Kind.GEOJSON: write_geojson,
    Kind.KML: write_kml,
    Kind.GPX: write_gpx,
}


def check_request(request: Request) -> None:
    """Whether `out` may be replaced is for the caller to ask, after this."""
    out, folders = request.out, {folder.resolve() for folder in request.flights}
    if len(folders) < len(request.flights):
        raise UserError("A flight is listed twice, and would be counted twice.")
    if len(folders) > 1 and not request.kind.spans_flights:
        raise UserError(f"A {out.suffix} file is of one flight. Export each by itself.")
    if len(folders) > 1 and (request.from_s, request.to_s) != (Request.from_s, Request.to_s):
        raise UserError("A range applies to one flight. Leave it out, or export each by itself.")
    if out.is_dir():
        raise UserError(f"{out} is a folder. Choose a file name.")
    if out.parent.name == "proxies" and is_flight(out.parent.parent):
        raise UserError("That folder is the flight's own. Choose another.")
    with ExitStack() as stack:
        flights = [stack.enter_context(Flight(folder)) for folder in request.flights]
        check_no_shared_files(flights)
        for flight in flights:
            if _is_footage(out, flight):
                raise UserError(f"{out.name} is this flight's own footage. Choose another name.")
            if request.from_s >= min(request.to_s, flight.duration_s):
                length = clock_text(flight.duration_s, 1)
                raise UserError(f"That range is empty. The flight runs from 0:00 to {length}.")


def export(request: Request, progress: Callable[[float], None] = lambda share: None) -> None:
    """`out` is written whole or not at all. `progress` may raise to cancel."""
    check_request(request)
    with ExitStack() as stack:
        reviews = [stack.enter_context(Review(folder)) for folder in request.flights]
        reviews.sort(key=lambda review: review.flight.facts.started)
        for review in reviews:
            if not (review.examination or request.kind.is_picture):
                raise UserError(f"{review.flight.facts.name} has not been examined. Do that first.")
            if request.threshold:
                _use_threshold(review, request.threshold)
        check_no_shared_video(reviews, progress)
        _WRITERS[request.kind](reviews, _around_sighting(reviews, request), progress)


def _is_footage(path: Path, flight: Flight) -> bool:
    """A file that is still being recorded has no fingerprint, and is known by its place."""
    fingerprint = fingerprint_of(path)
    return any(
        each.fingerprint == fingerprint
        if each.fingerprint
        else flight.folder / each.relative_path == path.resolve()
        for each in flight.segments
    )


def _use_threshold(review: Review, threshold: float) -> None:
    if review.examination and threshold < (lowest := review.examination.method.lowest_score):
        raise UserError(
            f"{review.flight.facts.name} holds nothing that scored under {lowest:g}. Raise --conf, "
            f"or first examine it with `skytally analyze --conf {threshold:g}`."
        )
    review.box_filter = replace(review.box_filter, threshold=threshold)


def _around_sighting(reviews: Sequence[Review], request: Request) -> Request:
    """Its clearest view, or the pass that holds that view. Passes can be an hour apart."""
    if request.sighting is None:
        return request
    sightings = reviews[0].sightings
    if (row := sightings.row_of(request.sighting)) < 0:
        raise UserError(f"This flight has no sighting {request.sighting}. Its CSV lists them.")
    best_s = float(sightings.records["best_s"][row])
    if request.kind is Kind.SNAPSHOT:
        return replace(request, from_s=best_s)
    spans = sightings.track_spans[sightings.track_rows == row]
    spans = spans[(spans[:, 0] <= best_s) & (spans[:, 1] >= best_s)]
    return replace(request, from_s=max(spans.min() - _LEAD_S, 0), to_s=spans.max() + _LEAD_S)
