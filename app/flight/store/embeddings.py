"""Stores what the verifier made of each crop of a track."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.flight.store.database import Database
from detector.verification.relevance_feedback import APPEARANCE_LENGTH
from detector.verification.verifier import Judgement

_VECTOR_TYPE = "<f2"


class Look(NamedTuple):
    """The verifier's answer for a track's box in the frame at `time_s`."""

    track: int
    time_s: float
    judgement: Judgement


class StoredAppearances(NamedTuple):
    """The appearance half of each look's embedding, with its track and its time."""

    tracks: np.ndarray = np.zeros(0, int)
    times_s: np.ndarray = np.zeros(0)
    vectors: np.ndarray = np.zeros((0, APPEARANCE_LENGTH), _VECTOR_TYPE)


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


def read_appearances(database: Database, examination_id: int) -> StoredAppearances:
    rows = database.rows(
        "SELECT track, time_s, substr(vector, 1, ?) FROM embeddings WHERE examination = ?",
        APPEARANCE_LENGTH * np.dtype(_VECTOR_TYPE).itemsize,
        examination_id,
    )
    if not rows:
        return StoredAppearances()
    tracks, times_s, parts = zip(*rows, strict=True)
    vectors = np.frombuffer(b"".join(parts), _VECTOR_TYPE).reshape(len(rows), -1)
    return StoredAppearances(np.array(tracks), np.array(times_s), vectors)


def read_kinds(database: Database, examination_id: int) -> list[tuple[int, str, str]]:
    """Returns the track, the class and the kind of each answer, with the surest last."""
    return database.rows(
        "SELECT track, class_name, kind FROM embeddings WHERE examination = ? ORDER BY probability",
        examination_id,
    )
