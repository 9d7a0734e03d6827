"""Keeps edits in a table that is only added to, so that undo and redo outlast a restart."""

from typing import Generic, TypeVar

from app.flight.store.database import Database
from app.flight.store.records import decode, encode

T = TypeVar("T")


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
        database, table = self._database, self._table
        with database.transaction():
            database.rows(f"DELETE FROM {table} WHERE undone")
            database.rows(f"INSERT INTO {table} (edit, crop) VALUES (?, ?)", encode(edit), crop)
            return database.value("SELECT last_insert_rowid()")

    def undo(self) -> T | None:
        return self._flip("NOT undone ORDER BY id DESC LIMIT 1")

    def redo(self) -> T | None:
        return self._flip("undone ORDER BY id LIMIT 1")

    def crop(self, edit_id: int) -> bytes:
        return self._database.value(f"SELECT crop FROM {self._table} WHERE id = ?", edit_id) or b""

    def _select(self, which: str) -> list[tuple[int, str]]:
        return self._database.rows(f"SELECT id, edit FROM {self._table} WHERE {which}")

    def _flip(self, which: str) -> T | None:
        with self._database.transaction():
            for edit_id, text in self._select(which):
                flip = f"UPDATE {self._table} SET undone = NOT undone WHERE id = ?"
                self._database.rows(flip, edit_id)
                return decode(text, self._kind)
        return None
