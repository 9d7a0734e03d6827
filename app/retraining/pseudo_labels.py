"""Makes pseudo-labels for a flight's frames, and stores them in the flight for later runs."""

import msgspec
import numpy as np

from app.flight.store.footage import Footage, Shot
from app.flight.store.labels import Box, as_box
from app.flight.store.machine_labels import MachineLabels
from app.registration.homography import centres, project
from app.registration.optical_flow import FlowFrame, camera_motion, follow
from detector.boxes import Detections
from detector.inference.predictor import Predictor
from detector.training.test_time_augmentation import FAINTEST_SCORE, predict_with_augmentation

_NEIGHBOUR_S = 0.3


class PseudoLabels(msgspec.Struct, frozen=True):
    sure: list[tuple[Box, int]]
    doubtful: list[Box]


def pseudo_labels(
    predictor: Predictor, model_key: str, shot: Shot, footage: Footage, store: MachineLabels
) -> PseudoLabels:
    """Labels a frame by test-time augmentation and by agreement with the frames around it.
    `model_key` identifies the model in the store."""
    if stored := store.get(model_key, shot.time_s, PseudoLabels):
        return stored
    segment = shot.segment
    times_s = [] if segment.still else [shot.time_s - _NEIGHBOUR_S, shot.time_s + _NEIGHBOUR_S]
    others = [footage.shot_at(t) for t in times_s if segment.start_s <= t < segment.end_s]
    carried = [
        found
        for other in others
        if (found := _boxes_carried_from(predictor, other, shot)) is not None
    ]
    sure, doubtful = predict_with_augmentation(predictor, shot.pixels, carried)
    labels = PseudoLabels(
        list(zip(map(as_box, sure.xyxy), sure.class_ids.tolist(), strict=True)),
        list(map(as_box, doubtful)),
    )
    store.put(model_key, shot.time_s, labels)
    return labels


def _boxes_carried_from(predictor: Predictor, other: Shot, shot: Shot) -> Detections | None:
    """Detects in `other`, and moves the boxes by optical flow to where their objects are in `shot`.
    Returns None across a cut."""
    before, after = FlowFrame.of(other.pixels), FlowFrame.of(shot.pixels)
    if before.size != after.size or (motion := camera_motion(before, after)) is None:
        return None
    (found,) = predictor.predict([other.pixels], FAINTEST_SCORE)
    if not len(found):
        return found
    box_centres = centres(found.xyxy)
    guesses = project(motion, box_centres)
    followed, sound = follow(before, after, box_centres, guesses)
    shift = np.where(sound[:, None], followed, guesses) - box_centres
    xyxy = (found.xyxy + np.tile(shift, 2)).astype(np.float32)
    return Detections(xyxy, found.class_ids, found.scores)
