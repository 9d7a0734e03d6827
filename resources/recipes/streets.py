"""Draws roads, junctions and car parks on real ground, and says where vehicles go."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from meshes import Span, turning
from numpy.random import Generator
from painting import SUBPIXEL_BITS, View
from vehicle_textures import grain

from detector.images import Picture

Use = Literal["lane", "kerb", "bays", "lorry bays"]

_ARROW = np.array(
    [(0, 0.08), (2.8, 0.08), (2.8, 0.35), (4.4, 0), (2.8, -0.35), (2.8, -0.08), (0, -0.08)]
)
_DISC = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(10) * np.pi / 5])
_UNCHANGED = 128
_VERGE, _PAVEMENT, _KERB, _ASPHALT = range(4)


@dataclass(frozen=True)
class Row:
    """A line along which vehicles stand or drive, in metres from the picture's middle."""

    use: Use
    start: np.ndarray
    direction: float
    length: float
    bay_width: float = 0
    bay_angle: float = 0


@dataclass(frozen=True)
class _Axes:
    """Metres along and across one road or car park."""

    origin: np.ndarray
    direction: float

    def place(self, points: np.ndarray | Span) -> np.ndarray:
        return self.origin + np.asarray(points) @ turning(self.direction)[:2, :2].T

    def reversed(self) -> "_Axes":
        return _Axes(self.origin, self.direction + np.pi)


