"""Checks, renames and removes the library's flights. `library_import` adds them."""

from collections.abc import Callable, Collection
from pathlib import Path

from app.flight import library
from app.flight.store.flight import Flight
from app.flight.store.recording import is_being_examined, is_being_recorded
from app.operations.searches import keep_coverage
from app.operations.sites import member_in, take_out_flight
from app.retraining.runs import sources_in_use
from detector.errors import UserError


def is_unexamined(folder: Path) -> bool:
    with Flight(folder) as flight:
        return flight.facts.examination is None


def acknowledge_recovery(folder: Path) -> None:
    """Records that the operator has been told that this recording was cut off and recovered."""
    with Flight(folder) as flight:
        flight.change(recovered=False)


def rename_flight(folder: Path, name: str) -> None:
    with Flight(folder) as flight:
        flight.change(name=name)


def remove_flight(
    folder: Path, busy: Collection[Path], move_to_bin: Callable[[Path], bool]
) -> None:
    """Moves one of the library's own flights to the bin, and only takes any other off the list.
    `busy` holds the flights that the caller's jobs are working on."""
    if is_being_recorded(folder):
        raise UserError("That flight is being recorded. Stop the recording first.")
    if folder in busy or folder in sources_in_use() or is_being_examined(folder):
        raise UserError("That flight is being worked on. Cancel that first.")
    keep_coverage(folder)
    if not library.is_own(folder):
        library.forget_flight(folder)
    elif not move_to_bin(folder):
        raise UserError(f"{folder} could not be moved to the bin. Delete it by hand.")
    if member := member_in(folder):
        take_out_flight(member[0].id, member[1])
