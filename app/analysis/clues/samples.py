"""Defines a picture that is searched for clues, with what the examination knows of it."""

from dataclasses import dataclass, field

import numpy as np

from app.analysis.clues.blobs import ScaleAt
from app.registration.keyframe_graph import FramePose
from detector.images import Picture
from detector.inference.stills import unknown_scale

STEP_S = 0.5
"""The time between the sampled frames of a video. A walker has moved by their own width in it."""


@dataclass(frozen=True)
class Sample:
    time_s: float
    pixels: Picture
    is_still: bool
    frame_pose: FramePose = field(default_factory=FramePose)
    scale_at: ScaleAt = unknown_scale
    vehicles: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    """The boxes of the vehicles that the model found, which explain any blob on them."""

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]
