"""Judges a detector's boxes by their crops: what each one is, and how likely it is to be real."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from detector.boxes import Detections, Floats, Ints, ious
from detector.images import Picture
from detector.labels.synonyms import usual_name
from detector.verification.calibration import Calibration
from detector.verification.crops import crop_around
from detector.verification.kinds import CLASS_NAMES, FAMILY_OF_CLASS, KINDS
from detector.verification.network import network_digest, run_network
from detector.verification.odds import probability_of
from detector.verification.relevance_feedback import appearance_of

_OWN_FAMILY_BONUS = 1.5  # in logits. A rider's crop shows a bike too, and only the box says which
_OWN_CLASS_BONUS = 0.5
_SAME_OBJECT_IOU = 0.3
_SIZE_PENALTY = 6.0  # logits for each factor of e by which a box is too long or too short
# Heights are from the take-off point, so over a hillside they can be wrong several times over.
# A size therefore never outweighs two sure networks, and counts least against a person.
_MOST_SIZE_PENALTY = np.array([2.0 if kind.family == "person" else 5.0 for kind in KINDS])
_SUREST_EVIDENCE = 7.0  # label smoothing keeps its log-odds from going much higher
_EDGE_PX = 3
_TAUGHT_FROM, _SURELY_ANOTHER = 0.5, 0.85
_KIND_FAMILIES = np.array([kind.family for kind in KINDS])
_KIND_CLASSES = np.array([kind.class_name for kind in KINDS])
_CLASS_FAMILIES = np.array([FAMILY_OF_CLASS[name] for name in CLASS_NAMES])
_IS_SAME_FAMILY = _KIND_FAMILIES[:, None] == _KIND_FAMILIES
_IS_OF_CLASS = _KIND_CLASSES[:, None] == np.array(CLASS_NAMES)


class Judgement(NamedTuple):
    """The verifier's answer for one box."""

    class_name: str
    kind: str
    """A finer name within the class, such as "van" for a car. It is empty if there is none."""
    probability: float
    """That the crop shows something of that class's family, before the detector's score counts."""
    embedding: np.ndarray


