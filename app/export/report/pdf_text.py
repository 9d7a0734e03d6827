"""Turns plain text into reportlab's markup, with a font that has each of its characters.

DejaVu Sans, which comes with matplotlib, is embedded for Latin, Greek and Cyrillic. Chinese,
Japanese and Korean use PDF's standard fonts for them, which the program that shows the file
supplies.
"""

import html
import unicodedata
from functools import cache
from itertools import groupby

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont

from app.export.fonts import BOLD, REGULAR, bundled_font

MISSING = "\N{REPLACEMENT CHARACTER}"
_CHINESE, _JAPANESE, _KOREAN = "STSong-Light", "HeiseiKakuGo-W5", "HYGothic-Medium"
_ENCODINGS = {_CHINESE: "gbk", _JAPANESE: "cp932", _KOREAN: "cp949"}
"""Each font has the characters of this legacy encoding."""
_RIGHT_TO_LEFT = ("R", "AL")  # reportlab would write these backwards, and unjoined


@cache
def load_fonts() -> frozenset[int]:
    """Registers the fonts, and returns the code points that both embedded ones have."""
    embedded = [TTFont(name, bundled_font(name)) for name in (REGULAR, BOLD)]
    for font in (*embedded, *map(UnicodeCIDFont, _ENCODINGS)):
        pdfmetrics.registerFont(font)
    regular, bold = (frozenset(font.face.charToGlyph) for font in embedded)
    return regular & bold


def markup(text: str) -> str:
    """Returns the text escaped, with MISSING in place of each character that cannot be shown."""
    pieces = []
    for font, run in runs(text):
        escaped = html.escape(run, quote=False)
        pieces.append(f'<font name="{font}">{escaped}</font>' if font else escaped)
    return "".join(pieces)


def font_caveat(text: str) -> str:
    """Returns what a reader must be told if some of that text may not show, or else nothing."""
    pieces = runs(" ".join(set(text)))
    sentences = []
    if any(font for font, _ in pieces):
        sentences.append("Chinese, Japanese or Korean text is blank if you have no font for it.")
    if any(MISSING in run for _, run in pieces):
        sentences.append(f"{MISSING} stands for a character that only the HTML report can show.")
    return " ".join(sentences)


def runs(text: str) -> list[tuple[str, str]]:
    """Splits text into runs of one font. The font's name is empty for the embedded one."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    fonts = _east_asian_fonts(text)
    characters = [_with_font(each, fonts) for each in text if unicodedata.category(each) != "Cf"]
    return [
        (font, "".join(character for _, character in run))
        for font, run in groupby(characters, lambda each: each[0])
    ]


def _east_asian_fonts(text: str) -> tuple[str, ...]:
    """Returns the fonts in the order to try. Kana show that the ideographs are Japanese too."""
    has_kana = any("\u3040" <= each <= "\u30ff" for each in text)
    return (_JAPANESE, _CHINESE, _KOREAN) if has_kana else (_CHINESE, _JAPANESE, _KOREAN)


@cache
def _with_font(character: str, fonts: tuple[str, ...]) -> tuple[str, str]:
    is_control = unicodedata.category(character).startswith("C")
    if is_control or unicodedata.bidirectional(character) in _RIGHT_TO_LEFT:
        return "", MISSING
    if ord(character) in load_fonts() and ord(character) <= 0xFFFF:
        return "", character
    for font in fonts:
        if character.encode(_ENCODINGS[font], "ignore"):
            return font, character
    return "", MISSING
