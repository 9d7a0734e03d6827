"""Draws some columns of a table as a bar chart."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from app.export.colours import SERIES_COLOURS
from app.export.report.blocks import BarChart, Cell, Figure, Table
from app.export.report.sketch import QUIET, SHADE, Sketch

_WIDTH, _LEFT, _TOP, _RIGHT, _BOTTOM = 1700, 110, 25, 1680, 430
_TEXT_PX, _LEGEND_COLUMNS, _LEGEND_ROW_PX = 26, 4, 40
_MOST_LABELS, _WIDEST_BAR_PX = 11, 160


def bar_chart(
    description: str, table: Table, row_count: int, series: Mapping[int, str], *, stacked: bool
) -> BarChart:
    """The arguments are as in `BarChart`. Where a row has no figures, the chart is shaded."""
    rows = table.rows[:row_count]
    values = np.array([[_number(row[column]) for column in series] for row in rows])
    legend_top = _BOTTOM + 140
    legend_px = math.ceil(len(series) / _LEGEND_COLUMNS) * _LEGEND_ROW_PX
    sketch = Sketch(complex(_WIDTH, legend_top + legend_px))
    _draw_bars(sketch, values, [row[-1] for row in rows], stacked)
    room_px = (_RIGHT - _LEFT) / _LEGEND_COLUMNS
    for index, name in enumerate(series.values()):
        row, column = divmod(index, _LEGEND_COLUMNS)
        at = complex(_LEFT + column * room_px, legend_top + row * _LEGEND_ROW_PX)
        sketch.rectangle(at - 12j, 24 + 24j, _colour(index))
        sketch.write(at + 34, name, _TEXT_PX, anchor="lm", room_px=room_px - 44)
    return BarChart(sketch.jpeg(), description, table, row_count, series, stacked)


def _draw_bars(sketch: Sketch, values: np.ndarray, labels: Sequence[Cell], stacked: bool) -> None:
    known = np.nan_to_num(values)
    tops = known.cumsum(axis=1) if stacked else known
    slot_px = (_RIGHT - _LEFT) / len(values)
    for row in np.flatnonzero(np.isnan(values).all(axis=1)).tolist():
        sketch.rectangle(
            complex(_LEFT + row * slot_px, _TOP), complex(slot_px, _BOTTOM - _TOP), SHADE
        )
    px_per_unit = _draw_scale(sketch, tops.max())
    side_by_side = 1 if stacked else values.shape[1]
    bar_px = min(0.72 * slot_px / side_by_side, _WIDEST_BAR_PX)
    step = math.ceil(len(labels) / _MOST_LABELS)
    for row, label in enumerate(labels):
        middle = _LEFT + (row + 0.5) * slot_px
        for index in np.flatnonzero(known[row]).tolist():
            left = middle + bar_px * (index % side_by_side - side_by_side / 2)
            corner = complex(left, _BOTTOM - tops[row, index] * px_per_unit)
            sketch.rectangle(
                corner, complex(bar_px, known[row, index] * px_per_unit), _colour(index)
            )
        if row % step == 0:
            for line, words in enumerate(label.text.rsplit(maxsplit=2), 1):
                at = complex(middle, _BOTTOM + 31 * line - 4)
                sketch.write(at, words, _TEXT_PX - 3, QUIET, room_px=step * slot_px)
        if label.tone == "warning":  # which shows even where there is no room for the label
            sketch.rectangle(complex(middle - slot_px / 2, _BOTTOM + 2), slot_px + 7j, "#d98e00")


def _draw_scale(sketch: Sketch, highest: float) -> float:
    """Draws the grid at round numbers, and returns the pixels for each unit."""
    least_step = max(highest / 5, 1)
    power = 10 ** math.floor(math.log10(least_step))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= least_step)
    end = step * max(math.ceil(highest / step), 1)
    for value in range(0, end + 1, step):
        y = 1j * (_BOTTOM - value / end * (_BOTTOM - _TOP))
        sketch.line(np.array([_LEFT, _RIGHT]) + y, "#d3d8de", 2)
        sketch.write(_LEFT - 14 + y, str(value), _TEXT_PX, QUIET, anchor="rm")
    return (_BOTTOM - _TOP) / end


def _number(cell: Cell) -> float:
    return (
        cell.value if isinstance(cell, Figure) and isinstance(cell.value, float | int) else np.nan
    )


def _colour(index: int) -> str:
    return SERIES_COLOURS[index % len(SERIES_COLOURS)]
