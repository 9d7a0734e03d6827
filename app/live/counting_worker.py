"""The thread that counts a feed's objects once each, raises alerts, and stores both."""

import contextlib
import queue
from collections.abc import Callable, Iterator

from app.counting.lines_and_zones import LineOrZone, Point
from app.flight.store.edits import Anchor, Bookmark, Edit, EditLog, Removal, Standing, Verdict
from app.flight.store.flight import Flight
from app.home.failures import report_unexpected
from app.live.alerts import Alert, Watch
from app.live.feeds.recorder import Recorder
from app.live.played_file import PlayedFile
from app.live.records import Followed
from app.live.result_writer import SAVE_EVERY_S, ResultWriter
from app.live.running_count import RunningCount, Snapshot
from app.system.threads.mailbox import Mailbox
from app.system.threads.worker import Worker
from detector.errors import UserError


class CountingWorker(Worker):
    """The operator's requests may come from any thread, and are carried out in this one."""

    def __init__(
        self,
        on_alert: Callable[[Alert], None],
        notify: Callable[[str], None],
        played: PlayedFile | None = None,
    ) -> None:
        """`played` is for a feed that is a file."""
        super().__init__("counting")
        self.played = played
        self.results: Mailbox[Followed] = Mailbox(self._doorbell)
        self.snapshot: Snapshot | None = None
        self.recorder: Recorder | None = None
        self.watch: Watch | None = None
        self._on_alert, self._notify = on_alert, notify
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._tally: RunningCount | None = None
        self._recording: Recorder | None = None
        self._writer: ResultWriter | None = None
        self._zone_edits: list[int] = []
        self._anchors: dict[tuple[RunningCount, int], Anchor] = {}

    @property
    def has_zones(self) -> bool:
        tally = self._tally
        return bool(tally and tally.zones)

    def decide(self, alert: Alert, standing: Standing) -> None:
        def decide() -> None:
            alert.tally.decide(alert.track, standing, alert.anchor.class_name)
            # A track can raise several alerts, and is one object.
            anchor = self._anchors.setdefault((alert.tally, alert.track), alert.anchor)
            verdict = Verdict(Anchor(*anchor.view, alert.anchor.class_name), standing)
            if self.played:
                with self._storing():
                    self.played.keep_verdict(verdict, alert.crop)
            else:
                self._store(verdict, alert.tally.recorder, alert.crop)

        self._ask(decide)

    def keep_zones(self) -> None:
        """Those of a file, in its flight. A recording's are kept as they are drawn."""

        def keep() -> None:
            if self.played and self._tally and self._tally.zones:
                with self._storing():
                    self.played.keep_zones([zone for zone, _ in self._tally.zones])

        self._ask(keep)

    def bookmark(self, feed_time_s: float) -> None:
        def bookmark() -> None:
            if recorder := self._recording:
                self._store(Bookmark(max(feed_time_s - recorder.zero_s, 0), ""), recorder)

        self._ask(bookmark)

    def add_zone(self, drawn_on: Snapshot, points: tuple[Point, ...]) -> None:
        def add() -> None:
            if self._tally and drawn_on.tally is self._tally:
                time_s = round(drawn_on.frame.time_s - self._tally.zero_s, 6)
                zone = LineOrZone(f"Zone {len(self._tally.zones) + 1}", time_s, points)
                self._tally.zones.append((zone, drawn_on.frame_pose))
                self._zone_edits += filter(None, [self._store(zone, self._recording)])

        self._ask(add)

    def clear_zones(self) -> None:
        def clear() -> None:
            while self._zone_edits:
                self._store(Removal(self._zone_edits.pop()), self._recording)
            if self._tally:
                self._tally.zones.clear()
                self._tally.rules.forget_zones()

        self._ask(clear)

    def _ask(self, request: Callable[[], None]) -> None:
        self._requests.put(request)
        self._doorbell.set()

    def _run(self) -> None:
        running = True
        while running:
            busy = self._doorbell.wait(SAVE_EVERY_S)
            self._doorbell.clear()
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
            self._recording, self._tally, self._zone_edits = recorder, None, []
            with self._storing():
                self._writer = ResultWriter(recorder.folder)
        if (followed := self.results.take()) and followed.result.method:
            self._count(followed)
        elif self._writer:
            with self._storing():
                self._writer.save()
        if self._recording and self._recording.join(0):
            self._close_writer()
        if busy and self._tally:
            self.snapshot = self._tally.snapshot()

    def _count(self, followed: Followed) -> None:
        method, frame = followed.result.method, followed.result.frame
        assert method
        changed_model = not self._tally or self._tally.adopt(method)
        recording, watch = self._recording, self.watch
        tally = self._tally = self._tally or RunningCount(method, recording)
        seen = tally.see(followed)
        if recording and self._writer:
            with self._storing():
                if changed_model:
                    self._writer.describe(tally.method)
                if seen and (recording.active or seen[0].seen.time_s <= recording.recorded_s):
                    number = frame.number - recording.frames_before + 1
                    self._writer.note(frame.pixels, number, *seen)
                    if watch:
                        self._writer.keep_filter(watch.box_filter)
        for alert in tally.alerts(watch) if seen and watch else ():
            self._on_alert(alert)

    def _store(self, edit: Edit, recorder: Recorder | None, crop: bytes = b"") -> int | None:
        """Also after its recording has ended, unless it is about something later than that."""
        time_s = getattr(getattr(edit, "anchor", edit), "time_s", 0)
        if recorder and recorder.folder and (recorder.active or time_s <= recorder.recorded_s):
            with self._storing(), Flight(recorder.folder, recording=True) as flight:
                if self._writer:
                    self._writer.save()  # a verdict needs the frame that it names
                return EditLog(flight.database).add(edit, crop)
        return None

    @contextlib.contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            writer, self._writer = self._writer, None
            if writer:
                writer.close()
            self._notify(f"Boxes and verdicts are no longer being saved. {error}")

    def _close_writer(self) -> None:
        if self._writer:
            with self._storing():
                self._writer.save()
                self._writer.close()
        self._writer = None
