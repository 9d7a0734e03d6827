"""The jobs that `mishaps` interrupts, each with a check of what must have survived.

A job calls `begin` as its real work starts, and counts in `noted` what must be safe by now.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from app.analysis.planning import FIRST_PASS, Sampling
from app.export.formats import ExportFormat
from app.export.request import Request
from app.flight import library
from app.flight.archives.importing import import_archive
from app.flight.ingest.library_import import import_footage
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.edits import Bookmark
from app.flight.store.flight import Flight
from app.flight.store.labels import Label
from app.live.channel import Listeners
from app.live.feeds.sources import receiver_source
from app.live.run import LiveRun
from app.operations.analyzing import analyze_footage
from app.operations.exports import export_file
from app.operations.model_choice import ExaminationSettings
from app.system.threads.progress import Progress
from app.video.files import VideoFile
from detector.errors import UserError
from tests.support import flights, links
from tests.support.rtsp import free_port
from tests.support.waiting import wait_until

MODEL, VIDEO, OLD_EXPORT = "starter-fast", "DJI_0001.MP4", b"an earlier export"
FIRST_FORMAT = Path(__file__).parents[1] / "formats/version-1/data/flights/0001 Car park"
_SENT_A_SECOND = 25


class Job(NamedTuple):
    work: Callable
    check: Callable
    needs_bytes: int = 20_000_000
    """The free space without which it does not start."""


def ignore(*_):
    pass


def analyze(flight, sources=(), **settings):
    settings = ExaminationSettings(MODEL, **settings)
    analyze_footage(sources, flight, settings, Progress(), ignore, ignore, flights.fail)


def make_originals(folder):
    """Makes a video, a flight of it that holds an operator's work, and an archive of that."""
    folder.mkdir()
    os.environ["SKYTALLY_HOME"] = str(folder / "home")
    pictures = [frame.pixels for frame in flights.junction()]
    times_s = [number / flights.RATE for number in range(len(pictures))]
    flights.write_timed_video(folder / VIDEO, pictures, times_s, created=flights.STARTED)
    analyze(folder / "flight", [folder / VIDEO])
    with Review(folder / "flight") as review:
        first, second, *_ = flights.rows_of(review, "car")
        review.decide(first, "dismissed")
        review.decide(second, "confirmed", "truck")
        review.edit(flights.WEST)
        Corrections(review).draw(1.0, Label((20, 20, 50, 50), "boat"))
    analyze(folder / "flight")
    export_file(Request(ExportFormat.ARCHIVE, (folder / "flight",), folder / "a.zip"), Progress())
    shutil.copytree(FIRST_FORMAT, folder / "old")
    flights.make_flight(folder / "new", [folder / VIDEO])
    shutil.copytree(folder / "new", folder / "passes")
    analyze(folder / "passes", planner=FIRST_PASS)
    analyze(folder / "passes")
    shutil.copytree(folder / "flight", folder / "harder")
    analyze(folder / "harder", planner=Sampling(from_s=1, to_s=3))


