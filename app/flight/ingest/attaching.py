"""Adds telemetry from a log or a card to an existing flight, and aligns it in time."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import msgspec
import numpy as np

from app.flight.geolocation.picture_motion import picture_motion, sample_frames
from app.flight.store.flight import Flight
from app.flight.store.true_time import Retiming
from app.geo.log_alignment import offset_by_track
from app.geo.pose_refinement import offset_by_motion
from app.system.threads.progress import OnProgress
from app.telemetry.samples import Readings, thinned
from app.telemetry.timeline import Alignment, Source, Telemetry
from detector.errors import UserError

CLOCK_UNCERTAINTY_S = 2.0
"""This allows for two devices' clocks disagreeing, and for the delay of a live link."""
_SAME_LENGTH_S = 1.5
_DAY_S = 86_400


def attach_readings(
    flight: Flight,
    name: str,
    readings: Readings,
    progress: OnProgress,
    *,
    offset_s: float | None = None,
    match: tuple[float, float] | None = None,
) -> Source:
    """Aligns a file's readings with the flight and stores them. `offset_s` is the operator's own
    correction. If the file's video was found in the flight's pictures, `match` holds the flight
    time at which it starts, and the uncertainty of that."""
    samples, zero_s = thinned(readings.samples), _zero_by_clock_s(flight, readings)
    own_s = _own_start_s(flight, name, readings)
    source = Source(
        name=name,
        is_log=readings.is_log,
        take_off=readings.take_off,
        omissions=readings.omissions,
        above_scene=readings.above_scene,
    )
    if match:
        start_s, uncertainty_s = match
        samples["time_s"] += start_s
        source = _aligned(source, "pictures", 0, uncertainty_s)
    elif own_s is not None:
        samples["time_s"] += own_s
        source = _aligned(source, "file", 0, 0)
    else:
        samples = thinned(readings.with_pauses())
        if zero_s is not None:
            passed_s = samples["time_s"] * readings.rate + zero_s
            samples["time_s"] = flight.facts.flight_s(passed_s)
        if offset_s is None:
            source = _align(flight, source, samples, zero_s is not None, progress)
        if abs(source.offset_s) > _DAY_S:  # from a clock that was never set, which is no use to see
            samples["time_s"] += source.offset_s
            source = msgspec.structs.replace(source, offset_s=0)
    if offset_s is not None:
        source = _aligned(source, "hand", offset_s, CLOCK_UNCERTAINTY_S)
    source = msgspec.structs.replace(source, offset_s=round(source.offset_s, 3))
    _check_overlap(flight, source, samples)
    facts = {}
    if own_s is not None and readings.rate != 1 and len(flight.segments) == 1:
        facts["retimings"] = (Retiming(own_s, flight.segments[0].duration_s, readings.rate),)
    with flight.repositioning(**facts) as geodata:
        for source_id, earlier in geodata.attached.items():
            if _is_same(earlier, geodata.samples(source_id), source, samples):
                geodata.remove(source_id)
        geodata.add([(source, samples)])
    return source


def set_offset(flight: Flight, source_id: int, offset_s: float) -> None:
    """Sets the time offset of an attached source by hand, and so changes the positions."""
    source = flight.geodata.sources[source_id]
    shift_s = abs(offset_s - source.offset_s)
    uncertainty_s = max(source.doubt_s, min(shift_s, CLOCK_UNCERTAINTY_S))
    source = _aligned(source, "hand", offset_s, uncertainty_s)
    _check_overlap(flight, source, flight.geodata.samples(source_id))
    with flight.repositioning() as geodata:
        geodata.amend(source_id, source)


def detach(flight: Flight, source_ids: Sequence[int]) -> None:
    with flight.repositioning() as geodata:
        for source_id in source_ids:
            geodata.remove(source_id)


def _aligned(source: Source, how: Alignment, offset_s: float, uncertainty_s: float) -> Source:
    return msgspec.structs.replace(source, alignment=how, offset_s=offset_s, doubt_s=uncertainty_s)


def _is_same(one: Source, samples: np.ndarray, other: Source, others: np.ndarray) -> bool:
    """Says whether two sources are one file. A name is no proof: every card has a DJI_0001.SRT."""
    return one.name == other.name and np.array_equal(samples["lat"], others["lat"], equal_nan=True)


def _zero_by_clock_s(flight: Flight, readings: Readings) -> float | None:
    started = flight.facts.started
    if (clock_s := readings.zero_clock_s) is None:
        return None
    return clock_s - (started if readings.is_log else started.replace(tzinfo=UTC)).timestamp()


def _own_start_s(flight: Flight, name: str, readings: Readings) -> float | None:
    """Returns when a video starts in the flight, if these are its subtitles, even if renamed."""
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
    progress: OnProgress,
) -> Source:
    """Finds the source's offset: by the flight's GPS track, by camera motion, or by the clocks."""
    clock_known = has_clock and not flight.facts.clock_guessed
    cameras = Telemetry([part for part in flight.geodata.parts() if not part[0].is_log])
    fixes = cameras.at(cameras.times_s)
    if source.is_log and len(fixes := fixes[np.isfinite(fixes["lat"])]):
        if not (matched := offset_by_track(samples, fixes, clock_known=clock_known)):
            raise UserError(
                f"{source.name} does not follow the track of {flight.facts.name} at that time. "
                "Choose this flight's log, or correct when it began in Details."
            )
        return _aligned(source, "track", matched[0], min(matched[1], CLOCK_UNCERTAINTY_S))
    if not has_clock:
        raise UserError(f"{source.name} has no clock to align it by. Attach its video with it.")
    if not clock_known:
        raise UserError(
            f"When {flight.facts.name} began is only a guess, so {source.name} cannot be aligned. "
            "Set it in Details first.",
            command_hint="Or give --offset.",
        )
    if examination := flight.shown_examination():
        frames = sample_frames(flight, examination)
        progress(0.5)
        motion = picture_motion(flight, frames, examination.keyframe_graph())
        camera_poses = replace(flight.camera_poses(), telemetry=Telemetry([(source, samples)]))
        if (matched := offset_by_motion(camera_poses, motion)) and matched[1] < CLOCK_UNCERTAINTY_S:
            return _aligned(source, "pictures", *matched)
    return _aligned(source, "clock", 0, CLOCK_UNCERTAINTY_S)


def _check_overlap(flight: Flight, source: Source, samples: np.ndarray) -> None:
    first_s, last_s = (samples["time_s"][[0, -1]] + source.offset_s).tolist()
    if last_s < 0 or first_s > flight.duration_s:
        # A damaged clock can lie beyond the years that a datetime holds.
        began, ended = map(flight.facts.clock, np.clip([first_s, last_s], -3e10, 3e10))
        raise UserError(
            f"{source.name} runs from {began:%Y-%m-%d %H:%M:%S} to {ended:%H:%M:%S}, and "
            f"{flight.facts.name} from {flight.facts.started:%Y-%m-%d %H:%M:%S} to "
            f"{flight.facts.clock(flight.duration_s):%H:%M:%S}. Choose this flight's file, or "
            "correct the offset, or when the flight began in Details."
        )
