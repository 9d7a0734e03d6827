"""Where each drawn box's object goes in the frames around it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from app.flight.store.flight import Flight
from app.flight.store.footage import Footage, Shot
from app.flight.store.labels import Box, FrameLabels, Label, as_array, as_box, is_among
from app.flight.store.machine_labels import MachineLabels
from app.flight.store.pictures import crop_of
from app.registration.homography import extent, sides
from app.tracking.single_object_tracker import SingleObjectTracker
from app.video.files import SAME_TIME_S
from detector.boxes import ious
from detector.errors import UserError

REACH_S = 30.0

_STEP_S = 0.06
_BACKWARD_BYTES = 300_000_000  # video decodes only forwards, so going back holds a piece of it
_SAME_TRAIL_IOU = 0.3
# A tiny object's trail can pass to something beside it, with no sign that it has.
_SURE_S_PER_PX = 0.1


class LabelPropagation:
    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self._store = MachineLabels(flight.database)
        self._loaded: dict[tuple[float, Box], np.ndarray] = {}

    def missing(self, frame: FrameLabels) -> list[Box]:
        drawn = [label.xyxy for label in frame.labels if label.drawn]
        if self._flight.segment_at(frame.time_s).still:
            return []
        return [box for box in drawn if self._rows(frame.time_s, box) is None]

    def make(self, frame: FrameLabels, progress: Callable[[float], None]) -> None:
        if not (boxes := self.missing(frame)):
            return
        trails = [[(frame.time_s, *box)] for box in boxes]
        with Footage(self._flight.folder, self._flight.segments) as footage:
            first = footage.shot_at(frame.time_s)
            for box in boxes:
                self._keep_crop(first, frame.time_s, box)
            for half, shots in enumerate((_onwards(footage, first), _back(footage, first))):
                active = {
                    i: SingleObjectTracker(first.pixels, np.array(box))
                    for i, box in enumerate(boxes)
                }
                for shot in shots:
                    progress((half + abs(shot.time_s - first.time_s) / REACH_S) / 2)
                    for index, follower in list(active.items()):
                        if (xyxy := follower.follow(shot.pixels)) is None:
                            del active[index]
                        else:
                            trails[index].append((shot.time_s, *as_box(xyxy)))
                    if not active:
                        break
        for box, trail in zip(boxes, trails, strict=True):
            self._store.put(_maker(box), frame.time_s, sorted(trail))

    def make_all(self, frames: Sequence[FrameLabels], progress: Callable[[float], None]) -> None:
        """The editor makes them as boxes are drawn, unless it is closed first."""
        wanting = list(filter(self.missing, frames))
        for done, frame in enumerate(wanting):
            self.make(frame, lambda share: progress((done + share) / len(wanting)))  # noqa: B023

    def crop(self, time_s: float, box: Box) -> bytes:
        """Of a drawn box. It is cut from the footage once, and is empty if that is away."""
        if crop := self._store.get(_crop_maker(box), time_s, bytes):
            return crop
        with suppress(UserError), Footage(self._flight.folder, self._flight.segments) as footage:
            return self._keep_crop(footage.shot_at(time_s), time_s, box)
        return b""

    def standing(self, frames: Sequence[FrameLabels]) -> list["PropagatedLabel"]:
        """Each as far as the first frame in which a person moved or deleted its box."""
        cuts = [frame for frame in frames if frame.replaced]
        trails = []
        for frame in frames:
            for label in frame.labels:
                if label.drawn and (rows := self._rows(frame.time_s, label.xyxy)) is not None:
                    trails.append(trail := PropagatedLabel(frame.time_s, label, rows))
                    for cut in cuts:
                        trail.end_at(cut)
        return trails

    def _keep_crop(self, shot: Shot, time_s: float, box: Box) -> bytes:
        crop = crop_of(shot.pixels, np.array(box))
        with suppress(UserError):  # a flight that cannot be written to shows it all the same
            self._store.put(_crop_maker(box), time_s, crop)
        return crop

    def _rows(self, time_s: float, box: Box) -> np.ndarray | None:
        if (time_s, box) not in self._loaded:
            if (rows := self._store.get(_maker(box), time_s, list[list[float]])) is None:
                return None
            self._loaded[time_s, box] = np.array(rows)
        return self._loaded[time_s, box]


class PropagatedLabel:
    def __init__(self, drawn_s: float, label: Label, rows: np.ndarray) -> None:
        self.drawn_s, self.drawn_xyxy, self.class_name = drawn_s, label.xyxy, label.class_name
        self._columns = list(rows.T.copy())
        self.from_s, self.to_s = rows[0, 0] - SAME_TIME_S, rows[-1, 0] + SAME_TIME_S

    def covers(self, time_s: float) -> bool:
        return self.from_s <= time_s <= self.to_s

    def box_at(self, time_s: float) -> Box:
        return as_box(self.boxes_at(np.array([time_s]))[0])

    def boxes_at(self, times_s: np.ndarray) -> np.ndarray:
        own_times_s, *edges = self._columns
        return np.column_stack([np.interp(times_s, own_times_s, edge) for edge in edges])

    def end_at(self, cut: FrameLabels) -> None:
        if self.covers(cut.time_s) and is_among(self.box_at(cut.time_s), cut.replaced):
            if cut.time_s > self.drawn_s:
                self.to_s = cut.time_s - 2 * SAME_TIME_S
            elif cut.time_s < self.drawn_s:
                self.from_s = cut.time_s + 2 * SAME_TIME_S


def followed_at(trails: Sequence[PropagatedLabel], time_s: float) -> list[tuple[Label, bool]]:
    """Each with whether it is sure enough to learn from.

    Between two drawn boxes of one object, each trail makes up for the other's drift.
    """
    near = sorted((t for t in trails if t.covers(time_s)), key=lambda t: abs(t.drawn_s - time_s))
    boxes = as_array([trail.box_at(time_s) for trail in near])
    ages_s = np.array([time_s - trail.drawn_s for trail in near])
    same, free, labels = ious(boxes, boxes) >= _SAME_TRAIL_IOU, np.ones(len(near), bool), []
    for index, trail in enumerate(near):
        if free[index]:
            box = boxes[index]
            sure = abs(ages_s[index]) <= _SURE_S_PER_PX * extent(sides(box))
            for other in np.flatnonzero(free & same[index] & (ages_s * ages_s[index] < 0))[:1]:
                box = box + (boxes[other] - box) * ages_s[index] / (ages_s[index] - ages_s[other])
                sure = True
            # Two boxes that were drawn in one frame are two objects, however near.
            free &= ~same[index] | (ages_s == ages_s[index])
            labels.append((Label(as_box(box), trail.class_name, drawn=False), bool(sure)))
    return labels


def _maker(box: Box) -> str:
    return f"trail of {box}"


def _crop_maker(box: Box) -> str:
    return f"crop of {box}"


def _onwards(footage: Footage, first: Shot) -> Iterator[Shot]:
    return _between(footage, first, first.time_s + _STEP_S, first.time_s + REACH_S)


def _back(footage: Footage, first: Shot) -> Iterator[Shot]:
    piece_s = min(max(_BACKWARD_BYTES / first.pixels.nbytes * _STEP_S, 0.5), 4)
    to_s, start_s = first.time_s, max(first.time_s - REACH_S, first.segment.start_s)
    while to_s > start_s:
        from_s = max(to_s - piece_s, start_s)
        yield from reversed(list(_between(footage, first, from_s, to_s - 2 * SAME_TIME_S)))
        to_s = from_s


def _between(footage: Footage, first: Shot, from_s: float, to_s: float) -> Iterator[Shot]:
    for shot in footage.shots_of(first.segment, min(from_s, first.segment.end_s)):
        if shot.time_s > to_s:
            return
        if shot.time_s >= from_s - SAME_TIME_S:
            yield shot
            from_s = shot.time_s + _STEP_S
