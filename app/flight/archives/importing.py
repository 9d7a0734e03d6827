"""Adds an archive's flight to the library."""

import uuid
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from app.flight import library
from app.flight.archives.contents import SEARCH_AREA
from app.flight.archives.unpacking import unpacking
from app.flight.ingest.library_import import summarise_library
from app.flight.maps.searches import area_text, change_search
from app.flight.store.flight import Flight
from app.flight.store.segments import MissingFootage
from app.geo.area_files import read_area
from app.system.threads.progress import Notify, Progress
from detector.errors import UserError


def import_archive(path: Path, notify: Notify, progress: Progress) -> Path:
    """Returns the new flight's folder. A flight that is in the library already is never replaced,
    since either copy may hold work that the other lacks."""
    known = [each for each in summarise_library(progress) if each.facts]
    folder = library.new_folder(path.stem)
    try:
        with unpacking(path, folder, progress.begin(f"Unpacking {path.name}")) as flight:
            name = flight.facts.name
            is_copy = any(each.facts and each.facts.id == flight.facts.id for each in known)
            if is_copy:  # outside the original's search and site, which would count it twice
                flight.change(id=str(uuid.uuid4()), name=f"{name} (copy)", search=None)
            lacking = {each.fingerprint for each in flight.missing_segments()}
            for other in (each for each in known if each.fingerprints & lacking):
                flight.relink(_footage_of(other.folder))
    finally:
        with suppress(OSError):  # it is empty only if that failed
            folder.rmdir()
    take_search_area(folder, notify)
    if is_copy:
        notify(f"{name} was in the library already, so this is beside it as {name} (copy).")
    return folder


def take_search_area(folder: Path, notify: Notify) -> None:
    """Gives the flight's search the area that came with it, unless it has one here."""
    with Flight(folder) as flight:
        name, ref = flight.facts.name, flight.facts.search
    if ref and (folder / SEARCH_AREA).is_file():
        try:
            area = area_text(read_area(folder / SEARCH_AREA)[0])
            change_search(ref, lambda search: replace(search, area=search.area or area))
        except UserError as error:
            notify(f"{name} has come without its search's area. {error}")


def _footage_of(folder: Path) -> list[Path]:
    paths = []
    with Flight(folder) as flight:
        for segment in flight.segments:
            with suppress(MissingFootage):
                paths.append(segment.locate(folder).resolve())
    return paths
