"""The follow stage, which finds the known objects again in a frame that is not searched.

Optical flow carries each box on from the last frame. Those that are new, moving or lost are also
looked for by the detector, in a small window each. That keeps flow from drifting off a runner, and
settles within a moment whether a new box was a fluke, for a fiftieth of the cost of a search.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from app.analysis.mosaics import Mosaic
from app.registration.homography import centres, extent, sides, within
from app.registration.optical_flow import forward_backward_flow
from app.tracking.association import greedy_match
from app.tracking.observations import CARRIED, EXPECTED
from detector.boxes import Detections, clipped, ious
from detector.images import Picture

_FLOW_CELL_PX, _FLOW_OBJECT_PX, _FLOW_WINDOW_PX = 48, 14, 13
_MOST_FLOWED = 200
_CLEAR_SCORE = 0.4  # a fainter thing that stands still is moved with the ground, without flow
_WINDOW_CELL_PX, _WINDOW_OBJECT_PX = 64, 32
_MOST_WINDOW_SCALE = 1.5
_WINDOWS_A_SECOND, _LEAST_WINDOWS, _MOST_WINDOWS = 60, 4, 24
# A fainter track is not worth a window, while it is new and after that.
_LEAST_NEW_SCORE, _LEAST_SCORE = 0.29, 0.34
_URGENT_SCORE = 0.47
_LEAST_SEEN_PX = 20  # a search may well miss anything smaller
_YOUNG_S = 0.7  # the tracker believes a track only after about this long
_LOST_S = 1.3
_MOST_LOST_LOOKS = 6
_MISSED_S, _FRESH_S = 4.5, 0.5  # a standing object outlives one search that misses it
# How much a second without a look matters, for each kind of track.
_LOST_NEED, _YOUNG_NEED, _MOVING_NEED = 2.0, 4.0, 2.0
_REACH = 0.7  # sizes
_MOST_SIZE_CHANGE = math.log(1.8)
_OTHER_CLASS_COST = 0.5
_SAME_OBJECT_IOU = 0.2

FindInMosaic = Callable[[Picture], Detections]
"""Runs the detector on a small picture as it is."""


class Seen(NamedTuple):
    time_s: float
    pixels: Picture
    found: Detections


def followed_boxes(
    last: Seen, time_s: float, pixels: Picture, expected: np.ndarray, find: FindInMosaic
) -> Detections:
    """Returns a box for each of the tracker's EXPECTED objects that is still there."""
    tracks, flowed = _moved_by_flow(last, pixels, expected)
    needs = _needs(tracks, flowed, time_s)
    # A clear newcomer gets its look at once, as it may soon be gone.
    is_urgent = ~tracks["sure"] & (tracks["mean_score"] >= _URGENT_SCORE) & (needs > 0)
    needs[is_urgent] = np.inf
    count = _WINDOWS_A_SECOND * (time_s - last.time_s) + np.count_nonzero(is_urgent)
    count = np.clip(count, _LEAST_WINDOWS, _MOST_WINDOWS)
    looked = np.argsort(-needs, kind="stable")[: min(round(count), np.count_nonzero(needs))]
    found, owners = _found_in_windows(pixels, tracks, looked, find)
    is_carried = (tracks["box"] >= 0) & (flowed | (time_s - tracks["last_s"] < _LOST_S))
    is_carried[looked] &= flowed[looked] & tracks["sure"][looked]
    is_carried[owners] = False
    return Detections.join([found, _carried(tracks[is_carried], pixels)])


def with_missed_boxes(
    last: Seen,
    time_s: float,
    pixels: Picture,
    expected: np.ndarray,
    found: Detections,
    scale: float,
) -> Detections:
    """Adds to a search's boxes a carried one for each sure object that it overlooked, which would
    otherwise vanish until the next search, and for each that is too small for its scale."""
    unseen_s, is_sure = time_s - expected["last_s"], expected["sure"]
    is_small = _is_too_small(expected, scale)
    patience_s = np.where(expected["standing"] | is_small, _MISSED_S, _FRESH_S)
    wanted = expected[(is_sure | is_small) & (unseen_s < patience_s)]
    wanted = wanted[~_overlap(wanted, found)]
    tracks, flowed = _moved_by_flow(last, pixels, wanted)
    return Detections.join([found, _carried(tracks[flowed & ~_overlap(tracks, found)], pixels)])


def with_small_boxes(
    pixels: Picture, found: Detections, scale: float, known: Detections, find: FindInMosaic
) -> Detections:
    """Adds to a shrunk search's boxes those of the `known` ones that are too small for its scale,
    if a window finds them again. Live has these from the picture on screen, not from a tracker."""
    tracks: np.ndarray = np.zeros(len(known), EXPECTED)
    tracks["xyxy"], tracks["class_id"] = known.xyxy, known.class_ids
    wanted = _is_too_small(tracks, scale) & ~_overlap(tracks, found)
    rows = np.flatnonzero(wanted & (known.scores >= _LEAST_SCORE))
    looked = rows[np.argsort(-known.scores[rows], kind="stable")[:_MOST_WINDOWS]]
    return Detections.join([found, _found_in_windows(pixels, tracks, looked, find)[0]])


def _is_too_small(tracks: np.ndarray, scale: float) -> np.ndarray:
    return (scale < 1) & (sides(tracks["xyxy"]).max(axis=1) * scale < _LEAST_SEEN_PX)


