"""Adds telemetry to a flight afterwards, from a log or a card, and lays it on its clock."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import numpy as np

from app.flight.geolocation.picture_motion import picture_motion, sample_frames
from app.flight.store.flight import Flight
from app.geo.log_alignment import offset_by_track
from app.geo.pose_refinement import offset_by_motion
from app.telemetry.samples import Readings, thinned
from app.telemetry.timeline import Alignment, Source, Telemetry
from detector.errors import UserError

CLOCK_DOUBT_S = 2.0
"""Two devices' clocks, and the delay of a live link."""
_SAME_LENGTH_S = 1.5
_DAY_S = 86_400

Found = tuple[Alignment, float, float]
"""How, the offset, and the doubt about it."""


def attach_readings(
    flight: Flight,
    name: str,
    readings: Readings,
    progress: Callable[[float], None],
    *,
    offset_s: float | None = None,
    starts_s: tuple[float, float] | None = None,
) -> Source:
    """`offset_s` is the operator's, from where its video or else the clocks put it. `starts_s` is
    the flight time of the file's time zero and the doubt about that, if its pictures show it."""
    samples, zero_s = thinned(readings.samples), _zero_by_clock_s(flight, readings)
    own_s = _own_start_s(flight, name, readings)
    source = Source(name=name, is_log=readings.is_log, take_off=readings.take_off)
    found: Found = "hand", 0, 0
    if starts_s:
        samples["time_s"] += starts_s[0]
        found = "pictures", 0, starts_s[1]
    elif own_s is not None:
        samples["time_s"] += own_s
        found = "file", 0, 0
    else:
        samples = thinned(readings.with_pauses())
        samples["time_s"] += zero_s or 0
        if offset_s is None:
            found = _align(flight, source, samples, zero_s is not None, progress)
        if abs(found[1]) > _DAY_S:  # from a clock that was never set, which is no use to see
            samples["time_s"] += found[1]
            found = found[0], 0, found[2]
    if offset_s is not None:
        found = "hand", offset_s, CLOCK_DOUBT_S
    source = msgspec.structs.replace(
        source, alignment=found[0], offset_s=round(found[1], 3), doubt_s=found[2]
    )
    _check_overlap(flight, source, samples)
    with flight.repositioning() as geodata:
        for source_id, earlier in geodata.attached.items():
            if _is_same(earlier, geodata.samples(source_id), source, samples):
                geodata.remove(source_id)
        geodata.add([(source, samples)])
    return source


def set_offset(flight: Flight, source_id: int, offset_s: float) -> None:
    source = flight.geodata.sources[source_id]
    doubt_s = max(source.doubt_s, min(abs(offset_s - source.offset_s), CLOCK_DOUBT_S))
    source = msgspec.structs.replace(source, alignment="hand", offset_s=offset_s, doubt_s=doubt_s)
    _check_overlap(flight, source, flight.geodata.samples(source_id))
    with flight.repositioning() as geodata:
        geodata.amend(source_id, source)


def detach(flight: Flight, source_ids: Sequence[int]) -> None:
    with flight.repositioning() as geodata:
        for source_id in source_ids:
            geodata.remove(source_id)


def _is_same(one: Source, samples: np.ndarray, other: Source, others: np.ndarray) -> bool:
    """Every card has a DJI_0001.SRT, so the name alone proves nothing."""
    return one.name == other.name and np.array_equal(samples["lat"], others["lat"], equal_nan=True)


def _zero_by_clock_s(flight: Flight, readings: Readings) -> float | None:
    started = flight.facts.started
    if (clock_s := readings.zero_clock_s) is None:
        return None
    return clock_s - (started if readings.is_log else started.replace(tzinfo=UTC)).timestamp()


def _own_start_s(flight: Flight, name: str, readings: Readings) -> float | None:
    """For the subtitles of one of the flight's own videos, which may have been renamed."""
    if readings.is_log:
        return None
    videos = [each for each in flight.segments if not each.still]
    named = [s for s in videos if Path(s.name).stem.casefold() == Path(name).stem.casefold()]
    only = videos if len(videos) == 1 and flight.facts.clock_guessed else []
    for segment in named or only:
        if abs(segment.duration_s - readings.samples["time_s"][-1]) <= _SAME_LENGTH_S:
            return segment.start_s
    return None


def _align(
    flight: Flight,
    source: Source,
    samples: np.ndarray,
    has_clock: bool,
    progress: Callable[[float], None],
) -> Found:
    clock_known = has_clock and not flight.facts.clock_guessed
    cameras = Telemetry([part for part in flight.geodata.parts() if not part[0].is_log])
    fixes = cameras.at(cameras.times_s)
    if source.is_log and len(fixes := fixes[np.isfinite(fixes["lat"])]):
        if not (matched := offset_by_track(samples, fixes, clock_known=clock_known)):
            raise UserError(
                f"{source.name} does not follow the track of {flight.facts.name} at that time. "
                "Choose this flight's log, or correct when it began in Details."
            )
        return "track", matched[0], min(matched[1], CLOCK_DOUBT_S)
    if not has_clock:
        raise UserError(f"{source.name} has no clock to align it by. Attach its video with it.")
    if not clock_known:
        raise UserError(
            f"When {flight.facts.name} began is only a guess, so {source.name} cannot be aligned. "
            "Set it in Details first (in a command, give --offset)."
        )
    if examination := flight.shown_examination():
        frames = sample_frames(flight, examination)
        motion = picture_motion(flight, frames, examination.ground(), progress)
        viewpoints = replace(flight.viewpoints(), telemetry=Telemetry([(source, samples)]))
        if (matched := offset_by_motion(viewpoints, motion)) and matched[1] < CLOCK_DOUBT_S:
            return "pictures", *matched
    return "clock", 0, CLOCK_DOUBT_S


def _check_overlap(flight: Flight, source: Source, samples: np.ndarray) -> None:
    first_s, last_s = (samples["time_s"][[0, -1]] + source.offset_s).tolist()
    if last_s < 0 or first_s > flight.duration_s:
        began, ended = (_local(flight, each) for each in (first_s, last_s))
        raise UserError(
            f"{source.name} runs from {began:%Y-%m-%d %H:%M:%S} to {ended:%H:%M:%S}, and "
            f"{flight.facts.name} from {flight.facts.started:%Y-%m-%d %H:%M:%S} to "
            f"{flight.facts.clock(flight.duration_s):%H:%M:%S}. Choose this flight's file, or "
            "correct the offset, or when the flight began in Details."
        )


def _local(flight: Flight, time_s: float) -> datetime:
    return flight.facts.clock(min(max(time_s, -3e10), 3e10))
