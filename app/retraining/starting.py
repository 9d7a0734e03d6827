"""Checks what a run is asked to do, and creates its folder, without loading the training code."""

from collections.abc import Sequence
from pathlib import Path

from app.home.model_import import add_model
from app.home.model_library import ONNX
from app.retraining.promotion import name_in_use
from app.retraining.runs import Budget, Run
from detector.errors import UserError


def start_retraining(sources: Sequence[Path], parent: Path, budget: Budget) -> Run:
    named = _absolute_paths(sources)
    if parent.is_dir() or parent.suffix.lower() == ONNX:
        raise UserError(f"{parent.stem} can be run but not retrained. Choose another in Models.")
    installed = add_model(parent)  # so that there is something to roll back to
    return Run.create(sources=named, parent=str(installed), in_use=name_in_use(), budget=budget)


def start_training(datasets: Sequence[Path], options: Sequence[str]) -> Run:
    return Run.create(sources=_absolute_paths(datasets), options=tuple(options))


def _absolute_paths(sources: Sequence[Path]) -> tuple[str, ...]:
    for path in sources:
        if not path.exists():
            raise UserError(f"There is no flight, dataset or video at {path}. Check the name.")
    return tuple(dict.fromkeys(str(path.resolve()) for path in sources))
