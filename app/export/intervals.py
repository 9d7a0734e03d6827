"""Splits line and zone counts by interval of the clock, and adds them up by name across flights.

What is present in a zone is not added up like that. Flights of one day count the objects in their
overlap once, and flights of different days each have their own total.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from app.counting.lines_and_zones import PRESENT
from app.export.request import Request
from app.flight.counts.counts import (
    Category,
    Occurrence,
    categories_of,
    count_within,
    find_occurrences,
    trace_lines_and_zones,
)
from app.flight.counts.coverage import CoverageSummary
from app.flight.counts.shared_footage import check_watched_once
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.review.review import Review
from app.flight.sites.stock import StockTaker, day_of
from app.flight.store.spans import Span
from app.flight.traffic.periods import clock_intervals
from app.system.threads.progress import OnProgress


@dataclass(frozen=True)
class Count:
    """A count, how well its line or zone was watched, and the flights that it is from."""

    count: int
    watched: CoverageSummary
    flights: tuple[str, ...]

    @property
    def figure(self) -> int | None:
        """The number to show. It is None, rather than 0, if the line or zone was never watched,
        and also if the footage is too sparse to count."""
        if self.watched.too_sparse:
            return None
        return self.count if self.count or self.watched.watched_s else None


@dataclass(frozen=True)
class IntervalCount(Count):
    """One category's count in one interval."""

    category: Category
    start: datetime
    end: datetime
    total: Count
    """The count over all intervals. It is not their sum, as an object can be present in several."""
    total_day: date | None = None
    """The one day that `total` is of, if it is of presence and the flights are of several days."""


@dataclass
class _Period:
    """What the flights gave for one interval, for one day, or for the whole export."""

    length_s: float = 0
    counts: Counter[Category] = field(default_factory=Counter)
    watched: dict[str, list[tuple[str, CoverageSummary]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """For each line or zone, the flights that have it and how well each of them watched it."""
    parts: list[tuple[Review, Sequence[Occurrence], Span]] = field(default_factory=list)
    seen_shares: dict[str, float] = field(default_factory=dict)
    """For each zone that several of the flights watched, the part of it that they saw together."""

    def count_overlap_once(self, taker: StockTaker) -> None:
        """Takes back what stood in a zone and was counted by two flights of one day."""
        for zone in {each.name for each in self.counts if each.direction == PRESENT}:
            shares = [each.seen_share for _, each in self.watched[zone] if each.watched_s]
            if len(shares) < 2:
                continue
            reviews = [review for review, _, _ in self.parts]
            stock = taker.stock(day_of(reviews[0]), zone, among=reviews)
            self.seen_shares[zone] = min(stock.seen_share, sum(shares))
            for review, occurrences, window in self.parts:
                rows = {each.row for each in stock.repeats if each.folder == review.flight.folder}
                repeats = [e for e in occurrences if e.row in rows and e.category.name == zone]
                self.counts -= count_within(repeats, window)

    def count(self, category: Category) -> Count:
        own, number = self.watched[category.name], self.counts[category]
        watched = CoverageSummary.combined([part for _, part in own], self.length_s)
        if category.direction == PRESENT and category.name in self.seen_shares:
            watched = replace(watched, seen_share=self.seen_shares[category.name])
        flights = [name for name, part in own if part.watched_s] or [name for name, _ in own]
        return Count(number, watched, tuple(flights))


def count_by_interval(
    reviews: Sequence[Review], request: Request, progress: OnProgress
) -> list[IntervalCount]:
    """Returns a row for each category in each interval that was watched, even if nothing passed. A
    line or zone that was not watched at all has rows without a number, so that it is not lost."""
    length = timedelta(minutes=request.interval_min)
    traced = [(review, trace_lines_and_zones(review, progress)) for review in reviews]
    check_watched_once([(review.flight, traces) for review, traces in traced])
    whole, days = _Period(), defaultdict[date, _Period](_Period)
    intervals: dict[datetime, _Period] = defaultdict(lambda: _Period(length.total_seconds()))
    for review, traces in traced:
        facts = review.flight.facts
        occurrences = find_occurrences(ReviewSnapshot.of(review), traces)
        span = request.from_s, min(request.to_s, review.flight.duration_s)
        day = days[day_of(review)]
        for period in (whole, day):
            period.length_s += facts.true_s(span[1]) - facts.true_s(span[0])
        parts = [
            (intervals[start], window) for start, window in clock_intervals(facts, span, length)
        ]
        for period, window in [(whole, span), (day, span), *parts]:
            period.parts.append((review, occurrences, window))
            watched = {
                each.line_or_zone.name: each.coverage.within(window, facts.retimings)
                for each in traces
            }
            for name, part in watched.items():
                period.watched[name].append((facts.name, part))
            for category, number in count_within(occurrences, window).items():
                # A car that is there before and after was not seen while the drone was away.
                if category.direction != PRESENT or watched[category.name].watched_s:
                    period.counts[category] += number
    taker = StockTaker(traced, progress)
    for period in (*days.values(), *intervals.values()):
        period.count_overlap_once(taker)
    counted = {category[:3] for category in whole.counts}
    shapes = [each.line_or_zone for _, traces in traced for each in traces]
    empty = [each for shape in shapes for each in categories_of(shape) if each[:3] not in counted]
    rows = []
    for category in sorted({*whole.counts, *empty}):
        for start in sorted(intervals):
            own, own_day = intervals[start].count(category), day_of(intervals[start].parts[0][0])
            total_day = own_day if category.direction == PRESENT and len(days) > 1 else None
            total = (days[own_day] if category.direction == PRESENT else whole).count(category)
            is_unwatched = not (total.count or total.watched.watched_s)
            if own.count or own.watched.watched_s or (is_unwatched and own.flights):
                rest = category, start, start + length, total, total_day
                rows.append(IntervalCount(own.count, own.watched, own.flights, *rest))
    return rows
