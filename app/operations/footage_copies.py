"""Copies a flight's footage into its own folder, so that the card can be used again."""

from collections.abc import Iterator
from pathlib import Path

from app.flight.archives.contents import footage_paths
from app.flight.store.flight import Flight
from app.flight.store.segments import fingerprint_of
from app.system.threads.progress import Progress
from detector.atomic import replacing
from detector.errors import UserError

_CHUNK_BYTES = 4 << 20


def is_on_another_drive(folder: Path) -> bool:
    """Returns whether any of a flight's footage is on another drive than the flight."""
    with Flight(folder) as flight:
        drives = {each.locate(folder).stat().st_dev for each in flight.segments}
    return drives != {folder.stat().st_dev}


def copy_footage_in(folder: Path, progress: Progress) -> None:
    """The flight uses the copies only once all are whole. Files copied earlier are kept."""
    report = progress.begin("Copying the footage")
    with Flight(folder) as flight:
        wanted = {}
        for segment, path in zip(flight.segments, footage_paths(flight.segments), strict=True):
            if not (source := segment.locate(folder)).resolve().is_relative_to(folder.resolve()):
                wanted[folder / path] = source, segment.fingerprint
        all_bytes, done_bytes = sum(source.stat().st_size for source, _ in wanted.values()), 0
        for target, (source, fingerprint) in wanted.items():
            if fingerprint_of(target) == fingerprint:
                done_bytes += target.stat().st_size
                continue
            with replacing(target) as partial, partial.open("wb") as copy:
                for chunk in _chunks_of(source):
                    done_bytes += copy.write(chunk)
                    report(done_bytes / all_bytes)
        flight.relink(wanted)


def _chunks_of(source: Path) -> Iterator[bytes]:
    try:
        with source.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise UserError(f"{source} cannot be read ({error.strerror}). Is the card in?") from None
