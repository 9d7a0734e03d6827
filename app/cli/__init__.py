"""The `skytally` command.

Each subcommand is a module with `configure`, which adds its options, and `run`. Its docstring is
its line in `--help`. It imports heavy libraries only inside `run`, so that `--help` is quick.
"""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from app import __version__
from app.cli import detect
from app.cli.flights import analyze, compare, counts, export, record, search, site, telemetry
from app.cli.options import expand_wildcards
from app.cli.output import say
from app.cli.system import bench, doctor, window
from app.cli.training import dataset, evaluate, models, retrain, train
from app.home.failures import ErrorReport, catching_unexpected, report_unexpected
from app.home.redaction import redacted
from app.system.threads.awake import staying_awake
from detector.errors import UserError

_COMMANDS = {
    "detect": detect,
    "analyze": analyze,
    "record": record,
    "counts": counts,
    "compare": compare,
    "export": export,
    "telemetry": telemetry,
    "search": search,
    "site": site,
    "dataset": dataset,
    "train": train,
    "retrain": retrain,
    "eval": evaluate,
    "models": models,
    "bench": bench,
    "doctor": doctor,
}


def main(arguments: Sequence[str] | None = None) -> int:
    if sys.stderr is None:  # as under Windows' pythonw; libraries write to both without looking
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot hold every name
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments and arguments[0] in _COMMANDS:
        name = arguments.pop(0)
        command = _COMMANDS[name]
        parser = argparse.ArgumentParser(f"skytally {name}", description=command.__doc__)
    else:
        command = window
        listing = "".join(f"\n  {name:11}{module.__doc__}" for name, module in _COMMANDS.items())
        parser = argparse.ArgumentParser(
            "skytally",
            description=command.__doc__,
            epilog=f"commands (each has its own --help):{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.add_argument("--version", action="version", version=f"Skytally {__version__}")
    command.configure(parser)
    args = parser.parse_intermixed_args(arguments)
    # The window knows when it is at work, and when a training process that it owns is paused.
    left_to_window = command is window or getattr(args, "owned", False)
    with staying_awake(lambda: not left_to_window):
        return _run(command.run, args)


def _run(command: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    reports = []

    def tell(report: ErrorReport) -> None:
        reports.append(report)
        say(f"skytally: Something went wrong ({report.cause}). {report.advice}")

    with catching_unexpected(tell):
        try:
            expand_wildcards(args)
            return command(args) or int(bool(reports))
        except UserError as error:
            hint = "" if getattr(args, "owned", False) else error.command_hint
            say(f"skytally: {error} {hint}".rstrip())
        except OSError as error:
            say(f"skytally: {redacted(str(error))}")
        except KeyboardInterrupt:
            say("skytally: stopped.")
            return 130
        except Exception as error:
            report_unexpected(error)
    return 1
