"""Works out which ground of each still needs a close search, so that overlaps are not paid twice.

Ground is finished once it has had three close looks, one of them lately. A look counts only where
both stills show the same. So woods, water and falsely linked stills are never finished.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from app.registration.homography import magnification, project, sides, within
from app.registration.keyframe_graph import Keyframe
from app.registration.thumbnail import Thumbnail
from detector.boxes import areas

_LOOKS = 3
_FRESH_S, _FRESH_STILLS = 20.0, 8  # a walker takes longer to cross a picture
_COLUMNS, _ROWS, _BANDS = 12, 8, 4
_CELLS = (np.mgrid[:_ROWS, :_COLUMNS][::-1].reshape(2, -1).T + 0.5) / (_COLUMNS, _ROWS)
_LEAST_CLOSENESS = 0.7  # of a look that counts, as a share of this still's
_SAME_GROUND_CORRELATION = 0.4
_THUMBNAILS_KEPT = 32


class _Looked(NamedTuple):
    time_s: float
    number: int
    size: tuple[int, int]
    jpeg: bytes
    scale: float
    windows: np.ndarray


class Coverage:
    """Remembers which ground was searched. It takes a survey's stills in order."""

    def __init__(self) -> None:
        self._looked: dict[int, _Looked] = {}
        self._thumbnail = lru_cache(_THUMBNAILS_KEPT)(Thumbnail.from_jpeg)

    def windows(
        self,
        time_s: float,
        keyframe: Keyframe,
        jpeg: bytes,
        scale: float,
        overlapping: Mapping[int, np.ndarray],
    ) -> np.ndarray:
        """Returns the boxes of a still to search at that scale. `overlapping` holds the homography
        to it from each earlier still that shares ground with it."""
        still = _Looked(time_s, len(self._looked), keyframe.size, jpeg, scale, np.zeros((0, 4)))
        windows = _windows_over(self._unfinished_cells(still, overlapping), still.size)
        self._looked[keyframe.id] = still._replace(windows=windows)
        return windows

    def _unfinished_cells(
        self, still: _Looked, overlapping: Mapping[int, np.ndarray]
    ) -> np.ndarray:
        """Marks the cells that have had too few close looks, or none lately."""
        points, looks = _CELLS * still.size, []
        for other_id, from_other in sorted(overlapping.items(), reverse=True):
            other, to_other = self._looked[other_id], np.linalg.inv(from_other)
            closeness = magnification(to_other, points) * other.scale / still.scale
            is_look = _inside(other.windows, project(to_other, points))
            looks.append((other, to_other, is_look & (closeness >= _LEAST_CLOSENESS)))
        counts, left = np.zeros(len(points), int), sum(each[2].astype(int) for each in looks)
        own = self._thumbnail(still.jpeg, still.size)
        for other, to_other, is_look in looks:  # the newest first
            is_fresh = still.time_s - other.time_s <= _FRESH_S
            is_fresh &= still.number - other.number <= _FRESH_STILLS
            matters = (counts < _LOOKS) & (counts + left >= _LOOKS) & (is_fresh | (counts > 0))
            for cell in np.flatnonzero(is_look & matters):
                thumbnail = self._thumbnail(other.jpeg, other.size)
                _, correlation = own.find_patch(points[cell], thumbnail, to_other)
                counts[cell] += correlation >= _SAME_GROUND_CORRELATION
            left -= is_look
        return (counts < _LOOKS).reshape(_ROWS, _COLUMNS)


def _inside(windows: np.ndarray, points: np.ndarray) -> np.ndarray:
    offsets = points[:, None] - windows[:, :2]
    return np.asarray(within(offsets, sides(windows)).any(axis=1))


def _windows_over(cells: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Returns a few boxes that hold the marked cells, in rows or in columns."""
    options = _rectangles(cells), _rectangles(cells.T)[:, [1, 0, 3, 2]]
    in_cells = min(options, key=lambda boxes: areas(boxes + np.array([0, 0, 1, 1]) / 2).sum())
    return in_cells * [*size, *size] // [_COLUMNS, _ROWS, _COLUMNS, _ROWS]


def _rectangles(cells: np.ndarray) -> np.ndarray:
    """Covers the marked cells of each band of rows, and joins those that continue each other."""
    band_rows, finished = len(cells) // _BANDS, []
    growing: dict[tuple[int, int], list[int]] = {}
    for top in range(0, len(cells), band_rows):
        band, before, growing = cells[top : top + band_rows], growing, {}
        edges = np.flatnonzero(np.diff(band.any(axis=0), prepend=False, append=False))
        for left, right in edges.reshape(-1, 2).tolist():
            rows = top + np.flatnonzero(band[:, left:right].any(axis=1))
            if (left, right) not in before or before[left, right][3] != rows[0]:
                before[left, right] = [left, rows[0], right, 0]
                finished.append(before[left, right])
            growing[left, right] = before[left, right]
            growing[left, right][3] = rows[-1] + 1
    return np.array(finished, int).reshape(-1, 4)
