"""Describes a run in the operator's words, for the window and the command line alike."""

from dataclasses import dataclass
from pathlib import Path

from app.retraining.runs import Record, Run
from app.system.threads.progress import roughly

LEARNING = "Learning"

_STATES = {"unfinished": "cut off", "promoted": "better", "undecided": "needs your answers"}


@dataclass(frozen=True)
class Activity:
    stage: str = "Starting"
    share: float = 0
    """How much of that stage is done."""
    left_s: float | None = None
    """The time left of the whole run."""
    notices: tuple[str, ...] = ()

    @property
    def is_learning(self) -> bool:
        return self.stage == LEARNING


def activity_text(activity: Activity, *, paused: bool = False) -> str:
    if paused:
        return "Waiting while a drone is connected"
    left = "" if activity.left_s is None else f", {roughly(activity.left_s)} left"
    return activity.stage + left


def run_line(run: Run, record: Record, *, running: bool) -> str:
    state = "running" if running else _STATES.get(record.state, record.state)
    return f"{run.number}   {record.started:%Y-%m-%d %H:%M}   {state}"


def headline(record: Record) -> str:
    old = Path(record.parent).stem
    return {
        "unfinished": "This run was cut off, and changed no model",
        "promoted": f"{record.installed} is better than {old}",
        "refused": f"The new model was refused, and {old} stays",
        "undecided": "Your answers will decide",
        "trained": "The model is trained",
        "cancelled": "This run was cancelled",
    }[record.state]


def class_rows(record: Record) -> list[tuple[str, ...]]:
    """Returns a row for each class: its name, held-out boxes, old and new score, and the change."""
    rows: list[tuple[str, ...]] = []
    for name, figures in (record.after["classes"] if record.after else {}).items():
        new = 100 * figures[record.measure]
        old = 100 * record.before["classes"][name][record.measure] if record.before else None
        cells = (
            ("", f"{new:.1f}", "")
            if old is None
            else (f"{old:.1f}", f"{new:.1f}", f"{new - old:+.1f}")
        )
        rows.append((name, str(figures["boxes"]), *cells))
    return rows
