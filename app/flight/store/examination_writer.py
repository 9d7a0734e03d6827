"""Stores the engine's frames in an examination, and reads them back for a later pass."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from app.analysis.engine import EngineFrame, TrackedFrame
from app.flight.store.embeddings import Look
from app.flight.store.examination import BOX, Examination, ExaminedFrame, Findings
from app.flight.store.flight import Flight
from app.flight.store.pictures import crop_of
from app.registration.registrar import Registration
from app.tracking.record_table import RecordTable
from app.tracking.tracks import TRACK


class ExaminationWriter:
    """Gathers tracked frames, live or recorded, and saves them in batches."""

    def __init__(self, examination: Examination, save_every_s: float) -> None:
        self.examination, self._save_every_s = examination, save_every_s
        self._unsaved, self._unsaved_tracks = Findings(), RecordTable(TRACK)
        self._saved_s = -math.inf

    def add(self, *frames: TrackedFrame) -> None:
        """Adds frames that are saved together or not at all."""
        for tracked in frames:
            self._gather(tracked)
        if time.monotonic() - self._saved_s >= self._save_every_s:
            self.save()

    def _gather(self, tracked: TrackedFrame) -> None:
        frame, track_ids, tracks = tracked
        frame_pose, new_keyframe, thumbnail_jpeg = frame.registration
        boxes = np.zeros(len(track_ids), BOX)
        boxes["xyxy"], boxes["score"] = frame.found.xyxy, frame.found.scores
        boxes["class_id"], boxes["colour"] = frame.found.class_ids, frame.colours
        boxes["track"] = track_ids
        basics = frame.time_s, frame.end_s, frame.number, frame.size
        self._unsaved.frames.append(
            ExaminedFrame(*basics, frame_pose, boxes, frame.pass_id, frame.scale)
        )
        if new_keyframe:
            self._unsaved.keyframes.append((frame.time_s, new_keyframe, thumbnail_jpeg))
        self._unsaved.looks += [
            Look(int(track_ids[row]), frame.time_s, each) for row, each in frame.judgements.items()
        ]
        self._unsaved_tracks.put(tracks["id"], tracks)
        for track in tracks[tracks["best_s"] == frame.time_s]:
            # Without pixels the crop is left empty, to be filled in when the pass ends.
            crop = b"" if frame.pixels is None else crop_of(frame.pixels, track["best_xyxy"])
            self._unsaved.crops[int(track["id"])] = crop

    def save(self) -> None:
        if self._unsaved.frames:
            self._unsaved.tracks = self._unsaved_tracks.rows
            self.examination.save(self._unsaved)
            self._unsaved, self._unsaved_tracks = Findings(), RecordTable(TRACK)
            self._saved_s = time.monotonic()


def stored_frames(
    flight: Flight, examination: Examination, after_s: float = -math.inf
) -> Iterator[list[EngineFrame]]:
    """Yields every frame after that time, skipped ones too, a page at a time and without pixels."""
    keyframes = dict(examination.keyframes())
    looks_at = defaultdict(list)
    for look in examination.looks():
        looks_at[look.time_s].append(look)

    def restored(stored: ExaminedFrame) -> EngineFrame:
        keyframe = keyframes.get(stored.time_s)
        thumbnail_jpeg = examination.keyframe_thumbnail(keyframe.id) if keyframe else b""
        row_of = {track: row for row, track in enumerate(stored.boxes["track"].tolist())}
        return EngineFrame(
            stored.time_s,
            stored.end_s,
            stored.number,
            stored.size,
            pixels=None,
            still=flight.segment_at(stored.time_s).still,
            registration=Registration(stored.frame_pose, keyframe, thumbnail_jpeg),
            found=stored.detections,
            colours=stored.boxes["colour"],
            judgements={row_of[each.track]: each.judgement for each in looks_at[stored.time_s]},
            scale=stored.scale,
            pass_id=stored.pass_id,
        )

    for page in examination.pages(after_s, with_skipped=True):
        yield [restored(stored) for stored in page if stored.time_s > after_s]
