"""Recognises a dataset's format from its files, and reads it."""

import mmap
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under
from detector.labels import coco, cvat, labelme, vedai, visdrone, voc, yolo
from detector.labels.builder import DatasetBuilder
from detector.labels.dataset import Dataset, Split
from detector.labels.grouping import group_pictures
from detector.labels.pictures import PICTURE_FOLDERS, PictureIndex
from detector.labels.text import MAX_DOCUMENT_BYTES, MAX_TEXT_BYTES
from detector.labels.yolo_description import YAML_SUFFIXES, declared_pictures

_READERS: dict[str, Callable[[DatasetBuilder, list[Path]], None]] = {
    "voc": voc.read,
    "coco": coco.read,
    "cvat": cvat.read,
    "labelme": labelme.read,
    "visdrone": visdrone.read,
    "vedai": vedai.read,
    "yolo": yolo.read,
}
FORMATS = tuple(_READERS)
# What gives a file's format away. The last for each suffix has one file a picture.
_SIGNS = {
    ".txt": {
        "vedai": rb"(?m)^\D{0,3}\d+\.\d+( +-?\d+\.\d+){2}( +-?\d+){11}\s*$",
        "visdrone": rb'(?m)^\D{0,4}(-?\d[-+\d.eE]*"? ?[,;] ?"?){5}',
        "yolo": rb"(?m)^\D{0,3}\d+(\.0*)?([ \t]+[-\d.e]+){4}",
    },
    ".xml": {"cvat": rb"<annotations[\s>]", "voc": rb"<annotation[\s>/]"},
    ".json": {
        "coco": rb'"(bbox|category_id)"\s*:|"annotations"\s*:\s*\[\s*\]',
        "labelme": rb'"shapes"\s*:',
    },
}
_GLANCE_BYTES = 1 << 20
_SINGLE_FILE_FORMATS = {"coco", "cvat"}


class NoLabels(UserError):
    """The folder holds no labels in a known format, though it may hold pictures."""


def read_dataset(path: Path, format_name: str | None = None, images: Path | None = None) -> Dataset:
    """Reads a dataset from a folder, a `data.yaml`, or one COCO or CVAT file."""
    for given in filter(None, (path, images)):
        if not given.exists():
            raise UserError(f"There is no file or folder at {given}. Check the name.")
    root = path if path.is_dir() else path.parent
    description = path if path.suffix.lower() in YAML_SUFFIXES else path / "data.yaml"
    may_be_declared = description.is_file() and not images and format_name in (None, "yolo")
    notes: list[str] = []
    splits = declared_pictures(description, notes.append) if may_be_declared else {}
    if splits and (dataset := _read_as_declared(description, splits, notes)):
        return dataset
    pictures = PictureIndex(files_under(images, IMAGE_SUFFIXES) if images else _pictures_near(root))
    alone = path.is_file() and path.suffix.lower() in (".json", ".xml")
    by_format = _by_format([path] if alone else files_under(root, set(_SIGNS)), pictures)
    if not by_format and "images" in root.parts:  # Ultralytics' own way to name a split
        root = _swap_folder(root, "images", "labels")
        by_format = _by_format(files_under(root, {".txt"}), pictures)
    if format_name:
        by_format = {name: files for name, files in by_format.items() if name == format_name}
    if not by_format:
        raise NoLabels(
            f"{path} holds no labels in {format_name or 'a known'} form ({', '.join(FORMATS)}). "
            "Give the folder that holds both pictures and labels."
        )

    builders = {name: DatasetBuilder(root, pictures) for name in FORMATS if name in by_format}
    for name, builder in builders.items():
        _READERS[name](builder, by_format[name])
    chosen = max(builders, key=lambda name: len(builders[name].images))
    builder = builders.pop(chosen)
    if chosen == "yolo" and (splits or notes):
        cause = f" ({notes[0]})" if notes else ""
        builder.note(
            f"{description}: its splits lead to no label, so its folder was searched{cause}"
        )
    for name in builders:
        builder.note(
            f"{by_format[name][0]}: left out {len(by_format[name])} file(s) in {name} form, as "
            f"those in {chosen} form label at least as many pictures",
            command_hint="(--format chooses)",
        )
    group_pictures(builder)
    return builder.finish(chosen)


def _read_as_declared(
    description: Path, splits: dict[Path, Split], notes: list[str]
) -> Dataset | None:
    """Reads only what a data.yaml names, by Ultralytics' rules. Returns None if it has no label."""
    pictures = PictureIndex(sorted(splits))
    folders = {_swap_folder(picture.parent, "images", "labels") for picture in splits}
    files = sorted({file for folder in folders for file in files_under(folder, {".txt"})})
    if not (files := _by_format(files, pictures).get("yolo", [])):
        return None
    builder = DatasetBuilder(description.parent.resolve(), pictures)
    for note in notes:
        builder.note(note)
    yolo.read(builder, files, description)
    for picture in builder.unclaimed():
        with builder.noting_errors():
            builder.note(f"{picture}: has no label file, so it is empty, as in Ultralytics")
            builder.add(picture, [])
    group_pictures(builder, read_lists=False)
    builder.images = {path: replace(i, split=splits[path]) for path, i in builder.images.items()}
    return builder.finish("yolo")


def _pictures_near(root: Path) -> list[Path]:
    """Returns the pictures in the folder, or else those where labelling tools keep them."""
    folder = root.absolute()
    beside = [_swap_folder(folder, "labels", "images")]
    beside += [above / name for above in folder.parents[:2] for name in PICTURE_FOLDERS]
    if folder.name.lower() == "annotations":
        beside.append(folder.parent)
    return next(filter(None, (files_under(each, IMAGE_SUFFIXES) for each in [root, *beside])), [])


def _swap_folder(path: Path, old: str, new: str) -> Path:
    parts = list(reversed(path.parts))
    if old in parts:
        parts[parts.index(old)] = new
    return Path(*reversed(parts))


def _by_format(files: list[Path], pictures: PictureIndex) -> dict[str, list[Path]]:
    """Sorts the label files by their format, and leaves out files that are not labels."""
    found: dict[str, list[Path]] = defaultdict(list)
    for suffix, signs in _SIGNS.items():
        kinds: dict[Path, str | None] = {}
        for file in (file for file in files if file.suffix.lower() == suffix):
            if suffix == ".txt" and (
                vedai.is_combined(file) or vedai.picture_names(file.stem, file, pictures)
            ):
                kinds[file] = "vedai"
            elif (kind := _kind(file, signs)) or pictures.find(file.stem, file):
                kinds[file] = kind
        # An empty or damaged file says nothing of its format, so it goes with the others.
        votes = Counter(k for k in kinds.values() if k and k not in _SINGLE_FILE_FORMATS)
        usual = votes.most_common(1)[0][0] if votes else list(signs)[-1]
        for file, kind in kinds.items():
            found[kind if kind and kind in _SINGLE_FILE_FORMATS else usual].append(file)
    return found


def _kind(file: Path, signs: dict[str, bytes]) -> str | None:
    if not file.stat().st_size:
        return None
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # One that its reader will refuse is not worth searching to the end.
        limit = MAX_TEXT_BYTES if file.suffix.lower() == ".txt" else MAX_DOCUMENT_BYTES
        end = _GLANCE_BYTES if len(data) > limit else len(data)
        return next((k for k, sign in signs.items() if re.compile(sign).search(data, 0, end)), None)
