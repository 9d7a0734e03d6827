import numpy as np
import pytest
import torch

from detector.boxes import EVERY_CLASS, Labels
from detector.devices import CPU
from detector.errors import UserError
from detector.training.data.batches import Batch
from detector.training.data.crops import Crop
from detector.training.distillation import check_teacher
from detector.training.learner import Learner
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from tests.support.models import tiny_model


def test_a_student_learns_its_teachers_scores_where_no_label_speaks():
    teacher, student = (tiny_model("ab", arch="slim", width=w).network for w in (1, 0.5))
    for head in teacher.heads:
        head.predict.bias.data[5] = 1.0
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    batch = Batch.of([Crop(pixels, Labels.of(), Labels.of([((0, 0, 64, 64), EVERY_CLASS)]))] * 2)
    learner = Learner(student, Plan(), ProcessGroup(CPU), teacher)
    for step in range(40):
        learner.learn(batch, step, 0.05 * (1 - step / 40))
    scores = student(batch.pixels.permute(0, 3, 1, 2) / 255)[0][..., 4:].sigmoid().flatten(0, 3)
    assert torch.allclose(scores.mean(dim=0), torch.tensor([0, 0.73]), atol=0.15)
    assert any("adapters" in name for name in learner.state())


@pytest.mark.parametrize("other", [{"classes": "ba"}, {"levels": 1}, {"head": "anchors"}])
def test_a_teacher_must_fit(other):
    with pytest.raises(UserError, match="A teacher needs"):
        check_teacher(tiny_model(**{"classes": "ab", "arch": "slim"} | other), tiny_model("ab"))
