"""A flight's SQLite file. docs/formats.md describes each table.

It uses the rollback journal rather than WAL, so that a flight at rest is one file that can be
copied, or opened from a network share. Each thread opens its own connection.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from detector.atomic import replacing
from detector.errors import UserError

FILE_NAME = "flight.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Skyt")
_BUSY_WAIT_S = 20

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE segments (start_s REAL PRIMARY KEY, segment TEXT NOT NULL);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT, edit TEXT NOT NULL, crop BLOB, undone DEFAULT 0
);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT, edit TEXT NOT NULL, crop BLOB, undone DEFAULT 0
);
CREATE TABLE machine_labels (maker, time_s REAL, labels TEXT, PRIMARY KEY (maker, time_s));
CREATE TABLE telemetry (id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, samples BLOB);
CREATE TABLE terrain (id INTEGER PRIMARY KEY AUTOINCREMENT, grid TEXT NOT NULL, heights BLOB);
CREATE TABLE examinations (
    id INTEGER PRIMARY KEY, method TEXT NOT NULL, finished DEFAULT 0, seen_live TEXT
);
CREATE TABLE spans (examination, start_s REAL, end_s REAL, PRIMARY KEY (examination, start_s));
CREATE TABLE frames (
    examination, time_s REAL, end_s REAL, number, width, height, place, pose BLOB, boxes BLOB,
    PRIMARY KEY (examination, time_s)
);
CREATE TABLE places (examination, id, time_s REAL, place TEXT, PRIMARY KEY (examination, id));
CREATE TABLE sketches (examination, place, jpeg BLOB, PRIMARY KEY (examination, place));
CREATE TABLE tracks (examination, id, track BLOB, PRIMARY KEY (examination, id)) WITHOUT ROWID;
CREATE TABLE crops (examination, track, jpeg BLOB, PRIMARY KEY (examination, track));
CREATE TABLE sitings (examination PRIMARY KEY, basis TEXT, until_s REAL, siting BLOB);
"""


def is_flight(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


@contextmanager
def creating(folder: Path) -> Iterator["Database"]:
    """The flight appears whole or not at all."""
    with replacing(folder / FILE_NAME) as partial, closing(Database(partial, new=True)) as database:
        yield database


class Database:
    def __init__(self, path: Path, *, new: bool = False) -> None:
        self._folder = path.parent
        if not new and not path.is_file():
            raise UserError(f"{self._folder} is not a flight. Choose a folder with a {FILE_NAME}.")
        with self._explained():
            self._connection = sqlite3.connect(path, timeout=_BUSY_WAIT_S, isolation_level=None)
        try:
            with self._explained():
                if new:
                    self._connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            self._check_format()
        except UserError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            with self._explained():
                self._connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One inside another is part of it."""
        if self._connection.in_transaction:
            yield
            return
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _check_format(self) -> None:
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise UserError(f"The {FILE_NAME} in {self._folder} is not a Skytally flight.")
        if (version := self.value("PRAGMA user_version")) != FORMAT_VERSION:
            raise UserError(
                f"{self._folder} has flight format {version}, and this Skytally reads format "
                f"{FORMAT_VERSION}. Update Skytally to open it. It has not been changed."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # Skytally's own fault
        except sqlite3.DatabaseError as error:
            remedy = {
                sqlite3.SQLITE_FULL: "Free some space; what was saved before is safe.",
                sqlite3.SQLITE_IOERR: "Check that its disk is connected and has room.",
                sqlite3.SQLITE_READONLY: "Copy it to a folder that can be written to.",
                sqlite3.SQLITE_CANTOPEN: "Check the folder's permissions.",
                sqlite3.SQLITE_BUSY: "Another program is using it; try again.",
            }.get(error.sqlite_errorcode & 0xFF, "Copy it again from where it came.")
            raise UserError(
                f"The flight in {self._folder} cannot be used ({error}). {remedy}"
            ) from None
