"""Holds the photographs, cut-outs and meshes that vehicle scenes draw from."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import street_meshes
import vehicle_meshes
from meshes import Mesh
from numpy.random import Generator
from PIL import Image
from vehicle_photos import CLASSES, cutout_name, read_kit

from detector.images import read_picture
from detector.labels.dataset import LabelledImage
from detector.labels.formats import read_dataset

_BUILDERS: dict[str, Callable[[Generator], Mesh]] = {
    **{style: functools.partial(vehicle_meshes.car, style) for style in vehicle_meshes.CAR_STYLES},
    "lorry": vehicle_meshes.lorry,
    "lorry with trailer": vehicle_meshes.lorry_with_trailer,
    "bus": vehicle_meshes.bus,
    "articulated bus": vehicle_meshes.articulated_bus,
    "building": street_meshes.building,
    "container": street_meshes.container,
    "skip": street_meshes.skip,
    "kiosk": street_meshes.kiosk,
    "heap": street_meshes.heap,
    "pallets": street_meshes.pallets,
    "lamp post": street_meshes.lamp_post,
    "person": street_meshes.person,
}
# A mask of another shape is of a vehicle that is partly hidden, or has taken in its shadow.
_ASPECTS = {"car": (1.9, 2.9), "truck": (2, 7), "bus": (3, 7)}
_LEAST_FILLED, _LEAST_SPANNED = 0.8, 0.65
# This is the outline of a vehicle that lies along its box, in shares of the box.
_ROUNDED_BOX = np.array(
    [(0, 0.2), (0.1, 0), (0.9, 0), (1, 0.2), (1, 0.8), (0.9, 1), (0.1, 1), (0, 0.8)]
)


@dataclass(frozen=True)
class Photo:
    image: LabelledImage
    px_per_m: float
    outlines: list[np.ndarray]
    """Each label's outline in pixels, which gives a tight box at any angle."""


class Stock:
    def __init__(self, sources: Path, kit: Path) -> None:
        self.read = functools.cache(read_picture)
        self.grounds = sorted((sources / "ground").glob("*.jpg"))
        self.foliage = sorted((sources / "foliage").glob("*.jpg"))
        self.distractors = [
            _levelled(_read_cutout(p)) for p in sorted((sources / "distractor").glob("*.png"))
        ]
        self.cutouts: dict[str, list[np.ndarray]] = {}
        """The keys are a source and a class, as in `kit car`."""
        self.kit = [self._photo(image, "kit", 7, sources) for image in read_kit(kit)[0]]
        self.shore = [
            self._photo(image, "shore", 27, sources)
            for image in read_dataset(sources / "shore").images
        ]

    def _photo(self, image: LabelledImage, source: str, px_per_m: float, sources: Path) -> Photo:
        """Finds the outlines of a picture's vehicles, and keeps the cut-outs of the whole ones."""
        outlines = []
        for index, (box, class_id) in enumerate(
            zip(image.labels.xyxy, image.labels.class_ids, strict=True)
        ):
            sides, path = (
                box[2:] - box[:2],
                sources / "vehicle" / f"{cutout_name(image, index)}.png",
            )
            shares = _ROUNDED_BOX if sides[0] > sides[1] else _ROUNDED_BOX[:, ::-1]
            if path.exists():
                cutout, name = _read_cutout(path), CLASSES[class_id]
                hull = (_hull(cutout) + 0.5) / cutout.shape[1::-1]
                shares = hull if np.ptp(hull, axis=0).min() > _LEAST_SPANNED else shares
                if _is_whole(level := _levelled(cutout), name):
                    self.cutouts.setdefault(f"{source} {name}", []).append(level)
            outlines.append(box[:2] + shares * sides)
        return Photo(image, px_per_m, outlines)


@functools.cache
def mesh(kind: str, variant: int) -> Mesh:
    """Building a mesh takes longer than painting it, so each is built once."""
    return _BUILDERS[kind](np.random.default_rng([list(_BUILDERS).index(kind), variant]))


def _read_cutout(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path))


def _hull(cutout: np.ndarray) -> np.ndarray:
    return cv2.convexHull(cv2.findNonZero(cutout[..., 3])).reshape(-1, 2)


def _levelled(cutout: np.ndarray) -> np.ndarray:
    """Returns a cut-out that lies across its picture, premultiplied and with a soft edge."""
    centre, (length, width), angle = cv2.minAreaRect(_hull(cutout))
    if width > length:
        length, width, angle = width, length, angle + 90
    matrix = cv2.getRotationMatrix2D(centre, angle, 1)
    matrix[:, 2] += np.array([length, width]) / 2 - centre
    level = cv2.warpAffine(cutout, matrix, (round(length) + 1, round(width) + 1))
    level[..., 3] = cv2.GaussianBlur(level[..., 3], (0, 0), 0.8, borderType=cv2.BORDER_CONSTANT)
    return cv2.cvtColor(level, cv2.COLOR_RGBA2mRGBA)


def _is_whole(level: np.ndarray, name: str) -> bool:
    least, most = _ASPECTS[name]
    return bool(
        least <= level.shape[1] / len(level) <= most and level[..., 3].mean() >= 255 * _LEAST_FILLED
    )
