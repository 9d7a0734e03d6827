"""Relates one frame to the flight's keyframes and to the ground, which gives it a scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.flight.review.review import Review
from app.flight.store.edits import KnownDistance
from app.flight.store.examination import ExaminedFrame
from app.geo.ground_plane import GroundPlane
from app.registration.homography import magnification, overlap, project

_POSES_TRIED = 15
_LEAST_OVERLAP = 0.4


@dataclass(frozen=True)
class View:
    """One frame's pixels, as a place to put what was seen in any other frame."""

    time_s: float
    size: tuple[int, int]
    from_keyframes: np.ndarray
    """The homography from each keyframe's pixels, by id. The last is for unregistered frames."""
    plane: GroundPlane

    @classmethod
    def of(cls, review: Review, frame: ExaminedFrame) -> Self:
        links = review.keyframe_graph.around(frame.frame_pose.keyframe_id)
        # A keyframe that no links reach gets a homography that puts everything behind the camera.
        from_keyframes = np.tile(-np.eye(3), (max(links) + 3, 1, 1))
        from_keyframes[list(links)] = np.linalg.inv(frame.frame_pose.pose) @ list(links.values())
        return cls(frame.time_s, frame.size, from_keyframes, _ground_plane(review, frame))

    def homographies(self, keyframe_ids: np.ndarray) -> np.ndarray:
        return self.from_keyframes[np.minimum(keyframe_ids, len(self.from_keyframes) - 2)]

    def pixels(self, samples: np.ndarray) -> np.ndarray:
        """Returns where PATH_SAMPLE records lie in this frame, or NaN if that is not known."""
        return project(self.homographies(samples["keyframe"]), samples["xy"])


def known_distance(review: Review) -> KnownDistance | None:
    """Returns the last that the operator gave."""
    edits = reversed(review.study_edits.values())
    return next((each for each in edits if isinstance(each, KnownDistance)), None)


def _ground_plane(review: Review, frame: ExaminedFrame) -> GroundPlane:
    """The telemetry gives the tilt and north. A known distance overrules its scale, since the
    road is seldom level with the take-off point."""
    plane = _plane_from_telemetry(review, frame) or GroundPlane()
    if (known := known_distance(review)) and (drawn_on := review.frame_near(known.time_s)):
        to_frame = review.keyframe_graph.between(drawn_on.frame_pose, frame.frame_pose)
        if to_frame is not None:
            return plane.scaled(project(to_frame, np.array(known.points)), known.metres)
    return plane


def _plane_from_telemetry(review: Review, frame: ExaminedFrame) -> GroundPlane | None:
    """Tries several moments that show this ground, and takes the one with the median scale, so
    that a gap or a jolt in the telemetry does no harm."""
    flight, examination = review.flight, review.examination
    if not (examination and flight.geodata.sources):
        return None
    times_s = np.linspace(0, flight.duration_s, _POSES_TRIED, endpoint=False).tolist()
    others = [next(examination.frames(time_s, time_s + 1), None) for time_s in times_s]
    frames = [frame, *filter(None, others)]
    poses = review.positions.camera_poses.at(np.array([each.time_s for each in frames]))
    planes = []
    for index, other in enumerate(frames):
        to_frame = review.keyframe_graph.between(other.frame_pose, frame.frame_pose)
        if to_frame is None or overlap(to_frame, other.size, frame.size) < _LEAST_OVERLAP:
            continue
        if plane := GroundPlane.of_pose(poses[[index]], other.size, flight.geodata.ground):
            planes.append(plane.seen_from(np.linalg.inv(to_frame)))

    def merit(plane: GroundPlane) -> tuple[bool, bool]:
        return bool(plane.scale_from), plane.has_north

    best = [each for each in planes if merit(each) == max(map(merit, planes))]
    low_middle = np.multiply(frame.size, (0.5, 0.75))
    best.sort(key=lambda plane: float(magnification(plane.to_ground, low_middle)))
    return best[len(best) // 2] if best else None
