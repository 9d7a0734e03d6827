"""Collects what a format's reader finds into a dataset, and records all that had to be left out."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from detector.boxes import EVERY_CLASS, Labels, areas, clipped
from detector.errors import UserError
from detector.images import size_and_orientation
from detector.labels import text
from detector.labels.dataset import Dataset, LabelledImage, Problem, Split
from detector.labels.pictures import PictureIndex

T = TypeVar("T")
MAX_BOXES_A_PICTURE = 50_000

IGNORED_REGION = "DontCare"
"""In any format, a box of this name is an ignored region."""

# For each EXIF orientation that swaps the sides: whether upright x and y then run backwards.
_MIRRORED_AFTER_SWAP = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


@dataclass(frozen=True)
class Shape:
    """One labelled object as a file gives it. `place` names the file and line for messages."""

    place: str
    name: str
    points: Sequence[float]
    """The coordinates as x, y, x, y and so on. The box is the smallest that holds them all."""
    crowd: bool = False
    """Whether it is an ignored region for its own class."""


def rotated_box(corners: Sequence[float], angle_deg: float) -> list[float]:
    """Returns the upright box around the box `x1 y1 x2 y2` after a rotation about its centre."""
    left, top, right, bottom = corners
    x, y = (left + right) / 2, (top + bottom) / 2
    half_width, half_height = abs(right - left) / 2, abs(bottom - top) / 2
    cos, sin = abs(math.cos(math.radians(angle_deg))), abs(math.sin(math.radians(angle_deg)))
    across, down = half_width * cos + half_height * sin, half_width * sin + half_height * cos
    return [x - across, y - down, x + across, y + down]


class DatasetBuilder:
    """Takes pictures and shapes from a format's reader, checks them, and makes a `Dataset`."""

    def __init__(self, root: Path, pictures: PictureIndex) -> None:
        self.root = root
        self.pictures = pictures
        self.images: dict[Path, LabelledImage] = {}
        self._class_ids: dict[str, int] = {}
        self._problems: list[Problem] = []
        self._sources: dict[Path, str] = {}
        self._repeats: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}
        self._unused: set[str] = set()

    def note(self, message: str, command_hint: str = "") -> None:
        """Records a problem that does not prevent training."""
        self._problems.append(Problem(message, command_hint=command_hint))

    def note_once(self, place: str, message: str) -> None:
        """Records a problem that every row may have. It is listed once, with a count."""
        self._first_places.setdefault(message, place)
        self._repeats[message] += 1

    def note_prediction(self, place: str, fields: str = "the confidences") -> None:
        """Records that a row looks like a model's output, and was taken for a label."""
        self.note_once(place, f"passed over {fields}, so every such box counts as a label")

    def note_unused(self, fields: Iterable[str]) -> None:
        """Records fields that have no bearing on a box, such as how much of it is hidden."""
        self._unused.update(fields)

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        """Records an error as a serious problem and goes on, so that it does not hide the next."""
        try:
            yield
        except (UserError, OSError) as error:
            self._problems.append(Problem(str(error), serious=True))

    def shapes_of(
        self, entries: Iterable[tuple[str, T]], parse: Callable[[T, str], Shape]
    ) -> list[Shape]:
        """Parses pairs of a place and an entry. One that fails is recorded and left out."""
        shapes = []
        for number, (place, entry) in enumerate(entries, start=1):
            _check_count(number, place)
            with self.noting_errors():
                shapes.append(parse(entry, place))
        return shapes

    def declare(self, names: Iterable[str]) -> None:
        """Adds classes in this order, even if no box has them."""
        for name in names:
            self._class_id(name)

    def picture_for(self, name: str, label_file: Path, place: str = "") -> Path | None:
        """Claims the picture that a label file names, or records why there is none to claim."""
        place = place or str(label_file)
        match self.pictures.find(name, label_file):
            case []:
                self.note(f"{place}: left out, as its picture {name} is absent")
            case [picture] if picture in self._sources:
                self.note(
                    f"{place}: left out, as {self._sources[picture]} already labels {picture}"
                )
            case [picture]:
                self._sources[picture] = place
                return picture
            case [first, second, *_]:
                ambiguity = f"{place}: could be for {first} or {second}. Move one of them."
                hint = "Or say which with --images."
                self._problems.append(Problem(ambiguity, serious=True, command_hint=hint))
        return None

    def unclaimed(self) -> list[Path]:
        """Returns the pictures that no label file has claimed."""
        return [p for p in self.pictures.paths if p not in self._sources and p not in self.images]

    def add(
        self,
        picture: Path,
        shapes: Sequence[Shape],
        stated_size: Sequence[float] = (0, 0),
        *,
        relative: bool = False,
        flight: str = "",
        split: Split | None = None,
    ) -> None:
        """Adds a picture with its shapes.

        Their points are fractions of the upright size if `relative`. Otherwise they are pixels, of
        a picture of `stated_size` if the label file states one.
        """
        _check_count(len(shapes), str(picture))
        size, orientation = size_and_orientation(picture)
        corners = [np.reshape(shape.points, (-1, 2)) for shape in shapes]
        xyxy = np.array([[*xy.min(axis=0), *xy.max(axis=0)] for xy in corners]).reshape(-1, 4)
        if relative:
            xyxy = xyxy * (size * 2)
        elif xyxy.size and xyxy.max() <= 1 and (xyxy % 1).any():
            raise UserError(
                f"{shapes[0].place}: its picture's boxes run from 0 to 1, where this format has "
                "pixels. Export them in pixels."
            )
        elif all(stated_size) and tuple(stated_size) != size:
            xyxy = self._refitted(xyxy, stated_size, size, orientation, picture)
        class_ids = np.array([self._class_id(shape.name) for shape in shapes], np.int64)
        boxes = Labels(clipped(xyxy, (0, 0, *size)), class_ids)
        real = areas(boxes.xyxy) > 0
        for index in np.flatnonzero(~real).tolist():
            self.note(f"{shapes[index].place}: left out a box that is empty or off the picture")
        if (np.abs(boxes.xyxy - xyxy)[real] > 1).any():
            self.note_unused(["parts of boxes beyond the picture's edge"])
        ignored = (class_ids == EVERY_CLASS) | np.array([shape.crowd for shape in shapes], bool)
        self.images[picture] = LabelledImage(
            picture,
            size,
            boxes[real & ~ignored],
            flight,
            boxes[real & ignored],
            split=split or "train",
        )

    def finish(self, format_name: str) -> Dataset:
        for picture in self.unclaimed():
            self.note(f"{picture}: left out, as nothing labels it, not even as empty")
        for message, count in self._repeats.items():
            others = f" and {count - 1} more" if count > 1 else ""
            self.note(f"{self._first_places[message]}{others}: {message}")
        return Dataset(
            self.root,
            format_name,
            tuple(self._class_ids),
            tuple(self.images[path] for path in sorted(self.images)),
            tuple(self._problems),
            tuple(sorted(self._unused)),
        )

    def _class_id(self, name: str) -> int:
        name = text.tidy(name)
        if name.casefold() == IGNORED_REGION.casefold():
            return EVERY_CLASS
        return self._class_ids.setdefault(name, len(self._class_ids))

    def _refitted(
        self,
        xyxy: np.ndarray,
        stated: Sequence[float],
        size: tuple[int, int],
        orientation: int,
        picture: Path,
    ) -> np.ndarray:
        """Rotates or scales boxes that were drawn on a picture of another size to fit the file."""
        width, height = size
        if orientation in _MIRRORED_AFTER_SWAP and tuple(stated) == (height, width):
            xyxy = xyxy[:, [1, 0, 3, 2]]  # the labelling tool showed the picture as it is stored
            for axis in np.flatnonzero(_MIRRORED_AFTER_SWAP[orientation]):
                xyxy[:, [axis + 2, axis]] = size[axis] - xyxy[:, [axis, axis + 2]]
            return xyxy
        factors = np.divide(size, stated)
        facts = (
            f"{self._sources[picture]}: describes a {stated[0]:g}x{stated[1]:g} picture, "
            f"but {picture.name} is {width}x{height}"
        )
        if not np.isclose(factors[0], factors[1], rtol=0.01):
            raise UserError(f"{facts}. Use the picture that was labelled.")
        self.note(f"{facts}, so its boxes were scaled")
        return xyxy * np.tile(factors, 2)


def _check_count(boxes: int, place: str) -> None:
    if boxes > MAX_BOXES_A_PICTURE:
        raise UserError(
            f"{place}: over {MAX_BOXES_A_PICTURE} boxes in one picture. Cut it into smaller ones."
        )
