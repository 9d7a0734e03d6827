"""Decodes the frames that a pass over a flight is offered."""

from collections.abc import Iterator

from app.analysis.engine import EngineFrame
from app.analysis.planning import ADAPTIVE, FirstPass, PassPlanner
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage, Shot
from app.flight.store.segments import Segment
from app.system.threads.progress import Notify
from app.video.files import SAME_TIME_S
from detector.errors import UserError


def decoded_frames(
    flight: Flight, footage: Footage, planner: PassPlanner, last: EngineFrame | None, notify: Notify
) -> Iterator[EngineFrame]:
    """Yields the frames after the last one. A first pass gets only some keyframes."""
    after_s, number = (last.time_s, last.number) if last else (-1, 0)
    for segment in flight.segments:
        if segment.end_s <= after_s + SAME_TIME_S:
            continue
        segment.locate(flight.folder)
        try:
            for shot in _shots_of(footage, segment, planner, after_s):
                if shot.time_s > after_s + SAME_TIME_S:
                    is_first_pass = isinstance(planner, FirstPass)
                    number = _estimated_number(flight, shot) if is_first_pass else number + 1
                    yield frame_of(shot, number)
        except UserError as error:  # a damaged file must not cost the rest of the flight
            segment.locate(flight.folder)  # but a card that was pulled out stops the pass
            notify(str(error))


def frame_of(shot: Shot, number: int) -> EngineFrame:
    pixels = None if shot.convert else shot.pixels
    return EngineFrame(
        shot.time_s, shot.end_s, number, shot.size, pixels, shot.segment.still, shot.convert
    )


def _shots_of(
    footage: Footage, segment: Segment, planner: PassPlanner, after_s: float
) -> Iterator[Shot]:
    if isinstance(planner, FirstPass):
        return footage.keyframes_of(segment, planner.step_s(segment.size))
    return footage.shots_of(segment, after_s, deferred=planner == ADAPTIVE)


def _estimated_number(flight: Flight, shot: Shot) -> int:
    """Estimates a frame's number from its time, where those before it were not decoded."""
    begun = [each for each in flight.segments if each.start_s <= shot.time_s]
    return 1 + sum(round((min(s.end_s, shot.time_s) - s.start_s) / s.frame_s) for s in begun)
