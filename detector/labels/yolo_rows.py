"""Works out what the numbers in a YOLO row mean.

After the class comes a box or a polygon, and nothing marks where that ends. Predictions go on with
a confidence, a track number or both, and pose labels with keypoints. One row can fit several of
these forms, so the rest of its file, and then the rest of the dataset, decide between them.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

from detector.errors import UserError

_BOX_VALUES = 4
_COORDINATE_RANGE = (-0.5, 1.5)  # tools let shapes overhang a little; pixels would be far larger
_PREDICTION_OVERHANG = 0.05
_KEYPOINT_REACH = 0.6  # from the box's centre, as a share of its size
_MOST_ODD_ENDINGS = 0.1  # as a share of the rows with one spare number
_TOO_MANY_FOR_CHANCE = 3


class Form(Enum):
    """What a row's numbers after its class can be read as."""

    BOX = auto()
    POLYGON = auto()
    ONE_SPARE = auto()
    """A box or polygon, and then a confidence or a track number."""
    ONE_ODD_SPARE = auto()
    """The same count of numbers, but unlike a prediction."""
    TRACKED = auto()
    """A box or polygon, and then both a confidence and a track number."""
    TRACKED_OR_POLYGON = auto()
    """Its track number, 0 or 1, could be a last corner on the picture's edge."""


class RowSurvey:
    """Learns the forms of all of a dataset's rows through `add`, and can then `split` any of them.

    `values` are always a row's numbers after its class, of which there are at least four.
    """

    def __init__(self) -> None:
        self._forms: Counter[Form] = Counter()
        self._forms_by_file: dict[Path, Counter[Form]] = defaultdict(Counter)
        self._long_rows = 0
        self._rows_like_keypoints = 0

    def add(self, values: Sequence[float], file: Path) -> None:
        if (form := _form_of(values)) is not Form.BOX:
            self._forms[form] += 1
            self._forms_by_file[file][form] += 1
        if _is_long(values):
            self._long_rows += 1
            self._rows_like_keypoints += _looks_like_keypoints(values)

    def split(
        self, values: Sequence[float], last_field: str, file: Path, place: str
    ) -> tuple[Sequence[float], str]:
        """Returns a row's box or polygon, and in words what followed it, if anything did."""
        if _is_long(values) and 2 * self._rows_like_keypoints > self._long_rows:
            raise UserError(
                f"{place}: looks like a box with keypoints rather than a polygon. "
                "If it is, give their kpt_shape in a data.yaml."
            )
        form = _form_of(values)
        if form is Form.TRACKED_OR_POLYGON:
            form = self._tracked_or_polygon(values, last_field, file, place)
        if form is Form.TRACKED:
            return values[:-2], "the confidences and track numbers"
        if form in (Form.BOX, Form.POLYGON):
            return values, ""
        is_among_polygons = (
            self._forms_by_file[file][Form.POLYGON] > 0
            or self._forms[Form.POLYGON] >= self._forms[Form.ONE_SPARE] > 0
        )
        if _is_long(values) and is_among_polygons:
            raise UserError(
                f"{place}: a polygon needs a y for each x, and one is missing. Correct it."
            )
        odd_count = self._forms[Form.ONE_ODD_SPARE]
        is_widespread = odd_count > _MOST_ODD_ENDINGS * (odd_count + self._forms[Form.ONE_SPARE])
        if is_widespread or not (_is_confidence(values[-1]) or _is_track_number(values[-1])):
            position = "sixth" if len(values) == _BOX_VALUES + 1 else "last"
            raise UserError(
                f"{place}: the {position} number of these rows does not look like a confidence "
                "or a track number that follows a shape. It may be an angle, or the columns may "
                "be in another order. Export plain boxes, or the corners of turned ones."
            )
        is_confidence = _is_confidence(values[-1]) and not last_field.isdecimal()
        return values[:-1], "the confidences" if is_confidence else "the track numbers"

    def _tracked_or_polygon(
        self, values: Sequence[float], last_field: str, file: Path, place: str
    ) -> Form:
        if form := _prevailing(self._forms_by_file[file]):
            return form
        if not _could_be_predicted(values[:-2]):
            return Form.POLYGON
        if form := _prevailing(self._forms):
            return form
        # A tracker writes a fraction and then, for its first object, a bare 1. A polygon seldom
        # meets the picture's lower edge at its last corner alone.
        if last_field != "1" or values[-2].is_integer() or 1 in values[1:-2:2]:
            return Form.POLYGON
        has_polygons = bool(self._forms[Form.POLYGON])
        if not has_polygons and self._forms[Form.TRACKED_OR_POLYGON] >= _TOO_MANY_FOR_CHANCE:
            return Form.TRACKED
        raise UserError(
            f"{place}: could end in a confidence and the track number 1, or be a polygon. "
            "Delete the last two numbers if it is tracked, or write the last as 1.0 if not."
        )


