"""The Flights workspace's longer tasks, as functions for a job to run."""

from contextlib import suppress
from pathlib import Path

from app.export.exporting import export
from app.export.request import Request
from app.flight.counts.copying import copy_lines_and_zones
from app.flight.counts.counts import Traffic, trace_lines_and_zones
from app.flight.ingest.detection_sources import model_detections
from app.flight.ingest.recordings import footage_under
from app.flight.labelling.label_propagation import LabelPropagation
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.labels import LabelLog
from app.flight.store.proxies import find_proxy, is_heavy, make_proxy
from app.flight.store.segments import Segment
from app.home.model_library import find_model
from app.operations.examining import examine, lowest_score_for
from app.system.threads.progress import Notify, Progress
from detector.errors import UserError


def examine_flight(
    folder: Path, model: Path | None, device: str, again: bool, notify: Notify, progress: Progress
) -> None:
    progress.begin("Loading the model")
    with Flight(folder) as flight:
        path, lowest_score = model or find_model(), lowest_score_for(flight)
        detection_source = model_detections(
            path, device, lowest_score, notify, lambda: progress.cancelled
        )
        examine(flight, detection_source, progress, notify, again=again)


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
        return trace_lines_and_zones(review, progress.begin("Counting at lines and zones"))


def copy_lines(source: Path, target: Path, progress: Progress) -> None:
    with Review(source) as origin, Review(target) as review:
        copy_lines_and_zones(origin, review, progress.begin("Finding the same ground"))


def follow_drawn_boxes(folder: Path, progress: Progress) -> None:
    """Any that the editor left without a trail, as two boxes of one object count twice until then.
    With the video away, or the flight read-only, they stay as they are."""
    with Flight(folder) as flight, suppress(UserError):
        frames, trails = list(LabelLog(flight.database).frames().values()), LabelPropagation(flight)
        if any(map(trails.missing, frames)):
            trails.make_all(frames, progress.begin("Following your boxes through the video"))


def export_file(request: Request, progress: Progress) -> Path:
    for folder in request.flights:
        follow_drawn_boxes(folder, progress)
    export(request, progress.begin(f"Exporting {request.out.name}"))
    return request.out
