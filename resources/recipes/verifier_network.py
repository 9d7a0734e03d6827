"""Builds the verifier's network from DINOv2, fine-tunes it, and exports it."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any, cast

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel

from detector.atomic import replacing
from detector.training.plan import Plan
from detector.verification.crops import CROP_PX
from detector.verification.kinds import KINDS

BACKBONE = "timm/vit_small_patch14_dinov2.lvd142m"
_BLOCKS = 10  # of twelve; the last two tell small objects apart no better
_FROZEN_BLOCKS = 3
_APPEARANCE_BLOCKS = 6  # fine-tuning barely moves these, so they still tell one car from another
_RATE_DECAY = 0.75  # from each block to the one before it
_HEAD_RATE = 5.0  # times the last block's
_QUARTER_TURN_SHARE = 0.2
_AVERAGED_FROM = 0.65  # the mean of the later weights does better on a site that it never saw
_SHADED_SHARE = 0.25
_SHADE_TINT = np.array([1.15, 1, 0.75])  # shade is lit by the sky, so blue fades least
_SAVE_EVERY_S = 60


class VerifierNetwork(nn.Module):
    """Takes RGB crops as bytes, and returns a logit for each kind and an embedding of length 1."""

    def __init__(self) -> None:
        super().__init__()
        name = BACKBONE.removeprefix("timm/")
        backbone = cast(Any, timm.create_model(name, pretrained=True, img_size=CROP_PX))
        del backbone.blocks[_BLOCKS:]
        self.backbone = backbone
        self.head = nn.Linear(2 * backbone.embed_dim, len(KINDS))
        nn.init.zeros_(self.head.weight)
        self.mean = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_MEAN))
        self.deviation = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_STD))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        backbone = self.backbone
        pixels = ((crops.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        early = backbone._pos_embed(backbone.patch_embed(pixels))
        early = backbone.blocks[:_APPEARANCE_BLOCKS](early)
        late = backbone.norm(backbone.blocks[_APPEARANCE_BLOCKS:](early))
        logits = self.head(torch.cat([late[:, 0], self._middle(late)], dim=1))
        halves = (self._middle(backbone.norm(early)), late[:, 0])
        return logits, torch.cat([functional.normalize(each) for each in halves], dim=1) / 2**0.5

    def _middle(self, tokens: Tensor) -> Tensor:
        """Returns the mean of the patches that lie on the object."""
        grid = tokens[:, 1:].unflatten(1, self.backbone.patch_embed.grid_size)
        return grid[:, 1:-1, 1:-1].mean(dim=(1, 2))


def fine_tune(
    crops: np.ndarray, kinds: np.ndarray, plan: Plan, saved: Path, device: str
) -> VerifierNetwork:
    """Trains for `plan.steps`. It goes on from the file `saved` if there is one, and keeps it."""
    assert plan.steps
    torch.manual_seed(plan.seed)
    network = VerifierNetwork().requires_grad_(False).to(device)
    learning = [network.head, *reversed(network.backbone.blocks[_FROZEN_BLOCKS:])]
    shares = [_HEAD_RATE, *(_RATE_DECAY**depth for depth in range(len(learning) - 1))]
    groups = [{"params": part.requires_grad_().parameters()} for part in learning]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.0, fused=True)
    average = AveragedModel(network)
    done, saved_s = 0, time.monotonic()
    if saved.exists():
        weights, averaged, moments, done = torch.load(saved, device, weights_only=True)
        network.load_state_dict(weights)
        average.load_state_dict(averaged)
        optimizer.load_state_dict(moments)
    for step in range(done, plan.steps):
        for group, share in zip(optimizer.param_groups, shares, strict=True):
            group["lr"] = share * plan.rate_at(step / plan.steps)
        rows, pixels = _batch(crops, plan, step)
        logits, _ = network(pixels.to(device))
        targets = torch.from_numpy(kinds[rows]).to(device)
        loss = functional.cross_entropy(logits, targets, label_smoothing=plan.label_smoothing)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        if step >= _AVERAGED_FROM * plan.steps:
            average.update_parameters(network)
        if time.monotonic() - saved_s > _SAVE_EVERY_S or step + 1 == plan.steps:
            with replacing(saved) as partial:
                parts = (each.state_dict() for each in (network, average, optimizer))
                torch.save((*parts, step + 1), partial)
            saved_s = time.monotonic()
            print(f"step {step + 1} of {plan.steps}  loss {loss.item():.3f}", flush=True)
    network.load_state_dict(average.module.state_dict())
    return network.cpu().eval()


def _batch(crops: np.ndarray, plan: Plan, step: int) -> tuple[np.ndarray, Tensor]:
    """Returns a step's rows and their crops, which depend only on the seed and the step."""
    epoch, place = divmod(step, len(crops) // plan.batch_size)
    order = np.random.default_rng([plan.seed, epoch]).permutation(len(crops))
    rows = order[place * plan.batch_size :][: plan.batch_size]
    rng = np.random.default_rng([plan.seed, epoch, place])
    turns = rng.integers(1, 4, len(rows)) * (rng.random(len(rows)) < _QUARTER_TURN_SHARE)
    varied = [
        np.rot90(crop[:, :: rng.choice([-1, 1])], quarters)
        for crop, quarters in zip(crops[rows], turns, strict=True)
    ]
    is_shaded = rng.random((len(rows), 1)) < _SHADED_SHARE
    light = np.where(is_shaded, rng.uniform(0.25, 0.7, (len(rows), 1)) ** _SHADE_TINT, 1)
    return rows, torch.from_numpy((np.stack(varied) * light[:, None, None]).astype(np.uint8))


def export(network: VerifierNetwork, out: Path) -> None:
    """Writes it as ONNX for one crop at a time, with int8 weights."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    example = torch.zeros(1, CROP_PX, CROP_PX, 3, dtype=torch.uint8)
    program = torch.onnx.export(network, (example,), input_names=["crops"], verbose=False)
    assert program
    model = program.model_proto
    del model.graph.value_info[:]  # the quantizer works the shapes out again
    for node in model.graph.node:
        del node.metadata_props[:]  # which name the files of the computer that exported it
    with tempfile.TemporaryDirectory() as scratch, replacing(out) as partial:
        onnx.save(model, whole := Path(scratch, "verifier.onnx"))
        # Without VNNI a processor's sums can overflow, unless the weights keep to seven bits.
        quantize_dynamic(whole, partial, ["MatMul"], per_channel=True, reduce_range=True)
