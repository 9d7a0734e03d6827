"""Examines recordings, and stores them as a flight. Run it again to resume."""

import argparse
import math
from pathlib import Path

from app.cli.options import add_json_option, add_model_options, add_range_options
from app.cli.output import ProgressLines, say
from app.system.memory import release_large_blocks
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="*",
        type=Path,
        metavar="VIDEO|FOLDER",
        help="or a flight's .zip; none, for an existing flight",
    )
    add("--out", type=Path, required=True, metavar="FLIGHT", help="the flight's folder")
    add("--detections", type=Path, metavar="MOT.txt", help="take boxes from this, not a model")
    add("--again", action="store_true", help="start afresh, as after mending a damaged file")
    add(
        "--clues",
        nargs="*",
        metavar="KIND",
        help="also look for clues: rare, hot, black-hot, moving, or a colour such as red or "
        "#c81e28 (default: those that suit the footage)",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--first-pass", action="store_true", help="take only a quick look, for provisional counts")
    add("--every-frame", action="store_true", help="search every frame, not those of the planner")
    add_range_options(parser, "with --every-frame, search only this part of the flight time")
    add_model_options(
        parser, "the flight's, at first the model's own", "the flight's, at first the model in use"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    is_ranged = (args.from_s, args.to_s) != (0, math.inf)
    if is_ranged and not args.every_frame:
        raise UserError("--from and --to say where to search every frame. Add --every-frame.")
    if args.first_pass and args.detections:
        raise UserError("--first-pass is for a model. Boxes from a file are taken on every frame.")
    if args.first_pass and args.clues is not None:
        raise UserError("Clues need the whole examination. Leave out --first-pass.")
    if args.from_s >= args.to_s:
        raise UserError("That range is empty. --to must be later than --from.")

    release_large_blocks()

    from app.analysis.planning import FIRST_PASS, Sampling
    from app.cli.flight_totals import flight_totals, print_totals
    from app.flight.counts.sparse_footage import SPARSE_WARNING, is_flight_too_sparse
    from app.flight.review.review import Review
    from app.operations.analyzing import analyze_footage
    from app.operations.clues import find_clues, read_request
    from app.operations.model_choice import ExaminationSettings
    from app.system.threads.progress import Progress

    warnings: list[str] = []
    problems: list[str] = []

    def warn(warning: str) -> None:
        warnings.append(warning)
        say(warning)

    def complain(problem: str) -> None:
        problems.append(problem)
        say(f"skytally: {problem}")

    to_s = args.to_s if args.to_s < math.inf else None
    planner = Sampling(from_s=args.from_s, to_s=to_s) if args.every_frame else None
    settings = ExaminationSettings(
        args.model,
        args.detections,
        args.conf,
        args.device,
        args.again,
        planner=FIRST_PASS if args.first_pass else planner,
        keep_own_model=True,
    )
    clue_request = read_request(args.clues) if args.clues else None
    progress = Progress(ProgressLines())
    last_frame = analyze_footage(args.sources, args.out, settings, progress, say, warn, complain)
    if args.clues is not None:
        find_clues(args.out, clue_request, complain, progress)
    with Review(args.out) as review:
        too_sparse = is_flight_too_sparse(review)
        if too_sparse:
            warn(SPARSE_WARNING)
        totals = flight_totals(review)
        totals["too_sparse"] = too_sparse
        for segment in review.flight.segments:
            if segment.cut_short:
                say(f"The end of {segment.name} is missing; {segment.duration_s:.1f} s remain.")
    if last_frame > totals["frames"]:
        say(f"The boxes run to frame {last_frame}, but the footage has only {totals['frames']}.")
    print_totals(totals | {"warnings": warnings + totals["warnings"]}, as_json=args.json)
    return 1 if problems else 0
