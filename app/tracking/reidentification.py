"""Remembers where objects stood when they were last seen, to recognise them on a later visit."""

import numpy as np

from app.registration.homography import centres, extent, move_boxes, sides, within
from app.registration.keyframe_graph import UNREGISTERED, KeyframeGraph
from app.tracking.association import greedy_match
from app.tracking.observations import Observation, colour_distance
from app.tracking.record_table import RecordTable

LANDMARK = np.dtype(
    [
        ("keyframe", "i8"),
        ("xyxy", "f8", 4),  # in that keyframe's pixels
        ("whole", "?"),  # not cut by the frame's edge
        ("colour", "f4", 3),
        ("class_id", "i8"),
        ("sighting", "i8"),
        ("score", "f8"),
        ("last_s", "f8"),
        ("is_waiting", "?"),  # it came to this spot only lately
    ]
)
_REACH = 0.45  # in object sizes; cars in neighbouring bays are about 0.85 apart
_REGISTRATION_ERROR = 0.004  # of the picture's longer side
_MOST_SIZE_CHANGE = np.log(1.8)
_FRAME_MARGIN, _KEYFRAME_MARGIN = 0.1, 0.6  # how far outside the picture to look, in that side
_TRUSTED_SHARE = 0.75  # a much weaker track may be a false box beside the object
_NO_LINK = np.zeros((3, 3))  # projects to NaN, so a landmark that no links lead to is not in view


class Reidentifier:
    """Keeps one landmark for each sighting that stood still: its box on the ground and its look."""

    def __init__(self, graph: KeyframeGraph) -> None:
        self._graph = graph
        self._landmarks = RecordTable(LANDMARK)
        self._near_keyframe: int | None = None
        self._near = np.zeros(0, int)

    def update(self, landmarks: np.ndarray, stood: np.ndarray) -> None:
        """Stores the landmarks of tracks that ended, and forgets those of objects that left."""
        landmarks = landmarks.copy()
        landmarks["keyframe"][~stood] = UNREGISTERED
        for index, landmark in enumerate(landmarks):
            row = self._landmarks.row_of.get(int(landmark["sighting"]))
            known = None if row is None else self._landmarks.rows[row]
            best = 0 if known is None or known["keyframe"] == UNREGISTERED else known["score"]
            if (stood[index] or best) and landmark["score"] >= _TRUSTED_SHARE * best:
                rows = self._landmarks.put(landmarks["sighting"][[index]], landmarks[[index]])
                self._near = np.append(self._near, rows)

    def forget_waiting(self) -> None:
        landmarks = self._landmarks.rows
        landmarks["keyframe"][landmarks["is_waiting"]] = UNREGISTERED

    def recognise(
        self, seen: Observation, standing: np.ndarray, first_s: np.ndarray, in_view: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns which standing objects, given in this frame's pixels, are known ones, and their
        stored landmarks. `in_view` has the sighting and box of each track that is followed now."""
        stored, xyxy = self._in_view(seen)
        # One that is being followed is where its track is, and may have driven on from its spot.
        followed, rows = np.nonzero(stored["sighting"][:, None] == in_view["sighting"])
        xyxy[followed] = in_view["xyxy"][rows]
        size, known_size = extent(sides(standing["xyxy"]))[:, None], extent(sides(xyxy))
        offsets = np.abs(centres(standing["xyxy"])[:, None] - centres(xyxy))
        # Part of an object may lie anywhere within the whole of it.
        whole = standing["whole"][:, None] & stored["whole"]
        slack = np.abs(sides(standing["xyxy"])[:, None] - sides(xyxy)) / 2 * ~whole[..., None]
        reach = _REACH * np.minimum(size, known_size) + _REGISTRATION_ERROR * max(seen.size)
        distance = np.linalg.norm((offsets - slack).clip(min=0), axis=2) / reach
        resized = np.abs(np.log(size / known_size)) / _MOST_SIZE_CHANGE * np.where(whole, 1, 0.5)
        recoloured = colour_distance(standing["colour"][:, None], stored["colour"])
        # Two that were in view together, or differ in class, must coincide to be one.
        unlikely = first_s[:, None] <= stored["last_s"]
        unlikely[:, followed] = True
        unlikely |= standing["class_id"][:, None] != stored["class_id"]
        mismatch = np.maximum(distance, resized) * (1 + unlikely)
        rows, columns = np.nonzero((mismatch < 1) & (recoloured < 1))
        cost = distance + resized + recoloured - 2 * np.log(stored["score"])
        rows, columns = greedy_match(rows, columns, cost[rows, columns])
        return rows, stored[columns]

    def _in_view(self, seen: Observation) -> tuple[np.ndarray, np.ndarray]:
        """Returns the landmarks in view, and their boxes in the frame. All are searched only when
        the keyframe changes, so that a frame's work does not grow with the flight."""
        if seen.frame_pose.keyframe_id != self._near_keyframe:
            self._near_keyframe = seen.frame_pose.keyframe_id
            all_rows = np.arange(len(self._landmarks.rows))
            self._near, _ = self._within(all_rows, seen, _KEYFRAME_MARGIN)
        rows, xyxy = self._within(np.unique(self._near), seen, _FRAME_MARGIN)
        return self._landmarks.rows[rows], xyxy

    def _within(
        self, rows: np.ndarray, seen: Observation, margin: float
    ) -> tuple[np.ndarray, np.ndarray]:
        around, landmarks = self._graph.around(seen.frame_pose.keyframe_id), self._landmarks.rows
        keyframes, which = np.unique(landmarks["keyframe"][rows], return_inverse=True)
        links = np.array([around.get(keyframe, _NO_LINK) for keyframe in keyframes.tolist()])
        to_frame = np.linalg.inv(seen.frame_pose.pose) @ links.reshape(-1, 3, 3)
        xyxy = move_boxes(to_frame[which], landmarks["xyxy"][rows])
        near = within(centres(xyxy), seen.size, margin=-margin * max(seen.size))
        return rows[near], xyxy[near]
