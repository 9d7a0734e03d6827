"""Calibrates a trained model for int8, which a CPU runs in about half the time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from detector.images import Picture, read_picture
from detector.inference.loading import open_to_run
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.models.checkpoint import save_model
from detector.training.scoring.evaluation import evaluate

MOST_AP50_LOSS = 0.01
_LEAST_BOXES = 100  # of fewer, a single one is worth more than that
_SAMPLES = 24
_SAMPLE_PX = 384
_LEAST_RANGE = 1e-3


def calibrate_int8(
    path: Path,
    learnt_from: Sequence[LabelledImage],
    held_out: Sequence[LabelledImage],
    inherited: Mapping[str, float] | None = None,
) -> bool:
    """Adds int8 ranges to a model's file if they cost at most a point of AP50, and says if it did.

    The ranges are measured on pictures that it learnt from. `inherited` are a parent's ranges,
    which stand in for the parent's pictures.
    """
    from detector.inference.openvino_conversion import activation_maxima
    from detector.inference.openvino_runtime import gains_from_int8

    model = open_to_run(path)
    network = model.network
    boxes = sum(len(image.labels) for image in held_out)
    is_for_a_gpu = network.architecture.is_darknet or network.architecture.name == "teacher"
    if is_for_a_gpu or boxes < _LEAST_BOXES or not gains_from_int8():
        return False
    chosen, scale = learnt_from[:: math.ceil(len(learnt_from) / _SAMPLES)], model.card.input_scale
    maxima = activation_maxima(network, [_around_an_object(image, scale) for image in chosen])
    ranges = {
        point: max(float(np.quantile(values, 0.95)), (inherited or {}).get(point, _LEAST_RANGE))
        for point, values in maxima.items()
    }
    scores = []
    for tried in ({}, ranges):  # fp32, then int8
        network.int8_ranges = tried
        predictor = Predictor(replace(model, card=model.card.unverified()), "cpu")
        scores.append(evaluate(predictor, held_out, model.card.classes, None).overall.ap50)
    if allowed := scores[0] - scores[1] <= MOST_AP50_LOSS:
        save_model(model, path)
    return allowed


def _around_an_object(image: LabelledImage, scale: float) -> Picture:
    """Returns a square piece of the picture, around its first object if it has one."""
    pixels = cv2.resize(read_picture(image.path), None, fx=scale, fy=scale)
    size = np.array(pixels.shape[1::-1])
    middle = image.labels.xyxy[0, :2] * scale if len(image.labels) else size / 2
    left, top = np.minimum(middle - _SAMPLE_PX / 2, size - _SAMPLE_PX).clip(0)
    piece = pixels[int(top) :, int(left) :][:_SAMPLE_PX, :_SAMPLE_PX]
    short = [(0, _SAMPLE_PX - side) for side in piece.shape[:2]]
    return np.pad(piece, [*short, (0, 0)], "symmetric")
