"""Reads boxes from MOTChallenge rows: `frame,id,left,top,width,height,score,...`."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from detector.boxes import Detections, areas, clipped
from detector.errors import UserError
from detector.labels.text import bad_row, cells, numbers, read_lines

MAX_FILE_BYTES = 200_000_000
MAX_BOXES_A_FRAME = 5000
_EXPECTED = "frame,id,left,top,width,height,score"
_HEADING = re.compile(r"#|\W*frame", re.IGNORECASE)


class MotBoxes:
    """A file's boxes, without their ids. Frames count from 1, or from 0 if there is a frame 0."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UserError(f"There is no file at {path}. Check the name.")
        lines = read_lines(path, MAX_FILE_BYTES)
        rows, boxes = [], Counter[float]()
        for row in (_row(where, line) for where, line in lines if not _HEADING.match(line)):
            rows.append(row)
            boxes[row[0]] += 1
            if boxes[row[0]] > MAX_BOXES_A_FRAME:
                raise UserError(
                    f"{path.name} has over {MAX_BOXES_A_FRAME} boxes in one frame. "
                    "Leave out those with the lowest scores."
                )
        table = np.array(rows).reshape(-1, 7)
        table = table[np.argsort(table[:, 0], kind="stable")]
        counts_from_zero = 0 in table[:, 0]
        self._frames = table[:, 0].astype(int) + (1 if counts_from_zero else 0)
        self._xyxy = np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]])
        scores = table[:, 6]
        # Files of tracks keep a constant or a flag there.
        known = not np.isin(scores, (-1, 0, 1)).all()
        scale = 100 if scores.max(initial=0) > 10 else 1
        self._scores = (scores / scale).clip(0, 1) if known else np.ones(len(scores))
        self.last_frame = int(self._frames.max(initial=0))

    def in_frame(self, number: int, size: tuple[int, int], lowest_score: float) -> Detections:
        rows = slice(*np.searchsorted(self._frames, (number, number + 1)))
        xyxy, scores = clipped(self._xyxy[rows], (0, 0, *size)), self._scores[rows]
        found = Detections(xyxy, np.zeros(len(xyxy), np.int64), scores.astype(np.float32))
        return found[(areas(xyxy) > 0) & (scores >= lowest_score)]


def _row(where: str, line: str) -> list[float]:
    separator = next((each for each in ";\t," if each in line), " ")
    fields = cells(line.rstrip(",; "), separator, where)[:7]
    values = numbers(fields, where, _EXPECTED)
    if len(values) < 6 or not values[0].is_integer() or min(values[0], *values[4:6]) < 0:
        raise bad_row(where, fields, _EXPECTED)
    return values if len(values) == 7 else [*values, 1]  # a row without a score is certain
