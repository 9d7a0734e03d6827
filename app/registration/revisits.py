"""Registers two pictures of the same ground that were taken on different days.

The light, the shadows and the vehicles have changed, so only part of the ground still matches, and
few features do. A rough guess, from features or from GPS, is therefore refined and judged by small
patches all over the overlap, each of which looks for itself in the other picture.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from app.registration.homography import magnification, project
from app.registration.thumbnail import Thumbnail

NEAR_PX, FAR_PX = 32, 96
"""How far off a guess from features or links, and one from GPS, may be, in thumbnail pixels."""
_PATCH_PX, _FINE_SEARCH_PX, _TOLERANCE_PX = 28, 10, 2.0
_CONTRAST_PX, _NOISE_LEVELS = 15, 2.0
_LEAST_CORRELATION = 0.25
_LEAST_PATCHES = 16
_LEAST_SHARE = 0.3
_PERSPECTIVE_SPREAD = 0.15  # patches on less of the picture cannot say how the rest of it tilts
_SCALES = (0.25, 4.0)
_FEATURE_TOLERANCE_PX, _LEAST_FEATURES = 8.0, 4


class Match(NamedTuple):
    homography: np.ndarray
    """From the second picture's pixels to the first's."""
    patches: int
    """How many patches agree with it."""
    share: float
    """Their share of the patches in the overlap."""

    @property
    def is_convincing(self) -> bool:
        """Whether more agrees than the markings that two different car parks have in common."""
        return self.patches >= _LEAST_PATCHES and self.share >= _LEAST_SHARE


class _Patches(NamedTuple):
    """The centres of the patches that were found, where they were found, and how many looked."""

    centres: np.ndarray
    found_at: np.ndarray
    tried: int


def recognise_ground(known: Thumbnail, other: Thumbnail) -> Match | None:
    """Returns the best match of two pictures at any heading. It may not be convincing."""
    matches = [refine_match(known, other, guess) for guess in _guesses(known, other)]
    return max(filter(None, matches), key=lambda match: match.patches, default=None)


def refine_match(
    known: Thumbnail, other: Thumbnail, guess: np.ndarray, reach_px: int = NEAR_PX
) -> Match | None:
    """Returns the match near a homography from `other` to `known`. It may not be convincing."""
    to_known, to_other = known.from_picture, other.from_picture
    warp = to_known @ guess @ np.linalg.inv(to_other)
    scale = float(magnification(warp, np.divide(other.grey.shape[::-1], 2)))
    if not _SCALES[0] < scale < _SCALES[1]:
        return None
    # They are compared in the coarser picture, since the other's finest detail is not in both.
    if scale > 1:
        match = _refined(other.grey, known.grey, np.linalg.inv(warp), 1 / scale, reach_px)
        match = match and match._replace(homography=np.linalg.inv(match.homography))
    else:
        match = _refined(known.grey, other.grey, warp, scale, reach_px)
    if not match:
        return None
    return match._replace(homography=np.linalg.inv(to_known) @ match.homography @ to_other)


def _guesses(known: Thumbnail, other: Thumbnail) -> Iterator[np.ndarray]:
    """Yields the similarity that most matched features follow, and the one that most of the rest
    follow, since rows of bays also match the wrong rows. Then it yields their homography."""
    pairs = np.hstack(known.matches(other)).astype(np.float32)
    for side in (slice(0, 2), slice(2, 4)):  # one point can hold several features
        pairs = pairs[np.unique(pairs[:, side], axis=0, return_index=True)[1]]
    tolerance_px = _FEATURE_TOLERANCE_PX / known.from_picture[0, 0]
    for _ in range(2):
        if len(pairs) < _LEAST_FEATURES:
            break
        similarity, agree = cv2.estimateAffinePartial2D(
            pairs[:, 2:].copy(), pairs[:, :2].copy(), ransacReprojThreshold=tolerance_px
        )
        if agree.sum() < _LEAST_FEATURES:
            break
        yield np.vstack([similarity, (0, 0, 1)])
        pairs = pairs[agree[:, 0] == 0]
    if (homography := known.search(other)) is not None:
        yield homography


def _refined(
    coarse: np.ndarray, fine: np.ndarray, warp: np.ndarray, scale: float, reach_px: int
) -> Match | None:
    """Refines a homography from one thumbnail to a coarser one: first from afar at half size, and
    then twice from nearby."""
    if scale < 1:
        fine = cv2.GaussianBlur(fine, (0, 0), 0.5 * np.sqrt(1 / scale**2 - 1))
    levelled, match = _levelled(coarse), None
    for shrink, search_px in ((2, reach_px // 2), (1, _FINE_SEARCH_PX), (1, _FINE_SEARCH_PX)):
        size = coarse.shape[::-1]
        warped = _levelled(cv2.warpPerspective(fine, warp, size, borderValue=(128,)))
        patches = _find_patches(levelled, warped, _centres(coarse, fine, warp), shrink, search_px)
        if not (fitted := _fit(patches, shrink, coarse.size)):
            return None
        warp = fitted[0] @ warp
        match = Match(warp, fitted[1], fitted[1] / patches.tried)
    return match


def _levelled(grey: np.ndarray) -> np.ndarray:
    """Gives every part of a thumbnail the same contrast, so that the edge of a shadow or of a car
    weighs no more than the stains on the ground beside it."""
    detail = grey.astype(np.float32) - 128
    detail -= cv2.blur(detail, (_CONTRAST_PX // 2,) * 2)
    return detail / (cv2.blur(np.abs(detail), (_CONTRAST_PX,) * 2) + _NOISE_LEVELS)


def _centres(coarse: np.ndarray, fine: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Returns a grid of points of the coarser thumbnail, around which both show a whole patch."""
    rows, columns = (np.arange(_PATCH_PX, side - _PATCH_PX + 1, _PATCH_PX) for side in coarse.shape)
    centres = np.dstack(np.meshgrid(columns, rows)).reshape(-1, 2)
    corners = centres[:, None] + _PATCH_PX / 2 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    seen = project(np.linalg.inv(warp), corners)
    return centres[((seen >= 0) & (seen <= fine.shape[::-1])).all(axis=(1, 2))]


