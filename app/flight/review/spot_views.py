"""Finds the frames that saw a spot of ground, whether or not the model boxed anything there.

The spot is carried from frame to frame through the keyframes. Where they do not reach, as over
water or between strips that hardly overlap, its position is projected by the telemetry instead.
"""

from collections.abc import Collection, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from app.flight.review.pointing import position_in_picture, times_showing, view_at
from app.flight.review.review import Review
from app.flight.store.edits import TimedBox
from app.flight.store.examination import ExaminedFrame
from app.geo.position import Position
from app.registration.homography import centres, move_boxes, project, within
from app.registration.keyframe_graph import UNREGISTERED
from app.registration.thumbnail import Thumbnail
from app.telemetry.wgs84 import LatLon

MOST_VIDEO_VIEWS = 12
_LEAST_STEP_S, _MOST_SAMPLES = 0.25, 4000
_RECOGNISED = 0.33  # the correlation of the ground around the spot in two stills
_LINK_ERROR = 0.03  # of the picture's longer side, where trees or roofs hide that ground


class Basis(Enum):
    """How a view's box was placed."""

    BOXED = "boxed"
    MATCHED = "no box"
    ROUGH = "no box, roughly here"
    TELEMETRY = "no box, placed by GPS"


class SpotView(NamedTuple):
    time_s: float
    xyxy: np.ndarray
    """The spot's box or, if that is known only roughly, the area in which it lies."""
    basis: Basis


def views_of_sighting(review: Review, row: int) -> list[SpotView]:
    """Returns the views of a sighting, and of the ground on which it was seen most clearly."""
    spot = review.sightings.clearest_view(row).view if review.sightings.has_box(row) else None
    return _views(review, spot, row, review.position(row))


def views_of_spot(review: Review, spot: TimedBox) -> list[SpotView]:
    """Returns the views of the ground under a box of one frame."""
    middle = centres(np.array(spot[1]))
    position = position_in_picture(review.flight, review.positions.camera_poses, spot[0], middle)
    return _views(review, spot, -1, position)


def _views(
    review: Review, spot: TimedBox | None, row: int, position: Position | None
) -> list[SpotView]:
    """Returns a view in each still and a spread of those in video, with the given one first."""
    frames = _sampled_frames(review)
    first = []
    if spot:
        first = [SpotView(spot[0], np.array(spot[1]), Basis.BOXED if row >= 0 else Basis.MATCHED)]
    found = {view.time_s: view for view in _boxed(review, frames, row)} if row >= 0 else {}
    placed = _through_keyframes(review, frames, spot) if spot else {}
    if position:
        placed |= {view.time_s: view for view in _through_telemetry(review, position, placed)}
    found = {time_s: view for time_s, view in placed.items() if view} | found
    others = [found[time_s] for time_s in sorted(found) if not (spot and time_s == spot[0])]
    in_stills = [view for view in others if review.flight.segment_at(view.time_s).still]
    in_video = [view for view in others if not review.flight.segment_at(view.time_s).still]
    return first + sorted(in_stills + _spread(in_video, first), key=lambda view: view.time_s)


def _sampled_frames(review: Review) -> list[ExaminedFrame]:
    if not review.examination:
        return []
    if review.flight.only_stills:
        return list(review.examination.frames())
    return review.examination.sample(_step_s(review))


def _step_s(review: Review) -> float:
    return max(_LEAST_STEP_S, review.flight.duration_s / _MOST_SAMPLES)


def _boxed(review: Review, frames: Sequence[ExaminedFrame], row: int) -> list[SpotView]:
    views, record = [], review.sightings.records[row]
    for frame in frames:
        if record["first_s"] <= frame.time_s <= record["last_s"]:
            overlay = review.overlay(frame, also=row)
            boxes = overlay.boxes.xyxy[overlay.rows == row]
            views += [SpotView(frame.time_s, xyxy, Basis.BOXED) for xyxy in boxes]
    return views


