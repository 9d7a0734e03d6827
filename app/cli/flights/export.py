"""Writes a clip, snapshot, table, map file, report, study or archive, as the file's suffix says."""

import argparse
import sys
from pathlib import Path

from app.cli.options import add_json_option, add_range_options, number
from app.cli.output import ProgressLines, print_json, say
from app.export.formats import ExportFormat
from app.export.request import (
    DETAILS,
    HIGHEST_INTERSECTION_ID,
    INTERVALS_MIN,
    LAYERS,
    MOST_DETAIL_CHARACTERS,
    USUAL_INTERVAL_MIN,
    Request,
)
from detector.errors import UserError

_SUFFIXES = " ".join(dict.fromkeys(suffix for kind in ExportFormat for suffix in kind.suffixes))


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("flights", nargs="+", type=Path, metavar="FLIGHT")
    add("out", type=Path, metavar="OUT", help=f"its suffix gives the format: {_SUFFIXES}")
    add_range_options(parser, "flight time")
    add("--conf", type=number(0.01, 1), help="the threshold; default: each flight's own")
    add("--overwrite", action="store_true", help="replace OUT without asking")
    add(
        "--blur-people",
        action="store_true",
        help="in a clip, snapshot or report: those that the model finds, or you drew or confirmed",
    )
    add("--without-video", action="store_true", help="leave the videos and stills out of a .zip")
    add("--only-confirmed", action="store_true", help="in a map file: only the confirmed finds")
    add_json_option(parser)
    add = parser.add_argument_group("clips and snapshots").add_argument
    add("--sighting", type=number(1, 10**9, int), metavar="N", help="in place of --from and --to")
    add("--show", metavar="A,B", help=f"what to draw; default: {','.join(LAYERS)}")
    add("--clean", action="store_true", help="draw nothing")
    add("--location", action="store_true", help="write the position on it, and in its tags")
    add = parser.add_argument_group("reports").add_argument
    add("--incident", metavar="TEXT", help="its name or number, which is kept with the flight")
    add("--operator", metavar="TEXT", help="likewise; default: the flight's, or the last given")
    add("--aircraft", metavar="TEXT", help="as for --operator")
    add = parser.add_argument_group("lines and zones").add_argument
    add(
        "--counts",
        action="store_true",
        help="the traffic study as .xlsx, .pdf or .html, its counts as .csv, or paths as .geojson",
    )
    add(
        "--utdf",
        type=number(1, HIGHEST_INTERSECTION_ID, int),
        nargs="?",
        const=Request.intersection_id,
        metavar="INTID",
        help="a .csv of turning counts in UTDF, for the junction of that number (default 1)",
    )
    add("--interval", type=int, choices=INTERVALS_MIN, default=USUAL_INTERVAL_MIN, help="minutes")


def run(args: argparse.Namespace) -> int:
    request = _request(args)

    from app.export.preconditions import check_request
    from app.operations.exports import export_file, too_sparse_names, unexamined_s
    from app.system.threads.progress import Progress

    check_request(request)
    if args.out.exists() and not args.overwrite and not _may_replace(args.out):
        raise UserError(f"{args.out} exists. Choose another name, or add --overwrite.")
    export_file(request, Progress(ProgressLines()), say)
    if request.kind.lists_results:  # a picture says so itself
        for folder in request.flights:
            if seconds := unexamined_s(folder, request):
                say(f"{seconds:.1f} s of {folder} have not been examined, and so are left out.")
    result: dict[str, object] = {"out": str(args.out)}
    if request.kind.needs_lines_or_zones:
        names = {name for folder in request.flights for name in too_sparse_names(folder, request)}
        for name in sorted(names):
            say(f"{name} has no count, as the frames are too far apart to follow what passes it.")
        if names:
            result["too_sparse"] = sorted(names)
    if args.json:
        print_json(result)
    else:
        print(f"Wrote {args.out}")
    return 0


def _format(args: argparse.Namespace) -> ExportFormat:
    kinds = [kind for kind in ExportFormat if args.out.suffix.lower() in kind.suffixes]
    if not kinds:
        raise UserError(f"{args.out.name} should end in one of {_SUFFIXES}.")
    if args.utdf:
        kinds = [kind for kind in kinds if kind is ExportFormat.UTDF]
        problem = "--utdf writes a .csv file."
    elif args.counts:
        kinds = [e for e in kinds if e.needs_lines_or_zones or e is ExportFormat.PATHS]
        problem = "--counts writes a .xlsx, .pdf, .html, .csv or .geojson file."
    if not kinds:
        raise UserError(problem)
    return kinds[0]


def _request(args: argparse.Namespace) -> Request:
    kind = _format(args)
    drawn = args.sighting or args.show or args.clean or args.location
    if drawn and not kind.is_picture:
        raise UserError("--sighting, --show, --clean and --location are for clips and snapshots.")
    if args.blur_people and not kind.can_blur:
        raise UserError("--blur-people is for clips, snapshots and reports.")
    if args.without_video and kind is not ExportFormat.ARCHIVE:
        raise UserError("--without-video is for a .zip file.")
    if args.only_confirmed and not kind.is_map_file:
        raise UserError("--only-confirmed is for the sightings in a .gpx, .kml or .geojson file.")
    if args.conf and kind is ExportFormat.ARCHIVE:
        raise UserError("A .zip file keeps the flight's own threshold. Leave out --conf.")
    if args.sighting and (args.from_s, args.to_s) != (Request.from_s, Request.to_s):
        raise UserError("Give either --sighting or a range.")
    layers = frozenset(args.show.replace(" ", "").split(",") if args.show else LAYERS)
    if not layers <= set(LAYERS) or (args.show and args.clean):
        raise UserError(f"Give --clean, or --show with some of {','.join(LAYERS)}.")
    return Request(
        kind,
        tuple(args.flights),
        args.out,
        args.from_s,
        args.to_s,
        sighting=args.sighting,
        layers=frozenset() if args.clean else layers,
        blur_people=args.blur_people,
        interval_min=args.interval,
        intersection_id=args.utdf or Request.intersection_id,
        threshold=args.conf,
        location=args.location,
        with_footage=not args.without_video,
        only_confirmed=args.only_confirmed,
        details=_details(args, kind),
    )


def _details(args: argparse.Namespace, kind: ExportFormat) -> dict[str, str]:
    details = {name: text for name in DETAILS if (text := getattr(args, name)) is not None}
    if details and not kind.is_report:
        raise UserError("--incident, --operator and --aircraft are for reports and workbooks.")
    for name, text in details.items():
        if len(text) > MOST_DETAIL_CHARACTERS:
            raise UserError(f"--{name} can have at most {MOST_DETAIL_CHARACTERS} characters.")
    return {name: text.encode(errors="replace").decode().strip() for name, text in details.items()}


def _may_replace(out: Path) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    say(f"{out} exists. Replace it? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")
