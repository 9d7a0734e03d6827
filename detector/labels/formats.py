"""Recognises a dataset's format from its files."""

from pathlib import Path

from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under
from detector.labels import reading, visdrone, voc, yolo
from detector.labels.dataset import Dataset

_LISTS = {"classes", "train", "val", "valid", "test", "trainval", "readme", "license"}


def read_dataset(root: Path) -> Dataset:
    if not root.is_dir():
        raise UserError(f"{root} is not a folder. Give the folder that holds pictures and labels.")
    names = {picture.stem.casefold() for picture in files_under(root, IMAGE_SUFFIXES)}
    xml = files_under(root, {".xml"})
    text = [
        path
        for path in files_under(root, {".txt"})
        if path.stem.casefold() in names or path.name.lower().split(".")[0] not in _LISTS
    ]
    paired_text = [path for path in text if path.stem.casefold() in names]
    paired_xml = [path for path in xml if path.stem.casefold() in names]
    if not paired_text and not paired_xml:
        raise UserError(
            f"{root} holds no picture with a label file of the same name. "
            "Give the folder that holds both, in VisDrone, VOC or YOLO form."
        )
    if len(paired_xml) >= len(paired_text):
        return voc.read(root, xml)
    first_row = next((line for path in paired_text for _, line in reading.read_lines(path)), "")
    return (visdrone if visdrone.is_row(first_row) else yolo).read(root, text)
