"""Reads still pictures from disk, upright and as RGB, and reads their EXIF and XMP tags."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from detector.errors import UserError
from detector.images import raw

Picture = NDArray[np.uint8]
"""Height x width x 3, RGB."""

IMAGE_SUFFIXES = raw.SUFFIXES | {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
"""These include the raw formats that are not read, so that such files are refused, not skipped."""
FORMATS_READ = "JPEG, DNG, PNG, TIFF, BMP or WebP"
MAX_PIXELS = 120_000_000
_HIDDEN = (".", "$RECYCLE.BIN")
_QUARTER_TURNS = {5, 6, 7, 8}  # EXIF orientations that swap width and height


class Tags(NamedTuple):
    """A photograph's EXIF and XMP metadata."""

    camera: dict[int, Any]
    """The main directory and the EXIF directory together, since raw files use either."""
    gps: dict[int, Any]
    xmp: bytes


def files_under(folder: Path, suffixes: frozenset[str] | set[str]) -> list[Path]:
    """Returns the files with these suffixes at any depth, sorted.

    It leaves out hidden files, such as macOS's `._` twins and a disk's bin, and the raw copies of
    photographs.
    """
    return without_raw_copies(
        sorted(
            path
            for path in folder.rglob("*")
            if path.suffix.lower() in suffixes
            and not any(part.upper().startswith(_HIDDEN) for part in path.relative_to(folder).parts)
            and path.is_file()
        )
    )


def without_raw_copies(paths: Iterable[Path]) -> list[Path]:
    """Returns the paths without each raw file whose photograph is also there as a JPEG.

    The JPEG is kept because the camera has corrected it for the lens. The two must have the same
    name and, if they are in different folders, the same time.
    """
    paths, developed = list(paths), defaultdict(list)
    for path in paths:
        if path.suffix.lower() in IMAGE_SUFFIXES and not raw.is_raw(path):
            developed[path.stem.casefold()].append(path)
    return [
        path
        for path in paths
        if not raw.is_raw(path)
        or not any(_is_same_photograph(path, each) for each in developed[path.stem.casefold()])
    ]


def read_picture(path: Path, least_share: float = 1) -> Picture:
    """Returns a picture's pixels, turned upright by its EXIF orientation. A JPEG may come at as
    little as `least_share` of its size, which is quicker."""
    if _is_dng(path):
        size_and_orientation(path)  # refuses one that is too large, before it is developed
        return raw.develop(path)
    with _opened(path) as image:
        image.draft(
            None, (int(image.width * least_share) or 1, int(image.height * least_share) or 1)
        )
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            # Converting would clip 16-bit thermal values to white, so spread their range instead.
            values = np.asarray(image, np.float32)
            grey = (values - values.min()) * (255 / max(float(np.ptp(values)), 1e-9))
            return np.repeat(grey.round().astype(np.uint8)[..., None], 3, axis=2)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def encoded(pixels: Picture, kind: str, **options: Any) -> bytes:
    """Returns the bytes of a picture file of this kind, such as `PNG`.

    The caller writes them, because Pillow overlooks a disk that fills when it writes a file itself.
    """
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind, **options)
    return content.getvalue()


def write_jpeg(path: Path, pixels: Picture) -> None:
    """Writes a JPEG with nearly no loss, as suits a picture for training."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(pixels, "JPEG", quality=95, subsampling=0))


def size_and_orientation(path: Path) -> tuple[tuple[int, int], int]:
    """Returns a picture's upright width and height, and its EXIF orientation, from its header."""
    if _is_dng(path):
        orientation = read_tags(path).camera.get(ExifTags.Base.Orientation, 1)
        width, height = raw.developed_size(path)
        if width * height > MAX_PIXELS:
            raise _too_large(path)
        return (width, height), orientation
    with _opened(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        # Pillow already gives a TIFF's size upright.
        turned = orientation in _QUARTER_TURNS and image.format != "TIFF"
        return (image.height, image.width) if turned else image.size, orientation


def read_tags(path: Path) -> Tags:
    if raw.is_raw(path):  # whose first picture may be of a kind that Pillow cannot open
        with _reporting(path), path.open("rb") as file:
            exif = Image.Exif()
            exif.load_from_fp(file)
            return _tags(exif, exif.get(ExifTags.Base.XMLPacket))
    with _reporting(path), Image.open(path) as image:
        return _tags(image.getexif(), image.info.get("xmp"))


def time_taken(path: Path) -> datetime | None:
    """Returns when a photograph was taken, in this computer's time zone unless it names its own."""
    exif = read_tags(path).camera
    text = str(exif.get(ExifTags.Base.DateTimeOriginal, ""))[:19].replace(":", "-", 2)
    zone = str(exif.get(ExifTags.Base.OffsetTimeOriginal, "")).strip(" :\0")
    try:
        taken = datetime.fromisoformat(text + zone)
        return taken if taken.tzinfo else taken.astimezone()
    except (ValueError, OSError):  # cameras with no clock write blanks or zeros
        return None


def _tags(exif: Image.Exif, xmp: object) -> Tags:
    camera = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
    packet = xmp.encode() if isinstance(xmp, str) else xmp
    return Tags(
        camera, exif.get_ifd(ExifTags.IFD.GPSInfo), packet if isinstance(packet, bytes) else b""
    )


def _is_same_photograph(original: Path, developed: Path) -> bool:
    if original.absolute().parent == developed.absolute().parent:
        return True
    try:
        taken = time_taken(original)
        return taken is not None and taken == time_taken(developed)
    except UserError:  # reading it for its picture will say why
        return False


def _is_dng(path: Path) -> bool:
    """Returns whether a file is a DNG, and refuses any other raw file.

    Most of those are TIFFs, of which Pillow would read only the preview.
    """
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff"):
        return ExifTags.Base.DNGVersion in read_tags(path).camera
    if raw.is_raw(path) and suffix != ".dng":
        raise UserError(
            f"{path} is a {suffix[1:].upper()} raw file, and the only raw format read is DNG. "
            "Use the camera's JPEG, or convert it to DNG or JPEG."
        )
    return suffix == ".dng"


def _too_large(path: Path) -> UserError:
    return UserError(
        f"{path} has over {MAX_PIXELS // 10**6} megapixels. Cut it into smaller pictures."
    )


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with _reporting(path), Image.open(path) as image:
        if image.width * image.height > MAX_PIXELS:
            raise _too_large(path)
        if image.format == "TIFF" and _is_preview(image.getexif()):
            raise UserError(
                f"{path} begins with a preview, as raw files do. Give it back the ending that the "
                "camera gave it, or save the picture as a JPEG."
            )
        yield image


def _is_preview(exif: Image.Exif) -> bool:
    return exif.get(ExifTags.Base.NewSubfileType) == 1 and ExifTags.Base.SubIFDs in exif


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    """Turns Pillow's errors into `UserError`s that name the file."""
    try:
        yield
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a picture. Use a {FORMATS_READ}.") from None
    except (OSError, SyntaxError, struct.error) as error:  # a broken PNG is a SyntaxError
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path} cannot be read ({cause}). Copy it again.") from None
