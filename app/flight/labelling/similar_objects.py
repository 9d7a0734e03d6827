"""Finds what looks like a boxed example in a flight, among its sightings and on unboxed ground."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.flight.labelling.corrections import Corrections
from app.flight.review.anchoring import matching_boxes
from app.flight.review.review import Review, SightingRef
from app.flight.store.examination import ExaminedFrame
from app.flight.store.footage import Footage, Shot
from app.flight.store.labels import Label, as_array, as_box
from app.flight.store.pictures import crop_of
from app.flight.store.segments import MissingFootage
from app.registration.homography import move_boxes
from app.system.threads.progress import OnProgress
from detector.proposals.query_by_example import Query

MOST_OFFERS = 48
_MOST_VIDEO_FRAMES, _LEAST_STEP_S = 120, 2.0


class Offer(NamedTuple):
    """Something that looks like the example, and has no label of its class yet."""

    likeness: float
    folder: Path
    time_s: float
    xyxy: np.ndarray
    jpeg: bytes
    caption: str
    sighting: SightingRef | None = None
    """The model's sighting, if it is one."""


def find_similar(
    review: Review, query: Query, class_name: str, progress: OnProgress
) -> list[Offer]:
    """Returns the most alike first, with one view of each object that stands still. It searches
    every still and up to 120 frames of video. Without the footage it offers only sightings."""
    corrections, offers = Corrections(review), _similar_sightings(review, query, class_name)
    with review.flight.footage() as footage, suppress(MissingFootage):
        for shot in _shots(footage, review.flight.duration_s):
            progress(shot.time_s / review.flight.duration_s)
            found, boxed = query.search(shot.pixels), _boxed_already(corrections, shot, class_name)
            offers += [
                Offer(
                    float(likeness), review.flight.folder, shot.time_s, xyxy,
                    crop_of(shot.pixels, xyxy), review.flight.name_of_moment(shot.time_s),
                )
                for xyxy, likeness in zip(found.xyxy, found.scores, strict=True)
                if not matching_boxes(xyxy, boxed)
            ]  # fmt: skip
    return _distinct(review, sorted(offers, key=lambda each: -each.likeness), class_name)


def accept_offers(review: Review, offers: Sequence[Offer], class_name: str) -> None:
    """Confirms the sightings among them as that class, and draws a box around each other."""
    rows = [row for each in offers if (row := review.row_of(each.sighting)) >= 0]
    review.decide_all(list(dict.fromkeys(rows)), "confirmed", class_name)
    corrections = Corrections(review)
    for offer in (each for each in offers if not each.sighting):
        corrections.draw(offer.time_s, Label(as_box(offer.xyxy), class_name))


def _similar_sightings(review: Review, query: Query, class_name: str) -> list[Offer]:
    """Leaves out those that the operator has judged, and those that count as that class anyway."""
    sightings, likeness = review.sightings, query.likeness(review.appearances.vectors)
    is_of_class = np.array(sightings.classes, str)[sightings.records["class_id"]] == class_name
    is_open = sightings.having("unreviewed") & ~(review.counted & is_of_class)
    rows = np.flatnonzero(review.appearances.known & is_open)
    return [
        Offer(
            float(likeness[row]), review.flight.folder, view.time_s, np.array(view.xyxy),
            review.crop(row), sightings.name(row), review.ref(row),
        )
        for row in rows[np.argsort(-likeness[rows])[:MOST_OFFERS]].tolist()
        for view in [sightings.clearest_view(row)]
    ]  # fmt: skip


def _shots(footage: Footage, duration_s: float) -> Iterator[Shot]:
    for segment in footage.segments:
        yield from footage.keyframes_of(
            segment, max(duration_s / _MOST_VIDEO_FRAMES, _LEAST_STEP_S)
        )


def _boxed_already(corrections: Corrections, shot: Shot, class_name: str) -> np.ndarray:
    """Returns the frame's boxes that need no offer of their own."""
    shown = corrections.shown(shot.time_s)
    boxes = [e.label.xyxy for e in shown if e.origin != "model" or e.label.class_name == class_name]
    return as_array([*boxes, *corrections.dismissed(shot.time_s)])


def _distinct(review: Review, offers: Sequence[Offer], class_name: str) -> list[Offer]:
    """Drops each offer that lies on the same ground as a better one, or as a box of the class."""

    def is_there(
        xyxy: np.ndarray, frame: ExaminedFrame, other: ExaminedFrame | None, box: np.ndarray
    ) -> bool:
        motion = (
            review.keyframe_graph.between(other.frame_pose, frame.frame_pose) if other else None
        )
        return motion is not None and bool(matching_boxes(xyxy, move_boxes(motion, box[None])))

    drawn = (box.anchor for box in review.drawn if box.anchor.class_name == class_name)
    taken = [(review.frame_near(each.time_s), np.array(each.xyxy)) for each in drawn]
    kept: list[Offer] = []
    for offer in offers[: 8 * MOST_OFFERS]:
        frame = review.frame_near(offer.time_s)
        if not (frame and any(is_there(offer.xyxy, frame, *each) for each in taken)):
            kept.append(offer)
            taken.append((frame, offer.xyxy))
        if len(kept) == MOST_OFFERS:
            break
    return kept
