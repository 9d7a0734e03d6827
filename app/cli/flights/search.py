"""Sets up a search, and says what its flights have seen and where the gaps are."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="without it, the searches are listed")
    add("--area", type=Path, metavar="FILE", help="the ground to search: GeoJSON, KML, KMZ or GPX")
    add("--add", nargs="+", type=Path, default=[], metavar="FLIGHT", help="put flights into it")
    add("--remove", nargs="+", type=Path, default=[], metavar="FLIGHT", help="take them out again")
    add("--export", type=Path, metavar="OUT", help="its coverage and gaps: .geojson, .kml or .gpx")
    add("--overwrite", action="store_true", help="replace OUT if it exists")
    add("--delete", action="store_true", help="delete the search, but not its flights")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.cli.flights.search_run import change_and_print

    return change_and_print(args)
