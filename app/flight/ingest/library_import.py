"""Imports footage, either as the library's flights or as one flight in a given folder.

No file is imported twice: a flight that holds it already learns where it is now.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import filelock

from app.flight import library
from app.flight.ingest.importing import import_flight, name_for, sort_into_flights
from app.flight.ingest.recordings import Recording, footage_under, read_recordings, slow_motion
from app.flight.store.flight import Flight
from app.home.paths import home
from app.system.threads.progress import Notify, Progress
from detector.errors import UserError


class Imported(NamedTuple):
    """The folders of the flights that an import made, and of those that existed already."""

    new: list[Path]
    known: list[Path]


def summarise_library(progress: Progress) -> list[library.Summary]:
    """Returns a summary of each flight in the library, newest first."""
    summaries = []
    for folder in library.flight_folders():
        progress.begin("Listing flights")
        summaries.append(library.Summary.of(folder))
    return sorted(summaries, key=lambda each: -each.started_s)


def import_footage(sources: Sequence[Path], notify: Notify, progress: Progress) -> Imported:
    """Sorts the footage into flights, by camera and time, and adds them to the library."""
    report = progress.begin("Reading the footage")
    paths = [path for source in sources for path in footage_under(source)]
    recordings = read_recordings(paths, notify, report)
    with filelock.FileLock(home() / ".importing"):  # two may import one file at the same moment
        return _import_into_library(recordings, notify, progress)


def import_as_one_flight(folder: Path, recordings: list[Recording]) -> None:
    """Makes a flight of all the recordings, unless two cameras filmed the same moment."""
    slow = slow_motion(recordings)
    timed = [(each.started.timestamp(), each) for each in recordings if each.started]
    timed.sort(key=lambda pair: pair[0])
    for (first_s, first), (second_s, second) in itertools.pairwise(timed):
        at_once = second_s - first_s < first.true_duration_s / 2 and first not in slow
        if at_once and first.camera != second.camera:
            raise UserError(
                f"{first.path.name} and {second.path.name} are of the same moment from different "
                "cameras, so everything would be counted twice. Name one camera's files."
            )
    import_flight(folder, recordings)


def relink_flight(folder: Path, recordings: Sequence[Recording]) -> None:
    """Tells a flight where its missing files are now. Refuses footage that is not its own."""
    with Flight(folder) as flight:
        own = {segment.fingerprint for segment in flight.segments}
        for each in recordings:
            if each.segment.fingerprint not in own:
                raise UserError(
                    f"{folder} is a flight of other footage than {each.path.name}. "
                    "Use another --out."
                )
        if flight.missing_segments():
            flight.relink(each.path for each in recordings)


def _import_into_library(
    recordings: list[Recording], notify: Notify, progress: Progress
) -> Imported:
    imported, groups = Imported([], []), sort_into_flights(recordings)
    for known in summarise_library(progress):
        if own := [each for each in recordings if each.segment.fingerprint in known.fingerprints]:
            relink_flight(known.folder, own)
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
