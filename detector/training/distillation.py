"""Distils a strong network (the teacher) into a small one (the student), on the same crops."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.devices import Device
from detector.errors import UserError
from detector.inference.torch_runtime import for_inference
from detector.models.checkpoint import Model
from detector.models.decoding import Candidates, decode
from detector.models.network import Network
from detector.training.losses import loss_towards
from detector.training.targets import Targets

_FAINTEST_SCORE = 0.05  # below this the teacher's box is noise, and the cell counts as background


class Student(nn.Module):
    """Holds everything that is trained.

    That is the network and, with a teacher, a 1x1 convolution from each head's features to the
    teacher's.
    """

    def __init__(self, network: Network, teacher: Network | None) -> None:
        super().__init__()
        self.network = network
        widths = zip(network.widths, teacher.widths if teacher else (), strict=False)
        self.adapters = nn.ModuleList(nn.Conv2d(ours, theirs, 1) for ours, theirs in widths)

    def forward(self, pictures: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Returns the raw maps, and the features, adapted to the teacher's if there is one."""
        features = self.network.features(pictures)
        adapted = [adapt(x) for adapt, x in zip(self.adapters, features, strict=False)]
        return self.network.raw_maps(features), adapted or features


class Teacher:
    """A frozen network whose outputs the student learns to match."""

    def __init__(self, network: Network, device: Device) -> None:
        self._network = for_inference(network).requires_grad_(False)
        self._network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(self, pictures: Tensor, candidates: Candidates, adapted: list[Tensor]) -> Tensor:
        """Computes how far the student is from the teacher's scores, boxes and features."""
        network = self._network
        features = network.features(pictures)
        taught = decode(network.raw_maps(features), network.architecture, network.strides)
        scores = taught.scores()
        scores = scores.where(scores >= _FAINTEST_SCORE, 0)
        targets = Targets(scores, taught.xyxy, torch.ones_like(scores, dtype=torch.bool))
        loss = loss_towards(targets, candidates, network.architecture)
        for ours, x in zip(adapted, features, strict=True):
            standardised = functional.batch_norm(x, None, None, training=True)
            loss = loss + (ours - standardised).square().mean(dtype=torch.float32)
        return loss


def check_teacher(teacher: Model, student: Model) -> None:
    """Refuses a teacher whose outputs cannot be compared with the student's."""
    facts = [
        (
            each.card.classes,
            each.card.input_scale,
            each.network.strides,
            each.network.architecture.head,
        )
        for each in (teacher, student)
    ]
    if facts[0] != facts[1] or student.network.architecture.head != "points":
        raise UserError(
            "A teacher needs the new model's classes, scale and strides, and neither may have "
            "anchors. Train it on the same data with --arch teacher."
        )
