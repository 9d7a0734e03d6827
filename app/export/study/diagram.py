"""Draws a junction's turning diagram, with a band for each turn that is as wide as its count."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from app.counting.junctions import SIDES, Approach, Junction
from app.export.colours import SERIES_COLOURS
from app.export.report.sketch import QUIET, SHADE, Sketch
from app.export.study.cells import arm_name

_NARROWEST_LANE_PX, _DIGIT_PX, _TAIL_PX, _ARM_PX = 86, 22, 40, 170
_WIDEST_BAND_PX, _ARROW_PX = 34, 30
_LABEL_ROOM_PX = 400 + 130j
_TEXT_PX = 32
_ALONG = np.linspace(0, 1, 40)


def turning_diagram(
    junction: Junction,
    exits: Mapping[Approach, Sequence[Approach]],
    matrix: Counter[tuple[str, str]],
) -> bytes:
    """Returns a JPEG. Each approach's exits go from left to right, and then any U-turn."""
    return _Diagram(junction, exits, matrix).sketch.jpeg()


class _Diagram:
    """Points are complex pixels from the junction's middle, to the right and down."""

    def __init__(
        self,
        junction: Junction,
        exits: Mapping[Approach, Sequence[Approach]],
        matrix: Counter[tuple[str, str]],
    ) -> None:
        self._junction, self._matrix, arms = junction, matrix, junction.approaches
        self._lanes = len(exits[arms[0]])
        digits = len(str(max(matrix.values(), default=0)))
        self._lane_px = max(_DIGIT_PX * (digits + 1), _NARROWEST_LANE_PX)
        sides = sorted(SIDES.index(each.side) for each in arms)
        narrowest = np.radians(45 * min(np.diff(sides, append=sides[0] + 8).min(), 2))
        self._radius = self._lane_px * self._lanes / np.tan(narrowest / 2) + 20
        reach = (self._radius + _ARM_PX) * (1 + 1j) + _LABEL_ROOM_PX
        self.sketch = Sketch(2 * reach, origin=reach)
        self._draw_roads()
        for index, origin in enumerate(arms):
            ways_out = list(exits[origin])
            if ways_out[-1] is origin and not junction.drives_on_left:
                ways_out.insert(0, ways_out.pop())  # a U-turn is beside the middle of the road
            colour = SERIES_COLOURS[index % len(SERIES_COLOURS)]
            for lane, way_out in enumerate(ways_out):
                self._draw_turn(origin, way_out, lane, colour)
            self._label(origin)
        self._draw_north(complex(reach.real - 130, 150 - reach.imag))

    def _draw_roads(self) -> None:
        half, mouths = self._lane_px * self._lanes * 1j, []
        near, far = self._radius, self._radius + _ARM_PX
        for outward in map(_outward, self._junction.approaches):
            corners = outward * np.array([near - half, far - half, far + half, near + half])
            mouths += list(corners)
        self.sketch.polygon(np.array(mouths), SHADE)
        for outward in map(_outward, self._junction.approaches):
            self.sketch.line(outward * np.array([near, far]), "white", 6)

    def _draw_turn(self, origin: Approach, way_out: Approach, lane: int, colour: str) -> None:
        count = self._matrix[origin.name, way_out.name]
        inward, outward = -_outward(origin), _outward(way_out)
        lanes_across = lane + 0.5 - self._lanes * self._junction.drives_on_left
        rightward = lanes_across * self._lane_px * 1j
        start, end = inward * (rightward - self._radius), outward * (rightward + self._radius)
        letter = self._junction.turn(origin.name, way_out.name)
        label_at = start - inward * (_TAIL_PX + _ARM_PX) / 2
        self.sketch.write(label_at - 18j, letter, _TEXT_PX - 6, QUIET)
        self.sketch.write(label_at + 16j, str(count), _TEXT_PX, bold=True)
        if not count:
            return
        width = 3 + _WIDEST_BAND_PX * count / max(self._matrix.values())
        pull = abs(end - start) * (0.9 if origin is way_out else 0.4)
        controls = start, start + inward * pull, end - outward * pull, end
        weights = [k * _ALONG**i * (1 - _ALONG) ** (3 - i) for i, k in enumerate((1, 3, 3, 1))]
        curve = np.dot(controls, weights)
        self.sketch.line(np.r_[start - inward * _TAIL_PX, curve, end + outward * 2], colour, width)
        head = np.array([1j, -1j, 0]) * (width / 2 + 10) + (0, 0, _ARROW_PX)
        self.sketch.polygon(end + outward * head, colour)

    def _label(self, arm: Approach) -> None:
        entered = sum(count for (origin, _), count in self._matrix.items() if origin == arm.name)
        left = sum(count for (_, way_out), count in self._matrix.items() if way_out == arm.name)
        outward = _outward(arm)
        clear = outward.real * _LABEL_ROOM_PX.real / 2 + 1j * outward.imag * _LABEL_ROOM_PX.imag / 2
        at = outward * (self._radius + _ARM_PX) + clear / max(abs(outward.real), abs(outward.imag))
        room_px = _LABEL_ROOM_PX.real * (0.95 if abs(outward.real) > 0.5 else 2)
        self.sketch.write(at - 22j, arm_name(arm), _TEXT_PX, bold=True, room_px=room_px)
        self.sketch.write(at + 22j, f"{entered} in, {left} out", _TEXT_PX)

    def _draw_north(self, at: complex) -> None:
        self.sketch.polygon(at + np.array([-80j, 22, -18j, -22]), QUIET)
        is_known = self._junction.north_from != "the top of the picture"
        self.sketch.write(at + 28j, "N" if is_known else "N (assumed)", _TEXT_PX, QUIET)


def _outward(arm: Approach) -> complex:
    return complex(-1j * np.exp(1j * np.radians(45 * SIDES.index(arm.side))))
