"""Upgrades a flight from format 1 to format 2.

It adds tables and columns and rewrites a few small rows, so it takes the same time and disk space
however long the flight is. It works on plain JSON, because the record classes will change.
"""

import sqlite3
import uuid
from pathlib import Path
from typing import Any

from app.flight.store.records import decode, encode
from app.flight.store.schema import TABLES
from app.flight.store.segments import fingerprint_of

_NEW_TABLES = ("telemetry_chunks", "passes", "embeddings", "links", "traces", "clues")
_REWRITTEN_TABLES = ("facts", "examinations")
_FORMAT_1_FRAME = "examination, time_s, end_s, number, width, height, place, pose, boxes"


def upgrade_in_place(connection: sqlite3.Connection, folder: Path) -> None:
    """Upgrades the file in one transaction, unless another connection has just done so."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if _is_format_1(connection):
            for name in _NEW_TABLES:
                connection.execute(f"CREATE TABLE {name} {TABLES[name]}")
            connection.execute("ALTER TABLE frames ADD COLUMN pass DEFAULT 1")
            connection.execute("ALTER TABLE frames ADD COLUMN scale REAL DEFAULT 1")
            _rewrite_records(connection, folder)
            connection.execute("PRAGMA user_version = 2")


def upgrade_in_memory(connection: sqlite3.Connection, folder: Path) -> None:
    """Makes a file that cannot be written read as format 2, and refuses every later write.

    SQLite looks for a name among the temporary tables first, so those hide the file's own.
    """
    connection.execute("PRAGMA temp_store = MEMORY")
    with connection:
        connection.execute("BEGIN")
        if _is_format_1(connection):
            for name in (*_NEW_TABLES, *_REWRITTEN_TABLES):
                connection.execute(f"CREATE TEMP TABLE {name} {TABLES[name]}")
            for name in _REWRITTEN_TABLES:
                connection.execute(f"INSERT INTO temp.{name} SELECT * FROM main.{name}")
            connection.execute(
                "CREATE TEMP VIEW frames AS "
                f"SELECT {_FORMAT_1_FRAME}, 1 AS pass, 1.0 AS scale FROM main.frames"
            )
            _rewrite_records(connection, folder)
    connection.execute("PRAGMA query_only = ON")


def _is_format_1(connection: sqlite3.Connection) -> bool:
    return connection.execute("PRAGMA user_version").fetchall() == [(1,)]


def _rewrite_records(connection: sqlite3.Connection, folder: Path) -> None:
    flight_id = _id_from_footage(connection, folder)
    connection.execute("REPLACE INTO facts VALUES ('id', ?)", [encode(flight_id)])
    rows = connection.execute("SELECT id, method FROM examinations").fetchall()
    for examination_id, text in rows:
        method = decode(text, dict[str, Any])
        method |= _unpack_fingerprint(method.pop("fingerprint", ""))
        connection.execute(
            "UPDATE examinations SET method = ? WHERE id = ?", [encode(method), examination_id]
        )


def _unpack_fingerprint(fingerprint: str) -> dict[str, Any]:
    """Splits format 1's `WEIGHTS engine-N card-HASH`. The first engine wrote only the weights."""
    weights_and_engine, _, card = fingerprint.partition(" card-")
    weights, _, engine = weights_and_engine.partition(" engine-")
    return {"weights": weights, "card": card, "engine": int(engine) if engine.isdecimal() else 1}


def _id_from_footage(connection: sqlite3.Connection, folder: Path) -> str:
    """Derives an id from the content of the footage, which is all that copies of a flight are sure
    to share: its name, its clock and its files' paths can each be changed."""
    rows = connection.execute("SELECT segment FROM segments").fetchall()
    segments = [decode(text, dict[str, Any]) for (text,) in rows]
    # A recording that was cut off has not yet stored its last file's fingerprint.
    fingerprints = [
        segment.get("fingerprint") or fingerprint_of(folder / segment.get("relative_path", ""))
        for segment in segments
    ]
    started = connection.execute("SELECT value FROM facts WHERE name = 'started'").fetchall()
    content = sorted(filter(None, fingerprints)) or started
    return str(uuid.uuid5(uuid.NAMESPACE_OID, encode(content)))
