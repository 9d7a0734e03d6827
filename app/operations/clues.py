"""Searches an examined flight for clues. It reads the footage again, but runs no model."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from app.analysis.clues.clue import ClueRequest
from app.analysis.clues.picked_colours import read_colour
from app.analysis.clues.samples import STEP_S, Sample
from app.analysis.clues.search import ClueSearch
from app.flight.ingest.thermal_hint import thumbnail_looks_thermal
from app.flight.review.overlay import shown_boxes
from app.flight.review.review import Review
from app.flight.store.clues import replace_clues
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage, Shot
from app.flight.store.pictures import crop_of
from app.flight.store.segments import Segment
from app.geo.resolution import pixels_per_metre, usual_length_m
from app.system.threads.progress import Notify, Progress
from app.video.files import SAME_TIME_S
from detector.errors import UserError
from detector.images import Picture

_FINDERS = ("rare", "hot", "black-hot", "moving")
_LEAST_VEHICLE_M = 4.0


def read_request(words: Sequence[str]) -> ClueRequest:
    """Returns the request for finders and colours that are named, with or without commas."""
    names = [name.strip().lower() for word in words for name in word.split(",") if name.strip()]
    try:
        colours = [read_colour(name) for name in names if name not in _FINDERS]
    except UserError as error:
        raise UserError(f"{error} The other finders are {', '.join(_FINDERS)}.") from None
    return ClueRequest(
        rare_colours="rare" in names,
        colours=tuple(dict.fromkeys(colours)),
        hot_spots="hot" in names or "black-hot" in names,
        black_hot="black-hot" in names,
        movers="moving" in names,
    )


def usual_request(flight: Flight) -> ClueRequest:
    """Returns what suits the footage: hot spots if it is grey or else rare colours, and movers if
    it has video."""
    is_thermal, has_video = thumbnail_looks_thermal(flight.facts.thumbnail), not flight.only_stills
    return ClueRequest(rare_colours=not is_thermal, hot_spots=is_thermal, movers=has_video)


def colour_at(pixels: Picture, x: float, y: float) -> str:
    """Returns the colour of the few pixels around a point of a picture, as `#rrggbb`."""
    patch = cv2.getRectSubPix(pixels, (3, 3), (x - 0.5, y - 0.5))
    return "#" + np.median(patch, axis=(0, 1)).astype(np.uint8).tobytes().hex()


def find_clues(
    folder: Path, request: ClueRequest | None, notify: Notify, progress: Progress
) -> int:
    """Searches a flight, by default for what suits its footage, and returns how many clues it
    found. They replace the earlier ones only when the search is whole, and verdicts are kept."""
    with Review(folder, locating=False) as review, review.flight.examination_lock():
        flight = review.flight
        request = request or usual_request(flight)
        check_examined(review)
        _check_request(flight, request)
        search = ClueSearch(request, review.keyframe_graph, crop_of)
        report = progress.begin("Looking for clues")
        with flight.footage() as footage:
            for segment in flight.segments:
                try:
                    for shot, pixels in _sampled_shots(footage, segment):
                        report(shot.time_s / flight.duration_s)
                        search.add(_sample(review, shot, pixels))
                except UserError as error:
                    segment.locate(flight.folder)  # if its card was pulled out, nothing is replaced
                    notify(f"{segment.name} was not all searched for clues. {error}")
        found = search.clues()
        replace_clues(flight, request, found)
        return len(found)


def check_examined(review: Review) -> None:
    """Raises a UserError unless the flight has the poses that a search for clues needs."""
    if not review.examination or review.is_provisional:
        name = review.flight.facts.name
        raise UserError(
            f"Examine all of {name} first. Clues need to know how its pictures overlap."
        )


def _check_request(flight: Flight, request: ClueRequest) -> None:
    if not (request.rare_colours or request.colours or request.hot_spots):
        if not request.movers:
            raise UserError("Choose at least one kind of clue to look for.")
        if flight.only_stills:
            raise UserError(f"{flight.facts.name} has only stills, and movement needs video.")
    for segment in flight.segments:
        segment.locate(flight.folder)


def _sampled_shots(footage: Footage, segment: Segment) -> Iterator[tuple[Shot, Picture]]:
    """Yields the first frame of each step of time. Every search takes the same frames, so that a
    verdict finds its clue again."""
    last_step = -1
    for shot in footage.shots_of(segment, deferred=True):
        step = math.floor((shot.time_s - segment.start_s + SAME_TIME_S) / STEP_S)
        if step > last_step:
            last_step = step
            yield shot, shot.convert() if shot.convert else shot.pixels


def _sample(review: Review, shot: Shot, pixels: Picture) -> Sample:
    pose = review.positions.camera_poses.at(np.array([shot.time_s]))
    scale_at = partial(pixels_per_metre, pose, shot.size, review.flight.geodata.ground)
    if not (frame := review.frame_near(shot.time_s)):
        return Sample(shot.time_s, pixels, shot.segment.still, scale_at=scale_at)
    boxes, _ = shown_boxes(frame, review.sightings, review.counted)
    lengths_m = np.array([usual_length_m(name) for name in review.sightings.classes])
    vehicles = boxes.xyxy[lengths_m[boxes.class_ids] >= _LEAST_VEHICLE_M]
    return Sample(shot.time_s, pixels, shot.segment.still, frame.frame_pose, scale_at, vehicles)
