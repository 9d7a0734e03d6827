"""The library's summaries are cached, and never shown once they are out of date."""

import os
import shutil
from datetime import timedelta, timezone

import pytest

from app.flight import library
from app.flight.library import Summary
from app.flight.review.review import Review
from app.flight.store.database import FILE_NAME
from app.flight.store.flight import Flight
from app.flight.store.recording import unsealed
from tests.support.stored_flights import NOON, SIZE, car, store_flight


@pytest.fixture
def folder(tmp_path):
    cars, started = (
        [car(1, 100, 100), car(2, 300, 100)],
        NOON.astimezone(timezone(timedelta(hours=2))),
    )
    return aged(store_flight(tmp_path / "Flüge", 1, 4, lambda time_s: cars, started=started))


def aged(folder):
    status = (folder / FILE_NAME).stat()
    os.utime(folder / FILE_NAME, (status.st_atime, status.st_mtime - 60))
    return folder


def test_an_unchanged_flight_is_listed_without_being_opened(folder, tmp_path, monkeypatch):
    first = Summary.of(folder)
    monkeypatch.delattr(library, "Review")
    again = Summary.of(folder)
    assert again == first and again.totals == {"car": 2}
    assert again.facts.started.isoformat() == "2026-06-01T14:00:00+02:00"
    assert Summary.of(shutil.copytree(folder, tmp_path / "copy")).folder == tmp_path / "copy"


def test_a_verdict_shows_and_so_does_restoring_a_backup(folder, tmp_path):
    backup = shutil.copy2(folder / FILE_NAME, tmp_path)
    Summary.of(folder)
    with Review(folder) as review:
        review.decide(0, "dismissed")
    assert Summary.of(folder).totals == {"car": 1}
    shutil.copy2(backup, folder)
    assert Summary.of(folder).totals == {"car": 2}


def test_a_change_shows_on_a_disk_whose_clock_has_not_ticked(folder):
    def stop_the_clock():
        for path in folder.iterdir():
            os.utime(path, (0, 0))

    stop_the_clock()
    Summary.of(folder)
    with Flight(folder) as flight:
        flight.change(name="Hof")
    stop_the_clock()
    assert Summary.of(folder).facts.name == "Hof"


def test_a_damaged_cache_is_made_again(folder):
    first = Summary.of(folder)
    (folder / ".summary").write_bytes((folder / ".summary").read_bytes()[:40])
    assert Summary.of(folder) == first


def test_video_that_arrives_after_its_entry_shows(folder, clip):
    with Flight(folder, recording=True) as flight:
        flight.add_segment(unsealed("video-0002.mp4", 5, SIZE, "h264"))
    assert Summary.of(aged(folder)).footage_s == 1
    shutil.copy(clip, folder / "video-0002.mp4")
    assert Summary.of(folder).footage_s > 2
