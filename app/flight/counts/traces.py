"""Reduces a flight's millions of boxes to what happened around each line or zone, and caches it."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.counting.crossings import STAY, find_stays
from app.counting.lines_and_zones import LineOrZone
from app.counting.sparseness import TALLY, tally_boxes
from app.counting.stationary import merge_standing
from app.flight.counts.coverage import Coverage, CoverageBuilder
from app.flight.review.drawn import FIRST_DRAWN_TRACK
from app.flight.review.examined_flight import ExaminedFlight
from app.flight.review.sightings import Sightings
from app.flight.store.database import Database
from app.flight.store.examination import BOX, Examination, ExaminedFrame
from app.flight.store.records import encode
from app.registration.homography import centres, extent, magnification, project, sides
from app.registration.keyframe_graph import FramePose, KeyframeGraph
from app.tracking.observations import cut_sides
from detector.errors import UserError

_REVISION = 4
"""Raise this with any change to how stays or coverage are computed, to void cached traces."""
# The centre of a box slides as the frame's edge passes over it, though the object stands still.
_CUT_BOX_MARGIN_FACTOR = 5
_NEAR_LENGTHS = 6  # how well objects were followed is judged this near to a line or zone


@dataclass(frozen=True)
class Trace:
    """What happened around one line or zone. It holds whatever the verdicts and the threshold."""

    line_or_zone: LineOrZone
    stays: np.ndarray
    coverage: Coverage


class PageOfBoxes:
    """The boxes of some consecutive frames, as arrays with a row for each box."""

    def __init__(self, frames: Sequence[ExaminedFrame], threshold: float) -> None:
        # Joining bytes is far quicker than np.concatenate, which compares each array's fields.
        boxes = np.frombuffer(b"".join(frame.boxes.tobytes() for frame in frames), BOX)
        xyxy = boxes["xyxy"].copy()
        self.frames, self.tracks = frames, boxes["track"].astype(int)
        self.frame_of = np.repeat(np.arange(len(frames)), [len(frame.boxes) for frame in frames])
        self.times_s = np.array([frame.time_s for frame in frames])[self.frame_of]
        self.centres, box_sides = centres(xyxy), sides(xyxy)
        self.sizes, self.lengths = extent(box_sides), np.maximum(*box_sides.T)
        frame_sizes = np.array([frame.size for frame in frames])[self.frame_of]
        self.is_cut = is_cut = np.asarray(cut_sides(xyxy, frame_sizes).any(axis=1))
        self.class_ids, self.scores = boxes["class_id"], boxes["score"]
        self.sizes[is_cut] *= _CUT_BOX_MARGIN_FACTOR
        # A carried box has no score of its own.
        self._is_clear = np.isin(self.tracks, self.tracks[boxes["score"] >= threshold]) & ~is_cut

    def tallies(
        self, points: np.ndarray, sizes: np.ndarray, near: np.ndarray, *, singles: bool
    ) -> np.ndarray:
        """Tallies how well the clear boxes that are `near` were followed, on steady ground."""
        frame_times_s = np.array([frame.time_s for frame in self.frames])
        counted = near & self._is_clear
        return tally_boxes(
            frame_times_s, self.tracks, self.times_s, points, sizes, counted, singles=singles
        )

    def homographies_to(self, frame: ExaminedFrame, graph: KeyframeGraph) -> np.ndarray:
        """Returns the homography from each of its frames' pixels to that frame's."""
        origin, poses = frame.frame_pose, [each.frame_pose for each in self.frames]
        around, identity = graph.around(origin.keyframe_id), np.eye(3)
        links = np.array([around.get(pose.keyframe_id, identity) for pose in poses])
        result = np.linalg.inv(origin.pose) @ links @ np.array([pose.pose for pose in poses])
        # A frame that no links reach gets a homography that puts everything behind the camera.
        result[[pose.keyframe_id not in around for pose in poses]] = -identity
        return result


class Tracer:
    """Builds one line's or zone's trace from a flight's pages of boxes, taken in order."""

    def __init__(self, shape: LineOrZone, flight: ExaminedFlight, bridge_s: float) -> None:
        self._shape, self._flight, self._drawn_on = shape, flight, flight.frame_near(shape.time_s)
        self._stays, self._tallies = [np.zeros(0, STAY)], [np.zeros(0, TALLY)]
        to_plane = flight.shape_to_plane(shape)
        self._coverage = CoverageBuilder(shape, flight.flight.segments, bridge_s, to_plane)

    def add(self, page: PageOfBoxes) -> None:
        if not self._drawn_on:
            return
        graph, shape = self._flight.keyframe_graph, self._shape
        to_shape = (
            self._through_pins(page) if shape.pins else page.homographies_to(self._drawn_on, graph)
        )
        self._coverage.add(page.frames, to_shape)

        for_each_box = to_shape[page.frame_of]
        points = project(for_each_box, page.centres)
        scales = magnification(for_each_box, page.centres)
        sizes, lengths = page.sizes * scales, page.lengths * scales
        self._stays.append(
            find_stays(self._shape, page.tracks, page.times_s, points, sizes, lengths)
        )
        near = self._shape.is_near(points, _NEAR_LENGTHS * lengths)
        # Single looks are enough for what stands in a zone, but show nothing of a line.
        self._tallies.append(page.tallies(points, sizes, near, singles=self._shape.is_line))

    def _through_pins(self, page: PageOfBoxes) -> np.ndarray:
        """Returns the homography from each frame to a shape that has pins, as `homographies_to`."""
        times_s = {frame.frame_pose.keyframe_id: frame.time_s for frame in reversed(page.frames)}
        links = {}
        for keyframe_id, time_s in times_s.items():
            link = self._flight.to_shape(self._shape, time_s, FramePose(keyframe_id))
            links[keyframe_id] = -np.eye(3) if link is None else link
        poses = [frame.frame_pose for frame in page.frames]
        return np.array([links[e.keyframe_id] for e in poses]) @ np.array([e.pose for e in poses])

    def finish(self) -> Trace:
        stays = merge_standing(np.concatenate(self._stays))
        return Trace(self._shape, stays, self._coverage.build(np.concatenate(self._tallies)))


