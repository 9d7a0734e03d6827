"""Draws training batches. A batch depends only on the seed and its step, so a run can resume."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from detector.boxes import Labels
from detector.errors import UserError
from detector.images import read_picture
from detector.labels.dataset import Dataset
from detector.labels.subsets import FAR
from detector.training.crops import Crop, cut_crop, mosaic
from detector.training.plan import Plan

# Decoding a picture costs far more than cutting a crop, so crops come from a window of decoded
# pictures that slides along a random sequence. Memory does not grow with the dataset.
_WINDOW_PICTURES = 64
_WINDOW_BYTES = 1_000_000_000
_CROPS_PER_DECODE = 4


@dataclass(frozen=True)
class Boxes:
    xyxy: Tensor
    class_ids: Tensor

    @classmethod
    def of(cls, labels: Labels, device: torch.device) -> "Boxes":
        return cls(*(torch.from_numpy(x).to(device) for x in (labels.xyxy, labels.class_ids)))


@dataclass(frozen=True)
class Batch:
    pictures: Tensor
    labels: Sequence[Boxes]
    ignored: Sequence[Boxes]

    @classmethod
    def of(cls, crops: Sequence[Crop], device: torch.device) -> "Batch":
        pixels = torch.from_numpy(np.stack([crop.pixels for crop in crops])).to(device)
        return cls(
            pixels.permute(0, 3, 1, 2) / 255,
            [Boxes.of(crop.labels, device) for crop in crops],
            [Boxes.of(crop.ignored, device) for crop in crops],
        )


class CropSampler:
    def __init__(
        self,
        datasets: Sequence[Dataset],
        shares: Sequence[float | None],
        side_px: int,
        input_scale: float,
        plan: Plan,
    ) -> None:
        """A dataset gives its share of the crops; those with none divide the rest by content."""
        self._side_px = side_px
        self._input_scale = input_scale
        self._plan = plan
        self._images = [image for dataset in datasets for image in dataset.images]
        self._odds = _picture_odds(datasets, shares, balance=plan.balance)
        self._far_odds = self._odds * [FAR in image.subsets for image in self._images]
        if plan.far_share and not self._far_odds.any():
            raise UserError("No training picture is far. Raise --far-px, or leave out --far-phase.")
        class_ids = np.concatenate([image.labels.class_ids for image in self._images])
        counts = np.bincount(class_ids, minlength=len(datasets[0].classes))
        self._class_weights = ((counts + 1) ** -0.5).astype(np.float32)  # favour rare classes
        pixel_counts = [image.size[0] * image.size[1] for image in self._images]
        covering = int(sum(pixel_counts) * input_scale**2 / side_px**2)
        self.crops_per_epoch = max(covering, len(self._images))
        self._window = int(np.clip(_WINDOW_BYTES // (3 * max(pixel_counts)), 4, _WINDOW_PICTURES))
        self._read = functools.lru_cache(self._window * 3 // 2)(read_picture)

    def crops(self, batch_number: int, progress: float) -> list[Crop]:
        plan, side = self._plan, self._side_px
        rng = np.random.default_rng([plan.seed, 0, batch_number])
        start = batch_number * plan.batch_size // _CROPS_PER_DECODE
        odds = self._far_odds / self._far_odds.sum() if plan.far_only_at(progress) else self._odds

        def cut(size: tuple[int, int]) -> Crop:
            place = np.random.default_rng([plan.seed, 1, start + int(rng.integers(self._window))])
            image = self._images[place.choice(len(self._images), p=odds)]
            pixels = self._read(image.path)
            return cut_crop(image, pixels, size, self._input_scale, self._class_weights, rng)

        mosaic_share = plan.mosaic_share_at(progress)
        return [
            mosaic(cut, side, rng) if rng.random() < mosaic_share else cut((side, side))
            for _ in range(plan.batch_size)
        ]


def _picture_odds(
    datasets: Sequence[Dataset], shares: Sequence[float | None], *, balance: bool
) -> np.ndarray:
    pairs = [(_content(each, balance), share) for each, share in zip(datasets, shares, strict=True)]
    free_share = 1 - sum(share for share in shares if share is not None)
    free_content = sum(part.sum() for part, share in pairs if share is None)
    odds = np.concatenate(
        [
            part * (free_share / free_content if share is None else share / part.sum())
            for part, share in pairs
        ]
    )
    return odds / odds.sum()


def _content(dataset: Dataset, balance: bool) -> np.ndarray:
    """A crowded picture holds more different crops than a bare one."""
    content = np.array([(len(image.labels) + 2) ** 0.75 for image in dataset.images])
    kinds = {image.subsets for image in dataset.images if image.subsets}
    if balance and kinds:
        members = [np.array([image.subsets == k for image in dataset.images]) for k in kinds]
        each = content[np.any(members, axis=0)].sum() / len(kinds)
        for chosen in members:
            content[chosen] *= each / content[chosen].sum()
    return content
