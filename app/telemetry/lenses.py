"""Describes a lens: its 35 mm equivalent focal length, and its distortion."""

import cmath
import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike

_DIAGONAL_35MM = 43.27
_WIDEST_SENSOR = 1.55  # a wider picture is a crop of a 4:3 sensor that keeps its width
_RADII = np.linspace(0, 2, 401)  # in focal lengths, which is out to 63 degrees from the axis
_MOST_OFF_CENTRE, _MOST_TANGENTIAL, _MOST_RADIAL = 0.1, 0.05, 1000

LENS = np.dtype(
    [
        *((name, "<f4") for name in ("k1", "k2", "k3")),
        ("tangential", "<c8"),
        ("lens_centre", "<c8"),
        ("lens_reach", "<f4"),  # the radius within which the model holds; infinite for a pinhole
        ("calibrated_35mm", "<f4"),
    ]
)


class Lens(msgspec.Struct, frozen=True, kw_only=True):
    """A lens in OpenCV's model. Pairs are rightward and downward, in focal lengths."""

    radial: tuple[float, float, float]
    tangential: tuple[float, float]
    """OpenCV's p2 and p1, which in this order turn with the picture as a vector does."""
    centre: tuple[float, float] = (0, 0)
    """Where the optical axis lies, from the picture's centre."""
    focal_35mm: float | None = None
    """The calibrated focal length, which is more exact than EXIF's."""

    def turned(self, clockwise_deg: float) -> "Lens":
        """Returns the lens of the same picture after it is turned."""
        turn = cmath.rect(1, math.radians(clockwise_deg))
        tangential, centre = complex(*self.tangential) * turn, complex(*self.centre) * turn
        return msgspec.structs.replace(
            self, tangential=(tangential.real, tangential.imag), centre=(centre.real, centre.imag)
        )

    def is_plausible(self, corner_radius: float) -> bool:
        """Says whether it could be a real lens of a picture whose corners are that far out."""
        return (
            math.hypot(*self.centre) < _MOST_OFF_CENTRE
            and math.hypot(*self.tangential) < _MOST_TANGENTIAL
            and math.hypot(*self.radial) < _MOST_RADIAL
            and self.fold()[1] > 0.9 * corner_radius
        )

    def fold(self) -> tuple[float, float]:
        """Returns the radius at which the model turns back, before and after distortion."""
        bent = _RADII * np.polyval([*self.radial[::-1], 1], _RADII**2)
        last = np.argmin(np.append(np.diff(bent) > 0, False))
        return float(_RADII[last]), float(bent[last])


def lens_records(lenses: Sequence[Lens | None]) -> np.ndarray:
    """Returns a LENS for each, where None is a pinhole."""
    pinhole = 0, 0, 0, 0, 0, math.inf, math.nan
    return np.array([_record(lens) if lens else pinhole for lens in lenses], LENS)


def _record(lens: Lens) -> tuple[complex, ...]:
    vectors = complex(*lens.tangential), complex(*lens.centre)
    return *lens.radial, *vectors, lens.fold()[0], lens.focal_35mm or math.nan


def units_per_35mm(sizes: ArrayLike) -> np.ndarray:
    """Returns the focal length that is equivalent to 1 mm, for pictures of those widths and
    heights. It is in their unit, such as pixels."""
    longer, shorter = np.max(sizes, axis=-1), np.min(sizes, axis=-1)
    diagonal = np.where(longer > _WIDEST_SENSOR * shorter, 1.25 * longer, np.hypot(longer, shorter))
    return diagonal / _DIAGONAL_35MM


def focal_35mm_of_sensor(width: float, height: float, focal_length: float) -> float:
    """Takes the part of the sensor in use and the focal length, all in one unit."""
    return focal_length / float(units_per_35mm((width, height))) if width > 0 else math.nan


def focal_35mm_of_view(across_deg: float, down_deg: float) -> float:
    """Takes the field of view. Only the horizontal one has to be known."""
    width, height = (
        2 * math.tan(math.radians(each) / 2) if 0 < each < 180 else 0
        for each in (across_deg, down_deg)
    )
    return focal_35mm_of_sensor(width, height, 1)
