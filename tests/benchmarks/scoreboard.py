"""Runs Skytally's default settings on all the real footage whose truth is known.

    python -m tests.benchmarks.scoreboard DATA [MORE_DATA...] [--only NAME...] [--keep FOLDER]

It prints the truth, the result and the time for each, as a Markdown table. It uses only the public
commands, in a new data folder, so the times include starting up and loading the model.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from detector.boxes import ious
from detector.labels.formats import read_dataset

ROOT = Path(__file__).resolve().parents[2]
VEHICLES = ("car", "truck", "bus")
FOUND_IOU = 0.5
BRIGHTON_PICTURE = "DJI_0033"
BRIGHTON_PEOPLE_XY = np.array([(1704, 2050), (1748, 2005), (1722, 1915)])


class Score(NamedTuple):
    size: str
    truth: str
    result: str
    seconds: float


class Skytally:
    """The command line, with a data folder and flights of its own under `folder`."""

    def __init__(self, folder, model=None):
        self.folder = folder
        self._model = ["--model", model] if model else []

    def run(self, *arguments):
        """The command's JSON, and how many seconds it took."""
        command = [sys.executable, "-m", "app", *map(str, arguments), "--json"]
        environment = os.environ | {"SKYTALLY_HOME": str(self.folder / "home")}
        started_s = time.monotonic()
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"skytally {' '.join(command[3:])} failed:\n{done.stderr}")
        return json.loads(done.stdout), time.monotonic() - started_s

    def analyze(self, footage):
        return self.run("analyze", footage, "--out", self.folder / footage.stem, *self._model)

    def detect(self, pictures):
        return self.run("detect", pictures, *self._model)

    def export(self, flight, suffix):
        out = Path(flight).with_suffix(suffix)
        self.run("export", flight, out)
        return out.read_text("utf-8-sig").splitlines()


def matches(allowed):
    """How many rows of a boolean matrix can each be given a column of their own."""
    return int(allowed[linear_sum_assignment(allowed, maximize=True)].sum())


def in_words(counts):
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "nothing"


def size_of(footage):
    if footage.is_dir():
        return f"{len(stills_in(footage))} stills"
    with av.open(str(footage)) as container:
        height = next(container.decode(video=0)).height
        return f"{container.duration / av.time_base:.0f} s, {height}p"


def stills_in(folder):
    return sorted(path for path in folder.iterdir() if path.suffix.lower() == ".jpg")


def distinct_counts(truth, skytally, footage):
    totals, seconds = skytally.analyze(footage)
    return Score(size_of(footage), truth, in_words(totals["distinct"]), seconds)


def flyover(skytally, footage):
    """People are in the picture but not in the truth, so only vehicles are counted."""
    vehicles = json.loads(footage.with_suffix(".truth.json").read_text())["vehicles"]
    with av.open(str(footage)) as container:
        rate = container.streams.video[0].average_rate
    lasting = sum(each["frames"] >= rate for each in vehicles)
    totals, seconds = skytally.analyze(footage)
    counted = sum(totals["distinct"].get(name, 0) for name in VEHICLES)
    truth = f"{lasting} to {len(vehicles)} vehicles"
    return Score(size_of(footage), truth, f"{counted} vehicles", seconds)


def brighton(skytally, footage):
    totals, seconds = skytally.analyze(footage)
    sightings = csv.DictReader(skytally.export(totals["flight"], ".csv"))
    people = [int(each["sighting"]) for each in sightings if each["class"] == "person"]
    frame = [path.stem for path in stills_in(footage)].index(BRIGHTON_PICTURE) + 1
    rows = np.array([row.split(",") for row in skytally.export(totals["flight"], ".txt")], float)
    rows = rows.reshape(-1, 10)
    boxes = rows[(rows[:, 0] == frame) & np.isin(rows[:, 1], people), 2:6]
    offsets = BRIGHTON_PEOPLE_XY[:, None] - boxes[:, :2]
    real = matches(((offsets >= 0) & (offsets <= boxes[:, 2:])).all(axis=2))
    result = f"{in_words(totals['distinct'])}; {real} of the real people"
    return Score(size_of(footage), "3 person, 7 or 8 car, 2 bike", result, seconds)


def search(shrink, skytally, footage):
    """The tiles are `shrink` times smaller, as from that many times as high."""
    images, pictures = read_dataset(footage).images, footage
    if shrink > 1:
        pictures = skytally.folder / f"search-{shrink}"
        pictures.mkdir()
        for image in images:
            Image.open(image.path).reduce(shrink).save(pictures / f"{image.path.stem}.png")
    detections, seconds = skytally.detect(pictures)
    people = defaultdict(list)
    for each in detections:
        if each["class"] == "person":
            people[Path(each["image"]).stem].append(each["box"])
    found = sum(
        matches(ious(image.labels.xyxy, boxes * shrink) >= FOUND_IOU)
        for image in images
        for boxes in [np.array(people[image.path.stem], np.float32).reshape(-1, 4)]
    )
    others = Counter(each["class"] for each in detections)
    others["person"] -= found
    truth = f"{sum(len(image.labels) for image in images)} person boxes"
    result = f"{found} found; other boxes: {in_words(others)}"
    return Score(f"{len(images)} tiles", truth, result, seconds)


# Each row's name, its footage within a data folder, and how it is scored.
ROWS = {
    "person9": ("clips/person9.mp4", partial(distinct_counts, "2 person")),
    "group2": ("clips/group2.mp4", partial(distinct_counts, "3 person")),
    "wakeboard10": ("clips/wakeboard10.mp4", partial(distinct_counts, "1 person")),
    "search": ("search", partial(search, 1)),
    "search-half-size": ("search", partial(search, 2)),
    "brighton": ("surveys/brighton", brighton),
    "copr": ("ground/copr", partial(distinct_counts, "nothing")),
    "flyover": ("flyover/revisit.mp4", flyover),
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="+", type=Path, help="folders that hold the footage")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="NAME")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the flights")
    parser.add_argument("--model", help="score this model in place of the default")
    args = parser.parse_args(arguments)
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists, and its flights would be reused and not timed.")

    missing = 0
    with nullcontext(args.keep) if args.keep else tempfile.TemporaryDirectory() as folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        skytally = Skytally(Path(folder).resolve(), args.model)
        print("| Footage | Size | Truth | Skytally | Time |\n|---|---|---|---|---|")
        for name in args.only:
            relative, score = ROWS[name]
            places = [each.resolve() / relative for each in args.data if (each / relative).exists()]
            if not places:
                print(f"| `{name}` | | | Not run: no data folder holds `{relative}` | |")
                missing += 1
                continue
            size, truth, result, seconds = score(skytally, places[0])
            print(f"| `{name}` | {size} | {truth} | {result} | {seconds:.0f} s |", flush=True)
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
