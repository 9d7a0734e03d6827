"""Chooses which optimiser moves which weights."""

import warnings
from functools import partial

import torch
from torch import Tensor, nn

from detector.training.muon import Muon
from detector.training.plan import Plan

_DECOUPLED_DECAY = 0.05
_SGD_DECAY = 0.0005  # YOLOD's Table 1 calls it "learning rate decay"
_OUTPUT_LAYERS = ("predict.weight", "weigh.weight")


def make_optimizers(network: nn.Module, plan: Plan, rate: Tensor) -> list[torch.optim.Optimizer]:
    """Returns an optimiser for the hidden convolutions, and one without decay for the rest.

    They read `rate` at each step. On CUDA they are of the kinds that a graph can record.
    """
    learnt = [(name, weight) for name, weight in network.named_parameters() if weight.requires_grad]
    is_hidden = [w.ndim == 4 and not name.endswith(_OUTPUT_LAYERS) for name, w in learnt]
    hidden, others = (
        [weight for (_, weight), each in zip(learnt, is_hidden, strict=True) if each == wanted]
        for wanted in (True, False)
    )
    cuda = rate.is_cuda
    warnings.filterwarnings("ignore", ".*capturable=True")  # of the steps before the recording
    if plan.optimizer == "sgd":
        return [
            torch.optim.SGD(weights, rate, plan.momentum, weight_decay=decay, fused=cuda)
            for weights, decay in ((hidden, _SGD_DECAY), (others, 0))
        ]
    adamw = partial(torch.optim.AdamW, lr=rate, betas=(0.9, 0.99), fused=cuda, capturable=cuda)
    rest = adamw(others, weight_decay=0)
    if plan.optimizer == "muon":
        return [Muon([{"params": hidden, "lr": rate, "weight_decay": _DECOUPLED_DECAY}]), rest]
    return [adamw(hidden, weight_decay=_DECOUPLED_DECAY), rest]
