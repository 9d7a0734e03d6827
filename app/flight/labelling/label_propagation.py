"""Propagates each drawn box to the frames around it, with a single-object tracker."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from app.flight.store.edits import AddedSighting, Edit, EditLog
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage, Shot
from app.flight.store.labels import Box, FrameLabels, Label, LabelLog, as_array, as_box, is_among
from app.flight.store.machine_labels import MachineLabels
from app.flight.store.pictures import crop_of
from app.registration.homography import extent, sides
from app.system.threads.progress import OnProgress
from app.tracking.single_object_tracker import SingleObjectTracker
from app.video.files import SAME_TIME_S
from detector.boxes import ious
from detector.errors import UserError

REACH_S = 30.0

_STEP_S = 0.06
_BACKWARD_BYTES = 300_000_000  # video decodes only forwards, so going back buffers some of it
_SAME_OBJECT_IOU = 0.3
# The tracker can slip from a tiny object to something beside it, with no sign that it has.
_SURE_S_PER_PX = 0.1


class LabelPropagation:
    """Makes, stores and loads the tracks of one flight's drawn boxes."""

    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self._store = MachineLabels(flight.database)
        self._loaded: dict[tuple[float, Box], np.ndarray] = {}

    def missing(self, frame: FrameLabels) -> list[Box]:
        """Returns the frame's drawn boxes that have not been propagated yet."""
        drawn = [label.xyxy for label in frame.labels if label.drawn]
        if self._flight.segment_at(frame.time_s).still:
            return []
        return [box for box in drawn if self._stored_track(frame.time_s, box) is None]

    def pending(self) -> list[FrameLabels]:
        """Returns the labelled frames, and the frames of added finds, that have such a box."""
        labelled = LabelLog(self._flight.database).frames().values()
        added = frames_of_finds(EditLog(self._flight.database).read().values())
        return list(filter(self.missing, [*labelled, *added]))

    def make(self, frame: FrameLabels, progress: OnProgress) -> None:
        """Tracks the frame's new boxes forwards and backwards, and stores their tracks."""
        if not (boxes := self.missing(frame)):
            return
        tracks = [[(frame.time_s, *box)] for box in boxes]
        with self._flight.footage() as footage:
            first = footage.shot_at(frame.time_s)
            for box in boxes:
                self._keep_crop(first, frame.time_s, box)
            for half, shots in enumerate(
                (_frames_after(footage, first), _frames_before(footage, first))
            ):
                trackers = (SingleObjectTracker(first.pixels, np.array(box)) for box in boxes)
                active = dict(enumerate(trackers))
                for shot in shots:
                    progress((half + abs(shot.time_s - first.time_s) / REACH_S) / 2)
                    for index, tracker in list(active.items()):
                        if (xyxy := tracker.follow(shot.pixels)) is None:
                            del active[index]
                        else:
                            tracks[index].append((shot.time_s, *as_box(xyxy)))
                    if not active:
                        break
        for box, track in zip(boxes, tracks, strict=True):
            self._store.put(_track_key(box), frame.time_s, sorted(track))

    def make_all(self, frames: Sequence[FrameLabels], progress: OnProgress) -> None:
        """Propagates every box that the editor was closed too soon to propagate."""
        pending = list(filter(self.missing, frames))
        for done, frame in enumerate(pending):
            self.make(frame, lambda share: progress((done + share) / len(pending)))  # noqa: B023

    def crop(self, time_s: float, box: Box) -> bytes:
        """Returns a drawn box's crop, which is cut once and stored. It is empty without footage."""
        if crop := self._store.get(_crop_key(box), time_s, bytes):
            return crop
        with suppress(UserError), self._flight.footage() as footage:
            return self._keep_crop(footage.shot_at(time_s), time_s, box)
        return b""

    def propagated_labels(self, frames: Sequence[FrameLabels]) -> list["PropagatedLabel"]:
        """Returns the propagated labels, each cut off where a person moved or deleted its box."""
        cuts = [frame for frame in frames if frame.replaced]
        tracks = []
        for frame in frames:
            for label in frame.labels:
                rows = self._stored_track(frame.time_s, label.xyxy) if label.drawn else None
                if rows is not None:
                    tracks.append(track := PropagatedLabel(frame.time_s, label, rows))
                    for cut in cuts:
                        track.end_at(cut)
        return tracks

    def _keep_crop(self, shot: Shot, time_s: float, box: Box) -> bytes:
        crop = crop_of(shot.pixels, np.array(box))
        with suppress(UserError):  # a flight that cannot be written to shows it all the same
            self._store.put(_crop_key(box), time_s, crop)
        return crop

    def _stored_track(self, time_s: float, box: Box) -> np.ndarray | None:
        if (time_s, box) not in self._loaded:
            if (rows := self._store.get(_track_key(box), time_s, list[list[float]])) is None:
                return None
            self._loaded[time_s, box] = np.array(rows)
        return self._loaded[time_s, box]


