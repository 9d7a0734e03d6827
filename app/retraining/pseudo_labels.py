"""Has a model label a flight's frame, and keeps the result in the flight for later runs."""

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
    predictor: Predictor, maker: str, shot: Shot, footage: Footage, store: MachineLabels
) -> PseudoLabels:
    if stored := store.get(maker, shot.time_s, PseudoLabels):
        return stored
    segment = shot.segment
    times_s = [] if segment.still else [shot.time_s - _NEIGHBOUR_S, shot.time_s + _NEIGHBOUR_S]
    others = [footage.shot_at(t) for t in times_s if segment.start_s <= t < segment.end_s]
    carried = [found for other in others if (found := _carried(predictor, other, shot)) is not None]
    sure, doubtful = predict_with_augmentation(predictor, shot.pixels, carried)
    labels = PseudoLabels(
        list(zip(map(as_box, sure.xyxy), sure.class_ids.tolist(), strict=True)),
        list(map(as_box, doubtful)),
    )
    store.put(maker, shot.time_s, labels)
    return labels


def _carried(predictor: Predictor, other: Shot, shot: Shot) -> Detections | None:
    """The other frame's boxes, where their objects are in this one. None across a cut."""
    before, after = FlowFrame.of(other.pixels), FlowFrame.of(shot.pixels)
    if before.size != after.size or (motion := camera_motion(before, after)) is None:
        return None
    (found,) = predictor.predict([other.pixels], FAINTEST_SCORE)
    if not len(found):
        return found
    middles = centres(found.xyxy)
    guesses = project(motion, middles)
    followed, sound = follow(before, after, middles, guesses)
    shift = np.where(sound[:, None], followed, guesses) - middles
    xyxy = (found.xyxy + np.tile(shift, 2)).astype(np.float32)
    return Detections(xyxy, found.class_ids, found.scores)
