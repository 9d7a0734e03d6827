"""Cuts labelled objects out of their pictures with Segment Anything, for pasting elsewhere."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import torch
from PIL import Image

from detector.boxes import Floats
from detector.images import Picture

SEGMENTER = "facebook/sam2.1-hiera-tiny"
# Encoding a picture takes seconds and a box only milliseconds, so 64 objects share one sheet.
_SHEET_PX = 1024
_CELL_PX = 128
_CELLS_A_SIDE = _SHEET_PX // _CELL_PX
_OBJECT_PX = 100
_LEAST_MASK_QUALITY = 0.7
_LEAST_BOX_FILLED = 0.25
_LEAST_LIGHT = 75


@dataclass(frozen=True)
class Cell:
    """An object with its surroundings, resized to the size at which it is segmented."""

    name: str
    pixels: Picture
    xyxy: Floats

    @classmethod
    def around(cls, name: str, picture: Picture, xyxy: Floats) -> "Cell":
        sides = xyxy[2:] - xyxy[:2]
        side_px = round(float(sides.max()) * _CELL_PX / _OBJECT_PX)
        centre = ((xyxy[:2] + xyxy[2:]) / 2 - 0.5).tolist()
        piece = cv2.getRectSubPix(picture, (side_px, side_px), centre)
        method = cv2.INTER_AREA if side_px > _CELL_PX else cv2.INTER_CUBIC
        pixels = np.asarray(cv2.resize(piece, (_CELL_PX, _CELL_PX), interpolation=method), np.uint8)
        half = sides * _CELL_PX / side_px / 2
        return cls(name, pixels, np.concatenate([_CELL_PX / 2 - half, _CELL_PX / 2 + half]))


def write_cutouts(cells: Sequence[Cell], folder: Path) -> None:
    """Writes a PNG with a transparent background for each cell whose mask can be trusted.

    The folder appears only once it is complete.
    """
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    for cell, mask in _segment(cells):
        left, top, right, bottom = cell.xyxy.round().astype(int)
        inside = mask[top:bottom, left:right]
        if inside.mean() >= _LEAST_BOX_FILLED:
            rgba = np.dstack([cell.pixels[top:bottom, left:right], inside * np.uint8(255)])
            Image.fromarray(rgba).save(partial / f"{cell.name}.png")
    partial.rename(folder)


def read_cutouts(folder: Path) -> list[np.ndarray]:
    """Leaves out those from night pictures, which are little more than silhouettes."""
    cutouts = [np.asarray(Image.open(path)) for path in sorted(folder.glob("*.png"))]
    return [
        rgba for rgba in cutouts if np.percentile(rgba[rgba[..., 3] > 0, :3], 90) >= _LEAST_LIGHT
    ]


def _segment(cells: Sequence[Cell]) -> Iterator[tuple[Cell, np.ndarray]]:
    from transformers import Sam2Model, Sam2Processor

    model = Sam2Model.from_pretrained(SEGMENTER)
    processor = Sam2Processor.from_pretrained(SEGMENTER)
    for start in range(0, len(cells), _CELLS_A_SIDE**2):
        batch = cells[start : start + _CELLS_A_SIDE**2]
        corners = [np.multiply(divmod(n, _CELLS_A_SIDE), _CELL_PX) for n in range(len(batch))]
        sheet = np.zeros((_SHEET_PX, _SHEET_PX, 3), np.uint8)
        for cell, (left, top) in zip(batch, corners, strict=True):
            sheet[top : top + _CELL_PX, left : left + _CELL_PX] = cell.pixels
        boxes = [(c.xyxy + np.tile(at, 2)).tolist() for c, at in zip(batch, corners, strict=True)]
        inputs = processor(images=sheet, input_boxes=[boxes], return_tensors="pt")
        with torch.inference_mode():
            output = model(**inputs, multimask_output=False)
        masks, qualities = output.pred_masks[0, :, 0].numpy(), output.iou_scores[0, :, 0].tolist()
        for cell, (left, top), logits, quality in zip(
            batch, corners, masks, qualities, strict=True
        ):
            if quality >= _LEAST_MASK_QUALITY:
                whole = cv2.resize(logits, (_SHEET_PX, _SHEET_PX))
                yield cell, whole[top : top + _CELL_PX, left : left + _CELL_PX] > 0
