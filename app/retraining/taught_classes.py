"""Gives the verifier examples of each class that the operator added, from their boxes."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from app.flight.labelling.diversity import most_varied
from app.registration.homography import sides
from detector.boxes import Detections, Floats, ious
from detector.images import Picture, read_picture
from detector.inference.predictor import Predictor
from detector.inference.stills import CANDIDATE_SCORE, still_scale
from detector.labels.dataset import LabelledImage
from detector.models.card import Card
from detector.training.scoring.matching import in_ignored_region
from detector.verification.calibration import TaughtClass, Weights
from detector.verification.crops import crop_around
from detector.verification.exemplars import Exemplars, packed
from detector.verification.network import network_digest, unit_appearances
from detector.verification.verifier import Verifier

_WEIGHTS = Weights(detector=1, verifier=1, bias=-2)
_MOST_BOXES = 200  # beyond this, a few dozen examples know less than the detector does
_MOST_PICTURES, _MISTAKES_A_PICTURE, _RANDOM_A_PICTURE = 8, 12, 12
_MOST_REAL, _MOST_FALSE = 48, 96
_APART_IOU = 0.2


def with_taught_classes(
    card: Card, open_predictor: Callable[[], Predictor], images: Sequence[LabelledImage]
) -> Card:
    """Returns a retrained model's card, with examples of each class that the verifier was not
    trained on. They are taken from the pictures that the model learnt from."""
    if not card.calibration:
        return card
    taught = dict(card.calibration.taught)
    is_trained_on = Verifier(card.classes, replace(card.calibration, taught={})).knows
    if is_trained_on.all():
        return card
    predictor = open_predictor()
    for class_id in np.flatnonzero(~is_trained_on).tolist():
        own = [image for image in images if class_id in image.labels.class_ids]
        name = card.classes[class_id]
        if sum(int((image.labels.class_ids == class_id).sum()) for image in own) > _MOST_BOXES:
            taught.pop(name, None)
        elif own and (exemplars := _exemplars(predictor, own, class_id)):
            taught[name] = TaughtClass(exemplars, _WEIGHTS)
    return replace(card, calibration=replace(card.calibration, taught=taught))


def packed_appearance(picture: Picture, xyxy: Floats) -> bytes:
    return packed(unit_appearances([crop_around(picture, xyxy)]))[0]


def _exemplars(
    predictor: Predictor, images: Sequence[LabelledImage], class_id: int
) -> Exemplars | None:
    rng, real, false = np.random.default_rng(0), list[Picture](), list[Picture]()
    for index in np.linspace(0, len(images) - 1, min(len(images), _MOST_PICTURES)).astype(int):
        image = images[index]
        picture, boxes = (
            read_picture(image.path),
            image.labels.xyxy[image.labels.class_ids == class_id],
        )
        for crop in (crop_around(picture, box) for box in rng.permutation(boxes)[:3]):
            real += [
                np.rot90(each, turns).copy() for each in (crop, crop[::-1]) for turns in range(4)
            ]
        (found,) = predictor.predict([picture], CANDIDATE_SCORE / 2, [still_scale(image.size)])
        mistakes = _elsewhere(found[found.class_ids == class_id], image, boxes)[
            :_MISTAKES_A_PICTURE
        ]
        centres, reach = rng.uniform(0, image.size, (_RANDOM_A_PICTURE, 2)), sides(boxes).max() / 2
        ground = np.hstack([centres - reach, centres + reach]).astype(np.float32)
        anywhere = Detections(
            ground, np.full(len(ground), class_id), np.ones(len(ground), np.float32)
        )
        false += [
            crop_around(picture, box) for box in (*mistakes, *_elsewhere(anywhere, image, boxes))
        ]
    if not false:
        return None
    return Exemplars(network_digest(), _varied(real, _MOST_REAL), _varied(false, _MOST_FALSE))


def _elsewhere(found: Detections, image: LabelledImage, boxes: Floats) -> Floats:
    """Returns the boxes that lie where the labels say that there is no such object."""
    is_apart = (ious(found.xyxy, boxes) < _APART_IOU).all(axis=1)
    return found.xyxy[is_apart & ~in_ignored_region(found, image)]


def _varied(crops: Sequence[Picture], most: int) -> tuple[bytes, ...]:
    appearances = unit_appearances(crops)
    return packed(appearances[most_varied(appearances, [0] * len(crops))[:most]])
