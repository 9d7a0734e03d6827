"""Registers one picture against another, through small grey thumbnails of both."""

from functools import cached_property

import cv2
import numpy as np

from app.registration.homography import magnification, project, translation, within

_SIDE_PX = 640
_SHADING_PX = 25
_CORNERS = 220
_FEATURES = 600
_LEAST_CONTRAST = 0.006  # low, or on grass and asphalt every feature would be a car
_LEAST_POINTS = 16
_LEAST_SPREAD = 0.02  # of the picture; less is one object, such as a boat, and not the ground
_PERSPECTIVE_SPREAD = 0.15  # points closer together cannot say how the rest of the picture tilts
_SCALES = (0.3, 3.3)
_CLEAR_RATIO = 0.82  # the most that a match's distance may be of the next best one's
_RELIEF_PX = 10.0  # loose, since trees and roofs are not flat
# By chance, unrelated pictures agree on a homography in five points, and on a similarity in three.
_LEAST_RELIEF_POINTS, _LEAST_SIMILARITY_POINTS = 14, 8
_MOST_CONTRADICTION, _DETAIL_RATIO = 0.07, 1.5  # exposure and blur change the detail that much
_NEARBY = np.ones((15, 15), np.uint8)
_PATCH_PX, _SEARCH_PX = 56, 44
_DETOURS = np.linspace(-1, 1, 2 * _SEARCH_PX + 1, dtype=np.float32) ** 2
_DETOUR_PENALTIES = 0.12 * (_DETOURS + _DETOURS[:, None])  # so that the nearer of two twins wins
_FAINTEST_PATCH, _PLAIN_PATCH = 1.0, 3.5  # standard deviations of grey levels


