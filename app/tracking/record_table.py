"""Holds records by key, in an array that can be added to without copying it each time."""

import numpy as np


class RecordTable:
    def __init__(self, dtype: np.dtype) -> None:
        self.row_of: dict[int, int] = {}
        self._rows = np.zeros(64, dtype)

    @property
    def rows(self) -> np.ndarray:
        return self._rows[: len(self.row_of)]

    def put(self, keys: np.ndarray, records: np.ndarray) -> list[int]:
        """Adds or replaces the records, and returns their rows."""
        rows = [self.row_of.setdefault(key, len(self.row_of)) for key in keys.tolist()]
        if len(self.row_of) > len(self._rows):
            self._rows = np.resize(self._rows, 2 * len(self.row_of))
        self._rows[rows] = records
        return rows
