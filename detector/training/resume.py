"""Saves and restores the file from which a training run continues after it was killed."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError

from detector.atomic import write_atomically
from detector.errors import UserError
from detector.training.learner import Learner
from detector.training.process_group import ProcessGroup
from detector.training.scoring.scores import Scores


@dataclass
class RunState:
    """How far a run has come."""

    identity: str
    """A digest of what must not change between the parts of one run."""
    step: int = 0
    crops_seen: int = 0
    elapsed_s: float = 0.0
    evaluations_done: int = 0
    best: Scores | None = None


def resume_file(model_path: Path) -> Path:
    return model_path.with_name(model_path.name + ".resume")


def save_run_state(path: Path, learner: Learner, state: RunState) -> None:
    encoded = torch.frombuffer(bytearray(msgspec.json.encode(state)), dtype=torch.uint8)
    write_atomically(path, safetensors.torch.save(learner.state() | {"position": encoded}))


def restore_run_state(
    path: Path, learner: Learner, identity: str, process_group: ProcessGroup
) -> RunState:
    """Restores the learner and returns its run's state, or a new state if there is no file."""
    content = process_group.from_leader(
        path.read_bytes() if process_group.is_leader and path.exists() else b""
    )
    if not content:
        return RunState(identity)
    try:
        tensors = safetensors.torch.load(content)
        state = msgspec.json.decode(tensors["position"].numpy().tobytes(), type=RunState)
    except (SafetensorError, KeyError, msgspec.DecodeError):
        raise UserError(
            f"{path} is damaged, so the run must start again.", "Add --overwrite."
        ) from None
    if state.identity != identity:
        raise UserError(
            f"{path} belongs to a run with other data, classes or network.",
            "Repeat that run's command with --resume, or use --overwrite to start again.",
        )
    learner.restore(tensors)
    return state
