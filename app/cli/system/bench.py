"""Measures speed on this computer: each stage of a frame, then a live feed sent to itself."""

import argparse
import os
from pathlib import Path
from typing import Any

from app.cli.options import add_json_option, add_model_options, number
from app.cli.output import print_json, say
from app.system import prerequisites
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--frames", type=number(0, 300, int), default=24, help="to time; default: 24; 0 for none")
    add("--minutes", type=number(0, 1440), default=0.5, help="to watch; default: 0.5; 0 for none")
    add("--drops", type=number(0, 1000, int), default=3, help="of the link, after that; default: 3")
    add("--video", type=Path, metavar="FILE", help="use its start; default: a simulation")
    add_model_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.frames or args.minutes):
        raise UserError("There is nothing to measure. Raise --frames or --minutes.")
    if not prerequisites.has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"

    from app.ui.live_bench import measure_live
    from app.ui.stage_bench import measure_frames

    figures: dict[str, Any] = {}
    if args.frames:
        figures["stages"] = measure_frames(args.frames, args.video, args.model, args.device, say)
        if not args.json:
            print(_stage_table(**figures["stages"]), flush=True)
    if args.minutes:
        minutes = max(args.minutes, 0.02)
        figures |= measure_live(
            minutes, args.drops, args.video, args.model, args.device, args.conf, say
        )
        if not args.json:
            print(_live_table(figures))
    if args.json:
        print_json(figures)
    return 0


def _stage_table(model: str, sizes: dict[str, dict[str, Any]]) -> str:
    first = next(iter(sizes.values()))
    rows = {f"{key.removesuffix('_ms').capitalize()}, ms": key for key in first if "_ms" in key}
    rows |= {"Frames a second": "fps", "Peak memory, MB": "peak_memory_mb"}
    lines = [f"{model} on {first['device']}", " " * 16 + "".join(f"{name:>9}" for name in sizes)]
    for title, key in rows.items():
        lines.append(f"{title:16}" + "".join(f"{each[key]:9}" for each in sizes.values()))
    return "\n".join(lines) + "\n"


def _live_table(figures: dict[str, Any]) -> str:
    first, last = figures["first_minute"], figures["last_minute"]
    return (
        f"Live: {figures['model']} on {figures['device']}, shown on {figures['display']}\n"
        f"Shown     {figures['shown_fps']} of 30 frames a second\n"
        f"Examined  {figures['examined_fps']} frames a second, at 1280x720\n"
        f"Delay     {figures['delay_ms']['median']} ms from sending to painting, "
        f"{figures['delay_ms']['p95']} at the 95th percentile\n"
        f"Drift     that percentile {first['delay_ms']['p95']} to {last['delay_ms']['p95']} ms, "
        f"memory {first['memory_mb']} to {last['memory_mb']} MB\n"
        f"Drops     {_drops_text(**figures['drops'])}"
    )


def _drops_text(made: int, recovered: int, slowest_s: float | None) -> str:
    if not made:
        return "none made"
    text = f"{recovered} of {made} recovered"
    return f"{text}, at worst {slowest_s} s after the next keyframe" if recovered else text
