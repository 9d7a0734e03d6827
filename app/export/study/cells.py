"""Writes a study's counts and times as cells. What was not watched is never a zero."""

from collections.abc import Iterable, Iterator

from app.counting.junctions import Approach, Junction
from app.export.report.blocks import Cell, Figure, Style, Text, Tone
from app.flight.counts.coverage import CoverageSummary
from app.flight.traffic.periods import Period
from app.flight.traffic.study import Study

MARKS = (
    "“Watched” is the share of the interval that was in view. Under 100%, in amber, the counts are "
    "of that part alone, and are not scaled up. A dash means not known, which is not zero."
)


def figure(
    value: float | None, watched: CoverageSummary, style: Style = Style.WHOLE, tone: Tone = "plain"
) -> Figure:
    """Returns a figure of one interval, which is marked if only part of that was watched."""
    if watched.is_missing:
        return Figure(None)
    return Figure(value, style, tone if watched.is_whole else "warning")


def total(value: float, watched: CoverageSummary, tone: Tone = "plain") -> Figure:
    """Returns a count over a whole study or hour, whose coverage is stated beside its table."""
    return Figure(None if watched.is_missing else value, tone=tone)


def watched_cell(watched: CoverageSummary) -> Cell:
    if watched.too_sparse:
        return Text("Too sparse", "warning")
    tone: Tone = "quiet" if watched.is_whole else "warning"
    return Figure(watched_percent(watched) / 100, Style.PERCENT, tone)


def watched_percent(watched: CoverageSummary) -> int:
    """Returns the share of the time times the share in view. Only none is 0, and only all 100."""
    if watched.is_missing or watched.is_whole:
        return 100 * watched.is_whole
    in_time = 1 if watched.stills else watched.watched_s / watched.asked_s
    return min(max(round(100 * in_time * watched.mean_share), 1), 99)


def start_cell(study: Study, period: Period) -> Figure:
    """Shows the date too if the study has several. A workbook's cell holds it in any case."""
    is_one_day = study.bins[-1].start.date() == study.whole.start.date()
    return Figure(period.start, Style.TIME if is_one_day else Style.DATE_AND_TIME)


def arm_name(approach: Approach) -> str:
    """Puts the compass side first, where it is not lost if a long name has to be cut."""
    return approach.name if approach.name == approach.side else f"{approach.side}: {approach.name}"


def exits(study: Study, junction: Junction, origin: Approach) -> list[Approach]:
    """Returns an approach's exits from its driver's left to right. It is its own last exit if any
    vehicle in the study made a U-turn."""
    arms, index = junction.approaches, junction.approaches.index(origin)
    has_u_turns = any(start == end for start, end, _ in study.whole.turn_counts)
    return [*arms[index + 1 :], *arms[: index + has_u_turns]]


def movements(study: Study, junction: Junction) -> Iterator[tuple[Approach, Approach, str]]:
    """Yields the origin, the destination and the letter of every turn."""
    for origin in junction.approaches:
        for way_out in exits(study, junction, origin):
            yield origin, way_out, junction.turn(origin.name, way_out.name)


def texts(values: Iterable[str]) -> list[Cell]:
    return [Text(each) for each in values]
