"""Suggests the few frames whose correction would teach a model most (active learning)."""

from typing import NamedTuple

import numpy as np

from app.flight.labelling.corrections import Corrections
from app.flight.labelling.diversity import appearance_of, most_varied
from app.flight.labelling.holdout import HoldoutSplit
from app.flight.review.review import Review
from app.system.threads.progress import OnProgress
from app.tracking.observations import CARRIED

_CANDIDATES = 48
_SUGGESTED = {"learnt": 5, "held out": 3}  # so that there is evidence to judge the result by
_UNSURE_WITHIN = 0.12
_FLICKER_S = 0.3


class Suggestion(NamedTuple):
    time_s: float
    reason: str


def suggest_frames(corrections: Corrections, progress: OnProgress) -> list[Suggestion]:
    """Returns frames to label, in order of time, unlike each other and those already complete."""
    review, flight = corrections.review, corrections.review.flight
    split = HoldoutSplit(flight)
    done = [time_s for time_s, each in corrections.frames.items() if each.complete_for]
    wanted = done[:: len(done) // _CANDIDATES + 1]
    wanted += [_most_uncertain_near(review, time_s) for time_s in split.spread(_CANDIDATES)]
    descriptors = {}
    with flight.footage(proxies=True) as footage:
        for number, time_s in enumerate(wanted):
            progress(number / len(wanted))
            shot = footage.shot_at(time_s)
            descriptors[time_s if shot.from_proxy else shot.time_s] = appearance_of(shot.pixels)
    times_s = list(descriptors)
    uncertainties = np.array([_uncertainty(review, time_s) for time_s in times_s])
    worth = uncertainties.sum(axis=1) / max(uncertainties.sum(axis=1).max(), 1)
    taken = [i for i, time_s in enumerate(times_s) if corrections.frame(time_s).complete_for]
    order = most_varied(np.array(list(descriptors.values())), worth, taken)
    chosen = [
        index
        for part, count in _SUGGESTED.items()
        for index in [i for i in order if split.part_at(times_s[i]) == part][:count]
    ]
    return sorted(Suggestion(times_s[i], _reason(*uncertainties[i])) for i in chosen)


def _most_uncertain_near(review: Review, time_s: float) -> float:
    near = review.searched_near(time_s, _FLICKER_S / 2)
    return max((f.time_s for f in near), key=lambda t: sum(_uncertainty(review, t)), default=time_s)


def _uncertainty(review: Review, time_s: float) -> tuple[int, int]:
    """Counts the boxes near the threshold, and the tracks that flicker off in this frame."""
    if not (review.examination and (frame := review.examination.frame_near(time_s))):
        return 0, 0
    threshold = review.box_filter.threshold
    before, after = (
        {
            track
            for each in review.examination.frames(from_s, from_s + _FLICKER_S)
            for track in each.boxes["track"][each.boxes["score"] >= threshold].tolist()
        }
        for from_s in (time_s - _FLICKER_S, time_s)
    )
    here = frame.boxes["track"][frame.boxes["score"] >= threshold].tolist()
    scores = frame.boxes["score"]
    unsure = (scores != CARRIED) & (np.abs(scores - threshold) < _UNSURE_WITHIN)
    return int(unsure.sum()), len((before & after) - set(here))


def _reason(unsure: int, flickering: int) -> str:
    parts = [f"{n} {word}" for n, word in ((unsure, "uncertain"), (flickering, "flickering")) if n]
    return ", ".join(parts) or "unlike the rest"
