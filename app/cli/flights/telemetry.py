"""Prints what a file says about the aircraft, or adds telemetry and maps to a flight."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option, number


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="FILE|FLIGHT", help="a video, still, subtitles, log or flight"
    )
    add_json_option(parser)
    add = parser.add_argument_group("to change a flight").add_argument
    add("--attach", nargs="+", type=Path, metavar="FILE", help="a card's video, subtitles or a log")
    add(
        "--offset",
        type=number(-1e5, 1e5),
        metavar="S",
        help="put the last attached file this much later than its video or clock does",
    )
    add(
        "--card-out", type=Path, metavar="FLIGHT", help="make the video a flight, with the verdicts"
    )
    add("--detach", action="store_true", help="take away all that was attached")
    add("--straight-down", action=argparse.BooleanOptionalAction, help="where no angles are known")
    add("--lens", type=number(4, 5000), metavar="MM", help="35 mm equivalent, where none is known")
    add("--terrain", metavar="FILE.tif", help="a GeoTIFF of heights, or none")
    add("--take-off", metavar="LAT,LON", help="for the terrain; south as --take-off=-33.9,18.4")
    add("--base-map", metavar="FILE", help="an MBTiles or GeoTIFF file, or none")


def run(args: argparse.Namespace) -> int:
    from app.cli.flights.telemetry_run import change_and_print

    return change_and_print(args)
