"""The verify stage, which has the verifier look at a few crops of each track.

The tracker goes by the detector's boxes alone. This stage then replaces the class and the score
of each track that it reports. What it does depends only on those tracks and on the verifier's
answers, so replaying stored ones restores it exactly.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from app.tracking.observations import Observation
from detector.verification.odds import log_odds
from detector.verification.verifier import Judgement, Verifier

_FIRST_WAIT_S = 0.5
_WAIT_GROWTH = 3.0  # so a doubtful track that lasts a minute gets five looks
_MUCH_CLEARER = 1.4
_SURE, _HOPELESS = 0.7, 0.1  # beyond these, only a much clearer view gets another look


@dataclass
class _Looks:
    """What the verifier has made of one track. Clearer views weigh more."""

    next_s: float = 0.0
    wait_s: float = _FIRST_WAIT_S
    best_clarity: float = 0.0
    weight_sum: float = 0.0
    weighted_evidence_sum: float = 0.0
    class_votes: Counter[str] = field(default_factory=Counter)

    def add(self, judgement: Judgement, clarity: float, time_s: float) -> None:
        weight = clarity**2
        self.weight_sum += weight
        self.weighted_evidence_sum += weight * float(log_odds(np.array(judgement.probability)))
        self.class_votes.update({judgement.class_name: weight * judgement.probability})
        self.best_clarity = max(self.best_clarity, clarity)
        self.next_s, self.wait_s = time_s + self.wait_s, self.wait_s * _WAIT_GROWTH


class TrackVerification:
    """Chooses which boxes the verifier looks at, and remembers its answers for each track."""

    def __init__(
        self,
        verifier: Verifier,
        lowest_score: float,
        most_looks_a_frame: int | None = None,
        vehicle_score: float | None = None,
    ) -> None:
        """A track that no answer could lift to `lowest_score` gets no look. Faint vehicles and
        bikes are many, so for those it must be able to reach `vehicle_score`."""
        self.verifier, self._most_looks = verifier, most_looks_a_frame
        self._lowest_score, self._vehicle_score = lowest_score, vehicle_score or lowest_score
        self._looks: dict[int, _Looks] = {}

    def due_boxes(self, seen: Observation, track_ids: np.ndarray, tracks: np.ndarray) -> np.ndarray:
        """Returns the rows of the frame's boxes that should be judged now. Those of tracks that
        have had no look come first, and of those the people. `tracks` are the ones in view."""
        of_people = self.verifier.families[tracks["class_id"]] == "person"
        least = np.where(of_people, self._lowest_score, self._vehicle_score)
        tracks = tracks[self.verifier.can_change(tracks["class_id"], tracks["score"], least)]
        score_of = dict(self.applied_to(tracks, tracks)[["id", "score"]].tolist())
        can_judge = self.verifier.knows[seen.found.class_ids] & ~seen.carried
        is_person = self.verifier.families[seen.found.class_ids] == "person"
        due = []
        for row in np.flatnonzero(can_judge & np.isin(track_ids, tracks["id"])).tolist():
            looks = self._looks.get(track_id := int(track_ids[row]))
            if (
                not looks
                or seen.clarities[row] > _MUCH_CLEARER * looks.best_clarity
                or (seen.time_s >= looks.next_s and _HOPELESS < score_of[track_id] < _SURE)
            ):
                due.append((bool(looks), not is_person[row], row))
        return np.array([row for *_, row in sorted(due)[: self._most_looks]], int)

    def add(
        self,
        seen: Observation,
        track_ids: np.ndarray,
        rows: np.ndarray,
        judgements: Sequence[Judgement],
    ) -> None:
        for row, judgement in zip(rows, judgements, strict=True):
            looks = self._looks.setdefault(int(track_ids[row]), _Looks())
            looks.add(judgement, float(seen.clarities[row]), seen.time_s)

    def applied_to(self, tracks: np.ndarray, in_view: np.ndarray) -> np.ndarray:
        """Returns TRACK records with the verifier's class and the calibrated score.

        A track that waits for its first look scores zero, so that it raises no alert. If it ends
        without one, as it can in Live, the verifier counts neither for nor against it.
        """
        tracks, classes = tracks.copy(), self.verifier.classes
        evidence, is_waiting = np.zeros(len(tracks)), self.verifier.knows[tracks["class_id"]]
        for row in np.flatnonzero(is_waiting):
            if looks := self._looks.get(int(tracks["id"][row])):
                tracks["class_id"][row] = classes.index(looks.class_votes.most_common(1)[0][0])
                evidence[row] = looks.weighted_evidence_sum / looks.weight_sum
                is_waiting[row] = False
        tracks["score"] = self.verifier.probabilities(tracks["class_id"], tracks["score"], evidence)
        tracks["score"][is_waiting & np.isin(tracks["id"], in_view["id"])] = 0
        return tracks

    def keep_only(self, track_ids: np.ndarray) -> None:
        """Forgets the tracks that have ended."""
        self._looks = {
            each: self._looks[each] for each in track_ids.tolist() if each in self._looks
        }
