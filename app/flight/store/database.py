"""Opens a flight's SQLite file, upgrades an old one, and turns SQLite's errors into clear ones.

It uses the rollback journal rather than WAL, so that a flight at rest is one file that can be
copied, or opened from a network share. A connection can be handed from one thread to another,
but only one may use it at a time.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from app.flight.store.migration import upgrade_in_memory, upgrade_in_place
from app.flight.store.schema import APPLICATION_ID, FORMAT_VERSION, TABLES
from detector.atomic import replacing
from detector.errors import UserError

FILE_NAME = "flight.sqlite"
_BUSY_WAIT_S = 20
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space; what was saved before is safe.",
    sqlite3.SQLITE_IOERR: "Check that its disk is connected and has room.",
    sqlite3.SQLITE_READONLY: "Copy it to a folder that can be written to.",
    sqlite3.SQLITE_CANTOPEN: "Check the folder's permissions.",
    sqlite3.SQLITE_BUSY: "Another program is using it; try again.",
}


def is_flight(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


@contextmanager
def creating(folder: Path) -> Iterator["Database"]:
    """Yields a new database, which appears in the folder only if nothing is raised."""
    with replacing(folder / FILE_NAME) as partial, closing(Database(partial, new=True)) as database:
        yield database


class Database:
    """A connection to a flight's file."""

    def __init__(self, path: Path, *, new: bool = False, named: Path | None = None) -> None:
        """Errors say that it lies in `named`, which by default is its folder."""
        self._folder, self._place = path.parent, named or path.parent
        self._upgrade_error: sqlite3.Error | None = None
        if not new and not path.is_file():
            raise UserError(f"{self._folder} is not a flight. Choose a folder with a {FILE_NAME}.")
        with self._explaining_errors():
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_WAIT_S, isolation_level=None, check_same_thread=False
            )
        try:
            if new:
                self._create_tables()
            self._check_format()
        except UserError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        """Runs one statement, and returns the rows that it gives."""
        with self._explaining_errors():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """Returns the first column of the first row, or None if there are no rows."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Inserts whole rows, replacing any that have the same key."""
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            with self._explaining_errors():
                self._connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Saves all of the block's writes or none. A nested transaction joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        with self._explaining_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _create_tables(self) -> None:
        with self.transaction():
            self.rows(f"PRAGMA application_id = {APPLICATION_ID}")
            self.rows(f"PRAGMA user_version = {FORMAT_VERSION}")
            for name, definition in TABLES.items():
                self.rows(f"CREATE TABLE {name} {definition}")

    def _check_format(self) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise UserError(f"The {FILE_NAME} in {self._place} is not a Skytally flight.")
        version = self.value("PRAGMA user_version")
        if version == 1:
            self._upgrade()
        elif version != FORMAT_VERSION:
            raise UserError(
                f"{self._place} has flight format {version}, and this Skytally reads formats 1 "
                f"to {FORMAT_VERSION}. Update Skytally to open it. It has not been changed."
            )

    def _upgrade(self) -> None:
        with self._explaining_errors():
            try:
                upgrade_in_place(self._connection, self._folder)
            except sqlite3.OperationalError as error:  # the disk is read-only or full
                upgrade_in_memory(self._connection, self._folder)
                self._upgrade_error = error

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # Skytally's own fault
        except sqlite3.DatabaseError as error:
            cause: sqlite3.Error = error
            afterwards = ""
            if self._upgrade_error and error.sqlite_errorcode == sqlite3.SQLITE_READONLY:
                cause, afterwards = self._upgrade_error, " Then open it again."
            primary_code = cause.sqlite_errorcode & 0xFF
            remedy = _REMEDIES.get(primary_code, "Copy it again from where it came.")
            raise UserError(
                f"The flight in {self._place} cannot be used ({cause}). {remedy}{afterwards}"
            ) from None
