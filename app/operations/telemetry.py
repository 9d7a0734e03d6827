"""Attaches a card's files or a flight log to a flight, and works out its positions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.flight import library
from app.flight.geolocation.positions import Positions
from app.flight.ingest.attaching import attach_readings
from app.flight.ingest.card_copies import carry_edits, carry_geodata
from app.flight.ingest.importing import import_flight, name_for
from app.flight.ingest.picture_alignment import PictureClock
from app.flight.ingest.recordings import (
    VIDEO_SUFFIXES,
    Recording,
    footage_under,
    omission_notes,
    read_recordings,
)
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight
from app.system.threads.progress import Notify, Progress
from app.telemetry.files import TELEMETRY_SUFFIXES, read_telemetry
from app.telemetry.omissions import omission_note
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError


class Card(NamedTuple):
    """The videos of a card that show what a flight shows."""

    recordings: list[Recording]
    starts_s: dict[str, float]
    """By fingerprint: when each began on that flight's clock."""


def attach_files(
    folder: Path,
    sources: Sequence[Path],
    notify: Notify,
    progress: Progress,
    offset_s: float | None = None,
    *,
    on_note: Notify | None = None,
) -> Card:
    """One file that does not fit does not cost the others. `on_note`, or else `notify`, is told
    what was left out of the files that were attached."""
    paths = [path for source in sources for path in footage_under(source)]
    videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
    taken = {(path.parent, path.stem.casefold()) for path in videos}
    texts = [
        path
        for path in paths
        if path.suffix.lower() == ".csv"
        or (
            path.suffix.lower() in TELEMETRY_SUFFIXES
            and (path.parent, path.stem.casefold()) not in taken
        )
    ]
    if not (videos or texts):
        raise UserError(
            "Choose the card's video, its .SRT or .ASS file, or an Airdata or Litchi log (.csv)."
        )
    card, problems = Card([], {}), list[str]()
    with Flight(folder) as flight:
        if videos:
            _attach_videos(flight, videos, card, problems.append, progress)
        attached, notes = len(card.recordings), omission_notes(card.recordings)
        for path in sorted(texts, key=lambda path: path.suffix.lower() == ".csv"):
            report = progress.begin(f"Aligning {path.name}")
            try:
                readings = read_telemetry(path)
                attach_readings(flight, path.name, readings, report, offset_s=offset_s)
                attached += 1
                if readings.omissions:
                    notes.append(omission_note(path.name, readings.omissions))
            except UserError as error:
                problems.append(str(error))
    if problems and not attached:
        raise UserError(problems[0])
    for problem in problems:
        notify(problem)
    for note in notes:
        (on_note or notify)(note)
    return card


def make_card_flight(folder: Path, card: Card, out: Path | None, progress: Progress) -> Path:
    """The card's video as a flight with the other's verdicts: at `out`, or else in the library,
    where it may be already."""
    if not out:
        summaries = map(library.Summary.of, library.flight_folders())
        known = (each.folder for each in summaries if each.fingerprints & card.starts_s.keys())
        out = next(known, None) or library.new_folder(name_for(card.recordings))
    if not is_flight(out):
        import_flight(out, card.recordings)
    with Review(folder, locating=False) as live, Review(out, locating=False) as review:
        if not any(each.fingerprint in card.starts_s for each in review.flight.segments):
            raise UserError(f"{out} is a flight of other footage. Choose a new folder.")
        report = progress.begin("Carrying your verdicts over")
        carry_edits(live, review, card.starts_s, report)
        carry_geodata(live.flight, review.flight, report)
    return out


def attach_in_library(
    folder: Path, sources: Sequence[Path], notify: Notify, progress: Progress
) -> Path | None:
    """Returns the card's own flight, if there was video."""
    card = attach_files(folder, sources, notify, progress)
    return make_card_flight(folder, card, None, progress) if card.starts_s else None


def locate_flight(folder: Path, progress: Progress) -> Positions:
    with Review(folder, locating=False) as review:
        review.positions.work_out(progress.begin("Working out positions"))
        return review.positions


def change_flight(folder: Path, action: Callable[[Flight], None], progress: Progress) -> str:
    """Returns why it was refused, if it was."""
    progress.begin("Changing the flight's telemetry and maps")
    try:
        with Flight(folder) as flight:
            action(flight)
    except UserError as error:
        return str(error)
    return ""


def draw_map(
    path: Path,
    origin: LatLon,
    corners_m: tuple[complex, complex],
    size: tuple[int, int],
    progress: Progress,
) -> np.ndarray:
    from app.geo.rasters import bounds_of, draw_base_map  # GDAL is slow to load

    progress.begin(f"Drawing {path.name}")
    return draw_base_map(path, bounds_of(origin, *corners_m), size)


def _attach_videos(
    flight: Flight, paths: Sequence[Path], card: Card, complain: Notify, progress: Progress
) -> None:
    # Most of a card is of other flights, so the notes wait until it is known what is attached.
    reading = progress.begin("Reading the card")
    recordings = read_recordings(paths, complain, reading, on_note=lambda note: None)
    own = {segment.fingerprint: segment.start_s for segment in flight.segments}
    clock, strangers = None, []
    for each in recordings:
        segment, name = each.segment, each.path.name
        report = progress.begin(f"Finding {name} in {flight.facts.name}")
        if segment.fingerprint in own:
            starts_s: tuple[float, float] | None = own[segment.fingerprint], 0
        elif card.recordings and each.camera != card.recordings[0].camera:
            continue
        else:
            clock = clock or PictureClock(flight, report)
            starts_s = clock.start_of(each.path, segment.duration_s, report)
        if not starts_s:
            strangers.append(name)
            continue
        if each.readings:
            attach_readings(flight, name, each.readings, report, starts_s=starts_s)
        else:
            complain(f"{name} has no telemetry. Put its .SRT file beside it, or attach the log.")
        if segment.fingerprint not in own:
            card.starts_s[segment.fingerprint] = starts_s[0]
        if each.readings or segment.fingerprint not in own:
            card.recordings.append(each)
    if strangers and not card.recordings:
        complain(
            f"{strangers[0]}{' and the other videos' * (len(strangers) > 1)} could not be found "
            f"in the pictures of {flight.facts.name}. Choose the video from the same camera and "
            "time, or attach its .SRT file alone, which is aligned by the clock."
        )
