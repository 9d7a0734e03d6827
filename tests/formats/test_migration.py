"""A flight of format 1 is upgraded whole or not at all, and opens even if it cannot be."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from app.flight.review.review import Review
from app.flight.store import database
from app.flight.store.database import FILE_NAME, Database, creating
from app.flight.store.flight import Flight
from detector.errors import UserError
from tests.support.disks import files_limited_to

FLIGHTS = Path(__file__).parent / "version-1/data/flights"
CAR_PARK, LIVE = FLIGHTS / "0001 Car park", FLIGHTS / "0002 Live"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(CAR_PARK, tmp_path / "Flüge 药品")


def run_sql(folder, sql, *values):
    with closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as connection:
        return connection.execute(sql, values).fetchall()


def dump(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        return connection.execute("PRAGMA user_version").fetchall(), list(connection.iterdump())


def upgraded(folder):
    Database(folder / FILE_NAME).close()
    return folder


def id_of(folder):
    with Flight(folder) as flight:
        return flight.facts.id


def shown_by(review):
    examination = review.examination
    frames = [(f.time_s, f.boxes.tobytes()) for f in examination.frames()]
    rows = range(len(review.sightings.records))
    sightings = [(review.sightings.decision(row), review.position(row)) for row in rows]
    scales = review.flight.database.rows("SELECT pass, scale FROM frames")
    return review.flight.facts, examination.method, scales, frames, sightings


def test_an_upgraded_flight_has_the_tables_of_a_new_one_and_all_its_old_rows(old, tmp_path):
    def tables_of(folder):
        names = run_sql(folder, "SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {name: run_sql(folder, f"PRAGMA table_info({name})") for (name,) in names}

    def rows_of(folder):
        selections = {n: ", ".join(c[1] for c in columns) for n, columns in old_tables.items()}
        return {n: run_sql(folder, f"SELECT {s} FROM {n}") for n, s in selections.items()}

    old_tables = tables_of(old)
    before, after = rows_of(old), rows_of(upgraded(old))
    with creating(tmp_path / "new"):
        pass
    assert tables_of(old) == tables_of(tmp_path / "new") and dump(old)[0] == [(2,)]
    assert {name for name in before if before[name] != after[name]} == {"facts", "examinations"}
    assert set(before["facts"]) < set(after["facts"])


@pytest.mark.parametrize(
    ("packed", "fields"),
    [("ab", ("ab", "", 1)), ("ab engine-2", ("ab", "", 2)), ("a engine-2 card-c", ("a", "c", 2))],
)
def test_a_results_fingerprint_becomes_fields(old, packed, fields):
    run_sql(old, "UPDATE examinations SET method = json_set(method, '$.fingerprint', ?)", packed)
    with Flight(old) as flight:
        assert flight.shown_examination().method.fingerprint == packed
    stored = json.loads(run_sql(old, "SELECT method FROM examinations")[0][0])
    assert (stored["weights"], stored["card"], stored["engine"]) == fields
    assert "fingerprint" not in stored


def test_every_old_frame_is_of_the_first_pass_and_at_full_size(old):
    assert run_sql(upgraded(old), "SELECT DISTINCT pass, scale FROM frames") == [(1, 1)]


def test_copies_get_one_id_however_they_have_changed_since(old, tmp_path):
    plain, edited, cut_off = (shutil.copytree(LIVE, tmp_path / name) for name in "abc")
    run_sql(edited, "REPLACE INTO facts VALUES ('name', ?)", '"Renamed"')
    run_sql(edited, "REPLACE INTO facts VALUES ('started', ?)", '"2020-01-01T00:00:00Z"')
    run_sql(edited, "UPDATE segments SET segment = json_set(segment, '$.path', 'moved.mp4')")
    unseal = "UPDATE segments SET segment = json_set(segment, '$.fingerprint', '') WHERE start_s"
    run_sql(cut_off, unseal)
    assert id_of(plain) == id_of(edited) == id_of(cut_off) != id_of(old)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_a_kill_at_any_statement_leaves_the_old_flight_whole(old, tmp_path):
    command = [sys.executable, "-m", "tests.formats.killed_upgrades", old / FILE_NAME]
    subprocess.run([*command, tmp_path / "copies"], check=True, cwd=Path(__file__).parents[2])
    *killed, unbroken = sorted((tmp_path / "copies").iterdir())
    original = (old / FILE_NAME).read_bytes()
    half_written = [each for each in killed if (each / FILE_NAME).read_bytes() != original]
    assert len(killed) > 10 and half_written
    before, after = dump(old), dump(unbroken)
    assert after[0] == [(2,)]
    for folder in killed:
        as_it_was_left = shutil.copytree(folder, tmp_path / folder.name)
        assert dump(folder) == before
        assert dump(upgraded(as_it_was_left)) == after


def test_threads_that_all_find_the_old_format_upgrade_it_once(old, tmp_path, monkeypatch):
    expected = dump(upgraded(shutil.copytree(old, tmp_path / "alone")))
    upgrade, together = database.upgrade_in_place, threading.Barrier(4)

    def upgrade_together(*arguments):
        together.wait(10)
        upgrade(*arguments)

    def open_and_write(_):
        with Flight(old) as flight:
            flight.database.rows("UPDATE edits SET undone = undone")

    monkeypatch.setattr(database, "upgrade_in_place", upgrade_together)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(open_and_write, range(4)))
    assert dump(old) == expected


def assert_opens_for_reading(folder, expected, refusal):
    before = (folder / FILE_NAME).read_bytes()
    with Review(folder) as review:
        assert shown_by(review) == expected
        for write in (lambda: review.decide(0, "dismissed"), review.save_filter):
            with pytest.raises(UserError, match=f"{refusal}.*Then open it again"):
                write()
    assert (folder / FILE_NAME).read_bytes() == before


@pytest.fixture
def expected(tmp_path):
    with Review(shutil.copytree(CAR_PARK, tmp_path / "writable")) as review:
        return shown_by(review)


def test_a_read_only_flight_opens_as_an_upgraded_one_does(old, expected, monkeypatch):
    connect = sqlite3.connect  # file permissions do not hold for root

    def connect_read_only(path, **options):
        return connect(f"{path.as_uri()}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    assert_opens_for_reading(old, expected, "folder that can be written to")


@pytest.mark.parametrize("room_for_the_journal", [False, True])
def test_on_a_full_disk_it_opens_and_is_upgraded_later(old, expected, room_for_the_journal):
    with files_limited_to((old / FILE_NAME).stat().st_size if room_for_the_journal else 100):
        assert_opens_for_reading(old, expected, "room")
    assert dump(upgraded(old))[0] == [(2,)]


def test_a_damaged_record_is_refused_with_the_file_untouched(old):
    run_sql(old, "UPDATE examinations SET method = '{'")
    before = (old / FILE_NAME).read_bytes()
    with pytest.raises(UserError, match="damaged"):
        Flight(old)
    assert (old / FILE_NAME).read_bytes() == before
