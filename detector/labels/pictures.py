"""Finds the picture that a label file refers to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from detector.images import IMAGE_SUFFIXES
from detector.labels.dataset import Split

PICTURE_FOLDERS = ("images", "JPEGImages")
_SPLIT_NAME = re.compile(r"(?:^|[-_])(train|val|test)(?:id|idation|ing)?(?:\d*|-dev\d*|_data)$")


def name_key(name: str) -> str:
    """Returns a form of a file name that is the same however Windows, macOS or Linux wrote it."""
    return normalize("NFC", name).casefold()


def split_named(names: Iterable[str]) -> Split | None:
    """Returns the split that names such as `valid`, `train2017` or `obj_Test_data` stand for."""
    named = {match[1] for name in names if (match := _SPLIT_NAME.search(name.lower()))}
    order: tuple[Split, ...] = ("test", "val", "train")
    return next((split for split in order if split in named), None)


class PictureIndex:
    """Looks up a dataset's pictures by the names that label files give them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._by_stem = defaultdict(list)
        for path in paths:
            self._by_stem[name_key(path.stem)].append(path)

    def find(self, name: str, label_file: Path) -> list[Path]:
        """Returns the pictures that fit a name best, of which there should be exactly one.

        `name` is a file's stem, or a path from another computer.
        """
        written = PureWindowsPath(name)  # which reads both kinds of slash
        stem = written.stem if written.suffix.lower() in IMAGE_SUFFIXES else written.name
        wanted = [name_key(part) for part in reversed(written.parts)]
        label_folders = set(label_file.absolute().parent.parts)
        ranked = []
        for path in self._by_stem.get(name_key(stem), ()):
            folders = set(path.absolute().parent.parts)
            ours, theirs = label_folders - folders, folders - label_folders
            if len({split_named(ours), split_named(theirs)} - {None}) > 1:
                continue  # frames are often numbered from 1 in every split
            ends = map(name_key, reversed(path.parts))
            likeness = (
                [a == b for a, b in zip(wanted, ends, strict=False)],
                split_named([*ours, label_file.stem]) == split_named(theirs),
                _digits(ours) == _digits(theirs),  # `Annotations512` goes with `Vehicules512`
                -len(ours | theirs),
                bool(theirs & set(PICTURE_FOLDERS)),  # rather than masks of the same name
            )
            ranked.append((likeness, path))
        best = max((likeness for likeness, _ in ranked), default=None)
        return [path for likeness, path in ranked if likeness == best]


def _digits(folders: Iterable[str]) -> set[str]:
    return set(re.findall(r"\d+", " ".join(folders)))
