"""Records and examines a live feed without a window."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option, add_model_options, number


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("address", nargs="?", metavar="URL", help="rtsp://, rtmp://, udp://:PORT or camera://NAME")
    add(
        "--listen",
        action="store_true",
        help="wait for a controller to push RTMP; URL may say where, as rtmp://HOST:PORT/live/KEY",
    )
    add("--out", type=Path, required=True, metavar="FLIGHT", help="a new folder")
    add("--seconds", type=number(0.1, 1e7), metavar="N", help="from the first picture; else Ctrl+C")
    add(
        "--telemetry",
        metavar="udp://HOST:PORT",
        help="listen there for MAVLink, which gives positions; nothing is sent",
    )
    add_model_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.cli.flight_totals import print_totals
    from app.cli.flights.record_run import record

    totals, complete = record(args)
    print_totals(totals, as_json=args.json)
    return 0 if complete else 1
