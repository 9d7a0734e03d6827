"""Lets the verifier judge a class that it was never trained on, by its nearest examples."""

from typing import Annotated

import msgspec
import numpy as np

from detector.verification.relevance_feedback import APPEARANCE_LENGTH, unit_length

_LOG_ODDS_A_COSINE = 15.0  # docs/retraining.md says how it was chosen

_Vector = Annotated[bytes, msgspec.Meta(min_length=APPEARANCE_LENGTH, max_length=APPEARANCE_LENGTH)]


class Exemplars(msgspec.Struct, frozen=True):
    """The appearances of some objects of one class, and of things that were mistaken for it."""

    verifier: str
    """The hash of the weights that made them. No other verifier can use them."""
    real: Annotated[tuple[_Vector, ...], msgspec.Meta(min_length=1)]
    false: Annotated[tuple[_Vector, ...], msgspec.Meta(min_length=1)]

    def evidence(self, appearances: np.ndarray) -> np.ndarray:
        """Returns the log-odds that each appearance is of the class: how much nearer it is to a
        real example than to a false one."""
        for_it, against_it = (
            (unit_length(appearances) @ _unpacked(each).T).max(axis=-1)
            for each in (self.real, self.false)
        )
        return np.asarray(_LOG_ODDS_A_COSINE * (for_it - against_it))


def packed(appearances: np.ndarray) -> tuple[bytes, ...]:
    """Returns each row at a byte a number, which keeps its direction."""
    largest = np.abs(appearances).max(axis=1, keepdims=True).clip(min=1e-9)
    return tuple(row.tobytes() for row in (127 * appearances / largest).round().astype(np.int8))


def _unpacked(vectors: tuple[bytes, ...]) -> np.ndarray:
    rows = np.frombuffer(b"".join(vectors), np.int8).reshape(-1, APPEARANCE_LENGTH)
    return unit_length(rows.astype(np.float32))
