"""Decides which box continues which track.

Each pair of a track and a box gets the odds that the box is the track's object, rather than a new
one. All pairs are then weighed against each other. Lengths are in sizes of the object.

A track is young until it has predicted a box from its own velocity. Where frames are far apart,
its first step is a guess among several boxes. The flow of traffic there guides the guess, and the
next frame may overrule it.
"""

from typing import NamedTuple

import numpy as np

from app.registration.homography import centres, extent, project, sides, within
from app.tracking import kalman, likelihoods
from app.tracking.flow_field import Flow, expected_steps
from app.tracking.observations import Observation, colour_distance
from detector.boxes import points_inside

GUESS_TRUST = 0.7
"""The most trust in a velocity that has yet to predict a box."""
_NEW_OBJECTS = 1e-4  # for each square size of a frame, times the odds of missing a known one
_AT_THE_EDGE = 0.01  # the odds of a match there, where objects come and go all the time
_GATE = 4.0  # standard deviations
_LEAST_REACH = 0.6  # a box this near is a candidate, however sure the filter is
_STANDING_REACH, _HIDDEN_REACH, _MOST_REACH = 0.8, 3.0, 20.0
_STANDING_HITS = 4
_MOST_SIZE_CHANGE = np.log(2.2)
_MOST_COLOUR_CHANGE, _MOST_NEW_COLOUR_CHANGE = 1.5, 0.6
_SAME_PLACE, _SAME_STEP = 0.45, 0.1  # errors that count as none; the second is a share of the step
_DRIFT = 0.25  # sizes a second, of a box that is carried by optical flow
_CARRIED_MERIT = 0.4  # it competes for its track as a box of this score would
_WORTH_KEEPING, _UNLIKELY, _PROVEN = 0.02, 0.1, 0.9  # probabilities of a pair
_LONG_STEP = 1.5
_CROWD, _CROWD_ROUNDS, _LEAST_PEERS = 0.35, 5, 3
_PROPAGATION_ROUNDS = 8


class Matches(NamedTuple):
    """The pairs that match, as rows of the tracks and of the boxes."""

    rows: np.ndarray
    columns: np.ndarray
    trust: np.ndarray
    """The probability that each track's velocity is right, once it has taken its box."""
    is_guess: np.ndarray
    """Marks the boxes that their track's own velocity did not predict."""
    extra_hits: np.ndarray
    """It is -1 for a doubtful guess, since false boxes are everywhere and a chain of them must not
    add up. It is 1 for a long step that is sure, since such an object gets few looks."""


class _Pairs(NamedTuple):
    """The pairs that may match. Their odds are `likeness` times a density for the box's place."""

    rows: np.ndarray
    columns: np.ndarray
    steps: np.ndarray
    errors: np.ndarray
    resized: np.ndarray
    shape_gains: np.ndarray
    likeness: np.ndarray
    predicted: np.ndarray
    """The density by the track's own velocity, times the trust in that."""


