"""Attaches a card's files or a flight log to a flight, and computes its positions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.flight import library
from app.flight.geolocation.positions import Positions
from app.flight.ingest.attaching import attach_readings
from app.flight.ingest.card_copies import carry_edits, carry_geodata
from app.flight.ingest.importing import import_flight, name_for
from app.flight.ingest.picture_alignment import PictureAligner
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
from app.telemetry.files import SUBTITLE_SUFFIXES, TELEMETRY_SUFFIXES, read_telemetry
from app.telemetry.omissions import omission_note
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError


class CardVideos(NamedTuple):
    """The videos on a memory card that show the same scene as a flight."""

    recordings: list[Recording]
    starts_s: dict[str, float]
    """When each video began on that flight's clock, by the video's fingerprint."""


def attach_files(
    folder: Path,
    sources: Sequence[Path],
    notify: Notify,
    progress: Progress,
    offset_s: float | None = None,
    *,
    on_note: Notify | None = None,
) -> CardVideos:
    """Aligns videos, subtitles and logs with a flight, and adds their telemetry. A file that does
    not fit is reported, and the rest are attached. `on_note`, or else `notify`, is told what was
    left out of the files that were attached."""
    paths = [path for source in sources for path in footage_under(source)]
    videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
    telemetry = [path for path in paths if path.suffix.lower() in TELEMETRY_SUFFIXES]
    subtitles = [path for path in telemetry if path.suffix.lower() in SUBTITLE_SUFFIXES]
    logs = [path for path in telemetry if path not in subtitles]
    # Subtitles that lie beside their video are read with it.
    stems = {(path.parent, path.stem.casefold()) for path in videos}
    texts = [path for path in subtitles if (path.parent, path.stem.casefold()) not in stems] + logs
    if not (videos or texts):
        kinds = ", ".join(TELEMETRY_SUFFIXES)
        raise UserError(f"Choose the card's video, its subtitles or a flight log ({kinds}).")
    card, problems = CardVideos([], {}), list[str]()
    with Flight(folder) as flight:
        if videos:
            _attach_videos(flight, videos, card, problems.append, progress)
        attached, notes = len(card.recordings), omission_notes(card.recordings)
        for path in texts:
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


def make_card_flight(folder: Path, card: CardVideos, out: Path | None, progress: Progress) -> Path:
    """Makes a flight of the card's video, and copies the verdicts of the flight in `folder` to it.
    It goes to `out`, or else into the library unless it is there already."""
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
    """Attaches the files, and returns the library's flight of the card's video if there was any."""
    card = attach_files(folder, sources, notify, progress)
    return make_card_flight(folder, card, None, progress) if card.starts_s else None


def locate_flight(folder: Path, progress: Progress) -> Positions:
    """Computes and stores a flight's positions, if they are out of date."""
    with Flight(folder) as flight:
        positions = Positions(flight)
        positions.reload(flight.shown_examination())
        positions.compute(progress.begin("Working out positions"))
        return positions


def change_flight(folder: Path, action: Callable[[Flight], None], progress: Progress) -> str:
    """Applies a change to a flight. Returns why it was refused, or an empty string."""
    progress.begin("Changing the flight's telemetry and maps")
    try:
        with Flight(folder) as flight:
            action(flight)
    except UserError as error:
        return str(error)
    return ""


def draw_map(
    paths: Sequence[Path],
    origin: LatLon,
    corners_m: tuple[complex, complex],
    size: tuple[int, int],
    progress: Progress,
) -> np.ndarray:
    from app.geo.rasters import bounds_of, draw_base_maps  # GDAL is slow to load

    progress.begin("Drawing the map")
    return draw_base_maps(paths, bounds_of(origin, *corners_m), size)


def _attach_videos(
    flight: Flight, paths: Sequence[Path], card: CardVideos, complain: Notify, progress: Progress
) -> None:
    # Most of a card is of other flights, so the notes wait until it is known what is attached.
    reading = progress.begin("Reading the card")
    recordings = read_recordings(paths, complain, reading, on_note=lambda note: None)
    own = {segment.fingerprint: segment.start_s for segment in flight.segments}
    aligner, unmatched = None, []
    for each in recordings:
        segment, name = each.segment, each.path.name
        report = progress.begin(f"Finding {name} in {flight.facts.name}")
        if segment.fingerprint in own:
            match: tuple[float, float] | None = own[segment.fingerprint], 0
        elif card.recordings and each.camera != card.recordings[0].camera:
            continue
        else:
            aligner = aligner or PictureAligner(flight, report)
            match = aligner.start_of(each.path, segment.duration_s, report)
        if not match:
            unmatched.append(name)
            continue
        if each.readings:
            attach_readings(flight, name, each.readings, report, match=match)
        else:
            complain(f"{name} has no telemetry. Put its .SRT file beside it, or attach the log.")
        if segment.fingerprint not in own:
            card.starts_s[segment.fingerprint] = match[0]
        if each.readings or segment.fingerprint not in own:
            card.recordings.append(each)
    if unmatched and not card.recordings:
        others = " and the other videos" if len(unmatched) > 1 else ""
        complain(
            f"{unmatched[0]}{others} could not be found in the pictures of {flight.facts.name}. "
            "Choose the video from the same camera and time, or attach its .SRT file alone, which "
            "is aligned by the clock."
        )
