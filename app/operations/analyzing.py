"""Examines a flight from start to finish, importing its footage first if it is new."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from app.analysis.planning import EVERY_FRAME, FIRST_PASS, Sampling
from app.flight.archives.importing import take_search_area
from app.flight.archives.unpacking import is_archive, unpacking
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.ingest.library_import import import_as_one_flight, relink_flight
from app.flight.ingest.recordings import footage_under, read_recordings
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight
from app.operations.examining import examine
from app.operations.flights import follow_drawn_boxes
from app.operations.model_choice import ExaminationSettings, choose_detection_source
from app.system.threads.progress import Notify, Progress
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES

_FIRST_PASS_FROM_S = 60  # a shorter flight is soon finished anyway


def examine_flight(
    folder: Path, settings: ExaminationSettings, notify: Notify, progress: Progress
) -> None:
    """Examines a flight that exists, and sends every message to `notify`. A long one that has
    no results yet gets a first pass, for the operator to review meanwhile."""
    progress.begin("Loading the model")
    if detection_source := choose_detection_source(folder, settings, notify, progress):
        with Flight(folder) as flight:
            if _is_worth_a_first_pass(flight, detection_source):
                examine(
                    flight,
                    detection_source,
                    progress,
                    notify,
                    planner=FIRST_PASS,
                    on_renumbered=notify,
                )
            _examine(flight, detection_source, settings, progress, notify, notify)


def analyze_footage(
    sources: Sequence[Path],
    folder: Path,
    settings: ExaminationSettings,
    progress: Progress,
    on_notice: Notify,
    on_warning: Notify,
    on_problem: Notify,
) -> int:
    """Makes one flight of the sources in `folder`, or unpacks one there, or resumes the flight
    there, and examines it. Returns the last frame that `settings.detections` mentions, or 0 for a
    model.

    A warning says what falls short in a file, and a problem is footage that was not examined."""
    if settings.detections and settings.model:
        raise UserError("Give either --detections or --model.")
    if any(map(is_archive, sources)):
        if len(sources) > 1:
            raise UserError("A .zip file is a whole flight. Name it by itself.")
        with unpacking(sources[0], folder, progress.begin(f"Unpacking {sources[0].name}")):
            sources = ()
        take_search_area(folder, on_warning)
    is_new = not is_flight(folder)
    if is_new and not sources:
        raise UserError(f"{folder} is not a flight yet. Name the videos or folders to examine.")
    paths = [path for source in sources for path in _videos_or_stills(source, on_notice)]
    reading = progress.begin("Reading the footage")
    recordings = read_recordings(paths, on_problem, reading, on_note=on_warning)
    if not is_new:
        relink_flight(folder, recordings)
    # The model is loaded first, so that a bad one leaves no flight behind.
    detection_source = choose_detection_source(folder, settings, on_notice, progress)
    if is_new:
        import_as_one_flight(folder, recordings)
    with Flight(folder) as flight:
        if detection_source:
            _examine(flight, detection_source, settings, progress, on_problem, on_notice)
        if settings.threshold:
            flight.change(threshold=settings.threshold)
    follow_drawn_boxes(folder, progress)
    return detection_source.last_frame if detection_source else 0


def _is_worth_a_first_pass(flight: Flight, source: DetectionSource) -> bool:
    video_s = sum(each.duration_s for each in flight.segments if not each.still)
    is_long = video_s >= _FIRST_PASS_FROM_S
    return bool(source.find_in_mosaic) and is_long and not _has_fuller_result(flight)


def _has_fuller_result(flight: Flight) -> bool:
    return not all(each.is_first_pass for each in flight.examinations())


def _examine(
    flight: Flight,
    source: DetectionSource,
    settings: ExaminationSettings,
    progress: Progress,
    notify: Notify,
    on_renumbered: Notify,
) -> None:
    """A closer look at a part of the flight needs the usual look at all of it first."""
    planner = settings.planner
    make_pass = partial(examine, flight, source, progress, notify, on_renumbered=on_renumbered)
    if planner == FIRST_PASS and _has_fuller_result(flight):
        return
    if isinstance(planner, Sampling) and planner != EVERY_FRAME:
        _drop_other_stopped_passes(flight, source, planner)
        make_pass(again=settings.again)
        if (shown := flight.shown_examination()) and EVERY_FRAME not in shown.passes():
            make_pass(planner=planner)
    else:
        make_pass(again=settings.again, planner=planner)


def _drop_other_stopped_passes(flight: Flight, source: DetectionSource, planner: Sampling) -> None:
    """Deletes cancelled closer looks, which would otherwise have to be finished first."""
    own = flight.examinations_by(source.method)
    if any(each.finished and not each.is_first_pass for each in own):
        with flight.examination_lock():
            for each in reversed(own):
                if each.finished or each.passes()[-1] == planner:
                    return
                each.delete()


def _videos_or_stills(source: Path, notify: Notify) -> list[Path]:
    """A folder with videos gives only those, as its stills would count the same objects again."""
    found = footage_under(source)
    videos = [path for path in found if path.suffix.lower() not in IMAGE_SUFFIXES]
    if videos and (stills := len(found) - len(videos)):
        notify(f"{source} holds videos, so its {stills} stills are left out.")
    return videos or found
