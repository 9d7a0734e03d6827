"""Adds and checks the options that several commands share."""

import argparse
import glob
import math
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

Settings = TypeVar("Settings")


def add_model_options(
    parser: argparse.ArgumentParser,
    conf_default: str = "the model's own",
    model_default: str = "the model in use",
) -> None:
    parser.add_argument("--model", metavar="NAME|FILE", help=f"default: {model_default}")
    parser.add_argument(
        "--conf", type=number(0.01, 1), help=f"lowest score to keep; default: {conf_default}"
    )
    add_device_option(parser)


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda, cuda:N, mps")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value on stdout")


def add_range_options(parser: argparse.ArgumentParser, purpose: str) -> None:
    add, seconds = parser.add_argument, number(0, 1e9)
    add("--from", dest="from_s", type=seconds, default=0.0, metavar="S")
    add("--to", dest="to_s", type=seconds, default=math.inf, metavar="S", help=purpose)


def add_owned_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--owned", action="store_true", help="obey pause and stop on stdin, for the window"
    )


def number(low: float, high: float, kind: type = float) -> Callable[[str], float]:
    """Returns an argparse type that accepts a number from `low` to `high`."""

    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            what = "a whole number" if kind is int else "a number"
            raise argparse.ArgumentTypeError(f"'{text}' is not {what} from {low:g} to {high:g}")
        return value

    return parse


def settings_from(args: argparse.Namespace, kind: type[Settings], **parsed: Any) -> Settings:
    """Builds a dataclass from the options that have its fields' names, or else from `parsed`."""
    options = vars(args) | parsed
    given = {field.name: options[field.name] for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in given.items()})


def expand_wildcards(args: argparse.Namespace) -> None:
    """Expands wildcards in each list of paths, since Windows' shells leave that to programs."""
    for values in vars(args).values():
        if isinstance(values, list) and all(isinstance(each, Path) for each in values):
            values[:] = [match for path in values for match in _matches(path)]


def _matches(path: Path) -> list[Path]:
    """Expands `*` and `?`. A path that matches nothing stays, for the command to complain of."""
    pattern = str(path).replace("[", "[[]")
    found = [] if path.exists() else glob.glob(pattern)  # noqa: PTH207 (it may be absolute)
    return sorted(map(Path, found)) or [path]
