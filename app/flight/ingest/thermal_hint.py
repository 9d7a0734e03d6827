"""Suggests the thermal model when a starter model for colour is given thermal pictures."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from app.flight.store.pictures import decode_jpeg
from app.home.model_library import FAST_STARTER, THERMAL_STARTER
from app.home.settings import STARTER
from detector.images import Picture

_SAMPLES_A_SIDE = 48
_GREY_WITHIN, _GREY_SHARE = 4, 0.95  # the rest may be the camera's coloured readings
_LEAST_SPREAD = 12  # a black or blank frame is grey too


class ThermalHint:
    """Gives its notice at most once, even if several threads call it."""

    def __init__(self, model: Path, notify: Callable[[str], None]) -> None:
        # Only one thread can take an iterator's single item, so this needs no lock.
        self._due = iter([True] if model.stem in (STARTER, FAST_STARTER) else [])
        self._notify = notify

    def look_at(self, pixels: Picture) -> None:
        if looks_thermal(pixels) and next(self._due, False):
            self._notify(
                f"This looks like thermal video. If it is, choose the model {THERMAL_STARTER}, "
                "which was made for white-hot pictures."
            )


def thumbnail_looks_thermal(jpeg: bytes) -> bool:
    """Judges a flight by its thumbnail, which a recording that has only just begun lacks."""
    return bool(jpeg) and looks_thermal(decode_jpeg(jpeg))


def looks_thermal(pixels: Picture) -> bool:
    step = max(min(pixels.shape[:2]) // _SAMPLES_A_SIDE, 1)
    red, green, blue = pixels[::step, ::step].reshape(-1, 3).T.astype(int)
    grey = np.maximum(abs(red - green), abs(blue - green)) <= _GREY_WITHIN
    lit = green > _LEAST_SPREAD  # neither night nor the bars beside a picture say anything
    return bool(lit.mean() > 0.2 and grey[lit].mean() > _GREY_SHARE and green.std() > _LEAST_SPREAD)
