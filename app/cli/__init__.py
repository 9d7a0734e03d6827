"""The `skytally` command. Its modules import heavy libraries only inside `run`."""

import argparse
import io
import sys
from collections.abc import Sequence

from app.cli import (
    analyze,
    bench,
    dataset,
    detect,
    doctor,
    evaluate,
    export,
    models,
    record,
    retrain,
    telemetry,
    train,
    window,
)
from detector.errors import UserError

_COMMANDS = {
    "detect": detect,
    "analyze": analyze,
    "record": record,
    "export": export,
    "telemetry": telemetry,
    "dataset": dataset,
    "train": train,
    "retrain": retrain,
    "eval": evaluate,
    "models": models,
    "bench": bench,
    "doctor": doctor,
}


def main(arguments: Sequence[str] | None = None) -> int:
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
    command.configure(parser)
    try:
        return command.run(parser.parse_intermixed_args(arguments))
    except (UserError, OSError) as error:
        print(f"skytally: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("skytally: stopped.", file=sys.stderr)
        return 130
