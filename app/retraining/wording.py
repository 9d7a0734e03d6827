"""Describes a run in the operator's words, for the window and the command line alike."""

from dataclasses import dataclass
from pathlib import Path

from app.counting.wording import counts_text
from app.home.model_library import current_name
from app.retraining.runs import Record, Recount, Run
from app.system.threads.progress import roughly

LEARNING = "Learning"

_STATES = {"unfinished": "cut off", "promoted": "better", "undecided": "needs your answers"}
_NEXT_STEPS = {
    "worse": "What it learnt contradicts the frames that were kept aside. Check that your boxes "
    "fit their objects, and have the right classes.",
    "forgets": "If the boxes that it lost were false, dismiss some of them in their flight. If "
    "they were real, also learn from a flight in which you have confirmed such objects.",
    "confused": "It takes other things for the new class. Label more pictures, above all ones that "
    "show those things, and retrain with Thorough.",
    "unseen": "It has seen too few of them. Box five more, in other frames, and also tick "
    "another flight that shows them.",
    "no evidence": "Mark the eight suggested frames complete in Correct boxes, or label more of "
    "a dataset's pictures, so that the two models can be measured.",
    "no better": "Your labels hold little that the old model did not know. Correct some frames in "
    "which it is wrong.",
}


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
    return f"{run.number}   {record.name or f'{record.started:%Y-%m-%d %H:%M}'}   {state}"


def advice(record: Record, train_longer: str) -> str:
    """Returns why a run fell short and the one thing to do next, or else an empty text.
    `train_longer` says how the operator does that."""
    # Too little learning leaves a model as it was, and does not make it worse.
    is_harmed = record.state == "refused" and record.cause in ("worse", "forgets")
    if record.was_cut_short and record.state in ("promoted", "refused") and not is_harmed:
        return f"It was cut short after {record.learnt_share:.0%} of its learning. {train_longer}"
    return _NEXT_STEPS.get(record.cause, "") if record.state == "refused" else ""


def recount_text(recount: Recount) -> str:
    before, after = recount.before, recount.after
    changes = [
        f"{name} {before.get(name, 0)} → {after.get(name, 0)}"
        for name in {**after, **before}
        if before.get(name) != after.get(name)
    ]
    same = counts_text({name: n for name, n in after.items() if before.get(name) == n})
    if changes and same:
        return f"{recount.flight}: {', '.join(changes)}. As before: {same}."
    return f"{recount.flight}: {', '.join(changes) or 'the same totals'}."


def headline(record: Record) -> str:
    old, new = map(current_name, (Path(record.parent).stem, record.installed))
    return {
        "unfinished": "This run was cut off, and changed no model",
        "promoted": f"{new} is better than {old}",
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
