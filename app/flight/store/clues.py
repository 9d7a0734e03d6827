"""Stores the result of a flight's last search for clues. It belongs to no examination."""

from collections.abc import Sequence

import numpy as np

from app.analysis.clues.clue import CLUE_VIEW, Clue, ClueRequest
from app.flight.store.flight import Flight


def read_clues(flight: Flight) -> dict[int, Clue]:
    """Returns the clues by id, the best first. An id is never used again."""
    if not flight.facts.clue_request:
        return {}
    rows = flight.database.rows("SELECT id, kind, score, views FROM clues ORDER BY id")
    return {
        clue_id: Clue(kind, score, np.frombuffer(views, CLUE_VIEW))
        for clue_id, kind, score, views in rows
    }


def read_clue_crop(flight: Flight, clue_id: int) -> bytes:
    return flight.database.value("SELECT crop FROM clues WHERE id = ?", clue_id) or b""


def replace_clues(
    flight: Flight, request: ClueRequest, found: Sequence[tuple[Clue, bytes]]
) -> None:
    """Saves clues, each with its crop and the best first, in place of the earlier ones."""
    rows = [(None, clue.kind, clue.score, clue.views.tobytes(), crop) for clue, crop in found]
    with flight.database.transaction():
        flight.database.rows("DELETE FROM clues")
        flight.database.put("clues", rows)
        flight.change(clue_request=request)
