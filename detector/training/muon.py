"""Implements the Muon optimiser, which makes all directions of an update about the same size.

In runs as short as a CPU allows it learns faster than AdamW. torch's own takes only matrices and
works in bfloat16, which most CPUs emulate slowly.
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
        self.precision: torch.dtype | None = None
        """The 16-bit type in which updates are orthogonalised, or None for fp32."""

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights, rate = group["params"], group["lr"]
            if not self.state:
                self.state.update({each: {"momentum": torch.zeros_like(each)} for each in weights})
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            updates = torch._foreach_lerp(gradients, momenta, _MOMENTUM)  # Nesterov
            torch._foreach_mul_(weights, 1 - rate * group["weight_decay"])
            for shape in dict.fromkeys(weight.shape for weight in weights):
                alike = [i for i, weight in enumerate(weights) if weight.shape == shape]
                stack = torch.stack([updates[i].permute(0, 2, 3, 1) for i in alike])
                even = _orthogonalised(stack.flatten(2), self.precision).to(stack.dtype)
                even = even * (rate * _ADAM_STEP_RMS * max(even.shape[1:]) ** 0.5)
                steps = even.reshape(stack.shape).permute(0, 1, 4, 2, 3).unbind()
                torch._foreach_sub_([weights[i] for i in alike], steps)


def _orthogonalised(x: Tensor, precision: torch.dtype | None) -> Tensor:
    """Orthogonalises each matrix in a stack, approximately, by Newton-Schulz iteration."""
    if x.shape[1] > x.shape[2]:
        return _orthogonalised(x.mT, precision).mT
    a, b, c = _NEWTON_SCHULZ
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.to(precision or x.dtype)  # no value exceeds a few units
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