class Thumbnail:
    """Homographies that go in and out are in the pixels of the full pictures."""

    def __init__(self, grey: np.ndarray, size: tuple[int, int]) -> None:
        self.grey, self.size = grey, size
        x, y = np.divide(grey.shape[::-1], size)
        self.from_picture = np.array([[x, 0, -0.5], [0, y, -0.5], [0, 0, 1]])

    @classmethod
    def of(cls, grey: np.ndarray, size: tuple[int, int]) -> "Thumbnail":
        """Shrinks and high-pass filters a picture, so that exposure and clouds matter little."""
        small = np.maximum(np.multiply(size, _SIDE_PX / max(size)).round(), 32).astype(int)
        grey = cv2.resize(grey, small.tolist(), interpolation=cv2.INTER_AREA)
        return cls(cv2.addWeighted(grey, 1, cv2.blur(grey, (_SHADING_PX,) * 2), -1, 128), size)

    @classmethod
    def from_jpeg(cls, jpeg: bytes, size: tuple[int, int]) -> "Thumbnail":
        grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        return cls(np.asarray(grey), size)

    def to_jpeg(self) -> bytes:
        return cv2.imencode(".jpg", self.grey, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()

    @property
    def is_blank(self) -> bool:
        points = self.features[0]
        return len(points) < 2 * _LEAST_POINTS or self._spread(points) < _LEAST_SPREAD

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray]:
        """The SIFT keypoints and their descriptors."""
        half = cv2.resize(self.grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        sift = cv2.SIFT.create(_FEATURES, contrastThreshold=_LEAST_CONTRAST)
        keys, descriptors = sift.detectAndCompute(half, None)  # it doubles the picture itself
        points = np.array([key.pt for key in keys], np.float32).reshape(-1, 2) * 2
        return points, np.array(descriptors if keys else [], np.uint8).reshape(-1, 128)

    @cached_property
    def _corners(self) -> np.ndarray:
        corners = cv2.goodFeaturesToTrack(self.grey, _CORNERS, 0.004, 20, blockSize=5)
        return np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)

    def search(self, other: "Thumbnail") -> np.ndarray | None:
        """Returns a rough homography from `other` to this, at any heading. It may be false."""
        points, other_points = self._matched_features(other)
        fitted = self._fit(other_points, points, 4.0, 10)
        return None if fitted is None else self._in_pictures(fitted[0], other)

    def search_over_relief(self, other: "Thumbnail") -> tuple[np.ndarray, float] | None:
        """Returns a rough homography from `other` to this, for pictures that were taken so far
        apart that none fits all of both. It also says what share of the matches agree with it."""
        pairs = np.hstack(self._matched_features(other))
        # One point can hold several features, and attract several matches.
        for side in (slice(0, 2), slice(2, 4)):
            pairs = pairs[np.unique(pairs[:, side], axis=0, return_index=True)[1]]
        target, source = pairs[:, :2].copy(), pairs[:, 2:].copy()
        fitted = self._fit(source, target, _RELIEF_PX, _LEAST_RELIEF_POINTS)
        fitted = fitted or self._fit_similarity(source, target)
        if not fitted or self._contradiction(other, fitted[0]) > _MOST_CONTRADICTION:
            return None
        homography = self._in_pictures(fitted[0], other)
        return None if homography is None else (homography, fitted[1] / len(pairs))

    def _fit_similarity(
        self, source: np.ndarray, target: np.ndarray
    ) -> tuple[np.ndarray, int] | None:
        if len(source) < _LEAST_SIMILARITY_POINTS:
            return None
        rigid, agree = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=_RELIEF_PX)
        agreeing = target[agree[:, 0] > 0]
        if len(agreeing) < _LEAST_SIMILARITY_POINTS or self._spread(agreeing) < _LEAST_SPREAD:
            return None
        return np.vstack([rigid, (0, 0, 1)]), len(agreeing)

    def _contradiction(self, other: "Thumbnail", warp: np.ndarray) -> float:
        """Returns the share of the detail in two pictures that lies on plain ground in the other.

        Rows of cars match wrong rows, but then other things appear from nowhere. Trees that are
        seen from two sides do not match, but are detail in both.
        """
        own, size = self._detail, self.grey.shape[::-1]
        theirs = cv2.warpPerspective(other._detail, warp, size, borderValue=(-1,))
        shared = cv2.erode(theirs, _NEARBY) >= 0
        excess = sum(
            (one - _DETAIL_RATIO * cv2.dilate(another, _NEARBY))[shared].clip(min=0).sum()
            for one, another in ((own, theirs), (theirs, own))
        )
        return float(excess / max((own + theirs)[shared].sum(), 1))

    @property
    def _detail(self) -> np.ndarray:
        return cv2.blur(np.abs(self.grey.astype(np.float32) - 128), (13, 13))

    def find_patch(
        self, point: np.ndarray, other: "Thumbnail", guess: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Looks in `other` for the ground around a point, near where the homography `guess` puts
        it. Returns a homography to `other` that is right at that point, and the correlation."""
        corner, patch = self._patch_around(point)
        if patch.std() < _FAINTEST_PATCH:
            return guess, 0.0
        to_other = other.from_picture @ guess @ np.linalg.inv(self.from_picture)
        around = _cut_out(
            other.grey, to_other @ translation(corner - _SEARCH_PX), _PATCH_PX + 2 * _SEARCH_PX
        )
        correlations = cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED)
        *_, (x, y) = cv2.minMaxLoc(correlations - _DETOUR_PENALTIES)
        shift = np.subtract((x, y), _SEARCH_PX) / self.from_picture.diagonal()[:2]
        return guess @ translation(shift), float(correlations[y, x])

    def is_plain_at(self, point: np.ndarray) -> bool:
        """Returns whether there is nothing to see around a point, as on snow or calm water."""
        return bool(self._patch_around(point)[1].std() < _PLAIN_PATCH)

    def _patch_around(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        corner = project(self.from_picture, point).round() - _PATCH_PX // 2
        return corner, _cut_out(self.grey, translation(corner), _PATCH_PX)

    def matches(self, other: "Thumbnail") -> tuple[np.ndarray, np.ndarray]:
        """Returns points of this picture and their matches in the other. Many may be false."""
        points, other_points = self._matched_features(other)
        return (
            project(np.linalg.inv(self.from_picture), points),
            project(np.linalg.inv(other.from_picture), other_points),
        )

    def _matched_features(self, other: "Thumbnail") -> tuple[np.ndarray, np.ndarray]:
        (points, descriptors), (other_points, other_descriptors) = self.features, other.features
        if min(len(points), len(other_points)) < _LEAST_POINTS:
            return points[:0], other_points[:0]
        # Sums of products of bytes are exact in float32, so no order of adding changes a match.
        own, others = descriptors.astype(np.float32), other_descriptors.astype(np.float32)
        squared = (others**2).sum(axis=1)[:, None] + (own**2).sum(axis=1) - 2 * (others @ own.T)
        best, second = np.partition(squared, 1, axis=1)[:, :2].T
        is_clear = best < _CLEAR_RATIO**2 * second
        return points[squared.argmin(axis=1)[is_clear]], other_points[is_clear]

    def align(self, other: "Thumbnail", guess: np.ndarray) -> tuple[np.ndarray, float] | None:
        """Refines a homography from `other` to this, and says what share of the corners that
        both should show agree with it."""
        warp = self.from_picture @ guess @ np.linalg.inv(other.from_picture)
        seen = project(np.linalg.pinv(warp), self._corners)
        corners = self._corners[within(seen, other.grey.shape[::-1], margin=6)]
        if len(corners) < _LEAST_POINTS:
            return None
        warped = cv2.warpPerspective(other.grey, warp, self.grey.shape[::-1], borderValue=(128,))
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            self.grey, warped, corners, corners.copy(), winSize=(13, 13), maxLevel=2
        )
        found = (found[:, 0] == 1) & (_correlation(self.grey, corners, warped, moved) > 0.6)
        fitted = self._fit(moved[found], corners[found], 1.2, _LEAST_POINTS)
        if fitted is None:
            return None
        pose = self._in_pictures(fitted[0] @ warp, other)
        return None if pose is None else (pose, fitted[1] / len(corners))

    def _fit(
        self, source: np.ndarray, target: np.ndarray, tolerance_px: float, least: int
    ) -> tuple[np.ndarray, int] | None:
        """Returns the homography that most pairs of points follow, and its number of inliers."""
        if len(source) < least:
            return None
        matrix, agree = cv2.findHomography(source, target, cv2.RANSAC, tolerance_px)
        if matrix is None or agree.sum() < least:
            return None
        source, target = source[agree[:, 0] > 0], target[agree[:, 0] > 0]
        spread = self._spread(target)
        if spread < _PERSPECTIVE_SPREAD:
            rigid, _ = cv2.estimateAffinePartial2D(source, target, method=cv2.LMEDS)
            if rigid is None or spread < _LEAST_SPREAD:
                return None
            matrix = np.vstack([rigid, (0, 0, 1)])
        return matrix, len(source)

    def _spread(self, points: np.ndarray) -> float:
        return cv2.contourArea(cv2.convexHull(points)) / self.grey.size

    def _in_pictures(self, warp: np.ndarray, other: "Thumbnail") -> np.ndarray | None:
        """Converts a warp to full-size pixels. Returns None if it is mirrored or out of scale."""
        middle = np.divide(other.grey.shape[::-1], 2)
        depth = warp[2] @ (*middle, 1)
        if np.linalg.det(warp) * depth <= 0:
            return None
        if not _SCALES[0] < magnification(warp, middle) < _SCALES[1]:
            return None
        return np.linalg.inv(self.from_picture) @ (warp / depth) @ other.from_picture


def _cut_out(grey: np.ndarray, to_grey: np.ndarray, side_px: int) -> np.ndarray:
    """Returns the square that a homography maps into a thumbnail, with plain grey beyond that."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(grey, to_grey, (side_px, side_px), flags=flags, borderValue=(128,))


def _correlation(a: np.ndarray, in_a: np.ndarray, b: np.ndarray, in_b: np.ndarray) -> np.ndarray:
    """Returns the normalised correlation of the patches around each pair of points."""
    offsets = np.mgrid[-6:7:2, -6:7:2].reshape(2, -1).T.astype(np.float32)

    def patches(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
        samples = points[:, None] + offsets
        values = cv2.remap(grey, samples[..., 0], samples[..., 1], cv2.INTER_LINEAR).astype(float)
        values -= values.mean(axis=1, keepdims=True)
        return values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-6)

    return (patches(a, in_a) * patches(b, in_b)).sum(axis=1)