class Streets:
    def __init__(self, side_px: int, view: View, rng: Generator) -> None:
        self.rows: list[Row] = []
        self.crossroads: np.ndarray | None = None
        self._view, self._rng, self._side_px = view, rng, side_px
        self._reach = 0.75 * side_px / view.projection[1, 1]
        self.roadway, self._markings = np.zeros((2, side_px, side_px), np.uint8)
        self._wear = np.full((side_px, side_px), _UNCHANGED, np.uint8)

    def add_roads(self) -> None:
        """Adds one road, or two that meet."""
        rng = self._rng
        centre, direction = rng.normal(0, self._reach / 7, 2), self._direction()
        lanes = rng.choice([1, 2, 3, 4], 2, p=(0.35, 0.35, 0.2, 0.1)).tolist()
        if rng.random() < 0.4:
            self._add_road(_Axes(centre, direction), lanes[0], -self._reach)
            return
        self.crossroads = centre
        across = direction + np.pi / 2 + rng.normal(0, 0.2)
        self._add_road(_Axes(centre, direction), lanes[0], lanes[1] * 3.5 + 7)
        self._add_road(_Axes(centre, across), lanes[1], lanes[0] * 3.5 + 7)

    def add_car_park(self, *, for_lorries: bool) -> None:
        rng = self._rng
        axes = _Axes(rng.normal(0, self._reach / 8, 2), self._direction())
        half = min(rng.uniform(12, 40), self._reach)
        width, depth = (
            (rng.uniform(3.1, 4.2), 17) if for_lorries else rng.uniform((2.25, 4.9), (2.8, 5.6))
        )
        slant, aisle = rng.choice([0, 0, 0.5, -0.6]), rng.uniform(1, 7)
        offsets = [
            pair * (2 * depth + aisle) + side * depth
            for pair in range(-rng.integers(2), rng.integers(1, 3))
            for side in (-0.5, 0.5)
        ]
        self._fill(
            self.roadway,
            axes,
            (-half - 4, half + 4),
            (offsets[0] - depth - 3, offsets[-1] + depth + 3),
        )
        use: Use = "lorry bays" if for_lorries else "bays"
        is_marked = rng.random() < 0.7
        for offset in offsets:
            start = axes.place((-half, offset))
            self.rows.append(
                Row(use, start, axes.direction, 2 * half, width / np.cos(slant), np.pi / 2 + slant)
            )
            for at in np.arange(-half, half, width / np.cos(slant)).tolist():
                bay = _Axes(axes.place((at, offset)), axes.direction + slant)
                if is_marked:
                    self._fill(
                        self._markings,
                        bay,
                        (width / 2 - 0.04, width / 2 + 0.04),
                        (-depth / 2, depth / 2),
                    )
                if rng.random() < 0.2:  # oil, or the dry patch that a car leaves
                    stain = _DISC * rng.uniform(0.2, (1, 2.2))
                    self._polygon(self._wear, bay, stain, rng.uniform(95, 150))

    def paved(self, ground: Picture, *, snowy: bool) -> Picture:
        """Returns the ground with all drawn on it. Blurring the roadway rounds its corners."""
        rng, side, px_per_m = self._rng, self._side_px, self._view.px_per_m
        spread = int(px_per_m * rng.uniform(4, 9)) | 1
        nearness = cv2.blur(self.roadway, (spread, spread))
        limits = [rng.choice([2, 2, 40, 118]), 119, 128]
        zones = cv2.LUT(nearness, np.searchsorted(limits, np.arange(256)).astype(np.uint8))
        colours = np.zeros((256, 1, 3))
        colours[_ASPHALT] = rng.uniform(65, 165) * (1 + rng.normal(0, 0.035) * np.array([1, 0, -1]))
        colours[_PAVEMENT] = (
            225
            if snowy
            else rng.uniform(95, 190) * (1 + rng.uniform(-0.03, 0.14) * np.array([1, 0, -0.7]))
        )
        colours[_VERGE] = colours[_PAVEMENT]
        colours[_KERB] = rng.uniform(110, 210)
        surface = cv2.blur(cv2.applyColorMap(zones, colours.clip(0, 255).astype(np.uint8)), (2, 2))
        paint = (225, 190, 70) if rng.random() < 0.1 else (235, 235, 232)
        worn = cv2.multiply(
            self._markings, grain(side, px_per_m, 45, rng), scale=rng.uniform(0.3, 1) / 150
        )
        surface = cv2.add(
            surface,
            cv2.transform(cv2.merge([worn] * 3), np.diag((paint - colours[_ASPHALT, 0]) / 255)),
        )
        shade = cv2.multiply(
            self._wear, grain(side, px_per_m * 6, rng.uniform(2, 12), rng), scale=1 / _UNCHANGED
        )
        surface = cv2.multiply(surface, cv2.merge([shade] * 3), scale=1 / _UNCHANGED)
        detail = cv2.cvtColor(cv2.flip(ground, -1), cv2.COLOR_RGB2GRAY)
        detail = cv2.merge(
            [cv2.addWeighted(detail, 1, cv2.blur(detail, (9, 9)), -1, _UNCHANGED)] * 3
        )
        strength = rng.uniform(0.03, 0.3)
        surface = cv2.addWeighted(surface, 1, detail, strength, -_UNCHANGED * strength)
        return np.asarray(cv2.copyTo(surface, zones, ground.copy()), np.uint8)

    def _direction(self) -> float:
        """Pilots often line the picture up with the street."""
        rng = self._rng
        return rng.integers(4) * np.pi / 2 + rng.normal(0, 0.08 if rng.random() < 0.3 else 1)

    def _add_road(self, axes: _Axes, lanes: int, stop_at: float) -> None:
        """`stop_at` is how far from the origin the markings end, or negative with no junction."""
        rng, along = self._rng, (-self._reach, self._reach)
        lane, median = rng.uniform(2.9, 3.7), rng.choice([0, 0, 0, 1.2, 3.2])
        has_rails, has_parking = median > 3 and rng.random() < 0.6, rng.random() < 0.5
        edge = median + lanes * lane
        dash, gap, half_line = rng.uniform((1, 1.5, 0.03), (4, 8, 0.09))
        for side in (axes, axes.reversed()):
            self._fill(
                self.roadway,
                side,
                along,
                (0 if has_rails else median, edge + 0.4 + 2.2 * has_parking),
            )
            if has_rails:
                for rail in (0.9, 2.4):
                    self._fill(self._wear, side, along, (rail - 0.05, rail + 0.05), 75)
            for number in range(lanes):
                middle = median + (number + 0.5) * lane
                self._add_wear(side, middle, lane)
                self.rows.append(
                    Row("lane", side.place((along[0], middle)), side.direction, 2 * self._reach)
                )
            stretches = [along] if stop_at < 0 else [(along[0], -stop_at), (stop_at, along[1])]
            for start, end in stretches:
                for y in (median, edge):
                    self._fill(self._markings, side, (start, end), (y - half_line, y + half_line))
                for y in median + lane * np.arange(1, lanes):
                    for at in np.arange(start, end - dash, dash + gap).tolist():
                        self._fill(
                            self._markings, side, (at, at + dash), (y - half_line, y + half_line)
                        )
                if has_parking:
                    self.rows.append(
                        Row("kerb", side.place((start, edge + 1.3)), side.direction, end - start)
                    )
            self._add_approach(
                side, -stop_at if stop_at > 0 else rng.uniform(*along), (median, edge), lane
            )
            if stop_at > 0:
                self._fill(self.roadway, side, (-stop_at, stop_at), (0, edge))

    def _add_approach(self, axes: _Axes, at: float, across: Span, lane: float) -> None:
        """Adds a stop line, arrows before it, and often a zebra crossing beyond it."""
        rng = self._rng
        self._fill(self._markings, axes, (at - 0.4, at), across)
        if rng.random() < 0.65:
            length, stripe = rng.uniform((2.5, 0.35), (4.5, 0.55))
            for y in np.arange(across[0] + 0.2, across[1], stripe * 2.2).tolist():
                self._fill(self._markings, axes, (at + 1, at + 1 + length), (y, y + stripe))
        for y in np.arange(across[0] + lane / 2, across[1], lane).tolist():
            if rng.random() < 0.6:
                self._polygon(
                    self._markings, axes, np.add(_ARROW, (at - rng.uniform(7, 18), y)), 255
                )

    def _add_wear(self, axes: _Axes, middle: float, lane: float) -> None:
        """Adds a lane's own tone, its repairs, manholes and cracks."""
        rng, reach = self._rng, self._reach
        self._fill(
            self._wear,
            axes,
            (-reach, reach),
            (middle - lane / 2, middle + lane / 2),
            rng.normal(128, 3),
        )
        for at in rng.uniform(-reach, reach, rng.integers(4)).tolist():
            length, half = rng.uniform((1, 0.4), (8, 1.4))
            self._fill(
                self._wear,
                axes,
                (at, at + length),
                (middle - half, middle + half),
                rng.uniform(85, 155),
            )
        for at in rng.uniform(-reach, reach, rng.integers(3)).tolist():
            self._polygon(
                self._wear,
                axes,
                np.add(_DISC * 0.4, (at, middle + rng.normal())),
                rng.uniform(60, 110),
            )
        crack = np.add(
            rng.normal(0, 0.8, (8, 2)).cumsum(axis=0), (rng.uniform(-reach, reach), middle)
        )
        cv2.polylines(
            self._wear, [self._pixels(axes, crack)], False, (95,), 1, cv2.LINE_AA, SUBPIXEL_BITS
        )

    def _fill(self, layer: np.ndarray, axes: _Axes, x: Span, y: Span, value: float = 255) -> None:
        corners = np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])])
        self._polygon(layer, axes, corners, value)

    def _polygon(self, layer: np.ndarray, axes: _Axes, points: np.ndarray, value: float) -> None:
        cv2.fillPoly(layer, [self._pixels(axes, points)], (value,), cv2.LINE_AA, SUBPIXEL_BITS)

    def _pixels(self, axes: _Axes, points: np.ndarray) -> np.ndarray:
        pixels = axes.place(points) @ self._view.projection[:, :2].T + self._side_px / 2
        return (pixels * 2**SUBPIXEL_BITS).astype(np.int32)
