"""Muon, which gives every direction of a convolution's update about the same size.

In runs as short as a CPU allows it learns faster than AdamW. torch's own takes only matrices
and works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_STEP_RMS = 0.2  # so that one learning rate suits both optimisers


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - _MOMENTUM)
                update = weight.grad.lerp(momentum, _MOMENTUM).permute(0, 2, 3, 1)  # Nesterov
                even = _orthogonalised(update.flatten(1))
                size = group["lr"] * _ADAM_STEP_RMS * max(even.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(even.reshape(update.shape).permute(0, 3, 1, 2), alpha=size)


def _orthogonalised(x: Tensor) -> Tensor:
    if x.shape[0] > x.shape[1]:
        return _orthogonalised(x.T).T
    a, b, c = _NEWTON_SCHULZ
    x = x / (x.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
