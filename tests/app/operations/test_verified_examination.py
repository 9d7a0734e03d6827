"""The verifier looks at a few crops of each track, and its answers are stored with the flight."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from app.analysis.engine import Engine, EngineFrame
from app.analysis.planning import EVERY_FRAME, Sampling
from app.export.formats import ExportFormat
from app.export.request import Request
from app.export.tables import write_sightings
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.review.review import Review
from app.flight.store.examination import Method
from app.flight.store.flight import Flight
from detector.boxes import Detections
from detector.errors import Cancelled
from tests.support.flights import examine_with, make_flight, write_timed_video
from tests.support.verifying import CALIBRATION, CLASSES, painted, stand_in

SIZE, RATE, FRAMES = (256, 96), 10, 30
# What is there, where, and what the detector makes of it.
THINGS = (
    ("person", (20, 30, 36, 60), "bike", 0.3),
    ("nothing", (70, 30, 86, 60), "person", 0.7),
    ("van", (120, 30, 160, 60), "car", 0.6),
    ("nothing", (190, 30, 220, 60), "forklift", 0.6),
)
PICTURE = painted(SIZE, *(thing[:2] for thing in THINGS))
FOUND = Detections(
    np.array([thing[1] for thing in THINGS], np.float32),
    np.array([CLASSES.index(thing[2]) for thing in THINGS]),
    np.array([thing[3] for thing in THINGS], np.float32),
)
METHOD = Method(
    name="m", weights="m", classes=CLASSES, threshold=0.5, lowest_score=0.2, calibration=CALIBRATION
)
SOURCE = DetectionSource(METHOD, lambda *_: FOUND)


@pytest.fixture
def judged(monkeypatch):
    return stand_in(monkeypatch)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("verified") / "a.mp4"
    return write_timed_video(path, [PICTURE] * FRAMES, np.arange(FRAMES) / RATE)


def results(folder):
    with Flight(folder) as flight:
        shown = flight.shown_examination()
        return shown.tracks().tobytes(), [
            (*each[:2], *each.judgement[:3]) for each in shown.looks()
        ]


def test_it_vetoes_renames_and_leaves_unknown_classes_with_few_looks(judged, video, tmp_path):
    with Review(make_flight(tmp_path / "flight", [video], SOURCE)) as review:
        assert review.totals() == {"person": 1, "car": 1, "forklift": 1}
        write_sightings(
            [review], Request(ExportFormat.SIGHTINGS, (), tmp_path / "a.csv"), lambda _: None
        )
    assert 3 <= len(judged) <= 6
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert {row["class"]: row["kind"] for row in rows} == {
        "person": "",
        "car": "van",
        "forklift": "",
    }


def test_a_resumed_run_equals_an_unbroken_one_and_judges_nothing_twice(judged, video, tmp_path):
    whole, look_count = results(make_flight(tmp_path / "whole", [video], SOURCE)), len(judged)

    def stopping(pixels, number, lowest, scale):
        if number == 17:
            raise Cancelled
        return FOUND

    folder = make_flight(tmp_path / "broken", [video])
    with pytest.raises(Cancelled):
        examine_with(folder, replace(SOURCE, find=stopping))
    examine_with(folder, SOURCE)
    assert results(folder) == whole and len(judged) == 2 * look_count


def test_a_later_pass_decodes_the_stored_frames_that_it_wants_judged(judged, video, tmp_path):
    folder = make_flight(tmp_path / "flight", [video])
    for planner in (Sampling(every=2), EVERY_FRAME):
        examine_with(folder, SOURCE, planner=planner)
    with Review(folder) as review:
        assert review.totals() == {"person": 1, "car": 1, "forklift": 1}
        assert 0.2 in [round(look.time_s, 3) for look in review.examination.looks()]


def test_with_little_time_people_are_judged_first_and_the_rest_wait_unseen(judged):
    engine = Engine(len(CLASSES), 0.2, METHOD.verification(most_looks_a_frame=1))
    counted = []
    for number in range(5):
        frame = EngineFrame(number / RATE, (number + 1) / RATE, number + 1, SIZE, PICTURE)
        engine.track(frame.with_boxes(FOUND))
        tracks = engine.tracks_in_view()
        counted.append({CLASSES[each] for each in tracks["class_id"][tracks["score"] >= 0.5]})
    assert judged == ["nothing", "person", "van"]
    assert counted[2:] == [{"forklift"}, {"forklift", "person"}, {"forklift", "person", "car"}]
