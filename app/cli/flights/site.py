"""Sets up a site that is flown again and again, and gives its zones' stock on each day."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="without it, the sites are listed")
    add("--find", type=Path, metavar="FLIGHT", help="say which site a flight is of, without NAME")
    add("--add", nargs="+", type=Path, default=[], metavar="FLIGHT", help="put flights into it")
    add("--remove", nargs="+", type=Path, default=[], metavar="FLIGHT", help="take them out again")
    add(
        "--share",
        type=Path,
        metavar="FLIGHT",
        help="give them all this flight's lines and zones",
    )
    add("--rename", metavar="NEW", help="give it another name")
    add("--export", type=Path, metavar="OUT", help="each zone's stock on each day, as .csv")
    add("--overwrite", action="store_true", help="replace OUT if it exists")
    add("--delete", action="store_true", help="delete the site, but not its flights")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.cli.flights.site_run import change_and_print

    return change_and_print(args)