def are_coordinates(values: Sequence[float]) -> bool:
    low, high = _COORDINATE_RANGE
    return low <= min(values) and max(values) <= high


def _prevailing(forms: Counter[Form]) -> Form | None:
    """Returns the form that the unambiguous rows suggest, or None if they suggest both or none."""
    has_predictions = bool(forms[Form.TRACKED] or forms[Form.ONE_SPARE])
    if has_predictions == bool(forms[Form.POLYGON]):
        return None
    return Form.TRACKED if has_predictions else Form.POLYGON


def _form_of(values: Sequence[float]) -> Form:
    if len(values) == _BOX_VALUES:
        return Form.BOX
    if len(values) % 2:
        shape, spare = values[:-1], values[-1]
        is_usual = _is_track_number(spare) or (_is_confidence(spare) and _could_be_predicted(shape))
        return Form.ONE_SPARE if is_usual else Form.ONE_ODD_SPARE
    first, second = values[-2:]
    if not (
        (_is_confidence(first) and _is_track_number(second))
        or (_is_track_number(first) and _is_confidence(second))
    ):
        return Form.POLYGON
    return Form.TRACKED_OR_POLYGON if are_coordinates([first, second]) else Form.TRACKED


def _is_confidence(value: float) -> bool:
    return 0 < value <= 1


def _is_track_number(value: float) -> bool:
    """Returns whether a value can be a track number, where -1 stands for no track."""
    return value.is_integer() and value >= -1


def _could_be_predicted(shape: Sequence[float]) -> bool:
    """Returns whether a box lies within the picture, as predicted boxes do."""
    if len(shape) > _BOX_VALUES:
        return True
    x, y, width, height = shape
    reach = max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2)
    return reach <= 0.5 + _PREDICTION_OVERHANG


def _is_long(values: Sequence[float]) -> bool:
    return len(values) > _BOX_VALUES + 2


def _looks_like_keypoints(values: Sequence[float]) -> bool:
    """Returns whether a long row is a box followed by keypoints, which lie inside that box.

    A polygon's corners may also lie in the box that its first two would spell. But then its second
    corner, which stands where the size would, does too.
    """
    x, y, width, height = box = values[:_BOX_VALUES]

    def is_inside(point_x: float, point_y: float) -> bool:
        across, down = abs(point_x - x), abs(point_y - y)
        return across <= _KEYPOINT_REACH * width and down <= _KEYPOINT_REACH * height

    may_be_box = _could_be_predicted(box) and not is_inside(width, height)
    for stride in (3, 2):  # with and without a visibility
        for spare_count in (0, 1, 2):
            rest = values[_BOX_VALUES : len(values) - spare_count]
            if len(rest) < 3 or len(rest) % stride:
                continue
            if stride == 3 and 2 in rest[2::3] and {*rest[2::3]} <= {0, 1, 2} and len(rest) > 3:
                return True  # 2 means visible, and is no coordinate
            if may_be_box:
                points = zip(rest[::stride], rest[1::stride], strict=True)
                marked = [point for point in points if any(point)]
                if marked and all(is_inside(*point) for point in marked):
                    return True
    return False