def _through_keyframes(
    review: Review, frames: Sequence[ExaminedFrame], spot: TimedBox
) -> dict[float, SpotView | None]:
    """Maps the time of each frame that the keyframes join to the spot's to its view, or to None if
    the spot is not in it."""
    source, graph, xyxy = review.frame_near(spot[0]), review.keyframe_graph, np.array(spot[1])
    if not source or source.frame_pose.keyframe_id == UNREGISTERED:
        return {}
    is_still = review.flight.segment_at(source.time_s).still
    # A long chain of links between stills is less sure than their telemetry.
    near = graph.overlapping(source.frame_pose.keyframe_id) if is_still else None
    placed: dict[float, SpotView | None] = {}
    for frame in frames:
        if near is not None and frame.frame_pose.keyframe_id not in near:
            continue
        if (back := graph.between(frame.frame_pose, source.frame_pose)) is not None:
            homography = np.linalg.inv(back)
            view = SpotView(frame.time_s, move_boxes(homography, xyxy), Basis.MATCHED)
            if is_still and within(centres(view.xyxy), frame.size, -_LINK_ERROR * max(frame.size)):
                view = _matched_in_still(review, source, frame, xyxy, homography)
            placed[frame.time_s] = view if within(centres(view.xyxy), frame.size) else None
    return placed


def _matched_in_still(
    review: Review,
    source: ExaminedFrame,
    target: ExaminedFrame,
    xyxy: np.ndarray,
    rough: np.ndarray,
) -> SpotView:
    """Looks for the ground around the box, since no one homography fits ground with relief."""
    assert review.examination
    jpeg_of = review.examination.keyframe_thumbnail
    own, other = (
        Thumbnail.from_jpeg(jpeg_of(each.frame_pose.keyframe_id), each.size)
        for each in (source, target)
    )
    homography, correlation = own.find_patch(centres(xyxy), other, rough)
    if correlation >= _RECOGNISED:
        return SpotView(target.time_s, move_boxes(homography, xyxy), Basis.MATCHED)
    area = _square(project(rough, centres(xyxy)), _LINK_ERROR * max(target.size))
    return SpotView(target.time_s, area, Basis.ROUGH)


def _through_telemetry(
    review: Review, position: Position, placed_s: Collection[float]
) -> list[SpotView]:
    """Returns views of a position in the pictures that the keyframes did not reach."""
    if position.error_m is None:
        return []
    flight, poses = review.flight, review.positions.camera_poses
    centre, placed = LatLon(position.lat, position.lon), np.array(list(placed_s))
    in_stills, in_video = list[float](), list[float]()
    for time_s in np.sort(times_showing(flight, poses, centre)).tolist():
        is_still = flight.segment_at(time_s).still
        if not (np.abs(placed - time_s) <= (0 if is_still else _step_s(review))).any():
            (in_stills if is_still else in_video).append(time_s)
    times_s = in_stills + in_video[:: len(in_video) // (4 * MOST_VIDEO_VIEWS) + 1]
    views = (view_at(flight, poses, time_s, centre, position.error_m) for time_s in times_s)
    return [SpotView(time_s, np.array(box), Basis.TELEMETRY) for time_s, box in filter(None, views)]


def _spread(views: Sequence[SpotView], taken: Sequence[SpotView]) -> list[SpotView]:
    """Picks views that are as far apart in time as can be, so that each pass has some."""
    times_s, picked = np.array([view.time_s for view in views]), list[SpotView]()
    apart_s = np.abs(times_s - taken[0].time_s) if taken else np.full(len(views), np.inf)
    while len(picked) < min(len(views), MOST_VIDEO_VIEWS - len(taken)):
        picked.append(views[int(apart_s.argmax())])
        apart_s = np.minimum(apart_s, np.abs(times_s - picked[-1].time_s))
    return picked


def _square(centre: np.ndarray, half_side_px: float) -> np.ndarray:
    return np.concatenate([centre - half_side_px, centre + half_side_px])
