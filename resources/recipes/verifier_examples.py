"""Gathers the crops that the verifier learns from: labelled objects, and a detector's mistakes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from detector.boxes import Floats, Labels, ious
from detector.images import Picture, read_picture
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.training.data.augmentation import degraded
from detector.training.data.crops import Crop, jitter_colour
from detector.training.scoring.matching import in_ignored_region
from detector.verification.crops import CROP_PX, crop_around
from detector.verification.kinds import KIND_NAMES, NOTHING

_FAINT_SCORE = 0.13
_MOST_MISTAKE_IOU = 0.2
_BOX_JITTER = 0.08  # of a box's sides, which is about a detector's error
_TURNED_SHARE = 0.35
_SHRUNK_SHARE = 0.15
_DEGRADED_SHARE = 0.3
_ROOM_TO_TURN = 1.45


class Example(NamedTuple):
    pixels: Picture
    kind: int
    """An index into `KINDS`."""


def objects(
    images: Sequence[LabelledImage], wanted: Mapping[str, int], rng: Generator
) -> Iterator[Example]:
    """Yields about `wanted[kind]` labelled objects of each kind. Large ones are rare in aerial
    pictures, so they are favoured."""
    labels = Labels.join([image.labels for image in images])
    owners = np.repeat(np.arange(len(images)), [len(image.labels) for image in images])
    lengths_px = (labels.xyxy[:, 2:] - labels.xyxy[:, :2]).max(axis=1).astype(float)
    chosen = []
    for kind, count in wanted.items():
        odds = lengths_px.clip(max=120) * (labels.class_ids == KIND_NAMES.index(kind))
        chosen += rng.choice(len(labels), count, p=odds / odds.sum()).tolist()
    rows = np.array(chosen)
    for owner in np.unique(owners[rows]):
        picture = read_picture(images[owner].path)
        for row in rows[owners[rows] == owner]:
            yield Example(augmented(picture, labels.xyxy[row], rng), int(labels.class_ids[row]))


def mistakes(
    predictor: Predictor,
    images: Iterable[LabelledImage],
    each: int,
    rng: Generator,
    scale: float = 1,
) -> Iterator[Example]:
    """Yields up to `each` boxes of each picture that the detector proposes where nothing is
    labelled. The more they fooled it, the likelier they are to be chosen."""
    for image in images:
        picture = read_picture(image.path)
        (found,) = predictor.predict([picture], _FAINT_SCORE, [scale])
        overlap = ious(found.xyxy, image.labels.xyxy).max(axis=1, initial=0)
        false = found[(overlap < _MOST_MISTAKE_IOU) & ~in_ignored_region(found, image)]
        merits = false.scores * rng.uniform(0.5, 1, len(false))
        for xyxy in false.xyxy[np.argsort(-merits)[:each]]:
            yield Example(augmented(picture, xyxy, rng), NOTHING)


def distractors(
    scenes: Iterable[LabelledImage], boxes_of: Mapping[str, list], each: int, rng: Generator
) -> Iterator[Example]:
    """Yields up to `each` of the things in each made-up scene that are not people or vehicles."""
    for scene in scenes:
        picture = read_picture(scene.path)
        boxes = np.array(boxes_of[scene.path.name], np.float32).reshape(-1, 4)
        is_alone = ious(boxes, scene.labels.xyxy).max(axis=1, initial=0) < _MOST_MISTAKE_IOU
        for xyxy in rng.permutation(boxes[is_alone])[:each]:
            yield Example(augmented(picture, xyxy, rng), NOTHING)


def augmented(picture: Picture, xyxy: Floats, rng: Generator) -> Picture:
    """Cuts a crop as if from another heading, height and camera. Objects and mistakes are treated
    alike, so that none of this tells them apart."""
    sides = np.tile(xyxy[2:] - xyxy[:2], 2)
    xyxy = (xyxy + sides * rng.normal(0, _BOX_JITTER, 4)).astype(np.float32)
    if rng.random() < _TURNED_SHARE:
        pixels = _turned_crop(picture, xyxy, rng.uniform(0, 360))
    else:
        pixels = crop_around(picture, xyxy)
    if rng.random() < _SHRUNK_SHARE:
        small = cv2.resize(
            pixels,
            [int(rng.integers(CROP_PX // 4, CROP_PX * 4 // 7))] * 2,
            interpolation=cv2.INTER_AREA,
        )
        pixels = np.asarray(cv2.resize(small, pixels.shape[:2], interpolation=cv2.INTER_CUBIC))
    pixels = jitter_colour(cv2.flip(pixels, 1) if rng.random() < 0.5 else pixels, rng)
    if rng.random() < _DEGRADED_SHARE:
        pixels = degraded(Crop(pixels, Labels.of(), Labels.of()), rng).pixels
    return pixels


def _turned_crop(picture: Picture, xyxy: Floats, angle_deg: float) -> Picture:
    reach = np.tile(xyxy[2:] - xyxy[:2], 2) * (_ROOM_TO_TURN - 1) / 2 * (-1, -1, 1, 1)
    side_px = round(CROP_PX * _ROOM_TO_TURN)
    wide = crop_around(picture, (xyxy + reach).astype(np.float32), side_px)
    matrix = cv2.getRotationMatrix2D(((side_px - 1) / 2,) * 2, angle_deg, 1)
    matrix = matrix - np.outer([1, 1], [0, 0, (side_px - CROP_PX) / 2])
    return np.asarray(cv2.warpAffine(wide, matrix, (CROP_PX, CROP_PX)), np.uint8)
