"""Still pictures on disk, read upright and as RGB."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from detector.errors import UserError

Picture = NDArray[np.uint8]
"""Height x width x 3, RGB."""

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 120_000_000
_HIDDEN = (".", "$RECYCLE.BIN")
_QUARTER_TURNS = {5, 6, 7, 8}  # EXIF orientations that swap width and height


def files_under(folder: Path, suffixes: frozenset[str] | set[str]) -> list[Path]:
    """Matching files at any depth, without macOS's `._` twins or a disk's bin."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.upper().startswith(_HIDDEN) for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def read_picture(path: Path) -> Picture:
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            # Converting would clip 16-bit thermal values to white, so spread their range instead.
            values = np.asarray(image, np.float32)
            grey = (values - values.min()) * (255 / max(float(np.ptp(values)), 1e-9))
            return np.repeat(grey.round().astype(np.uint8)[..., None], 3, axis=2)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def encoded(pixels: Picture, kind: str, **options: Any) -> bytes:
    """For the caller to write. Writing to a file itself, Pillow overlooks a disk that fills."""
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind, **options)
    return content.getvalue()


def write_jpeg(path: Path, pixels: Picture) -> None:
    """Nearly without loss, for pictures that are learnt from."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(pixels, "JPEG", quality=95, subsampling=0))


def size_and_orientation(path: Path) -> tuple[tuple[int, int], int]:
    """The width and height of what `read_picture` returns, and the file's EXIF orientation."""
    with _opened(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        # Pillow already gives a TIFF's size upright.
        turned = orientation in _QUARTER_TURNS and image.format != "TIFF"
        return (image.height, image.width) if turned else image.size, orientation


def time_taken(path: Path) -> datetime | None:
    """In this computer's time zone, unless the camera gave its own."""
    with _opened(path) as image:
        exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
    text = str(exif.get(ExifTags.Base.DateTimeOriginal, ""))[:19].replace(":", "-", 2)
    zone = str(exif.get(ExifTags.Base.OffsetTimeOriginal, "")).strip(" :\0")
    try:
        taken = datetime.fromisoformat(text + zone)
        return taken if taken.tzinfo else taken.astimezone()
    except (ValueError, OSError):  # cameras with no clock write blanks or zeros
        return None


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path} has over {MAX_PIXELS // 10**6} megapixels. Cut it into smaller pictures."
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UserError(too_large)
            yield image
    except Image.DecompressionBombError:
        raise UserError(too_large) from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a picture. Use a JPEG, PNG, TIFF, BMP or WebP.") from None
    except (OSError, SyntaxError) as error:  # Pillow reports a broken PNG as a SyntaxError
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path} cannot be read ({cause}). Copy it again.") from None
