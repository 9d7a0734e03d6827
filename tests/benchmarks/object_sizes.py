"""Checks that a tiny or a huge person or car gets one good box.

    python -m tests.benchmarks.object_sizes DATA MODEL

It resizes VisDrone's held-out training pictures until one labelled object has the length wanted.
The objects are each picture's largest that touches no other label and no edge.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from app.home.model_library import find_model, open_for_detection
from detector.boxes import areas, intersections, ious
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.inference.stills import find_objects
from detector.labels.class_rules import ClassRules, apply_rules
from detector.labels.formats import read_dataset
from detector.labels.splits import hold_out

CASES = [("person", 8), ("person", 12), ("person", 300), ("car", 12), ("car", 600)]
OBJECTS = 20
HELD_OUT_SHARE = 0.04  # as in the recipes
SURROUNDINGS_PX = 100


def length_px(box):
    return float((box[2:] - box[:2]).max())


def largest_alone(images, class_id):
    """Returns pairs of a picture and a box, with at most one for each picture."""
    chosen = []
    for image in images:
        xyxy = image.labels.xyxy
        is_alone = np.count_nonzero(intersections(xyxy, xyxy), axis=1) == 1
        is_whole = np.hstack([xyxy[:, :2], image.size - xyxy[:, 2:]]).min(axis=1) > 4
        if len(boxes := xyxy[is_alone & is_whole & (image.labels.class_ids == class_id)]):
            chosen.append((image, max(boxes, key=length_px)))
    return sorted(chosen, key=lambda pair: -length_px(pair[1]))[:OBJECTS]


def resized_around(picture, box, wanted_px):
    """Returns the box's surroundings at the size wanted, and the box in them."""
    scale = wanted_px / length_px(box)
    reach = np.array([-1, -1, 1, 1]) * SURROUNDINGS_PX / scale
    left, top, right, bottom = (box + reach).clip(0).astype(int)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    piece = picture[top:bottom, left:right]
    piece = cv2.resize(piece, None, fx=scale, fy=scale, interpolation=method)
    return piece, (box - (left, top, left, top)) * scale


def outcome(found, box, class_id):
    """Judges the boxes that lie mostly on the object, or that overlap it well."""
    overlap = ious(found.xyxy, box[None])[:, 0]
    is_inside = intersections(found.xyxy, box[None])[:, 0] > areas(found.xyxy) / 2
    rows = np.flatnonzero(is_inside | (overlap > 0.3))
    if len(rows) != 1:
        return "several boxes" if len(rows) else "missed"
    if found.class_ids[rows[0]] != class_id:
        return "wrong class"
    return "one good box" if overlap[rows[0]] >= 0.5 else "IoU under 0.5"


def main(data, model):
    predictor = Predictor(open_for_detection(find_model(model)))
    card = predictor.card
    _, held_out = hold_out(read_dataset(Path(data, "visdrone", "train")), HELD_OUT_SHARE)
    images = apply_rules(held_out, ClassRules().after(card.aliases), card.classes).images
    for name, wanted_px in CASES:
        class_id, tally = card.classes.index(name), Counter()
        for image, box in largest_alone(images, class_id):
            picture, truth = resized_around(read_picture(image.path), box, wanted_px)
            tally[outcome(find_objects(predictor, picture).boxes, truth, class_id)] += 1
        print(f"{name} of {wanted_px} px:", dict(tally.most_common()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
