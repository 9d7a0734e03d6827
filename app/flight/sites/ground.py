"""Gathers what is known of the ground that one flight saw: its keyframes, and where they lie."""

import functools
import hashlib

import cv2
import numpy as np

from app.flight.review.review import Review
from app.geo.camera import normalized_points
from app.geo.map_adjustment import adjusted_to_links
from app.geo.projection import project_boxes, reach_m
from app.geo.views import mesh_px
from app.registration.feature_votes import Features
from app.registration.thumbnail import Thumbnail
from app.telemetry.wgs84 import LatLon, first_fix, offset_m
from detector.errors import UserError

_MESH = 5
_LEAST_POINTS = 8
_THUMBNAILS_KEPT = 64  # decoded, and their features, at about 700 kB for both


class FlightGround:
    """A flight's keyframes. Each is addressed by its id, which is its row in every array here."""

    def __init__(self, review: Review) -> None:
        if not (examination := review.examination):
            raise UserError(f"{review.flight.facts.name} has not been examined. Do that first.")
        timed = list(examination.keyframes())
        self.keyframes = [keyframe for _, keyframe in timed]
        self.times_s = np.array([time_s for time_s, _ in timed])
        self.sizes = np.array([keyframe.size for keyframe in self.keyframes]).reshape(-1, 2)
        self.has_stills = review.flight.has_stills
        self.jpeg = examination.keyframe_thumbnail
        self.thumbnail = functools.lru_cache(_THUMBNAILS_KEPT)(self._decode)
        self.features = functools.lru_cache(_THUMBNAILS_KEPT)(self._find_features)
        self.origin: LatLon | None = None
        """Its first position, or None if it has no telemetry."""
        self.told_to_map = np.full((len(self), 3, 3), np.nan)
        """Each keyframe's homography to metres east and north of `origin`, or NaN, as the telemetry
        tells it and as the map's picture shows it."""
        self.errors_m = np.full(len(self), np.nan)
        """How far from there each keyframe's ground may really be."""
        if len(self) and review.flight.geodata.sources:
            self._locate(review)
        self.to_map = self.told_to_map
        """The same, adjusted so that keyframes agree with each other where they overlap."""
        if self.is_located.any():
            self.to_map = adjusted_to_links(self.keyframes, self.told_to_map, self.errors_m)

    def __len__(self) -> int:
        return len(self.keyframes)

    @property
    def is_located(self) -> np.ndarray:
        """Marks the keyframes that the telemetry lays on the ground."""
        return np.isfinite(self.to_map[:, 2, 2])

    @property
    def stamp(self) -> str:
        """A hash that changes with the keyframes or their positions."""
        ends = [self.jpeg(0), self.jpeg(len(self) - 1)] if len(self) else []
        parts = (
            self.times_s.tobytes(),
            self.told_to_map.tobytes(),
            repr(self.origin).encode(),
            *ends,
        )
        return hashlib.sha256(b"".join(parts)).hexdigest()[:20]

    def _decode(self, keyframe_id: int) -> Thumbnail:
        return Thumbnail.from_jpeg(self.jpeg(keyframe_id), self.keyframes[keyframe_id].size)

    def _find_features(self, keyframe_id: int) -> Features:
        return Features(self.thumbnail(keyframe_id))

    def _locate(self, review: Review) -> None:
        poses, ground = review.positions.camera_poses.at(self.times_s), review.flight.geodata.ground
        self.origin = first_fix(poses)
        if not self.origin:
            return
        pixels = mesh_px(self.sizes, _MESH, _MESH).reshape(-1, 2)
        each, sizes = np.repeat(poses, _MESH**2), np.repeat(self.sizes, _MESH**2, axis=0)
        points_m = reach_m(each, normalized_points(each, sizes, pixels), ground)
        points_m += offset_m(*self.origin, each["lat"], each["lon"])
        errors_m = project_boxes(each, sizes, np.tile(pixels, 2), ground)["error_m"]
        for row in range(len(self)):
            own = np.arange(row * _MESH**2, (row + 1) * _MESH**2)
            own = own[np.isfinite(points_m[own]) & np.isfinite(errors_m[own])]
            if len(own) >= _LEAST_POINTS:
                self.told_to_map[row] = _homography(pixels[own], points_m[own])
                self.errors_m[row] = np.median(errors_m[own])


def _homography(pixels: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Fits a homography, with the sign that puts those pixels in front of the camera."""
    homography, _ = cv2.findHomography(pixels, np.column_stack([points_m.real, points_m.imag]))
    if homography is None:
        return np.full((3, 3), np.nan)
    return homography / (homography[2] @ (*pixels.mean(axis=0), 1))
