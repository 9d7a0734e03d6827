"""Examines recordings, and stores them as a flight. Run it again to resume."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option, add_model_options
from app.cli.output import print_totals


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources", nargs="*", type=Path, metavar="VIDEO|FOLDER", help="none, for an existing flight"
    )
    add("--out", type=Path, required=True, metavar="FLIGHT", help="the flight's folder")
    add("--detections", type=Path, metavar="MOT.txt", help="take boxes from this, not a model")
    add("--again", action="store_true", help="start afresh, as after mending a damaged file")
    add_model_options(
        parser, "the flight's, at first the model's own", "the flight's, at first the model in use"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.cli.analyze_run import analyze

    totals, problems = analyze(args)
    print_totals(totals, as_json=args.json)
    return 1 if problems else 0
