from dataclasses import replace
from pathlib import Path

import pytest

from detector.boxes import EVERY_CLASS, Labels
from detector.errors import UserError
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.dataset import Dataset, LabelledImage

NAMES = ("Car", "van", "other", "tree")
IMAGE = LabelledImage(Path("a"), (90, 50), Labels.of([((i, 0, 9, 9), i) for i in range(4)]), "f")
DATASET = Dataset(Path("set"), "yolo", NAMES, (IMAGE,))
RULES = ClassRules({"van": "car"}, ignored=frozenset({"other"}), dropped=frozenset({"tree"}))


def test_classes_are_mapped_ignored_and_dropped():
    (image,) = apply_rules(DATASET, RULES, ["car"]).images
    assert image.labels.class_ids.tolist() == [0, 0]
    assert image.ignored.class_ids.tolist() == [EVERY_CLASS]
    assert image.ignored.xyxy.tolist() == [[2, 0, 9, 9]]


def test_a_class_that_the_dataset_lacks_is_unlabelled_everywhere():
    (image,) = apply_rules(DATASET, RULES, ["person", "car"]).images
    assert image.ignored.xyxy[image.ignored.class_ids == 0].tolist() == [[0, 0, 90, 50]]
    assert 1 not in image.ignored.class_ids


def test_boxes_are_never_lost_silently():
    with pytest.raises(UserError, match="boxes of 'van'"):
        apply_rules(DATASET, ClassRules(), ["car"])


def test_a_models_aliases_come_before_the_users_rules():
    rules = ClassRules({"car": "vehicle"}, dropped=frozenset({"bike"}))
    chained = rules.after({"van": "car", "motor": "bike"})
    assert chained.names_for(["van", "motor", "car", "person"]) == ("vehicle", "person")


def test_crowd_regions_follow_their_class():
    image = replace(IMAGE, ignored=Labels.of([((0, 0, 5, 5), i) for i in (1, 3, EVERY_CLASS)]))
    (image,) = apply_rules(replace(DATASET, images=(image,)), RULES, ["car"]).images
    assert image.ignored.class_ids.tolist() == [0, EVERY_CLASS, EVERY_CLASS]


def test_empty_pictures_and_dropped_classes_are_background():
    empty = replace(DATASET, classes=(), images=(replace(IMAGE, labels=Labels.of()),))
    assert len(apply_rules(empty, ClassRules(), ["car"]).images[0].ignored) == 0
    assert 1 not in apply_rules(DATASET, RULES, ["car", "tree"]).images[0].ignored.class_ids
