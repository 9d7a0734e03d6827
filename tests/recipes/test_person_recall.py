import runpy
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from app.home.paths import RESOURCES
from app.retraining.fine_tuning import _new_model
from detector.boxes import Detections, Labels
from detector.inference.stills import Objects
from detector.labels.dataset import LabelledImage
from detector.models.card import read_card
from detector.models.checkpoint import load_model
from detector.verification.calibration import Recall
from tests.support.verifying import CALIBRATION


def test_people_are_counted_by_their_length_as_the_network_saw_them(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(RESOURCES / "recipes")
    measure = runpy.run_path(str(RESOURCES / "recipes/person_recall.py"))["recall_by_length"]
    xyxy = np.float32([(0, 0, 4, 8), (20, 0, 24, 8), (40, 0, 50, 30), (60, 0, 90, 20)])
    labels = Labels(xyxy, np.array([0, 0, 0, 1]))
    found = Detections(xyxy[1:], np.array([0, 1, 1]), np.ones(3, np.float32))
    monkeypatch.setitem(measure.__globals__, "read_picture", lambda path: None)
    monkeypatch.setitem(measure.__globals__, "find_objects", lambda *_: Objects(found, []))
    predictor = SimpleNamespace(card=SimpleNamespace(classes=("person", "car"), input_scale=1))
    recall = measure(predictor, [LabelledImage(tmp_path, (640, 480), labels, "a")])
    assert [each for each in recall if each.labelled] == [Recall(10, 1, 2), Recall(32, 0, 1)]


@pytest.mark.parametrize("name", ["starter", "starter-fast"])
def test_each_bundled_colour_model_has_been_measured(name):
    recall = read_card(RESOURCES / f"models/{name}.safetensors").calibration.person_recall
    assert all(each.found < each.labelled >= 30 for each in recall) and len(recall) > 3


def test_a_retrained_model_does_not_inherit_the_measurement(tiny_file):
    parent = load_model(tiny_file)
    measured = msgspec.structs.replace(CALIBRATION, person_recall=(Recall(10, 40, 100),))
    card = msgspec.structs.replace(parent.card, calibration=measured)
    training_set = SimpleNamespace(classes=card.classes, credits=(), seed=0)
    child = _new_model(type(parent)(parent.network, card), "parent", None, training_set)
    assert child.card.calibration == CALIBRATION
