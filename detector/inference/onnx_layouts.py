"""Recognises how an ONNX detector lays out its output, and turns that output into boxes.

Several layouts share a shape. Six columns may be corners, a score and a class; or centre, size and
the scores of two classes; or centre, size, objectness and the score of one. So the shape, the
values from a trial run and the metadata must all agree, and anything else is refused.
"""

import math
from typing import Literal

import numpy as np

from detector.boxes import Detections

Layout = Literal["v5", "v8", "end-to-end", "RT-DETR", "older RT-DETR"]
"""
v5: a row for each anchor of each cell, with centre and size in pixels, objectness, class scores.
v8: a column for each cell, with centre and size in pixels, class scores.
end-to-end: a row for each object, with corners in pixels, score, class number.
RT-DETR: a row for each query, with centre and size from 0 to 1, score, class number.
older RT-DETR: a row for each query, with centre and size from 0 to 1, class scores.
"""

_V5_ANCHORS = 3
_USUAL_MAX_DETECTIONS = 300
_LARGEST_NORMALISED = 2.0  # an unclipped box may overhang the picture
_SCORE_TOLERANCE = 0.01  # for outputs that were quantized
_CONFIDENT_SCORE = 0.25
_LEAST_ROWS_FOR_A_TREND = 32


class UnknownLayout(Exception):
    """An error whose text says what is wrong with the output, worded to follow the model's name."""


def recognise(
    output: np.ndarray,
    class_count: int,
    input_size: tuple[int, int],
    *,
    said_to_be_rt_detr: bool,
    said_to_be_end_to_end: bool,
) -> Layout:
    """Returns the layout of a trial run's output for one picture, without the batch dimension."""
    row_count, column_count = output.shape
    if said_to_be_rt_detr:
        return _rt_detr_layout(output, class_count)
    if row_count == 4 + class_count and column_count > 6:
        _check_dense_boxes(output.T)
        return "v8"
    if column_count not in (6, 4 + class_count, 5 + class_count):
        raise _unknown_shape(output, class_count)

    cell_counts = _cell_counts(input_size)
    may_list_objects = said_to_be_end_to_end or row_count == _USUAL_MAX_DETECTIONS
    if row_count in cell_counts and not may_list_objects:
        raise UnknownLayout(
            f"gives a row of {column_count} numbers for each cell, as YOLOX and transposed v8 "
            "exports do, and their meaning cannot be told for certain"
        )
    has_class_numbers = _has_class_numbers(output, class_count)
    has_row_per_anchor = column_count == 5 + class_count and (
        row_count / _V5_ANCHORS in cell_counts
        or row_count >= _V5_ANCHORS * math.prod(input_size) / 8**2
    )
    if has_row_per_anchor and not (has_class_numbers and (may_list_objects or output.any())):
        _check_dense_boxes(output)
        return "v5"
    boxes = _filled_boxes(output)
    if _are_normalised(boxes) and not _could_be_corners(boxes):
        return _rt_detr_layout(output, class_count)
    if has_class_numbers:
        _check_corners(boxes)
        return "end-to-end"
    raise _unknown_shape(output, class_count)


def decode(
    output: np.ndarray, layout: Layout, class_count: int, input_size: tuple[int, int]
) -> Detections:
    """Returns every box in a model's output, in the pixels of its input.

    The values are checked each time, since a model that suppresses its own duplicates shows no box
    in the trial run.
    """
    rows = output.T if layout == "v8" else output
    boxes = rows[:, :4]
    if layout in ("end-to-end", "RT-DETR"):
        scores, class_ids = rows[:, 4], rows[:, 5].astype(np.int64)
        _check_scores(scores)
        if ((class_ids < 0) | (class_ids >= class_count))[scores > 0].any():
            raise UnknownLayout(f"gives class numbers beyond the {class_count} that it names")
    else:
        _check_scores(rows[:, 4:])
        class_scores = rows[:, 5:] * rows[:, 4:5] if layout == "v5" else rows[:, 4:]
        scores, class_ids = class_scores.max(axis=1), class_scores.argmax(axis=1)
    if layout == "end-to-end":
        _check_corners(boxes[scores >= _CONFIDENT_SCORE])
        return Detections(boxes, class_ids, scores)
    if layout in ("RT-DETR", "older RT-DETR"):
        boxes = boxes * np.array(input_size * 2, np.float32)
    centres, half_sizes = boxes[:, :2], boxes[:, 2:] / 2
    return Detections(np.hstack([centres - half_sizes, centres + half_sizes]), class_ids, scores)


