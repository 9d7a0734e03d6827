from contextlib import closing

import numpy as np
import pytest
import torch

from detector.boxes import Labels
from detector.labels.formats import read_dataset
from detector.models.decoding import decode
from detector.training.data.batches import Batch, Boxes, Loader
from detector.training.data.crops import Crop
from detector.training.data.sampler import CropSampler
from detector.training.plan import Plan
from detector.training.targets import assign
from tests.support.models import tiny_model


def test_batches_cut_ahead_by_threads_are_those_cut_in_turn(dataset):
    plan = Plan(turn_share=0.5, degrade_share=0.5)
    sampler = CropSampler([read_dataset(dataset)], [None], 64, 1, plan)
    with closing(Loader(sampler, torch.device("mps"))) as loader:
        for step in range(8):
            batch = loader.next_batch(lambda ahead, at=step: (at + ahead, (at + ahead) / 7))
            assert all(map(torch.equal, batch, Batch.of(sampler.crops(step, step / 7))))


@pytest.mark.parametrize("head", ["points", "anchors"])
def test_a_pictures_targets_do_not_depend_on_its_batch(head):
    network = tiny_model("ab", arch="slim", head=head).network
    blank = np.zeros((64, 64, 3), np.uint8)
    rivals = Labels.of([((0, 0, 9, 12), 0), ((1, 0, 10, 14), 1), ((30, 40, 64, 64), 1)])
    crops = [
        Crop(blank, Labels.of(), Labels.of([((0, 0, 30, 64), 1)])),
        Crop(blank, rivals, Labels.of()),
        Crop(blank, rivals[np.array([2])], Labels.of([((0, 0, 9, 9), 0)])),
    ]
    maps = network(torch.rand(3, 3, 64, 64))

    def targets(part):
        candidates = decode([x[part] for x in maps], network.architecture, network.strides)
        return assign(
            candidates, *map(Boxes.of, Batch.of(crops[part]).rows), best_anchor_only=False
        )

    together = targets(slice(3))
    for i, crop in enumerate(crops):
        alone, taken = targets(slice(i, i + 1)), together.quality[i].amax(dim=1) > 0
        assert torch.allclose(alone.quality[0], together.quality[i])
        assert torch.equal(alone.judged[0], together.judged[i])
        assert together.xyxy[i, taken].unique(dim=0).tolist() == crop.labels.xyxy.tolist()
