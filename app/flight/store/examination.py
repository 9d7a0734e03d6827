"""Stores what one model found in a flight. All of it can be computed again from the footage."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from app.analysis.planning import EVERY_FRAME, FIRST_PASS, PassPlanner
from app.flight.store.database import Database
from app.flight.store.embeddings import (
    Look,
    StoredAppearances,
    read_appearances,
    read_looks,
    save_looks,
)
from app.flight.store.method import Method
from app.flight.store.records import decode, encode
from app.flight.store.schema import EXAMINATION_TABLES
from app.flight.store.spans import Span
from app.registration.keyframe_graph import FramePose, Keyframe, KeyframeGraph
from app.tracking.tracks import LINK, TRACK
from app.video.files import SAME_TIME_S
from detector.boxes import Detections

BOX = np.dtype(
    [
        ("xyxy", "<f4", 4),
        ("score", "<f4"),
        ("class_id", "<u2"),
        ("colour", "u1", 3),
        ("track", "<u4"),
    ]
)
ENGINE_VERSION = 6
"""Raise it with any change that gives other boxes or tracks from the same model and footage, so
that results from before the change are never reused or resumed."""
_PAGE_FRAMES = 1000  # a read holds up a writer, so long ones go in pages
_FRAME_COLUMNS = "time_s, end_s, number, width, height, place, pose, boxes, pass, scale"
_EXAMINED = "AND pass > 0"  # a frame that was skipped on purpose has a row too, for its time
_LOOK_LASTS_S = 1.0  # skipped frames this soon after an examined one count as watched


@dataclass(frozen=True)
class ExaminedFrame:
    time_s: float
    end_s: float
    number: int
    """Counted from 1. It is only for the formats that count frames; everything else uses time."""
    size: tuple[int, int]
    frame_pose: FramePose
    boxes: np.ndarray
    pass_id: int = 1
    scale: float = 1.0
    """The factor by which the frame was resized to be searched, or SKIP. Unless `pass_id` is 0, a
    frame that was not searched was followed: it has the boxes of the objects already known."""

    @property
    def detections(self) -> Detections:
        boxes = self.boxes
        return Detections(
            boxes["xyxy"].copy(), boxes["class_id"].astype(int), boxes["score"].copy()
        )


@dataclass
class Findings:
    """A batch of results, to be saved together."""

    frames: list[ExaminedFrame] = field(default_factory=list)
    keyframes: list[tuple[float, Keyframe, bytes]] = field(default_factory=list)
    tracks: np.ndarray = field(default_factory=lambda: np.zeros(0, TRACK))
    crops: dict[int, bytes] = field(default_factory=dict)
    looks: list[Look] = field(default_factory=list)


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
        """Whether it can no longer change. A live one is marked as finished, but still grows."""
        return self.finished and not self.method.live

    @property
    def is_first_pass(self) -> bool:
        """Whether it is only a quick look at some keyframes, whose counts are provisional."""
        return self.passes() == [FIRST_PASS]

    @property
    def skips_frames(self) -> bool:
        """Whether some frames were left out on purpose, by Live or by a planner."""
        if self.method.live or self.passes()[-1] == EVERY_FRAME:
            return self.method.live
        return bool(self._select("1 FROM frames", "AND scale = 0 LIMIT 1"))

    @property
    def bridge_s(self) -> float:
        """The longest time between two examined frames that does not count as a gap."""
        return max(self.method.bridge_s, _LOOK_LASTS_S if self.skips_frames else 0)

    def passes(self) -> list[PassPlanner]:
        """Returns the planner of each pass that went into it, in order and with its own last."""
        rows = self._select("planner FROM passes", "ORDER BY id")
        return [decode(text, PassPlanner) for (text,) in rows] or [EVERY_FRAME]

    def save_passes(self, planners: Sequence[PassPlanner]) -> None:
        rows = [(self.id, pass_id, encode(each)) for pass_id, each in enumerate(planners, 1)]
        self._database.put("passes", rows)

    def save(self, findings: Findings) -> None:
        """Saves the batch in one transaction, so that a killed run resumes from a whole frame. Its
        frames must follow those already saved."""
        frames = list(map(_row_of, findings.frames))
        keyframes = [
            (each.id, time_s, _encode_keyframe(each)) for time_s, each, _ in findings.keyframes
        ]
        with self._database.transaction():
            tables: dict[str, Sequence[Sequence[object]]] = {
                "frames": frames,
                "places": keyframes,
                "sketches": [(keyframe.id, jpeg) for _, keyframe, jpeg in findings.keyframes],
                "tracks": [(int(track["id"]), track.tobytes()) for track in findings.tracks],
                "crops": list(findings.crops.items()),
                "spans": self._spans_with(findings.frames),
            }
            for table, rows in tables.items():
                self._database.put(table, [(self.id, *row) for row in rows])
            save_looks(self._database, self.id, findings.looks)

    def replace_boxes(self, frames: Sequence[ExaminedFrame]) -> None:
        """Saves frames that are stored already, and whose boxes have changed."""
        self._database.put("frames", [(self.id, *_row_of(frame)) for frame in frames])

    def save_links(self, links: np.ndarray, tracks: np.ndarray) -> None:
        """Saves TRACK records whose sightings were decided anew, and the LINK records between
        them, in one transaction. These replace all links that began at those tracks."""
        with self._database.transaction():
            self.save(Findings(tracks=tracks))
            self._database.rows(
                "DELETE FROM links WHERE examination = ? "
                "AND first IN (SELECT value FROM json_each(?))",
                self.id,
                encode(tracks["id"].tolist()),
            )
            self._database.put("links", [(self.id, *link) for link in links.tolist()])

    def amend(self, method: Method) -> None:
        self._database.rows(
            "UPDATE examinations SET method = ? WHERE id = ?", encode(method), self.id
        )
        self.method = method

    def delete(self) -> None:
        with self._database.transaction():
            for table in EXAMINATION_TABLES:
                self._database.rows(f"DELETE FROM {table} WHERE examination = ?", self.id)
            self._database.rows("DELETE FROM examinations WHERE id = ?", self.id)

    def seen_live(self) -> list[int] | None:
        """Returns its tracks that were shown while recording, or None if nothing was live."""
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

    def pages(
        self, from_s: float = 0, to_s: float = math.inf, *, with_skipped: bool = False
    ) -> Iterator[list[ExaminedFrame]]:
        beyond, which = ">=", "" if with_skipped else _EXAMINED
        while rows := self._select(
            f"{_FRAME_COLUMNS} FROM frames",
            f"{which} AND time_s {beyond} ? AND time_s <= ? ORDER BY time_s LIMIT {_PAGE_FRAMES}",
            from_s,
            to_s,
        ):
            yield [_frame(row) for row in rows]
            beyond, from_s = ">", rows[-1][0]

    def sample(self, step_s: float) -> list[ExaminedFrame]:
        """Returns the first examined frame of each step of time."""
        by_step = f"{self._only_examined()} GROUP BY CAST(time_s / ? AS INT)"
        steps = self._select("min(time_s) FROM frames", by_step, step_s)
        times_s, frames = sorted(time_s for (time_s,) in steps), list[ExaminedFrame]()
        for start in range(0, len(times_s), _PAGE_FRAMES):
            page = times_s[start : start + _PAGE_FRAMES]
            which = f"AND time_s IN ({', '.join('?' * len(page))}) ORDER BY time_s"
            frames += map(_frame, self._select(f"{_FRAME_COLUMNS} FROM frames", which, *page))
        return frames

    def searches(self, step_s: float) -> np.ndarray:
        """Returns the time, width, height and scale of the closest search in each step of time."""
        by_step = "AND scale > 0 GROUP BY CAST(time_s / ? AS INT) ORDER BY time_s"
        rows = self._select("time_s, width, height, max(scale) FROM frames", by_step, step_s)
        return np.array(rows, float).reshape(-1, 4)

    def totals(self) -> tuple[int, int]:
        """Returns the number of examined frames, and the number of boxes in them."""
        sums = "count(*), total(length(boxes)) FROM frames"
        ((frames, box_bytes),) = self._select(sums, self._only_examined())
        return frames, int(box_bytes) // BOX.itemsize

    def frame_counts(self) -> tuple[int, int]:
        """Returns the number of frames that were read, and of those that were searched."""
        ((frames, searched),) = self._select("count(*), total(scale > 0) FROM frames")
        return frames, int(searched)

    def spans(self) -> list[Span]:
        """Returns the stretches of the flight that were watched."""
        return self._select("start_s, end_s FROM spans", "ORDER BY start_s")

    def decoded_spans(self) -> list[Span]:
        """Returns the span of each frame that could be read, whether examined or skipped."""
        return self._select("time_s, end_s FROM frames", "ORDER BY time_s")

    def tracks(self) -> np.ndarray:
        """Returns a TRACK record for each track, in order of id."""
        rows = self._select("track FROM tracks", "ORDER BY id")
        return np.frombuffer(b"".join(track for (track,) in rows), TRACK)

    def links(self) -> np.ndarray:
        """Returns a LINK record for each pair of tracks that is, or may be, one object."""
        rows = self._select("first, second, probability FROM links", "ORDER BY first, second")
        return np.array(rows, LINK)

    def looks(self) -> list[Look]:
        """Returns the verifier's answers, in order of track and then of time."""
        return read_looks(self._database, self.id)

    def appearances(self) -> StoredAppearances:
        return read_appearances(self._database, self.id)

    def kind(self, track: int, class_name: str) -> str:
        """Returns the verifier's finer name for a track of that class, or an empty text."""
        surest = "AND track = ? AND class_name = ? ORDER BY probability DESC LIMIT 1"
        rows = self._select("kind FROM embeddings", surest, track, class_name)
        return rows[0][0] if rows else ""

    def crop(self, track: int) -> bytes:
        rows = self._select("jpeg FROM crops", "AND track = ?", track)
        return rows[0][0] if rows else b""

    def keyframes(self) -> Iterator[tuple[float, Keyframe]]:
        """Yields each keyframe with its time, in order."""
        for number, time_s, text in self._select("id, time_s, place FROM places", "ORDER BY id"):
            stored = decode(text, _StoredKeyframe)
            links = {other: np.array(link) for other, link in stored.links.items()}
            yield time_s, Keyframe(number, stored.size, links)

    def keyframe_thumbnail(self, keyframe_id: int) -> bytes:
        return self._select("jpeg FROM sketches", "AND place = ?", keyframe_id)[0][0]

    def keyframe_graph(self) -> KeyframeGraph:
        graph = KeyframeGraph()
        for _, keyframe in self.keyframes():
            graph.add(keyframe)
        return graph

    def _spans_with(self, frames: Sequence[ExaminedFrame]) -> list[Span]:
        spans = self._select("start_s, end_s FROM spans", "ORDER BY start_s DESC LIMIT 1")
        ((examined_s,),) = self._select("max(time_s) FROM frames", _EXAMINED)
        for frame in frames:
            joins = spans and frame.time_s - spans[-1][1] < self.method.bridge_s
            if frame.pass_id:
                examined_s = frame.time_s
            elif not joins or frame.time_s - examined_s > _LOOK_LASTS_S - SAME_TIME_S:
                continue
            spans.append((spans.pop()[0] if joins else frame.time_s, frame.end_s))
        return spans

    def _only_examined(self) -> str:
        """Returns the condition only where it is needed, since testing it reads every box."""
        return _EXAMINED if self.skips_frames else ""

    def _select(self, what: str, rest: str = "", *values: object) -> list:
        return self._database.rows(f"SELECT {what} WHERE examination = ? {rest}", self.id, *values)


def _frame(row: tuple) -> ExaminedFrame:
    time_s, end_s, number, width, height, keyframe_id, pose, packed, pass_id, scale = row
    frame_pose = FramePose(keyframe_id, np.frombuffer(pose, "<f8").reshape(3, 3))
    boxes = np.frombuffer(packed, BOX)
    return ExaminedFrame(time_s, end_s, number, (width, height), frame_pose, boxes, pass_id, scale)


def _row_of(frame: ExaminedFrame) -> tuple:
    pose = frame.frame_pose.keyframe_id, frame.frame_pose.pose.astype("<f8").tobytes()
    result = frame.boxes.tobytes(), frame.pass_id, frame.scale
    return frame.time_s, frame.end_s, frame.number, *frame.size, *pose, *result


def _encode_keyframe(keyframe: Keyframe) -> str:
    links = {other: link.tolist() for other, link in keyframe.links.items()}
    return encode(_StoredKeyframe(keyframe.size, links))