def _rt_detr_layout(output: np.ndarray, class_count: int) -> Layout:
    has_class_numbers = _has_class_numbers(output, class_count)
    if not has_class_numbers and output.shape[1] != 4 + class_count:
        raise _unknown_shape(output, class_count)
    if not _are_normalised(_filled_boxes(output)):
        raise UnknownLayout("is an RT-DETR model whose boxes do not run from 0 to 1")
    return "RT-DETR" if has_class_numbers else "older RT-DETR"


def _cell_counts(input_size: tuple[int, int]) -> set[int]:
    """Returns how many cells a YOLO head has in all, for each usual range of strides."""
    cells = {
        stride: math.prod(math.ceil(side / stride) for side in input_size)
        for stride in (4, 8, 16, 32, 64)
    }
    return {
        sum(count for stride, count in cells.items() if finest <= stride <= coarsest)
        for finest in (4, 8, 16)
        for coarsest in (32, 64)
    }


def _has_class_numbers(rows: np.ndarray, class_count: int) -> bool:
    """Returns whether the sixth column holds class numbers. A padding row may have -1 there."""
    if rows.shape[1] != 6:
        return False
    is_padding = (rows[:, 4] == 0) & (rows[:, 5] == -1)
    return bool(np.isin(rows[~is_padding, 5], range(class_count)).all())


def _filled_boxes(rows: np.ndarray) -> np.ndarray:
    """Returns the boxes of the rows that are not padding."""
    return rows[(rows[:, :4] > 0).any(axis=1), :4]


def _are_normalised(boxes: np.ndarray) -> bool:
    return bool(len(boxes) and np.abs(boxes).max() <= _LARGEST_NORMALISED)


def _could_be_corners(boxes: np.ndarray) -> bool:
    """Returns whether most boxes read as two corners. A network can turn a few inside out."""
    in_order = (boxes[:, 2:] >= boxes[:, :2]).all(axis=1)
    return bool(2 * np.count_nonzero(in_order) >= len(boxes))


def _check_corners(boxes: np.ndarray) -> None:
    _check_pixels(boxes)
    if not _could_be_corners(boxes):
        raise UnknownLayout("lists objects as an end-to-end model does, but not by their corners")


def _check_dense_boxes(rows: np.ndarray) -> None:
    """Refuses corners in place of sizes, which show by growing with the box's position."""
    boxes = _filled_boxes(rows)
    _check_pixels(boxes)
    if len(np.unique(boxes, axis=0)) >= _LEAST_ROWS_FOR_A_TREND and _could_be_corners(boxes):
        (variance, covariance), _ = np.cov(boxes[:, :2].sum(axis=1), boxes[:, 2:].sum(axis=1))
        if covariance > variance / 2:
            raise UnknownLayout("gives corners where its layout should have a centre and a size")


def _check_pixels(boxes: np.ndarray) -> None:
    if _are_normalised(boxes):
        raise UnknownLayout("gives boxes from 0 to 1 where its layout should have pixels")


def _check_scores(scores: np.ndarray) -> None:
    if scores.size and (scores.min() < -_SCORE_TOLERANCE or scores.max() > 1 + _SCORE_TOLERANCE):
        raise UnknownLayout("gives scores outside 0 to 1, such as logits or percentages")


def _unknown_shape(output: np.ndarray, class_count: int) -> UnknownLayout:
    return UnknownLayout(
        f"gives results of shape {output.shape}, which for {class_count} classes are none of "
        "the v5, v8/11, end-to-end and RT-DETR layouts"
    )
