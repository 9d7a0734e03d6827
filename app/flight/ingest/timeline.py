"""Lays a flight's recordings out on one clock."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from app.flight.ingest.recordings import SPLIT_FILE_S, Recording, in_order, slow_motion
from app.flight.store.segments import Segment
from app.flight.store.true_time import Retiming, to_true_s


def placed(recordings: Sequence[Recording]) -> list[tuple[Recording, Segment]]:
    """Returns each recording with its segment on the flight's clock, in order.

    Files go where their clocks put them. Split files, and those with no clock, follow the one
    before. Slow motion or a hyperlapse shifts the later files by the time that it gains or loses.
    If its rate is not known, it is moved earlier until it fits, so later files keep their times.
    """
    slow = slow_motion(recordings)
    ordered = in_order(recordings)
    first = ordered[0].started
    starts: list[tuple[Recording, float]] = []
    end_s = gained_s = 0.0
    for each in (each for each in ordered if each not in slow):
        start_s = end_s
        if first and each.started:
            clock_s = (each.started - first).total_seconds() + gained_s
            if not starts or clock_s - end_s > (0 if each.segment.still else SPLIT_FILE_S):
                start_s = clock_s
        starts.append((each, start_s))
        end_s = round(start_s + each.segment.duration_s, 6)
        gained_s += each.segment.duration_s - each.true_duration_s
    for each in reversed(slow):
        following = slow[each]
        _fit_before(starts, each, [recording for recording, _ in starts].index(following))
    origin_s = starts[0][1]
    return [
        (each, msgspec.structs.replace(each.segment, start_s=round(start_s - origin_s, 6)))
        for each, start_s in starts
    ]


def clock_at_zero(recordings: Sequence[Recording]) -> datetime | None:
    """Returns the time of day at flight time 0, from the first file that lies at its true time."""
    slow, layout = slow_motion(recordings), placed(recordings)
    for each, segment in layout:
        if each.started and each not in slow:
            return each.started - timedelta(seconds=to_true_s(retimings(layout), segment.start_s))
    return None


def retimings(layout: Sequence[tuple[Recording, Segment]]) -> tuple[Retiming, ...]:
    return tuple(
        Retiming(segment.start_s, segment.duration_s, each.rate)
        for each, segment in layout
        if each.rate != 1
    )


def _fit_before(starts: list[tuple[Recording, float]], recording: Recording, index: int) -> None:
    """Inserts a recording in the last long enough gap before `index`, or else at the start."""
    duration_s = recording.segment.duration_s
    while index:
        earlier, start_s = starts[index - 1]
        if start_s + earlier.segment.duration_s <= starts[index][1] - duration_s:
            break
        index -= 1
    starts.insert(index, (recording, starts[index][1] - duration_s))
