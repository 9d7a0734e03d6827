"""Fits a colour detector's calibration, which also switches on the verifier for it.

    python resources/recipes/calibrating.py DATA MODEL.safetensors

It uses real pictures that the verifier has not learnt from: the held-out flights of VisDrone, and
the park in `ground/lewis`. Most of what a detector proposes in a town is real, and most of what it
proposes in open country is not, so both are needed.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from ground import ground_stills
from scipy.optimize import minimize
from scipy.special import log_softmax
from stages import running

from detector.boxes import EVERY_CLASS, Labels, ious
from detector.images import read_picture
from detector.inference.loading import open_to_run
from detector.inference.predictor import Predictor
from detector.inference.stills import judged_candidates
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out
from detector.models.checkpoint import save_model
from detector.training.quantization import calibrate_int8
from detector.training.scoring.matching import MATCH_IOU, hits, in_ignored_region
from detector.verification.calibration import Calibration, ClassWeights, Weights
from detector.verification.crops import crop_around
from detector.verification.kinds import CLASS_NAMES, FAMILY_OF_CLASS
from detector.verification.network import run_network
from detector.verification.odds import log_odds
from detector.verification.verifier import Verifier, class_evidence

HELD_OUT_SHARE = 0.04
THRESHOLD = 0.4
"""Its held-out F1 is within half a point of the best, with a sixth fewer false boxes."""
FAMILIES = ("person", "vehicle", "bike")
_VEHICLE = FAMILIES.index("vehicle")
_AS_PROPOSED = Weights(detector=1, verifier=0, bias=0)
_DETECTOR_ALONE = Calibration(_AS_PROPOSED, _AS_PROPOSED, _AS_PROPOSED, ClassWeights(1, 0))
OUTCOME = np.dtype([
    ("family", "i8"), ("score", "f8"), ("evidence", "f8"), ("is_right", "?"),
    ("is_proposed", "?", len(CLASS_NAMES)), ("is_true", "?", len(CLASS_NAMES)),
    ("class_evidence", "f8", len(CLASS_NAMES)),
])  # fmt: skip
"""One candidate. The last three fields are filled in only for a box on a vehicle."""


def calibrate(path: Path, data: Path, device: str, most_pictures: int | None = None) -> None:
    """Writes the calibration and the threshold into the model's card."""
    model = open_to_run(path)
    rules = ClassRules().after(model.card.aliases)
    learnt_from, towns = (
        apply_rules(part, rules, model.card.classes).images
        for part in hold_out(read_dataset(data / "visdrone" / "train"), HELD_OUT_SHARE)
    )
    # Training tries int8 after it has finished, so a slice may have ended before that was done.
    if not model.network.int8_ranges and calibrate_int8(path, learnt_from, towns[:most_pictures]):
        model = open_to_run(path)
    card = msgspec.structs.replace(model.card, calibration=_DETECTOR_ALONE)
    predictor = Predictor(replace(model, card=card), device)
    with tempfile.TemporaryDirectory() as scratch:
        park = ground_stills(data, "lewis", card.classes, Path(scratch))
        images = [*towns[:most_pictures], *park[:most_pictures]]
        found = outcomes(predictor, images)
    calibration = fit(found)
    scores = shares_right(found, calibration, len(images), sum(len(i.labels) for i in images))
    card = msgspec.structs.replace(
        card, calibration=calibration, threshold=THRESHOLD, scores=scores
    )
    save_model(replace(model, card=card), path)


def shares_right(
    found: np.ndarray, calibration: Calibration, picture_count: int, object_count: int
) -> dict[str, float]:
    """Returns the precision and the recall at the threshold, for the card."""
    is_shown = np.zeros(len(found), bool)
    for number, family in enumerate(FAMILIES):
        probabilities = calibration.probability(family, found["score"], found["evidence"])
        is_shown |= (found["family"] == number) & (probabilities >= THRESHOLD)
    right, where = int(found["is_right"][is_shown].sum()), f"on {picture_count} held-out pictures"
    precision = right / max(int(is_shown.sum()), 1)
    return {f"Precision {where}": precision, f"Recall {where}": right / object_count}


def outcomes(predictor: Predictor, images: Sequence[LabelledImage]) -> np.ndarray:
    """Returns an OUTCOME for each candidate. It is right if it is the best box on an object of its
    family."""
    verifier = Verifier(predictor.card.classes, _DETECTOR_ALONE)
    family_ids = np.array([*map(FAMILIES.index, verifier.families), EVERY_CLASS])
    is_class = np.array(verifier.classes)[:, None] == np.array(CLASS_NAMES)
    parts = []
    for image in images:
        picture = read_picture(image.path)
        proposed, evidence, _ = judged_candidates(predictor, verifier, picture)
        found = replace(proposed, class_ids=family_ids[proposed.class_ids])
        labels, ignored = (
            Labels(each.xyxy, family_ids[each.class_ids]) for each in (image.labels, image.ignored)
        )
        by_family = replace(image, labels=labels, ignored=ignored)
        part = np.zeros(len(found), OUTCOME)
        part["family"], part["score"], part["evidence"] = found.class_ids, found.scores, evidence
        part["is_right"] = hits(found, by_family, same_class=True)[0] >= 0
        vehicles = image.labels[labels.class_ids == _VEHICLE]
        overlap = ious(found.xyxy, vehicles.xyxy) * (found.class_ids == _VEHICLE)[:, None]
        if len(rows := np.flatnonzero((overlap >= MATCH_IOU).any(axis=1))):
            logits, _ = run_network([crop_around(picture, box) for box in found.xyxy[rows]])
            part["class_evidence"][rows] = class_evidence(logits)
            part["is_proposed"][rows] = is_class[proposed.class_ids[rows]]
            part["is_true"][rows] = is_class[vehicles.class_ids[overlap[rows].argmax(axis=1)]]
        parts.append(part[part["is_right"] | ~in_ignored_region(found, by_family)])
    return np.concatenate(parts)


def fit(found: np.ndarray) -> Calibration:
    person, vehicle, bike = (_weights(found[found["family"] == i]) for i in range(len(FAMILIES)))
    return Calibration(person, vehicle, bike, _class_weights(found[found["is_true"].any(axis=1)]))


def _class_weights(vehicles: np.ndarray) -> ClassWeights:
    """Fits the choice between car, truck and bus. With few of them it stays near the default."""
    start = np.array(msgspec.structs.astuple(ClassWeights()))
    columns = [FAMILY_OF_CLASS[name] == "vehicle" for name in CLASS_NAMES]

    def loss(weights: np.ndarray) -> float:
        logits = ClassWeights(*weights).logits(vehicles["is_proposed"], vehicles["class_evidence"])
        misfit = -log_softmax(logits[:, columns], axis=1)[vehicles["is_true"][:, columns]].sum()
        return float(misfit + np.square(weights - start).sum())

    return ClassWeights(*minimize(loss, start).x.round(3).tolist())


def _weights(found: np.ndarray) -> Weights:
    """Fits a logistic regression. With few boxes it stays near the detector's own score."""
    inputs = np.column_stack([log_odds(found["score"]), found["evidence"], np.ones(len(found))])
    signs, start = np.where(found["is_right"], 1, -1), np.array([1.0, 0, 0])

    def loss(weights: np.ndarray) -> float:
        misfit = np.logaddexp(0, -signs * (inputs @ weights)).sum()
        return float(misfit + np.square(weights - start).sum())

    return Weights(*minimize(loss, start).x.round(3).tolist())


if __name__ == "__main__":
    with running(__doc__) as args:
        calibrate(args.out, args.data, args.device)
