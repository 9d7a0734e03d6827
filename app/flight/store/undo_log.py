"""Keeps edits in a table that is only added to, so that undo and redo outlast a restart.

A step is what one undo takes back: an edit, and those after it that are marked `with_previous`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

from app.flight.store.database import Database
from app.flight.store.records import decode, encode

T = TypeVar("T")
_BEGINS_STEP = "json_extract(edit, '$.with_previous') IS NULL"
_CLASS_FIELDS = "class_name", "complete_for"


class UndoLog(Generic[T]):
    def __init__(self, database: Database, table: str, kind: object) -> None:
        self._database, self._table, self._kind = database, table, kind

    def read(self) -> dict[int, T]:
        """Returns the edits that have not been undone, by id and oldest first."""
        rows = self._select("NOT undone ORDER BY id")
        return {edit_id: decode(text, self._kind) for edit_id, text in rows}

    def checksum(self) -> int:
        """Returns the sum of the ids that `read` would give, as a quick sign of any change."""
        return self._database.value(f"SELECT sum(id) FROM {self._table} WHERE NOT undone") or 0

    def add(self, edit: T, crop: bytes = b"") -> int:
        """Saves an edit, forgets any that could have been redone, and returns its id."""
        return self.add_all([(edit, crop)])[0]

    def add_all(self, edits_and_crops: Sequence[tuple[T, bytes]]) -> list[int]:
        database, table = self._database, self._table
        insert, ids = f"INSERT INTO {table} (edit, crop) VALUES (?, ?)", []
        with database.transaction():
            database.rows(f"DELETE FROM {table} WHERE undone")
            for edit, crop in edits_and_crops:
                database.rows(insert, encode(edit), crop)
                ids.append(database.value("SELECT last_insert_rowid()"))
        return ids

    def rename_classes(self, names: Mapping[str, str]) -> None:
        """Changes class names in every edit. `names` has the old ones in lower case."""
        with self._database.transaction():
            for edit_id, text in self._select("TRUE"):
                if (renamed := _with_classes_renamed(edit := decode(text, Any), names)) != edit:
                    update = f"UPDATE {self._table} SET edit = ? WHERE id = ?"
                    self._database.rows(update, encode(renamed), edit_id)

    def undo(self) -> T | None:
        """Undoes the last step, and returns its first edit."""
        with self._database.transaction():
            for edit_id, text in self._select(
                f"NOT undone AND {_BEGINS_STEP} ORDER BY id DESC LIMIT 1"
            ):
                self._database.rows(f"UPDATE {self._table} SET undone = 1 WHERE id >= ?", edit_id)
                return decode(text, self._kind)
        return None

    def redo(self) -> T | None:
        """Redoes the step that was last undone, and returns its first edit."""
        with self._database.transaction():
            if not (steps := self._select(f"undone AND {_BEGINS_STEP} ORDER BY id LIMIT 2")):
                return None
            next_id = steps[1][0] if steps[1:] else math.inf
            redo = f"UPDATE {self._table} SET undone = 0 WHERE id >= ? AND id < ?"
            self._database.rows(redo, steps[0][0], next_id)
            return decode(steps[0][1], self._kind)

    def crop(self, edit_id: int) -> bytes:
        return self._database.value(f"SELECT crop FROM {self._table} WHERE id = ?", edit_id) or b""

    def _select(self, which: str) -> list[tuple[int, str]]:
        return self._database.rows(f"SELECT id, edit FROM {self._table} WHERE {which}")


def _with_classes_renamed(value: Any, names: Mapping[str, str], field: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _with_classes_renamed(each, names, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_classes_renamed(each, names, field) for each in value]
    return names.get(value.casefold(), value) if field in _CLASS_FIELDS else value
