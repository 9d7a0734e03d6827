"""Draws a random sample of a count for the operator to check, and gives the accuracy it shows.

Sampled crossings show what was counted wrongly. They cannot show what was missed, so stretches of
time are sampled too. Each item's place in the sample is a hash of its key, which includes the
flight's id. So the sample is the same at every opening, and a correction does not reshuffle it.
"""

import hashlib
import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.crossings import Crossing
from app.flight.counts.flight_counts import FlightCounts, during
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.store.edits import AuditAnswer, CrossingCheck, StretchCheck
from app.flight.store.records import encode

SAMPLED_CROSSINGS, SAMPLED_STRETCHES = 60, 24
"""The sample of each flight. It grows by as many again whenever all have been answered."""
STRETCH_S = 10.0
_CONFIDENCE = 0.95
# A sample that happens to hold no bad stretch cannot show that misses come in clusters. So a
# stretch is never taken for more than this many independent crossings.
_MOST_TRIALS_A_STRETCH = 3


@dataclass(frozen=True)
class Stretch:
    """A stretch of time at one line, which the operator watches for crossings that were missed."""

    flight: ReviewSnapshot
    line_id: int
    line: str
    from_s: float
    to_s: float
    key: str
    counted: list[Crossing]
    circled: list[Crossing]
    """With those just before and after, as a vehicle astride the line would pass for a miss."""


