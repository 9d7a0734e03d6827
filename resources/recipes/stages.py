"""What every recipe shares: its arguments, and training in stages that can be resumed.

Importing this makes Skytally importable from a checkout, so a recipe imports it first.
"""

import argparse
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from app.operations.training.run import train_model
from app.operations.training.settings import TrainingSettings as Settings
from app.system.threads.awake import staying_awake
from detector.devices import choose_device
from detector.errors import UserError
from detector.training.loop import Step
from detector.training.process_group import joined_process_group
from detector.training.resume import resume_file
from detector.training.scoring.scores import Scores

IMAGENET = Settings(credit=("ImageNet weights of timm/resnet18.a1_in1k; Apache-2.0",))
_REPORT_EVERY_STEPS = 20
_UNFINISHED = 75  # the usual exit status for "try again"


@dataclass(frozen=True)
class Arguments:
    """What the person who runs a recipe has asked for."""

    data: Path
    out: Path
    device: str
    overrides: Settings
    """These replace the recipe's own settings in every stage."""
    name: str = ""


Train = Callable[[Arguments, Path, Settings], None]
"""Trains one stage on a recipe's datasets, and writes the model to the given path."""


@contextmanager
def running(description: str | None, names: Sequence[str] = ()) -> Iterator[Arguments]:
    """Reads a recipe's arguments, keeps the computer awake, and prints any refusal as one line."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    if names:
        add("name", choices=names)
    add("data", type=Path, metavar="DATA")
    add("out", type=Path, metavar="OUT")
    add("--from", dest="parent", metavar="MODEL", help="the model to start from")
    add("--device", default="auto", help="auto (default), cpu, cuda, cuda:N, mps")
    add("--steps", type=int, help="for each stage, as when trying the recipe out")
    add("--minutes", type=float, help="the longest that each stage may learn")
    add("--batch", type=int, help="crops a step and process")
    add("--slice-minutes", type=float, help="stop after this long, to be run again")
    args = parser.parse_args()
    if args.slice_minutes:
        timer = threading.Timer(60 * args.slice_minutes, _end_slice)
        timer.daemon = True
        timer.start()
    overrides = Settings(
        parent=args.parent, steps=args.steps, minutes=args.minutes, batch_size=args.batch
    )
    try:
        with staying_awake(lambda: True):
            yield Arguments(args.data, args.out, args.device, overrides, getattr(args, "name", ""))
    except (UserError, OSError) as error:
        sys.exit(str(error))


def train_on(datasets: Sequence[Path], args: Arguments, out: Path, settings: Settings) -> None:
    """Trains one model, or resumes it if it was interrupted."""
    settings |= args.overrides | Settings(resume=True)
    with joined_process_group(choose_device(args.device)) as process_group:
        train_model(datasets, out, settings, process_group, _report)


def train_in_stages(train: Train, args: Arguments, stages: Mapping[str, Settings]) -> None:
    """Trains each unfinished stage from the one before. The last is written to OUT, and the
    others beside it."""
    paths = [args.out.with_stem(f"{args.out.stem}-{name}") for name in stages]
    parent = None
    for path, settings in zip([*paths[:-1], args.out], stages.values(), strict=True):
        if not path.exists() or resume_file(path).exists():
            train(args, path, Settings(parent=parent) | settings)
        parent = str(path)


def _end_slice() -> None:
    """Every file is written whole or not at all, so the process can end at any moment."""
    print("This slice is over. Run the command again to continue.", flush=True)
    os._exit(_UNFINISHED)


def _report(event: Step | Scores | str) -> None:
    if isinstance(event, str):
        print(event, flush=True)
    elif isinstance(event, Scores):
        figures = {"all": event.overall} | event.classes
        print("AP50:", *(f"{name} {100 * f.ap50:.1f}" for name, f in figures.items()), flush=True)
    elif event.step % _REPORT_EVERY_STEPS == 0:
        print(f"{event.progress:4.0%}  step {event.step}  loss {event.loss:.3f}", flush=True)
