"""Shows the site as one steady picture without its traffic, with every path that was taken on it.

Both are in the pixels of one examined frame, so a line that is drawn on them belongs to that frame.
"""

import colorsys
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from app.flight.counts.paths import SightingPath, read_paths, sighting_paths
from app.flight.counts.views import View
from app.flight.review.review import Review
from app.flight.store.examination import ExaminedFrame
from app.flight.store.footage import Footage
from app.registration.homography import overlap
from app.system.threads.progress import OnProgress
from detector.images import Picture

_CANDIDATES, _SAMPLES = 24, 15
_LONGEST_SIDE_PX = 1280
_STANDING_SHARE = 0.1
_SHADOW = 0.2  # of a box's longer side: this much around it is left out of the picture too
_FEW_PATHS = 60
_LEFT_OUT = np.uint32(0xFFFFFFFF)


def typical_frame(review: Review) -> ExaminedFrame | None:
    """Returns the frame that shares the most ground with the others, which leaves out the climb and
    the flight home. It returns None if nothing has been examined."""
    frames, graph = _spread_frames(review, _CANDIDATES), review.keyframe_graph

    def shared(frame: ExaminedFrame, other: ExaminedFrame) -> float:
        if (link := graph.between(other.frame_pose, frame.frame_pose)) is None:
            return 0
        back = overlap(np.linalg.inv(link), frame.size, other.size)
        return overlap(link, other.size, frame.size) * (1 + back)

    return max(frames, key=lambda frame: sum(shared(frame, each) for each in frames), default=None)


def paths_on(review: Review, frame: ExaminedFrame, progress: OnProgress) -> list[SightingPath]:
    """Returns the path of each sighting that counts and that moved, in a frame's pixels."""
    paths, view = read_paths(review, progress), View.of(review, frame)
    return list(sighting_paths(paths, view, review.sightings, review.counted))


def steadied_picture(review: Review, frame: ExaminedFrame, progress: OnProgress) -> Picture:
    """Returns that frame's view, at most 1280 pixels long. Each pixel is the median of frames from
    all through the flight, leaving out their boxes. What never moved stays. It needs the video."""
    scale = min(_LONGEST_SIDE_PX / max(frame.size), 1)
    size = np.multiply(frame.size, scale).round().astype(int).tolist()
    samples, layers = [frame, *_spread_frames(review, _SAMPLES)], []
    with Footage(review.flight.folder, review.flight.segments, proxies=True) as footage:
        own_pixels = footage.shot_at(frame.time_s).pixels
        for number, sample in enumerate(samples):
            progress(number / len(samples))
            link = review.keyframe_graph.between(sample.frame_pose, frame.frame_pose)
            if link is not None:
                pixels = footage.shot_at(sample.time_s).pixels if number else own_pixels
                layers.append(_layer(pixels, sample, link, scale, size))
    stack = np.sort(np.stack(layers, axis=-1))
    counts = (stack != _LEFT_OUT).sum(axis=-1, keepdims=True)
    median = np.take_along_axis(stack, counts // 2, axis=-1).view(np.uint8)[..., :3]
    never_clear = counts == 0
    kept = never_clear.copy()
    for area in _areas_of_boxes(frame, scale):  # so that no vehicle is left in pieces
        kept[area] |= never_clear[area].sum() > _STANDING_SHARE * kept[area].size
    plain = cv2.resize(own_pixels, size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(np.where(kept, plain, median))


def with_paths(picture: Picture, paths: Sequence[SightingPath], size: tuple[int, int]) -> Picture:
    """Returns a picture of a frame of that size, 1280 pixels long, with the paths drawn over it.
    A path's hue says which way it began, so those of one approach look alike."""
    scale = _LONGEST_SIDE_PX / max(size)
    shape = np.multiply(size, scale).round().astype(int).tolist()
    plain = cv2.convertScaleAbs(
        cv2.resize(picture, shape, interpolation=cv2.INTER_CUBIC), alpha=0.8
    )
    drawn, thickness = plain.copy(), 2 if len(paths) < _FEW_PATHS else 1
    for points in (each.pixels for each in paths):
        reach = np.linalg.norm(points - points[0], axis=1)
        x, y = points[np.argmax(reach > reach.max() / 4)] - points[0]
        hue = np.arctan2(y, x) / (2 * np.pi) + 0.14
        colour = [255 * part for part in colorsys.hsv_to_rgb(hue % 1, 0.55, 1)]
        fixed_point = (points * scale * 16).clip(-1e7, 1e7).astype(np.int32)
        cv2.polylines(drawn, [fixed_point], False, colour, thickness, cv2.LINE_AA, shift=4)
    return np.asarray(cv2.addWeighted(drawn, 0.7, plain, 0.3, 0), np.uint8)


def _spread_frames(review: Review, count: int) -> list[ExaminedFrame]:
    """Returns about that many examined frames, at even steps through the examined time."""
    spans = review.examination.spans() if review.examination else []
    if not (review.examination and spans):
        return []
    step_s = sum(end_s - start_s for start_s, end_s in spans) / count
    return review.examination.sample(max(step_s, 1e-3))


def _areas_of_boxes(frame: ExaminedFrame, scale: float) -> Iterator[tuple[slice, slice]]:
    """Yields the rows and columns of each box and its shadow, in the frame at that scale."""
    for xyxy in frame.boxes["xyxy"] * scale:
        margin = _SHADOW * (xyxy[2:] - xyxy[:2]).max()
        left, top, right, bottom = (xyxy + np.repeat([-margin, margin], 2)).clip(0).astype(int)
        yield slice(top, bottom + 1), slice(left, right + 1)


def _layer(
    pixels: Picture, sample: ExaminedFrame, link: np.ndarray, scale: float, size: list[int]
) -> np.ndarray:
    """Returns a frame as it lies in the steadied picture. Each pixel is one number that sorts by
    brightness and holds its colour, or `_LEFT_OUT` where there is a box or no picture."""
    own_size = np.multiply(sample.size, scale).round().astype(int).tolist()
    small = cv2.resize(pixels, own_size, interpolation=cv2.INTER_AREA)
    clear = np.ones(small.shape[:2], np.uint8)
    for area in _areas_of_boxes(sample, scale):
        clear[area] = 0
    scaling = np.diag([scale, scale, 1])
    warp = scaling @ link @ np.linalg.inv(scaling)
    moved = cv2.warpPerspective(small, warp, size, borderMode=cv2.BORDER_REPLICATE)
    brightness = np.minimum(cv2.cvtColor(moved, cv2.COLOR_RGB2GRAY), 254)
    packed = np.dstack([moved, brightness]).view("<u4")[..., 0]
    is_clear = cv2.warpPerspective(clear, warp, size, flags=cv2.INTER_NEAREST)
    return np.where(is_clear, packed, _LEFT_OUT)
