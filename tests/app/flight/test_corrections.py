import itertools

import numpy as np
import pytest

from app.flight.labelling.corrections import Corrections
from app.flight.labelling.holdout import HoldoutSplit
from app.flight.labelling.suggestions import suggest_frames
from app.flight.review.review import Review
from app.flight.store.labels import Label, as_array, as_box
from app.operations.labelling import write_labels
from app.system.threads.progress import Progress
from detector.boxes import Detections, ious
from detector.errors import UserError
from detector.labels.formats import read_dataset
from tests.support.flights import RATE, examine_with, rows_of, true_detections

BUS = 3


def quietly(share):
    pass


def bus_in(frames, time_s):
    truth = frames[round(time_s * RATE)].truth
    return truth.xyxy[truth.class_ids == BUS]


def of_origin(corrections, time_s, origin):
    return [each for each in corrections.shown(time_s) if each.origin == origin]


@pytest.fixture
def corrections(review, junction_frames):
    """The bus has been boxed as a tram at 4 s, and followed."""
    corrections = Corrections(review)
    corrections.draw(4.0, Label(as_box(bus_in(junction_frames, 4)[0]), "tram"))
    corrections.propagation.make(corrections.frame(4.0), quietly)
    corrections.reload()
    return corrections


def test_a_drawn_box_follows_its_object_both_ways_and_hides_the_models(
    corrections, junction_frames
):
    for time_s in (2.0, 3.3, 5.5):
        (followed,) = of_origin(corrections, time_s, "followed")
        assert followed.label.class_name == "tram" and not followed.label.drawn
        assert ious(as_array([followed.label.xyxy]), bus_in(junction_frames, time_s)) > 0.6
        assert "bus" not in [each.label.class_name for each in corrections.shown(time_s)]
    assert corrections.classes[-1] == "tram"


def test_deleting_a_followed_box_ends_the_trail_there_and_undo_restores_it(corrections):
    corrections.delete(5.0, *of_origin(corrections, 5.0, "followed"))
    followed = [len(of_origin(corrections, t, "followed")) for t in (3.0, 4.9, 5.0, 5.5)]
    assert followed == [1, 1, 0, 0] and not corrections.dismissed(5.0)
    assert corrections.undo() == 5.0 and of_origin(corrections, 5.5, "followed")


def test_a_deleted_suggestion_and_a_dismissed_sighting_are_negatives(review):
    corrections = Corrections(review)
    review.decide(rows_of(review, "person")[0], "dismissed")
    review.decide(rows_of(review, "bus")[0], "confirmed", "coach")
    car = of_origin(corrections, 4.0, "model")[0]
    corrections.delete(4.0, car)
    assert len(corrections.dismissed(4.0)) == 2 and car.label.xyxy in corrections.dismissed(4.0)
    assert [each.label.class_name for each in of_origin(corrections, 4.0, "confirmed")] == ["coach"]
    assert car not in corrections.shown(4.0)


def test_a_complete_frame_holds_hidden_classes_and_outlives_another_model(flight, junction_frames):
    with Review(flight) as review:
        review.flight.change(hidden=frozenset({"person"}))
        review.reload()
        corrections = Corrections(review)
        corrections.mark_complete(3.0, corrections.classes)
        before = corrections.shown(3.0)
    assert len(before) == len(junction_frames[30].truth)
    examine_with(flight, true_detections(junction_frames, "blind", lambda *_: Detections.empty()))
    with Review(flight) as review:
        assert Corrections(review).shown(3.0) == before and not Corrections(review).shown(2.0)


@pytest.mark.parametrize("kind", ["yolo", "voc", "coco"])
def test_labels_export_and_an_incomplete_frame_is_never_an_empty_one(
    corrections, flight, tmp_path, kind
):
    corrections.mark_complete(3.0, corrections.classes)
    message = write_labels(flight, kind, tmp_path / "out", Progress())
    dataset = read_dataset(tmp_path / "out")
    complete, *partial = dataset.images
    wanted = as_array([each.label.xyxy for each in corrections.shown(3.0)])
    assert np.allclose(complete.labels.xyxy, wanted, atol=0.1) and not len(complete.ignored)
    if kind == "yolo":
        assert not partial and "left out 1" in message
    else:
        assert partial[0].ignored.xyxy.tolist() == [[0, 0, *complete.size]]
        assert dataset.box_counts()["tram"] == 2


def test_a_flight_without_labels_exports_nothing(flight, tmp_path):
    with pytest.raises(UserError, match="no labels"):
        write_labels(flight, "coco", tmp_path / "out", Progress())
    assert not (tmp_path / "out").exists()


def test_suggestions_find_the_flicker_and_cover_the_held_out_stretches(flight, junction_frames):
    def flicker(found, number):
        return Detections(found.xyxy, found.class_ids, found.scores * (0.4 if number == 11 else 1))

    examine_with(flight, true_detections(junction_frames, "unsteady", flicker))
    with Review(flight) as review:
        suggestions = suggest_frames(Corrections(review), quietly)
        parts = [HoldoutSplit(review.flight).part_at(each.time_s) for each in suggestions]
    assert sorted(parts) == ["held out"] * 3 + ["learnt"] * 5
    (doubtful,) = [each for each in suggestions if each.reason != "unlike the rest"]
    assert doubtful.time_s == 1.0 and "uncertain" in doubtful.reason and "flick" in doubtful.reason


def test_learnt_and_held_out_frames_never_touch(review):
    parts = [HoldoutSplit(review.flight).part_at(number / RATE) for number in range(60)]
    assert 12 <= parts.count("held out") <= 17
    assert {"learnt", "held out"} not in map(set, itertools.pairwise(parts))


def test_two_windows_on_one_frame_keep_each_others_boxes(flight):
    with Review(flight) as one, Review(flight) as other:
        first, second = Corrections(one), Corrections(other)
        first.draw(1.0, Label((10, 10, 30, 30), "tram"))
        second.draw(1.0, Label((50, 10, 70, 30), "boat"))
        first.delete(1.0, of_origin(first, 1.0, "model")[0])
        second.mark_complete(1.0, ("tram", "boat"))
        frame = Corrections(one).frame(1.0)
    assert [each.class_name for each in frame.labels[:2]] == ["tram", "boat"]
    assert len(frame.wrong) == 1 and frame.complete_for
