"""Scores `compare` on two simulated days, through the public commands.

    python -m tests.benchmarks.comparing SEED... [--model NAME] [--picture VISDRONE.jpg]

Each seed is another yard, with other routes, heights, light and GPS errors. By its remainder after
division by four, the flights are two videos, two surveys of stills, a video and a survey without
telemetry, or two videos without it. The boxes come from a file, unless a model is named. With a
picture, the days are made from that, by painting out and exchanging its vehicles.

A change is a vehicle that left or arrived, so an exchange is two. It must be found if both flights
saw its bay clear of the picture's edge, and may be if each saw a part, or if the file of boxes
withholds that vehicle. Any other that is reported is false. The score is the right ones over the
right, the missed and the false together.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from app.cli import main as skytally
from app.flight.ingest.recordings import STILL_S
from detector.boxes import clipped, ious
from tests.support.edited_stills import edited_days
from tests.support.two_days import yard_days

_STILLS = [(False, False), (True, True), (False, True), (False, False)]
_SIDES = {"left": (0, "before"), "arrived": (1, "after")}


def run(*arguments):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        assert skytally([*map(str, arguments), "--json"]) == 0, arguments
    return json.loads(out.getvalue())


def days_of(seed, picture=None, fleet=False):
    stills = _STILLS[seed % 4]
    if picture:
        return edited_days(picture, seed, stills)
    return yard_days(seed, stills, telemetry=seed % 4 < 2, fleet=fleet)


def examined(day, folder, model):
    """Returns the day's flight, which is made unless the folder has it already."""
    if not (folder / "flight").exists():
        boxes = ("--model", model) if model else ("--detections", folder / "boxes.txt")
        run("analyze", day.write(folder), "--out", folder / "flight", *boxes)
    return folder / "flight"


def bay_at(day, view):
    """Returns the bay of the vehicle in a box of the JSON, or None if none is parked there."""
    time_s = view["time_s"]
    if day.stills and not day.telemetry:  # stills without a clock follow each other closely
        time_s = day.times_s[round(time_s / STILL_S)]
    boxes, _ = day.whole_boxes(time_s, list(day.ground.bays.values()))
    overlaps = ious(np.array([view["box"]]), clipped(boxes, (0, 0, *day.size)))[0]
    return list(day.ground.bays)[overlaps.argmax()] if overlaps.max() > 0.3 else None


def mistakes(days, result, model):
    """Yields each change as right, missed or false, with its heading and its bay."""
    for heading, (own, side) in _SIDES.items():
        bays, other_bays = days[own].ground.bays, days[1 - own].ground.bays
        whole, part = np.all([day.coverage(list(bays.values())) for day in days], axis=0)
        changed = np.array([other_bays.get(bay) is not each for bay, each in bays.items()])
        required, allowed = (set(np.array(list(bays))[changed & e].tolist()) for e in (whole, part))
        if not model:
            required -= {bay for bay, each in bays.items() if each in days[own].withheld}
        for spot in result["spots"]:
            if spot["outcome"] in (heading, "replaced"):
                bay = bay_at(days[own], spot[side])
                yield "right" if bay in allowed else "false", heading, bay
                allowed.discard(bay)
        for bay in required & allowed:
            yield "missed", heading, bay


def report(name, tally):
    score = tally["right"] / max(tally["right"] + tally["missed"] + tally["false"], 1)
    print(f"{name}: {score:.1%}", {key: round(value, 1) for key, value in tally.items()})


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("seeds", nargs="+", type=int)
    parser.add_argument("--model")
    parser.add_argument("--fleet", action="store_true", help="vehicles that look much alike")
    parser.add_argument("--picture", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the flights")
    args, total = parser.parse_args(), Counter()
    for seed in args.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            days, folder = (
                days_of(seed, args.picture, args.fleet),
                Path(args.keep or scratch, str(seed)),
            )
            flights = [examined(day, folder / f"day{day.number}", args.model) for day in days]
            started_s = time.process_time()
            result = run("compare", *flights, "--again")
            tally = Counter(right=0, missed=0, false=0, cpu_s=time.process_time() - started_s)
        tally.update(kind for kind, *_ in mistakes(days, result, args.model))
        tally.update({key: sum(result[key].values()) for key in ("stayed", "unseen", "not_stock")})
        report(f"seed {seed}", tally)
        total.update(tally)
    report("all", total)


if __name__ == "__main__":
    main()
