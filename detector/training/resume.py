"""The file beside a run's model from which the run continues after a kill."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import safetensors.torch

from detector.atomic import write_atomically
from detector.errors import UserError
from detector.models.card import opened
from detector.training.evaluation import Scores
from detector.training.learner import Learner


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    elapsed_s: float = 0.0
    evaluations_done: int = 0
    best: Scores | None = None


def resume_file(model_path: Path) -> Path:
    return model_path.with_name(model_path.name + ".resume")


def save_position(path: Path, learner: Learner, position: Position, identity: str) -> None:
    metadata = {"position": msgspec.json.encode(position).decode(), "identity": identity}
    write_atomically(path, safetensors.torch.save(learner.state(), metadata))


def restore_position(path: Path, learner: Learner, identity: str) -> Position:
    with opened(path, "pt") as file:
        metadata = file.metadata() or {}
        if metadata.get("identity") != identity:
            raise UserError(
                f"{path} belongs to a run with other data, classes or network. Repeat that "
                "run's command with --resume, or delete the file to start again."
            )
        learner.restore({name: file.get_tensor(name).clone() for name in file.keys()})  # noqa: SIM118
    return msgspec.json.decode(metadata["position"], type=Position)
