"""The flights that the window lists: those in the user's folder, and others that were opened."""

import re
import threading
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.flight import Facts
from app.home.paths import home
from app.home.settings import change_settings, read_settings
from detector.errors import UserError

_naming = threading.Lock()


@dataclass(frozen=True)
class Summary:
    folder: Path
    facts: Facts | None
    problem: str = ""
    """Why there are no facts."""
    footage_s: float = 0
    stills: int = 0
    totals: dict[str, int] = field(default_factory=dict)
    examined_share: float = 0
    only_live: bool = False
    recording: bool = False
    marker_count: int = 0
    fingerprints: frozenset[str] = frozenset()

    @classmethod
    def of(cls, folder: Path) -> "Summary":
        try:
            with Review(folder) as review:
                segments = review.flight.segments
                footage_s = sum(each.duration_s for each in segments)
                left_s = sum(end_s - start_s for start_s, end_s in review.unexamined())
                live = bool(review.examination and review.examination.method.live)
                return cls(
                    folder,
                    review.flight.facts,
                    footage_s=footage_s,
                    stills=sum(each.still for each in segments),
                    totals=review.totals(),
                    examined_share=min(1 - left_s / footage_s, 0.99) if left_s else 1,
                    only_live=live,
                    recording=not segments[-1].fingerprint,
                    marker_count=len(review.lines_and_zones),
                    fingerprints=frozenset(each.fingerprint for each in segments),
                )
        except UserError as error:
            return cls(folder, None, str(error))


def flight_folders() -> list[Path]:
    """One on a disk that is unplugged is left out until it is back."""
    folders = [*(home() / "flights").resolve().glob("*"), *map(Path, read_settings().flights)]
    return [folder for folder in dict.fromkeys(folders) if is_flight(folder)]


def new_folder(name: str) -> Path:
    """No number is given twice, since runs and models know their flights by path."""
    flights, given = (home() / "flights").resolve(), home() / "flight-numbers"
    stem = re.sub(r"[^\w\- ]", "_", name)[:60].strip()
    with _naming:  # four feeds may begin recording at once
        taken = {folder.name[:4] for folder in (*flights.glob("*"), *given.glob("*"))}
        number = next(text for n in count(1) if (text := f"{n:04}") not in taken)
        (given / number).mkdir(parents=True, exist_ok=True)
        folder = flights / f"{number} {stem}".strip()
        folder.mkdir(parents=True)
    return folder


def is_own(folder: Path) -> bool:
    return folder.parent == (home() / "flights").resolve()


def remember_flight(folder: Path) -> None:
    if folder not in flight_folders():
        change_settings(flights=lambda listed: (*listed, str(folder)))


def forget_flight(folder: Path) -> None:
    change_settings(flights=lambda listed: tuple(f for f in listed if Path(f) != folder))
