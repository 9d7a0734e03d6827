"""Reduces each track to a path on steady ground, caches those, and measures speeds along them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from app.flight.counts.traces import PageOfBoxes, TraceCache
from app.flight.counts.views import View
from app.flight.review.review import Review
from app.flight.review.sightings import Sightings
from app.flight.store.flight import Facts
from app.registration.homography import magnification, project
from app.system.threads.progress import OnProgress
from app.tracking.tracks import LONG_BREAK_S
from detector.boxes import Mask

PATH_SAMPLE = np.dtype(
    [
        ("track", "i8"),
        ("time_s", "f8"),
        ("keyframe", "i4"),
        ("xy", "f4", 2),  # in that keyframe's pixels
        ("length", "f4"),  # the longer side of its box, likewise
    ]
)
"""The mean of one track's boxes over a short step of time, which evens out their jitter."""
CLASS_VOTE = np.dtype([("track", "i8"), ("class_id", "i8"), ("score", "f8")])
_REVISION = 1
_STEP_S = 0.5
_STANDING_STEP = 0.05  # in lengths
_STANDING_KEPT_EVERY = 16  # samples
_LEAST_TRAVEL = 2.0  # in lengths, for a sighting to have a path
_HIDDEN_SHARE = 0.2  # of its length; turning and perspective change that by less
_LEAP = 5.0  # in lengths
_SPEED_OVER_S, _LEAST_SPEED_OVER_S = 1.0, 0.2


@dataclass(frozen=True)
class SightingPath:
    """Where one sighting went, in order of time."""

    row: int
    times_s: np.ndarray
    pixels: np.ndarray
    """Its points in the view's frame."""
    length_px: float
    """The mean of its box's longer side there."""


@dataclass(frozen=True)
class Paths:
    """Every track's path. It holds whatever the lines, the verdicts and the threshold."""

    samples: np.ndarray = field(default_factory=lambda: np.zeros(0, PATH_SAMPLE))
    """They are in order of track, and then of time."""
    votes: np.ndarray = field(default_factory=lambda: np.zeros(0, CLASS_VOTE))
    """The summed scores of the detector's boxes, by track and class."""

    def of_track(self, track: int) -> np.ndarray:
        first, end = np.searchsorted(self._keys, [track - 0.5, track + 0.5])
        return self.samples[first:end]

    def speeds(
        self, view: View, tracks: np.ndarray, times_s: np.ndarray, facts: Facts
    ) -> np.ndarray:
        """Returns each track's speed over the second around its time, in the units of the view's
        ground for each real second. It is NaN where too little of that second was seen."""
        firsts = np.searchsorted(self._keys, tracks - 0.5)
        lasts = np.searchsorted(self._keys, tracks + 0.5) - 1
        speeds, rows = np.full(len(tracks), np.nan), np.flatnonzero(lasts > firsts)
        firsts, lasts, sampled_s = firsts[rows], lasts[rows], self.samples["time_s"]
        true_ends_s = facts.true_s(times_s[rows]) + np.array([[-0.5], [0.5]]) * _SPEED_OVER_S
        ends_s = facts.flight_s(true_ends_s).clip(sampled_s[firsts], sampled_s[lasts])
        after = np.searchsorted(self._keys, tracks[rows] + 1j * ends_s).clip(firsts + 1, lasts)
        around = self.samples[np.array([after - 1, after])]
        points = project(view.plane.to_ground, view.pixels(around)) @ (1, 1j)
        share = (ends_s - around["time_s"][0]) / np.diff(around["time_s"], axis=0)[0]
        start, stop = points[0] + share * (points[1] - points[0])
        lasted_s = np.diff(facts.true_s(ends_s), axis=0)[0]
        scales = magnification(
            view.plane.to_ground @ view.homographies(around["keyframe"]), around["xy"]
        )
        lengths = around["length"] * scales
        first, last = lengths[0] + share * (lengths[1] - lengths[0])
        # As it goes under cover or comes out, one end of its box stands, and the middle lags.
        growth = np.abs(last - first)
        lag = np.where(growth > _HIDDEN_SHARE * np.maximum(first, last), growth / 2, 0)
        speeds[rows] = (np.abs(stop - start) + lag) / np.where(
            lasted_s < _LEAST_SPEED_OVER_S, np.nan, lasted_s
        )
        return speeds

    @cached_property
    def _keys(self) -> np.ndarray:
        """Complex numbers sort by their real part first, so one search finds a track and a time."""
        return self.samples["track"] + 1j * self.samples["time_s"]


