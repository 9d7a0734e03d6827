"""The errors of turns, line counts and speeds on simulated junctions, through the public commands.

python -m tests.benchmarks.junctions [--seeds 200,201] [--pixels] [--keep FOLDER] [--details]

It gives `analyze` a simulated detector's boxes, or with `--pixels` uses the default model.
The engine was developed on seeds under 200.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tests.support.junction_traffic import KINDS
from tests.support.junctions import Junction

_MAIN = Path(__file__).parents[2] / "main.py"
_LEAST_FOR_SPEEDS = 5  # crossings of one line in one direction


@dataclass
class Errors:
    """Each Counter has the true total, and the sum of the absolute errors of the cells."""

    turns: Counter = field(default_factory=Counter)
    clear_turns: Counter = field(default_factory=Counter)
    """Where a vehicle that was on its line as a video began may be counted or not."""
    wide_turns: Counter = field(default_factory=Counter)
    """Of cars, vans, trucks and buses alone, where the result has classes."""
    lines: Counter = field(default_factory=Counter)
    medians: list = field(default_factory=list)
    """The relative error at each line, in each direction."""
    p85s: list = field(default_factory=list)

    def __add__(self, other):
        return Errors(*(own + vars(other)[name] for name, own in vars(self).items()))

    def __str__(self):
        names = "turns", "allowing for those on a line", "without bikes", "lines"
        counters = self.turns, self.clear_turns, self.wide_turns, self.lines
        counts = [
            f"{name} {each['wrong']} in {each['true']} ({each['wrong'] / each['true']:.1%})"
            for name, each in zip(names, counters, strict=True)
            if each
        ]
        speeds = [
            f"{name} mean {np.mean(each):.1%}, worst {max(each):.1%}, "
            f"{np.less_equal(each, 0.05).sum()} of {len(each)} within 5%"
            for name, each in (("median", np.abs(self.medians)), ("p85", np.abs(self.p85s)))
        ]
        return "; ".join(counts + speeds)


def junction_of(seed, pixels):
    """Every second one is seen at a tilt, and every third has three arms."""
    view = {"pitch_deg": -60, "height_m": 70} if seed % 2 else {}
    video = {"size": (1280, 720), "rate": 15} if pixels else {"batteries_s": (90, 90)}
    return Junction(seed, arms=3 if seed % 3 == 2 else 4, **view, **video)


def skytally(*arguments):
    command = [sys.executable, _MAIN, *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def counted(folder, truth, pixels):
    flight = folder / "flight"
    shutil.rmtree(flight, ignore_errors=True)
    boxes = [] if pixels else ["--detections", folder / "boxes.txt"]
    skytally("analyze", *sorted(folder.glob("*.MP4")), "--out", flight, *boxes)
    lines = [f"--line={name}={','.join(map(str, ends))}" for name, ends in truth["lines"].items()]
    return skytally("counts", flight, *lines)


def errors_of(result, truth, show):
    """A model's speeds are by class, so those of its cars are compared."""
    lines, speeds = Counter(), {}
    for row in result["lines"]:
        way = row["name"], row["junction"]
        lines[way] += (row["count"] or 0) * (row["class"] != "person")
        if row["class"] in ("car", "object"):
            speeds[way] = row["median_km_h"] or 0, row["p85_km_h"] or 0
    has_classes = not any(row["class"] == "object" for row in result["lines"])
    true_lines, true_km_h = Counter(), defaultdict(list)
    for each in truth["crossings"]:
        way = each["line"], "in" if each["inward"] else "out"
        true_lines[way] += 1
        if KINDS[each["kind"]].class_name == "car" or not has_classes:
            true_km_h[way].append(each["km_h"])
    errors = Errors(
        _count_errors(*_turns(result, truth, ["person"]), show),
        _clear_turn_errors(*_turns(result, truth, ["person"]), truth["undecided_turns"]),
        _count_errors(*_turns(result, truth, ["person", "bike"]), show)
        if has_classes
        else Counter(),
        _count_errors(lines, true_lines, show),
    )
    for way, km_h in sorted(true_km_h.items()):
        if len(km_h) >= _LEAST_FOR_SPEEDS:
            found, true = speeds.get(way, (0, 0)), np.percentile(km_h, [50, 85])
            show(f"  {way}: {found} km/h, truly {true.round(1)} of {len(km_h)}")
            errors.medians.append(found[0] / true[0] - 1)
            errors.p85s.append(found[1] / true[1] - 1)
    return errors


def _turns(result, truth, left_out):
    """Returns the turning matrix that was found and the true one, without those classes."""
    found, true = Counter(), Counter()
    for row in result["turns"]:
        found[row["from"], row["to"]] += (row["count"] or 0) * (row["class"] not in left_out)
    for each in truth["turns"]:
        true[each["from"], each["to"]] += KINDS[each["kind"]].class_name not in left_out
    return found, true


def _clear_turn_errors(found, true, undecided):
    least, most = true.copy(), true.copy()
    for each in undecided:
        least[each["from"], each["to"]] -= each["is_in_turns"]
        most[each["from"], each["to"]] += not each["is_in_turns"]
    return Counter(true=true.total(), wrong=(found - most).total() + (least - found).total())


def _count_errors(found, true, show):
    for key in sorted({*found, *true}):
        if found[key] != true[key]:
            show(f"  {key}: {found[key]}, truly {true[key]}")
    return Counter(true=true.total(), wrong=(found - true).total() + (true - found).total())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", default="200,201,202,203")
    parser.add_argument("--pixels", action="store_true")
    parser.add_argument("--keep", type=Path, help="keeps the videos there, for the next run")
    parser.add_argument("--details", action="store_true")
    args, total = parser.parse_args(), Errors()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in map(int, args.seeds.split(",")):
            folder = (args.keep or Path(scratch)) / f"{'pixels' if args.pixels else 'boxes'}{seed}"
            if not (folder / "truth.json").exists():
                junction_of(seed, args.pixels).write(folder)
            truth = json.loads((folder / "truth.json").read_text())
            result = counted(folder, truth, args.pixels)
            errors = errors_of(result, truth, print if args.details else lambda text: None)
            print(f"{seed}: {errors}", flush=True)
            total += errors
    print(f"All: {total}")


if __name__ == "__main__":
    main()
