"""Copies a flight's footage into its own folder, so that the card can be used again."""

from collections.abc import Iterator
from pathlib import Path

from app.flight.archives.contents import CHUNK_BYTES, footage_paths, share_counter
from app.flight.store.flight import Flight
from app.flight.store.segments import fingerprint_of
from app.system.threads.progress import Progress
from detector.atomic import replacing
from detector.errors import UserError


def is_on_another_drive(folder: Path) -> bool:
    """Returns whether any of a flight's footage is on another drive than the flight."""
    with Flight(folder) as flight:
        drives = {each.locate(folder).stat().st_dev for each in flight.segments}
    return drives != {folder.stat().st_dev}


def copy_footage_in(folder: Path, progress: Progress) -> None:
    """Copies the files that are not copied yet. The flight uses them only once all are whole."""
    report = progress.begin("Copying the footage")
    with Flight(folder) as flight:
        wanted = {}
        for segment, path in zip(flight.segments, footage_paths(flight.segments), strict=True):
            if not (source := segment.locate(folder)).resolve().is_relative_to(folder.resolve()):
                wanted[folder / path] = source, segment.fingerprint
        on_bytes = share_counter(sum(each.stat().st_size for each, _ in wanted.values()), report)
        for target, (source, fingerprint) in wanted.items():
            if fingerprint_of(target) == fingerprint:
                on_bytes(target.stat().st_size)
                continue
            with replacing(target) as partial, partial.open("wb") as copy:
                for chunk in _chunks_of(source):
                    on_bytes(copy.write(chunk))
        flight.relink(wanted)


def _chunks_of(source: Path) -> Iterator[bytes]:
    """Reads apart from writing, so that a failing card is not reported as a full disk."""
    try:
        with source.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise UserError(f"{source} cannot be read ({error.strerror}). Is the card in?") from None
