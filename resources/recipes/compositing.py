"""Puts sprites and their shadows on the ground, and works out which vehicles can still be seen."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from painting import SUBPIXEL_BITS, Sprite, View

from detector.boxes import EVERY_CLASS, Labels, clipped
from detector.images import Picture

_LEAST_SEEN_TO_LABEL, _LEAST_SEEN_TO_IGNORE = 0.4, 0.1
_OPAQUE = 200


@dataclass(frozen=True)
class _Placed:
    sprite: Sprite
    at: np.ndarray
    vehicle: int
    """Its number among the scene's vehicles, from 1, or 0 if it is something else."""


class Composite:
    """A square scene. Things are collected first, since each shadow lies under all of them."""

    def __init__(self, ground: Picture, view: View, rng: Generator) -> None:
        self._pixels, self._view, self._rng, self._side = ground, view, rng, len(ground)
        self._taken, self._high_shade = np.zeros((2, self._side, self._side), np.uint8)
        self._vehicle_at = np.zeros((self._side, self._side), np.uint16)
        self._low: list[_Placed] = []
        self._high: list[_Placed] = []
        self._vehicles: list[tuple[list[float], int]] = []
        self._areas: list[float] = []

    def add_photographed(self, outline: np.ndarray, class_id: int) -> None:
        """Notes a vehicle that is already in the ground's picture."""
        self._vehicles.append(([*outline.min(axis=0), *outline.max(axis=0)], class_id))
        self._areas.append(cv2.contourArea(outline.astype(np.float32)))
        _fill(self._vehicle_at, outline, len(self._vehicles))
        _fill(self._taken, outline, 255)

    def reserve(self, mask: np.ndarray) -> None:
        """Keeps whatever is added later off this part of the ground."""
        self._taken |= mask

    def add(
        self, sprite: Sprite, at: np.ndarray, class_id: int | None = None, *, tall: bool = False
    ) -> None:
        """Stands a sprite at a pixel, unless that ground is taken. What is tall shades the rest."""
        at = at.round().astype(int)
        footprint = sprite.footprint + at
        if not self._is_free(footprint):
            return
        _fill(self._taken, footprint, 255)
        if class_id is not None:
            self._vehicles.append(((sprite.box + np.tile(at, 2)).tolist(), class_id))
            self._areas.append(int(np.count_nonzero(sprite.solid)))
        placed = _Placed(sprite, at, 0 if class_id is None else len(self._vehicles))
        (self._high if tall else self._low).append(placed)
        if tall:
            _fill(self._high_shade, sprite.shadow + at, 255)

    def add_crown(self, rgba: np.ndarray, at: np.ndarray, height_m: float) -> None:
        """Adds a tree, which may hang over anything."""
        corner, nowhere = at - len(rgba) / 2, np.zeros((0, 2))
        sprite = Sprite(
            rgba, (self._view.projection[:, 2] * height_m).astype(int), nowhere, nowhere
        )
        self._high.append(_Placed(sprite, corner.astype(int), 0))
        shadow_corner = corner + self._view.shadow_projection[:, 2] * height_m
        there, here = self._overlap(rgba, shadow_corner.astype(int))
        self._high_shade[there] = np.maximum(self._high_shade[there], rgba[here][..., 3])

    def finish(self) -> tuple[Picture, Labels, Labels]:
        """Returns the picture, its labels, and the regions of vehicles that barely show."""
        view, rng = self._view, self._rng
        cast: np.ndarray
        beneath: np.ndarray
        cast, beneath = np.zeros((2, self._side, self._side), np.uint8)
        for each in self._low:
            _fill(cast, each.sprite.shadow + each.at, 255)
            _fill(beneath, each.sprite.footprint + each.at, 255)
        softness = 3 if view.sunshine > 0.2 else int(view.px_per_m) | 1
        high = cv2.blur(self._high_shade, (softness + 2, softness + 2))
        cast = cv2.subtract(cv2.blur(cast, (softness, softness)), high)
        beneath = cv2.blur(beneath, (int(view.px_per_m * rng.uniform(0.4, 1)) | 1,) * 2)
        self._darken(
            cv2.addWeighted(
                cast, view.sunshine, beneath, rng.uniform(0.4, 0.9) * (1 - view.sunshine), 0
            )
        )
        self._paste(self._low)
        self._darken(cv2.convertScaleAbs(high, alpha=view.sunshine))
        self._paste(self._high)

        counts = np.bincount(self._vehicle_at.ravel(), minlength=len(self._areas) + 1)[1:]
        seen = counts / np.maximum(self._areas, 1)
        whole = Labels.of(self._vehicles)
        boxes = clipped(whole.xyxy, (0, 0, self._side, self._side))
        is_clear = seen >= _LEAST_SEEN_TO_LABEL
        faint = boxes[~is_clear & (seen >= _LEAST_SEEN_TO_IGNORE)]
        labels = Labels(boxes, whole.class_ids)[is_clear]
        return self._pixels, labels, Labels(faint, np.full(len(faint), EVERY_CLASS))

    def _is_free(self, footprint: np.ndarray) -> bool:
        left, top, width, height = cv2.boundingRect(footprint.astype(np.float32))
        mask = np.zeros((height, width), np.uint8)
        _fill(mask, footprint - (left, top), 255)
        there, here = self._overlap(mask, np.array([left, top]))
        return bool(np.count_nonzero(self._taken[there] & mask[here]) <= 0.02 * mask.size)

    def _darken(self, shade: np.ndarray) -> None:
        """Shade takes least from blue, since the sky still lights it."""
        light = cv2.merge(
            [cv2.convertScaleAbs(shade, alpha=-tint, beta=255) for tint in (1, 0.96, 0.87)]
        )
        self._pixels = np.asarray(cv2.multiply(self._pixels, light, scale=1 / 255), np.uint8)

    def _paste(self, things: list[_Placed]) -> None:
        nearer = -self._view.projection[:, 2]
        for each in sorted(things, key=lambda each: float(each.at @ nearer)):
            there, here = self._overlap(each.sprite.rgba, each.at + each.sprite.corner)
            if (rgba := each.sprite.rgba[here]).size:
                alpha = cv2.extractChannel(rgba, 3)
                behind = cv2.multiply(
                    self._pixels[there], cv2.merge([255 - alpha] * 3), scale=1 / 255
                )
                self._pixels[there] = cv2.add(behind, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))
                hides = each.sprite.solid[here] if each.vehicle else alpha > _OPAQUE
                self._vehicle_at[there][hides] = each.vehicle

    def _overlap(
        self, patch: np.ndarray, corner: np.ndarray
    ) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """Returns the part of the scene that a patch covers, and that part of the patch."""
        there, here = [], []
        for start, size in zip(corner.tolist()[::-1], patch.shape, strict=False):
            first = max(start, 0)
            last = max(min(start + size, self._side), first)
            there.append(slice(first, last))
            here.append(slice(first - start, last - start))
        return tuple(there), tuple(here)


def _fill(layer: np.ndarray, outline: np.ndarray, value: int) -> None:
    corners = ((outline - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillConvexPoly(layer, corners, (value,), cv2.LINE_8, SUBPIXEL_BITS)
