import shutil
from datetime import datetime

import numpy as np
import pytest
from PIL import ExifTags, Image

from app.flight.ingest.importing import sort_into_flights
from app.flight.ingest.recordings import footage_under, read_recordings
from app.flight.ingest.timeline import placed
from app.flight.review.review import Review
from app.flight.store.footage import Footage
from tests.support.flights import fail, make_flight, number_on, numbered_pictures, write_timed_video


@pytest.fixture
def card(tmp_path):
    """A recording split in two, one a minute later, a thermal twin, and one from the next day."""
    folder = tmp_path / "DCIM" / "100MEDIA"
    folder.mkdir(parents=True)
    pictures = numbered_pictures(100)
    for name, created, first in (
        ("DJI_0998_V.MP4", "01T10:00:00", 0),
        ("DJI_0999_V.MP4", "01T10:00:03", 25),
        ("DJI_0001_V.MP4", "01T10:01:00", 50),
        ("DJI_0998_T.MP4", "01T10:00:00", 60),
        ("DJI_0002_V.MP4", "02T09:00:00", 75),
    ):
        times_s = np.arange(25) / 10
        write_timed_video(
            folder / name, pictures[first:][:25], times_s, created=f"2026-06-{created}Z"
        )
    shutil.copy(folder / "DJI_0998_V.MP4", folder / "copy.mp4")
    (folder / "DJI_0998_V.LRF").write_bytes(b"a proxy")
    (folder / "._DJI_0998_V.MP4").write_bytes(b"left by macOS")
    return tmp_path / "DCIM"


def test_a_card_is_sorted_into_flights_by_camera_and_clock(card):
    (card / "DJI_0003.MP4").touch()
    problems = []
    flights = sort_into_flights(read_recordings(footage_under(card), problems.append))
    assert sorted([each.path.stem[4:] for each in flight] for flight in flights) == [
        ["0002_V"], ["0998_T"], ["0998_V", "0999_V", "0001_V"],
    ]  # fmt: skip
    assert len(problems) == 1 and "DJI_0003.MP4" in problems[0]
    first, second, third = (segment for _, segment in placed(max(flights, key=len)))
    assert second.start_s == first.end_s and third.start_s == 60


def test_frames_step_across_files_and_gaps(card, tmp_path):
    paths = [next(card.rglob(f"DJI_{n}_V.MP4")) for n in ("0001", "0998", "0999")]
    with Review(make_flight(tmp_path / "flight", paths)) as review:
        segments = review.flight.segments
        assert review.gaps() == [(segments[1].end_s, 60)]
    with Footage(tmp_path / "flight", segments) as footage:
        shot = footage.shot_at(0)
        for number in [*range(1, 75), 74]:
            assert number_on((shot := footage.shot_after(shot)).pixels) == number
        for number in [*range(73, -1, -1), 0]:
            assert number_on((shot := footage.shot_before(shot)).pixels) == number
        assert footage.shot_at(30).time_s == 60


def test_the_name_gives_the_time_zone(review):
    assert review.flight.facts.started.isoformat() == "2026-06-01T12:14:57+02:00"
    assert not review.flight.facts.clock_guessed


def test_files_with_no_clock_follow_on_and_say_so(clip, junction_video, tmp_path):
    with Review(make_flight(tmp_path / "flight", [clip, junction_video])) as review:
        assert review.flight.facts.clock_guessed and not review.gaps()
        assert [each.start_s for each in review.flight.segments] == [0, 6]


def test_stills_are_placed_by_their_exif(tmp_path):
    for name, second, shade in (("a", "09", 0), ("b", "05", 80), ("c", "05", 160)):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif).update(
            {0x9003: f"2026:06:01 10:00:{second}", 0x9011: "-03:00"}
        )
        Image.new("RGB", (40, 30), (shade,) * 3).save(tmp_path / f"{name}.JPG", exif=exif)
    recordings = read_recordings(footage_under(tmp_path), fail)
    assert [(s.name[0], s.start_s) for _, s in placed(recordings)] == [
        ("b", 0),
        ("c", 0.1),
        ("a", 4),
    ]
    assert recordings[0].started == datetime.fromisoformat("2026-06-01T13:00:09Z")


def test_with_no_clock_only_consecutive_names_are_one_flight(tmp_path):
    for first, name in enumerate(("boat1", "DJI_0009", "DJI_0010", "DJI_0012", "truck2")):
        write_timed_video(tmp_path / f"{name}.mp4", numbered_pictures(9)[first:][:3], [0, 0.1, 0.2])
    flights = sort_into_flights(read_recordings(footage_under(tmp_path), fail))
    assert [len(each) for each in flights] == [2, 1, 1, 1]
