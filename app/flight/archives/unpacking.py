"""Reads a flight from a ZIP file, which may have been made by anyone.

No name in the archive becomes a path. Only the database, the footage that it lists, the snapshots
and the search's area are taken out, under names made here. Nothing else in it is read.
"""

import lzma
import os
import posixpath
import re
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath

from app.flight.archives.contents import (
    ARCHIVE_SUFFIX,
    SEARCH_AREA,
    confine_to_folder,
    copy_in_chunks,
    footage_paths,
    safe_name,
    share_counter,
)
from app.flight.library import Summary
from app.flight.store.database import FILE_NAME, Database
from app.flight.store.flight import SNAPSHOTS, Flight, check_vacant, stored_segments
from app.flight.store.schema import TABLES
from app.system.threads.progress import OnProgress
from detector.atomic import replacing
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES

MOST_FILES = 100_000
MOST_GROWTH = 50
"""An archive may unpack to this many times its size. A flight comes nowhere near that."""
_ALWAYS_ALLOWED_BYTES = 20_000_000
_SPARE_BYTES = 100_000_000  # so that a recording can go on
_SEARCH_ID = re.compile(r"[0-9a-f-]{1,64}")  # it becomes the name of a file
_Entries = Mapping[str, zipfile.ZipInfo]


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ARCHIVE_SUFFIX and not path.is_dir()


@contextmanager
def unpacking(path: Path, folder: Path, progress: OnProgress) -> Iterator[Flight]:
    """Yields the archive's flight, which appears in the empty folder only if nothing is raised."""
    check_vacant(folder)
    with _explaining_errors(path), zipfile.ZipFile(path) as archive:
        entries = _entries_of_flight(archive, path)
        with replacing(folder) as staged:
            staged.mkdir()
            _extract(archive, {FILE_NAME: entries[FILE_NAME]}, staged, lambda share: progress(0))
            _check_plain_tables(staged / FILE_NAME, path)
            with closing(Database(staged / FILE_NAME, named=path)) as database:
                _check_columns(database)
                wanted = _snapshots(entries) | _footage(database, entries)
            if SEARCH_AREA in entries:
                wanted[SEARCH_AREA] = entries[SEARCH_AREA]
            _extract(archive, wanted, staged, progress)
            _check_opens(staged)
            with Flight(staged) as flight:
                yield flight


def _entries_of_flight(archive: zipfile.ZipFile, path: Path) -> _Entries:
    """Returns the files by their paths from the flight's folder, which may itself be in a folder,
    as when it was zipped by hand. It refuses an archive that is past the limits."""
    listed = archive.infolist()
    if len(listed) > MOST_FILES:
        raise UserError(f"{path} holds over {MOST_FILES:,} files. Pack one flight by itself.")
    size = sum(each.file_size for each in listed)
    if size > max(MOST_GROWTH * path.stat().st_size, _ALWAYS_ALLOWED_BYTES):
        raise UserError(
            f"{path} would unpack to over {MOST_GROWTH} times its size, which no flight does. "
            "Export it again."
        )
    if any(each.flag_bits & 1 for each in listed):
        raise UserError(f"{path} has a password. Unpack it yourself, and import its folder.")
    if any(each.header_offset < 0 for each in listed):
        raise zipfile.BadZipFile("part of it is missing")
    by_name = {each.filename.replace("\\", "/"): each for each in listed if not each.is_dir()}
    databases = [name for name in by_name if posixpath.basename(name) == FILE_NAME]
    if len(databases) != 1:
        what = f"{len(databases)} flights" if databases else "no Skytally flight"
        raise UserError(f"{path} holds {what}. Unpack it yourself, and import what is in it.")
    root = databases[0].removesuffix(FILE_NAME)
    return {
        name.removeprefix(root): each for name, each in by_name.items() if name.startswith(root)
    }


def _check_plain_tables(database: Path, path: Path) -> None:
    """Refuses triggers, views and virtual tables, which would run whenever the flight is used."""
    with closing(sqlite3.connect(database)) as connection:
        stores_no_rows = "SELECT 1 FROM sqlite_master WHERE ifnull(rootpage, 0) = 0"
        if connection.execute(stores_no_rows).fetchone():
            raise UserError(
                f"The flight in {path} was changed by another program. Export it again."
            )
        if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its database is damaged")


def _check_columns(database: Database) -> None:
    """A table without its key could hold a row that `confine_to_folder` does not reach."""
    columns = "SELECT name, type, pk FROM pragma_table_info(?)"
    with closing(sqlite3.connect(":memory:")) as model:
        for name, definition in TABLES.items():
            model.execute(f"CREATE TABLE {name} {definition}")
            if database.rows(columns, name) != model.execute(columns, [name]).fetchall():
                raise sqlite3.DatabaseError(f"its table of {name} is not Skytally's")


def _check_opens(folder: Path) -> None:
    """Refuses a flight that would only be a broken entry in the library, or in its search."""
    if not (facts := Summary.of(folder).facts):
        raise sqlite3.DatabaseError("its flight cannot be opened")
    if not facts.started.tzinfo:
        raise sqlite3.DatabaseError("its start has no time zone")
    if facts.search and not _SEARCH_ID.fullmatch(facts.search.id):
        raise sqlite3.DatabaseError("its search has no proper id")


def _footage(database: Database, entries: _Entries) -> dict[str, zipfile.ZipInfo]:
    """Points the segments into the flight's folder, and returns the entry for each that has one."""
    segments, found = stored_segments(database), {}
    for segment, target in zip(segments, footage_paths(segments), strict=True):
        if entry := entries.get(segment.relative_path) or entries.get(segment.name):
            found[target] = entry
    if len(set(map(id, found.values()))) < len(found):  # one file must not be unpacked many times
        raise zipfile.BadZipFile("it lists one video twice")
    confine_to_folder(database, segments)
    return found


def _snapshots(entries: _Entries) -> dict[str, zipfile.ZipInfo]:
    return {
        f"{SNAPSHOTS}/{safe_name(path.name)}": entry
        for name, entry in entries.items()
        if (path := PurePosixPath(name)).parent.as_posix() == SNAPSHOTS
        and path.suffix.lower() in IMAGE_SUFFIXES
        and not path.name.startswith(".")
    }


def _extract(
    archive: zipfile.ZipFile, entries: _Entries, folder: Path, progress: OnProgress
) -> None:
    size, free = sum(each.file_size for each in entries.values()), shutil.disk_usage(folder).free
    if size + _SPARE_BYTES > free:
        raise UserError(
            f"{archive.filename} needs {(size + _SPARE_BYTES) / 1e9:.1f} GB, and only "
            f"{free / 1e9:.1f} GB are free in {folder.parent}. Free some space."
        )
    on_bytes = share_counter(size, progress)
    for name, entry in entries.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as source, (folder / name).open("wb") as target:
            copy_in_chunks(source, target, on_bytes)
            target.flush()
            os.fsync(target.fileno())


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        raise UserError(
            f"{path} is compressed in a way that Skytally cannot read. Unpack it yourself, and "
            "import its folder."
        ) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        UnicodeDecodeError,
        sqlite3.DatabaseError,
    ) as error:
        raise UserError(
            f"{path} is damaged or incomplete ({str(error) or 'it ends early'}). Copy it again."
        ) from None