@dataclass(frozen=True)
class Share:
    """A share that a sample showed, and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> str:
        low, high = math.floor(100 * self.low), math.ceil(100 * self.high - 1e-9)
        return f"95% interval {low} to {high}%"

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.interval})"


class FlightAudit:
    """One flight's sample and answers."""

    def __init__(self, counts: FlightCounts) -> None:
        self._counts, flight = counts, counts.flight
        self._lines = {i: each for i, each in flight.lines_and_zones.items() if each.is_line}
        self.population = sum(each.line_id in self._lines for each in counts.crossings)
        """How many crossings of lines the flight counts."""
        bases = {audit_basis(flight, each) for each in self._lines.values()}
        current = [each for each in flight.checks if each.basis in bases]
        self.is_outdated = bool(flight.checks and not current)
        """Whether the examination, the threshold or the lines have changed since every answer."""
        checks = current or flight.checks
        self.answers = {e.key: e.answer for e in checks if isinstance(e, CrossingCheck)}
        self.stretch_answers = {e.key: e for e in checks if isinstance(e, StretchCheck)}

    @property
    def lines_moved(self) -> list[str]:
        """The lines whose answers have all lapsed, while those of others still hold."""
        flight = self._counts.flight
        bases = {each.basis for each in flight.checks}
        return [
            line.name
            for line_id, line in self._lines.items()
            if not self.is_outdated and audit_basis(flight, line) not in bases
            if any(each.key.startswith(f"{flight.facts.id} {line_id} ") for each in flight.checks)
        ]

    @property
    def is_complete(self) -> bool:
        """Whether every crossing and stretch has an answer, so that nothing is left to sample."""
        return all(answer is not None for _, answer in (*self.crossings, *self.stretches))

    @cached_property
    def crossings(self) -> list[tuple[Crossing, AuditAnswer | None]]:
        """The sampled crossings, in the order in which to ask, each with any answer."""
        answers = {} if self.is_outdated else self.answers
        # One that the operator added was a miss, which the stretches measure.
        counted = [
            each
            for each in self._counts.crossings
            if each.line_id in self._lines and (each.change != "added" or each.key in answers)
        ]
        candidates = counted + [each for each in self._counts.removed if each.key in answers]
        size = SAMPLED_CROSSINGS * (len(answers) // SAMPLED_CROSSINGS + 1)
        sample = heapq.nsmallest(size, candidates, key=lambda each: _digest(each.key))
        return [(each, answers.get(each.key)) for each in sample]

    @cached_property
    def stretches(self) -> list[tuple[Stretch, int | None]]:
        """The sampled stretches, in the order in which to ask, each with any number missed."""
        answers = {} if self.is_outdated else self.stretch_answers
        size = SAMPLED_STRETCHES * (len(answers) // SAMPLED_STRETCHES + 1)
        result = []
        for _, key, line_id, from_s, to_s in heapq.nsmallest(size, self._all_stretches()):
            around = during(self._counts.crossings, (from_s - STRETCH_S, to_s + STRETCH_S))
            circled = [each for each in around if each.line_id == line_id]
            counted = list(during(circled, (from_s, to_s)))
            where = self._counts.flight, line_id, self._lines[line_id].name, from_s, to_s
            stretch = Stretch(*where, key, counted, circled)
            result.append((stretch, answers[key].missed if key in answers else None))
        return result

    def _all_stretches(self) -> Iterator[tuple[bytes, str, int, float, float]]:
        """Cuts all the time in which each line was watched into stretches."""
        for line_id, line in self._lines.items():
            trace = self._counts.traces.get(line.name)
            for start_s, end_s in trace.coverage.spans if trace else ():
                for from_s in np.arange(start_s, end_s, STRETCH_S).tolist():
                    key = f"{self._counts.flight.facts.id} {line_id} from {from_s:.3f}"
                    yield _digest(key), key, line_id, from_s, min(from_s + STRETCH_S, end_s)


class Audit:
    """The audit of one or several flights. Each flight weighs as much as it counted."""

    def __init__(self, flights: Sequence[FlightCounts]) -> None:
        self.flights = [FlightAudit(each) for each in flights]
        self.answers = Counter(a for each in self.flights for a in each.answers.values())
        """How many sampled crossings got each answer."""
        stretches = [a for each in self.flights for a in each.stretch_answers.values()]
        self.lines_moved = sorted({name for each in self.flights for name in each.lines_moved})
        self.flights_unchecked = sum(not (e.answers or e.stretch_answers) for e in self.flights)
        self.stretches_checked = len(stretches)
        self.missed = sum(each.missed for each in stretches)
        self.counted_in_stretches = sum(each.counted for each in stretches)

    @property
    def wrong(self) -> list[Crossing]:
        """The sampled crossings that the operator called wrong."""
        sampled = (pair for each in self.flights for pair in each.crossings)
        return [crossing for crossing, answer in sampled if answer not in (None, "right")]

    @property
    def misses(self) -> list[tuple[Stretch, int]]:
        """The stretches in which the operator saw misses, in order of time, each with how many."""
        sampled = (sorted(e.stretches, key=lambda pair: pair[0].from_s) for e in self.flights)
        return [(stretch, missed) for own in sampled for stretch, missed in own if missed]

    @property
    def precision(self) -> Share | None:
        """The share of counted crossings that are real, and have the right class and movement."""
        return self._precision(_CONFIDENCE)

    @property
    def recall(self) -> Share | None:
        """The share of crossings that were counted, out of those and the missed ones."""
        return self._recall(_CONFIDENCE)

    @property
    def accuracy(self) -> Share | None:
        """The right crossings, out of all that were counted or missed. It needs both samples."""
        confidence = math.sqrt(_CONFIDENCE)  # so that both intervals hold together 95% of the time
        right, found = self._precision(confidence), self._recall(confidence)
        if not (right and found):
            return None
        return Share(right.value * found.value, right.low * found.low, right.high * found.high)

    def sentences(self) -> list[str]:
        """Says for a report what the audit showed, and what it does not show."""
        if not (self.answers or self.stretches_checked):
            return ["No random sample was checked, so the accuracy of this count is not known."]
        result = [f"Accuracy: {self.accuracy}."] if self.accuracy else []
        if self.precision:
            right, checked = self.answers["right"], self.answers.total()
            result.append(
                f"{right} of {checked} crossings drawn at random were right: {self.precision}."
            )
        else:
            result.append("No crossings were checked, so wrong ones are not measured.")
        if self.recall:
            stretches = "stretch" if self.stretches_checked == 1 else "stretches"
            seen = self.counted_in_stretches + self.missed
            result.append(
                f"In {self.stretches_checked} random {stretches} of up to {STRETCH_S:g} s, "
                f"{self.counted_in_stretches} of {seen} crossings had been counted: {self.recall}."
            )
        else:
            result.append(
                "No stretch of time with traffic was checked, so misses are not measured."
            )
        if self.accuracy:
            result.append("The accuracy is those two shares multiplied.")
        if self.missed or self.answers.keys() - {"right"}:
            result.append("This is of the count as it was audited, before any later corrections.")
        if self.flights_unchecked:
            result.append(
                f"{self.flights_unchecked} of the {len(self.flights)} flights had no check."
            )
        if any(each.is_outdated for each in self.flights):
            result.append(
                "The checks are of an earlier examination, threshold or place of the lines."
            )
        if self.lines_moved:
            names = ", ".join(self.lines_moved)
            result.append(f"The checks of {names} are left out, as the line has moved since.")
        if self.is_complete:
            result.append(
                "Every crossing and all the time were checked, so these shares are exact for the "
                "audited count. The intervals are for other traffic like it."
            )
        return result

    @property
    def is_complete(self) -> bool:
        return all(each.is_complete for each in self.flights)

    def _precision(self, confidence: float) -> Share | None:
        groups = [
            (each.population, [(answer == "right", 1) for answer in each.answers.values()])
            for each in self.flights
        ]
        return _estimate(groups, confidence)

    def _recall(self, confidence: float) -> Share | None:
        groups = [
            (e.population, [(a.counted, a.counted + a.missed) for a in e.stretch_answers.values()])
            for e in self.flights
        ]
        return _estimate(groups, confidence)


def audit_basis(flight: ReviewSnapshot, line: LineOrZone) -> str:
    """Names what an answer about that line judges."""
    return _digest(
        encode((flight.facts.examination, flight.threshold, line.time_s, line.points))
    ).hex()


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def _estimate(
    groups: Sequence[tuple[int, Sequence[tuple[int, int]]]], confidence: float
) -> Share | None:
    """Takes each flight's weight, and the hits and trials of each of its sampled items. Returns
    Wilson's interval, for a sample made smaller by unequal weights (Kish) and by errors that come
    in clusters, as misses under one tree do."""
    rows = [
        (hits, trials, max(population, 1) / sum(count for _, count in items))
        for population, items in groups
        for hits, trials in items
        if trials
    ]
    if not rows:
        return None
    hits, trials, weights = np.array(rows, float).T
    total = weights @ trials
    share, size = weights @ hits / total, total**2 / (weights**2 @ trials)
    size = min(size, _MOST_TRIALS_A_STRETCH * len(rows))
    if (variance := ((weights * (hits - share * trials)) ** 2).sum() / total**2) > 1e-12:
        size = min(size, share * (1 - share) / variance)
    z = ndtri((1 + confidence) / 2)
    middle = share + z**2 / (2 * size)
    half = z * math.sqrt(share * (1 - share) / size + z**2 / (4 * size**2))
    low, high = np.clip(np.array([middle - half, middle + half]) / (1 + z**2 / size), 0, 1).tolist()
    return Share(float(share), low, high)
