"""Finds and counts small objects in drone video. With no command, opens the window."""

import argparse
import os
import sys

from app.cli.options import add_model_options
from app.system import prerequisites
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_argument_group("what to show")
    source.add_argument(
        "source", nargs="?", metavar="SOURCE", help="a video, flight, card or stream address"
    )
    source.add_argument("--demo", action="store_true", help="a simulated flight")
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.demo and args.source:
        raise UserError("Give either a source or --demo.")
    if not prerequisites.has_display():
        raise UserError(
            "There is no display to show the window on. Start Skytally from a desktop, or see "
            "`skytally --help` for commands that need none."
        )
    if missing := prerequisites.missing_packages():
        raise UserError(f"System libraries are missing. {prerequisites.how_to_install(missing)}")
    if prerequisites.lacks_visual_cpp():
        raise UserError(f"{prerequisites.NO_VISUAL_CPP} {prerequisites.GET_VISUAL_CPP}")

    from app.ui.application import run_window

    status = run_window(args.source, args.demo, args.model, args.device, args.conf)
    # A thread may still be inside a network read or torch's import. Neither can be interrupted,
    # and recordings and jobs have been saved by now.
    sys.stderr.flush()
    os._exit(status)
