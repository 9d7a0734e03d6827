"""Says what a head's raw numbers mean. The same formulas serve torch tensors and NumPy arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from detector.models.architecture import HeadKind

Array = Any
"""A torch tensor or a NumPy array."""

BOX_VALUES = 4
"""Each proposal starts with this many numbers for its box. The rest are logits."""

_LARGEST_LOG_SIZE = 6.0  # keeps exp() finite early in training
_TYPICAL_REACH_CELLS = 2.0  # from an object's centre to its side
_LOWEST_LOGIT = -80.0  # keeps exp() finite in float32


class ArrayFunctions(NamedTuple):
    """The functions that torch and NumPy spell differently."""

    exp: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]
    concatenate: Callable[[Sequence[Array], int], Array]


NUMPY = ArrayFunctions(np.exp, lambda x: 1 / (1 + np.exp(-x.clip(_LOWEST_LOGIT))), np.concatenate)


class Cells(NamedTuple):
    """Where each proposal was made. All but the centres may be one value for all of them."""

    centres: Array
    strides: Array
    centre_reach: Array
    """How many cells wide the area is in which an anchor's box can have its centre."""
    anchors: Array
    """Width and height in pixels, which only anchor heads use."""


def decode_boxes(raw: Array, cells: Cells, head: HeadKind, functions: ArrayFunctions) -> Array:
    """Returns each proposal's box as `x1 y1 x2 y2` in pixels."""
    exp, sigmoid, concatenate = functions
    centres, strides, centre_reach, anchors = cells
    if head == "points":
        reach = exp(raw[..., :4].clip(max=_LARGEST_LOG_SIZE)) * _TYPICAL_REACH_CELLS * strides
        return concatenate([centres - reach[..., :2], centres + reach[..., 2:]], -1)
    middle = centres + (sigmoid(raw[..., :2]) - 0.5) * centre_reach * strides
    half_size = exp(raw[..., 2:4].clip(max=_LARGEST_LOG_SIZE)) * anchors / 2
    return concatenate([middle - half_size, middle + half_size], -1)


def split_logits(raw: Array, head: HeadKind) -> tuple[Array, Array | None]:
    """Returns each proposal's class logits and, for an anchor head, its objectness logit."""
    if head == "points":
        return raw[..., BOX_VALUES:], None
    return raw[..., BOX_VALUES + 1 :], raw[..., BOX_VALUES]


def class_scores(
    class_logits: Array, object_logits: Array | None, functions: ArrayFunctions
) -> Array:
    """Returns each proposal's score for each class, from 0 to 1."""
    scores = functions.sigmoid(class_logits)
    return scores if object_logits is None else scores * functions.sigmoid(object_logits)[..., None]
