import csv
from html.parser import HTMLParser

import numpy as np
import pytest

from app.counting.lines_and_zones import LineOrZone
from app.export.request import ExportFormat, Request
from app.flight.review.review import Review
from app.flight.store.edits import Bookmark
from app.operations.exports import export
from detector.errors import UserError
from tests.support.flights import (
    CAR_PARK,
    RATE,
    WEST,
    make_flight,
    rows_of,
    true_detections,
    write_timed_video,
)

HOSTILE = '=HYPERLINK("x"),<script>alert(1)</script> 药'


def table(kind, folders, out, **choices):
    export(Request(kind, tuple(folders), out, **choices))
    with out.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def with_hostile_text(review):
    review.flight.change(name=HOSTILE)
    review.decide(rows_of(review, "bus")[0], "confirmed", HOSTILE)
    review.write_note(review.sightings.anchor(rows_of(review, HOSTILE)[0]), HOSTILE)
    review.decide(rows_of(review, "person")[0], "dismissed")
    review.edit(LineOrZone(HOSTILE, 0, WEST.points))
    review.edit(Bookmark(1, HOSTILE))
    return review.flight.folder


def test_sightings_follow_verdicts_and_text_stays_text(review, tmp_path):
    rows = table(ExportFormat.SIGHTINGS, [with_hostile_text(review)], tmp_path / "a.csv")
    assert sorted(row["class"] for row in rows) == [f"'{HOSTILE}"] + ["car"] * 4
    (bus,) = [row for row in rows if row["verdict"] == "confirmed"]
    assert bus["flight"] == bus["note"] == f"'{HOSTILE}" and bus["clock"].startswith(
        "2026-06-01 12:1"
    )
    counts = table(ExportFormat.COUNTS, [review.flight.folder], tmp_path / "b.csv")
    assert {row["name"] for row in counts} == {f"'{HOSTILE}"}


def test_counts_by_clock_interval_add_up_over_batteries(review, junction_frames, tmp_path):
    """The flight starts 3 s before a quarter past. A second one repeats it five minutes later."""
    pictures = [frame.pixels for frame in junction_frames]
    times_s, path = np.arange(len(pictures)) / RATE, tmp_path / "DJI_20260601121957_0002_D.MP4"
    write_timed_video(path, pictures, times_s, created="2026-06-01T10:19:57Z")
    with Review(
        make_flight(tmp_path / "second", [path], true_detections(junction_frames))
    ) as second:
        for line_or_zone in (WEST, CAR_PARK, LineOrZone("quiet", 0, ((100, 220), (150, 240)))):
            review.edit(line_or_zone)
            second.edit(line_or_zone)
    rows = table(
        ExportFormat.COUNTS, [tmp_path / "second", review.flight.folder], tmp_path / "a.csv"
    )
    found = {
        (r["name"], r["direction"], r["class"], r["start"][11:16]): (
            int(r["count"]),
            round(float(r["watched_s"])),
        )
        for r in rows
    }
    assert found["west", "rightward", "car", "12:00"] == (1, 3)
    assert found["west", "rightward", "car", "12:15"] == (1, 9)
    assert found["west", "rightward", "bus", "12:00"] == (0, 3)
    assert found["west", "rightward", "bus", "12:15"] == (2, 9)
    assert found["car park", "present", "car", "12:15"] == (2, 9)  # the same two in each flight
    assert found["quiet", "upward", "", "12:00"] == (0, 3)


def test_mot_rows_are_the_boxes_with_their_sightings_numbers(review, junction_frames, tmp_path):
    export(Request(ExportFormat.MOT, (review.flight.folder,), tmp_path / "a.txt", from_s=1, to_s=2))
    rows = np.loadtxt(tmp_path / "a.txt", delimiter=",")
    assert set(rows[:, 0]) == set(range(11, 21)) and rows.shape[1] == 10
    truth = junction_frames[14].truth.xyxy
    boxes = np.array(sorted(rows[rows[:, 0] == 15, 2:6].tolist()))
    assert boxes == pytest.approx(
        np.array(sorted(np.c_[truth[:, :2], truth[:, 2:] - truth[:, :2]].tolist())), abs=0.06
    )
    assert set(rows[:, 1]) <= set(review.sightings.records["sighting"])


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_text_stays_text(review, tmp_path):
    export(
        Request(
            ExportFormat.REPORT, (with_hostile_text(review),), tmp_path / "a.html", threshold=0.45
        )
    )
    page = Page((tmp_path / "a.html").read_text("utf-8"))
    names = [tag for tag, _ in page.tags]
    assert not {"script", "link", "a"} & set(names) and names.count("figure") == 6
    assert "Objects in view over time" in [a.get("alt") for _, a in page.tags]
    assert all(a["src"].startswith("data:image/jpeg") for _, a in page.tags if "src" in a)
    assert page.text.count(HOSTILE) > 5
    assert "truth, at a confidence threshold of 45%" in page.text
    assert "all of the footage was examined" in page.text


def test_a_flight_listed_twice_is_refused(flight, tmp_path):
    with pytest.raises(UserError, match="twice"):
        table(ExportFormat.SIGHTINGS, [flight, flight / "."], tmp_path / "a.csv")


def test_a_report_counts_only_the_dismissals_in_its_range(review, tmp_path):
    spans = review.sightings.track_spans
    review.decide(int(review.sightings.track_rows[spans[:, 1].argmin()]), "dismissed")
    for from_s, dismissed in ((spans[:, 1].min() + 0.05, 0), (0, 1)):
        export(
            Request(
                ExportFormat.REPORT, (review.flight.folder,), tmp_path / "a.html", from_s=from_s
            )
        )
        assert f"by the operator: {dismissed}." in (tmp_path / "a.html").read_text("utf-8")
