"""Takes examined frames in order, and counts each object in them once."""

from typing import NamedTuple

import numpy as np

from app.registration.keyframe_graph import KeyframeGraph
from app.registration.registrar import Registrar, Registration
from app.tracking.observations import Observation, colours_of
from app.tracking.tracker import Tracker
from detector.boxes import Detections
from detector.images import Picture


class FrameResult(NamedTuple):
    seen: Observation
    track_ids: np.ndarray
    survey: Registration


class Engine:
    def __init__(self, class_count: int, lowest_score: float) -> None:
        self.ground = KeyframeGraph()
        self.registrar = Registrar()
        self.tracker = Tracker(class_count, lowest_score, self.ground)

    def see(
        self,
        time_s: float,
        pixels: Picture,
        found: Detections,
        *,
        still: bool = False,
        followed: np.ndarray | None = None,
    ) -> FrameResult:
        survey = self.registrar.survey(time_s, pixels, still=still)
        if survey.founded:
            self.ground.add(survey.founded)
        size = (pixels.shape[1], pixels.shape[0])
        seen = Observation(
            time_s, size, survey.frame_pose, found, colours_of(pixels, found.xyxy), still
        )
        return FrameResult(seen, self.tracker.update(seen, followed), survey)
