"""Checks that an export can be made. Each check raises a `UserError` that says what to change."""

from contextlib import ExitStack
from pathlib import Path

from app.export.formats import ExportFormat
from app.export.request import Request
from app.flight.counts.shared_footage import check_no_shared_files
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight
from app.flight.store.segments import fingerprint_of
from app.flight.store.spans import clock_text
from detector.errors import UserError


def check_scope(kind: ExportFormat, flight_count: int, *, ranged: bool) -> None:
    """Refuses several flights where the format, or a range of time, allows only one."""
    if flight_count > 1 and not kind.spans_flights:
        raise UserError(f"A {kind.suffixes[0]} file is of one flight. Export each by itself.")
    if kind is ExportFormat.ARCHIVE and ranged:
        raise UserError("A .zip file holds the whole flight. Leave out the range.")
    if flight_count > 1 and ranged:
        raise UserError("A range applies to one flight. Leave it out, or export each by itself.")


def check_contents(
    kind: ExportFormat, name: str, *, examined: bool, has_lines_or_zones: bool
) -> None:
    """Refuses the flight of this name if it lacks what the format is made of."""
    if kind.lists_results and not examined:
        raise UserError(f"{name} has not been examined. Do that first.")
    if kind.needs_lines_or_zones and not has_lines_or_zones:
        raise UserError(
            f"{name} has no lines or zones. Draw one in Flights, with L or Z, or copy them from "
            "another flight.",
            command_hint="`skytally counts --line` adds one.",
        )


def check_review(kind: ExportFormat, review: Review) -> None:
    """Applies `check_contents` to a flight that is open. What the operator marked can be listed
    without an examination."""
    name = review.flight.facts.name
    examined = bool(review.examination or (not kind.needs_examination and review.counted.any()))
    check_contents(kind, name, examined=examined, has_lines_or_zones=bool(review.lines_and_zones))


def check_request(request: Request) -> None:
    """Checks the flights, the range and the file name, without reading any results. Whether an
    existing file may be replaced is for the caller to ask afterwards."""
    out, folders = request.out, {folder.resolve() for folder in request.flights}
    if len(folders) < len(request.flights):
        raise UserError("A flight is listed twice, and would be counted twice.")
    check_scope(request.kind, len(folders), ranged=request.is_ranged)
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


def _is_footage(path: Path, flight: Flight) -> bool:
    """A file that is still being recorded has no fingerprint, so it is known by its path."""
    fingerprint = fingerprint_of(path)
    return any(
        each.fingerprint == fingerprint
        if each.fingerprint
        else flight.folder / each.relative_path == path.resolve()
        for each in flight.segments
    )
