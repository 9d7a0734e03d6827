"""Creates and opens a flight: its facts, its segments and its list of examinations."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

import filelock
import msgspec
import numpy as np

from app.analysis.clues.clue import ClueRequest
from app.analysis.planning import EVERY_FRAME, PassPlanner, adds_to
from app.flight.store.database import FILE_NAME, Database, creating, is_flight
from app.flight.store.examination import Examination
from app.flight.store.footage import Footage
from app.flight.store.geodata import Geodata
from app.flight.store.method import Method
from app.flight.store.recording import examining_lock, is_being_recorded, sealed
from app.flight.store.records import decode, encode
from app.flight.store.segments import Segment, fingerprint_of, segment_at
from app.flight.store.spans import Span, clock_text
from app.flight.store.true_time import Retiming, Times, to_flight_s, to_true_s
from app.geo.camera_poses import CameraPoses, CameraSetup
from app.telemetry.timeline import Source
from detector.errors import UserError

SNAPSHOTS = "snapshots"
"""The folder in a flight for the snapshots that were taken live."""


class SearchRef(msgspec.Struct, frozen=True):
    """A search's id and name, which each of its flights holds."""

    id: str
    name: str


class Details(msgspec.Struct, frozen=True):
    """What the operator says of a flight for its report."""

    incident: str = ""
    operator: str = ""
    aircraft: str = ""


class Facts(msgspec.Struct, frozen=True, kw_only=True):
    """A flight's name, clock and settings. Each is stored as a row of its own."""

    id: str = msgspec.field(default_factory=lambda: str(uuid.uuid4()))
    """Stays the same when the flight is renamed, moved or copied."""
    search: SearchRef | None = msgspec.field(default=None, name="site")
    details: Details | None = None
    name: str
    started: datetime
    """The clock time at flight time zero, in the time zone that times are shown in."""
    clock_guessed: bool
    retimings: tuple[Retiming, ...] = ()
    """Its videos in slow motion and its hyperlapses, where their telemetry gave the rate."""
    thumbnail: bytes
    examination: int | None = None
    """The id of the examination that is shown."""
    threshold: float | None = None
    """The operator's score threshold, or None to use the model's own."""
    hidden: frozenset[str] = frozenset()
    recovered: bool = False
    """Whether its recording was cut off, as by a crash, and the operator has yet to be told."""
    setup: CameraSetup = CameraSetup()
    base_map: str = ""
    edits_before_positions: int = 0
    """The id of the last edit made before the telemetry or the camera setup last changed."""
    clue_request: ClueRequest | None = None
    """What the last search for clues looked for, or None if there has been none."""
    seen_stills: frozenset[float] = frozenset()
    """The times of the stills that the operator has looked at."""
    swept_stills: frozenset[float] = frozenset()
    """The times of those that they have also gone over at full resolution."""
    counted_with: frozenset[str] = frozenset()
    """The ids of the other flights that the window counts with this one."""

    def clock(self, time_s: float) -> datetime:
        return self.started + timedelta(seconds=self.true_s(time_s))

    def true_s(self, time_s: Times) -> Times:
        """Returns the seconds that had truly passed since `started`, at a flight time."""
        return to_true_s(self.retimings, time_s)

    def flight_s(self, true_s: Times) -> Times:
        """Returns the flight time at which so many seconds had truly passed since `started`."""
        return to_flight_s(self.retimings, true_s)


def check_vacant(folder: Path) -> None:
    """Raises a UserError unless a new flight can be made in the folder."""
    if folder.exists() and not (folder.is_dir() and all(_is_litter(p) for p in folder.iterdir())):
        what = "holds a flight already" if is_flight(folder) else "exists and is not a flight"
        raise UserError(f"{folder} {what}. Choose a new or empty folder.")


def create_flight(
    folder: Path,
    facts: Facts,
    segments: Sequence[Segment],
    telemetry: Sequence[tuple[Source, np.ndarray]] = (),
) -> None:
    check_vacant(folder)
    with creating(folder) as database, database.transaction():
        _put_facts(database, msgspec.structs.asdict(facts))
        _put_segments(database, [each.at(Path(each.path), folder) for each in segments])
        Geodata(database).add(telemetry)


