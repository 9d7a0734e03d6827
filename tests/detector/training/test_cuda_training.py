import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from detector.devices import CPU
from detector.labels.formats import read_dataset
from detector.training import learner, loop
from detector.training.data.batches import Batch
from detector.training.data.sampler import CropSampler
from detector.training.learner import Learner
from detector.training.loop import Step, TrainingData, train
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from tests.support.models import tiny_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU")
CUDA = torch.device("cuda")


@pytest.mark.parametrize(
    ("arch", "optimizer", "taught"),
    [("slim", "muon", True), ("yolod", "adamw", False), ("yolov3", "sgd", False)],
)
def test_replayed_steps_follow_the_cpus(dataset, monkeypatch, arch, optimizer, taught):
    monkeypatch.setattr(learner, "mixed_precision_type", lambda device: None)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    source, plan = read_dataset(dataset), Plan(optimizer=optimizer)
    sampler = CropSampler([source], [None], 64, 1, plan)
    batches = [Batch.of(sampler.crops(step, 0)) for step in range(14)]
    network = tiny_model(source.classes, arch=arch).network
    teacher = tiny_model(source.classes, seed=1, arch=arch).network if taught else None
    losses, moves = [], []
    for device in (CPU, CUDA):
        torch.manual_seed(0)
        each = Learner(copy.deepcopy(network), plan, ProcessGroup(device), teacher)
        losses.append([each.learn(batch, i, 1e-6 * i) for i, batch in enumerate(batches)])
        pairs = zip(each.average.parameters(), network.parameters(), strict=True)
        moves.append(torch.cat([(new.cpu() - old).flatten() for new, old in pairs]))
    assert np.allclose(*losses, rtol=0.03)
    assert (moves[0] - moves[1]).norm() < 0.3 * moves[0].norm()


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_a_run_in_sixteen_bits_is_broken_off_resumed_and_learns(
    dataset, tmp_path, monkeypatch, precision
):
    monkeypatch.setattr(learner, "mixed_precision_type", lambda device: precision)
    monkeypatch.setattr(loop, "SAVE_EVERY_S", 0.5)
    source, events = read_dataset(dataset), []
    data = TrainingData([source], [None], source.images)
    plan, out = Plan(steps=300, evaluations=2), tmp_path / "m.safetensors"

    def stop(event):
        if isinstance(event, Step) and event.step == 200:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tiny_model(source.classes), data, plan, out, ProcessGroup(CUDA), stop)
    plan = replace(plan, batch_size=12)
    end = train(
        tiny_model(source.classes, seed=9), data, plan, out, ProcessGroup(CUDA), events.append
    )
    assert events[0].step > 150 and not any(isinstance(event, str) for event in events)
    assert end.best.classes["car"].ap50 > 0.4


def test_a_replayed_step_that_is_not_a_number_changes_nothing(dataset):
    source = read_dataset(dataset)
    batch = Batch.of(CropSampler([source], [None], 64, 1, Plan()).crops(0, 0))
    each = Learner(tiny_model(source.classes).network, Plan(), ProcessGroup(CUDA))
    assert np.isfinite([each.learn(batch, step, 1e-3) for step in range(5)]).all()
    before, scales = each.state(), each.network.heads[0].hidden[1].weight.data
    sound = scales.clone()
    scales.fill_(torch.inf)
    assert np.isnan(each.learn(batch, 5, 1e-3))
    scales.copy_(sound)
    after = each.state()
    assert all(torch.equal(x, after[name]) for name, x in before.items() if x.is_floating_point())
    each.use_precision(None)
    assert np.isfinite([each.learn(batch, step, 1e-3) for step in range(5)]).all()
