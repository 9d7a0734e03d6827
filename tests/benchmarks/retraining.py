"""Retrains the starter on real footage, and only then scores it on sets that the run never saw.

    python -m tests.benchmarks.retraining DATA FOLDER CASE [run|score]

CASE is one of the functions in `CASES`. FOLDER receives its data and its library.
"""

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
from app.flight.store.labels import Label, as_array
from app.home.model_library import find_model
from app.retraining.runs import Budget
from app.retraining.starting import start_retraining
from app.video.files import VideoFile
from detector.boxes import Labels, ious
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.formats import read_dataset
from detector.labels.splits import divide
from detector.training.scoring.evaluation import predict_all
from detector.training.scoring.scores import score
from tests.benchmarks.following import true_boxes
from tests.support.flights import make_flight, write_timed_video

MINUTES = os.environ.get("MINUTES", "5")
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
    run = start_retraining(site(data, folder), find_model("starter"), Budget(float(MINUTES)))
    options = ("--from", "starter", "--holdout", 0.25, "--steps", 150, "--evaluations", 1)
    skytally("train", *site(data, folder), *options, "--optimizer", "adamw", "--out", run.candidate)
    return ["--resume"]


CASES = {each.__name__: each for each in (site, boat, unlabelled, wrong, plain)}


def junction_ap(model, data):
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
    return score(found, images, ["vehicle"], None).overall.ap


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


def measure(path, data, case):
    model = open_model(path)
    if case == "boat":
        print("boat:", boats_found(model, data))
    else:
        print(f"other-days vehicle AP: {100 * junction_ap(model, data):.1f}")
    if case in ("site", "boat", "unlabelled", "plain"):
        mapping = ("--map", "car,truck,bus=vehicle", "--drop", "bike")
        scores = skytally("eval", data / "visdrone/val", "--model", path, *mapping)["classes"]
        print("visdrone/val AP50:", {name: round(100 * s["ap50"], 1) for name, s in scores.items()})


if __name__ == "__main__":
    data, case, stages = Path(sys.argv[1]), sys.argv[3], sys.argv[4:] or ["run", "score"]
    folder = Path(sys.argv[2], case)
    os.environ["SKYTALLY_HOME"] = str(folder / "home")
    if case == "starter":
        sys.exit(measure(find_model("starter"), data, case))
    if "run" in stages:
        folder.mkdir(parents=True)
        sources, started_s = CASES[case](data, folder), time.monotonic()
        options = () if case == "plain" else ("--model", "starter", "--minutes", MINUTES)
        result = skytally("retrain", *sources, *options)
        print(f"{time.monotonic() - started_s:.0f} s; promoted: {result['promoted']};", end=" ")
        print(f"{result['questions']} questions. {result['reason']}")
    if "score" in stages:
        measure(folder / "home/runs/0001/candidate.safetensors", data, case)
