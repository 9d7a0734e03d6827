"""What the label formats share: pairing files with pictures, and checking rows and boxes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from detector.boxes import Labels, areas, clipped
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under

MAX_LABEL_FILE_BYTES = 20_000_000

Row = tuple[Sequence[float], int]
"""A box and its class id."""


def pair_with_pictures(
    root: Path, label_files: Sequence[Path], problems: list[str]
) -> list[tuple[Path, Path]]:
    """(picture, label file) pairs, matched by name and then by how alike their folders are."""
    candidates = defaultdict(list)
    for label_file in label_files:
        candidates[label_file.stem.casefold()].append(label_file)
    claims = defaultdict(list)
    pictures = files_under(root, IMAGE_SUFFIXES)
    for picture in pictures:
        if named_alike := candidates[picture.stem.casefold()]:
            claims[min(named_alike, key=lambda file: _distance(file, picture))].append(picture)
    pairs = {}
    for label_file in label_files:
        if rivals := claims[label_file]:
            pairs[min(rivals, key=lambda picture: _distance(label_file, picture))] = label_file
        else:
            problems.append(f"{label_file}: left out, as its picture is absent")
    problems += [
        f"{picture}: left out, as it has no label file (an empty one marks an empty picture)"
        for picture in pictures
        if picture not in pairs
    ]
    return sorted(pairs.items())


def _distance(label_file: Path, picture: Path) -> int:
    return len(set(enumerate(label_file.parent.parts)) ^ set(enumerate(picture.parent.parts)))


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_LABEL_FILE_BYTES:
        raise UserError(
            f"{path} is over {MAX_LABEL_FILE_BYTES // 10**6} MB, too large for a label file. "
            "Move it out of the dataset."
        )
    return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that says something, after the place to cite for it."""
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.strip(" \t,\xa0"):
            yield f"{path}, line {number}", line.strip()


def numbers(fields: Sequence[str], place: str, expected: str) -> list[float]:
    try:
        values = [float(field) for field in fields]
        if all(math.isfinite(value) and abs(value) < 1e9 for value in values):
            return values
    except ValueError:
        pass
    raise bad_row(place, fields, expected)


def bad_row(place: str, fields: Sequence[str], expected: str) -> UserError:
    return UserError(f"{place}: expected {expected}, found '{' '.join(fields)[:80]}'. Correct it.")


def labels_within(
    rows: Sequence[Row], size: tuple[int, int], path: Path, problems: list[str]
) -> Labels:
    labels = Labels.of(rows)
    labels = Labels(clipped(labels.xyxy, (0, 0, *size)), labels.class_ids)
    real = areas(labels.xyxy) > 0
    if lost := np.count_nonzero(~real):
        problems.append(f"{path}: left out {lost} box(es) that are empty or off the picture")
    return labels[real]
