"""VisDrone-DET: one text file a picture, with rows of `x,y,w,h,score,class,...`."""

from collections.abc import Sequence
from pathlib import Path

from detector.boxes import EVERY_CLASS
from detector.images import upright_size
from detector.labels import reading
from detector.labels.dataset import Dataset, LabelledImage

CLASSES = (
    "pedestrian", "people", "bicycle", "car", "van",
    "truck", "tricycle", "awning-tricycle", "bus", "motor",
)  # fmt: skip
_IGNORED_REGION, _OTHER = 0, 11
_EXPECTED = "x,y,w,h,score,class,truncation,occlusion with a class from 0 to 11"


def is_row(line: str) -> bool:
    return line.count(",") >= 5 and "." not in line


def read(root: Path, label_files: Sequence[Path]) -> Dataset:
    problems: list[str] = []
    images = []
    for picture, label_file in reading.pair_with_pictures(root, label_files, problems):
        size = upright_size(picture)
        rows = [_parse(line, place) for place, line in reading.read_lines(label_file)]
        boxes = reading.labels_within(rows, size, label_file, problems)
        ignored = boxes.class_ids == EVERY_CLASS
        flight = picture.stem.split("_")[0]
        images.append(LabelledImage(picture, size, boxes[~ignored], flight, boxes[ignored]))
    return Dataset(root, "visdrone", CLASSES, tuple(images), tuple(problems))


def _parse(line: str, place: str) -> reading.Row:
    fields = line.rstrip(", \t").split(",")
    values = reading.numbers(fields, place, _EXPECTED)
    if not 6 <= len(values) <= 8 or values[5] not in range(_OTHER + 1):
        raise reading.bad_row(place, fields, _EXPECTED)
    x, y, width, height, counts, kind = values[:6]
    ignored = kind in (_IGNORED_REGION, _OTHER) or not counts
    return (x, y, x + width, y + height), EVERY_CLASS if ignored else int(kind) - 1
