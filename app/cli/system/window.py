"""Finds and counts small objects in drone video. With no command, opens the window."""

import argparse
import os
import sys

from app.cli.options import add_model_options
from app.system import display, qt_libraries, visual_cpp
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
    if not display.has_display():
        raise UserError(
            "There is no display to show the window on. Start Skytally from a desktop, or see "
            "`skytally --help` for commands that need none."
        )
    if missing := qt_libraries.missing_packages():
        raise UserError(f"System libraries are missing. {qt_libraries.how_to_install(missing)}")
    if visual_cpp.is_missing():
        raise UserError(f"{visual_cpp.MISSING} {visual_cpp.HOW_TO_INSTALL}")

    from app.ui.application import run_window

    status = run_window(args.source, args.demo, args.model, args.device, args.conf)
    # A thread may still be inside a network read or torch's import. Neither can be interrupted,
    # and recordings and jobs have been saved by now.
    sys.stderr.flush()
    os._exit(status)
