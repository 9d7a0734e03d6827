"""Two windows on one data folder. The second is another process, or does what one would."""

import subprocess
import sys

import pytest

from app.flight import library
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.operations.library import remove_flight
from detector.errors import UserError
from tests.support.flights import examine_with, rows_of, true_detections

IMPORTER = """
import sys
from pathlib import Path
from app.flight import library
from app.flight.ingest.library_import import import_footage
from app.system.threads.progress import Progress
print(flush=True)
input()
import_footage([Path(sys.argv[1])], print, Progress())
for _ in range(100):
    library.new_folder("Live")
"""


def test_importing_at_the_same_moment_makes_one_flight_and_no_number_twice(junction_video, home):
    command, pipe = [sys.executable, "-c", IMPORTER, junction_video], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as first,
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as second,
    ):
        assert first.stdout.readline() and second.stdout.readline()
        for each in (first, second):
            each.stdin.write(b"\n")
            each.stdin.flush()
        assert (first.wait(120), second.wait(120)) == (0, 0)
    assert len(library.flight_folders()) == 1
    assert len({folder.name[:4] for folder in (home / "flights").iterdir()}) == 201


def test_an_open_flight_shows_the_others_work_and_keeps_both(
    open_page, flight, until, junction_frames
):
    shown = open_page(flight).flight
    with Review(flight) as other:
        other.decide(rows_of(other, "bus")[0], "dismissed")
        until(lambda: "bus" not in shown.review.totals())
        shown.change(lambda review: review.decide(rows_of(review, "person")[0], "dismissed"))
        other.decide(rows_of(other, "car")[0], "dismissed")
    examine_with(flight, true_detections(junction_frames, "another"))
    until(lambda: shown.review.examination.method.name == "another")
    assert shown.review.totals() == {"car": 3} and not shown.review.is_outdated


def test_a_flight_that_the_other_is_examining_is_not_removed(flight):
    with Flight(flight) as other, other.examination_lock(), pytest.raises(UserError, match="work"):
        remove_flight(flight, (), lambda folder: pytest.fail("It went to the bin."))
