"""Checks whether a flight's moving objects could be followed at all, which its totals rest on."""

import itertools

import numpy as np

from app.counting.sparseness import TALLY, is_too_sparse
from app.flight.counts.traces import PageOfBoxes
from app.flight.review.review import Review
from app.registration.homography import magnification, project

SPARSE_WARNING = (
    "The frames are too far apart to follow what moves, so it cannot be counted, and the totals "
    "hold some of it several times. Film at a higher frame rate, or without speeding it up."
)
_STRETCHES, _STRETCH_FRAMES = 12, 60


def is_flight_too_sparse(review: Review) -> bool:
    """Judges by a few stretches of the video, each on the ground of its middle frame."""
    examination = review.examination
    if not examination or any(segment.still for segment in review.flight.segments):
        return False
    tallies, done_s = [np.zeros(0, TALLY)], -1.0
    for from_s in np.linspace(0, review.flight.duration_s, _STRETCHES, endpoint=False).tolist():
        if from_s <= done_s:
            continue
        if not (frames := list(itertools.islice(examination.frames(from_s), _STRETCH_FRAMES))):
            break
        page, done_s = PageOfBoxes(frames, examination.method.threshold), frames[-1].time_s
        to_middle = page.homographies_to(frames[len(frames) // 2], review.keyframe_graph)
        points = project(to_middle[page.frame_of], page.centres)
        sizes = page.sizes * magnification(to_middle[page.frame_of], page.centres)
        tallies.append(page.tallies(points, sizes, np.isfinite(points[:, 0]), singles=False))
    return is_too_sparse(np.concatenate(tallies))
