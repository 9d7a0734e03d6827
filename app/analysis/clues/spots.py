"""Links the blobs that show one spot on the ground, or one moving thing, in several pictures."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from app.analysis.clues.samples import STEP_S, Sample
from app.registration.homography import centres, project, sides
from app.registration.keyframe_graph import UNREGISTERED, KeyframeGraph

Cropper = Callable[[np.ndarray, np.ndarray], bytes]
"""Returns a JPEG of the box in the picture."""

_RECENT_S = 5 * STEP_S  # for so long, a spot in video is expected to go on as it was
_PLACE_ERROR, _STILL_ERROR = 0.01, 0.025  # of the picture's longer side
_FIRST_LENGTHS_A_S = 5  # how fast something may go whose speed is not known yet
_COLOUR_CHANGE, _CHANGE_A_CHROMA = 12, 0.4
_SIZE_CHANGE = np.log(4)
_MOST_SPOTS = 8000


@dataclass(eq=False)
class Spot:
    """The views of one thing. Its points are in the pixels of its last view's keyframe."""

    keyframe_id: int = UNREGISTERED
    points: np.ndarray = field(default_factory=lambda: np.zeros((3, 2)))
    """Where it was first seen, where it was last seen, and where it would be a second later."""
    times_s: list[float] = field(default_factory=list)
    blobs: list[np.void] = field(default_factory=list)
    strength: float = 0
    """That of its strongest view, which is the one in `crop`."""
    crop: bytes = b""
    farthest: float = 0
    """How far it has been from where it was first seen, in multiples of its length."""
    steady_steps: int = 0
    """How often it was found where its speed over the ground had led one to expect it."""
    parallax_steps: int = 0
    """How many of those steps a treetop or a mast would also have seemed to make."""


