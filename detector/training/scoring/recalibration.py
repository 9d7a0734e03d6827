"""Moves a retrained model's scores so that its threshold suits the held-out labels again."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
import torch

from detector.boxes import Detections
from detector.labels.dataset import LabelledImage
from detector.labels.synonyms import usual_name
from detector.models.card import Card
from detector.models.checkpoint import Model
from detector.training.scoring.gate import LEAST_CLASS_BOXES
from detector.training.scoring.matching import match_detections
from detector.verification.odds import log_odds, probability_of
from detector.verification.verifier import Verifier

_SHIFTS = np.linspace(-2, 2, 41)
_SOFTNESS = 0.3  # in log-odds, so that no single box decides where the best F1 lies
_HALF_TRUSTED_BOXES = 30
_LEAST_SHIFT = 0.15


def score_shifts(
    found: Sequence[Detections], images: Sequence[LabelledImage], card: Card
) -> np.ndarray:
    """Returns the log-odds to add to each class's scores for the best F1 at the card's threshold.

    Few labels move a class less, and people's scores are never lowered, since a miss costs more
    than a false alarm. The classes of one family of the verifier's move together.
    """
    shifts, groups = np.zeros(len(card.classes)), _groups(card)
    if not images:
        return shifts
    matches = match_detections(found, images)
    for group in set(groups):
        members = np.flatnonzero(groups == group)
        own, boxes = (np.isin(ids, members) for ids in (matches.class_ids, matches.true_class_ids))
        if (count := int(boxes.sum())) < LEAST_CLASS_BOXES or not matches.ious[own].any():
            continue
        margins = log_odds(matches.scores[own]) - log_odds(np.array(card.threshold))
        shown = probability_of((margins + _SHIFTS[:, None]) / _SOFTNESS)
        f1 = 2 * shown @ (matches.ious[own] > 0) / (shown.sum(axis=1) + count)
        # Of shifts that are about as good, the smallest.
        best = min(_SHIFTS[f1 >= f1.max() - 0.005], key=abs) * count / (count + _HALF_TRUSTED_BOXES)
        is_person = usual_name(card.classes[members[0]]) == "person"
        if best >= _LEAST_SHIFT or (best <= -_LEAST_SHIFT and not is_person):
            shifts[members] = round(best, 2)
    return shifts


def is_verified(card: Card) -> np.ndarray:
    """Marks the classes whose scores come from the card's calibration."""
    if not card.calibration:
        return np.zeros(len(card.classes), bool)
    return np.asarray(Verifier(card.classes, card.calibration).knows)


def shifted_boxes(found: Detections, shifts: np.ndarray) -> Detections:
    """Returns what a model finds once only its calibration has been shifted."""
    moved = probability_of(log_odds(found.scores) + shifts[found.class_ids]).astype(np.float32)
    return replace(found, scores=np.where(shifts[found.class_ids] == 0, found.scores, moved))


@torch.no_grad()
def shift_scores(model: Model, shifts: np.ndarray) -> Model:
    """Shifts verified classes in the calibration, and others in the network, which it changes."""
    card, verified = model.card, is_verified(model.card)
    for head in model.network.heads:
        head.rows()[1][:, head.leading :] += torch.from_numpy(np.where(verified, 0, shifts))
    if card.calibration:
        by_family = dict(zip(_groups(card)[verified], shifts[verified].tolist(), strict=True))
        card = msgspec.structs.replace(card, calibration=card.calibration.shifted(by_family))
    return Model(model.network, card)


def _groups(card: Card) -> np.ndarray:
    if not card.calibration:
        return np.array(card.classes)
    families = Verifier(card.classes, card.calibration).families
    return np.where(families == "", card.classes, families)
