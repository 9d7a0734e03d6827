"""What one model found in a flight. All of it can be computed again from the footage."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from app.analysis.engine import FrameResult
from app.flight.store.database import Database
from app.flight.store.method import Method, encode_method
from app.flight.store.pictures import crop_of
from app.flight.store.records import decode, encode
from app.flight.store.schema import EXAMINATION_TABLES
from app.flight.store.spans import Span
from app.registration.keyframe_graph import FramePose, Keyframe, KeyframeGraph
from app.tracking.tracks import TRACK
from app.video.files import SAME_TIME_S
from detector.boxes import Detections
from detector.images import Picture

BOX = np.dtype(
    [
        ("xyxy", "<f4", 4),
        ("score", "<f4"),
        ("class_id", "<u2"),
        ("colour", "u1", 3),
        ("track", "<u4"),
    ]
)
ENGINE_VERSION = 2
"""Raise it with any change that gives other boxes or tracks from the same model and footage, so
that results from before the change are never reused or resumed."""
_PAGE_FRAMES = 1000  # a read holds up a writer, so long ones go in pages
_FRAME_COLUMNS = "time_s, end_s, number, width, height, place, pose, boxes"


@dataclass(frozen=True)
class ExaminedFrame:
    time_s: float
    end_s: float
    number: int
    """From 1. Only for formats that count frames."""
    size: tuple[int, int]
    frame_pose: FramePose
    boxes: np.ndarray

    @property
    def detections(self) -> Detections:
        boxes = self.boxes
        return Detections(
            boxes["xyxy"].copy(), boxes["class_id"].astype(int), boxes["score"].copy()
        )


@dataclass
class Findings:
    """What has been found since the last save."""

    frames: list[ExaminedFrame] = field(default_factory=list)
    places: list[tuple[float, Keyframe, bytes]] = field(default_factory=list)
    tracks: np.ndarray = field(default_factory=lambda: np.zeros(0, TRACK))
    crops: dict[int, bytes] = field(default_factory=dict)

    def add(
        self, pixels: Picture, end_s: float, number: int, counted: FrameResult, tracks: np.ndarray
    ) -> None:
        """`tracks` must include those in view."""
        seen, track_ids, survey = counted
        boxes = np.zeros(len(track_ids), BOX)
        boxes["xyxy"], boxes["score"] = seen.found.xyxy, seen.found.scores
        boxes["class_id"], boxes["colour"] = seen.found.class_ids, seen.colours
        boxes["track"] = track_ids
        self.frames.append(
            ExaminedFrame(seen.time_s, end_s, number, seen.size, seen.frame_pose, boxes)
        )
        if survey.founded:
            self.places.append((seen.time_s, survey.founded, survey.sketch))
        for track in tracks[tracks["best_s"] == seen.time_s]:
            self.crops[int(track["id"])] = crop_of(pixels, track["best_xyxy"])


class _StoredKeyframe(msgspec.Struct):
    size: tuple[int, int]
    links: dict[int, list[list[float]]]


@dataclass
class Examination:
    _database: Database
    id: int
    method: Method
    finished: bool

    @property
    def is_final(self) -> bool:
        """A live one is marked as finished from the start, and still grows."""
        return self.finished and not self.method.live

    def save(self, findings: Findings) -> None:
        """All or nothing, so that a killed run resumes from a whole frame."""
        frames = [
            (
                f.time_s,
                f.end_s,
                f.number,
                *f.size,
                f.frame_pose.place,
                _pose(f.frame_pose),
                f.boxes.tobytes(),
                1,  # the pass
                1.0,  # the scale
            )
            for f in findings.frames
        ]
        places = [
            (
                p.id,
                time_s,
                encode(_StoredKeyframe(p.size, {k: v.tolist() for k, v in p.links.items()})),
            )
            for time_s, p, _ in findings.places
        ]
        with self._database.transaction():
            tables: dict[str, Sequence[Sequence[object]]] = {
                "frames": frames,
                "places": places,
                "sketches": [(place.id, jpeg) for _, place, jpeg in findings.places],
                "tracks": [(int(track["id"]), track.tobytes()) for track in findings.tracks],
                "crops": list(findings.crops.items()),
                "spans": self._spans_with(findings.frames),
            }
            for table, rows in tables.items():
                self._database.put(table, [(self.id, *row) for row in rows])

    def amend(self, method: Method) -> None:
        self._database.rows(
            "UPDATE examinations SET method = ? WHERE id = ?", encode_method(method), self.id
        )
        self.method = method

    def delete(self) -> None:
        with self._database.transaction():
            for table in EXAMINATION_TABLES:
                self._database.rows(f"DELETE FROM {table} WHERE examination = ?", self.id)
            self._database.rows("DELETE FROM examinations WHERE id = ?", self.id)

    def seen_live(self) -> list[int] | None:
        """Its tracks that were shown while recording; None if the flight was not recorded live."""
        text = self._database.value("SELECT seen_live FROM examinations WHERE id = ?", self.id)
        return None if text is None else decode(text, list[int])

    def finish(self, seen_live: list[int] | None = None) -> None:
        self._database.rows(
            "UPDATE examinations SET finished = 1, seen_live = ? WHERE id = ?",
            None if seen_live is None else encode(seen_live),
            self.id,
        )
        self.finished = True

    def frame_near(self, time_s: float, within_s: float = SAME_TIME_S) -> ExaminedFrame | None:
        frames = self.frames(time_s - within_s, time_s + within_s)
        return min(frames, key=lambda frame: abs(frame.time_s - time_s), default=None)

    def frames(self, from_s: float = 0, to_s: float = math.inf) -> Iterator[ExaminedFrame]:
        for page in self.pages(from_s, to_s):
            yield from page

    def pages(self, from_s: float = 0, to_s: float = math.inf) -> Iterator[list[ExaminedFrame]]:
        beyond = ">="
        while rows := self._select(
            f"{_FRAME_COLUMNS} FROM frames",
            f"AND time_s {beyond} ? AND time_s <= ? ORDER BY time_s LIMIT {_PAGE_FRAMES}",
            from_s,
            to_s,
        ):
            yield [_frame(row) for row in rows]
            beyond, from_s = ">", rows[-1][0]

    def sample(self, step_s: float) -> list[ExaminedFrame]:
        """The first frame of each step."""
        steps = self._select("min(time_s) FROM frames", "GROUP BY CAST(time_s / ? AS INT)", step_s)
        times_s, frames = sorted(time_s for (time_s,) in steps), list[ExaminedFrame]()
        for start in range(0, len(times_s), _PAGE_FRAMES):
            page = times_s[start : start + _PAGE_FRAMES]
            which = f"AND time_s IN ({', '.join('?' * len(page))}) ORDER BY time_s"
            frames += map(_frame, self._select(f"{_FRAME_COLUMNS} FROM frames", which, *page))
        return frames

    def totals(self) -> tuple[int, int]:
        """Frames, and boxes."""
        ((frames, box_bytes),) = self._select("count(*), total(length(boxes)) FROM frames")
        return frames, int(box_bytes) // BOX.itemsize

    def spans(self) -> list[Span]:
        return self._select("start_s, end_s FROM spans", "ORDER BY start_s")

    def tracks(self) -> np.ndarray:
        """In order of id."""
        rows = self._select("track FROM tracks", "ORDER BY id")
        return np.frombuffer(b"".join(track for (track,) in rows), TRACK)

    def crop(self, track: int) -> bytes:
        rows = self._select("jpeg FROM crops", "AND track = ?", track)
        return rows[0][0] if rows else b""

    def places(self) -> Iterator[tuple[float, Keyframe]]:
        """Each with the time of the frame that founded it."""
        for place, time_s, text in self._select("id, time_s, place FROM places", "ORDER BY id"):
            stored = decode(text, _StoredKeyframe)
            links = {other: np.array(link) for other, link in stored.links.items()}
            yield time_s, Keyframe(place, stored.size, links)

    def sketch(self, place: int) -> bytes:
        return self._select("jpeg FROM sketches", "AND place = ?", place)[0][0]

    def ground(self) -> KeyframeGraph:
        ground = KeyframeGraph()
        for _, place in self.places():
            ground.add(place)
        return ground

    def _spans_with(self, frames: Sequence[ExaminedFrame]) -> list[Span]:
        spans = self._select("start_s, end_s FROM spans", "ORDER BY start_s DESC LIMIT 1")
        for frame in frames:
            joins = spans and frame.time_s - spans[-1][1] < self.method.bridge_s
            spans.append((spans.pop()[0] if joins else frame.time_s, frame.end_s))
        return spans

    def _select(self, what: str, rest: str = "", *values: object) -> list:
        return self._database.rows(f"SELECT {what} WHERE examination = ? {rest}", self.id, *values)


def _frame(row: tuple) -> ExaminedFrame:
    time_s, end_s, number, width, height, place, pose, boxes = row
    frame_pose = FramePose(place, np.frombuffer(pose, "<f8").reshape(3, 3))
    return ExaminedFrame(
        time_s, end_s, number, (width, height), frame_pose, np.frombuffer(boxes, BOX)
    )


def _pose(frame_pose: FramePose) -> bytes:
    return frame_pose.pose.astype("<f8").tobytes()
