"""The Flights workspace's longer tasks, as functions for a job to run."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from app.export.exporting import export
from app.export.request import Request
from app.flight import library
from app.flight.importing import import_flight, name_for, sort_into_flights
from app.flight.labels import LabelLog
from app.flight.marker_copies import copy_markers
from app.flight.proxies import find_proxy, is_heavy, make_proxy
from app.flight.recordings import Recording, footage_under, read_recordings
from app.flight.review import Review
from app.flight.segments import Segment
from app.flight.store import Flight
from app.flight.tallies import Traffic, trace_markers
from app.flight.trails import Trails
from app.home.model_library import find_model
from app.pipeline.examining import examine, lowest_score_for
from app.pipeline.finders import model_finder
from app.pipeline.progress import Notify, Progress
from detector.errors import UserError

_importing = threading.Lock()  # Live and Flights may bring in one file at the same moment


class Imported(NamedTuple):
    new: list[Path]
    known: list[Path]


def summarise_library(progress: Progress) -> list[library.Summary]:
    """Newest first."""
    summaries = []
    for folder in library.flight_folders():
        progress.begin("Listing flights")
        summaries.append(library.Summary.of(folder))
    return sorted(summaries, key=lambda each: -each.facts.started.timestamp() if each.facts else 0)


def import_footage(sources: Sequence[Path], notify: Notify, progress: Progress) -> Imported:
    """What is in the library already is not imported again, and its flight learns where the file
    is now."""
    report = progress.begin("Reading the footage")
    paths = [path for source in sources for path in footage_under(source)]
    recordings = read_recordings(paths, notify, report)
    with _importing:
        return _import_recordings(recordings, notify, progress)


def _import_recordings(recordings: list[Recording], notify: Notify, progress: Progress) -> Imported:
    imported, groups = Imported([], []), sort_into_flights(recordings)
    for known in summarise_library(progress):
        if own := [each for each in recordings if each.segment.fingerprint in known.fingerprints]:
            with Flight(known.folder) as flight:
                if flight.missing_segments():
                    flight.relink(each.path for each in own)
            recordings = [each for each in recordings if each not in own]
            imported.known.append(known.folder)
    for whole in groups:
        if not (group := [each for each in whole if each in recordings]):
            continue
        if len(group) < len(whole):
            notify(
                f"{name_for(group)} belongs with footage that was imported before, but is a flight "
                "of its own. To count them as one, remove both flights and import them together."
            )
        progress.begin(f"Importing {name_for(group)}")
        imported.new.append(library.new_folder(name_for(group)))
        import_flight(imported.new[-1], group)
    return imported


def examine_flight(
    folder: Path, model: Path | None, device: str, again: bool, notify: Notify, progress: Progress
) -> None:
    progress.begin("Loading the model")
    with Flight(folder) as flight:
        path, lowest_score = model or find_model(), lowest_score_for(flight)
        finder = model_finder(path, device, lowest_score, notify, lambda: progress.cancelled)
        examine(flight, finder, progress, notify, again=again)


def make_proxies(folder: Path, progress: Progress) -> bool:
    """Whether any was needed."""
    with Flight(folder) as flight:
        heavy = [each for each in flight.segments if is_heavy(each) and each.is_present(folder)]
    wanting = [each for each in heavy if not find_proxy(folder, each)]
    for segment in wanting:
        make_proxy(folder, segment, progress.begin(f"Preparing {segment.name} for smooth playing"))
    return bool(wanting)


def find_missing(folder: Path, progress: Progress) -> list[Segment]:
    progress.begin("Checking the files")
    with Flight(folder) as flight:
        return flight.missing_segments()


def relink_footage(folder: Path, source: Path, progress: Progress) -> None:
    """Given one file, it also looks for the flight's others beside it."""
    progress.begin("Looking for the video")
    beside = source.parent.iterdir() if source.is_file() else footage_under(source)
    with Flight(folder) as flight:
        flight.relink(beside)
        if missing := flight.missing_segments():
            raise UserError(f"{missing[0].name} is not there, or has changed. Look elsewhere.")


def trace_flight(folder: Path, progress: Progress) -> list[Traffic]:
    with Review(folder) as review:
        return trace_markers(review, progress.begin("Counting at lines and zones"))


def copy_lines(source: Path, target: Path, progress: Progress) -> None:
    with Review(source) as origin, Review(target) as review:
        copy_markers(origin, review, progress.begin("Finding the same ground"))


def follow_drawn_boxes(folder: Path, progress: Progress) -> None:
    """Any that the editor left without a trail, as two boxes of one object count twice until then.
    With the video away, or the flight read-only, they stay as they are."""
    with Flight(folder) as flight, suppress(UserError):
        frames, trails = list(LabelLog(flight.database).frames().values()), Trails(flight)
        if any(map(trails.missing, frames)):
            trails.make_all(frames, progress.begin("Following your boxes through the video"))


def export_file(request: Request, progress: Progress) -> Path:
    for folder in request.flights:
        follow_drawn_boxes(folder, progress)
    export(request, progress.begin(f"Exporting {request.out.name}"))
    return request.out