def read_paths(review: Review, progress: OnProgress = lambda share: None) -> Paths:
    """Unless they are cached, this reads every box of the flight."""
    if not review.examination:
        return Paths()
    flight = review.flight
    cache = TraceCache(flight.database, review.examination, review.sightings)
    if arrays := cache.load(subject := ("paths", _REVISION, flight.facts.retimings)):
        return Paths(**arrays)
    samples, votes = [Paths().samples], [Paths().votes]
    for frames in review.pages():
        progress(frames[0].time_s / flight.duration_s)
        page = PageOfBoxes(frames, review.examination.method.threshold)
        samples.append(_without_standing(_samples_of(page, flight.facts)))
        votes.append(_votes_of(page))
    joined = np.concatenate(samples)
    paths = Paths(joined[np.argsort(joined["track"], kind="stable")], np.concatenate(votes))
    cache.save("", subject, vars(paths))  # no line or zone has that name
    return paths


def sighting_paths(
    paths: Paths, view: View, sightings: Sightings, counted: Mask
) -> Iterator[SightingPath]:
    """Yields the path of each sighting that `counted` marks and that moved, in order of row. One
    that turns up somewhere else after a long time has a path for each part."""
    rows = sightings.rows_of_tracks(paths.samples["track"])
    samples, rows = (each[np.append(counted, False)[rows]] for each in (paths.samples, rows))
    pixels = view.pixels(samples)
    scales = magnification(view.homographies(samples["keyframe"]), samples["xy"])
    order = np.lexsort((samples["time_s"], rows))
    order = order[np.isfinite(pixels[order, 0])]
    if not len(order):
        return
    rows, times_s, pixels = rows[order], samples["time_s"][order], pixels[order]
    sizes = (samples["length"] * scales)[order]
    leaps = np.linalg.norm(np.diff(pixels, axis=0), axis=1) > _LEAP * sizes[1:]
    leaps &= np.diff(times_s) > LONG_BREAK_S
    starts = np.flatnonzero(np.r_[True, (np.diff(rows) != 0) | leaps])
    stops = np.r_[starts[1:], len(rows)]
    lengths = np.add.reduceat(sizes, starts) / (stops - starts)
    extents = np.maximum.reduceat(pixels, starts) - np.minimum.reduceat(pixels, starts)
    for index in np.flatnonzero(np.hypot(*extents.T) > _LEAST_TRAVEL * lengths).tolist():
        own = slice(starts[index], stops[index])
        yield SightingPath(int(rows[own.start]), times_s[own], pixels[own], float(lengths[index]))


def _samples_of(page: PageOfBoxes, facts: Facts) -> np.ndarray:
    """Leaves out boxes that the frame's edge cuts, since their centres move at half speed."""
    order = np.argsort(page.tracks, kind="stable")
    order = order[~page.is_cut[order] & (page.tracks[order] > 0)]
    frame_of, tracks, times_s = page.frame_of[order], page.tracks[order], page.times_s[order]
    keyframes = np.array([each.frame_pose.keyframe_id for each in page.frames])[frame_of]
    poses = np.array([each.frame_pose.pose for each in page.frames])
    middles = np.array([each.size for each in page.frames]) / 2
    points = project(poses[frame_of], page.centres[order])
    lengths = page.lengths[order] * magnification(poses, middles)[frame_of]
    steps = np.diff([tracks, facts.true_s(times_s) // _STEP_S, keyframes], prepend=np.nan)
    firsts = np.flatnonzero((steps != 0).any(axis=0))
    samples, boxes = np.zeros(len(firsts), PATH_SAMPLE), np.diff(firsts, append=len(order))
    if len(firsts):
        samples["track"], samples["keyframe"] = tracks[firsts], keyframes[firsts]
        samples["time_s"] = np.add.reduceat(times_s, firsts) / boxes
        samples["xy"] = np.add.reduceat(points, firsts) / boxes[:, None]
        samples["length"] = np.add.reduceat(lengths, firsts) / boxes
    return samples


def _without_standing(samples: np.ndarray) -> np.ndarray:
    """Thins out the samples of what stands still, which are most of a flight's."""
    moved = np.linalg.norm(np.diff(samples["xy"], axis=0), axis=1)
    changes = (moved > _STANDING_STEP * samples["length"][1:]) | (np.diff(samples["track"]) != 0)
    is_kept = np.r_[True, changes] | np.r_[changes, True]
    is_kept[::_STANDING_KEPT_EVERY] = True
    return samples[is_kept[: len(samples)]]


def _votes_of(page: PageOfBoxes) -> np.ndarray:
    pairs, groups = np.unique(page.tracks << 16 | page.class_ids, return_inverse=True)
    votes = np.zeros(len(pairs), CLASS_VOTE)
    votes["track"], votes["class_id"] = pairs >> 16, pairs & 0xFFFF
    votes["score"] = np.bincount(groups, page.scores)
    return votes
