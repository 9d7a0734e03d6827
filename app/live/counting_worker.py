"""The thread that counts and locates a feed's objects, raises alerts, and stores all of that."""

import contextlib
import queue
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from app.counting.lines_and_zones import LineOrZone, Point
from app.flight.store.edits import Anchor, Bookmark, Edit, EditLog, Note, Removal, Standing, Verdict
from app.flight.store.flight import Flight
from app.home.failures import report_unexpected
from app.live.alerts import Alert, AlertRules, Watch
from app.live.feeds.recorder import Recorder
from app.live.find_follower import FindFollower
from app.live.finds import AddedFind, Find
from app.live.played_file import PlayedFile
from app.live.positions.locator import Locator
from app.live.records import FlowHints, Result
from app.live.result_writer import SAVE_EVERY_S, ResultWriter
from app.live.running_count import CountState, RunningCount
from app.system.threads.mailbox import Mailbox
from app.system.threads.worker import Worker
from detector.errors import UserError


class CountingWorker(Worker):
    """The operator's requests may come from any thread, and are carried out in this one."""

    def __init__(
        self,
        on_alert: Callable[[Alert], None],
        notify: Callable[[str], None],
        locator: Locator,
        played: PlayedFile | None = None,
    ) -> None:
        """`played` is given if the feed is a file, and stores the verdicts on it."""
        super().__init__("counting", in_background=True)
        self.locator, self.played = locator, played
        self.on_marks_changed: Callable[[], None] = lambda: None
        self.results: Mailbox[tuple[Result, FlowHints]] = Mailbox(self._wake_event)
        self.snapshot: CountState | None = None
        self.recorder: Recorder | None = None
        self.watch: Watch | None = None
        self._on_alert, self._notify = on_alert, notify
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._count: RunningCount | None = None
        self._rules: AlertRules | None = None
        self._recording: Recorder | None = None
        self._writer: ResultWriter | None = None
        self._zone_edits: list[int] = []
        self._anchors: dict[tuple[RunningCount, int], Anchor] = {}
        self._follower = FindFollower(locator)
        self._stored_finds: dict[AddedFind, tuple[int | None, Recorder | None]] = {}

    @property
    def has_zones(self) -> bool:
        count = self._count
        return bool(count and count.zones)

    def decide(self, find: Find, standing: Standing) -> None:
        """Gives an alert its verdict. An added find is stored, or removed again."""
        if isinstance(find, Alert):
            self._ask(partial(self._judge, find, standing))
        elif isinstance(find, AddedFind):
            self._ask(
                partial(self._add_find if standing == "confirmed" else self._remove_find, find)
            )

    def keep_zones(self) -> None:
        """Stores a played file's zones in its flight. A recording's are stored when drawn."""

        def keep() -> None:
            if self.played and self._count and self._count.zones:
                with self._storing():
                    self.played.keep_zones([zone for zone, _ in self._count.zones])

        self._ask(keep)

    def bookmark(self, feed_time_s: float) -> None:
        def bookmark() -> None:
            if recorder := self._recording:
                self._store(Bookmark(max(feed_time_s - recorder.zero_s, 0), ""), recorder)

        self._ask(bookmark)

    def add_zone(self, drawn_on: CountState, points: tuple[Point, ...]) -> None:
        def add() -> None:
            if self._count and drawn_on.running_count is self._count:
                time_s = round(drawn_on.frame.time_s - self._count.zero_s, 6)
                zone = LineOrZone(f"Zone {len(self._count.zones) + 1}", time_s, points)
                self._count.zones.append((zone, drawn_on.frame_pose))
                self._zone_edits += filter(None, [self._store(zone, self._recording)])

        self._ask(add)

    def clear_zones(self) -> None:
        def clear() -> None:
            while self._zone_edits:
                self._store(Removal(self._zone_edits.pop()), self._recording)
            if self._count and self._rules:
                self._count.zones.clear()
                self._rules.forget_zones()

        self._ask(clear)

    def _ask(self, request: Callable[[], None]) -> None:
        self._requests.put(request)
        self._wake_event.set()

    def _run(self) -> None:
        running = True
        while running:
            busy = self._wake_event.wait(SAVE_EVERY_S)
            self._wake_event.clear()
            running = not self._stopping.is_set()
            try:
                self._serve(busy)
            except Exception as error:  # the picture and its boxes must go on
                report_unexpected(error, "Objects could not be counted")
        self._close_writer()

    def _serve(self, busy: bool) -> None:
        while not self._requests.empty():
            self._requests.get()()
        recorder = self.recorder
        if recorder and recorder.folder and recorder is not self._recording:
            self._close_writer()
            if self.has_zones:
                self._notify("This is a new flight, so its zones must be drawn again.")
            self._recording, self._count, self._zone_edits = recorder, None, []
            with self._storing():
                self._writer = ResultWriter(recorder.folder, recorder.zero_s)
        if (latest := self.results.take()) and latest[0].method:
            self._add(*latest)
        elif self._writer:
            with self._storing():
                self._writer.save()
        self._update_positions()
        if self._recording and self._recording.join(0):
            self._close_writer()
        if busy and self._count and (snapshot := self._count.snapshot()):
            marked_before = self.snapshot.marks.keys() if self.snapshot else None
            self.snapshot = replace(snapshot, marks=self._follower.marks(self._count))
            if self.snapshot.marks.keys() != marked_before:
                self.on_marks_changed()

    def _update_positions(self, *, for_alerts: bool = False) -> None:
        try:
            if is_renewed := self.locator.update():
                self._save_telemetry()
            if is_renewed or for_alerts:
                self._follower.locate()
        except Exception as error:  # counts and alerts must go on, with or without positions
            report_unexpected(error, "Positions could not be worked out")

    def _save_telemetry(self) -> None:
        if self._writer:
            with self._storing():
                self._writer.telemetry.save(self.locator.telemetry_to_store())

    def _add(self, result: Result, hints: FlowHints) -> None:
        assert result.method
        recording, watch = self._recording, self.watch
        changed_model = not self._count or self._count.adopt(result.method)
        if not self._count:
            self._count = RunningCount(result.method, recording)
            self._rules = AlertRules(self._count)
        if recording and self._writer and changed_model:
            with self._storing():
                self._writer.use_method(self._count.method)
        if not (tracked := self._count.add(result, hints)):
            return
        if recording and self._writer and recording.covers(tracked.frame.time_s):
            with self._storing():
                self._writer.add(tracked)
                if watch:
                    self._writer.save_filter(watch.box_filter)
        time_s, input_scale = result.frame.time_s, result.method.input_scale
        self.locator.add_frame(time_s, tracked.frame, self._count.graph, input_scale)
        alerts = self._rules.new_alerts(watch) if watch and self._rules else []
        for alert in alerts:
            if recording:
                alert.note_stored(recording.flight_id, alert.anchor)
            self._follower.add(alert, alert.view, self._count)
        self._follower.follow(self._count)
        if alerts:
            self._update_positions(for_alerts=True)
        for alert in alerts:
            self._on_alert(alert)

    def _judge(self, alert: Alert, standing: Standing) -> None:
        alert.running_count.decide(alert.track, standing, alert.class_name)
        # A track can raise several alerts, and is one object.
        anchor = self._anchors.setdefault((alert.running_count, alert.track), alert.anchor)
        verdict = Verdict(Anchor(*anchor.view, alert.class_name), standing)
        note = alert.number_note if standing == "confirmed" else ""
        if self.played:
            with self._storing():
                self.played.keep_verdict(verdict, alert.crop, note)
        else:
            # The note comes first, so that Undo in Flights takes back the verdict. A sighting
            # that a later examination misses is shown by its first edit's crop.
            edits = [(Note(verdict.anchor, note), alert.crop)] if note else []
            self._store_all([*edits, (verdict, alert.crop)], alert.running_count.recorder)

    def _add_find(self, find: AddedFind) -> None:
        if find.view:
            self._follower.add(find, find.view, self._count)
        edit = msgspec.structs.replace(find.edit, note=find.number_note)
        if self.played:
            with self._storing():
                self._stored_finds[find] = self.played.keep_find(edit, find.crop), None
        elif recorder := self._recording:
            time_s = max(round(find.edit.time_s - recorder.zero_s, 6), 0)
            edit = msgspec.structs.replace(edit, time_s=time_s)
            find.note_stored(recorder.flight_id, edit.anchor)
            self._stored_finds[find] = self._store(edit, recorder, find.crop), recorder

    def _remove_find(self, find: AddedFind) -> None:
        edit_id, recorder = self._stored_finds.pop(find, (None, None))
        if edit_id and self.played:
            with self._storing():
                self.played.keep_removal(Removal(edit_id))
        elif edit_id:
            self._store(Removal(edit_id), recorder)

    def _store(self, edit: Edit, recorder: Recorder | None, crop: bytes = b"") -> int | None:
        return self._store_all([(edit, crop)], recorder)

    def _store_all(
        self, edits_and_crops: Sequence[tuple[Edit, bytes]], recorder: Recorder | None
    ) -> int | None:
        """Stores edits of one moment in the recording, even one that has ended, if that holds the
        moment. Returns the id of the last."""
        edit = edits_and_crops[-1][0]
        time_s = getattr(getattr(edit, "anchor", edit), "time_s", 0)
        if recorder and recorder.folder and recorder.covers(time_s):
            with self._storing(), Flight(recorder.folder, recording=True) as flight:
                if self._writer:
                    self._writer.save()  # a verdict needs the frame that it names
                return EditLog(flight.database).add_all(edits_and_crops)[-1]
        return None

    @contextlib.contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            writer, self._writer = self._writer, None
            if writer:
                writer.close()
            self._notify(f"Boxes, positions and verdicts are no longer being saved. {error}")

    def _close_writer(self) -> None:
        self._save_telemetry()
        if self._writer:
            with self._storing():
                self._writer.save()
                if self._count:
                    self._writer.save_links(self._count.linker.links)
                self._writer.close()
        self._writer = None
