"""Sorts recordings into flights, and stores each flight with its own telemetry."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from app.flight.ingest.recordings import Recording, in_order, slow_motion
from app.flight.ingest.timeline import clock_at_zero, placed, retimings
from app.flight.store.flight import Facts, create_flight
from app.flight.store.pictures import thumbnail_of
from app.flight.store.segments import Segment
from app.telemetry.lenses import Lens
from app.telemetry.samples import Readings
from app.telemetry.timeline import Source
from app.video.files import VideoFile
from detector.errors import UserError
from detector.images import read_picture

SAME_FLIGHT_S = 300
_EARLIEST_S = 2 * 86_400  # Windows has no local time around the start of 1970, or before it


def sort_into_flights(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """Groups recordings by camera, and splits each group wherever nothing was recorded for a while.
    Slow motion of an unknown rate cannot share a clock with the next, so it is a flight apart."""
    cameras = defaultdict(list)
    for each in recordings:
        cameras[each.camera, None if each.started else each.path.parent].append(each)
    flights: list[list[Recording]] = []
    for own in map(in_order, cameras.values()):
        while slow := slow_motion(own):
            flights += [[each] for each in slow]
            own = [each for each in own if each not in slow]
        segments = [segment for _, segment in placed(own)]
        for index, recording in enumerate(own):
            paused_s = segments[index].start_s - segments[index - 1].end_s
            follows_soon = index > 0 and paused_s <= SAME_FLIGHT_S
            if not (follows_soon and _may_continue(own[index - 1], recording)):
                flights.append([])
            flights[-1].append(recording)
    return flights


def import_flight(folder: Path, recordings: Sequence[Recording]) -> None:
    """Creates a flight in `folder` from the recordings, with the telemetry that they carry."""
    first = in_order(recordings)[0]
    ended_s = first.path.stat().st_mtime
    began_s = max(round(ended_s - first.segment.duration_s), _EARLIEST_S)
    guess = datetime.fromtimestamp(began_s).astimezone()
    layout = placed(recordings)
    facts = Facts(
        name=name_for(recordings),
        started=clock_at_zero(recordings) or guess,
        clock_guessed=not all(each.started for each in recordings),
        retimings=retimings(layout),
        thumbnail=_thumbnail(recordings),
    )
    create_flight(folder, facts, [segment for _, segment in layout], _own_telemetry(layout))


def name_for(recordings: Sequence[Recording]) -> str:
    first = in_order(recordings)[0]
    stills = first.segment.still and len(recordings) > 1
    return f"{first.path.parent.name} stills" if stills else first.path.stem


def _own_telemetry(layout: Sequence[tuple[Recording, Segment]]) -> list[tuple[Source, np.ndarray]]:
    """Joins the recordings' telemetry into one source for the videos and one for the stills."""
    parts: dict[bool, list[Readings]] = defaultdict(list)
    for recording, segment in layout:
        if readings := recording.readings:
            samples = readings.samples[readings.samples["time_s"] <= segment.duration_s]
            samples["time_s"] += segment.start_s
            own = replace(readings, samples=samples, omissions=recording.omissions)
            parts[segment.still] += [own] if len(samples) else []
    sources = []
    for stills, files in parts.items():
        if files:
            name = "The stills' own tags" if stills else f"The video's own {files[0].form}"
            take_off = next((each.take_off for each in files if each.take_off), None)
            omissions = tuple(dict.fromkeys(text for each in files for text in each.omissions))
            source = Source(
                name=name,
                stills=stills,
                take_off=take_off,
                omissions=omissions,
                above_scene=any(each.above_scene for each in files),
                lenses=_lens_changes(layout) if stills else (),
            )
            sources.append((source, np.concatenate([each.samples for each in files])))
    return sources


def _lens_changes(
    layout: Sequence[tuple[Recording, Segment]],
) -> tuple[tuple[float, Lens | None], ...]:
    lenses = sorted(
        (
            (segment.start_s, each.readings.lens if each.readings else None)
            for each, segment in layout
        ),
        key=lambda timed: timed[0],
    )
    pairs = itertools.pairwise([(0.0, None), *lenses])
    return tuple(timed for (_, before), timed in pairs if timed[1] != before)


def _may_continue(before: Recording, recording: Recording) -> bool:
    """Says whether two recordings may be one flight. With no clock, their names must count up."""
    if recording.started or recording.segment.still:
        return True
    earlier, later = (re.split(r"(\d+)", each.path.stem) for each in (before, recording))
    changes = [(a, b) for a, b in itertools.zip_longest(earlier, later, fillvalue="") if a != b]
    return len(changes) == 1 and all(
        a.isdecimal() and b.isdecimal() and int(b) == int(a) + 1 for a, b in changes
    )


def _thumbnail(recordings: Sequence[Recording]) -> bytes:
    middle = recordings[len(recordings) // 2]  # the start is often the take-off
    try:
        if middle.segment.still:
            return thumbnail_of(read_picture(middle.path))
        with VideoFile(middle.path) as video:
            return thumbnail_of(video.frame_at(middle.segment.duration_s / 2).pixels)
    except UserError:  # examining will say what is wrong with it
        return b""
