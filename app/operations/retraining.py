"""Says what a retraining would do, and afterwards what its model changes in a flight."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.home.model_library import open_for_detection
from app.operations.analyzing import examine_flight
from app.operations.model_choice import ExaminationSettings
from app.retraining.efforts import CROPS, Effort
from app.retraining.runs import Record, Recount, Run
from app.retraining.sources import open_sources
from app.system.threads.progress import Notify, Progress
from detector.errors import UserError
from detector.models.card import Card


class Syllabus(NamedTuple):
    """What a run would learn."""

    new_classes: tuple[str, ...] = ()
    problem: str = ""
    """Why it could not begin."""


def read_syllabus(sources: Sequence[Path], card: Card, progress: Progress) -> Syllabus:
    try:
        classes = open_sources(sources, (), card, None, lambda _: None).classes
    except UserError as error:
        return Syllabus(problem=str(error))
    return Syllabus(classes[len(card.classes) :])


def estimate_times(model: Path, device: str, progress: Progress) -> dict[Effort, float]:
    """Returns the seconds that each effort would take on this computer."""
    from app.retraining.time_budget import DetectionSpeed
    from detector.inference.predictor import Predictor

    predictor = Predictor(open_for_detection(model), device, cancelled=lambda: progress.cancelled)
    pace = DetectionSpeed.measure(predictor).pace(predictor.card)
    return {effort: pace.seconds_for(crops) for effort, crops in CROPS.items()}


def flights_to_recount(record: Record) -> list[Path]:
    """Returns the flights that a run learnt from, and that its model has not examined for it."""
    return [Path(e) for e in record.sources if e not in record.recounts and is_flight(Path(e))]


def recount(
    run: Run, folder: Path, settings: ExaminationSettings, notify: Notify, progress: Progress
) -> Recount:
    """Examines a flight with a run's model, and keeps its totals before and after in the run."""
    with Review(folder) as review:
        before = review.totals()
    examine_flight(folder, settings, notify, progress)
    with Review(folder) as review:
        result = Recount(review.flight.facts.name, before, review.totals())
    run.change(recounts=run.read().recounts | {str(folder): result})
    return result
