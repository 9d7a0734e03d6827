"""Lays a flight's recordings out on one clock."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from app.flight.ingest.recordings import SPLIT_FILE_S, Recording, in_order, slow_motion
from app.flight.store.segments import Segment


def placed(recordings: Sequence[Recording]) -> list[tuple[Recording, Segment]]:
    """Each recording with its place on the flight's clock, in order.

    Files go where their clocks put them. Split files, and those with no clock, follow on. One in
    slow motion plays for longer than it took, so it is moved earlier until it fits, and the files
    after it keep their true times."""
    slow = slow_motion(recordings)
    ordered = in_order(recordings)
    first = ordered[0].started
    places: list[tuple[Recording, float]] = []
    end_s = 0.0
    for each in (each for each in ordered if each not in slow):
        start_s = end_s
        if first and each.started:
            clock_s = (each.started - first).total_seconds()
            if not places or clock_s - end_s > (0 if each.segment.still else SPLIT_FILE_S):
                start_s = clock_s
        places.append((each, start_s))
        end_s = round(start_s + each.segment.duration_s, 6)
    for each in reversed(slow):
        following = slow[each]
        _fit_before(places, each, [recording for recording, _ in places].index(following))
    origin_s = places[0][1]
    return [
        (each, msgspec.structs.replace(each.segment, start_s=round(start_s - origin_s, 6)))
        for each, start_s in places
    ]


def lay_out(recordings: Sequence[Recording]) -> list[Segment]:
    return [segment for _, segment in placed(recordings)]


def clock_at_zero(recordings: Sequence[Recording]) -> datetime | None:
    """When the flight's clock begins, by the first file that lies at its true time."""
    slow = slow_motion(recordings)
    for each, segment in placed(recordings):
        if each.started and each not in slow:
            return each.started - timedelta(seconds=segment.start_s)
    return None


def _fit_before(places: list[tuple[Recording, float]], recording: Recording, index: int) -> None:
    """Puts it in the last gap before `places[index]` that is long enough, or else first."""
    duration_s = recording.segment.duration_s
    while index:
        earlier, start_s = places[index - 1]
        if start_s + earlier.segment.duration_s <= places[index][1] - duration_s:
            break
        index -= 1
    places.insert(index, (recording, places[index][1] - duration_s))
