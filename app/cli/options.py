"""Options and value checks that several commands share."""

import argparse
import math
from collections.abc import Callable


def add_model_options(parser: argparse.ArgumentParser, conf_default: str) -> None:
    parser.add_argument("--model", metavar="NAME|FILE", help="default: the model in use")
    parser.add_argument(
        "--conf", type=number(0.01, 1), help=f"lowest score to keep; default: {conf_default}"
    )
    add_device_option(parser)


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda, cuda:N, mps")


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value on stdout")


def add_owned_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--owned", action="store_true", help="take orders on stdin, as the window's"
    )


def number(low: float, high: float, kind: type = float) -> Callable[[str], float]:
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
