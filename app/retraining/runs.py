"""Stores each training or retraining run as a folder in the user's data. It needs no torch."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal

import filelock
import msgspec

from app.home.paths import home
from app.retraining.efforts import Effort
from detector.atomic import write_atomically
from detector.errors import UserError

FORMAT_VERSION = 1
_WHOLE_SHARE = 0.9

State = Literal["unfinished", "promoted", "refused", "undecided", "trained", "cancelled"]
OPEN: tuple[State, ...] = ("unfinished", "undecided")


class Change(msgspec.Struct, frozen=True):
    """A box that only one of the two models shows in a held-out frame."""

    jpeg: bytes
    class_name: str
    is_new: bool
    is_object: bool | None
    asked: bool = False
    """Whether the operator is asked if the box holds an object."""
    answered: bool = False
    score: float = 0
    appearance: bytes = b""
    """For a question about a taught class, what the verifier made of the box."""


class Budget(msgspec.Struct, frozen=True):
    minutes: float | None = None
    """The longest that the whole run may take. With no effort, it does as much as fits."""
    steps: int | None = None
    """The number of training steps, however long they take."""
    effort: Effort | None = None
    seed: int = 0


class Recount(msgspec.Struct, frozen=True):
    """A flight's totals, before and after it was examined with a new model."""

    flight: str
    before: dict[str, int]
    after: dict[str, int]


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """What `run.json` holds: how a run was started, and how it ended."""

    format: int = FORMAT_VERSION
    started: datetime
    sources: tuple[str, ...]
    parent: str = ""
    """The path of the model that is retrained."""
    in_use: str = ""
    """The model that was in use when the run began."""
    in_use_by_default: bool = False
    """Whether the operator had chosen no model then."""
    budget: Budget = Budget()
    head_start: int = 0
    """The number of the run whose model this one trains on from, if any."""
    options: tuple[str, ...] | None = None
    """The options of `train` for an advanced run, and None for a retraining."""
    state: State = "unfinished"
    reason: str = ""
    cause: str = ""
    """The gate's `Cause`, which decides the advice after a refusal."""
    learnt_share: float = 1
    """How much of its learning was done before it was stopped or ran out of time."""
    passes_a_crop: float = 0
    """How many times as long a crop took to learn as to examine."""
    measure: str = "ap"
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    changes: tuple[Change, ...] = ()
    installed: str = ""
    """The new model's name in the library."""
    recounts: dict[str, Recount] = {}
    """By the folder of each flight that was examined again with the new model."""
    name: str = ""
    """What the operator called the run."""
    removed: bool = False
    """Such a record stays only to say what its model learnt from."""

    @property
    def was_cut_short(self) -> bool:
        return self.learnt_share < _WHOLE_SHARE


class Point(msgspec.Struct, frozen=True, omit_defaults=True):
    minutes: float
    loss: float | None = None
    accuracy: float | None = None


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def create(cls, **facts: Any) -> "Run":
        taken = [int(run.folder.name) for run in cls.all()]
        for number in count(max(taken, default=0) + 1):
            with suppress(FileExistsError):
                (run := cls.numbered(number)).folder.mkdir(parents=True)
                break
        run._write(Record(started=datetime.now().astimezone(), **facts))
        return run

    @classmethod
    def numbered(cls, number: int) -> "Run":
        return cls(home().absolute() / "runs" / f"{number:04}")

    @classmethod
    def all(cls) -> list["Run"]:
        """Returns every run, newest first."""
        files = (home().absolute() / "runs").glob("*/run.json")
        folders = [file.parent for file in files if file.parent.name.isdecimal()]
        return [cls(folder) for folder in sorted(folders, key=lambda f: -int(f.name))]

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def candidate(self) -> Path:
        return self.folder / "candidate.safetensors"

    @property
    def scratch(self) -> Path:
        """The folder for files that are needed only until the run ends."""
        return self.folder / "scratch"

    def read(self) -> Record:
        path = self.folder / "run.json"
        try:
            record = msgspec.json.decode(path.read_bytes(), type=Record)
        except (OSError, msgspec.DecodeError) as error:
            raise UserError(f"{path} cannot be read ({error}). Start another run.") from None
        if record.format != FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer Skytally. Update this one.")
        return record

    def change(self, **facts: Any) -> Record:
        self._write(record := msgspec.structs.replace(self.read(), **facts))
        return record

    def note_failure(self, reason: str) -> None:
        with suppress(UserError):  # the failure may be a full disk
            self.change(reason=reason)

    def add_point(self, point: Point) -> None:
        with (self.folder / "curves.jsonl").open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(point))

    def points(self) -> list[Point]:
        """Returns the curves' points, without those that a crash cut short or a resumed run
        repeated."""
        path, points = self.folder / "curves.jsonl", list[Point]()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(msgspec.DecodeError):
                point = msgspec.json.decode(line, type=Point)
                while points and points[-1].minutes > point.minutes:
                    points.pop()
                points.append(point)
        return points

    @contextmanager
    def working(self) -> Iterator[None]:
        """Holds the run's lock, so that no other process works on it meanwhile."""
        try:
            with filelock.FileLock(self.folder / ".working", timeout=1):
                yield
        except filelock.Timeout:
            raise UserError(f"Run {self.number} is going on elsewhere. Wait for it.") from None

    def is_being_worked_on(self) -> bool:
        try:
            with filelock.FileLock(self.folder / ".working", blocking=False):
                return False
        except filelock.Timeout:
            return True

    def clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)

    def cancel(self) -> None:
        """Deletes what the run has learnt. Only its record and curves stay."""
        with self.working():
            self._delete_files(f"{self.candidate.name}*")
            self.change(state="cancelled", reason="It was cancelled, and changed nothing.")

    def remove(self) -> None:
        """Takes the run off the list, and deletes its files. A model that it installed stays."""
        for run, record in readable_runs().items():
            if record.head_start == self.number and record.state == "unfinished":
                raise UserError(f"Run {run.number} goes on from this one. Finish or cancel that.")
        with self.working():
            state = self.read().state
            self.change(removed=True, changes=(), state="cancelled" if state in OPEN else state)
            self._delete_files(f"{self.candidate.name}*", "curves.jsonl")

    def _delete_files(self, *patterns: str) -> None:
        self.clear_scratch()
        for pattern in (*patterns, ".*.partial"):
            for path in list(self.folder.glob(pattern)):
                path.unlink()

    def _write(self, record: Record) -> None:
        write_atomically(self.folder / "run.json", msgspec.json.encode(record))


def readable_runs() -> dict[Run, Record]:
    """Returns each run's record, newest first, leaving out any that is damaged."""
    records = {}
    for run in Run.all():
        with suppress(UserError):
            records[run] = run.read()
    return records


def sources_in_use() -> list[Path]:
    """Returns the flights and datasets that any run is learning from at this moment."""
    unfinished = {run: each for run, each in readable_runs().items() if each.state == "unfinished"}
    going_on = (record for run, record in unfinished.items() if run.is_being_worked_on())
    return [Path(source) for record in going_on for source in record.sources]


def unfinished_run(number: int | None, sources: Sequence[Path]) -> Run:
    """Returns the newest unfinished retraining, with that number and those sources if given."""
    wanted = {str(path.resolve()) for path in sources}
    for run, record in readable_runs().items():
        fits = number in (None, run.number) and wanted in (set(), set(record.sources))
        if fits and record.state == "unfinished" and record.options is None:
            return run
    raise UserError("No such run was cut off, so there is none to continue. Leave out --resume.")