class Spots:
    """Takes one finder's blobs, picture by picture and in order of time."""

    def __init__(self, graph: KeyframeGraph, crop: Cropper, *, moving: bool = False) -> None:
        """With `moving`, a blob never continues a spot that was seen there long ago."""
        self._graph, self._crop, self._moving = graph, crop, moving
        self._by_keyframe: dict[int, dict[Spot, None]] = defaultdict(dict)

    def all(self) -> list[Spot]:
        return [spot for spots in self._by_keyframe.values() for spot in spots]

    def add(self, sample: Sample, blobs: np.ndarray) -> None:
        if not len(blobs):
            return
        spots, points = self._candidates(sample)
        continued = {}
        if spots:
            costs = _costs(sample, blobs, spots, points)
            pairs = zip(*linear_sum_assignment(costs), strict=True)
            continued = {blob: spot for blob, spot in pairs if costs[blob, spot] < 1}
        for index, blob in enumerate(blobs):
            if (row := continued.get(index)) is None:
                self._place(Spot(), sample, blob, np.tile(centres(blob["xyxy"]), (3, 1)))
            else:
                del self._by_keyframe[spots[row].keyframe_id][spots[row]]
                self._place(spots[row], sample, blob, _step(spots[row], sample, blob, points[row]))
        if sum(map(len, self._by_keyframe.values())) > _MOST_SPOTS:
            self._forget_weakest(sample.time_s)

    def _candidates(self, sample: Sample) -> tuple[list[Spot], np.ndarray]:
        """Returns the spots that a picture may show, with their points in its pixels."""
        own = sample.frame_pose.keyframe_id
        to_own = {own: np.eye(3)}
        if own != UNREGISTERED:
            to_own |= self._graph.overlapping(own)
        elif sample.is_still:
            to_own = {}
        since_s = sample.time_s - _RECENT_S if self._moving or own == UNREGISTERED else -np.inf
        to_frame = np.linalg.inv(sample.frame_pose.pose)
        spots, points = [], [np.zeros((0, 3, 2))]
        for keyframe_id, link in to_own.items():
            if near := [e for e in self._by_keyframe[keyframe_id] if e.times_s[-1] >= since_s]:
                spots += near
                points.append(project(to_frame @ link, np.array([each.points for each in near])))
        return spots, np.concatenate(points)

    def _place(self, spot: Spot, sample: Sample, blob: np.void, points: np.ndarray) -> None:
        spot.keyframe_id = sample.frame_pose.keyframe_id
        spot.points = project(sample.frame_pose.pose, points)
        spot.times_s.append(sample.time_s)
        spot.blobs.append(blob)
        if blob["strength"] > spot.strength:
            spot.strength = float(blob["strength"])
            spot.crop = self._crop(sample.pixels, blob["xyxy"])
        self._by_keyframe[spot.keyframe_id][spot] = None

    def _forget_weakest(self, now_s: float) -> None:
        """Keeps the memory of a long flight bounded. Far fewer than are left are ever shown."""
        past = [spot for spot in self.all() if now_s - spot.times_s[-1] > _RECENT_S]
        past.sort(key=lambda spot: (spot.steady_steps * self._moving, spot.strength))
        for spot in past[: len(past) // 2]:
            del self._by_keyframe[spot.keyframe_id][spot]


def _costs(sample: Sample, blobs: np.ndarray, spots: list[Spot], points: np.ndarray) -> np.ndarray:
    """Returns blobs x spots: how unlike each pair is in place, size and colour, up to 1 for a pair
    that cannot be of one thing."""
    last = np.array([spot.blobs[-1] for spot in spots])
    lengths_px, last_px = (sides(each["xyxy"]).max(axis=1) for each in (blobs, last))
    ago_s = sample.time_s - np.array([spot.times_s[-1] for spot in spots])
    ago_s[(ago_s > _RECENT_S) | sample.is_still] = 0
    is_new = np.array([len(spot.blobs) == 1 for spot in spots])
    reach_px = max(sample.size) * (_STILL_ERROR if sample.is_still else _PLACE_ERROR)
    reach_px = reach_px + last_px * (1 + is_new * _FIRST_LENGTHS_A_S * ago_s.clip(max=2 * STEP_S))
    expected = points[:, 1] + ago_s[:, None] * (points[:, 2] - points[:, 1])
    middles = centres(blobs["xyxy"])[:, None]
    away_px = np.minimum(*(np.linalg.norm(middles - e, axis=2) for e in (expected, points[:, 1])))
    chroma = np.linalg.norm(last["colour"][:, 1:], axis=1)
    recoloured = np.linalg.norm(blobs["colour"][:, None] - last["colour"], axis=2)
    costs = (away_px / reach_px) ** 2
    costs += (recoloured / (_COLOUR_CHANGE + _CHANGE_A_CHROMA * chroma)) ** 2 / 2
    costs += (np.log(lengths_px[:, None] / last_px) / _SIZE_CHANGE) ** 2 / 2
    return np.fmin(costs, 1)


def _step(spot: Spot, sample: Sample, blob: np.void, points: np.ndarray) -> np.ndarray:
    """Notes how a spot has moved to reach a blob. Takes and returns its points in this picture."""
    first, last, ahead = points
    now, step_s = centres(blob["xyxy"]), sample.time_s - spot.times_s[-1]
    if sample.is_still or step_s > _RECENT_S:
        return np.array([first, now, now])
    step, expected_step = now - last, (ahead - last) * step_s
    step_px, length_px = np.linalg.norm(step), sides(blob["xyxy"]).max()
    spot.farthest = max(spot.farthest, float(np.linalg.norm(now - first) / length_px))
    if np.linalg.norm(step - expected_step) < step_px / 2:
        spot.steady_steps += 1
        spot.parallax_steps += _is_like_parallax(step, last - centres(spot.blobs[-1]["xyxy"]))
    return np.array([first, now, now + step / step_s])


def _is_like_parallax(step: np.ndarray, ground_step: np.ndarray) -> bool:
    """What stands above the ground slides through the picture as the ground does, but faster."""
    step_px, ground_px = np.linalg.norm(step), np.linalg.norm(ground_step)
    return bool(step_px < ground_px and step @ ground_step > 0.9 * step_px * ground_px)
