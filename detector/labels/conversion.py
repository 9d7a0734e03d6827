"""Writes a dataset, with copies of its pictures, as YOLO, VOC or COCO."""

import itertools
import shutil
from collections.abc import Callable
from pathlib import Path

from detector.atomic import replacing
from detector.boxes import EVERY_CLASS
from detector.errors import UserError
from detector.labels import coco, voc, yolo, yolo_description
from detector.labels.dataset import Dataset, LabelledImage
from detector.labels.grouping import TAGS_FILE, write_tags
from detector.labels.pictures import name_key


def convert(
    dataset: Dataset,
    format_name: str,
    out: Path,
    on_image: Callable[[int], None] = lambda done: None,
) -> list[str]:
    """Writes the dataset to `out`, whole or not at all. Returns notes on what the format lost."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} is not empty. Choose a new folder.")
    if out.resolve().is_relative_to(dataset.root.resolve()):
        raise UserError(f"{out} is inside the dataset, which would then hold every picture twice.")
    with replacing(out.resolve()) as folder:
        _write(dataset, format_name, folder, on_image)
    regions = [class_id for image in dataset.images for class_id in image.ignored.class_ids]
    if format_name == "yolo" and regions:
        return [f"{out}: YOLO has no ignored regions, so {len(regions)} became background"]
    if format_name == "voc" and (widened := sum(each != EVERY_CLASS for each in regions)):
        return [f"{out}: {widened} region(s) ignored for one class are now ignored for all"]
    return []


def _write(
    dataset: Dataset, format_name: str, folder: Path, on_image: Callable[[int], None]
) -> None:
    images = _unique_names(dataset)
    splits = sorted({image.split for image in dataset.images})
    labels = folder / ("labels" if format_name == "yolo" else "annotations")
    for done, (name, image) in enumerate(images.items(), start=1):
        picture = folder / "images" / image.split / name
        label_file = labels / image.split / name
        for path in (picture.parent, labels if format_name == "coco" else label_file.parent):
            path.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(image.path, picture)
        if format_name == "yolo":
            yolo.write(label_file.with_suffix(".txt"), image)
        elif format_name == "voc":
            voc.write(label_file.with_suffix(".xml"), name, image, dataset.classes)
        on_image(done)
    if format_name == "yolo":
        yolo_description.write_description(folder / "data.yaml", dataset.classes, splits)
    for split in splits if format_name == "coco" else ():
        members = {name: image for name, image in images.items() if image.split == split}
        coco.write(labels / f"instances_{split}.json", members, dataset.classes)
    write_tags(folder / TAGS_FILE, images)


def _unique_names(dataset: Dataset) -> dict[str, LabelledImage]:
    """Gives each picture a file name with a stem of its own, since label files go by the stem."""
    taken: set[str] = set()
    named = {}
    for image in dataset.images:
        stems = itertools.chain(
            [image.path.stem], (f"{image.path.stem}-{n}" for n in itertools.count(2))
        )
        stem = next(stem for stem in stems if name_key(stem) not in taken)
        taken.add(name_key(stem))
        named[stem + image.path.suffix] = image
    return named
