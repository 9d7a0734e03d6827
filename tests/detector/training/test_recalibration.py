from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch

from detector.boxes import Labels
from detector.labels.dataset import LabelledImage
from detector.models.checkpoint import Model
from detector.training.scoring.recalibration import score_shifts, shift_scores
from tests.support.footage import detections
from tests.support.models import tiny_model


def shifts_for(card, class_id, right_score, wrong_score, count=40):
    true = [((50 * i, 0, 50 * i + 40, 40), class_id) for i in range(count)]
    wrong = [((50 * i, 100, 50 * i + 40, 140), class_id, wrong_score) for i in range(count)]
    found = detections(*[(*each, right_score) for each in true], *wrong)
    return score_shifts([found], [LabelledImage(Path(), (2000, 200), Labels.of(true), "")], card)


def test_a_familys_scores_move_towards_the_best_threshold(starter):
    shy, bold = shifts_for(starter.card, 1, 0.3, 0.02), shifts_for(starter.card, 1, 0.95, 0.5)
    assert shy[1] == shy[2] == shy[3] > 0.4 and bold[1] < -0.4 and not shy[[0, 4]].any()
    assert not shifts_for(starter.card, 1, 0.9, 0.05).any()
    assert not shifts_for(starter.card, 1, 0.3, 0.02, count=9).any()


def test_people_are_never_made_harder_to_find(starter):
    assert shifts_for(starter.card, 0, 0.3, 0.02)[0] > 0
    assert not shifts_for(starter.card, 0, 0.95, 0.5).any()


def test_a_verified_class_moves_in_the_calibration_and_another_in_the_network(starter):
    model, calibration = tiny_model(("car", "crate")), starter.card.calibration
    model = Model(model.network, msgspec.structs.replace(model.card, calibration=calibration))
    before = model.network.heads[0].rows()[1].detach().clone()
    card = shift_scores(model, np.array([0.5, -1.0])).card
    assert card.calibration.vehicle.bias == pytest.approx(calibration.vehicle.bias + 0.5)
    moved = model.network.heads[0].rows()[1].detach() - before
    assert torch.allclose(moved[:, -1], torch.tensor(-1.0)) and not moved[:, :-1].any()
