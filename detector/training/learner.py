"""One optimisation step, with mixed precision and a moving average of the weights."""

import copy
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from detector.errors import UserError
from detector.models.decoding import decode
from detector.models.network import Network
from detector.training.batches import Batch
from detector.training.crops import Crop
from detector.training.losses import detection_loss
from detector.training.optimizers import make_optimizers
from detector.training.plan import Plan
from detector.training.team import Team

_GRADIENT_LIMIT = 10.0
_AVERAGE_DECAY = 0.999


def mixed_precision_type(device: torch.device) -> torch.dtype | None:
    """Sixteen bits where the hardware has them; emulated, they are slower than 32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


class Learner:
    def __init__(self, network: Network, plan: Plan, team: Team) -> None:
        device = team.device
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.network.backbone.stages[: plan.frozen_stages].requires_grad_(False).eval()
        self._shared = team.averaging_gradients(self.network)
        self.average: Network = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.precision = mixed_precision_type(device)
        self._team = team
        self._label_smoothing = plan.label_smoothing
        self._scaler = torch.amp.GradScaler(device.type, enabled=self.precision == torch.float16)
        self._optimizers = make_optimizers(self.network, plan)

    def learn(self, crops: Sequence[Crop], step: int, rate: float) -> float:
        """The team's mean loss. If that is not a number, nothing was changed."""
        statistics = [buffer.clone() for buffer in self.network.buffers()]
        try:
            loss = self._team.mean(self._backward(Batch.of(crops, self._team.device)))
        except (torch.OutOfMemoryError, MemoryError):
            raise UserError(
                "Out of memory. Repeat the command with --resume and a smaller --batch."
            ) from None
        for optimizer in self._optimizers:
            self._scaler.unscale_(optimizer)
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _GRADIENT_LIMIT)
        self._scaler.update()
        if math.isfinite(loss) and norm.isfinite():
            for optimizer in self._optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
            self._update_average(step)
            return loss
        for buffer, before in zip(self.network.buffers(), statistics, strict=True):
            buffer.copy_(before)
        # While the scaler searches for its scale, overflowing gradients are expected.
        return loss if self._scaler.is_enabled() else math.nan

    def _backward(self, batch: Batch) -> float:
        kind, architecture = self._team.device.type, self.network.architecture
        with torch.autocast(kind, self.precision, enabled=self.precision is not None):
            maps = self._shared(batch.pictures)
        candidates = decode(maps, architecture, self.network.strides)
        loss = detection_loss(candidates, batch, architecture, self._label_smoothing)
        self.network.zero_grad()
        self._scaler.scale(loss).backward()
        return loss.item()

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        decay = min(_AVERAGE_DECAY, step / (step + 20))  # short runs forget their start
        current = self.network.state_dict()
        for name, averaged in self.average.state_dict().items():
            if averaged.is_floating_point():
                averaged.lerp_(current[name], 1 - decay)

    def state(self) -> dict[str, Tensor]:
        tensors = self.network.state_dict(prefix="network/")
        tensors |= self.average.state_dict(prefix="average/")
        for which, optimizer in enumerate(self._optimizers):
            for index, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer/{which}/{index}/{k}": v for k, v in moments.items()}
        return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        self.network.load_state_dict(under("network/"))
        self.average.load_state_dict(under("average/"))
        for which, optimizer in enumerate(self._optimizers):
            for index, weight in enumerate(optimizer.param_groups[0]["params"]):
                for name, value in under(f"optimizer/{which}/{index}/").items():
                    moment = value if name == "step" else torch.empty_like(weight).copy_(value)
                    optimizer.state[weight][name] = moment
