"""Holds the state that the review page's widgets share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.flight.geolocation.positions import Positions
from app.flight.review.doubles import Doubts
from app.flight.review.remarks import size_warning
from app.flight.review.review import Overlay, Review, SightingRef
from app.flight.store.edits import (
    AddedSighting,
    Bookmark,
    Edit,
    Merge,
    Note,
    Split,
    TimedBox,
    Verdict,
)
from app.flight.store.examination import ExaminedFrame
from app.flight.store.flight import Flight
from app.flight.store.footage import Shot
from app.flight.store.segments import Segment
from app.geo.resolution import TooSmall
from app.operations.flights import find_missing
from app.operations.player import Player
from app.tracking.box_filter import BoxFilter
from app.ui.flights import garbage
from app.ui.flights.background_work import BackgroundLocator
from app.ui.flights.controller import FlightController
from app.ui.flights.review_buffer import ReviewBuffer
from app.ui.flights.slow_updates import SlowUpdates
from app.ui.widgets.basics import key_text
from app.video.files import SAME_TIME_S
from detector.errors import UserError

T = TypeVar("T")
_POLL_MS = 2000
_SAVE_FILTER_MS = 400


class OpenFlight(QObject):
    """The flight under review, with its player and the chosen sighting.

    Widgets read `review`, edit through `change`, and wrap anything else that must keep its place
    among the operator's keys in `in_turn`. `ReviewBuffer` explains why.
    """

    changed = Signal()
    """Emitted when anything but the picture or the selection has changed."""
    shot_changed = Signal()
    sought = Signal()
    """Emitted when another time is asked for, before its picture is there."""
    selection_changed = Signal()
    refused = Signal(str)
    """Carries the reason why a `reposition` could not be done."""
    closing = Signal()
    _shot_ready = Signal()
    _player_failed = Signal(str)

    def __init__(self, controller: FlightController, folder: Path, review: Review) -> None:
        super().__init__()
        self.controller, self.folder = controller, folder
        self.real_folder = review.flight.folder
        """The same with any symbolic links resolved, as counts name it."""
        self._buffer = ReviewBuffer(review, controller.jobs, self)
        self._buffer.swapped.connect(self._show_reloaded)
        self.in_turn, self.note_write = self._buffer.in_turn, self._buffer.note_write
        self.slow_updates = SlowUpdates(self)
        self.missing: list[Segment] = []
        self.shot: Shot | None = None
        self.frame: ExaminedFrame | None = None
        self.time_s = 0.0
        self.spot: TimedBox | None = None
        """The spot to zoom to, if the last seek was for one."""
        self.track = 0
        """A track of the chosen sighting, whose row and number can both change."""
        self._doubts: tuple[object, Doubts] | None = None
        self._locator = BackgroundLocator(controller.jobs, partial(self._reload, folder))
        self._model = controller.model
        self._closed = False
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
        self._locator.update(review, is_examining=controller.is_examining(folder))
        self._buffer.reload()  # which opens the spare, and takes in anything saved meanwhile
        if not all(box.propagated for box in self.review.drawn):
            controller.follow_drawn_boxes(folder)

    def close(self) -> None:
        self.settle()
        self._closed = True
        self.closing.emit()
        self.controller.flight_changed.disconnect(self._reload)
        self._shot_ready.disconnect()
        self._poll_timer.stop()
        self.slow_updates.stop()
        jobs = self._locator.job, self._proxy_job, self._file_check
        for job in filter(None, jobs):
            job.cancel()
        self.player.stop()
        self.player.shots.take()
        self._buffer.close()

    @property
    def review(self) -> Review:
        """The flight as it is shown. Do not keep it, since another can take its place."""
        return self._buffer.shown

    @property
    def is_behind(self) -> bool:
        """Whether the window has yet to show something that the operator did."""
        return self._buffer.is_behind

    @property
    def is_reloading(self) -> bool:
        return self._buffer.is_reloading

    @property
    def segment(self) -> Segment:
        """The file that is on screen, or is about to be."""
        return self.review.flight.segment_at(self.time_s)

    @property
    def absence(self) -> tuple[str, str]:
        """Says why there is no picture and what to do, or is empty if there is no such trouble."""
        if self.shot or not self.missing:
            return "", ""
        things = "photographs" if self.missing[0].still else "video"
        remedy = f"Plug in the disk, and press Find the {things}. Your work is kept."
        return f"The {things} cannot be found", remedy

    @property
    def row(self) -> int:
        """The row of the chosen sighting, or -1."""
        return self.review.sightings.row_of_track(self.track)

    @property
    def doubts(self) -> Doubts:
        """The doubtful links and the totals' ranges, computed again only when they can differ."""
        stamp = self.review.counts_stamp, self.review.box_filter
        if not (self._doubts and self._doubts[0] == stamp):
            self._doubts = stamp, self.review.doubts()
        return self._doubts[1]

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
        return size_warning(self.review, card, poses)

    def attach(self, sources: Sequence[Path]) -> None:
        self.controller.attach(self.folder, sources)

    def reposition(self, action: Callable[[Flight], None]) -> None:
        """Changes the telemetry, the setup or the maps, in another thread."""
        self.controller.reposition(self.folder, action, self._repositioned)

    def take_drawn_boxes(self) -> None:
        """Shows the box editor's boxes as sightings, and propagates any that it had not."""
        if not all(box.propagated for box in self.review.drawn):
            self.controller.follow_drawn_boxes(self.folder)
        self._reload(self.folder)

    def seek(self, time_s: float) -> None:
        self.time_s, self.spot = time_s, None
        self.player.seek(time_s)
        self.sought.emit()

    def show_spot(self, spot: TimedBox) -> None:
        """Stops at a box's frame, and zooms to it."""
        self.player.playing = False
        self.seek(spot[0])
        self.spot = spot

    def select(self, row: int, *, jump: bool = True) -> None:
        """Chooses the sighting that is now in that row, or none for -1."""
        ref = self.review.ref(row)
        self.in_turn(lambda: self.select_track(self._track_of(ref), jump=jump))

    def select_track(self, track: int, *, jump: bool = True) -> None:
        """Chooses a track's sighting. With `jump`, the player goes to its clearest view."""
        self.track = track
        self.selection_changed.emit()
        if jump and self.row >= 0:
            self.show_spot(self.review.sightings.clearest_view(self.row).view)
            if not self.review.sightings.has_box(self.row):
                self.spot = None

    def set_filter(self, box_filter: BoxFilter) -> None:
        self.review.box_filter = box_filter
        self._filter_timer.start()
        self.changed.emit()

    def settle(self) -> None:
        """Saves any edits and filter that wait, so that others see what the operator meant."""
        with self.controller.reporting():
            self._buffer.finish_waiting(self.changed.emit)
        if self._filter_timer.isActive():
            self._save_filter()

    def change(
        self, edit: Callable[[Review], T], then: Callable[[T], object] = lambda result: None
    ) -> None:
        """Makes an edit in its turn, and reports any error to the operator. If it succeeds, `then`
        gets its result once the sightings show it."""

        def run() -> None:
            with self.controller.reporting():
                withdraw_markers = self.controller.markers.before_edit(self.review)
                try:
                    result = edit(self.review)
                finally:
                    self.note_write()
                    if self.review.needs_rebuild:  # `changed` follows when that is done
                        self.selection_changed.emit()
                    else:
                        self.changed.emit()

                def finish() -> None:
                    withdraw_markers(self.review)
                    then(result)

                self.in_turn(finish)

        self.in_turn(run)

    def undo(self, *, redo: bool = False) -> None:
        """Undoes or redoes an edit, and goes to what it changed."""
        self.change(lambda review: review.undo(redo=redo), self._go_to)

    def _track_of(self, ref: SightingRef | None) -> int:
        row = self.review.row_of(ref)
        return int(self.review.sightings.records["id"][row]) if row >= 0 else 0

    def _go_to(self, edit: Edit | None) -> None:
        if isinstance(edit, Verdict | Merge | Split | Note | AddedSighting):
            self.select(row := self.review.row_at(edit.anchor))
            if isinstance(edit, Verdict | AddedSighting) and not self._is_listed(row):
                self.controller.news.emit(
                    f"That {edit.anchor.class_name} no longer counts. "
                    f"{key_text('Ctrl+Shift+Z')} puts back what Undo took."
                )
        elif isinstance(edit, Bookmark):
            self.seek(edit.time_s)

    def _is_listed(self, row: int) -> bool:
        return row >= 0 and bool(
            self.review.shown[row] or self.review.sightings.having("dismissed")[row]
        )

    def _new_player(self) -> Player:
        segments = self.review.flight.segments
        player = Player(self.folder, segments, self._shot_ready.emit, self._player_failed.emit)
        player.start()
        if self.segment.is_present(self.folder):
            player.seek(self.time_s)
        self._check_files()
        return player

    def _check_files(self) -> None:
        work = partial(find_missing, self.folder)
        self._file_check = self.controller.jobs.read(work, self._note_missing)

    def _report_player_failure(self, failure: str) -> None:
        """Reports a failure to play, and checks whether the video has been taken away."""
        if not self._closed:
            if self.shot and not self.shot.time_s - SAME_TIME_S <= self.time_s < self.shot.end_s:
                self.shot = self.frame = None
                self.shot_changed.emit()
            self.controller.notice.emit(failure)
            self._check_files()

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
        if self._closed:  # the player can finish a picture after it was told to stop
            return
        shot = self.player.shots.take()
        # Photographs change only when asked to, so another than the one asked for is out of date.
        is_asked_for = shot and shot.time_s == self.segment.start_s
        if shot and (is_asked_for or not self.review.flight.only_stills):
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

    def _poll(self) -> None:
        model, self._model = self._model, self.controller.model
        if self._model and not model:  # the first model's libraries have now been imported
            garbage.exempt_existing()
        if not (self.controller.jobs.reads.pending or self.controller.jobs.reviewing.pending):
            garbage.collect_if_due()
        if not self.is_reloading and self._has_news():
            self._buffer.reload()
        elif model is not self._model:  # which decides what is too small
            self.changed.emit()

    def _has_news(self) -> bool:
        with suppress(UserError):  # if its disk has gone, the operator's next action says so
            return self.controller.is_examining(self.folder) or self.review.is_outdated
        return False

    def _reload(self, folder: Path, located: Positions | None = None) -> None:
        if folder == self.folder and not self._closed:
            self._buffer.reload(located)

    def _show_reloaded(self, before: Review) -> None:
        flight, is_examining = self.review.flight, self.controller.is_examining(self.folder)
        if self._filter_timer.isActive():  # it has not been saved yet
            self.review.box_filter = before.box_filter
        is_new_result = flight.facts.examination != before.flight.facts.examination
        if is_new_result or self.row < 0:  # the chosen track may have been cut, or made whole
            self.track = self._track_of(before.ref(before.sightings.row_of_track(self.track)))
        if flight.segments != before.flight.segments or (self.missing and not is_examining):
            self._restart_player()
        self._find_frame()
        self._locator.update(self.review, is_examining=is_examining)
        self.changed.emit()

    def _repositioned(self, refusal: str) -> None:
        if not refusal:
            self._reload(self.folder)
            return
        self.controller.notice.emit(refusal)
        if not self._closed:
            self.refused.emit(refusal)

    def _save_filter(self) -> None:
        self._filter_timer.stop()
        with self.controller.reporting():
            self.review.save_filter()
            self.note_write()
