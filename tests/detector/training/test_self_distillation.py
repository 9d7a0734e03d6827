import numpy as np
import pytest
import torch

from app.simulation.flight import SimulatedFlight
from detector.boxes import EVERY_CLASS, Labels, ious
from detector.inference.predictor import Predictor
from detector.labels.synonyms import plain_synonyms
from detector.models.decoding import decode
from detector.training.data.batches import Batch
from detector.training.data.crops import Crop
from detector.training.self_distillation import SelfDistillation
from detector.training.test_time_augmentation import predict_with_augmentation
from tests.support.footage import detections, share_found
from tests.support.models import enliven, tiny_model

UNKNOWN = Labels.of([((0, 0, 64, 64), EVERY_CLASS)])


def score_gradient(network, keeper, labels, shift=0.0):
    """Of the loss, for each proposal's logits once they have been raised by `shift`."""
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    batch = Batch.of([Crop(pixels, labels, UNKNOWN)])
    maps, features = seen = keeper.run_old(batch.pixels.permute(0, 3, 1, 2) / 255)
    maps = [x.clone().requires_grad_() for x in maps]
    raised = [torch.cat([x[..., :4], x[..., 4:] + shift], dim=-1) for x in maps]
    candidates = decode(raised, network.architecture, network.strides)
    keeper.loss(seen, candidates, features, batch.rows).backward()
    return torch.cat([x.grad.flatten(1, 3) for x in maps], dim=1)[0, :, -2:], candidates.xyxy[0]


@pytest.mark.parametrize("head", ["points", "anchors"])
def test_where_nothing_is_known_old_classes_are_held_and_new_ones_left_alone(head):
    network = enliven(tiny_model(("old", "new"), head=head).network)
    keeper = SelfDistillation(network, 1, torch.device("cpu"))
    assert score_gradient(network, keeper, Labels.of())[0].abs().max() < 1e-6
    for shift in (-1.0, 1.0):
        gradient, _ = score_gradient(network, keeper, Labels.of(), shift)
        assert (gradient[:, 0].sign() == shift).all() and not gradient[:, 1].any()


def test_a_dismissed_box_lowers_just_the_proposals_of_that_object():
    network = enliven(tiny_model(("old", "new")).network)
    dismissed = Labels.of([((22, 22, 38, 38), 2)])
    gradient, xyxy = score_gradient(
        network, SelfDistillation(network, 1, torch.device("cpu")), dismissed
    )
    alike = ious(xyxy.detach().numpy(), dismissed.xyxy)[:, 0] > 0.5
    assert alike.any() and ((gradient[:, 1] > 0).numpy() == alike).all()


def test_augmented_views_find_the_cars_and_a_neighbouring_frame_can_veto_them(starter):
    frame, predictor = SimulatedFlight(size=(640, 360)).frame_at(0), Predictor(starter)
    cars = frame.truth.xyxy[frame.truth.class_ids == 1]
    sure, _ = predict_with_augmentation(predictor, frame.pixels)
    assert share_found(cars, sure.xyxy) > 0.7 and share_found(sure.xyxy, frame.truth.xyxy) > 0.8
    vetoed, doubtful = predict_with_augmentation(predictor, frame.pixels, [detections()])
    assert not len(vetoed) and share_found(sure.xyxy, doubtful) > 0.9


def test_plain_synonyms_and_plurals_map_but_kinds_do_not():
    names = ["Pedestrians", "Lorries", "Buses", "van", "Car", "glass"]
    assert plain_synonyms(names, ["person", "car", "truck", "bus"]) == {
        "pedestrians": "person",
        "lorries": "truck",
        "buses": "bus",
    }