class Associator:
    """Matches boxes to tracks, and learns from the matches what is usual in this footage."""

    def __init__(self) -> None:
        self._camera = np.eye(3)
        self._flow = Flow()
        self._guesses = Flow()  # the steps that young tracks may have made into the last frame
        self._size_jitter = 0.04

    def move(self, camera: np.ndarray | None) -> None:
        """Takes the camera's motion from the last frame to the next, if it is known."""
        self._camera = np.eye(3) if camera is None else camera
        self._flow = self._flow.moved(self._camera)
        self._guesses = self._guesses.moved(self._camera)

    def accelerate(self, change: np.ndarray) -> None:
        """Adds to the velocity of all that it remembers, as when the camera begins to pan."""
        self._flow = self._flow._replace(velocities=self._flow.velocities + change)
        self._guesses = self._guesses._replace(velocities=self._guesses.velocities + change)

    def note_flow(self, points: np.ndarray, velocities: np.ndarray) -> None:
        self._flow = self._flow.joined(Flow(points, velocities, np.ones(len(points)))).newest()

    def match(self, active: np.ndarray, seen: Observation) -> Matches:
        pairs = self._candidates(active, seen)
        guessed, probabilities = self._weigh(pairs, active, seen)
        odds = pairs.likeness * (pairs.predicted + guessed)
        likely = np.flatnonzero((odds > 1) & (probabilities > _UNLIKELY))
        best = likely[
            _cheapest_first(pairs.rows[likely], pairs.columns[likely], -probabilities[likely])
        ]
        rows, columns, probabilities = pairs.rows[best], pairs.columns[best], probabilities[best]
        trust, steps = active["trust"][rows], np.hypot(*pairs.steps[best].T)
        goes_on = (trust > 0) & (pairs.errors[best] < _SAME_PLACE + _SAME_STEP * steps)
        was_proven, is_guess = trust == 1, (guessed[best] > pairs.predicted[best]) & ~goes_on
        is_proven = was_proven | (~is_guess & (probabilities > _PROVEN))
        # In a platoon, a track that hops from car to car moves steadily too, but changes its shape.
        is_proven &= (steps < _LONG_STEP) | (pairs.shape_gains[best] > 0)
        self._learn_jitter(pairs.resized[best[was_proven & ~seen.carried[columns]]])
        is_sure = probabilities > _PROVEN
        extra_hits = np.select(
            [is_sure & (steps > _LONG_STEP), ~is_sure & is_guess & (trust > 0)], [1, -1]
        )
        trust = np.where(is_proven, 1, GUESS_TRUST * probabilities)
        return Matches(rows, columns, trust, is_guess, extra_hits)

    def _candidates(self, active: np.ndarray, seen: Observation) -> _Pairs:
        size = extent(active["sides"])
        variance = active["variance"][:, 0] + kalman.noise(active["sides"])
        variance += (_DRIFT * size * (active["placed_s"] - active["track"]["last_s"])) ** 2
        # One that drives out of the picture must not turn into one that drives in beside it.
        leaving = ~within(active["centre"], seen.size)
        reach = self._reach(active, np.sqrt(variance), leaving, seen.time_s)
        rows, columns = _within_reach(active, reach, seen)

        tracks, xyxy, cut = active.take(rows), seen.found.xyxy[columns], seen.cut[columns]
        shift = kalman.shift_to(tracks, xyxy, cut)
        error = np.hypot(*shift.T) / size[rows]
        steps = (shift + tracks["centre"] - tracks["origin"]) / size[rows, None]
        resized = likelihoods.size_changes(tracks, xyxy, cut)
        recoloured = colour_distance(tracks["colour"], seen.colours[columns])
        tolerance = np.where(tracks["hits"] < 3, _MOST_NEW_COLOUR_CHANGE, _MOST_COLOUR_CHANGE)
        possible = (recoloured < tolerance) | (error < _SAME_PLACE)
        possible &= error * size[rows] < reach[rows]
        possible &= np.add(*np.fmax(resized, 0).T) / 2 < _MOST_SIZE_CHANGE

        shape = likelihoods.shape_gains(tracks, resized, np.hypot(*steps.T), self._size_jitter)
        gains = shape + likelihoods.class_gains(tracks, seen.found.class_ids[columns])
        # In the same place, another colour is more likely a shadow than another object.
        gains -= 3 * np.where(error < _SAME_PLACE, recoloured.clip(max=1), recoloured) ** 2
        gains += likelihoods.score_gains(tracks, seen.found.scores[columns])
        chances = likelihoods.chance_of_a_box(active)[rows] * _merits(seen)[columns]
        # What stands is still there when the camera swings back.
        may_move = ~_stands(active, seen.time_s)[rows]
        edges = (leaving[rows].astype(int) + self._is_arriving(seen)[columns]) * may_move
        likeness = np.exp(gains) * chances * _AT_THE_EDGE**edges / _NEW_OBJECTS
        predicted = likelihoods.predicted_density(tracks, variance[rows], error, resized)
        predicted *= error < np.maximum(_GATE * np.sqrt(variance) / size, _LEAST_REACH)[rows]
        pairs = _Pairs(
            rows, columns, steps, error, resized, shape, likeness, tracks["trust"] * predicted
        )
        return _Pairs(*(each[possible] for each in pairs))

    def _is_arriving(self, seen: Observation) -> np.ndarray:
        """Marks the boxes that the frame's edge cuts, or whose ground has just come into view."""
        before = project(np.linalg.inv(self._camera), centres(seen.found.xyxy))
        return ~within(before, seen.size) | seen.cut.any(axis=1)

    def _reach(
        self, active: np.ndarray, deviation: np.ndarray, leaving: np.ndarray, time_s: float
    ) -> np.ndarray:
        """Returns how many pixels from its prediction each track looks for its box."""
        size = extent(active["sides"])
        is_clear = likelihoods.is_clear(active)
        limit = np.where(is_clear & (active["misses"] < 2), _MOST_REACH, _HIDDEN_REACH)
        # Standing objects are hidden far more often than they leap.
        hidden = (active["misses"] > 0) & _stands(active, time_s)
        limit[hidden | leaving] = _STANDING_REACH
        reach = np.clip(_GATE * deviation, _LEAST_REACH * size, limit * size)

        # An object that is coming into the picture is larger than its box.
        size = np.where(active["cut"].any(axis=1), active["sides"].max(axis=1), size)
        speed = np.maximum(likelihoods.TOP_SPEED * active["pace"], self._flow.top_speed() / size)
        step = (speed * (time_s - active["placed_s"])).clip(likelihoods.YOUNG_REACH, _MOST_REACH)
        return np.where(is_clear & (active["trust"] < 1), step * size, reach)

    def _weigh(
        self, pairs: _Pairs, active: np.ndarray, seen: Observation
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the density of each pair's step if its track's velocity is wrong, and each pair's
        probability. Keeps the likely steps of young tracks for the next frame."""
        is_young, is_clear = active["trust"] < 1, likelihoods.is_clear(active)
        young = np.flatnonzero(is_young[pairs.rows])
        rows, columns, steps = pairs.rows[young], pairs.columns[young], pairs.steps[young]
        tracks, waited_s = active.take(rows), seen.time_s - active["placed_s"]
        velocities = steps * (extent(tracks["sides"]) / waited_s[rows])[:, None]
        lengths, is_guided = np.hypot(*steps.T), is_clear[rows]
        anywhere = likelihoods.first_step_density(tracks, lengths, waited_s[rows])

        standing = active["centre"][~is_young & kalman.is_standing(active, seen.time_s)]
        known = self._flow.joined(self._guesses)
        known = known.joined(Flow(standing, np.zeros_like(standing), np.ones(len(standing))))
        peers, owners, guessed = Flow(), rows[:0], np.zeros(len(pairs.rows))
        # Where most are young, as in the first frames, they learn the flow from each other.
        is_crowd = np.count_nonzero(is_young & is_clear) > _CROWD * np.count_nonzero(is_clear)
        for _ in range(_CROWD_ROUNDS if is_crowd else 1):
            by_flow, belief = expected_steps(
                peers.joined(known), owners, active, waited_s, rows[is_guided], steps[is_guided]
            )
            guessed[young] = anywhere
            guessed[young[is_guided]] = belief * by_flow + (1 - belief) * anywhere[is_guided]
            guessed[young] *= 1 - tracks["trust"]
            odds = pairs.likeness * (pairs.predicted + guessed)
            probabilities = _pair_probabilities(pairs.rows, pairs.columns, odds)
            weights = probabilities[young] * _merits(seen)[columns]
            likely = (weights > _WORTH_KEEPING) & is_guided
            peers = Flow(tracks["origin"][likely], velocities[likely], weights[likely])
            owners = rows[likely]
            if weights[likely & (lengths > _SAME_PLACE)].sum() < _LEAST_PEERS:
                break
        self._guesses = peers._replace(centres=centres(seen.found.xyxy[columns[likely]]))
        return guessed, probabilities

    def _learn_jitter(self, resized: np.ndarray) -> None:
        changes = resized[np.isfinite(resized)].clip(max=likelihoods.SIZE_NOISE)
        self._size_jitter += (changes - self._size_jitter).sum() / (len(changes) + 200)


def _stands(active: np.ndarray, time_s: float) -> np.ndarray:
    return kalman.is_standing(active, time_s) & (active["hits"] > _STANDING_HITS)


def _merits(seen: Observation) -> np.ndarray:
    return np.where(seen.carried, _CARRIED_MERIT, seen.found.scores)


def _within_reach(
    active: np.ndarray, reach: np.ndarray, seen: Observation
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the pairs that may match, without comparing all with all. Only a box that the
    frame's edge cuts can be further from its track than its centre says."""
    middles, is_cut = centres(seen.found.xyxy), seen.cut.any(axis=1)
    whole, cut = np.flatnonzero(~is_cut), np.flatnonzero(is_cut)
    windows = np.hstack([active["centre"] - reach[:, None], active["centre"] + reach[:, None]])
    rows, inside = points_inside(windows, middles[whole])
    near = np.ones((len(active), len(cut)), bool)
    for axis, lengths in enumerate(sides(seen.found.xyxy[cut]).T):
        apart = np.abs(active["centre"][:, axis, None] - middles[cut, axis])
        near &= apart < (reach + active["sides"][:, axis])[:, None] + lengths
    cut_rows, beside = np.nonzero(near)
    return np.concatenate([rows, cut_rows]), np.concatenate([whole[inside], cut[beside]])


def _pair_probabilities(rows: np.ndarray, columns: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Returns the probability of each pair, given that no row or column is used twice, by loopy
    belief propagation. Its odds are against leaving both its row and its column unmatched."""
    bids = odds
    for _ in range(_PROPAGATION_ROUNDS):
        claims = odds / (1 + np.bincount(rows, bids)[rows] - bids)
        bids = odds / (1 + np.bincount(columns, claims)[columns] - claims)
    return bids / (1 + np.bincount(rows, bids)[rows])


def greedy_match(
    rows: np.ndarray, columns: np.ndarray, cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Matches greedily: takes the cheapest pairs first, using each row and each column once."""
    chosen = _cheapest_first(rows, columns, cost)
    return rows[chosen], columns[chosen]


def _cheapest_first(rows: np.ndarray, columns: np.ndarray, cost: np.ndarray) -> np.ndarray:
    order = np.argsort(cost, kind="stable")
    chosen: dict[int, int] = {}
    taken = set()
    for pair, row, column in np.column_stack([order, rows[order], columns[order]]).tolist():
        if row not in chosen and column not in taken:
            chosen[row] = pair
            taken.add(column)
    return np.array(list(chosen.values()), int)
