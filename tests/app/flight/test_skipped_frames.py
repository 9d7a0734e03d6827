"""Frames that were not searched still have boxes, and what the operator did on them lasts."""

import msgspec
import numpy as np
import pytest

from app.analysis.planning import EVERY_FRAME, SKIP, Sampling
from app.export.request import ExportFormat, Request
from app.flight.labelling.corrections import Corrections
from app.flight.labelling.suggestions import suggest_frames
from app.flight.review import interpolation
from app.flight.review.new_finds import tracks_seen_live
from app.flight.review.review import Review
from app.flight.store.edits import Anchor, Verdict
from app.flight.store.flight import Flight
from app.flight.store.labels import Label, as_box
from app.operations.exports import export
from detector.boxes import ious
from tests.support.flights import WEST, examine_with, rows_of, true_detections
from tests.support.stored_flights import car, store_flight

EASTBOUND, SKIPPED_S = 2, 2.2  # a car's actor id, and a time at which it is crossing


def true_box(frames, actor, time_s):
    frame = frames[round(time_s * 10)]
    return as_box(frame.truth.xyxy[list(frame.actor_ids).index(actor)])


def mot_rows(folder, out, **choices):
    export(Request(ExportFormat.MOT, (folder,), out, **choices))
    rows = np.loadtxt(out, delimiter=",")
    rows[:, 4:6] += rows[:, 2:4]
    return rows


def test_mot_rows_have_each_object_in_every_frame_with_its_score(
    sampled, junction_frames, tmp_path, monkeypatch
):
    rows = mot_rows(sampled, tmp_path / "a.txt")
    assert rows[:, 6].min() >= 0.3
    # The first frame shows only the tip of the bus, which the tracker may take for a flicker.
    for number, frame in enumerate(junction_frames[1:], 2):
        overlaps = ious(frame.truth.xyxy, rows[rows[:, 0] == number, 2:6])
        assert overlaps.shape[0] == overlaps.shape[1] and overlaps.max(axis=1).min() > 0.7, number
    monkeypatch.setattr(interpolation, "_BULK_PAGE_S", 0.7)
    part = mot_rows(sampled, tmp_path / "b.txt", from_s=1.1, to_s=4.3)
    assert np.array_equal(part, rows[(rows[:, 0] >= 12) & (rows[:, 0] <= 43)])


def test_a_car_has_a_box_from_entering_the_picture_until_leaving_it(tmp_path):
    """Frames are searched once a second and followed at 5 Hz, while the camera pans."""

    def x_at(time_s):
        return 200 * (time_s - 0.3)

    def boxes_at(time_s):
        return [car(1, x_at(time_s) + 30 * time_s, 100)] * (time_s >= 1)

    folder = store_flight(tmp_path / "f", 5, 30, boxes_at, camera_x=lambda time_s: 30 * time_s)
    with Flight(folder) as flight:
        flight.shown_examination().save_passes([Sampling(every=30)])
        flight.database.rows("UPDATE frames SET scale = 0 WHERE number % 30 != 1")
        flight.database.rows("UPDATE frames SET pass = 0, boxes = x'' WHERE number % 6 != 1")
    with Review(folder) as review:
        frames = list(review.every_frame(0, 5))
        assert [frame.number for frame in frames] == list(range(1, 151))
        assert review.so_far(0.8, review.overlay(review.frame_near(0.8)))["car"] == 1
        for frame in frames:
            assert frame.boxes.tobytes() == review.frame_near(frame.time_s).boxes.tobytes()
            left, right = np.clip([x_at(frame.time_s) - 20, x_at(frame.time_s) + 20], 0, 640)
            if right - left < 1:
                assert not len(frame.boxes)
            elif right - left > 10 and 0.1 < frame.time_s < 3.4:
                assert frame.boxes["xyxy"][0] == pytest.approx((left, 90, right, 110), abs=0.01)


@pytest.mark.parametrize("planners", [[], [Sampling(every=4), EVERY_FRAME]])
def test_work_on_a_skipped_frame_finds_its_object(sampled, junction_frames, planners):
    box = true_box(junction_frames, EASTBOUND, SKIPPED_S)
    with Review(sampled) as review:
        totals = review.totals()
        review.edit(Verdict(Anchor(SKIPPED_S, box, "truck"), "confirmed"))
        person = true_box(junction_frames, 5, 5.8)  # after the last examined frame
        Corrections(review).draw(5.8, Label(person, "person"))
        review.edit(msgspec.structs.replace(WEST, time_s=0.3))
        for planner in [Sampling(every=5), *planners]:
            examine_with(sampled, true_detections(junction_frames), planner=planner)
            review.reload()
            assert review.totals() == totals | {"car": totals["car"] - 1, "truck": 1}
            assert review.overlay(review.frame_near(3.3)).lines_and_zones


def test_verdicts_and_merges_on_every_frame_survive_examining_fewer(review, junction_frames):
    cars = rows_of(review, "car")
    review.merge(*cars[:2])
    for row in range(len(review.sightings.records)):
        review.decide(row, "confirmed")
    totals, source = review.totals(), true_detections(junction_frames, "another")
    examine_with(review.flight.folder, source, planner=Sampling(every=5))
    review.reload()
    assert review.totals() == totals and review.sightings.found_by_model().all()
    assert len(review.sightings.decisions) == sum(totals.values())


def test_moving_an_interpolated_box_is_a_correction_and_only_detected_boxes_are_labels(sampled):
    with Review(sampled) as review:
        corrections = Corrections(review)
        box = corrections.shown(SKIPPED_S)[0]
        larger = Label(as_box(np.add(box.label.xyxy, (0, 0, 2, 2))), box.label.class_name)
        corrections.draw(SKIPPED_S, larger, instead_of=box)
        assert not review.sightings.decisions
        corrections.undo()
        review.decide(rows_of(review, "bus")[0], "confirmed")
        review.decide(rows_of(review, "person")[0], "dismissed")
        for time_s, count in ((3, 1), (3.1, 0)):
            assert sum(each.sure for each in corrections.shown(time_s)) == count
            assert len(corrections.dismissed(time_s)) == count
        for time_s, _ in suggest_frames(corrections, lambda share: None):
            assert review.frame_near(time_s).scale != SKIP


def test_what_was_shown_live_on_a_skipped_frame_is_no_new_find(flight, sampled):
    with Flight(flight) as shown, Flight(sampled) as full:
        shown.database.rows("DELETE FROM frames WHERE number % 5 != 3")
        live, examination = shown.shown_examination(), full.shown_examination()
        live.method = msgspec.structs.replace(live.method, live=True)
        seen = tracks_seen_live(examination, live, 0.3, lambda share: None)
        assert set(seen) >= set(examination.tracks()["id"].tolist()) != set()
