"""What lines and zones count, and how much of them was watched, in every export."""

import csv
import re
import shutil
from datetime import timedelta

import numpy as np
import pytest

from app.analysis.planning import Sampling
from app.cli.flight_totals import flight_totals
from app.counting.lines_and_zones import LineOrZone
from app.export.drawing import Canvas
from app.export.request import ExportFormat, Request
from app.flight.labelling.corrections import Corrections
from app.flight.review.activity import most_in_view
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.labels import Label
from app.operations.exports import export
from detector.errors import UserError
from tests.support.flights import (
    RATE,
    WEST,
    examine_with,
    make_flight,
    true_detections,
    write_timed_video,
)
from tests.support.stored_flights import NOON, car, store_flight

YARD = LineOrZone("yard", 0, ((100, 100), (400, 100), (400, 300), (100, 300)))
GATE = LineOrZone("gate", 0, ((300, 50), (300, 300)))


def parked(time_s):
    return [car(track, 100 + 60 * track, 200) for track in (1, 2, 3)]


def traffic(seed, later_s=0):
    """A car about every two seconds, in one lane and at nearly one speed."""
    rng = np.random.default_rng(seed)
    cars = list(enumerate(np.c_[np.cumsum(rng.uniform(1, 3, 40)), rng.uniform(90, 110, 40)], 1))
    return lambda t: [car(i, (t + later_s - due_s) * speed, 200) for i, (due_s, speed) in cars]


def draw(folder, *lines_and_zones):
    with Review(folder) as review:
        for line_or_zone in lines_and_zones:
            review.edit(line_or_zone)
    return folder


def counts_csv(*folders, **choices):
    out = folders[0].parent / "counts.csv"
    export(Request(ExportFormat.COUNTS, folders, out, interval_min=1, **choices))
    return list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))


def by_minute(rows, direction):
    return {int(r["start"][14:16]): int(r["count"]) for r in rows if r["direction"] == direction}


def report_words(folder, **choices):
    out = folder.parent / "report.html"
    export(Request(ExportFormat.REPORT, (folder,), out, interval_min=1, **choices))
    return " ".join(re.sub(r"<[^>]*>", " ", out.read_text("utf-8")).split())


def test_parked_cars_are_present_in_every_minute_and_once_in_all(tmp_path):
    folder = draw(store_flight(tmp_path / "a", 180, 2, parked), YARD)
    rows = counts_csv(folder)
    assert len(rows) == 3 and by_minute(rows, "present") == {0: 3, 1: 3, 2: 3}
    assert by_minute(counts_csv(folder, from_s=60, to_s=120), "present") == {1: 3}
    assert by_minute(counts_csv(folder, from_s=60.1, to_s=60.4), "present") == {1: 3}
    assert "yard present 3 3 watched 3:00 of 3:00" in report_words(folder)
    assert "yard present 3 3 watched 1:00 of 1:00" in report_words(folder, from_s=60, to_s=120)


def test_a_car_is_present_while_it_stays_even_if_missed_but_not_while_it_is_away(tmp_path):
    def cars(time_s):
        missed = [] if 50 < time_s < 130 else [car(1 + (time_s > 50), 150, 150)]
        x = np.interp(time_s, (40, 44, 130, 134), (300, 560, 560, 300))
        return [*missed, car(3, x, 250)]

    rows = counts_csv(draw(store_flight(tmp_path / "a", 180, 2, cars, same={2: 1}), YARD))
    assert by_minute(rows, "present") == {0: 2, 1: 1, 2: 2}
    assert by_minute(rows, "left") == {0: 1, 1: 0, 2: 0}
    assert by_minute(rows, "entered") == {0: 0, 1: 0, 2: 1}


def test_a_drawn_box_is_present_in_its_zone_and_in_view(tmp_path):
    folder = draw(store_flight(tmp_path / "a", 10, 2, parked), YARD)
    with Review(folder) as review:
        Corrections(review).draw(3, Label((120, 120, 130, 140), "person"))
        review.reload()
        assert flight_totals(review)["most_in_view"] == {"person": 1, "car": 3}
    assert {row["class"]: row["count"] for row in counts_csv(folder)} == {"person": "1", "car": "3"}


def test_a_minute_away_from_the_zone_has_no_count(tmp_path):
    folder = store_flight(tmp_path / "a", 180, 1, parked, camera_x=lambda t: 900 * (55 < t < 125))
    assert by_minute(counts_csv(draw(folder, YARD)), "present") == {0: 3, 2: 3}
    (row,) = counts_csv(folder, from_s=60, to_s=120)
    assert (row["count"], row["watched_s"], row["seen_percent"]) == ("", "0", "0")
    assert "yard present \N{EN DASH} never watched" in report_words(folder, from_s=60, to_s=120)