class Verifier:
    """The verifier as it serves one detector. It leaves alone any class that it was neither
    trained on nor has examples of."""

    def __init__(self, classes: Sequence[str], calibration: Calibration) -> None:
        self.classes, self._calibration = tuple(classes), calibration
        self._usual_names = np.array([usual_name(name) for name in classes])
        self._exemplars = {
            name: each.exemplars
            for name, each in calibration.taught.items()
            if each.exemplars.verifier == network_digest()
        }
        self.families = np.array([
            name if name in self._exemplars else FAMILY_OF_CLASS.get(usual_name(name), "")
            for name in classes
        ])  # fmt: skip
        self.knows = self.families != ""
        """Whether it knows each of the detector's classes."""
        self._has_class = np.isin(CLASS_NAMES, self._usual_names)
        self._is_of_family = (self.families[:, None] == _KIND_FAMILIES) & self.knows[:, None]
        """For each of the detector's classes, this marks the kinds of the same family."""

    def judge(
        self, picture: Picture, found: Detections, rows: Ints, px_per_m: Floats | None = None
    ) -> list[Judgement]:
        """Judges those rows of a picture's boxes, which must be of classes that it knows.
        `px_per_m` is the picture's scale at each of them, with NaN where that is unknown."""
        if not len(rows):
            return []
        logits, embeddings = run_network([crop_around(picture, box) for box in found.xyxy[rows]])
        if px_per_m is not None:
            logits = logits - _size_penalties(found.xyxy[rows], px_per_m, picture.shape[1::-1])
        return [
            Judgement(
                *self._decide(logits[place], embeddings[place], found, row), embeddings[place]
            )
            for place, row in enumerate(rows)
        ]

    def probabilities(
        self, class_ids: np.ndarray, scores: np.ndarray, evidence: np.ndarray
    ) -> np.ndarray:
        """Returns how likely objects are to be real, from the detector's scores and the verifier's
        log-odds. The score of a class that it does not know stays as it is."""
        result = scores.copy()
        for family in set(self.families[self.knows]):
            own = self.families[class_ids] == family
            result[own] = self._calibration.probability(family, scores[own], evidence[own])
        return result

    def can_change(self, class_ids: np.ndarray, scores: np.ndarray, least: ArrayLike) -> np.ndarray:
        """Marks the objects that are worth a look: those of a class that it knows, which its
        surest answer would lift to a probability of `least`."""
        at_best = self.probabilities(class_ids, scores, np.full(len(scores), _SUREST_EVIDENCE))
        return self.knows[class_ids] & (at_best >= least)

    def _decide(
        self, logits: np.ndarray, embedding: np.ndarray, found: Detections, row: int
    ) -> tuple[str, str, float]:
        """Returns the class, kind and probability that the network's answer for one crop gives."""
        class_id = found.class_ids[row]
        family, probability = self._choose_family(logits, found, row)
        if exemplars := self._exemplars.get(self.classes[class_id]):
            likeness = float(probability_of(exemplars.evidence(appearance_of(embedding))))
            # A detector that has just learnt boats takes some cars for them.
            if not (family and likeness < _TAUGHT_FROM and probability > _SURELY_ANOTHER):
                return self.classes[class_id], "", likeness
        is_proposed = self._usual_names[class_id] == np.array(CLASS_NAMES)
        class_logits = self._calibration.classes.logits(is_proposed, class_evidence(logits))
        is_possible = (family == _CLASS_FAMILIES) & self._has_class
        name = CLASS_NAMES[np.where(is_possible, class_logits, -np.inf).argmax()]
        if self._usual_names[class_id] != name:
            class_id = np.argmax(self._usual_names == name)
        kinds = np.flatnonzero(name == _KIND_CLASSES)
        kind = KINDS[kinds[logits[kinds].argmax()]].name if len(kinds) > 1 else ""
        return self.classes[class_id], kind, probability

    def _choose_family(self, logits: np.ndarray, found: Detections, row: int) -> tuple[str, float]:
        """Returns the likeliest of the families that a box may have, and its probability."""
        class_id = found.class_ids[row]
        is_own_family = self._is_of_family[class_id]
        # A box does not move to a family in which its object has a box already.
        neighbours = found.class_ids[ious(found.xyxy[[row]], found.xyxy)[0] > _SAME_OBJECT_IOU]
        is_free = self._is_of_family.any(axis=0) & ~self._is_of_family[neighbours].any(axis=0)
        bonus = _OWN_FAMILY_BONUS * is_own_family
        bonus += _OWN_CLASS_BONUS * (self._usual_names[class_id] == _KIND_CLASSES)
        odds = np.exp(logits - logits.max() + bonus)
        family_odds = _IS_SAME_FAMILY @ odds
        best = np.argmax(family_odds * (is_own_family | is_free))
        return _KIND_FAMILIES[best], float(family_odds[best] / odds.sum())


def class_evidence(logits: np.ndarray) -> np.ndarray:
    """Turns the network's logits, one for each kind, into one for each of `CLASS_NAMES`."""
    return np.log(np.exp(logits.astype(float)) @ _IS_OF_CLASS)


def _size_penalties(xyxy: Floats, px_per_m: Floats, size: Sequence[int]) -> np.ndarray:
    """Returns how many logits each box loses for each kind, for being the wrong size in metres."""
    lengths_m = ((xyxy[:, 2:] - xyxy[:, :2]).max(axis=1) / px_per_m)[:, None]
    is_cut = (np.hstack([xyxy[:, :2], size - xyxy[:, 2:]]) < _EDGE_PX).any(axis=1, keepdims=True)
    too_short = np.where(is_cut, 1, [kind.least_m for kind in KINDS] / lengths_m)
    too_long = lengths_m / [kind.most_m for kind in KINDS]
    excess = np.nan_to_num(np.maximum(too_short, too_long), nan=1).clip(min=1)
    return np.minimum(_SIZE_PENALTY * np.log(excess), _MOST_SIZE_PENALTY)
