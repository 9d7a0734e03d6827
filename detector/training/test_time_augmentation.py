"""Makes pseudo-labels from what a model finds in a picture at every zoom and in a mirror."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.boxes import Detections, Floats, ious
from detector.images import Picture
from detector.inference.predictor import Predictor

FAINTEST_SCORE = 0.12

_VIEWS = ((1.0, False), (1.3, True), (0.8, True))  # the zoom, and whether it is mirrored
_SAME_OBJECT_IOU = 0.5
_SURE_SHARE = 0.9  # of the model's threshold, for the mean score over all views


class Consensus(NamedTuple):
    """The boxes on which all views of a picture agree, and those on which they do not."""

    sure: Detections
    doubtful: Floats
    """The boxes that should count neither as objects nor as background."""


def predict_with_augmentation(
    predictor: Predictor, pixels: Picture, neighbours: Sequence[Detections] = ()
) -> Consensus:
    """Detects in several views of a picture, and sorts the boxes by whether all views agree.

    `neighbours` are other frames' boxes, carried along their objects' tracks to this one. They can
    veto a box, and lend it their scores.
    """
    threshold = predictor.card.sure_score
    views = [_view(predictor, pixels, *view) for view in _VIEWS]
    everything = Detections.join([*views, *neighbours])
    view_of = np.repeat(np.arange(len(views) + len(neighbours)), [*map(len, [*views, *neighbours])])
    free = np.ones(len(everything), bool)
    sure, doubtful = [Detections.empty()], np.zeros(len(everything), bool)
    for best in np.argsort(-everything.scores):
        if not free[best]:
            continue
        alike = free & (ious(everything.xyxy[[best]], everything.xyxy)[0] >= _SAME_OBJECT_IOU)
        alike[best] = True
        free &= ~alike
        votes = np.zeros(len(views) + len(neighbours))
        agreeing = alike & (everything.class_ids == everything.class_ids[best])
        np.maximum.at(votes, view_of[agreeing], everything.scores[agreeing])
        if votes.all() and votes.mean() >= _SURE_SHARE * threshold:
            own = everything[agreeing & (view_of < len(views))]
            xyxy = np.average(own.xyxy, axis=0, weights=own.scores, keepdims=True)
            sure.append(Detections(xyxy, own.class_ids[:1], votes.mean(keepdims=True)))
        else:
            doubtful[best] = True
    return Consensus(Detections.join(sure), everything.xyxy[doubtful])


def _view(predictor: Predictor, pixels: Picture, zoom: float, mirrored: bool) -> Detections:
    size = np.array(pixels.shape[1::-1])
    zoomed = (size * zoom).round().clip(min=1).astype(int)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    shown = cv2.resize(pixels, zoomed.tolist(), interpolation=method)
    shown = cv2.flip(shown, 1) if mirrored else shown
    (found,) = predictor.predict([np.asarray(shown, np.uint8)], FAINTEST_SCORE)
    xyxy = (found.xyxy * np.tile(size / zoomed, 2)).astype(np.float32)
    if mirrored:
        xyxy[:, [2, 0]] = size[0] - xyxy[:, [0, 2]]
    return Detections(xyxy, found.class_ids, found.scores)
