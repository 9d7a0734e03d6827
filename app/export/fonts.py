"""Finds a font for text that the bundled fonts cannot draw, such as Chinese, Japanese or Korean.

Those fonts are too large to bundle. A computer on which such a name can be read has one.
"""

import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from PIL import ImageFont

REGULAR, BOLD = "DejaVuSans", "DejaVuSans-Bold"
_LEAST_BYTES = 500_000  # a font with thousands of ideographs or syllables is large


def bundled_font(name: str) -> str:
    import matplotlib as mpl

    return str(Path(mpl.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf")


def east_asian_font(text: str) -> str | None:
    """Returns the file of the system's font that has most of the text's East Asian characters, or
    None if it has none or there is no such font."""
    wide = frozenset(each for each in text if _is_east_asian(each))
    return _best_font_for(wide) if wide else None


def font_for(text: str, size_px: int, *, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Returns a font for Pillow to draw that text in."""
    return _sized(east_asian_font(text) or bundled_font(BOLD if bold else REGULAR), size_px)


def _is_east_asian(character: str) -> bool:
    is_wide = unicodedata.east_asian_width(character) in ("W", "F", "H")
    return is_wide and unicodedata.category(character) != "So"  # which leaves out emoji


@lru_cache(256)
def _best_font_for(characters: frozenset[str]) -> str | None:
    from matplotlib.ft2font import FT2Font

    best, most = None, 0
    for path in _large_system_fonts():
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):  # it is damaged, or of a kind that FreeType does not read
            continue
        count = sum(bool(font.get_char_index(ord(each))) for each in characters) * font.scalable
        if count > most:
            best, most = path, count
        if most == len(characters):
            break
    return best


@cache
def _large_system_fonts() -> list[str]:
    """Returns them with plain faces first, and without macOS's Last Resort, which is all boxes."""
    from matplotlib.font_manager import findSystemFonts

    def rank(path: Path) -> tuple[bool, bool, str]:
        name = path.stem.lower()
        is_styled = any(word in name for word in ("bold", "light", "thin", "black", "medium"))
        return "serif" in name, is_styled, name

    paths = (Path(each) for each in findSystemFonts() if "lastresort" not in each.lower())
    large = (each for each in paths if each.is_file() and each.stat().st_size > _LEAST_BYTES)
    return [str(each) for each in sorted(large, key=rank)]


@cache
def _sized(path: str, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size_px)
