"""Counts how many sightings of each class are in view at each time, for the timeline's plot."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from app.flight.review.review import Review
from app.flight.store.examination import ExaminedFrame
from app.flight.store.segments import Segment
from app.flight.store.spans import Span
from app.system.threads.progress import Progress
from app.video.files import SAME_TIME_S

APPEARANCE = np.dtype([("track", "i8"), ("first_s", "f8"), ("last_s", "f8"), ("until_s", "f8")])
"""A run of consecutive examined frames in which a track has a box. The last of them is on screen
until `until_s`."""


def find_appearances(
    review: Review, progress: Callable[[float], None] = lambda share: None, from_s: float = 0
) -> np.ndarray:
    """Returns every APPEARANCE from that time on, which takes a second or two for each hour. The
    result holds whatever the verdicts and the threshold."""
    parts = [np.zeros(0, APPEARANCE)]
    before: list[ExaminedFrame] = []
    for page in review.pages(from_s):
        progress(page[0].time_s / review.flight.duration_s)
        frames = [*before, *page]
        before = frames[-1:]  # so that appearances meet across pages
        tracks = np.concatenate([frame.boxes["track"] for frame in frames]).astype(int)
        if not len(tracks):
            continue
        frame_of = np.repeat(np.arange(len(frames)), [len(frame.boxes) for frame in frames])
        order = np.argsort(tracks, kind="stable")
        tracks, frame_of = tracks[order], frame_of[order]
        breaks = (np.diff(tracks) != 0) | (np.diff(frame_of) > 1)
        first, last = np.r_[True, breaks], np.r_[breaks, True]
        times_s = np.array([frame.time_s for frame in frames])
        until_s = np.minimum(
            _shown_until(review.flight.segments, times_s), np.r_[times_s[1:] - SAME_TIME_S, np.inf]
        )
        parts.append(part := np.zeros(first.sum(), APPEARANCE))
        part["track"] = tracks[first]
        part["first_s"], part["last_s"] = times_s[frame_of[first]], times_s[frame_of[last]]
        part["until_s"] = until_s[frame_of[last]]
    return np.concatenate(parts)


def extend_appearances(folder: Path, known: np.ndarray, progress: Progress) -> np.ndarray:
    """Adds a flight's later appearances to those that are known. It is the work of a job."""
    from_s = known["last_s"].max(initial=0)
    with Review(folder, locating=False) as review:
        later = find_appearances(review, progress.begin("Counting what is in view"), from_s)
    return np.concatenate([known, later])


def most_in_view(
    review: Review, edges_s: np.ndarray, appearances: np.ndarray | None = None
) -> np.ndarray:
    """Returns classes x bins: the most sightings in any one frame between each two edges. Each
    counts once, however many of its tracks have a box there."""
    sightings = review.sightings
    if appearances is None:
        appearances = find_appearances(review)
    kept = sightings.tracks[sightings.tracks["id"] < 0]  # the operator's, which no frame holds
    rows = sightings.rows_of_tracks(np.r_[appearances["track"], kept["id"]])
    first_s, last_s = (np.r_[appearances[end], kept[end]] for end in ("first_s", "last_s"))
    counted = np.append(review.counted, False)[rows]
    counted &= is_in_span(review.flight.segments, first_s, last_s, (edges_s[0], edges_s[-1]))
    until_s = np.r_[appearances["until_s"], _shown_until(review.flight.segments, kept["last_s"])]
    rows, first_s, until_s = _merge_overlapping(rows[counted], first_s[counted], until_s[counted])
    class_ids = sightings.records["class_id"][rows]
    most = np.zeros((len(sightings.classes), len(edges_s) - 1), int)
    for class_id in np.unique(class_ids):
        own = class_ids == class_id
        starts_s, ends_s = np.sort(first_s[own]), np.sort(until_s[own])
        # The count only rises when something appears, so a bin's most is then or at its own start.
        times_s = np.concatenate([edges_s[:-1], starts_s])
        times_s = times_s[(times_s >= edges_s[0]) & (times_s < edges_s[-1])]
        alive = np.searchsorted(starts_s, times_s, "right") - np.searchsorted(ends_s, times_s)
        np.maximum.at(most[class_id], np.searchsorted(edges_s, times_s, "right") - 1, alive)
    return most


def is_in_span(
    segments: Sequence[Segment], first_s: np.ndarray, last_s: np.ndarray, span: Span
) -> np.ndarray:
    """Marks the runs of frames, given by their first and last times, that reach into a span. A span
    has the frames that start in it or, if it is too short for that, the one that is on screen."""
    within_one_frame = span[1] - 2 * SAME_TIME_S <= _shown_until(segments, last_s)
    return (first_s < span[1]) & ((last_s >= span[0]) | within_one_frame)


def _shown_until(segments: Sequence[Segment], times_s: np.ndarray) -> np.ndarray:
    """Returns the last moment at which the frame of each of those times is on screen."""
    starts_s, frames_s = np.array([(e.start_s, e.frame_s) for e in segments]).T
    shown_s = frames_s[np.searchsorted(starts_s, times_s + SAME_TIME_S, "right") - 1]
    return times_s + shown_s - SAME_TIME_S


def _merge_overlapping(
    rows: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merges each sighting's overlapping spans, and returns their rows, starts and ends."""
    by_start, by_end = np.lexsort((starts_s, rows)), np.lexsort((ends_s, rows))
    rows, starts_s, ends_s = rows[by_start], starts_s[by_start], ends_s[by_end]
    # With both in order, a stretch is over when as many have ended as have started.
    first = np.ones(len(rows), bool)
    first[1:] = (np.diff(rows) != 0) | (starts_s[1:] > ends_s[:-1])
    return rows[first], starts_s[first], ends_s[np.roll(first, -1)]
