"""Draws training batches. A batch depends only on the seed and its step, so a run can resume."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from detector.boxes import Labels
from detector.images import Picture, read_picture
from detector.labels.dataset import Dataset, LabelledImage
from detector.training.crops import Crop, cut_crop, mosaic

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
        self, datasets: Sequence[Dataset], shares: Sequence[float | None], side_px: int, seed: int
    ) -> None:
        """A dataset gives its share of the crops; those with none divide the rest by content."""
        self._side_px = side_px
        self._seed = seed
        self._images = [image for dataset in datasets for image in dataset.images]
        self._odds = _picture_odds(datasets, shares)
        class_ids = np.concatenate([image.labels.class_ids for image in self._images])
        counts = np.bincount(class_ids, minlength=len(datasets[0].classes))
        self._class_weights = ((counts + 1) ** -0.5).astype(np.float32)  # favour rare classes
        pixel_counts = [image.size[0] * image.size[1] for image in self._images]
        self.crops_per_epoch = max(sum(pixel_counts) // side_px**2, len(self._images))
        self._window = int(np.clip(_WINDOW_BYTES // (3 * max(pixel_counts)), 4, _WINDOW_PICTURES))
        self._read = functools.lru_cache(self._window * 3 // 2)(read_picture)

    def crops(self, step: int, count: int, mosaic_share: float) -> list[Crop]:
        rng = np.random.default_rng([self._seed, 0, step])
        start = step * count // _CROPS_PER_DECODE

        def cut(size: tuple[int, int]) -> Crop:
            image, pixels = self._picture(start + int(rng.integers(self._window)))
            return cut_crop(image, pixels, size, self._class_weights, rng)

        side = self._side_px
        return [
            mosaic(cut, side, rng) if rng.random() < mosaic_share else cut((side, side))
            for _ in range(count)
        ]

    def _picture(self, position: int) -> tuple[LabelledImage, Picture]:
        rng = np.random.default_rng([self._seed, 1, position])
        image = self._images[rng.choice(len(self._images), p=self._odds)]
        return image, self._read(image.path)


def _picture_odds(datasets: Sequence[Dataset], shares: Sequence[float | None]) -> np.ndarray:
    # A crowded picture holds more different crops than a bare one.
    content = [
        np.array([(len(image.labels) + 2) ** 0.75 for image in dataset.images])
        for dataset in datasets
    ]
    pairs = list(zip(content, shares, strict=True))
    free_share = 1 - sum(share for share in shares if share is not None)
    free_content = sum(part.sum() for part, share in pairs if share is None)
    odds = np.concatenate(
        [
            part * (free_share / free_content if share is None else share / part.sum())
            for part, share in pairs
        ]
    )
    return odds / odds.sum()
