"""Prints the counts, turns and speeds at flights' lines and zones, and can first add some."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from app.cli.options import add_json_option, number

Points = tuple[tuple[float, float], ...]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("flights", nargs="+", type=Path, metavar="FLIGHT")
    add_json_option(parser)
    group = parser.add_argument_group(
        "changes",
        "These are saved in every flight, and replace any of the same name. Points are in the "
        "pixels of the first flight's frame at --at.",
    )

    def add_repeatable(
        option: str, form: str, parse: Callable[[str], object], purpose: str
    ) -> None:
        group.add_argument(
            option, action="append", default=[], type=parse, metavar=form, help=purpose
        )

    add = group.add_argument
    add_repeatable("--line", "NAME=X1,Y1,X2,Y2", _line, "draw one across each arm of a junction")
    add_repeatable("--zone", "NAME=X,Y,X,Y,X,Y...", _zone, "three corners or more")
    add("--find-approaches", action="store_true", help="add the lines that the paths suggest")
    add("--distance", type=_distance, metavar="METRES=X1,Y1,X2,Y2", help="a length on the road")
    add("--at", type=number(0, 1e9), default=0.0, metavar="SECONDS", help="default: 0")
    add_repeatable("--side", "NAME=N", _side, "the compass side of the junction that a line is on")
    add_repeatable("--remove", "NAME", str.strip, "a line or zone")


def run(args: argparse.Namespace) -> int:
    from app.cli.flights.counts_run import run as run_counts

    return run_counts(args)


def _line(text: str) -> tuple[str, Points]:
    name, points = _named_points(text)
    if len(points) != 2:
        raise argparse.ArgumentTypeError(f"'{text}' should have four numbers, for the two ends")
    return name, points


def _zone(text: str) -> tuple[str, Points]:
    name, points = _named_points(text)
    if len(points) < 3:
        raise argparse.ArgumentTypeError(f"'{text}' should have at least three corners")
    return name, points


def _distance(text: str) -> tuple[float, Points]:
    metres, points = _line(text)
    return number(0.1, 10_000)(metres.removesuffix("m")), points


def _side(text: str) -> tuple[str, str]:
    name, side = _name_and_value(text)
    return name, side.upper()


def _named_points(text: str) -> tuple[str, Points]:
    name, value = _name_and_value(text)
    try:
        numbers = [float(each) for each in value.split(",")]
    except ValueError:
        numbers = [math.nan]
    if len(numbers) % 2 or not all(abs(each) < 1e6 for each in numbers):
        raise argparse.ArgumentTypeError(f"'{value}' is not pairs of pixels, such as 40,10,40,300")
    return name, tuple(zip(numbers[::2], numbers[1::2], strict=True))


def _name_and_value(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name.strip():
        raise argparse.ArgumentTypeError(f"'{text}' should begin with a name or length, and =")
    return name.strip(), value.strip()