class Flight(AbstractContextManager["Flight"]):
    """An open flight. Only one thread may use it at a time."""

    def __init__(self, folder: Path, *, recording: bool = False) -> None:
        """Opens it. The recorder passes `recording`, so that unfinished files are left alone."""
        self.folder, self._recording = folder.resolve(), recording
        self.database = Database(self.folder / FILE_NAME)
        self.geodata = Geodata(self.database)
        try:
            self.reload()
        except UserError:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def reload(self) -> None:
        """Reads the facts and segments again, and recovers a recording that was cut off."""
        facts = self.database.rows("SELECT name, value FROM facts")
        values = {name: decode(value, msgspec.Raw) for name, value in facts}
        self.facts = decode(encode(values), Facts)
        self.segments = stored_segments(self.database)
        self.all_sealed = all(each.fingerprint for each in self.segments)
        """Whether every file was complete. If not, it is being recorded or was cut off."""
        self.geodata.reload()
        if not (self.all_sealed or self._recording):
            self._recover()
        self.recorded: list[Span] = [span for each in self.segments for span in each.recorded]
        """The times for which there is footage."""
        if not (self.segments or self._recording):
            raise UserError(f"{self.facts.name} holds no video yet, or ended before any was saved.")

    def add_segment(self, segment: Segment) -> None:
        with self.database.transaction():
            _put_segments(self.database, [segment])

    def seal(self) -> None:
        """Stores the true start and length of each recorded file. One that cannot be read keeps
        its entry, as it may be readable later."""
        entered = stored_segments(self.database)
        self.segments = sealed(entered, self.folder, growing=False)
        done = {each.relative_path for each in self.segments}
        with self.database.transaction():
            self.database.rows("DELETE FROM segments")
            _put_segments(self.database, [e for e in entered if e.relative_path not in done])
            _put_segments(self.database, self.segments)

    @property
    def duration_s(self) -> float:
        return self.segments[-1].end_s

    @property
    def has_stills(self) -> bool:
        return any(each.still for each in self.segments)

    @property
    def only_stills(self) -> bool:
        return all(each.still for each in self.segments)

    def name_of_moment(self, time_s: float, decimals: int = 0) -> str:
        """Returns what the operator calls a time: a still's file name, or minutes and seconds."""
        segment = self.segment_at(time_s)
        return segment.name if segment.still else clock_text(time_s, decimals)

    def footage(self, *, proxies: bool = False) -> Footage:
        """Returns a reader of its frames, for a `with` block."""
        return Footage(self.folder, self.segments, proxies=proxies)

    def camera_poses(self) -> CameraPoses:
        """Returns the camera's poses from the telemetry alone, without any refinement."""
        return CameraPoses(self.geodata.telemetry, self.facts.setup, stills=self.has_stills)

    @contextmanager
    def repositioning(self, **facts: object) -> Iterator[Geodata]:
        """Changes the telemetry, the terrain and the given facts in one transaction."""
        if is_being_recorded(self.folder):
            raise UserError(f"{self.facts.name} is still being recorded. Stop the recording first.")
        with self.database.transaction():
            yield self.geodata
            facts["edits_before_positions"] = self.database.value("SELECT max(id) FROM edits") or 0
            _put_facts(self.database, facts)
        self.reload()

    def segment_at(self, time_s: float) -> Segment:
        return segment_at(self.segments, time_s)

    def change(self, **facts: object) -> None:
        """Saves new values of those facts."""
        with self.database.transaction():
            _put_facts(self.database, facts)
        self.facts = msgspec.structs.replace(self.facts, **facts)

    def examinations(self) -> list[Examination]:
        rows = self.database.rows("SELECT id, method, finished FROM examinations ORDER BY id")
        return [
            Examination(self.database, row_id, decode(method, Method), bool(finished))
            for row_id, method, finished in rows
        ]

    def shown_examination(self) -> Examination | None:
        return next((e for e in self.examinations() if e.id == self.facts.examination), None)

    def begin_live_examination(self, method: Method) -> Examination:
        examination = self._new_examination(method)
        examination.finish()  # it is never resumed
        self._show(examination)
        return examination

    @contextmanager
    def examining(
        self, method: Method, *, again: bool = False, planner: PassPlanner = EVERY_FRAME
    ) -> Iterator[Examination]:
        """Locks the flight, and yields the examination for a pass: this method's latest if it had
        this planner, and otherwise a new one. `again` replaces a finished one from scratch. A
        finished examination stays on show until this one has finished too."""
        with self.examination_lock():
            self.reload()
            examination = self._examination_for_pass(method, planner, again)
            shown = self.shown_examination()
            if not (shown and shown.finished):
                self._show(examination)
            yield examination
            if examination.finished:
                self._show(examination)

    @contextmanager
    def examination_lock(self) -> Iterator[None]:
        """Keeps any other thread or process from examining the flight."""
        name = self.facts.name
        if is_being_recorded(self.folder):
            raise UserError(f"{name} is still being recorded. Examine it afterwards.")
        lock = examining_lock(self.folder)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise UserError(f"{name} is already being examined. Wait for that.") from None
        except OSError as error:
            raise UserError(f"{name} cannot be changed ({error.strerror}). Use a copy.") from None
        try:
            yield
        finally:
            lock.release()

    def examinations_by(self, method: Method) -> list[Examination]:
        """Returns the examinations whose results that method can reuse, oldest first."""
        return [each for each in self.examinations() if each.method.serves_for(method)]

    def builds_on(self, examination: Examination) -> list[Examination]:
        """Returns the examinations that its pass adds to, newest first: any passes that were
        stopped, and then the last that finished."""
        method, chain = examination.method, [examination]
        for each in reversed(self.examinations()):
            is_complete = chain[-1].finished or len(chain[-1].passes()) == 1
            if not is_complete and each.id < examination.id and each.method.serves_for(method):
                chain.append(each)
        return chain[1:]

    def missing_segments(self) -> list[Segment]:
        return [each for each in self.segments if not each.is_present(self.folder)]

    def relink(self, candidates: Iterable[Path]) -> int:
        """Points segments at whichever files hold their footage, and returns how many it did."""
        found = {fingerprint_of(path): path for path in candidates}
        moved = [
            each.at(found[each.fingerprint], self.folder)
            for each in self.segments
            if each.fingerprint in found
        ]
        with self.database.transaction():
            _put_segments(self.database, moved)
        self.reload()
        return len(moved)

    def _recover(self) -> None:
        growing = is_being_recorded(self.folder)
        entered = stored_segments(self.database)  # anew, as the recording may just have ended
        self.segments = sealed(entered, self.folder, growing=growing)
        if not growing and len(self.segments) > sum(bool(each.fingerprint) for each in entered):
            with suppress(UserError):  # on a full disk it opens all the same
                self.seal()
                self.change(recovered=True)

    def _examination_for_pass(
        self, method: Method, planner: PassPlanner, again: bool
    ) -> Examination:
        examinations = self.examinations()
        earlier = [each for each in examinations if each.method.serves_for(method)]
        passes = earlier[-1].passes() if earlier else []
        if passes[-1:] == [planner] and not (again and earlier[-1].finished):
            return earlier[-1]
        if self.facts.examination is not None:  # a result is replaced only if all files are here
            for segment in self.segments:
                segment.locate(self.folder)
        # Replaced examinations are deleted only now, as an export could still be reading them.
        last_finished = max((each.id for each in earlier if each.finished), default=0)
        kept = {self.facts.examination}
        if earlier != examinations:  # the first one's tracks join drawn boxes, so it stays first
            kept.add(examinations[0].id)
        for replaced in earlier:
            if replaced.id < last_finished and replaced.id not in kept:
                replaced.delete()
        with self.database.transaction():
            examination = self._new_examination(method)
            builds_on_them = not again and adds_to(planner, passes)
            examination.save_passes([*passes, planner] if builds_on_them else [planner])
        return examination

    def _new_examination(self, method: Method) -> Examination:
        self.database.rows("INSERT INTO examinations (method) VALUES (?)", encode(method))
        return self.examinations()[-1]

    def _show(self, examination: Examination) -> None:
        if self.facts.examination == examination.id:
            return
        shown, threshold = self.shown_examination(), self.facts.threshold
        if shown and shown.method.weights != examination.method.weights:
            threshold = None  # one model's threshold says little about another's
        self.change(examination=examination.id, threshold=threshold)


def stored_segments(database: Database) -> list[Segment]:
    rows = database.rows("SELECT segment FROM segments ORDER BY start_s")
    return [decode(text, Segment) for (text,) in rows]


def _put_facts(database: Database, facts: dict[str, object]) -> None:
    stored_names = {each.name: each.encode_name for each in msgspec.structs.fields(Facts)}
    database.put("facts", [(stored_names[name], encode(value)) for name, value in facts.items()])


def _put_segments(database: Database, segments: Sequence[Segment]) -> None:
    database.put("segments", [(each.start_s, encode(each)) for each in segments])


def _is_litter(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in ("thumbs.db", "desktop.ini")
