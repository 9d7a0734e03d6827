"""Retrains the starter on real footage, and only then scores it on sets that the run never saw.

    python -m tests.benchmarks.retraining DATA FOLDER CASE [--seed N] [--only run|score] [OPTION...]

CASE is one of the functions in `CASES`, or a bundled model to score as it is. FOLDER receives its
data and its library. Other options go to `retrain`, in place of `--minutes 5`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.labels import Label, as_array, as_box
from app.home.model_library import find_model
from app.retraining.runs import Budget
from app.retraining.starting import start_retraining
from app.video.files import VideoFile
from detector.boxes import Labels, ious
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.conversion import convert
from detector.labels.dataset import Dataset
from detector.labels.formats import read_dataset
from detector.labels.splits import divide
from detector.training.scoring.evaluation import predict_all
from detector.training.scoring.scores import score
from tests.benchmarks.following import true_boxes
from tests.benchmarks.maritime import split_by_photograph
from tests.benchmarks.proposals import whole_boxes
from tests.support.flights import make_flight, write_timed_video

BORDER_PX = 8


def skytally(*arguments):
    command = [sys.executable, "-m", "app", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def site(data, folder):
    return [data / "junction/day1"]


def boat(data, folder):
    """A flight of the first two thirds, with five boxes drawn at even steps."""
    video = data / "videos/boat1-720p.mp4"
    truth = true_boxes(video)
    truth = truth[: 2 * len(truth) // 3]
    with VideoFile(video) as file:
        frames = [frame.pixels for frame, _ in zip(file.frames_from(0), truth, strict=False)]
    part = write_timed_video(folder / "boat.mp4", frames, [time_s for time_s, _ in truth])
    with Review(make_flight(folder / "flight", [part])) as review, VideoFile(part) as file:
        for time_s, box in truth[len(truth) // 10 :: len(truth) // 5]:
            Corrections(review).draw(file.frame_at(time_s + 0.001).time_s, Label(box, "boat"))
    return [folder / "flight"]


def five_boats(data, folder):
    """A flight of the `maritime` tiles to learn from, with one boat boxed in each of five."""
    tiles = split_by_photograph(data)[0]
    single = [(tile, box) for tile, box in whole_boxes(tiles) if len(tile.labels) == 1]
    with Review(make_flight(folder / "flight", [tile.path for tile in tiles])) as review:
        times_s = {Path(each.path).name: each.start_s for each in review.flight.segments}
        for index in np.random.default_rng(seed_of(folder)).permutation(len(single))[:5]:
            tile, box = single[index]
            Corrections(review).draw(times_s[tile.path.name], Label(as_box(box), "boat"))
    return [folder / "flight"]


def twenty_tiles(data, folder):
    """A dataset of twenty labelled `maritime` tiles, of which sixteen hold a boat."""
    tiles, rng = split_by_photograph(data)[0], np.random.default_rng(seed_of(folder))
    mixed = [tiles[index] for index in rng.permutation(len(tiles))]
    chosen = [t for t in mixed if len(t.labels)][:16] + [t for t in mixed if not len(t.labels)][:4]
    convert(Dataset(data / "maritime", "voc", ("boat",), tuple(chosen)), "voc", folder / "tiles")
    return [folder / "tiles"]


def all_tiles(data, folder):
    """Every tile of the half to learn from, which shows what more labels could give at best."""
    tiles = tuple(split_by_photograph(data)[0])
    convert(Dataset(data / "maritime", "voc", ("boat",), tiles), "voc", folder / "tiles")
    return [folder / "tiles"]


def seed_of(folder):
    return int(folder.name.rpartition("-")[2])


def unlabelled(data, folder):
    shutil.copytree(data / "junction/day1", folder / "day1", ignore=shutil.ignore_patterns("*.txt"))
    return [folder / "day1", data / "flyover/revisit.mp4"]


def wrong(data, folder):
    """Every box of the training part is moved by most of its width."""
    shutil.copytree(data / "junction/day1", folder / "day1", copy_function=shutil.copyfile)
    for image in divide(read_dataset(folder / "day1"), 0.25, 0)["train"].images:
        rows = np.loadtxt(image.path.with_suffix(".txt"), ndmin=2)
        rows[:, 1] += 0.7 * rows[:, 3]
        np.savetxt(image.path.with_suffix(".txt"), rows, "%d %.5f %.5f %.5f %.5f")
    return [folder / "day1"]


def plain(data, folder):
    """Ordinary fine-tuning, to which the unlabelled people are background, put before the gate."""
    run = start_retraining(site(data, folder), find_model("starter"), Budget(5))
    options = ("--from", "starter", "--holdout", 0.25, "--steps", 150, "--evaluations", 1)
    skytally("train", *site(data, folder), *options, "--optimizer", "adamw", "--out", run.candidate)
    return ["--resume"]


CASES = {
    each.__name__: each
    for each in (site, boat, five_boats, twenty_tiles, all_tiles, unlabelled, wrong, plain)
}


def junction_scores(model, data):
    """Unmatched boxes near the border are ignored, as the labels often omit cut vehicles."""
    vehicles = dict.fromkeys(("car", "truck", "bus", "minibus"), "vehicle")
    dataset = read_dataset(data / "junction/other-days")
    images = apply_rules(dataset, ClassRules(vehicles), ["vehicle"]).images
    scored_as = [0 if name in vehicles else None for name in model.card.classes]
    found = predict_all(Predictor(model), images, scored_as)
    for index, (boxes, image) in enumerate(zip(found, images, strict=True)):
        margins = np.hstack([boxes.xyxy[:, :2], image.size - boxes.xyxy[:, 2:]]).min(axis=1)
        matched = (ious(boxes.xyxy, image.labels.xyxy) >= 0.5).any(axis=1)
        found[index] = boxes[matched | (margins > BORDER_PX)]
    images = [replace(image, ignored=Labels.of()) for image in images]
    return score(found, images, ["vehicle"], model.card.threshold).overall


def boats_found(model, data):
    video, predictor = data / "videos/boat1-720p.mp4", Predictor(model)
    truth, hits, false = true_boxes(video), 0, 0
    truth = truth[2 * len(truth) // 3 :]
    with VideoFile(video) as file:
        for frame, (_, box) in zip(file.frames_from(truth[0][0]), truth, strict=False):
            (found,) = predictor.predict([frame.pixels])
            boats = found.xyxy[found.class_ids == model.card.classes.index("boat")]
            hit = bool((ious(boats, as_array([box])) >= 0.5).any())
            hits, false = hits + hit, false + len(boats) - hit
    return f"found in {hits} of {len(truth)} frames, with {false} false"


def maritime_scores(model, data):
    tiles = split_by_photograph(data)[1]
    found = predict_all(
        Predictor(model), tiles, [0 if n == "boat" else None for n in model.card.classes]
    )
    return score(found, tiles, ["boat"], model.card.threshold).overall


def figures_text(figures):
    names = "ap", "ap50", "precision", "recall"
    return ", ".join(f"{name} {100 * getattr(figures, name):.1f}" for name in names)


def measure(path, data, case):
    model = open_model(path)
    if case == "boat":
        print("boat:", boats_found(model, data))
    elif case in ("five_boats", "twenty_tiles", "all_tiles"):
        print("boats on other photographs:", figures_text(maritime_scores(model, data)))
    else:
        print("other-days vehicles:", figures_text(junction_scores(model, data)))
    if case in ("starter", "site", "boat", "unlabelled", "plain"):
        mapping = ("--map", "car,truck,bus=vehicle", "--drop", "bike")
        scores = skytally("eval", data / "visdrone/val", "--model", path, *mapping)["classes"]
        print("visdrone/val AP50:", {name: round(100 * s["ap50"], 1) for name, s in scores.items()})


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=("run", "score"))
    args, options = parser.parse_known_args()
    folder = args.folder / f"{args.case}-{args.seed}"
    os.environ["SKYTALLY_HOME"] = str(folder / "home")
    if args.case not in CASES:
        measure(find_model(args.case), args.data, args.case)
        return
    if args.only != "score":
        folder.mkdir(parents=True)
        sources, started_s = CASES[args.case](args.data, folder), time.monotonic()
        options = ["--model", "starter", "--seed", args.seed, *(options or ("--minutes", 5))]
        result = skytally("retrain", *sources, *options * (args.case != "plain"))
        print(f"{time.monotonic() - started_s:.0f} s; promoted: {result['promoted']};", end=" ")
        print(f"{result['questions']} questions. {result['reason']} {result['advice']}", flush=True)
    if args.only != "run":
        measure(folder / "home/runs/0001/candidate.safetensors", args.data, args.case)


if __name__ == "__main__":
    main()
