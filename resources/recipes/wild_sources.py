"""Gathers what the wild scenes are made of: tiles of ground and water, and cut-outs."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from cutouts import Cell, write_cutouts
from numpy.random import Generator

from app.home.model_library import find_model
from detector.boxes import EVERY_CLASS, Labels, intersections
from detector.images import Picture, read_picture, write_jpeg
from detector.inference.loading import open_model
from detector.inference.predictor import Predictor
from detector.labels import voc
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.formats import read_dataset

TILE = (640, 480)
# For each kind of cut-out: its classes in VisDrone, its least length there, and how many to cut.
_WANTED = {
    "person": (("pedestrian",), 55, 900),
    "seated": (("people",), 40, 128),
    "car": (("car", "van"), 80, 128),
    "truck": (("truck",), 70, 192),
    "bus": (("bus",), 70, 192),
}
_TILES_A_STILL = {"caliterra": 5, "lewis": 4}
_FAINT_SCORE = 0.25
_SURE_SCORE = 0.6
_DISTRACTORS = 448
_SHORE = "shore"


def is_shore(tile_name: str) -> bool:
    return tile_name.startswith(_SHORE)


def write_objects(training: Dataset, folder: Path, rng: Generator) -> None:
    """Cuts out people and vehicles that touch neither another box nor the picture's edge."""
    for kind, (names, least_px, count) in _WANTED.items():
        if (folder / kind).exists():
            continue
        class_ids = [training.classes.index(name) for name in names]
        clear = [
            (image, box)
            for image in training.images
            for box in _clear_boxes(image, class_ids, least_px)[:3]
        ]
        cells = [
            Cell.around(f"{image.path.stem}-{number}", read_picture(image.path), box)
            for number in rng.permutation(len(clear))[:count]
            for image, box in [clear[number]]
        ]
        write_cutouts(cells, folder / kind)


def write_backgrounds(data: Path, folder: Path, rng: Generator) -> None:
    """Writes tiles to `backgrounds`, and the things in them that fool `starter` to `distractor`.

    The stills are unlabelled and hold a few real people and vehicles. So whatever `starter` is sure
    of in them becomes an ignored region, and only its doubtful boxes are taken to be false. The
    shore is labelled, and its tiles with cars are left out.
    """
    if (folder / "distractor").exists():
        return
    predictor = Predictor(open_model(find_model("starter")))
    cells = []
    for name, tile in _tiles(data, rng):
        (found,) = predictor.predict([tile], _FAINT_SCORE)
        sure = found.xyxy[(found.scores >= _SURE_SCORE) & (not is_shore(name))]
        path = folder / "backgrounds" / f"{name}.jpg"
        write_jpeg(path, tile)
        ignored = Labels(sure, np.full(len(sure), EVERY_CLASS))
        image = LabelledImage(path, TILE, Labels.of(), name, ignored)
        voc.write(path.with_suffix(".xml"), path.name, image, ())
        large = (found.xyxy[:, 2:] - found.xyxy[:, :2]).min(axis=1) >= 12
        false = found.xyxy[large & ~intersections(found.xyxy, sure).any(axis=1)]
        cells += [Cell.around(f"{name}-{n}", tile, box) for n, box in enumerate(false[:3])]
    chosen = [cells[number] for number in rng.permutation(len(cells))[:_DISTRACTORS]]
    write_cutouts(chosen, folder / "distractor")


def _clear_boxes(image: LabelledImage, class_ids: list[int], least_px: int) -> np.ndarray:
    xyxy = image.labels.xyxy
    wanted = np.isin(image.labels.class_ids, class_ids)
    large = (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1) >= least_px
    whole = (xyxy[:, :2] > 2).all(axis=1) & (xyxy[:, 2:] < np.subtract(image.size, 2)).all(axis=1)
    alone = np.count_nonzero(intersections(xyxy, xyxy), axis=1) == 1
    return xyxy[wanted & large & whole & alone]


def _tiles(data: Path, rng: Generator) -> Iterator[tuple[str, Picture]]:
    for site, count in _TILES_A_STILL.items():
        for path in sorted((data / "ground" / site).glob("*.jpg")):
            still = read_picture(path)
            for number in range(count):
                yield f"{site}-{path.stem}-{number}", _busy_tile(still, rng)
    shore = read_dataset(data / "maritime")
    for number, image in enumerate(shore.images):
        if shore.classes.index("car") not in image.labels.class_ids:
            tile = cv2.resize(read_picture(image.path), TILE, interpolation=cv2.INTER_AREA)
            yield f"{_SHORE}-{number}", np.asarray(tile, np.uint8)


def _busy_tile(still: Picture, rng: Generator) -> Picture:
    """The most textured of three random tiles, since bare grass teaches little."""
    tiles = []
    for _ in range(3):
        width, height = (np.array(TILE) * np.exp(rng.uniform(0, 1.3))).astype(int)
        top, left = rng.integers(np.subtract(still.shape[:2], (height, width)))
        piece = still[top : top + height, left : left + width]
        tiles.append(cv2.resize(piece, TILE, interpolation=cv2.INTER_AREA))
    return np.asarray(max(tiles, key=lambda t: cv2.Laplacian(t, cv2.CV_32F).var()), np.uint8)
