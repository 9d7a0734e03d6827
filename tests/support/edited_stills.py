"""Makes two days of a site from one real picture, by painting out and exchanging its vehicles."""

import cv2
import numpy as np

from app.registration.homography import centres, sides
from detector.images import read_picture
from tests.support.two_days import Day
from tests.support.yards import Ground, Light, Part, Thing, clouds, slab

_CAR_M = 4.6
_CHANGES = {"stayed": 0.5, "left": 0.17, "arrived": 0.17, "replaced": 0.16}
_MARGIN = 0.08
_VISDRONE_VEHICLES = (4, 5, 6, 9)


def edited_days(path, seed, stills=(False, False)):
    """Returns two flights, without telemetry, over a VisDrone picture that looks straight down."""
    rng = np.random.default_rng([seed, 4])
    original, boxes = read_picture(path), _vehicle_boxes(path)
    px_per_m = np.median(sides(boxes).max(axis=1)) / _CAR_M
    half_m = np.divide(original.shape[1::-1], 2 * px_per_m)
    pictures, bays = (original.copy(), original.copy()), ({}, {})
    for bay, box in enumerate(boxes):
        change = rng.choice(list(_CHANGES), p=list(_CHANGES.values()))
        bays[0][bay] = bays[1][bay] = _thing(box / px_per_m, half_m)
        if change in ("left", "arrived"):
            day = int(change == "left")
            _paint_out(pictures[day], box, rng)
            del bays[day][bay]
        elif change == "replaced" and len(others := _shaped_like(boxes, bay)):
            _paint_out(pictures[1], box, rng)
            pasted = _paste(pictures[1], box, original, boxes[rng.choice(others)])
            bays[1][bay] = _thing(pasted / px_per_m, half_m)
    days = []
    for number, picture in enumerate(pictures):
        ground = Ground(
            picture, px_per_m, clouds(picture.shape, rng), Light.random(rng), bays[number], []
        )
        height_m, yaw_deg = half_m[1] * rng.uniform(1.5, 2.1), rng.uniform(0, 360)
        start_m, end_m = half_m[0] * np.array([(-0.7, 0.3), (0.7, -0.2)][number])
        route = [(0, start_m, 0, height_m, yaw_deg, -90), (10, end_m, 0, height_m, yaw_deg, -90)]
        settings = {"stills": stills[number], "telemetry": False, "number": number, "seed": seed}
        days.append(Day(route, size=(960, 540), ground=ground, **settings))
    return days


def _vehicle_boxes(path):
    rows = (path.parents[1] / "annotations" / f"{path.stem}.txt").read_text().split()
    table = np.array([row.split(",")[:6] for row in rows], int)
    table = table[np.isin(table[:, 5], _VISDRONE_VEHICLES)]
    return np.hstack([table[:, :2], table[:, :2] + table[:, 2:4]])


def _thing(box_m, half_m):
    (width_m, height_m), (x_m, y_m) = sides(box_m), centres(box_m) - half_m
    outline = slab(-width_m / 2, width_m / 2, height_m / 2)
    return Thing([Part(outline, 0, None)], complex(x_m, -y_m), 1)


def _shaped_like(boxes, row):
    is_alike = (np.abs(np.log(sides(boxes) / sides(boxes[row]))) < 0.2).all(axis=1)
    return np.setdiff1d(np.flatnonzero(is_alike), row)


def _mask(picture, box, margin):
    mask, grown = np.zeros(picture.shape[:2], np.uint8), margin * sides(box).min()
    cv2.rectangle(mask, np.int32(box[:2] - grown), np.int32(box[2:] + grown), 255, -1)
    return mask


def _paint_out(picture, box, rng):
    mask = _mask(picture, box, _MARGIN)
    filled = cv2.inpaint(picture, mask, 3, cv2.INPAINT_TELEA)[mask > 0]
    picture[mask > 0] = (filled + rng.normal(0, 2, (len(filled), 1))).clip(0, 255)


def _paste(picture, box, source, source_box):
    """Moves a vehicle to the middle of a box, and returns its own box there."""
    shift = np.round(centres(box) - centres(source_box))
    moved = cv2.warpAffine(source, np.column_stack([np.eye(2), shift]), source.shape[1::-1])
    pasted = source_box + np.tile(shift, 2)
    share = cv2.blur(_mask(picture, pasted, 0), (3, 3)) / np.float32(255)
    picture[:] = cv2.blendLinear(moved, picture, share, 1 - share)
    return pasted
