"""Runs a network on an NVIDIA GPU. Frames are uploaded whole, and only final boxes come back."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.boxes import Detections
from detector.devices import describe_device, exclusive_use
from detector.errors import Cancelled
from detector.images import Picture
from detector.inference.merging import (
    ANY_CLASS_IOU,
    SAME_CLASS_IOU,
    VOTING_IOU,
    VOTING_SCORE,
    merge_duplicates,
)
from detector.inference.runtime import PADDING_GREY, RuntimeOptions, padded_side, require_numbers
from detector.inference.stage_timer import end_stage
from detector.inference.tiling import Tile
from detector.inference.torch_runtime import for_inference
from detector.models.decoding import decode
from detector.models.graphs import Replayer
from detector.models.network import Network

_TILE_PX = 2176  # 1080p is one tile and 4K two
_BATCH_BYTES = 18_000_000  # of one channel
_VOTING_PAIRS = 8_000_000
_MOST_BOXES_ON_GPU = 20_000  # torchvision's NMS keeps a bit for each pair: 50 MB for these


class CudaRuntime:
    """Meets `Runtime` by running the tiles of several frames together, in fp16 where that works."""

    workers = 1
    gains_from_batches = True

    def __init__(self, network: Network, options: RuntimeOptions) -> None:
        self.tile_size = (_TILE_PX, _TILE_PX)
        self._device = options.device
        self._cancelled = options.cancelled
        self._source_network = network
        self._load(torch.float16)

    def detect(
        self, frames: Sequence[Picture], tilings: Sequence[Sequence[Tile]], min_score: float
    ) -> list[list[Detections]]:
        with exclusive_use(self._device):
            try:
                return self._examine(frames, tilings, min_score)
            except FloatingPointError:
                if self._precision == torch.float32:
                    raise
            # Some cards, such as the GTX 16 series, give NaN in fp16 alone.
            self._load(torch.float32)
            return self._examine(frames, tilings, min_score)

    def _load(self, precision: torch.dtype) -> None:
        self._precision = precision
        self._network = for_inference(self._source_network)
        self._network.to(self._device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._propose = Replayer(self._proposals, self._device)
        self.name = f"{describe_device(self._device)}, fp{8 * precision.itemsize}"

    @torch.no_grad()  # a graph recorded in inference mode would break later ones in training
    def _examine(
        self, frames: Sequence[Picture], tilings: Sequence[Sequence[Tile]], min_score: float
    ) -> list[list[Detections]]:
        pictures = [self._uploaded(*each) for each in zip(frames, tilings, strict=True)]
        by_shape: dict[tuple[int, int], list[tuple[int, Tile]]] = defaultdict(list)
        for number, tiles in enumerate(tilings):
            for tile in tiles:
                shape = padded_side(tile.bottom - tile.top), padded_side(tile.right - tile.left)
                by_shape[shape].append((number, tile))
        found = {}
        for (height, width), waiting in by_shape.items():
            step = max(_BATCH_BYTES // (height * width * self._precision.itemsize), 1)
            for batch in (waiting[i : i + step] for i in range(0, len(waiting), step)):
                if self._cancelled():
                    raise Cancelled
                pixels = pictures[0].new_full((len(batch), height, width, 3), PADDING_GREY)
                for i, (number, (left, top, right, bottom)) in enumerate(batch):
                    pixels[i, : bottom - top, : right - left] = pictures[number][
                        top:bottom, left:right
                    ]
                end_stage("preprocess")
                proposals = self._propose(pixels)
                torch.cuda.current_stream(self._device).synchronize()  # as the next line would
                end_stage("network")
                for (number, tile), rows in zip(batch, proposals, strict=True):
                    found[number, tile] = merge_duplicates_on_device(rows, tile, min_score)
                end_stage("merge")
        return [[found[number, tile] for tile in tiles] for number, tiles in enumerate(tilings)]

    def _uploaded(self, frame: Picture, tiles: Sequence[Tile]) -> Tensor:
        """Copies a frame to the GPU, and resizes it there to the area that its tiles cover."""
        pinned = torch.empty(frame.shape, dtype=torch.uint8, pin_memory=True)
        pinned.numpy()[:] = frame
        pixels = pinned.to(self._device, non_blocking=True)
        size = tiles[-1].bottom, tiles[-1].right
        if size == frame.shape[:2]:
            return pixels
        mode = "area" if size < frame.shape[:2] else "bilinear"
        resized = functional.interpolate(pixels.permute(2, 0, 1)[None].float(), size, mode=mode)
        return resized[0].permute(1, 2, 0).round().byte()

    def _proposals(self, pixels: Tensor) -> Tensor:
        """Returns B x N x (x1, y1, x2, y2, score, class), with a NaN score after an overflow."""
        network = self._network
        maps = network(pixels.permute(0, 3, 1, 2).to(self._precision) / 255)
        candidates = decode(maps, network.architecture, network.strides)
        scores, class_ids = candidates.scores().max(dim=2, keepdim=True)
        total = torch.cat([candidates.xyxy, candidates.class_logits], 2).sum(2, keepdim=True)
        scores = scores + 0 * total  # zero times an infinity is NaN
        return torch.cat([candidates.xyxy, scores, class_ids], dim=2)


def merge_duplicates_on_device(rows: Tensor, tile: Tile, min_score: float) -> Detections:
    """Removes the duplicates among one tile's proposals on their device, by `merging`'s rules."""
    from torchvision.ops import batched_nms, box_iou, nms  # takes as long to import as torch

    rows = rows[~(rows[:, 4] < min(min_score, VOTING_SCORE))]
    require_numbers(not rows.isnan().any())
    rows[:, 0:4:2].clamp_(0, tile.right - tile.left)
    rows[:, 1:4:2].clamp_(0, tile.bottom - tile.top)
    rows = rows[(rows[:, 2:4] - rows[:, :2]).prod(dim=1) >= 1]
    if len(rows) > _MOST_BOXES_ON_GPU:
        found = merge_duplicates(_on_host(rows, tile))
        return found[found.scores >= min_score]
    best = rows[batched_nms(rows[:, :4], rows[:, 4], rows[:, 5], SAME_CLASS_IOU)]
    best = best[nms(best[:, :4], best[:, 4], ANY_CLASS_IOU)]
    best, voters = best[best[:, 4] >= min_score], rows[rows[:, 4] >= VOTING_SCORE]
    voted_for = best[: int((best[:, 4] >= VOTING_SCORE).sum())]
    for few in voted_for.split(max(_VOTING_PAIRS // max(len(voters), 1), 1)):
        votes = (box_iou(few[:, :4], voters[:, :4]) > VOTING_IOU) & (few[:, 5:] == voters[:, 5])
        weights = votes * voters[:, 4].double().square()
        few[:, :4] = weights @ voters[:, :4].double() / weights.sum(dim=1, keepdim=True)
    return _on_host(best, tile)


def _on_host(rows: Tensor, tile: Tile) -> Detections:
    kept = rows.cpu().numpy()
    xyxy = kept[:, :4] + np.array(tile[:2] * 2, np.float32)
    return Detections(xyxy, kept[:, 5].astype(np.int64), kept[:, 4].copy())
