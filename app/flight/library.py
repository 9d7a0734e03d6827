"""Lists and summarises the library: the flights in the data folder, and others once opened."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from zipfile import BadZipFile

import msgspec

from app.flight.review.review import Review
from app.flight.store.database import FILE_NAME, Database, is_flight
from app.flight.store.flight import Facts
from app.flight.store.schema import FORMAT_VERSION
from app.home.paths import home
from app.home.settings import change_settings, read_settings
from detector.errors import UserError

_CACHE_NAME = ".summary"
_CACHE_REVISION = 1
"""Raise it with any change that gives another summary of the same flight."""


class Summary(msgspec.Struct, frozen=True):
    """What the library shows of one flight."""

    folder: Path
    facts: Facts | None
    problem: str = ""
    """Why the flight cannot be opened, in which case it has no facts."""
    footage_s: float = 0
    stills: int = 0
    totals: dict[str, int] = msgspec.field(default_factory=dict)
    examined_share: float = 0
    only_live: bool = False
    recording: bool = False
    line_and_zone_count: int = 0
    fingerprints: frozenset[str] = frozenset()

    @property
    def started_s(self) -> float:
        """When the flight began, as a timestamp. One that cannot be opened counts as oldest."""
        return self.facts.started.timestamp() if self.facts else 0

    @property
    def name(self) -> str:
        return self.facts.name if self.facts else self.folder.name

    @classmethod
    def of(cls, folder: Path) -> "Summary":
        """Returns the summary cached in the folder, or makes one if the flight has changed."""
        if cached := _read_cache(folder):
            return cached
        try:
            Database(folder / FILE_NAME).close()  # first, since upgrading changes the stamp
            stamp = change_stamp(folder)
            with Review(folder) as review:
                summary = _summarise(review, folder)
        except UserError as error:
            return cls(folder, None, str(error))
        except (ValueError, TypeError, LookupError, BadZipFile) as error:  # from a packed record
            return cls(folder, None, f"The flight is damaged ({error}). Copy it again.")
        if review.flight.all_sealed:  # a video that is still growing would outdate the cache
            with suppress(OSError):
                cache = msgspec.json.encode((stamp, summary), enc_hook=lambda path: "")
                (folder / _CACHE_NAME).write_bytes(cache)
        return summary


def _summarise(review: Review, folder: Path) -> Summary:
    segments = review.flight.segments
    footage_s = sum(each.duration_s for each in segments)
    unexamined_s = sum(end_s - start_s for start_s, end_s in review.unexamined())
    return Summary(
        folder,
        review.flight.facts,
        footage_s=footage_s,
        stills=sum(each.still for each in segments),
        totals=review.totals(),
        examined_share=min(1 - unexamined_s / footage_s, 0.99) if unexamined_s else 1,
        only_live=bool(review.examination and review.examination.method.live),
        recording=not segments[-1].fingerprint,
        line_and_zone_count=len(review.lines_and_zones),
        fingerprints=frozenset(each.fingerprint for each in segments),
    )


def change_stamp(folder: Path) -> str:
    """Returns text that changes whenever the flight's database does."""
    with suppress(OSError):
        status = (folder / FILE_NAME).stat()
        return f"{FORMAT_VERSION} {_CACHE_REVISION} {status.st_mtime_ns} {status.st_size}"
    return "missing"


def _read_cache(folder: Path) -> Summary | None:
    cache = folder / _CACHE_NAME
    with suppress(OSError, msgspec.DecodeError):
        # A memory card keeps times to 2 s, so a change within the same tick would not show.
        if cache.stat().st_mtime_ns > (folder / FILE_NAME).stat().st_mtime_ns:
            stamp, summary = msgspec.json.decode(
                cache.read_bytes(), type=tuple[str, Summary], dec_hook=lambda *_: folder
            )
            return summary if stamp == change_stamp(folder) else None
    return None


def flight_folders() -> list[Path]:
    """Returns the library's flights, without any whose disk is unplugged or that is still being
    unpacked."""
    folders = [*(home() / "flights").resolve().glob("[!.]*"), *map(Path, read_settings().flights)]
    return [folder for folder in dict.fromkeys(folders) if is_flight(folder)]


def new_folder(name: str) -> Path:
    """Makes a numbered folder. No number is reused, since runs and models name flights by path."""
    flights, given = (home() / "flights").resolve(), home() / "flight-numbers"
    stem = re.sub(r"[^\w\- ]", "_", name)[:60].strip()
    taken = {folder.name[:4] for folder in (*flights.glob("*"), *given.glob("*"))}
    given.mkdir(parents=True, exist_ok=True)
    for number in (text for n in count(1) if (text := f"{n:04}") not in taken):
        with suppress(FileExistsError):  # another feed or window has just taken it
            (given / number).mkdir()
            break
    folder = flights / f"{number} {stem}".strip()
    folder.mkdir(parents=True)
    return folder


def is_own(folder: Path) -> bool:
    """Returns whether the flight lies in the data folder."""
    return folder.parent == (home() / "flights").resolve()


def remember_flight(folder: Path) -> None:
    if folder not in flight_folders():
        change_settings(flights=lambda listed: (*listed, str(folder)))


def forget_flight(folder: Path) -> None:
    change_settings(flights=lambda listed: tuple(f for f in listed if Path(f) != folder))
