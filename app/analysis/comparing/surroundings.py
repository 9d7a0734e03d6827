"""Finds the ground around an object in another frame, near where a rough homography puts it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from app.analysis.comparing.patches import Pyramid, logarithm, square_around
from app.registration.homography import centres, project, sides, translation

_SIDE_PX = 96
_FRAME_SHARE, _LEAST_LENGTHS = 0.25, 4  # a few bays all look alike, but that much ground does not
_DETOUR_PENALTY = 0.4  # of the correlation at full reach, so that the nearer of two twins wins
_FINE_PX, _COARSE_PX, _CONTRAST_PX = 0.7, 2.5, 9
_NOISE = 0.006
_SURE = 0.35
_PLAIN_DETAIL, _LEAST_CLEAR_SHARE = 0.3, 0.15


class Reach(NamedTuple):
    """How far to search, and the correlation from which the ground is recognised within that."""

    px: int
    least_correlation: float


NEAR, FAR, SAME_LIGHT = Reach(12, 0.18), Reach(44, 0.28), Reach(12, 0.45)


@dataclass(frozen=True)
class Surroundings:
    grey: np.ndarray
    valid: np.ndarray
    to_frame: np.ndarray
    boxes: np.ndarray
    """Those of all the objects in the frame."""

    @classmethod
    def of(cls, frame: Pyramid, xyxy: np.ndarray, boxes: np.ndarray) -> "Surroundings":
        span_px = max(_FRAME_SHARE * max(frame.size), _LEAST_LENGTHS * sides(xyxy).max())
        to_frame = square_around(centres(xyxy), complex(span_px / _SIDE_PX), _SIDE_PX)
        return cls._cut(frame, to_frame, _SIDE_PX, boxes)

    @classmethod
    def _cut(
        cls, frame: Pyramid, to_frame: np.ndarray, side_px: int, boxes: np.ndarray
    ) -> "Surroundings":
        pixels, valid = frame.cut(to_frame, side_px)
        return cls(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), valid, to_frame, boxes)

    def find_in(
        self, frame: Pyramid, boxes: np.ndarray, rough: np.ndarray, reaches: Sequence[Reach]
    ) -> tuple[np.ndarray, bool]:
        """Returns a homography to a frame that is right at the object, and whether the ground was
        recognised there. It tries each reach in turn."""
        is_plain = False
        for reach_px, least_correlation in reaches:
            to_other = rough @ self.to_frame @ translation(np.full(2, -reach_px))
            other = self._cut(frame, to_other, _SIDE_PX + 2 * reach_px, boxes)
            correlation, shift, is_plain = self._match(other, max(least_correlation, _SURE))
            if correlation >= least_correlation:
                moved = self.to_frame @ translation(shift) @ np.linalg.inv(self.to_frame)
                return rough @ moved, True
        # Plain ground cannot be recognised, but neither can it hide anything.
        return rough, is_plain and reaches[0] != FAR

    def _match(self, other: "Surroundings", enough: float) -> tuple[float, np.ndarray, bool]:
        """Returns the best correlation, its shift, and whether the ground is plain in both."""
        details = self._detail(), other._detail()
        best = _best_shift(details, (self.valid, other.valid))
        if best[0] >= enough:
            return *best, False
        # When a full car park has emptied, only the ground between the vehicles still matches.
        clear = self._clear_ground(), other._clear_ground()
        if min(each.mean() for each in clear) < _LEAST_CLEAR_SHARE:
            return *best, False
        best = max(best, _best_shift(details, clear), key=lambda found: found[0])
        pairs = zip(details, clear, strict=True)
        return *best, all(detail[mask].std() < _PLAIN_DETAIL for detail, mask in pairs)

    def _detail(self) -> np.ndarray:
        """Gives every part the same contrast, so that a shadow's edge weighs little."""
        values = logarithm(self.grey)
        fine, coarse = (cv2.GaussianBlur(values, (0, 0), each) for each in (_FINE_PX, _COARSE_PX))
        return (fine - coarse) / (cv2.blur(np.abs(fine - coarse), (_CONTRAST_PX,) * 2) + _NOISE)

    def _clear_ground(self) -> np.ndarray:
        """Marks the pixels that lie in the frame, and on none of its objects."""
        corners = self.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
        corners = project(np.linalg.inv(self.to_frame), corners)
        is_near = (np.abs(corners - len(self.grey) / 2) < 2 * len(self.grey)).all(axis=(1, 2))
        clear = self.valid.astype(np.uint8)
        for outline in corners[is_near].round().astype(np.int32):
            cv2.fillConvexPoly(clear, outline, (0,))
        return cv2.erode(clear, np.ones((3, 3), np.uint8)) > 0


def _best_shift(
    details: tuple[np.ndarray, np.ndarray], masks: tuple[np.ndarray, np.ndarray]
) -> tuple[float, np.ndarray]:
    """Slides the first patch over the larger second. Returns the correlation at the best place,
    over the pixels that both masks mark, and the way to there from the middle."""
    own_mask, other_mask = (each.astype(np.float32) for each in masks)
    own, other = details[0] * own_mask, details[1] * other_mask
    products = cv2.matchTemplate(other, own, cv2.TM_CCORR)
    own_energy = cv2.matchTemplate(other_mask, own**2, cv2.TM_CCORR)
    other_energy = cv2.matchTemplate(other**2, own_mask, cv2.TM_CCORR)
    # A few pixels can agree by chance, so a small overlap is made to count for less.
    correlations = products / (np.sqrt(np.abs(own_energy * other_energy)) + 0.03 * own.size)
    detours = np.linspace(-1, 1, len(correlations)) ** 2
    merits = correlations * (1 - _DETOUR_PENALTY * np.minimum(detours + detours[:, None], 1))
    y, x = np.unravel_index(merits.argmax(), merits.shape)
    peak = np.array([x + _vertex(correlations[y], x), y + _vertex(correlations[:, x], y)])
    return float(correlations[y, x]), peak - len(correlations) // 2


def _vertex(values: np.ndarray, index: np.intp) -> float:
    """Returns how far from an index the peak lies, by a parabola. One pixel of a patch can be half
    of a person."""
    if not 0 < index < len(values) - 1:
        return 0.0
    before, at, after = values[index - 1 : index + 2]
    return float(np.clip((after - before) / max(4 * at - 2 * (before + after), 1e-6), -0.5, 0.5))