def trace_inputs(examination: Examination, sightings: Sightings) -> bytes:
    """Returns all that a trace depends on besides its line or zone."""
    drawn = [(box.track, box.anchor.view, box.span) for box in sightings.drawn]
    inputs = _REVISION, examination.method, examination.passes(), examination.spans(), drawn
    # A drawn box is left out of the frames where another track of its sighting has a box.
    track_ids, rows = sightings.tracks["id"], sightings.track_rows
    shares_row = (track_ids > 0) & np.isin(rows, rows[track_ids >= FIRST_DRAWN_TRACK])
    _, firsts, groups = np.unique(rows[shares_row], return_index=True, return_inverse=True)
    cuts = sightings.cut_tracks["id"], sightings.cut_tracks["first_s"]
    arrays = track_ids[shares_row], firsts[groups], *cuts
    return repr(inputs).encode() + b"".join(each.tobytes() for each in arrays)


class TraceCache:
    """Keeps arrays that were made from a finished examination's boxes in the flight, so that those
    are read only once. An entry holds while its subject and the boxes stay the same."""

    def __init__(self, database: Database, examination: Examination, sightings: Sightings) -> None:
        self._database, self._examination = database, examination
        self._inputs = trace_inputs(examination, sightings)

    def load(self, subject: object) -> dict[str, Any]:
        """Returns the arrays by name, of which there are none unless they were saved."""
        query = "SELECT trace FROM traces WHERE examination = ? AND basis = ?"
        packed = self._database.value(query, self._examination.id, self._basis(subject))
        return dict(np.load(io.BytesIO(packed))) if packed else {}

    def save(self, name: str, subject: object, arrays: dict[str, Any]) -> None:
        """Saves them in place of whatever had that name."""
        if not self._examination.is_final:
            return
        np.savez(packed := io.BytesIO(), **arrays)
        row = self._examination.id, name, self._basis(subject), packed.getvalue()
        with suppress(UserError):  # a flight that cannot be written to is counted all the same
            self._database.put("traces", [row])

    def _basis(self, subject: object) -> str:
        return hashlib.sha256(self._inputs + encode(subject).encode()).hexdigest()
