import msgspec
import numpy as np
import pytest

from detector.verification.calibration import TaughtClass, Weights
from detector.verification.crops import crop_around
from detector.verification.exemplars import Exemplars, packed
from detector.verification.network import network_digest, run_network
from detector.verification.relevance_feedback import appearance_of, reranked_log_odds
from detector.verification.verifier import Verifier
from tests.support.footage import detections
from tests.support.props import ground_with


def calibration_with(starter, picture, real, false, verifier):
    crops = [crop_around(picture, np.array(box, np.float32)) for box in (real, false)]
    vectors = packed(appearance_of(run_network(crops)[1]))
    taught = TaughtClass(Exemplars(verifier, vectors[:1], vectors[1:]), Weights(1, 1, 0))
    return msgspec.structs.replace(starter.card.calibration, taught={"crate": taught})


def test_a_taught_class_is_judged_by_its_nearest_examples(starter):
    picture, crates, discs = ground_with(crates=2, discs=2)
    calibration = calibration_with(starter, picture, crates[0], discs[0], network_digest())
    verifier = Verifier(("car", "crate"), calibration)
    found = detections((crates[1], 1, 0.5), (discs[1], 1, 0.5))
    crate, disc = verifier.judge(picture, found, np.arange(2))
    assert crate.class_name == disc.class_name == "crate"
    assert crate.probability > 0.9 > 0.1 > disc.probability
    raised = Verifier(("car", "crate"), calibration.shifted({"crate": 1}))
    assert raised.probabilities(np.array([1]), np.array([0.5]), np.zeros(1)) == pytest.approx(
        0.731, 1e-2
    )


def test_another_verifiers_examples_are_not_used(starter):
    picture, crates, discs = ground_with(crates=1, discs=1)
    calibration = calibration_with(starter, picture, crates[0], discs[0], "another")
    assert Verifier(("car", "crate"), calibration).knows.tolist() == [True, False]


def test_examples_move_only_their_lookalikes():
    rock, person, unseen = np.eye(3) * [[1], [1], [0]]
    scores, looks = np.full(3, 0.5), np.array([rock, person, unseen])
    ranks = reranked_log_odds(scores, looks, looks[:0], np.array([rock]))
    assert ranks[0] < -4 and ranks[1:] == pytest.approx(0, abs=0.05)
    assert reranked_log_odds(scores, looks, np.array([person]), np.array([rock]))[1] > 4
