"""Chooses a run's length and batch size from this computer's speed and memory."""

import math
import time
from dataclasses import dataclass

import numpy as np
import psutil
import torch

from detector.devices import Device
from detector.inference.predictor import Predictor
from detector.labels.dataset import LabelledImage
from detector.training.scoring.evaluation import predict_all

GATE_PASSES = 4
"""How often a held-out picture is examined: twice for the gate, and twice to try int8."""
_PROBE_PX = 512
_PASSES_A_CROP = 6  # forwards, backwards and through the old model, in a slower runtime
_WANTED_CROPS = 8000
_USUAL_MINUTES = (2.0, 20.0)
_BYTES_A_PIXEL = 6000  # of a crop, for a large network's activations


@dataclass(frozen=True)
class DetectionSpeed:
    s_per_pixel: float
    """The time that detection takes for each pixel of a frame."""

    @classmethod
    def measure(cls, predictor: Predictor) -> "DetectionSpeed":
        blank, times_s = np.zeros((_PROBE_PX, _PROBE_PX, 3), np.uint8), []
        for _ in range(3):
            started_s = time.monotonic()
            predictor.predict([blank])
            times_s.append(time.monotonic() - started_s)
        return cls(min(times_s) / _PROBE_PX**2)

    @classmethod
    def of_scoring(cls, predictor: Predictor, image: LabelledImage) -> "DetectionSpeed":
        """Times scoring on a real picture, whose thousands of faint boxes can take longer than the
        network does."""
        predictor.predict([np.zeros((*image.size[::-1], 3), np.uint8)])  # prepares for this size
        started_s = time.monotonic()
        predict_all(predictor, [image], range(len(predictor.card.classes)))
        return cls((time.monotonic() - started_s) / math.prod(image.size))

    def detection_s(self, size: tuple[int, int]) -> float:
        return self.s_per_pixel * size[0] * size[1]

    def usual_minutes(self, window_px: int, input_scale: float) -> float:
        """Returns the default length of a run, in which it sees enough crops."""
        crop_s = _PASSES_A_CROP * self.s_per_pixel * (window_px / input_scale) ** 2
        return float(math.ceil(np.clip(_WANTED_CROPS * crop_s / 60, *_USUAL_MINUTES)))


def batch_size_for(device: Device, window_px: int) -> int:
    """Returns a batch size that leaves half of the memory free. It is small on a CPU, which learns
    more from many small steps."""
    if device.type == "cuda":
        free_bytes, most = torch.cuda.mem_get_info(device)[0], 32
    else:
        free_bytes, most = psutil.virtual_memory().available, 6 if device.type == "cpu" else 16
    return int(np.clip(free_bytes / 2 / (_BYTES_A_PIXEL * window_px**2), 1, most))
