"""Gathers what the vehicle scenes are made of, without the help of any bundled model.

It writes these folders: `ground`, of tiles without vehicles; `foliage`; `shore`, of labelled tiles
with cars; and the cut-outs `vehicle` and `distractor`. A model looked at each tile of ground.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from cutouts import Cell, write_cutouts
from PIL import Image
from vehicle_photos import CLASSES, KIT_EDGE_PX, cutout_name, read_kit, write_labels

from detector.boxes import Labels
from detector.images import Picture, read_picture
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.formats import read_dataset

_CALITERRA = (9357, 9360, 9363, 9366, 9369, 9372, 9375, 9378, 9381, 9384, 9387, 9390, 9393, 9399,
              9402, 9405, 9408, 9417, 9425)  # fmt: skip
_LEWIS = (4074, 4082, 4230, 4238, 4260, 4306, 4348)
_SHORE_TILES = 28
_FOLIAGE_TILES, _FOLIAGE_PX = 40, 200
_KIT_STEP = 9  # Neighbouring frames hold the same vehicles.
_DIAGONAL_ASPECT = 1.4
_DISTRACTORS, _LEAST_DISTRACTOR_PX = 128, 40
_QUALITY = 75


def write_sources(data: Path, folder: Path) -> None:
    shore = read_dataset(data / "maritime")
    car = shore.classes.index("car")
    without_cars = [image for image in shore.images if car not in image.labels.class_ids]
    with_cars = _write_shore(shore, folder / "shore")
    _write_ground(data, without_cars, folder / "ground")
    _write_foliage(without_cars, folder / "foliage")
    kit, _ = read_kit(data / "kit")
    _write_emptied_streets(kit[::_KIT_STEP], folder / "ground")
    if not (folder / "vehicle").exists():
        write_cutouts(_vehicle_cells(kit, with_cars), folder / "vehicle")
    if not (folder / "distractor").exists():
        write_cutouts(_distractor_cells(without_cars), folder / "distractor")


def _write_shore(shore: Dataset, folder: Path) -> list[LabelledImage]:
    images: list[LabelledImage] = []
    for image in shore.images:
        cars = image.labels.xyxy[image.labels.class_ids == shore.classes.index("car")]
        if len(cars):
            path = folder / f"shore-{len(images)}.jpg"
            labels = Labels(cars, np.full(len(cars), CLASSES.index("car")))
            images.append(replace(image, path=path, labels=labels))
            _write_tile(path, read_picture(image.path), image.size[0])
            write_labels(path, images[-1])
    return images


def _write_ground(data: Path, shore: Sequence[LabelledImage], folder: Path) -> None:
    for number in _CALITERRA:
        still = read_picture(data / "ground" / "caliterra" / f"IMG_{number}.jpg")
        _write_tile(folder / f"caliterra-{number}.jpg", still, 900)
    for number in _LEWIS:
        still = read_picture(data / "ground" / "lewis" / f"img_{number}.jpg")
        _write_tile(folder / f"lewis-{number}.jpg", still[len(still) // 3 :], 1000)
    built_up = sorted(shore, key=lambda image: -_grey_detail(read_picture(image.path)))
    for number, image in enumerate(built_up[:_SHORE_TILES]):
        _write_tile(folder / f"shore-{number}.jpg", read_picture(image.path), 560)


def _write_emptied_streets(kit: Sequence[LabelledImage], folder: Path) -> None:
    """Writes KIT's streets in three pieces each, with their vehicles painted out."""
    for image in kit:
        picture = read_picture(image.path)
        vehicles = np.zeros(picture.shape[:2], np.uint8)
        for left, top, right, bottom in np.vstack([image.labels.xyxy, image.ignored.xyxy]).astype(
            int
        ):
            vehicles[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3] = 255
        empty = cv2.inpaint(picture, vehicles, 3, cv2.INPAINT_TELEA)
        inside = np.asarray(empty, np.uint8)[KIT_EDGE_PX:-KIT_EDGE_PX, KIT_EDGE_PX:-KIT_EDGE_PX]
        for number, piece in enumerate(np.array_split(inside, 3, axis=1)):
            _write_tile(folder / f"{image.path.stem}-{number}.jpg", piece, piece.shape[1] * 3 // 2)


def _write_foliage(shore: Sequence[LabelledImage], folder: Path) -> None:
    leafiest = [max(_squares(read_picture(image.path)), key=_leafiness).copy() for image in shore]
    for number, tile in enumerate(sorted(leafiest, key=_leafiness)[-_FOLIAGE_TILES:]):
        _write_tile(folder / f"{number}.jpg", tile, _FOLIAGE_PX)


def _vehicle_cells(kit: Sequence[LabelledImage], shore: Sequence[LabelledImage]) -> list[Cell]:
    """Takes every vehicle of some pictures, and from the rest those that stand diagonally, whose
    boxes say little about their outlines."""
    whole = {image.path for image in (*kit[::_KIT_STEP], kit[-1], *shore)}
    cells = []
    for image in (*kit, *shore):
        picture = read_picture(image.path)
        for index, box in enumerate(image.labels.xyxy):
            sides = box[2:] - box[:2]
            if image.path in whole or sides.max() < _DIAGONAL_ASPECT * sides.min():
                cells.append(Cell.around(cutout_name(image, index), picture, box))
    return cells


def _distractor_cells(shore: Sequence[LabelledImage]) -> list[Cell]:
    """Takes boats, docks and boat lifts."""
    things = [
        (image, box)
        for image in shore
        for box in image.labels.xyxy
        if (box[2:] - box[:2]).min() >= _LEAST_DISTRACTOR_PX
    ]
    chosen = np.random.default_rng(0).permutation(len(things))[:_DISTRACTORS]
    return [Cell.around(str(n), read_picture(things[n][0].path), things[n][1]) for n in chosen]


def _squares(picture: Picture) -> list[Picture]:
    side = _FOLIAGE_PX
    tops, lefts = (range(0, size - side + 1, side) for size in picture.shape[:2])
    return [picture[top : top + side, left : left + side] for top in tops for left in lefts]


def _grey_detail(tile: Picture) -> float:
    """Measures how much of a tile is roofs, drives and docks, by its edges that are not green."""
    red, green, blue = cv2.split(tile[::4, ::4].astype(np.float32))
    return float((np.abs(cv2.Laplacian(green, -1)) * (2 * green < red + blue + 4)).mean())


def _leafiness(tile: Picture) -> float:
    """Measures the green detail in the poorest parts of a tile."""
    red, green, blue = cv2.split(tile[::2, ::2].astype(np.float32))
    detail = np.abs(cv2.Laplacian(green, -1)) * (green > np.maximum(red, blue) + 4)
    return float(np.percentile(cv2.resize(detail, (5, 5), interpolation=cv2.INTER_AREA), 5))


def _write_tile(path: Path, picture: Picture, width: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    size = (width, len(picture) * width // picture.shape[1])
    Image.fromarray(picture).resize(size).save(path, quality=_QUALITY)
