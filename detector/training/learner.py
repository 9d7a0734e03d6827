"""Takes optimisation steps, with mixed precision and a moving average of the weights."""

import copy
import math
import re
from collections.abc import Callable

import torch
from torch import Tensor, nn

from detector.devices import Device
from detector.errors import UserError
from detector.models.decoding import decode
from detector.models.graphs import Replayer
from detector.models.network import Network
from detector.training.data.batches import Batch
from detector.training.distillation import Student, Teacher
from detector.training.losses import detection_loss
from detector.training.muon import Muon
from detector.training.optimizers import make_optimizers
from detector.training.plan import Plan
from detector.training.process_group import ProcessGroup
from detector.training.self_distillation import SelfDistillation

_GRADIENT_LIMIT = 10.0
_AVERAGE_DECAY = 0.999
_STUDENT_PREFIX = "pupil/"  # as resume files store it
_SCALE_TRIES = 17  # GradScaler begins at 2 ** 16, and halves its scale at each overflow
_NO_MEMORY = re.compile("out of memory|not enough memory|can't allocate memory")


class OutOfMemory(UserError):
    """A step ran out of memory, where a smaller batch may fit."""


class Diverged(UserError):
    """The loss is no longer a number."""


def mixed_precision_type(device: Device) -> torch.dtype | None:
    """Returns the 16-bit type that the hardware has, or None, since emulating one is slow."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


class Learner:
    """Trains a network a batch at a time.

    A step first finds the gradients and then moves the weights, and waits for the GPU only between
    the two.
    """

    def __init__(
        self,
        network: Network,
        plan: Plan,
        process_group: ProcessGroup,
        teacher: Network | None = None,
        old_class_count: int = 0,
    ) -> None:
        """Self-distillation preserves the network's first `old_class_count` classes, if any."""
        device = process_group.device
        self._self_distillation = (
            SelfDistillation(network, old_class_count, device) if old_class_count else None
        )
        self._student = Student(network, teacher).train()
        self._student.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._teacher = Teacher(teacher, device) if teacher else None
        self.network = network
        self.network.backbone.stages[: plan.frozen_stages].requires_grad_(False).eval()
        if old_class_count:
            self.network.eval()  # a new site's batch statistics would displace all the others'
        self._distributed = process_group.averaging_gradients(self._student)
        self.average: Network = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._process_group = process_group
        self._label_smoothing = plan.label_smoothing
        self._statistics = [each for each in network.buffers() if each.is_floating_point()]
        self._statistics_before = [each.clone() for each in self._statistics]
        # These are tensors, since a CUDA graph would freeze a plain number at its first value.
        self._rate, self._decay = torch.zeros(2, device=device if device.type == "cuda" else "cpu")
        self._optimizers = make_optimizers(self._student, plan, self._rate)
        self.use_precision(mixed_precision_type(device))

    def use_precision(self, precision: torch.dtype | None) -> None:
        """Makes later steps use this 16-bit type, or fp32 if it is None."""
        self.precision = precision
        for optimizer in self._optimizers:
            if isinstance(optimizer, Muon):
                optimizer.precision = (
                    torch.float16 if precision and self._rate.is_cuda else precision
                )
        self._renew_scaler()
        self._measure = self._replayed(self._find_gradients)
        self._update = self._replayed(self._move_weights)

    def learn(self, batch: Batch, step: int, rate: float) -> float:
        """Takes one step, and returns all processes' mean loss, or NaN if it moved no weight."""
        for _ in range(_SCALE_TRIES):
            loss, norm = self._loss_and_norm(batch)
            if math.isfinite(loss) and math.isfinite(norm):
                self._rate.fill_(rate)
                # The decay warms up, so that a short run's average forgets the first weights.
                self._decay.fill_(min(_AVERAGE_DECAY, step / (step + 20)))
                self._update()
                return loss
            torch._foreach_copy_(self._statistics, self._statistics_before)
            # While the scaler searches for its scale, overflowing gradients are expected.
            may_be_the_scale = self._scaler.is_enabled() and self._scaler.get_scale() >= 1
            if not (may_be_the_scale and math.isfinite(loss)):
                break
        return math.nan

    def _loss_and_norm(self, batch: Batch) -> tuple[float, float]:
        try:
            loss, norm = self._measure(*batch).tolist()
        except (RuntimeError, MemoryError) as error:
            # Only CUDA's allocator has an error of its own.
            if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
                raise
            raise OutOfMemory(
                "Out of memory. Close other programs, then continue.",
                "Or repeat the command with --resume and a smaller --batch.",
            ) from None
        return self._process_group.mean(loss), norm

    def _renew_scaler(self) -> None:
        """Replaces the loss scaler, which is stuck if it was interrupted before its `update`."""
        enabled = self.precision == torch.float16
        self._scaler = torch.amp.GradScaler(self._process_group.device.type, enabled=enabled)

    def _replayed(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        device = self._process_group.device
        if device.type == "cuda" and self._process_group.size == 1:
            return Replayer(function, device, self._renew_scaler)
        return lambda *inputs: function(*(x.to(device) for x in inputs))

    def _find_gradients(self, pixels: Tensor, rows: Tensor) -> Tensor:
        """Runs the forward and backward passes, and returns the loss and the gradients' norm."""
        torch._foreach_copy_(self._statistics_before, self._statistics)
        pictures, architecture = pixels.permute(0, 3, 1, 2) / 255, self.network.architecture
        mixed = torch.autocast(
            pixels.device.type, self.precision, self.precision is not None, cache_enabled=False
        )
        with mixed:
            maps, features = self._distributed(pictures)
            old_outputs = (
                self._self_distillation.run_old(pictures) if self._self_distillation else None
            )
        candidates = decode(maps, architecture, self.network.strides)
        if self._self_distillation and old_outputs:
            loss = self._self_distillation.loss(old_outputs, candidates, features, rows)
        else:
            loss = detection_loss(candidates, rows, architecture, self._label_smoothing)
        if self._teacher:
            with mixed:
                loss = loss + self._teacher.loss(pictures, candidates, features)
        # In place, so that every CUDA graph finds the gradients where it left them.
        if gradients := [w.grad for w in self._student.parameters() if w.grad is not None]:
            torch._foreach_zero_(gradients)
        self._scaler.scale(loss).backward()
        for optimizer in self._optimizers:
            self._scaler.unscale_(optimizer)
        norm = nn.utils.clip_grad_norm_(self._student.parameters(), _GRADIENT_LIMIT)
        self._scaler.update()
        return torch.stack([loss.detach(), norm])

    @torch.no_grad()
    def _move_weights(self) -> Tensor:
        for optimizer in self._optimizers:
            optimizer.step()
        averaged, current = (
            [x for x in (*each.parameters(), *each.buffers()) if x.is_floating_point()]
            for each in (self.average, self.network)
        )
        lags = torch._foreach_sub(current, averaged)
        torch._foreach_mul_(lags, 1 - self._decay)
        torch._foreach_add_(averaged, lags)
        return self._rate  # unused, but a replayed function must return a tensor

    def state(self) -> dict[str, Tensor]:
        """Returns the weights and the optimisers' state, from which `restore` can go on."""
        tensors = self._student.state_dict(prefix=_STUDENT_PREFIX)
        tensors |= self.average.state_dict(prefix="average/")
        for which, optimizer in enumerate(self._optimizers):
            for index, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer/{which}/{index}/{k}": v for k, v in moments.items()}
        return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        self._student.load_state_dict(under(_STUDENT_PREFIX))
        self.average.load_state_dict(under("average/"))
        for which, optimizer in enumerate(self._optimizers):
            for index, weight in enumerate(optimizer.param_groups[0]["params"]):
                for name, value in under(f"optimizer/{which}/{index}/").items():
                    like = self._rate if name == "step" else weight
                    optimizer.state[weight][name] = torch.empty_like(like).copy_(value)
