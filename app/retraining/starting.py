"""Checks what a run is asked to do, and creates its folder, without loading the training code."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from app.home.model_import import add_model
from app.home.model_library import ONNX, installed_model
from app.home.settings import read_settings
from app.retraining.promotion import name_in_use
from app.retraining.runs import Budget, Run, readable_runs
from detector.errors import UserError


def start_retraining(
    sources: Sequence[Path], parent: Path, budget: Budget, head_start: int = 0
) -> Run:
    named = _absolute_paths(sources)
    if parent.is_dir() or parent.suffix.lower() == ONNX:
        raise UserError(f"{parent.stem} can be run but not retrained. Choose another in Models.")
    installed = add_model(parent)  # so that there is something to roll back to
    return Run.create(
        sources=named,
        parent=str(installed),
        in_use=name_in_use(),
        in_use_by_default=not read_settings().model_chosen,
        budget=budget,
        head_start=head_start,
    )


def start_longer(number: int | None, budget: Budget) -> Run:
    """Starts a run that learns on from where that one ended, or the newest that has a model."""
    for run, record in readable_runs().items():
        has_model = record.state in ("promoted", "refused", "undecided") and run.candidate.exists()
        if number in (None, run.number) and has_model:
            break
    else:
        raise UserError("No such run has ended with a model, so there is none to train longer.")
    sources, budget = list(map(Path, record.sources)), replace(budget, seed=record.budget.seed + 1)
    if record.state == "promoted" and (promoted := installed_model(record.installed)):
        return start_retraining(sources, promoted, budget)
    if not (parent := installed_model(Path(record.parent).stem)):
        raise UserError(f"{Path(record.parent).stem} has been removed. Start a new run.")
    return start_retraining(sources, parent, budget, head_start=run.number)


def start_training(datasets: Sequence[Path], options: Sequence[str]) -> Run:
    return Run.create(sources=_absolute_paths(datasets), options=tuple(options))


def _absolute_paths(sources: Sequence[Path]) -> tuple[str, ...]:
    for path in sources:
        if not path.exists():
            raise UserError(f"There is no flight, dataset or video at {path}. Check the name.")
    return tuple(dict.fromkeys(str(path.resolve()) for path in sources))
