"""Detects people in the frames that an examination did not search, so that they can be blurred.

Nothing is stored, so an export never changes a flight's counts.
"""

import itertools
import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.analysis.engine import EngineFrame
from app.analysis.pass_planning import PassPlanning
from app.analysis.planning import EVERY_FRAME, SKIP, Sampling
from app.flight.ingest.detection_sources import DetectionSource, model_detections
from app.flight.ingest.pass_frames import frame_of
from app.flight.review.review import Review
from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage, Shot
from app.flight.store.method import Method
from app.flight.store.spans import Span, intersect, subtract
from app.home.model_library import find_model, locate_model
from app.system.threads.pipelining import overlapped
from app.system.threads.progress import OnProgress
from app.video.files import SAME_TIME_S
from detector.errors import UserError
from detector.labels.synonyms import usual_name


def is_person(class_name: str) -> bool:
    return usual_name(class_name) == "person"


def check_finds_people(method: Method) -> None:
    if not any(map(is_person, method.classes)):
        raise UserError(
            f"{method.name} does not find people, so they cannot be blurred. "
            "Examine the flight with a model that does."
        )


def least_person_score(method: Method, operators_threshold: float) -> float:
    """Returns the score from which a person's box is hidden. Lower still, and false boxes would
    cover much of the picture."""
    return min(method.threshold, operators_threshold) / 2


def may_miss_people(review: Review) -> bool:
    """Returns whether the examination did less than search every frame at the full scale."""
    if not (examination := review.examination):
        return False
    return examination.method.live or examination.passes()[-1] != EVERY_FRAME


def find_missed_people(
    review: Review, shown: Sequence[Span], margin_s: float, progress: OnProgress
) -> dict[float, np.ndarray]:
    """Returns the people's boxes in each frame within a margin of those spans, by its time. It
    leaves out a stretch whose frames were all searched, and so may need no model."""
    examination, recorded = review.examination, review.flight.recorded
    if not (examination and may_miss_people(review)):
        return {}
    widened = sorted((from_s - margin_s, to_s + margin_s) for from_s, to_s in shown)
    spans = intersect(recorded, widened)
    spans = [each for each in spans if not _is_searched(review.flight, examination, each)]
    if not spans:
        return {}
    progress(0)
    own = examination.method
    source = model_detections(_model_for(own), "auto", own.lowest_score, lambda notice: None)
    check_finds_people(source.method)
    people = np.array(list(map(is_person, source.method.classes)))
    least_score = least_person_score(source.method, review.box_filter.threshold)
    whole_s, done_s = sum(to_s - from_s for from_s, to_s in spans), 0.0
    boxes = {}
    with (
        review.flight.footage() as footage,
        closing(_searched_frames(review.flight, _shots_in(footage, spans), source)) as frames,
    ):
        for frame in frames:
            found = frame.found[frame.found.scores >= least_score]
            boxes[frame.time_s] = found.xyxy[people[found.class_ids]]
            done_s += frame.end_s - frame.time_s
            progress(min(done_s / whole_s, 1))
    return boxes


def _is_searched(flight: Flight, examination: Examination, span: Span) -> bool:
    """Only a pass over every frame of a range of video counts. For speed, Live and the default
    planner search some frames at a smaller scale, and stills closely only in part."""
    passes = [each for each in examination.passes() if isinstance(each, Sampling)]
    ranges = sorted((each.from_s, each.to_s or math.inf) for each in passes)
    if examination.method.live or subtract([span], ranges):
        return False
    frames = examination.frames(span[0] - examination.bridge_s, span[1])
    searched = [
        (frame.time_s, frame.end_s)
        for frame in frames
        if frame.scale != SKIP and not flight.segment_at(frame.time_s).still
    ]
    return not subtract([span], searched)


def _model_for(method: Method) -> Path:
    """After Live it is the model in use, which is the one that would examine the flight."""
    if method.live:
        return find_model()
    if path := locate_model(method.name, method.path):
        return path
    raise UserError(
        f"Blurring looks for people in every frame, and needs {method.name}, which examined this "
        "flight but is no longer there. Add that model again, or examine the flight with another."
    )


def _shots_in(footage: Footage, spans: Sequence[Span]) -> Iterator[Shot]:
    """Yields each frame that is on screen during any of the spans, once."""
    last_s = -math.inf
    for from_s, to_s in spans:
        for segment in footage.segments:
            if segment.start_s < to_s - SAME_TIME_S and segment.end_s > from_s + SAME_TIME_S:
                for shot in footage.shots_of(segment, from_s):
                    if shot.time_s > last_s:
                        last_s = shot.time_s
                        yield shot
                    if shot.end_s >= to_s - SAME_TIME_S:
                        break


def _searched_frames(
    flight: Flight, shots: Iterator[Shot], source: DetectionSource
) -> Generator[EngineFrame]:
    """Detects in each frame, at the scale that examining every frame would choose."""
    method = source.method
    planning = PassPlanning(
        EVERY_FRAME,
        method.classes,
        bool(method.calibration),
        flight.duration_s,
        flight.camera_poses(),
        flight.geodata.ground,
    )

    def plan(frame: EngineFrame) -> EngineFrame:
        scale = planning.scale_for(planning.with_ground_scale(frame))
        planning.note_planned(frame, scale)
        return replace(frame, scale=scale)

    def detect(frame: EngineFrame) -> EngineFrame:
        assert frame.pixels is not None
        found = source.find(frame.pixels, frame.number, method.lowest_score, frame.scale)
        return replace(frame, found=found)

    planned = map(plan, map(frame_of, shots, itertools.count(1)))
    with closing(overlapped(planned, detect, source.workers, source.workers + 2)) as frames:
        for frame in frames:
            planning.note_found(frame)
            yield frame
