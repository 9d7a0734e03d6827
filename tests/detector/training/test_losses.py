import numpy as np
import pytest
import torch

from detector.boxes import EVERY_CLASS, Labels
from detector.models.decoding import decode
from detector.training.box_losses import ciou_loss, eiou_loss, squared_loss
from detector.training.data.batches import Batch
from detector.training.data.crops import Crop
from detector.training.losses import detection_loss
from tests.support.footage import share_found
from tests.support.models import tiny_model

HEADS = [{"levels": 1}, {}, *({"head": "anchors", "loss": k} for k in ("eiou", "ciou", "squared"))]


def test_eiou_on_a_worked_example():
    # They share 1 of 11; centres 2 and 1 apart in a 5x3 hull; widths differ by 2, heights by 0.
    loss = eiou_loss(torch.tensor([[0.0, 0, 4, 2]]), torch.tensor([[3.0, 1, 5, 3]]))
    assert loss.item() == pytest.approx(1 - 1 / 11 + 5 / 34 + 4 / 25)
    same = torch.tensor([[1.0, 2, 5, 9]])
    assert eiou_loss(same, same).item() == pytest.approx(0, abs=1e-6)


def test_ciou_and_the_squared_loss_on_worked_examples():
    a, b = torch.tensor([[0.0, 0, 16, 16]]), torch.tensor([[0.0, 0, 4, 4]])
    assert ciou_loss(a, b).item() == pytest.approx(1 - 1 / 16 + 72 / 512)
    # Centres are 6/8 of a cell apart each way; the roots of 16/64 and 4/64 differ by 1/4.
    assert squared_loss(a, b, torch.tensor([8.0]), 64).item() == pytest.approx(
        2 * (9 / 16 + 1 / 16), 1e-4
    )


def test_label_smoothing_holds_back_a_sure_class():
    for smoothing, held_back in ((0, False), (0.1, True)):
        maps, _, loss = problem({"head": "anchors"}, [((8, 8, 18, 28), 0)], smoothing=smoothing)
        maps[0].data[..., 5] = 5
        loss().backward()
        assert (maps[0].grad[..., 5].sum() > 0) == held_back


def problem(head, labels=(), ignored=(), smoothing=0):
    """Free raw outputs for one 64-pixel crop, and functions of them."""
    network = tiny_model(("a", "b"), **head).network
    maps = [x.detach().clone().requires_grad_() for x in network(torch.zeros(1, 3, 64, 64))]
    crop = Crop(np.zeros((64, 64, 3), np.uint8), Labels.of(labels), Labels.of(ignored))

    def candidates():
        return decode(maps, network.architecture, network.strides)

    return (
        maps,
        candidates,
        lambda: detection_loss(
            candidates(), Batch.of([crop]).rows, network.architecture, smoothing
        ),
    )


@pytest.mark.parametrize("head", HEADS)
def test_minimising_the_loss_finds_tiny_and_large_boxes(head):
    labels = [((8.5, 8, 11.5, 15), 0), ((20, 24, 60, 50), 1)]
    maps, candidates, loss = problem(head, labels)
    optimizer = torch.optim.Adam(maps, 0.1)
    for _ in range(150):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    result = candidates()
    for box, class_id in labels:
        sure = result.xyxy[0, result.scores()[0, :, class_id] > 0.6].detach().numpy()
        assert len(sure) and share_found(sure, np.array([box], np.float32), 0.5) == 1


@pytest.mark.parametrize("head", HEADS)
def test_an_ignored_region_teaches_nothing(head):
    maps, _, loss = problem(head, ignored=[((0, 0, 32, 64), EVERY_CLASS)])
    loss().backward()
    assert not maps[0].grad[:, :, :8].any() and maps[0].grad[:, :, 8:].any()


@pytest.mark.parametrize("head", HEADS)
def test_an_unlabelled_class_is_not_unlearnt(head):
    maps, _, loss = problem(head, ignored=[((0, 0, 64, 64), 0)])
    loss().backward()
    assert not maps[0].grad[..., -2].any() and (maps[0].grad[..., -1] > 0).all()