def stored(flight, *tables):
    with closing(sqlite3.connect(flight / "flight.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return [connection.execute(f"SELECT * FROM {name}").fetchall() for name in tables]


def operators_work(flight):
    return stored(flight, "edits", "labels")


def result(flight):
    with Review(flight) as review:
        assert not review.unexamined()
        return review.totals(), review.examination.tracks().tobytes()


def record(folder, begin, noted):
    port, sent, notices = free_port(), links.encoded(100), []
    run = LiveRun(Listeners(ignore, notices.append, ignore), MODEL, "cpu", 0.2)
    wait_until(lambda: not run.status().loading_model)
    run.open(receiver_source("127.0.0.1", port, links.KEY), lambda: folder / "live")
    links.wait_for_port(port)
    with links.RoughPublisher(port) as publisher:
        begin()
        for each in sent:
            publisher.send([each], pace_s=1 / _SENT_A_SECOND)
            noted.value += 1
    run.close(timeout_s=5)
    if notices := [each for each in notices if "nearly full" not in each]:
        raise UserError(notices[0])


def check_recording(folder, originals, sent):
    numbers = []
    if is_flight(folder / "live"):
        with suppress(UserError), Review(folder / "live"):  # it may have had no picture yet
            numbers = links.numbers_on(links.recorded_in(folder / "live")[1])
    assert numbers == list(range(len(numbers)))
    assert sent - len(numbers) <= _SENT_A_SECOND, f"{sent} were sent, and {len(numbers)} kept."


def edit(folder, begin, noted):
    with Review(folder / "flight") as review:
        begin()
        for number in range(60):
            review.edit(Bookmark(number / 10, f"{number} " * 500))
            review.decide(number % 2, ("confirmed", "dismissed")[number // 2 % 2])
            noted.value += 2


def check_edits(folder, originals, saved):
    (before, _), (after, _) = map(operators_work, (originals / "flight", folder / "flight"))
    assert after[: len(before)] == before and len(after) >= len(before) + saved
    result(folder / "flight")


def first_passes(folder, begin, noted):
    begin()
    analyze(folder / "new", planner=FIRST_PASS)
    analyze(folder / "new")


def check_first_passes(folder, originals, noted):
    Review(folder / "new").close()
    first_passes(folder, ignore, None)
    assert result(folder / "new") == result(originals / "passes")


def look_harder(folder, begin, noted):
    begin()
    analyze(folder / "flight", planner=Sampling(from_s=1, to_s=3))


def check_harder_look(folder, originals, noted):
    assert result(folder / "flight") in (result(originals / "flight"), result(originals / "harder"))
    look_harder(folder, ignore, None)
    assert result(folder / "flight") == result(originals / "harder")
    assert operators_work(folder / "flight") == operators_work(originals / "flight")


def migrate(folder, begin, noted):
    begin()
    with Flight(folder / "old") as flight:
        flight.change(name=flight.facts.name)


def check_migration(folder, originals, noted):
    assert operators_work(folder / "old") == operators_work(originals / "old")
    assert result(folder / "old") == result(shutil.copytree(originals / "old", folder / "whole"))


def import_video(folder, begin, noted):
    begin()
    import_footage([folder / VIDEO], flights.fail, Progress())


def check_video_import(folder, originals, noted):
    import_video(folder, ignore, None)
    (summary,) = map(library.Summary.of, library.flight_folders())
    assert (
        summary.footage_s == 6 and (folder / VIDEO).read_bytes() == (originals / VIDEO).read_bytes()
    )


def unpack(folder, begin, noted):
    begin()
    import_archive(folder / "a.zip", ignore, Progress())


def check_unpacking(folder, originals, noted):
    unpack(folder, ignore, None)
    assert not list((folder / "home/flights").glob(".*"))
    for each in library.flight_folders():
        assert result(each) == result(originals / "flight")
        assert operators_work(each) == operators_work(originals / "flight")
        assert (each / "footage" / VIDEO).read_bytes() == (originals / VIDEO).read_bytes()


def export(kind, folder, begin, noted):
    out = folder / f"out{kind.suffixes[0]}"
    out.write_bytes(OLD_EXPORT)
    assert kind.writer
    begin()
    export_file(Request(kind, (folder / "flight",), out), Progress())


def check_export(kind, folder, originals, noted):
    out = folder / f"out{kind.suffixes[0]}"
    if out.read_bytes() != OLD_EXPORT:
        if kind is ExportFormat.CLIP:
            with VideoFile(out) as clip:
                assert len(list(clip.frames_from(0))) == 6 * flights.RATE
        elif kind is ExportFormat.ARCHIVE:
            assert result(import_archive(out, ignore, Progress())) == result(folder / "flight")
        else:
            assert out.read_bytes().rstrip().endswith(b"%%EOF")
    export(kind, folder, ignore, None)
    assert not list(folder.glob("*.partial"))
    assert operators_work(folder / "flight") == operators_work(originals / "flight")


JOBS = {
    "recording": Job(record, check_recording, 210_000_000),
    "edits": Job(edit, check_edits),
    "first-passes": Job(first_passes, check_first_passes),
    "harder-look": Job(look_harder, check_harder_look),
    "migration": Job(migrate, check_migration),
    "video-import": Job(import_video, check_video_import),
    "zip-import": Job(unpack, check_unpacking, 105_000_000),
} | {
    f"{kind.name.lower()}-export": Job(partial(export, kind), partial(check_export, kind))
    for kind in (ExportFormat.CLIP, ExportFormat.PDF, ExportFormat.ARCHIVE)
}
