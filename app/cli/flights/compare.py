"""Says what stayed, left and arrived between two flights over one site."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.options import add_device_option, add_json_option
from app.cli.output import ProgressLines, print_json, say
from detector.errors import UserError

if TYPE_CHECKING:
    from app.flight.comparing.comparison import Comparison, Spot, SpotView


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", type=Path, metavar="BEFORE", help="the earlier flight, examined")
    add("after", type=Path, metavar="AFTER", help="the later one")
    add("--out", type=Path, metavar="FILE", help="also write a report: .xlsx, .pdf or .html")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    add("--again", action="store_true", help="read the footage again, even if nothing has changed")
    add_device_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.export.comparison_report import write_comparison
    from app.export.report.files import SUFFIXES
    from app.operations.comparing import compare_flights
    from app.system.threads.progress import Progress

    if args.out and args.out.suffix.lower() not in SUFFIXES:
        raise UserError(f"{args.out.name} should end in one of {' '.join(SUFFIXES)}.")
    if args.out and args.out.exists() and not args.overwrite:
        raise UserError(f"{args.out} exists. Choose another name, or add --overwrite.")
    progress = Progress(ProgressLines())
    comparison = compare_flights(
        args.before, args.after, progress, device=args.device, again=args.again
    )
    for warning in comparison.warnings:
        say(warning)
    if args.out:
        write_comparison(comparison, args.out, progress.begin("Writing the report"))
    if args.json:
        print_json(_as_json(comparison))
    else:
        _print_tables(comparison)
    return 0


def _as_json(comparison: "Comparison") -> dict[str, object]:
    from app.flight.comparing.comparison import HEADINGS

    def counts(zone: str) -> dict[str, object]:
        by_class: dict[str, object] = {each: comparison.counts(each, zone) for each in HEADINGS}
        return by_class | {"doubtful": comparison.doubtful_counts(zone)}

    return counts("") | {
        "zones": [{"name": zone} | counts(zone) for zone in comparison.zones],
        "spots": [_spot_as_json(spot) for spot in comparison.spots],
        "warnings": comparison.warnings,
    }


def _spot_as_json(spot: "Spot") -> dict[str, object]:
    return {
        "outcome": spot.outcome,
        "reason": spot.reason,
        "doubtful": spot.doubtful,
        "corrected": spot.corrected,
        "zones": spot.zones,
        "before": spot.before and _view_as_json(spot.before),
        "after": spot.after and _view_as_json(spot.after),
    }


def _view_as_json(view: "SpotView") -> dict[str, object]:
    return {
        "sighting": view.sighting or None,
        "class": view.anchor.class_name,
        "time_s": round(view.anchor.time_s, 3),
        "box": [round(each, 1) for each in view.anchor.xyxy],
    }


def _print_tables(comparison: "Comparison") -> None:
    from app.flight.comparing.comparison import DOUBTFUL_PART, HEADINGS, TITLES

    print(f"From {comparison.before.name} to {comparison.after.name}")
    indented = [f"  {name}" for name in (*comparison.classes(), DOUBTFUL_PART)]
    names = ["All ground", *comparison.zones, *indented]
    width = max(map(len, names))
    for zone in ("", *comparison.zones):
        titles = "".join(f"{TITLES[heading]:>11}" for heading in HEADINGS)
        print(f"\n{zone or names[0]:{width}}{titles}")
        counts = [comparison.counts(heading, zone) for heading in HEADINGS]
        rows = [(name, [e.get(name, 0) for e in counts]) for name in comparison.classes(zone)]
        if any(parts := list(comparison.doubtful_counts(zone).values())):
            rows.append((DOUBTFUL_PART, parts))
        for name, figures in rows:
            print(f"  {name:{width - 2}}" + "".join(f"{each:11,}" for each in figures))
    if doubtful := sum(spot.doubtful for spot in comparison.spots):
        print(f"\n{doubtful:,} doubtful. Check them in the window, or in a report from --out.")
