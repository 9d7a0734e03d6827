"""Draws a report's diagrams and charts on white paper, at points that are complex pixels."""

import io

import numpy as np
from PIL import Image, ImageDraw

from app.export.fonts import east_asian_font, font_for
from app.export.report.pdf_text import MISSING, runs

INK, QUIET, SHADE = "#14181d", "#55606c", "#e8ebee"
_OVERSAMPLING = 2  # since Pillow does not smooth the edges of shapes
_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


class Sketch:
    def __init__(self, size: complex, origin: complex = 0) -> None:
        width, height = (round(side) * _OVERSAMPLING for side in (size.real, size.imag))
        self._image, self._origin = Image.new("RGB", (width, height), "white"), origin
        self._draw = ImageDraw.Draw(self._image)

    def line(self, points: np.ndarray, colour: str, width_px: float) -> None:
        self._draw.line(self._places(points), colour, round(width_px * _OVERSAMPLING), "curve")

    def polygon(self, points: np.ndarray, colour: str) -> None:
        self._draw.polygon(self._places(points), colour)

    def rectangle(self, corner: complex, size: complex, colour: str) -> None:
        self.polygon(corner + np.array([0, size.real, size, 1j * size.imag]), colour)

    def write(
        self,
        at: complex,
        text: str,
        size_px: int,
        colour: str = INK,
        *,
        bold: bool = False,
        anchor: str = "mm",
        room_px: float = np.inf,
    ) -> float:
        """Writes as much of a text as there is room for, and returns the width of that. Characters
        that the font lacks are left out."""
        font = font_for(text, size_px * _OVERSAMPLING, bold=bold)
        text = "".join(
            _ELLIPSIS if other and not east_asian_font(run) else run for other, run in runs(text)
        )
        text = text.replace(MISSING, "")
        while font.getlength(text) > room_px * _OVERSAMPLING and len(text) > 1:
            text = text[:-2] + _ELLIPSIS
        self._draw.text(self._places(np.array([at]))[0], text, colour, font, anchor)
        return font.getlength(text) / _OVERSAMPLING

    def jpeg(self) -> bytes:
        smooth = self._image.reduce(_OVERSAMPLING)
        smooth.save(out := io.BytesIO(), "JPEG", quality=90, subsampling=0)
        return out.getvalue()

    def _places(self, points: np.ndarray) -> list[tuple[float, float]]:
        return [(z.real, z.imag) for z in ((points + self._origin) * _OVERSAMPLING).tolist()]
