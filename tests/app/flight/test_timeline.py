from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.flight.ingest.importing import import_flight, sort_into_flights
from app.flight.ingest.recordings import read_recordings
from app.flight.store.flight import Flight
from tests.support.flights import fail, numbered_pictures, write_timed_video

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def card(folder, *files):
    """From the second after noon at which each began, and how long it plays."""
    notes = []
    paths = [
        write_timed_video(
            folder / f"DJI_000{number}.MP4",
            numbered_pictures(30)[number:][:20],
            np.linspace(0, plays_s, 20),
            created=(NOON + timedelta(seconds=began_s)).isoformat(),
        )
        for number, (began_s, plays_s) in enumerate(files)
    ]
    return read_recordings(paths, fail, on_note=notes.append), notes


@pytest.mark.parametrize(
    ("files", "slow"),
    [
        ([(0, 40), (15, 10), (30, 5)], [0]),
        ([(0, 10), (100, 40), (115, 10)], [1]),
        ([(0, 5), (12, 40), (27, 10)], [1]),
        ([(0, 40), (12, 40), (27, 10)], [0, 1]),
    ],
    ids=["first", "after a pause", "between two", "two running"],
)
def test_files_around_one_in_slow_motion_keep_their_clocks(tmp_path, files, slow):
    recordings, (note,) = card(tmp_path, *files)
    assert note.startswith(f"DJI_000{slow[0]}.MP4") and "slow motion" in note
    import_flight(tmp_path / "flight", recordings)
    with Flight(tmp_path / "flight") as flight:
        began = {each.name: flight.facts.clock(each.start_s) for each in flight.segments}
    assert len(began) == len(files)
    for number in set(range(len(files))) - set(slow):
        assert began[f"DJI_000{number}.MP4"] == NOON + timedelta(seconds=files[number][0])
    *alone, together = sort_into_flights(recordings)
    assert alone == [[recordings[number]] for number in slow] and len(together) == 3 - len(slow)


@pytest.mark.parametrize("files", [[(0, 40), (0, 40)], [(0, 300), (296, 40)]])
def test_the_parts_of_one_recording_are_not_slow_motion(tmp_path, files):
    recordings, notes = card(tmp_path, *files)
    assert not notes and sort_into_flights(recordings) == [recordings]


def test_slow_motion_subtitles_give_the_time_at_which_it_began(tmp_path):
    video = write_timed_video(tmp_path / "a.mp4", numbered_pictures(3), [0, 0.1, 40])
    video.with_suffix(".srt").write_text(
        "".join(
            f"00:00:{time_s:06.3f} --> 00:00:59,000\n2026-06-01 12:00:{time_s / 4:06.3f}\n"
            "[rel_alt: 40.0]\n\n"
            for time_s in np.arange(0, 40, 0.1)
        )
    )
    (recording,) = read_recordings([video], fail)
    assert abs(recording.started - NOON.replace(tzinfo=None).astimezone()).total_seconds() < 0.5