def test_counts_say_how_long_and_how_much_was_watched(tmp_path):
    half_seen = LineOrZone("half", 0, ((-300, 100), (300, 100), (300, 300), (-300, 300)))
    swept = LineOrZone("swept", 0, ((0, 0), (1280, 0), (1280, 360), (0, 360)))
    folder = store_flight(tmp_path / "a", 18, 5, parked, camera_x=lambda t: 640 * (t > 5.5))
    rows = counts_csv(draw(folder, GATE, half_seen, swept))
    columns = ("watched_s", "seen_percent", "in_view_percent")
    found = {row["name"]: [float(row[name]) for name in columns] for row in rows}
    assert found == {"gate": [5.6, 100, 100], "half": [5.6, 50, 50], "swept": [18, 100, 50]}
    words = report_words(folder)
    assert "watched 5.6 s of 18 s, only 50% of it seen" in words
    assert "watched 18 s of 18 s, on average 50% in view" in words


def test_a_snapshot_names_the_lines_that_were_partly_watched(flight, tmp_path, monkeypatch):
    captions = []
    monkeypatch.setattr(Canvas, "caption", lambda _, lines, **__: captions.extend(lines))
    draw(flight, WEST, LineOrZone("far", 0, ((-900, 0), (-900, 100))))
    export(Request(ExportFormat.SNAPSHOT, (flight,), tmp_path / "a.jpg", from_s=3))
    assert [line for line in captions if "watched" in line] == ["far: never watched"]
    assert captions[:2] == ["west: 1 rightward, 0 leftward", "far: never watched"]


@pytest.mark.parametrize("kind", [kind for kind in ExportFormat if kind.spans_flights])
def test_a_flight_and_its_copy_are_refused(kind, tmp_path):
    folder = draw(store_flight(tmp_path / "a", 4, 1, parked), YARD)
    with Flight(shutil.copytree(folder, tmp_path / "b")) as copy:
        copy.change(name="b", started=NOON + timedelta(hours=1))
    with pytest.raises(UserError, match=r"a and b both hold a\.mp4"):
        export(Request(kind, (folder, copy.folder), tmp_path / "out"))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("started", [None, NOON], ids=["no clock", "the original's clock"])
def test_a_trimmed_copy_is_refused_and_other_traffic_is_not(started, tmp_path):
    whole = store_flight(tmp_path / "whole", 30, 10, traffic(0))
    trimmed = store_flight(tmp_path / "trimmed", 20, 4, traffic(0, 20.03), started=started)
    with pytest.raises(UserError, match=r"trimmed and whole .* about 0:00 to 0:09"):
        export(Request(ExportFormat.SIGHTINGS, (whole, trimmed), tmp_path / "a.csv"))
    other = store_flight(tmp_path / "other", 20, 4, traffic(1, 20), started=started)
    export(Request(ExportFormat.SIGHTINGS, (whole, other), tmp_path / "a.csv"))
    assert '"other"' in (tmp_path / "a.csv").read_text("utf-8")


def test_a_copy_that_was_examined_in_other_frames_is_refused(sampled, junction_frames, tmp_path):
    frames = junction_frames[3:]
    pictures, times_s = [each.pixels for each in frames], np.arange(len(frames)) / RATE
    trimmed = make_flight(
        tmp_path / "b", [write_timed_video(tmp_path / "b.mp4", pictures, times_s)]
    )
    examine_with(trimmed, true_detections(frames), planner=Sampling(every=6))
    with pytest.raises(UserError, match="show the same footage"):
        export(Request(ExportFormat.SIGHTINGS, (sampled, trimmed), tmp_path / "a.csv"))


def test_one_line_watched_by_two_cameras_at_once_is_refused(tmp_path):
    first, beside, next_file = (
        draw(store_flight(tmp_path / name, 20, 2, lambda _: [], started=started), GATE)
        for name, started in (
            ("a", NOON),
            ("b", NOON + timedelta(seconds=10)),
            ("c", NOON + timedelta(seconds=19)),
        )
    )
    with pytest.raises(UserError, match="watched gate at the same time for 0:10"):
        counts_csv(first, beside)
    assert {row["flights"] for row in counts_csv(first, next_file)} == {"a; c"}


def test_no_more_are_in_view_than_any_frame_shows(tmp_path):
    """Three cars have two tracks each at once. Then two more take turns to be seen."""

    def cars(time_s):
        doubles = [car(track + 3, 104 + 60 * track, 200) for track in (1, 2, 3)]
        return [*parked(time_s), *doubles] if time_s < 2 else [car(7 + int(time_s) % 2, 500, 50)]

    folder = store_flight(tmp_path / "a", 6, 2, cars, same={4: 1, 5: 2})
    with Review(folder) as review:
        rows = review.sightings.row_of_track

        def most():
            return most_in_view(review, np.array([0, 2, 6])).tolist()

        assert most() == [[0, 0], [4, 1]]
        review.merge(rows(3), rows(6))
        rows = review.sightings.row_of_track
        assert most() == [[0, 0], [3, 1]]
        assert "car 3 0 3" in report_words(folder, to_s=2)
        assert "car 3 0 3" in report_words(folder, from_s=1.7, to_s=1.9)
        review.decide(rows(1), "confirmed", "person")
        review.decide(review.sightings.row_of_track(2), "dismissed")
        assert most() == [[1, 0], [1, 1]]
        assert flight_totals(review)["most_in_view"] == {"person": 1, "car": 1}