def _find_patches(
    first: np.ndarray, second: np.ndarray, centres: np.ndarray, shrink: int, search_px: int
) -> _Patches:
    """Looks for the patch of `first` around each centre in `second`, both shrunk by a factor."""
    if shrink > 1:
        first, second = (
            cv2.resize(each, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            for each in (first, second)
        )
        centres = centres[centres.sum(axis=1) // _PATCH_PX % shrink == 0]
    second, half = np.pad(second, search_px), _PATCH_PX // 2
    shifts = np.full((len(centres), 2), np.nan)
    for row, (x, y) in enumerate((centres // shrink - half).tolist()):
        patch = first[y : y + _PATCH_PX, x : x + _PATCH_PX]
        side_px = _PATCH_PX + 2 * search_px
        around = second[y : y + side_px, x : x + side_px]
        correlations = cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED)
        _, best, _, peak = cv2.minMaxLoc(correlations)
        if best >= _LEAST_CORRELATION and patch.any():
            shifts[row] = peak
    found = np.isfinite(shifts[:, 0])
    found_at = centres[found] + (shifts[found] - search_px) * shrink
    return _Patches(centres[found].astype(np.float32), found_at.astype(np.float32), len(centres))


def _fit(patches: _Patches, shrink: int, area_px: int) -> tuple[np.ndarray, int] | None:
    """Returns the homography that takes most patches back to their centres, and their number. It
    is only a similarity unless they are many, and spread widely."""
    source, target = patches.found_at, patches.centres
    least, tolerance_px = _LEAST_PATCHES // shrink**2 + 1, _TOLERANCE_PX * shrink**2 / 1.5
    if len(source) < least:
        return None
    similarity, agree = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=3 * tolerance_px
    )
    agreeing = target[agree[:, 0] > 0]
    if len(agreeing) < least:
        return None
    homography = np.vstack([similarity, (0, 0, 1)])
    spread = cv2.contourArea(cv2.convexHull(agreeing)) / area_px
    if len(agreeing) >= _LEAST_PATCHES and spread >= _PERSPECTIVE_SPREAD:
        fitted, _ = cv2.findHomography(source, target, cv2.RANSAC, 1.5 * tolerance_px)
        homography = homography if fitted is None else fitted
    misses_px = np.linalg.norm(project(homography, source) - target, axis=1)
    return homography, int((misses_px <= _TOLERANCE_PX * shrink).sum())
