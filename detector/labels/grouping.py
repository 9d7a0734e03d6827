"""Gives each picture its flight, its split and the user's tags.

Flights come from file names, and splits from folder names or lists such as `val.txt`. A
`tags.csv` with the columns `image`, `tag` and `video` adds tags and overrules the flights.
"""

import csv
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from detector.errors import UserError
from detector.images import files_under
from detector.labels import text
from detector.labels.builder import DatasetBuilder
from detector.labels.dataset import LabelledImage, Split
from detector.labels.pictures import name_key, split_named

TAGS_FILE = "tags.csv"
_ROBOFLOW_COPY = re.compile(r"(_[a-z]{3,4})?\.rf\.\w+$", re.IGNORECASE)
# The end of a row in a label file such as `test1.txt`, or in VOC's lists for one class.
_ROW_OF_NUMBERS = re.compile(r"[\s,]-?[\d.]+,?$")
_TEXT_MARK = "'"  # keeps a spreadsheet from running a name as a formula


def group_pictures(builder: DatasetBuilder, *, read_lists: bool = True) -> None:
    """Sets each picture's flight, split and tags from its name, its folder and the lists."""
    root = builder.root.absolute()
    for path, image in builder.images.items():
        inside = path.absolute().is_relative_to(root)
        folders = path.absolute().relative_to(root).parent.parts if inside else (path.parent.name,)
        # Frames cut from one video share a folder and a name, and differ in a closing number.
        series = re.sub(r"[0-9]+$", "", _ROBOFLOW_COPY.sub("", path.stem))
        flight = image.flight or "/".join([*folders, series + "#"])
        # A COCO file's name can hold out pictures that lie in a `train` folder.
        split = split_named([*folders, image.split]) or "train"
        builder.images[path] = replace(image, flight=flight, split=split)
    for file in files_under(builder.root, {".txt", ".csv"}):
        with builder.noting_errors():
            if file.name.lower() == TAGS_FILE:
                _read_tags(builder, file)
            elif (
                read_lists
                and file.suffix.lower() == ".txt"
                and (listed := split_named([file.stem]))
                and listed != "train"
            ):
                _read_list(builder, file, listed)


def write_tags(path: Path, images: dict[str, LabelledImage]) -> None:
    """Writes a `tags.csv`. `images` is keyed by the file name to give each picture."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "tag", "video"])
        for name, image in images.items():
            for tag in image.subsets or [""]:
                cells = (name, tag, image.flight)
                writer.writerow(re.sub(r"^(?=[-=+@'\t\r])", _TEXT_MARK, cell) for cell in cells)


def _read_list(builder: DatasetBuilder, file: Path, split: Split) -> None:
    for place, name in text.read_lines(file):
        pictures = builder.pictures.find(name, file)
        if not pictures and not _ROW_OF_NUMBERS.search(name):
            builder.note_once(
                place, f"passed over, as no picture of that name is there for {split}"
            )
        for path in builder.images.keys() & pictures:
            builder.images[path] = replace(builder.images[path], split=split)


def _read_tags(builder: DatasetBuilder, file: Path) -> None:
    rows = (
        (place, [cell.strip().removeprefix(_TEXT_MARK) for cell in cells])
        for place, line in text.read_lines(file)
        for cells in [text.cells(line, max(",;\t", key=line.count), place)]
    )
    headings = ([cell.casefold() for cell in cells] for _, cells in rows)
    columns = next((cells for cells in headings if "image" in cells), [])
    if not {"tag", "video"} & set(columns):
        raise UserError(f"{file}: needs the heading image, and tag or video. Add them.")
    for place, cells in rows:
        row = dict(zip(columns, cells, strict=False))
        name = row.get("image", "")
        matches = builder.pictures.find(name, file)
        if not matches and "*" in name:
            matches = [p for p in builder.images if fnmatchcase(name_key(p.name), name_key(name))]
        if not matches:
            builder.note(f"{place}: no picture is called {name}")
        for path in (path for path in matches if path in builder.images):
            image = builder.images[path]
            tags = tuple(sorted({*image.subsets, text.tidy(row.get("tag", "")).casefold()} - {""}))
            builder.images[path] = replace(
                image, subsets=tags, flight=row.get("video") or image.flight
            )
