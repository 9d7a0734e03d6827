from dataclasses import replace

import numpy as np
import pytest

from app.flight.labelling.corrections import Corrections
from app.flight.labelling.holdout import HoldoutSplit
from app.flight.review.review import Review
from app.flight.store.labels import Label
from app.retraining.large_objects import reduced_copies
from app.retraining.sources import open_sources
from app.retraining.training_set import TrainingSet
from app.retraining.training_set_builder import TrainingSetBuilder
from detector.boxes import EVERY_CLASS, Detections, Labels
from detector.errors import UserError
from detector.images import write_jpeg
from detector.labels.conversion import convert
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset
from tests.support.flights import rows_of
from tests.support.footage import detections


class StandIn:
    """Sees one bike in the middle of any picture, however it is shown."""

    def __init__(self, card, sees):
        self.card, self.sees, self.looks = card, sees, 0

    def predict(self, frames, min_score):
        self.looks += 1
        height, width, _ = frames[0].shape
        box = (0.3 * width, 0.4 * height, 0.7 * width, 0.6 * height)
        return [detections((box, 4, 0.9)) if self.sees else Detections.empty()]


@pytest.fixture
def gather(starter, tmp_path):
    def run(*given, earlier=(), frame_px=0, predictor=None):
        said, scratch = [], tmp_path / f"scratch{len(list(tmp_path.iterdir()))}"
        sources = open_sources(given, earlier, starter.card, scratch, said.append)
        facts = (
            predictor or StandIn(starter.card, False),
            "old",
            frame_px,
            scratch,
        )
        TrainingSetBuilder(sources, given, *facts, lambda _: lambda share: None).build().save(
            scratch / "l"
        )
        return TrainingSet.load(scratch / "l"), said

    return run


def time_of(image):
    return int(image.path.stem) / 1000


def test_verdicts_teach_but_only_complete_held_out_frames_are_evidence(review, gather):
    review.decide(rows_of(review, "bus")[0], "confirmed", "Lorries")
    review.decide(rows_of(review, "person")[0], "dismissed")
    corrections = Corrections(review)
    corrections.draw(5.0, Label((10, 10, 40, 40), "tent"))
    corrections.mark_complete(2.1, ("person", "car"))
    training_set, said = gather(review.flight.folder)
    assert training_set.classes[5:] == ("tent",) and "Lorries counts as truck." in said
    learnt = {int(i) for image in training_set.new for i in image.labels.class_ids}
    assert learnt == {2, 5, 6}  # the truck, the tent by its trail, and the nothing; no bare car
    assert all({0, 1, 2} <= {*image.ignored.class_ids} for image in training_set.new)
    stretches = HoldoutSplit(review.flight)
    lent = [t for t in map(time_of, training_set.new) if stretches.part_at(t) != "learnt"]
    assert lent == [5.0] and 5.0 not in map(time_of, training_set.held_out)  # the tent's only box
    assert {stretches.part_at(time_of(image)) for image in training_set.held_out} == {"held out"}
    (evidence,) = [image for image in training_set.held_out if len(image.labels)]
    assert time_of(evidence) == 2.1 and set(evidence.labels.class_ids) == {1}
    assert evidence.ignored.class_ids.tolist() == [2, 3, 4, 5] and training_set.measure == "ap50"


def test_a_complete_frame_corrects_the_classes_that_it_rules_out_except_people(review, gather):
    corrections = Corrections(review)
    corrections.mark_complete(3.0, ("person", "truck"))
    (person,) = [each for each in corrections.shown(3.0) if each.label.class_name == "person"]
    corrections.delete(3.0, person)
    assert gather(review.flight.folder)[0].corrected == {"car", "bus", "truck"}


def test_machine_labels_teach_are_kept_apart_and_are_no_evidence(review, gather, starter):
    predictor = StandIn(starter.card, sees=True)
    training_set, _ = gather(review.flight.folder, frame_px=1e12, predictor=predictor)
    assert len(training_set.new) > 15 and all(
        i.labels.class_ids.tolist() == [4] for i in training_set.new[:5]
    )
    assert not training_set.corrected and not any(
        len(image.labels) for image in training_set.held_out
    )
    assert not Corrections(review).frames
    looks = predictor.looks
    gather(review.flight.folder, frame_px=1e12, predictor=predictor)
    assert predictor.looks == looks


def test_a_class_with_no_boxes_is_unlabelled_and_earlier_sources_are_replayed(
    dataset, gather, tmp_path
):
    full = read_dataset(dataset)
    car = full.classes.index("car")
    images = tuple(replace(i, labels=i.labels[i.labels.class_ids == car]) for i in full.images)
    classes = tuple("van" if name == "car" else name for name in full.classes)
    convert(replace(full, classes=classes, images=images), "yolo", tmp_path / "vans")
    training_set, said = gather(tmp_path / "vans", earlier=[dataset, tmp_path / "gone"])
    assert len(training_set.classes) == 5 and "van counts as car." in said
    assert all(image.ignored.class_ids.tolist() == [0, 2, 3, 4] for image in training_set.new)
    assert len(training_set.replayed) == 4 and any("Not replayed" in each for each in said)
    assert not {i.path for i in training_set.held_out} & {
        i.path for i in training_set.new + training_set.replayed
    }


def test_footage_that_teaches_nothing_is_refused(junction_video, gather):
    with pytest.raises(UserError, match="nothing to learn from"):
        gather(junction_video)


def test_an_estimated_box_of_a_confirmed_object_is_neither_label_nor_background(sampled, gather):
    with Review(sampled) as review:
        review.decide(rows_of(review, "bus")[0], "confirmed")
        Corrections(review).draw(3.2, Label((10, 10, 40, 40), "person"))
    images = {time_of(image): image for image in gather(sampled)[0].new}
    with_bus = {time_s for time_s, image in images.items() if 3 in image.labels.class_ids}
    assert len(with_bus) > 5 and all(time_s % 0.5 == 0 for time_s in with_bus)
    assert EVERY_CLASS in images[3.2].ignored.class_ids


def test_pictures_of_large_objects_are_also_learnt_reduced(starter, tmp_path):
    write_jpeg(path := tmp_path / "a.jpg", np.zeros((600, 800, 3), np.uint8))
    images = [
        LabelledImage(path, (800, 600), Labels.of([((0, 0, length_px, 50), class_id)]), "")
        for class_id, length_px in ((5, 140), (5, 100), (3, 400), (1, 140))
    ]
    training_set = TrainingSet((*starter.card.classes, "boat"), images)
    copies = reduced_copies(training_set, starter.card, tmp_path)
    assert [each.size for each in copies] == [(400, 300)] * 3 + [(200, 150)]
    assert copies[-1].labels.xyxy.tolist() == [[0, 0, 100, 12.5]]
