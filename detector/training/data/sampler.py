"""Draws the crops of each batch. They depend only on the seed and the step, so a run can resume."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from detector.errors import UserError
from detector.images import read_picture
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.subsets import FAR
from detector.training.data.augmentation import copy_pasted, degraded, inverted, rotated
from detector.training.data.crops import Crop, cut_crop, grid, mosaic
from detector.training.plan import Plan

# Decoding a picture costs far more than cutting a crop, so crops come from a window of decoded
# pictures that slides along a random sequence. Memory does not grow with the dataset.
_WINDOW_PICTURES = 64
_WINDOW_BYTES = 1_000_000_000
_CROPS_PER_DECODE = 4


class CropSampler:
    """Draws augmented crops from one or more datasets."""

    def __init__(
        self,
        datasets: Sequence[Dataset],
        shares: Sequence[float | None],
        side_px: int,
        input_scale: float,
        plan: Plan,
        cache_bytes: int = 0,
    ) -> None:
        """Each dataset gives its share of the crops, and those without one divide the rest by
        content.

        With `cache_bytes`, more pictures than the window's stay decoded.
        """
        self._side_px = side_px
        self._input_scale = input_scale
        self._plan = plan
        self._images = [image for dataset in datasets for image in dataset.images]
        class_ids = np.concatenate([image.labels.class_ids for image in self._images])
        counts = np.bincount(class_ids, minlength=len(datasets[0].classes))
        self._class_weights = ((counts + 1) ** -0.5).astype(np.float32)  # favour rare classes
        box_weights = self._class_weights / np.average(self._class_weights, weights=counts + 1e-9)
        contents = [_content(dataset, box_weights, plan.balance) for dataset in datasets]
        self._odds = _picture_odds(contents, shares)
        self._far_odds = self._odds * [FAR in image.subsets for image in self._images]
        if plan.far_share and not self._far_odds.any():
            raise UserError("No training picture is far. Raise --far-px, or leave out --far-phase.")
        pixel_counts = [image.size[0] * image.size[1] for image in self._images]
        covering = int(sum(pixel_counts) * input_scale**2 / side_px**2)
        self.crops_per_epoch = max(covering, len(self._images))
        self._window = int(np.clip(_WINDOW_BYTES // (3 * max(pixel_counts)), 4, _WINDOW_PICTURES))
        fitting = np.searchsorted(3 * np.sort(pixel_counts)[::-1].cumsum(), cache_bytes)
        kept = max(self._window * 3 // 2, int(fitting))
        self._read = functools.lru_cache(kept)(read_picture)
        self._image_at = functools.lru_cache(self._window * 16)(self._draw_image)

    def crops(self, batch_number: int, progress: float) -> list[Crop]:
        """Returns the crops of one batch, at this progress of the run from 0 to 1."""
        plan, side = self._plan, self._side_px
        rng = np.random.default_rng([plan.seed, 0, batch_number])
        start = batch_number * plan.batch_size // _CROPS_PER_DECODE
        far_only, mosaic_share = plan.far_only_at(progress), plan.mosaic_share_at(progress)
        least, most = math.log(plan.least_zoom), math.log(plan.most_zoom)
        usual = min(max(least, 0), most)

        def cut(size: tuple[int, int]) -> Crop:
            image = self._image_at(start + int(rng.integers(self._window)), far_only)
            scale = self._input_scale * math.exp(rng.triangular(least, usual, most))
            return cut_crop(image, self._read(image.path), size, scale, self._class_weights, rng)

        def finished() -> Crop:
            if plan.grid_share and rng.random() < plan.grid_share:
                return grid(cut, side)
            crop = mosaic(cut, side, rng) if rng.random() < mosaic_share else cut((side, side))
            if plan.paste_share and rng.random() < plan.paste_share:
                crop = copy_pasted(crop, rng)
            if plan.invert_share and rng.random() < plan.invert_share:
                crop = inverted(crop)
            crop = rotated(crop, rng) if rng.random() < plan.turn_share else crop
            return degraded(crop, rng) if rng.random() < plan.degrade_share else crop

        return [finished() for _ in range(plan.batch_size)]

    def _draw_image(self, place: int, far_only: bool) -> LabelledImage:
        odds = self._far_odds / self._far_odds.sum() if far_only else self._odds
        rng = np.random.default_rng([self._plan.seed, 1, place])
        return self._images[rng.choice(len(self._images), p=odds)]


def _picture_odds(contents: Sequence[np.ndarray], shares: Sequence[float | None]) -> np.ndarray:
    """Returns the probability with which each picture of all the datasets is drawn."""
    pairs = list(zip(contents, shares, strict=True))
    free_share = 1 - sum(share for share in shares if share is not None)
    free_content = sum(part.sum() for part, share in pairs if share is None)
    odds = np.concatenate(
        [
            part * (free_share / free_content if share is None else share / part.sum())
            for part, share in pairs
        ]
    )
    return odds / odds.sum()


def _content(dataset: Dataset, box_weights: np.ndarray, balance: bool) -> np.ndarray:
    """Returns each picture's sampling weight. A crowded one holds more different crops, and a box
    of a rare class counts as several."""
    boxes = np.array([box_weights[image.labels.class_ids].sum() for image in dataset.images])
    content = (boxes + 2) ** 0.75
    kinds = {image.subsets for image in dataset.images if image.subsets}
    if balance and kinds:
        members = [np.array([image.subsets == k for image in dataset.images]) for k in kinds]
        each = content[np.any(members, axis=0)].sum() / len(kinds)
        for chosen in members:
            content[chosen] *= each / content[chosen].sum()
    return content
