"""Adds footage to the library as flights, without importing any file twice."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from app.flight import library
from app.flight.ingest.importing import import_flight, name_for, sort_into_flights
from app.flight.ingest.recordings import Recording, footage_under, read_recordings
from app.flight.store.flight import Flight
from app.system.threads.progress import Notify, Progress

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
