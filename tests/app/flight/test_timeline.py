from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.flight.ingest.attaching import attach_readings
from app.flight.ingest.importing import import_flight, sort_into_flights
from app.flight.ingest.recordings import read_recordings
from app.flight.store.flight import Flight
from app.telemetry.files import read_telemetry
from app.telemetry.samples import Readings, blank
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


def write_subtitles(path, began_s, plays_s, rate, decimals=3):
    cues = []
    for time_s in np.arange(0, plays_s, 0.1):
        clock = f"{NOON + timedelta(seconds=began_s + rate * time_s):%Y-%m-%d %H:%M:%S.%f}"
        cues.append(f"00:00:{time_s:06.3f} --> 00:00:59,000\n{clock[: 20 + decimals]}\n")
    path.write_text("[rel_alt: 40.0]\n\n".join([*cues, ""]))
    return path


@pytest.mark.parametrize("decimals", [3, -1], ids=["milliseconds", "whole seconds"])
@pytest.mark.parametrize("rate", [0.125, 0.8, 1, 6, 60])
def test_subtitles_give_the_true_time_in_slow_motion_and_hyperlapses(tmp_path, rate, decimals):
    write_subtitles(tmp_path / "DJI_0001.srt", 20, 40, rate, decimals)
    last_s = 30 + 40 * rate
    recordings, notes = card(tmp_path, (0, 10), (20, 40), (last_s, 10))
    assert not notes and sort_into_flights(recordings) == [recordings]
    import_flight(tmp_path / "flight", recordings)
    with Flight(tmp_path / "flight") as flight:
        _, middle, last = (each.start_s for each in flight.segments)
        times_s = np.array([5, middle, middle + 30, last, last + 5])
        true_s = flight.facts.true_s(times_s)
        expected_s = [5, 20, 20 + 30 * rate, last_s, last_s + 5]
        assert true_s == pytest.approx(expected_s, abs=0.1 if decimals > 0 else 1)
        assert flight.facts.flight_s(true_s) == pytest.approx(times_s)
        assert abs((flight.facts.clock(last) - NOON).total_seconds() - last_s) < 0.1


def test_subtitles_that_are_added_later_give_the_rate(tmp_path):
    import_flight(tmp_path / "flight", card(tmp_path, (0, 40))[0])
    subtitles = write_subtitles(tmp_path / "DJI_0000.srt", 0, 40, 0.25)
    with Flight(tmp_path / "flight") as flight:
        attach_readings(flight, subtitles.name, read_telemetry(subtitles), lambda share: None)
        assert flight.facts.true_s(40.0) == pytest.approx(10, abs=0.05)


def test_a_clock_that_is_set_while_recording_is_no_hyperlapse():
    samples = blank(300)
    samples["time_s"] = np.arange(300) / 10
    samples["clock_s"] = samples["time_s"] + 3600 * (samples["time_s"] > 14)
    assert Readings(samples).rate == 1
