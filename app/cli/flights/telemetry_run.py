"""Carries out `telemetry`. It is apart from the options because it loads heavy libraries."""

import argparse
import math
from pathlib import Path

import numpy as np

from app.cli.output import ProgressLines, print_json, say
from app.flight.ingest.attaching import detach, set_offset
from app.flight.ingest.camera_setup import set_base_map, set_up
from app.flight.review.remarks import NO_TELEMETRY, position_remarks, source_text
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.flight import Flight, check_vacant
from app.geo.coordinates import read_lat_lon
from app.operations.telemetry import attach_files, make_card_flight
from app.system.threads.progress import Progress
from app.telemetry.files import read_telemetry
from app.telemetry.omissions import omission_note
from detector.errors import UserError

_COLUMNS = {
    "time_s": ("time_s", 3),
    "lat": ("lat", 8),
    "lon": ("lon", 8),
    "height_m": ("height_m", 3),
    "gimbal_pitch_deg": ("pitch_deg", 2),
    "gimbal_yaw_deg": ("yaw_deg", 2),
    "gimbal_roll_deg": ("roll_deg", 2),
    "focal_35mm": ("focal_35mm", 2),
    "zoom": ("zoom", 3),
    "speed_m_s": ("speed_m_s", 2),
    "heading_deg": ("heading_deg", 2),
    "altitude_m": ("altitude_m", 3),
}
_CHANGES = (
    "attach", "offset", "card_out", "straight_down", "lens", "terrain", "take_off", "base_map",
)  # fmt: skip
_PRINTED_ROWS = 20


def change_and_print(args: argparse.Namespace) -> int:
    changing = args.detach or any(getattr(args, name) is not None for name in _CHANGES)
    problems: list[str] = []
    if is_flight(args.source):
        if changing:
            _change(args, problems)
        samples = _describe(args.source, may_be_empty=changing)
    elif changing:
        raise UserError(f"{args.source} is not a flight. Make one with `skytally analyze` first.")
    else:
        readings = read_telemetry(args.source)
        samples = readings.samples
        if readings.omissions:
            say(omission_note(args.source.name, readings.omissions))
        if readings.pauses:
            say(f"{args.source.name} holds clips with pauses between. They are put end to end.")
        if np.isnan(samples["lat"]).all():
            cause = "" if readings.omissions else ": the aircraft had no fix"
            say(f"{args.source.name} has no GPS position{cause}.")
    if args.json:
        print_json(_rows(samples))
    elif not changing:
        _print_table(samples)
    for problem in problems:
        say(f"skytally: {problem}")
    return 1 if problems else 0


def _change(args: argparse.Namespace, problems: list[str]) -> None:
    if args.card_out and not is_flight(args.card_out):
        check_vacant(args.card_out)
    changes = {
        "straight_down": args.straight_down,
        "lens_35mm": args.lens,
        "terrain": args.terrain and str(_file(args.terrain) or ""),
        "take_off": read_lat_lon(args.take_off) if args.take_off else None,
    }
    progress, card = Progress(ProgressLines()), None
    with Flight(args.source) as flight:
        if args.detach:
            detach(flight, list(flight.geodata.attached))
        if args.attach:
            card = attach_files(
                args.source, args.attach, problems.append, progress, args.offset, on_note=say
            )
            flight.reload()
        if args.offset is not None:
            if not flight.geodata.attached:
                raise UserError("--offset moves what was attached. Add --attach FILE.")
            set_offset(flight, max(flight.geodata.attached), args.offset)
        given = {name: value for name, value in changes.items() if value is not None}
        set_up(flight, **given)
        if args.base_map:
            set_base_map(flight, _file(args.base_map))
    if args.card_out:
        if not (card and card.starts_s):
            raise UserError("--card-out needs the card's video. Name it with --attach.")
        make_card_flight(args.source, card, args.card_out, progress)
        say(f"Examine the card's video with: skytally analyze --out {args.card_out}")


def _file(name: str) -> Path | None:
    return None if name.lower() == "none" else Path(name).absolute()


def _describe(folder: Path, *, may_be_empty: bool) -> np.ndarray:
    with Review(folder) as review:
        geodata = review.flight.geodata
        if not (geodata.sources or may_be_empty):
            raise UserError(f"{NO_TELEMETRY} Name them with --attach.")
        for source in geodata.sources.values():
            offset = f", offset {source.offset_s:z.2f} s" if source.alignment != "own" else ""
            say(f"Telemetry: {source_text(source)}{offset}")
        for remark in position_remarks(review, np.flatnonzero(review.counted)):
            say(remark)
        times_s = np.unique(geodata.telemetry.times_s)
        return geodata.telemetry.at(times_s[(times_s >= 0) & (times_s <= review.flight.duration_s)])


def _rows(samples: np.ndarray) -> list[dict[str, float | None]]:
    columns = [
        [None if math.isnan(value) else round(value, decimals) for value in samples[name].tolist()]
        for name, decimals in _COLUMNS.values()
    ]
    return [dict(zip(_COLUMNS, row, strict=True)) for row in zip(*columns, strict=True)]


def _print_table(samples: np.ndarray) -> None:
    """Prints a sample of the readings, without the columns that are never known."""
    shown = np.unique(np.linspace(0, len(samples) - 1, _PRINTED_ROWS).round().astype(int))
    names = [name for name, (field, _) in _COLUMNS.items() if np.isfinite(samples[field]).any()]
    rows = [
        [str(row[name]).replace("None", "-") for name in names] for row in _rows(samples[shown])
    ]
    widths = [max(map(len, column)) for column in zip(names, *rows, strict=True)]
    for row in (names, *rows):
        print("  ".join(map(str.rjust, row, widths)))
    if len(shown) < len(samples):
        print(f"{len(shown)} of {len(samples)} readings. --json prints them all.")
