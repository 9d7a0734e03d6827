"""Develops DNG photographs with LibRaw, and knows other cameras' raw files by their endings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.errors import UserError

SUFFIXES = frozenset(
    {
        ".dng", ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".erf", ".fff", ".gpr", ".iiq", ".mef",
        ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf",
        ".srw", ".x3f",
    }
)  # fmt: skip
_SWAPS_AXES = 4  # a bit of LibRaw's `flip`


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def develop(path: Path) -> NDArray[np.uint8]:
    """Returns the sensor's whole picture, upright, as RGB with the camera's white balance."""
    with _opened(path) as raw:
        pixels = raw.postprocess(use_camera_wb=True)
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))  # some are grey


def developed_size(path: Path) -> tuple[int, int]:
    """Returns the width and height that `develop` would give, from the header alone."""
    with _opened(path) as raw:
        sizes = raw.sizes
    return (sizes.height, sizes.width) if sizes.flip & _SWAPS_AXES else (sizes.width, sizes.height)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import rawpy  # most runs never meet a raw file

    try:
        with rawpy.imread(str(path)) as raw:
            yield raw
    except UnicodeEncodeError:
        raise UserError(f"{path.name!a} is not valid Unicode. Rename it.") from None
    except rawpy.LibRawError:
        raise UserError(
            f"{path} cannot be developed: it is cut short, damaged, or an unusual kind of DNG. "
            "Copy it again, or convert it to JPEG."
        ) from None
