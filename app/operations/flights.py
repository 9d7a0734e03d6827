"""Works on one stored flight: its video files and its drawn boxes."""

from contextlib import suppress
from pathlib import Path

from app.flight.ingest.recordings import footage_under
from app.flight.labelling.label_propagation import LabelPropagation
from app.flight.store.flight import Flight
from app.flight.store.proxies import find_proxy, is_heavy, make_proxy
from app.flight.store.segments import Segment
from app.system.threads.progress import Progress
from detector.errors import UserError


def make_proxies(folder: Path, progress: Progress) -> bool:
    """Makes a small copy of each video that is too heavy to play. Returns whether it made any."""
    with Flight(folder) as flight:
        heavy = [each for each in flight.segments if is_heavy(each) and each.is_present(folder)]
    lacking = [each for each in heavy if not find_proxy(folder, each)]
    for segment in lacking:
        make_proxy(folder, segment, progress.begin(f"Preparing {segment.name} for smooth playing"))
    return bool(lacking)


def find_missing(folder: Path, progress: Progress) -> list[Segment]:
    """Returns the flight's segments whose files have gone or changed."""
    progress.begin("Checking the files")
    with Flight(folder) as flight:
        return flight.missing_segments()


def relink_footage(folder: Path, source: Path, progress: Progress) -> None:
    """Finds a flight's moved footage in a folder, or in the folder of the given file."""
    progress.begin("Looking for the video")
    beside = source.parent.iterdir() if source.is_file() else footage_under(source)
    with Flight(folder) as flight:
        flight.relink(beside)
        if missing := flight.missing_segments():
            raise UserError(f"{missing[0].name} is not there, or has changed. Look elsewhere.")


def follow_drawn_boxes(folder: Path, progress: Progress) -> None:
    """Propagates any drawn boxes that the editor left unpropagated, since until then two boxes of
    one object count twice. It does nothing if the video is away or the flight is read-only."""
    with Flight(folder) as flight, suppress(UserError):
        propagation = LabelPropagation(flight)
        if pending := propagation.pending():
            propagation.make_all(pending, progress.begin("Following your boxes through the video"))
