"""Uses the operator's answers about a taught class: as examples, and to set its threshold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from app.retraining.runs import Change
from detector.models.card import read_card
from detector.verification.calibration import TaughtClass
from detector.verification.odds import log_odds

WINNING_SHARE = 0.75
_LEAST_RIGHT = 2


def least_scores(answers: Sequence[Change]) -> dict[str, float]:
    """Returns, for each taught class whose faint boxes were mostly wrong, the score from which
    enough were right."""
    cuts = {}
    for name in {each.class_name for each in answers if each.appearance}:
        own = [each for each in answers if each.class_name == name and each.is_new]
        own.sort(key=lambda each: -each.score)
        right = np.cumsum([bool(each.is_object) for each in own])
        is_good = (right >= WINNING_SHARE * np.arange(1, len(own) + 1)) & (right >= _LEAST_RIGHT)
        if is_good.any() and (first_lost := np.flatnonzero(is_good)[-1] + 1) < len(own):
            cuts[name] = (own[first_lost - 1].score + own[first_lost].score) / 2
    return cuts


def learn_from_answers(path: Path, answers: Sequence[Change], out: Path) -> None:
    """Writes the model at `path` to `out`, with the answers as examples and the new thresholds."""
    from detector.models.checkpoint import replace_card

    card = read_card(path)
    if calibration := card.calibration:
        taught = {
            name: _with_examples(each, name, answers) for name, each in calibration.taught.items()
        }
        threshold = log_odds(np.array(card.threshold))
        cuts = least_scores(answers).items()
        shifts = {name: round(float(threshold - log_odds(np.array(cut))), 2) for name, cut in cuts}
        calibration = replace(calibration, taught=taught).shifted(shifts)
    replace_card(path, replace(card, calibration=calibration), out)


def _with_examples(taught: TaughtClass, name: str, answers: Sequence[Change]) -> TaughtClass:
    own = [each for each in answers if each.class_name == name and each.appearance]
    real = (*taught.exemplars.real, *(each.appearance for each in own if each.is_object))
    false = (*taught.exemplars.false, *(each.appearance for each in own if not each.is_object))
    return replace(taught, exemplars=replace(taught.exemplars, real=real, false=false))
