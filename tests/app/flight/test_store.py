import shutil
import sqlite3
from contextlib import closing

import pytest

from app.flight.library import Summary, new_folder
from app.flight.store.database import FILE_NAME
from app.flight.store.flight import Flight
from app.flight.store.segments import MissingFootage
from app.flight.store.spans import subtract
from detector.errors import UserError
from tests.support.flights import make_flight, true_detections


def test_a_newer_format_is_refused_untouched(flight):
    with closing(sqlite3.connect(flight / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in flight.iterdir()}
    with pytest.raises(UserError, match=r"format 99.*Update Skytally"):
        Flight(flight)
    assert "format 99" in Summary.of(flight).problem
    assert before == {path: path.read_bytes() for path in flight.iterdir()}


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_a_damaged_database_is_named(flight, kept):
    path = flight / FILE_NAME
    path.write_bytes(path.read_bytes()[:kept])
    assert str(flight) in Summary.of(flight).problem


def test_a_moved_video_is_relinked_by_its_content(clip, junction_video, tmp_path):
    video = shutil.copy(clip, tmp_path / "DJI_0001.MP4")
    with Flight(make_flight(tmp_path / "flight", [video])) as flight:
        moved = video.rename(tmp_path / "renamed 药.mp4")
        shutil.copy(junction_video, video)  # the next card's first file
        with pytest.raises(MissingFootage, match=r"DJI_0001\.MP4 is no longer"):
            flight.segments[0].locate(flight.folder)
        assert flight.relink([video]) == 0 and flight.relink([video, moved]) == 1
        assert flight.segments[0].locate(flight.folder).samefile(moved)


def test_a_flight_and_its_video_can_move_together(clip, tmp_path):
    (tmp_path / "old").mkdir()
    make_flight(tmp_path / "old" / "flight", [shutil.copy(clip, tmp_path / "old" / "a.mp4")])
    with Flight((tmp_path / "old").rename(tmp_path / "new") / "flight") as flight:
        assert not flight.missing_segments()


def test_a_folder_with_other_things_in_it_is_not_taken_over(clip, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(UserError, match="not a flight"):
        make_flight(tmp_path, [clip])


def test_one_examination_at_a_time(flight):
    method = true_detections([]).method
    with Flight(flight) as first, Flight(flight) as second, first.examining(method):
        with pytest.raises(UserError, match="already being examined"), second.examining(method):
            pass
        second.change(name="still writable")


def test_subtracting_spans():
    spans, holes = [(0, 4), (4, 6), (8, 12)], [(1, 2), (3, 5), (6, 7), (9, 20)]
    assert subtract(spans, holes) == [(0, 1), (2, 3), (5, 6), (8, 9)]


def test_a_removed_flights_folder_is_never_given_to_another():
    (first := new_folder("Live")).rmdir()
    assert new_folder("Live") != first
