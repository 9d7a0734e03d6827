"""Writes a flight as a ZIP file. Unpacked by any program, it is a flight's folder."""

import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import shapely

from app.flight.archives.contents import (
    SEARCH_AREA,
    confine_to_folder,
    copy_in_chunks,
    footage_paths,
    share_counter,
)
from app.flight.maps.searches import read_search
from app.flight.store.database import FILE_NAME, Database
from app.flight.store.flight import SNAPSHOTS, Flight
from app.flight.store.recording import is_being_recorded
from app.system.threads.progress import OnProgress
from detector.atomic import replacing
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under


def pack_flight(flight: Flight, out: Path, progress: OnProgress, *, with_footage: bool) -> None:
    """Writes the archive whole or not at all. `progress` may raise to cancel."""
    if is_being_recorded(flight.folder):
        raise UserError(f"{flight.facts.name} is still being recorded. Stop the recording first.")
    snapshots = files_under(flight.folder / SNAPSHOTS, IMAGE_SUFFIXES)
    files = {f"{SNAPSHOTS}/{path.name}": path for path in snapshots}
    if with_footage:
        sources = (segment.locate(flight.folder) for segment in flight.segments)
        files |= zip(footage_paths(flight.segments), sources, strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        files = {FILE_NAME: _copy_of_database(flight, Path(scratch, FILE_NAME))} | files
        if flight.facts.search and (area := read_search(flight.facts.search).area):
            files[SEARCH_AREA] = Path(scratch, SEARCH_AREA)
            files[SEARCH_AREA].write_text(shapely.to_geojson(shapely.from_wkt(area)), "ascii")
        on_bytes = share_counter(sum(path.stat().st_size for path in files.values()), progress)
        with replacing(out) as partial, zipfile.ZipFile(partial, "w") as archive:
            for name, path in files.items():
                entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
                if name == FILE_NAME:  # footage is compressed already
                    entry.compress_type = zipfile.ZIP_DEFLATED
                with path.open("rb") as source, archive.open(entry, "w") as target:
                    copy_in_chunks(source, target, on_bytes)


def _copy_of_database(flight: Flight, path: Path) -> Path:
    """Copies it as it is at one moment, even while it is being examined."""
    flight.database.rows("VACUUM INTO ?", str(path))
    with closing(Database(path)) as copy:
        confine_to_folder(copy, flight.segments)
        copy.rows("VACUUM")  # which leaves no trace of the paths in unused space
    return path