def _overlap(tracks: np.ndarray, found: Detections) -> np.ndarray:
    return np.asarray((ious(tracks["xyxy"], found.xyxy) > _SAME_OBJECT_IOU).any(axis=1))


def _moved_by_flow(
    last: Seen, pixels: Picture, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the tracks that are in the picture, and marks those whose boxes it could place."""
    tracks = expected[within(centres(expected["xyxy"]), pixels.shape[1::-1])]
    is_clutter = tracks["sure"] & tracks["standing"] & (tracks["mean_score"] < _CLEAR_SCORE)
    flowed = is_clutter & (tracks["box"] >= 0)
    rows = np.flatnonzero(~is_clutter & (tracks["box"] >= 0))
    rows = rows[np.argsort(-tracks["mean_score"][rows], kind="stable")[:_MOST_FLOWED]]
    if not len(rows):
        return tracks, flowed
    starts, guesses = centres(last.found.xyxy[tracks["box"][rows]]), centres(tracks["xyxy"][rows])
    sides_px = extent(sides(tracks["xyxy"][rows])).clip(min=4) * _FLOW_CELL_PX / _FLOW_OBJECT_PX
    before = Mosaic.around(last.pixels, starts, sides_px, _FLOW_CELL_PX)
    after = Mosaic.around(pixels, guesses, sides_px, _FLOW_CELL_PX)
    grey_before, grey_after = (cv2.cvtColor(m.pixels, cv2.COLOR_RGB2GRAY) for m in (before, after))
    ends, reliable = forward_backward_flow(
        grey_before,
        grey_after,
        before.from_frame(starts),
        after.from_frame(guesses),
        levels=1,
        window_px=_FLOW_WINDOW_PX,
    )
    reliable &= after.cells_at(ends) == np.arange(len(rows))
    tracks["xyxy"][rows[reliable]] += np.tile(after.to_frame(ends) - guesses, 2)[reliable]
    flowed[rows[reliable]] = True
    return tracks, flowed


def _needs(tracks: np.ndarray, flowed: np.ndarray, time_s: float) -> np.ndarray:
    """Returns how much each track needs a window, which is 0 for one that needs none."""
    is_young = (time_s - tracks["first_s"] < _YOUNG_S) | ~tracks["sure"]
    is_lost = ~flowed & (time_s - tracks["last_s"] < _LOST_S)
    kinds = [is_young, is_lost, flowed & ~tracks["standing"]]
    needs = np.select(kinds, [_YOUNG_NEED, _LOST_NEED, _MOVING_NEED])
    is_worth_it = tracks["mean_score"] >= np.where(tracks["sure"], _LEAST_SCORE, _LEAST_NEW_SCORE)
    is_worth_it &= tracks["misses"] < np.where(tracks["sure"], _MOST_LOST_LOOKS, 2)
    return is_worth_it * needs * tracks["mean_score"] * (time_s - tracks["looked_s"])


def _found_in_windows(
    pixels: Picture, tracks: np.ndarray, looked: np.ndarray, find: FindInMosaic
) -> tuple[Detections, np.ndarray]:
    """Runs the detector around those rows of the tracks. Returns the boxes that are theirs, and
    the row of each."""
    if not len(looked):
        return Detections.empty(), looked
    xyxy = tracks["xyxy"][looked]
    scales = np.minimum(_WINDOW_OBJECT_PX / sides(xyxy).max(axis=1), _MOST_WINDOW_SCALE)
    mosaic = Mosaic.around(pixels, centres(xyxy), _WINDOW_CELL_PX / scales, _WINDOW_CELL_PX)
    found, cells, is_whole = mosaic.boxes_in_frame(find(mosaic.pixels), pixels)

    # A window shows neighbours too, so a box must fit its window's track better than any other.
    sizes, own_sizes = extent(sides(tracks["xyxy"])), extent(sides(found.xyxy))[:, None]
    away = np.linalg.norm(centres(found.xyxy)[:, None] - centres(tracks["xyxy"]), axis=2)
    resized = np.abs(np.log(own_sizes / sizes))
    costs = away / sizes + resized
    costs += _OTHER_CLASS_COST * (found.class_ids[:, None] != tracks["class_id"])
    fits = (away < _REACH * sizes + 2 * tracks["spread_px"]) & (resized < _MOST_SIZE_CHANGE)
    costs[~fits] = np.inf
    boxes, owners = np.arange(len(found)), looked[cells]
    own_costs = costs[boxes, owners]
    rivals = costs[:, tracks["box"] >= 0].min(axis=1, initial=np.inf)
    is_own = is_whole & np.isfinite(own_costs) & (own_costs <= rivals)
    owners, boxes = greedy_match(owners[is_own], boxes[is_own], (own_costs - found.scores)[is_own])
    return found[boxes], owners


def _carried(tracks: np.ndarray, pixels: Picture) -> Detections:
    scores = np.full(len(tracks), CARRIED, np.float32)
    xyxy = clipped(tracks["xyxy"].astype(np.float32), (0, 0, *pixels.shape[1::-1]))
    found = Detections(xyxy.astype(np.float32), tracks["class_id"], scores)
    return found[sides(xyxy).min(axis=1) >= 1]
