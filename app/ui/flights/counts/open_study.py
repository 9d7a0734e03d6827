"""Keeps the study of the open flight, and of any that were added to it, up to date."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.flight.counts.flight_counts import FlightCounts, count_flight
from app.flight.counts.measurements import Measurements, measurement_inputs
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.review.review import Review
from app.flight.store.edits import Edit
from app.flight.traffic.study import Study
from app.operations.jobs import Job
from app.operations.joint_studies import Layout, follow_layout, join_study
from app.operations.traffic import measure_folder
from app.system.threads.progress import Progress
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.review_buffer import open_review


class _Member:
    """One flight of the study, and how far its counting has got."""

    def __init__(self, flight: OpenFlight) -> None:
        self.flight = flight
        self.measured_for: object = ()
        self.measuring: Job | None = None
        self.measurements: Measurements | None = None
        self.counts: FlightCounts | None = None
        """None if the flight has changed since it was counted."""

    @property
    def is_measured(self) -> bool:
        """Whether its measurements are of all that has been saved, or as near as they can be while
        it is being examined."""
        flight = self.flight
        is_reloading = flight.is_reloading and not flight.controller.is_examining(flight.folder)
        return bool(self.measurements) and not (self.measuring or is_reloading)


class OpenStudy(QObject):
    """Measuring and counting are jobs. What a key does depends on the counts that it was pressed
    on, so the operator's actions wait in `in_turn` until the study shows the ones before."""

    changed = Signal()
    current_changed = Signal()
    undone = Signal(object)
    """Carries the edit that was undone or redone, once the study shows that."""
    dropped = Signal(object)
    """Carries the `OpenFlight` that is about to leave the study."""

    def __init__(self, home: OpenFlight, parent: QObject) -> None:
        super().__init__(parent)
        self.home = self.current = home
        self.study: Study | None = None
        """None until the first count is ready, and after counting was cancelled or failed."""
        self._jobs = home.controller.jobs
        self._members: dict[Path, _Member] = {}  # by the folder that their counts name
        self._is_active = False
        self._counting: Job | None = None
        self._sharing: list[Job] = []
        self._waiting: deque[Callable[[], object]] = deque()
        # Each step of the operator's lists the flights in which it saved an edit.
        self._done: list[list[Path]] = []
        self._undone: list[list[Path]] = []
        self._admit(home)
        self._jobs.ended.connect(self._note_end)
        home.closing.connect(self._close)

    @property
    def folders(self) -> list[Path]:
        return list(self._members)

    @property
    def is_behind(self) -> bool:
        """Whether the study has yet to show something that the operator did."""
        members = self._members.values()
        is_counted = all(each.counts and not each.flight.is_behind for each in members)
        return bool(self._sharing) or not is_counted

    @property
    def is_working(self) -> bool:
        is_measuring = any(e.measuring or e.flight.is_reloading for e in self._members.values())
        return bool(self._counting or self._sharing or is_measuring)

    def set_active(self, is_active: bool) -> None:
        """Nothing is counted while the page is hidden, so the actions that wait are done now."""
        self._is_active = is_active
        self._refresh(*self._members.values())
        while self._waiting and not is_active:
            self._waiting.popleft()()

    def forget_steps(self) -> None:
        """Call this when another page may have made edits. Undo then goes by the current flight."""
        self._done.clear()
        self._undone.clear()

    def flight_of(self, snapshot: ReviewSnapshot) -> OpenFlight:
        return self._members[snapshot.folder].flight

    def counts_of(self, folder: Path) -> FlightCounts | None:
        """Returns a flight's counts as they are shown."""
        flights = self.study.flights if self.study else ()
        return next((each for each in flights if each.flight.folder == folder), None)

    def show_flight(self, folder: Path) -> None:
        if (flight := self._members[folder].flight) is not self.current:
            self.current = flight
            self.current_changed.emit()

    def add_flights(self, folders: Sequence[Path]) -> None:
        """Gives other flights these lines and zones, and then counts them with these flights."""

        def join(joined: list[Path], folder: Path, progress: Progress) -> Review:
            join_study(joined, folder, progress)
            joined.append(folder)  # so that the next is checked against this one too
            return open_review(folder, progress)

        def admit(review: Review) -> None:
            flight = OpenFlight(self.home.controller, review.flight.folder, review)
            flight.setParent(self)
            self._refresh(self._admit(flight))
            self._remember(review.flight.facts.id, is_counted=True)

        def start() -> None:
            joined = self.folders
            for folder in [each for each in folders if each not in joined and self._is_active]:
                job = Job(partial(join, joined, folder), admit, flight=self.home.folder)
                self._sharing.append(self._jobs.reads.add(job))

        self.in_turn(start)

    def add_remembered_flights(self) -> None:
        """Counts the same flights with this one as when it was last open."""
        controller, wanted = self.home.controller, self.home.review.flight.facts.counted_with
        summaries = controller.library.summaries
        folders = {each.facts.id: each.folder.resolve() for each in summaries if each.facts}
        for flight_id in wanted - folders.keys():
            controller.notice.emit("A flight that was counted with this one has left the library.")
            self._remember(flight_id, is_counted=False)
        if found := [folders[each] for each in sorted(wanted & folders.keys())]:
            self.add_flights(found)

    def drop_flight(self, folder: Path) -> None:
        self._remember(self._members[folder].flight.review.flight.facts.id, is_counted=False)
        self.show_flight(self.home.real_folder)
        self.study = None
        self._release(self._members.pop(folder))
        self.forget_steps()
        self._count()
        self.changed.emit()

    def in_turn(self, action: Callable[[], object]) -> None:
        self._waiting.append(action)
        if not (self.study or self.is_working):  # it was stopped
            self._refresh(*self._members.values())
        self._act()

    def correct(self, folder: Path, edit: Callable[[Review, FlightCounts], object]) -> None:
        """Makes one edit to a flight's counts. Call it from an action that has had its turn."""
        if counts := self.counts_of(folder):
            flight = self._members[folder].flight
            flight.change(lambda review: self._record(review, partial(edit, review, counts)))

    def change_layout(self, edit: Callable[[Review], object]) -> None:
        """Makes one edit to the current flight's lines, zones or scale, which the others follow."""

        def run(review: Review) -> None:
            before = Layout.of(review)
            step = self._record(review, partial(edit, review))
            for folder in self._members if step else ():
                if folder != flight.real_folder:
                    work = partial(follow_layout, flight.folder, folder, before, Layout.of(review))
                    job = Job(work, partial(_note_step, step, folder), flight=folder)
                    self._sharing.append(self._jobs.reads.add(job))

        flight = self.current
        flight.change(run)

    def undo(self, *, redo: bool = False) -> None:
        self.in_turn(partial(self._undo, redo))

    def _undo(self, redo: bool) -> None:
        def announce(edit: Edit | None) -> None:
            self._waiting.appendleft(partial(self.undone.emit, edit))
            self._act()

        source, target = (self._undone, self._done) if redo else (self._done, self._undone)
        target.append(step := source.pop() if source else [self.current.real_folder])
        for folder in step:
            self._members[folder].flight.change(lambda review: review.undo(redo=redo), announce)

    def _record(self, review: Review, edit: Callable[[], object]) -> list[Path]:
        """Makes an edit, and returns its step of undo, which is empty if it changed nothing."""
        before = review.edits_checksum
        edit()
        if review.edits_checksum == before:
            return []
        self._done.append([review.flight.folder])
        self._undone.clear()
        return self._done[-1]

    def _remember(self, flight_id: str, *, is_counted: bool) -> None:
        def save(review: Review) -> None:
            others = review.flight.facts.counted_with - {flight_id}
            review.flight.change(counted_with=others | {flight_id} if is_counted else others)

        if (flight_id in self.home.review.flight.facts.counted_with) != is_counted:
            self.home.change(save)

    def _admit(self, flight: OpenFlight) -> _Member:
        member = self._members[flight.real_folder] = _Member(flight)
        flight.changed.connect(partial(self._refresh, member))
        return member

    def _release(self, member: _Member) -> None:
        if member.measuring:
            member.measuring.cancel()
        if member.flight is not self.home:
            self.dropped.emit(member.flight)
            member.flight.close()
            member.flight.deleteLater()

    def _close(self) -> None:
        self._is_active = False
        self._waiting.clear()
        self._jobs.ended.disconnect(self._note_end)
        for job in filter(None, (self._counting, *self._sharing)):
            job.cancel()
        for member in self._members.values():
            self._release(member)

    def _refresh(self, *changed: _Member) -> None:
        for member in changed if self._is_active else ():
            member.counts, flight = None, member.flight
            # An examination changes the inputs all the time, and must not keep restarting this.
            is_growing = member.measuring and flight.controller.is_examining(flight.folder)
            if (inputs := measurement_inputs(flight.review)) == member.measured_for or is_growing:
                continue
            if member.measuring:
                member.measuring.cancel()
            member.measured_for = inputs
            work = partial(measure_folder, flight.folder)
            member.measuring = self._jobs.read(work, partial(self._take_measurements, member))
        self._count()

    def _take_measurements(self, member: _Member, measurements: Measurements) -> None:
        member.measurements, member.measuring, member.counts = measurements, None, None
        self._count()

    def _count(self) -> None:
        if self._counting:
            self._counting.cancel()
            self._counting = None
        members = list(self._members.values())
        if self._is_active and not self._sharing and all(each.is_measured for each in members):
            parts = [
                each.counts or (ReviewSnapshot.of(each.flight.review), each.measurements)
                for each in members
                if each.measurements
            ]
            self._counting = self._jobs.quietly(partial(_make_study, parts), self._take_study)

    def _take_study(self, study: Study) -> None:
        self.study, self._counting = study, None
        for counts in study.flights:
            self._members[counts.flight.folder].counts = counts
        self.changed.emit()
        self._act()

    def _note_end(self, job: Job) -> None:
        """After a job that failed or was cancelled, the old counts must not pass for new ones."""
        stopped = [each for each in self._members.values() if each.measuring is job]
        for member in stopped:
            member.measured_for, member.measuring, member.measurements = (), None, None
        if job in self._sharing:
            self._sharing.remove(job)
        if stopped or job is self._counting:
            self.study = self._counting = None
            self._waiting.clear()
            self.changed.emit()
            return
        is_counted = self.study and all(each.counts for each in self._members.values())
        if not (self._counting or is_counted):
            self._count()
        self._act()

    def _act(self) -> None:
        while self._waiting and not self.is_behind:
            self._waiting.popleft()()


def _note_step(step: list[Path], folder: Path, was_saved: bool) -> None:
    if was_saved:
        step.append(folder)


def _make_study(
    parts: Sequence[FlightCounts | tuple[ReviewSnapshot, Measurements]], progress: Progress
) -> Study:
    """Counts the flights that need it, and computes what the window shows first."""
    study = Study([count_flight(*each) if isinstance(each, tuple) else each for each in parts])
    progress.begin("Adding up")
    _ = study.classes, study.doubtful, study.whole.turn_counts, study.peak_hour, study.bins
    return study
