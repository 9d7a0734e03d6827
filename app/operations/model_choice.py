"""Decides whether a flight needs examining, and with which model."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from app.analysis.planning import PassPlanner
from app.flight.ingest.detection_sources import DetectionSource, file_detections, model_detections
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.examination import Examination, Method
from app.flight.store.flight import Flight
from app.home.model_library import find_model, installed_model
from app.operations.examining import lowest_score_for
from app.system.threads.progress import Notify, Progress
from app.tracking.box_filter import LOWEST_SCORE
from detector.errors import UserError


@dataclass(frozen=True)
class ExaminationSettings:
    model: str | None = None
    """A model's name or file. By default it is the model in use."""
    detections: Path | None = None
    """A MOTChallenge file to take the boxes from, in place of a model."""
    threshold: float | None = None
    device: str = "auto"
    again: bool = False
    """Whether to repeat a finished examination, as after mending a damaged file."""
    planner: PassPlanner | None = None
    """Chooses the frames. By default the planner does, unless the boxes come from a file."""
    keep_own_model: bool = False
    """Whether the default is the model that began the flight's examination, if there is one."""


class NextExamination(Enum):
    """What examining a flight with the model in use would do."""

    FIRST = auto()
    SKIPPED_FRAMES = auto()
    OTHER_MODEL = auto()
    CONTINUE = auto()
    AGAIN = auto()


def next_examination(review: Review, in_use: Method | None) -> NextExamination | None:
    """Returns what is left to do for a flight, or None if it is finished or still recording."""
    examination = review.examination
    is_recording = not review.flight.segments[-1].fingerprint
    if is_recording:
        return None
    if not examination:
        return NextExamination.FIRST
    if examination.method.live:
        return NextExamination.SKIPPED_FRAMES
    if in_use and examination.method.fingerprint != in_use.fingerprint:
        return NextExamination.OTHER_MODEL
    if not examination.finished or examination.is_first_pass:
        return NextExamination.CONTINUE
    return NextExamination.AGAIN if review.unexamined() else None


def choose_detection_source(
    folder: Path, settings: ExaminationSettings, notify: Notify, progress: Progress
) -> DetectionSource | None:
    """Loads the model or the file of boxes to examine a flight with. The flight need not exist
    yet. Returns None if it keeps its own model, and that has nothing left to do."""
    lowest_score = _lowest_score(folder, settings.threshold)
    if settings.detections:
        return file_detections(settings.detections, lowest_score)
    own = None
    if settings.keep_own_model and not settings.model and is_flight(folder):
        own = _examination_to_resume(folder, notify, again=settings.again)
    asks_for_more = settings.again or settings.planner
    if not own:
        path = find_model(settings.model)
    elif own.finished and not asks_for_more and own.method.lowest_score <= lowest_score:
        return None
    elif installed := installed_model(own.method.name):
        path = installed
    else:
        raise UserError(
            f"{folder} was examined with {own.method.name}, which is not an installed model.",
            command_hint="Name it again, or another, with --model or --detections.",
        )
    return model_detections(path, settings.device, lowest_score, notify, lambda: progress.cancelled)


def _lowest_score(folder: Path, threshold: float | None) -> float:
    if threshold or not is_flight(folder):
        return min(threshold or LOWEST_SCORE, LOWEST_SCORE)
    with Flight(folder) as flight:
        return lowest_score_for(flight)


def _examination_to_resume(folder: Path, notify: Notify, *, again: bool) -> Examination | None:
    """A live examination is never resumed, since its model may have been chosen for speed."""
    with Flight(folder) as flight:
        shown, begun = flight.shown_examination(), flight.examinations()
        own = begun[-1] if begun and not begun[-1].finished else shown
        replacing = own and shown and shown.is_final and not own.finished
        if replacing and not again and (missing := flight.missing_segments()):
            notify(f"{missing[0].name} is away, so these are the results of the last whole run.")
            return shown
        if own and own.is_first_pass:
            own = replace(own, finished=False)  # the usual pass is still to come
    return None if own and own.method.live else own
