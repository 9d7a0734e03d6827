"""Registers two pictures of the same ground that were taken on different days.

The light, the shadows and the vehicles have changed, so only part of the ground still matches, and
few features do. A rough guess, from features or from GPS, is therefore refined and judged by small
patches all over the overlap, each of which looks for itself in the other picture.
"""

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
_LEAST_SHARE, _CERTAIN_SHARE = 1 / 3, 1 / 2
_PERSPECTIVE_SPREAD = 0.15  # patches on less of the picture cannot say how the rest of it tilts
_SCALES = (0.25, 4.0)


class Match(NamedTuple):
    homography: np.ndarray
    """From the second picture's pixels to the first's."""
    patches: int
    """How many patches agree with it."""
    share: float
    """Their share of the patches in the overlap."""
    plain_share: float
    """The same, of the plainer half of the patches."""

    @property
    def is_convincing(self) -> bool:
        """Whether the plain ground agrees too. Two different car parks can have the same kerbs and
        markings, but not the same stains between them."""
        return self.patches >= _LEAST_PATCHES and min(self.share, self.plain_share) >= _LEAST_SHARE

    @property
    def is_certain(self) -> bool:
        """Whether it is so good that it needs no other match to confirm it."""
        return self.patches >= 2 * _LEAST_PATCHES and self.plain_share >= _CERTAIN_SHARE


class _Patches(NamedTuple):
    centres: np.ndarray
    found_at: np.ndarray
    """Where each is in the other picture, or NaN."""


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


def _refined(
    coarse: np.ndarray, fine: np.ndarray, warp: np.ndarray, scale: float, reach_px: int
) -> Match | None:
    """Refines a homography from one thumbnail to a coarser one: first from afar at half size, and
    then twice from nearby."""
    if scale < 1:
        fine = cv2.GaussianBlur(fine, (0, 0), 0.5 * np.sqrt(1 / scale**2 - 1))
    levelled = _levelled(coarse)
    for shrink, search_px in [(2, reach_px // 2)] + [(1, _FINE_SEARCH_PX)] * 2:
        warped = cv2.warpPerspective(fine, warp, coarse.shape[::-1], borderValue=(128,))
        centres = _centres(coarse, fine, warp)
        patches = _find_patches(levelled, _levelled(warped), centres, shrink, search_px)
        if (correction := _fit(patches, shrink, coarse.size)) is None:
            return None
        warp = correction @ warp
        misses_px = np.linalg.norm(project(correction, patches.found_at) - patches.centres, axis=1)
    agree = misses_px <= _TOLERANCE_PX
    contrasts = np.maximum(_contrasts(coarse, centres), _contrasts(warped, centres))
    plain_share = agree[contrasts <= np.median(contrasts)].mean()
    return Match(warp, int(agree.sum()), float(agree.mean()), float(plain_share))


def _contrasts(grey: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Returns the strength of the strongest edge in the patch around each centre."""
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    strongest = cv2.dilate(edges, np.ones((_PATCH_PX, _PATCH_PX), np.uint8))
    return strongest[centres[:, 1], centres[:, 0]]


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
    return _Patches(centres, centres + (shifts - search_px) * shrink)


def _fit(patches: _Patches, shrink: int, area_px: int) -> np.ndarray | None:
    """Returns the homography that takes most patches back to their centres. It is only a similarity
    unless they are many, and spread widely."""
    found = np.isfinite(patches.found_at[:, 0])
    target, source = (each[found].astype(np.float32) for each in patches)
    least, tolerance_px = _LEAST_PATCHES // shrink**2 + 1, _TOLERANCE_PX * shrink**2
    if len(source) < least:
        return None
    similarity, agree = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=2 * tolerance_px
    )
    agreeing = target[agree[:, 0] > 0]
    if len(agreeing) < least:
        return None
    spread = cv2.contourArea(cv2.convexHull(agreeing)) / area_px
    if len(agreeing) >= _LEAST_PATCHES and spread >= _PERSPECTIVE_SPREAD:
        homography, _ = cv2.findHomography(source, target, cv2.RANSAC, tolerance_px)
        if homography is not None:
            return homography
    return np.vstack([similarity, (0, 0, 1)])
