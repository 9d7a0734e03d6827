"""Stores what the verifier made of each crop of a track."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.flight.store.database import Database

_VECTOR_TYPE = "<f2"


class Embedding(NamedTuple):
    """The verifier's answer for a track's box in the frame at `time_s`."""

    track: int
    time_s: float
    class_name: str
    kind: str
    """A finer name within the class, such as "van" for a car. It is empty if there is none."""
    probability: float
    vector: np.ndarray


def save_embeddings(database: Database, examination_id: int, found: Sequence[Embedding]) -> None:
    """Saves them at half precision, replacing any for the same track and time."""
    rows = [(examination_id, *each[:-1], each.vector.astype(_VECTOR_TYPE).data) for each in found]
    with database.transaction():
        database.put("embeddings", rows)


def read_embeddings(database: Database, examination_id: int) -> list[Embedding]:
    """Returns them in order of track, and then of time."""
    rows = database.rows(
        "SELECT track, time_s, class_name, kind, probability, vector FROM embeddings "
        "WHERE examination = ? ORDER BY track, time_s",
        examination_id,
    )
    return [
        Embedding._make((*fields, np.frombuffer(vector, _VECTOR_TYPE).astype(np.float32)))
        for *fields, vector in rows
    ]
