"""Holds the state that the review page's widgets share, and runs its background work."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import Category, Trace, list_counted
from app.flight.geolocation.positions import Positions
from app.flight.review.remarks import size_warning
from app.flight.review.review import Overlay, Review
from app.flight.store.edits import Bookmark, Edit, Merge, Note, Removal, Verdict
from app.flight.store.examination import ExaminedFrame
from app.flight.store.flight import Flight
from app.flight.store.footage import Shot
from app.flight.store.segments import Segment
from app.geo.resolution import TooSmall
from app.operations.flights import find_missing, trace_flight
from app.operations.jobs import Job
from app.operations.model_choice import NextExamination, next_examination
from app.operations.player import Player
from app.operations.telemetry import locate_flight
from app.registration.keyframe_graph import UNREGISTERED
from app.tracking.box_filter import BoxFilter
from app.ui.flights.controller import FlightController
from app.video.files import SAME_TIME_S

_POLL_MS = 2000
_SAVE_FILTER_MS = 400
_LOCATING_REST = 5  # times as long as it took, while an examination needs the processor
_OFFERS = {
    NextExamination.FIRST: "Examine",
    NextExamination.SKIPPED_FRAMES: "Examine skipped frames",
    NextExamination.OTHER_MODEL: "Examine with {model}",
    NextExamination.CONTINUE: "Continue examining",
    NextExamination.AGAIN: "Examine again",
}


class OpenFlight(QObject):
    """The flight under review, with its player and the chosen sighting."""

    changed = Signal()
    """Emitted when anything but the picture or the selection has changed."""
    shot_changed = Signal()
    selection_changed = Signal()
    refused = Signal(str)
    """Emitted when a `reposition` ends, with the reason if it could not be done."""
    closing = Signal()
    _shot_ready = Signal()
    _player_failed = Signal(str)

    def __init__(self, controller: FlightController, folder: Path) -> None:
        super().__init__()
        self.controller, self.folder = controller, folder
        self.review = Review(folder, locating=False)
        self.missing: list[Segment] = []
        self.shot: Shot | None = None
        self.frame: ExaminedFrame | None = None
        self.traces: list[Trace] | None = []
        """The trace of each line and zone, or None while they are being computed."""
        self.time_s = 0.0
        self._track = 0  # of the chosen sighting, whose row and number can both change
        self._tracing: Job | None = None
        self._locating: Job | None = None
        self._model = controller.model
        self._locate_from_s, self._closed = 0.0, False
        self._shot_ready.connect(self._take_shot, Qt.ConnectionType.QueuedConnection)
        self._player_failed.connect(self._report_player_failure, Qt.ConnectionType.QueuedConnection)
        self.player = self._new_player()
        self._proxy_job = controller.make_proxies(folder, self._use_proxies)
        self._filter_timer = QTimer(self, singleShot=True, interval=_SAVE_FILTER_MS)
        self._filter_timer.timeout.connect(self._save_filter)
        self._poll_timer = QTimer(self, interval=_POLL_MS)
        self._poll_timer.timeout.connect(self._poll)
        self._poll_timer.start()
        controller.flight_changed.connect(self._reload)
        controller.library.telemetry_offered.connect(self.attach)
        self._trace()
        self._locate()
        QTimer.singleShot(0, self, self._freeze_objects)  # once the last flight has been closed
        if not all(box.propagated for box in self.review.drawn):
            controller.follow_drawn_boxes(folder)

    def close(self) -> None:
        self._closed = True
        self.closing.emit()
        self.controller.flight_changed.disconnect(self._reload)
        self.controller.library.telemetry_offered.disconnect(self.attach)
        self._shot_ready.disconnect()
        self._poll_timer.stop()
        self.settle()
        for job in filter(None, (self._tracing, self._locating, self._proxy_job, self._file_check)):
            job.cancel()
        self.player.stop()
        self.player.shots.take()
        self.review.close()
        gc.unfreeze()

    @property
    def row(self) -> int:
        """The row of the chosen sighting, or -1."""
        return self.review.sightings.row_of_track(self._track)

    @property
    def overlay(self) -> Overlay | None:
        return self.review.overlay(self.frame, also=self.row) if self.frame else None

    @property
    def at_chosen(self) -> bool:
        """Whether the player rests on the chosen sighting's clearest view."""
        best_s = self.review.sightings.records["best_s"]
        return self.row >= 0 and not self.player.playing and abs(best_s[self.row] - self.time_s) < 1

    @property
    def pose(self) -> np.ndarray:
        """The camera's POSE now, in an array."""
        return self.review.positions.camera_poses.at(np.array([self.time_s]))

    def too_small(self, *, throughout: bool = False) -> TooSmall | None:
        """Returns which classes are too small for the model in use, now or in the whole flight."""
        if not (self.controller.model and self.review.flight.geodata.sources):
            return None
        card, poses = self.controller.model.card, None if throughout else self.pose
        return size_warning(self.review, card.classes, card.input_scale, poses)

    def attach(self, sources: Sequence[Path]) -> None:
        self.controller.attach(self.folder, sources)

    def reposition(self, action: Callable[[Flight], None]) -> None:
        """Changes the telemetry, the setup or the maps, in another thread."""
        self.controller.reposition(self.folder, action, self._repositioned)

    @property
    def next_examination(self) -> str:
        """The text of the button that examines it, or an empty one if there is nothing to do."""
        if self.missing or self.controller.is_examining(self.folder):
            return ""
        model = self.controller.model
        offer = next_examination(self.review, model.method if model else None)
        return _OFFERS[offer].format(model=model.path.stem[:24] if model else "") if offer else ""

    def examine(self) -> None:
        again = self.next_examination == _OFFERS[NextExamination.AGAIN]
        self.controller.examine(self.folder, again=again)
        self.changed.emit()

    def line_and_zone_counts(self) -> Counter[Category]:
        return Counter(category for _, category in list_counted(self.review, self.traces or []))

    def add_line_or_zone(self, line_or_zone: LineOrZone) -> None:
        """Saves a line or zone that was drawn on the frame on screen."""
        self.change(lambda review: review.edit(line_or_zone))
        if self.frame and self.frame.frame_pose.keyframe_id == UNREGISTERED:
            self.controller.notice.emit(
                f"No steady ground shows here, so {line_or_zone.name} is fixed to the picture."
            )

    def rename_line_or_zone(self, edit_id: int, name: str) -> None:
        def rename(review: Review) -> None:
            review.edit(msgspec.structs.replace(review.lines_and_zones[edit_id], name=name))
            review.edit(Removal(edit_id))

        self.change(rename)

    def take_drawn_boxes(self) -> None:
        """Shows the box editor's boxes as sightings, and propagates any that it had not."""
        if not all(box.propagated for box in self.review.drawn):
            self.controller.follow_drawn_boxes(self.folder)
        self._reload(self.folder)

    def seek(self, time_s: float) -> None:
        self.time_s = time_s
        self.player.seek(time_s)

    def select(self, row: int, *, jump: bool = True) -> None:
        records = self.review.sightings.records
        self._track = int(records["id"][row]) if row >= 0 else 0
        self.selection_changed.emit()
        if jump and row >= 0:
            self.player.playing = False
            self.seek(float(records["best_s"][row]))

    def set_filter(self, box_filter: BoxFilter) -> None:
        self.review.box_filter = box_filter
        self._filter_timer.start()
        self.changed.emit()

    def settle(self) -> None:
        """Saves any pending filter, so that other threads see the flight as it is on screen."""
        if self._filter_timer.isActive():
            self._save_filter()

    def change(self, action: Callable[[Review], object]) -> bool:
        """Runs an edit, reports any error to the operator, and returns whether it succeeded."""
        review, done = self.review, False
        lines_and_zones, sightings = review.lines_and_zones, review.sightings
        with self.controller.reporting():
            action(review)
            done = True
        # A drawn box is traced only where its sighting has no other, which a merge can change.
        is_regrouped = review.drawn and review.sightings is not sightings
        if review.lines_and_zones != lines_and_zones or (lines_and_zones and is_regrouped):
            self._trace()
        self.changed.emit()
        return done

    def undo(self, *, redo: bool = False) -> None:
        """Undoes or redoes an edit, and goes to what it changed."""
        undone: list[Edit | None] = []
        self.change(lambda review: undone.append(review.undo(redo=redo)))
        for edit in undone:
            if isinstance(edit, Verdict | Merge | Note):
                self.select(self.review.row_at(edit.anchor))
            elif isinstance(edit, Bookmark):
                self.seek(edit.time_s)

    def _new_player(self) -> Player:
        segments = self.review.flight.segments
        player = Player(self.folder, segments, self._shot_ready.emit, self._player_failed.emit)
        player.start()
        segment = self.review.flight.segment_at(self.time_s)
        if segment.is_present(self.folder):
            player.seek(self.time_s)
        self._file_check = self.controller.jobs.read(
            partial(find_missing, self.folder), self._note_missing
        )
        return player

    def _report_player_failure(self, failure: str) -> None:
        """Reports a failure to play, and checks whether the video has been taken away."""
        if not self._closed:
            if self.shot and not self.shot.time_s - SAME_TIME_S <= self.time_s < self.shot.end_s:
                self.shot = self.frame = None
                self.shot_changed.emit()
            self.controller.notice.emit(failure)
            self._file_check = self.controller.jobs.read(
                partial(find_missing, self.folder), self._note_missing
            )

    def _note_missing(self, missing: list[Segment]) -> None:
        self.missing = missing
        self.changed.emit()

    def _restart_player(self) -> None:
        self._file_check.cancel()
        old, self.player = self.player, self._new_player()
        self.player.speed = old.speed
        if old.playing:
            self.player.toggle()
        old.stop()

    def _use_proxies(self, made: bool) -> None:
        if made:
            self._restart_player()

    def _take_shot(self) -> None:
        if shot := self.player.shots.take():
            self.shot, self.time_s = shot, shot.time_s
            self.controller.left_at_s[self.folder] = shot.time_s
            self._find_frame()
            self.shot_changed.emit()

    def _find_frame(self) -> None:
        if shot := self.shot:
            within_s = shot.segment.frame_s / 2 if shot.from_proxy else SAME_TIME_S
            self.frame = None
            with self.controller.reporting():
                self.frame = self.review.frame_near(shot.time_s, within_s)

    def _freeze_objects(self) -> None:
        """Exempts all existing objects from garbage collection until the flight is closed. A full
        collection would stall the window for 0.2 s, nearly all of it on the libraries' objects."""
        if not self._closed:
            gc.freeze()

    def _poll(self) -> None:
        model, self._model = self._model, self.controller.model
        if self._model and not model:  # the first model's libraries have now been imported
            self._freeze_objects()
        if self.controller.is_examining(self.folder):
            self._reload(self.folder)
        elif model is not self._model:  # which decides what is too small
            self.changed.emit()

    def _reload(self, folder: Path, located: Positions | None = None) -> None:
        if folder != self.folder or self._closed:
            return
        self.settle()
        before, segments = self.review.flight.facts.examination, self.review.flight.segments
        with self.controller.reporting():
            self.review.reload(located)
        if before != self.review.flight.facts.examination:
            self._track, self.traces = 0, None
        if segments != self.review.flight.segments or (
            self.missing and not self.controller.is_examining(folder)
        ):
            self._restart_player()
        self._find_frame()
        if not (self._tracing and self.controller.is_examining(folder)):
            self._trace()
        self._locate()
        self.changed.emit()

    def _repositioned(self, refusal: str) -> None:
        if refusal:
            self.controller.notice.emit(refusal)
        if not self._closed:
            self._reload(self.folder)
            self.refused.emit(refusal)

    def _locate(self) -> None:
        resting = (
            self.controller.is_examining(self.folder) and time.monotonic() < self._locate_from_s
        )
        job = self._locating
        under_way = job and not (job.progress.cancelled or job.failure)
        if self.review.positions.outdated and not (resting or under_way):
            then = partial(self._located, time.monotonic())
            self._locating = self.controller.jobs.read(partial(locate_flight, self.folder), then)

    def _located(self, began_s: float, positions: Positions) -> None:
        now_s, self._locating = time.monotonic(), None
        self._locate_from_s = now_s + _LOCATING_REST * (now_s - began_s)
        self._reload(self.folder, positions)

    def _trace(self) -> None:
        if self._tracing:
            self._tracing.cancel()
        lines_and_zones = list(self.review.lines_and_zones.values())
        if lines_and_zones != [each.line_or_zone for each in self.traces or []]:
            self.traces = None
        self._tracing = self.controller.jobs.read(partial(trace_flight, self.folder), self._traced)

    def _traced(self, traces: list[Trace]) -> None:
        before, self.traces, self._tracing = self.traces, traces, None
        if traces or before != []:
            self.changed.emit()

    def _save_filter(self) -> None:
        self._filter_timer.stop()
        with self.controller.reporting():
            self.review.save_filter()