class PropagatedLabel:
    """A drawn box's track, which gives its label a box from `from_s` to `to_s`."""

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
        """Shortens the track to stop at a frame, if a person replaced its box there."""
        if self.covers(cut.time_s) and is_among(self.box_at(cut.time_s), cut.replaced):
            if cut.time_s > self.drawn_s:
                self.to_s = cut.time_s - 2 * SAME_TIME_S
            elif cut.time_s < self.drawn_s:
                self.from_s = cut.time_s + 2 * SAME_TIME_S


def propagated_at(tracks: Sequence[PropagatedLabel], time_s: float) -> list[tuple[Label, bool]]:
    """Returns the propagated boxes at a time, each with whether it is reliable enough to train on.
    Between two drawn boxes of one object, the two tracks are blended to cancel their drift."""
    near = sorted((t for t in tracks if t.covers(time_s)), key=lambda t: abs(t.drawn_s - time_s))
    boxes = as_array([track.box_at(time_s) for track in near])
    ages_s = np.array([time_s - track.drawn_s for track in near])
    same, free, labels = ious(boxes, boxes) >= _SAME_OBJECT_IOU, np.ones(len(near), bool), []
    for index, track in enumerate(near):
        if free[index]:
            box = boxes[index]
            sure = abs(ages_s[index]) <= _SURE_S_PER_PX * extent(sides(box))
            for other in np.flatnonzero(free & same[index] & (ages_s * ages_s[index] < 0))[:1]:
                box = box + (boxes[other] - box) * ages_s[index] / (ages_s[index] - ages_s[other])
                sure = True
            # Two boxes that were drawn in one frame are two objects, however near.
            free &= ~same[index] | (ages_s == ages_s[index])
            labels.append((Label(as_box(box), track.class_name, drawn=False), bool(sure)))
    return labels


def frames_of_finds(edits: Iterable[Edit]) -> list[FrameLabels]:
    """Returns the box of each find that was added in a picture, as if it had been drawn there."""
    return [
        FrameLabels(edit.time_s, (Label(edit.xyxy, edit.class_name),))
        for edit in edits
        if isinstance(edit, AddedSighting) and edit.xyxy
    ]


def _track_key(box: Box) -> str:
    return f"trail of {box}"


def _crop_key(box: Box) -> str:
    return f"crop of {box}"


def _frames_after(footage: Footage, first: Shot) -> Iterator[Shot]:
    return _frames_between(footage, first, first.time_s + _STEP_S, first.time_s + REACH_S)


def _frames_before(footage: Footage, first: Shot) -> Iterator[Shot]:
    buffer_s = min(max(_BACKWARD_BYTES / first.pixels.nbytes * _STEP_S, 0.5), 4)
    to_s, start_s = first.time_s, max(first.time_s - REACH_S, first.segment.start_s)
    while to_s > start_s:
        from_s = max(to_s - buffer_s, start_s)
        yield from reversed(list(_frames_between(footage, first, from_s, to_s - 2 * SAME_TIME_S)))
        to_s = from_s


def _frames_between(footage: Footage, first: Shot, from_s: float, to_s: float) -> Iterator[Shot]:
    for shot in footage.shots_of(first.segment, min(from_s, first.segment.end_s)):
        if shot.time_s > to_s:
            return
        if shot.time_s >= from_s - SAME_TIME_S:
            yield shot
            from_s = shot.time_s + _STEP_S
