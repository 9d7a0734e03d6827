"""Combines a detector's score with the verifier's answer into one probability."""

from collections.abc import Mapping

import msgspec
import numpy as np

from detector.verification.exemplars import Exemplars
from detector.verification.kinds import CLASS_NAMES
from detector.verification.odds import log_odds, probability_of

SURE_DETECTOR_SCORE = 0.47
"""A calibrated model's threshold is for probabilities. This is its like for the detector alone."""


class Weights(msgspec.Struct, frozen=True):
    """A logistic regression on the two networks' log-odds."""

    detector: float
    verifier: float
    bias: float


class ClassWeights(msgspec.Struct, frozen=True):
    """A multinomial logistic regression that chooses between the classes of one family. The
    verifier learnt from far more trucks and buses than there are, which their biases correct."""

    detector: float = 0.5
    verifier: float = 1.0
    truck: float = 0.0
    bus: float = 0.0

    def logits(self, is_proposed: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """Returns a logit for each of `CLASS_NAMES`, along the last axis. `is_proposed` marks the
        detector's class there, and `evidence` holds the verifier's own logits."""
        biases = [{"truck": self.truck, "bus": self.bus}.get(name, 0) for name in CLASS_NAMES]
        return self.detector * is_proposed + self.verifier * evidence + np.array(biases)


class Recall(msgspec.Struct, frozen=True):
    """How many labelled people were found, of those from this length up to the next `Recall`'s."""

    least_px: int
    found: int
    labelled: int


class TaughtClass(msgspec.Struct, frozen=True):
    """A class that the operator added, which is a family of its own under its name."""

    exemplars: Exemplars
    weights: Weights


class Calibration(msgspec.Struct, frozen=True):
    """How far to believe the verifier beside one detector, for each family of classes. It is
    fitted on held-out pictures, and a model is verified only if its card has one."""

    person: Weights
    vehicle: Weights
    bike: Weights
    classes: ClassWeights = ClassWeights()
    person_recall: tuple[Recall, ...] = ()
    """What was measured of these very weights, by rising length. It is empty if nothing was."""
    taught: dict[str, TaughtClass] = {}

    def unmeasured(self) -> "Calibration":
        """Returns the calibration for other weights, of which the recall is not known."""
        return msgspec.structs.replace(self, person_recall=())

    def probability(self, family: str, score: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """Returns how likely boxes are to be right. `evidence` is the verifier's log-odds."""
        weights = self.taught[family].weights if family in self.taught else getattr(self, family)
        total = weights.detector * log_odds(score) + weights.verifier * evidence + weights.bias
        return probability_of(total)

    def shifted(self, shifts: Mapping[str, float]) -> "Calibration":
        """Returns the calibration with these log-odds added to those families' probabilities."""

        def moved(family: str, weights: Weights) -> Weights:
            return msgspec.structs.replace(weights, bias=weights.bias + shifts.get(family, 0))

        taught = {
            name: TaughtClass(each.exemplars, moved(name, each.weights))
            for name, each in self.taught.items()
        }
        own = {name: moved(name, getattr(self, name)) for name in ("person", "vehicle", "bike")}
        return msgspec.structs.replace(self, taught=taught, **own)
