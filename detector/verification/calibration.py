"""Combines a detector's score with the verifier's answer into one probability."""

import msgspec
import numpy as np

from detector.verification.kinds import CLASS_NAMES

SURE_DETECTOR_SCORE = 0.47
"""A calibrated model's threshold is for probabilities. This is its like for the detector alone."""
_SUREST = 1 - 1e-4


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


class Calibration(msgspec.Struct, frozen=True):
    """How far to believe the verifier beside one detector, for each family of classes. It is
    fitted on held-out pictures, and a model is verified only if its card has one."""

    person: Weights
    vehicle: Weights
    bike: Weights
    classes: ClassWeights = ClassWeights()
    person_recall: tuple[Recall, ...] = ()
    """What was measured of these very weights, by rising length. It is empty if nothing was."""

    def unmeasured(self) -> "Calibration":
        """Returns the calibration for other weights, of which the recall is not known."""
        return msgspec.structs.replace(self, person_recall=())

    def probability(self, family: str, score: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """Returns how likely boxes are to be right. `evidence` is the verifier's log-odds."""
        weights: Weights = getattr(self, family)
        total = weights.detector * log_odds(score) + weights.verifier * evidence + weights.bias
        return 1 / (1 + np.exp(-total))


def log_odds(probability: np.ndarray) -> np.ndarray:
    probability = np.clip(probability, 1 - _SUREST, _SUREST)
    return np.log(probability) - np.log1p(-probability)
