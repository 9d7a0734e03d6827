"""Finds the objects in one picture with the whole pipeline: scale, detector and verifier."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detector.boxes import Detections, Floats
from detector.images import Picture
from detector.inference.predictor import Predictor
from detector.inference.pyramid import scale_for
from detector.verification.odds import log_odds
from detector.verification.verifier import Verifier

CANDIDATE_SCORE = 0.28
"""The detector's score from which a box is worth the verifier's time."""
_FAINTEST_SCORE = 0.08  # below it a pyramid gives many thousands of boxes, hardly any of them right
_UNJUDGED_EVIDENCE = -1.0  # about what the verifier says of the faintest candidates
_LEAST_STILL_SCALE = 0.5  # a still gets one look, and the ground may be farther than its tags say

GroundScale = Callable[[Floats], Floats]
"""Takes points in a picture, and returns its pixels per metre at each, or NaN if unknown."""


class Objects(NamedTuple):
    boxes: Detections
    kinds: list[str]
    """The verifier's finer name for each box, or an empty text."""


def unknown_scale(points: Floats) -> Floats:
    return np.full(len(points), np.nan, np.float32)


def least_px_per_m(size: tuple[int, int], ground_scale: GroundScale) -> float:
    """Returns the pixels per metre at a picture's farthest corner, or NaN if any is unknown."""
    corners = np.array([(x, y) for x in (0, size[0]) for y in (0, size[1])], np.float32)
    return float(ground_scale(corners).min())


def still_scale(size: tuple[int, int], px_per_m: float = math.nan) -> float:
    """Returns the scale at which to examine a still."""
    return max(scale_for(px_per_m, size), _LEAST_STILL_SCALE)


def find_objects(
    predictor: Predictor,
    picture: Picture,
    min_score: float | None = None,
    ground_scale: GroundScale = unknown_scale,
) -> Objects:
    """Returns the objects, best first, down to `min_score` or the model's threshold. A model that
    has no calibration gets neither the verifier nor a choice of scale."""
    card = predictor.card
    min_score = card.threshold if min_score is None else min_score
    if not card.calibration:
        (found,) = predictor.predict([picture], min_score)
        return Objects(found, [""] * len(found))
    verifier = Verifier(card.classes, card.calibration)
    found, evidence, kinds = judged_candidates(
        predictor, verifier, picture, min_score, ground_scale
    )
    scores = verifier.probabilities(found.class_ids, found.scores, evidence)
    kept = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= min_score)]
    return Objects(replace(found, scores=scores)[kept], [kinds[row] for row in kept])


def judged_candidates(
    predictor: Predictor,
    verifier: Verifier,
    picture: Picture,
    min_score: float = CANDIDATE_SCORE,
    ground_scale: GroundScale = unknown_scale,
) -> tuple[Detections, np.ndarray, list[str]]:
    """Returns the detector's boxes and scores with the verifier's classes, and the verifier's
    log-odds and kind for each."""
    size = picture.shape[1], picture.shape[0]
    scale = still_scale(size, least_px_per_m(size, ground_scale))
    faintest = float(np.clip(min_score, _FAINTEST_SCORE, CANDIDATE_SCORE))
    (found,) = predictor.predict([picture], faintest, [scale])
    candidates = found[found.scores >= CANDIDATE_SCORE]  # the best come first, so rows stay
    rows = np.flatnonzero(verifier.can_change(candidates.class_ids, candidates.scores, min_score))
    px_per_m = ground_scale((found.xyxy[rows, :2] + found.xyxy[rows, 2:]) / 2)
    class_ids, kinds = found.class_ids.copy(), [""] * len(found)
    evidence = np.full(len(found), _UNJUDGED_EVIDENCE)
    for row, each in zip(rows, verifier.judge(picture, candidates, rows, px_per_m), strict=True):
        class_ids[row], kinds[row] = verifier.classes.index(each.class_name), each.kind
        evidence[row] = log_odds(np.array(each.probability))
    return replace(found, class_ids=class_ids), evidence, kinds
