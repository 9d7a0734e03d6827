"""Stores what the verifier made of each crop of a track."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.flight.store.database import Database
from detector.verification.verifier import Judgement

_VECTOR_TYPE = "<f2"


class Look(NamedTuple):
    """The verifier's answer for a track's box in the frame at `time_s`."""

    track: int
    time_s: float
    judgement: Judgement


def save_looks(database: Database, examination_id: int, looks: Sequence[Look]) -> None:
    """Saves them within a transaction, with their embeddings at half precision."""
    rows = [
        (examination_id, track, time_s, *answer[:-1], answer.embedding.astype(_VECTOR_TYPE).data)
        for track, time_s, answer in looks
    ]
    database.put("embeddings", rows)


def read_looks(database: Database, examination_id: int) -> list[Look]:
    """Returns them in order of track, and then of time."""
    rows = database.rows(
        "SELECT track, time_s, class_name, kind, probability, vector FROM embeddings "
        "WHERE examination = ? ORDER BY track, time_s",
        examination_id,
    )
    return [
        Look(track, time_s, Judgement(name, kind, probability, np.frombuffer(vector, _VECTOR_TYPE)))
        for track, time_s, name, kind, probability, vector in rows
    ]


def read_kinds(database: Database, examination_id: int) -> list[tuple[int, str, str]]:
    """Returns the track, the class and the kind of each answer, with the surest last."""
    return database.rows(
        "SELECT track, class_name, kind FROM embeddings WHERE examination = ? ORDER BY probability",
        examination_id,
    )
