"""Says where a flight's files lie in an archive, and what it must not carry between computers."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import IO

from msgspec.structs import replace

from app.flight.ingest.recordings import VIDEO_SUFFIXES
from app.flight.store.database import Database
from app.flight.store.method import Method
from app.flight.store.records import decode, encode
from app.flight.store.segments import Segment
from app.geo.camera_poses import CameraSetup
from app.system.file_names import file_stem
from detector.images import IMAGE_SUFFIXES

ARCHIVE_SUFFIX = ".zip"
SEARCH_AREA = "search-area.geojson"
CHUNK_BYTES = 4 << 20


def footage_paths(segments: Sequence[Segment]) -> list[str]:
    """Returns a path inside the flight's folder for each segment's file. Files of one name, as from
    two cards, go into numbered folders."""
    paths, seen = [], Counter[str]()
    for segment in segments:
        name = safe_name(segment.name)
        seen[name.casefold()] += 1
        number = seen[name.casefold()]
        paths.append(f"footage/{name}" if number == 1 else f"footage/{number}/{name}")
    return paths


def safe_name(name: str) -> str:
    """Returns a name that every system takes for one file of footage, and not for a program."""
    path = PurePosixPath(name)
    if path.suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES:
        return file_stem(path.stem) + path.suffix
    return f"{file_stem(name)}.video"


def confine_to_folder(database: Database, segments: Sequence[Segment]) -> None:
    """Makes a copy of a flight name no file outside its own folder. Such a path would tell the
    receiver about the sender's computer, or make the receiver's open whatever the sender chose."""
    with database.transaction():
        database.rows("DELETE FROM segments")
        for segment, path in zip(segments, footage_paths(segments), strict=True):
            inside = replace(segment, path=path, relative_path=path)
            database.put("segments", [(segment.start_s, encode(inside))])
        database.rows("DELETE FROM facts WHERE name = 'base_map'")
        _forget_terrain_folder(database)
        for row_id, text in database.rows("SELECT id, method FROM examinations"):
            method = encode(replace(decode(text, Method), path=""))
            database.rows("UPDATE examinations SET method = ? WHERE id = ?", method, row_id)


def _forget_terrain_folder(database: Database) -> None:
    """Keeps only the name of the terrain file. The flight has its own copy of the heights."""
    text = database.value("SELECT value FROM facts WHERE name = 'setup'")
    if text and (setup := decode(text, CameraSetup)).terrain:
        name = f"{file_stem(PureWindowsPath(setup.terrain).stem)}.tif"  # which takes either slash
        database.put("facts", [("setup", encode(replace(setup, terrain=name)))])
        database.rows("DELETE FROM sitings")  # each names the setup that it was computed from


def copy_in_chunks(source: IO[bytes], target: IO[bytes], on_bytes: Callable[[int], None]) -> None:
    """Copies a file, and calls `on_bytes`, which may raise to cancel, with each part's length."""
    while chunk := source.read(CHUNK_BYTES):
        target.write(chunk)
        on_bytes(len(chunk))


def share_counter(total_bytes: int, progress: Callable[[float], None]) -> Callable[[int], None]:
    """Returns an `on_bytes` that reports the share of all the bytes that have been copied."""
    done = 0

    def add(count: int) -> None:
        nonlocal done
        done += count
        progress(done / total_bytes)

    return add
