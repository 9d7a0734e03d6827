"""Reads a colour that the operator picked, and says which colours it can appear as.

Light scales all three channels, which leaves hue and saturation as they are. Shade is also bluer,
and haze, dirt and blur wash a colour out, so both have some slack.
"""

import re
from functools import cache

import cv2
import numpy as np

from app.analysis.clues.terrain_colours import BIN_SIDES, BINS
from detector.errors import UserError

NAMED_COLOURS = {
    "red": "#d0202a",
    "orange": "#f56e14",
    "yellow": "#e6dc28",
    "green": "#28b45a",
    "turquoise": "#28b4be",
    "blue": "#2d5ac8",
    "purple": "#823cb4",
    "pink": "#f05aaa",
    "white": "#ffffff",
    "black": "#000000",
}
_HUE_SLACK_DEG = (12, 32)  # a full match, and none
_SATURATION_SHARES = (0.25, 0.65)  # of the picked colour's: no match, and a full one
_CHROMA_LEVELS = (6, 20)  # below these, hue is mostly noise
_GREY_SATURATION, _DARKEST_HUE = 0.15, 0.12
# A grey's value is matched fully between the middle two of these, and not at all beyond the others.
_GREY_GAINS, _GREY_OFFSETS = np.array([0.3, 0.6, 1, 1]), np.array([-0.02, -0.01, 0.15, 0.35])


def read_colour(text: str) -> str:
    """Returns a colour's name or `#rrggbb`, from words such as "Red jacket" or from a hex code."""
    if code := re.fullmatch(r"#?([0-9a-f]{6})", text.strip().lower()):
        return f"#{code[1]}"
    names = {word for word in re.findall(r"[a-z]+", text.lower()) if word in NAMED_COLOURS}
    if len(names) != 1:
        raise UserError(
            f"{text!r} does not name one colour. Give one of {', '.join(NAMED_COLOURS)}, or a code "
            "such as #c81e28."
        )
    return names.pop()


@cache
def likeness_table(colour: str) -> np.ndarray:
    """Returns how well each colour bin matches a colour that `read_colour` gave, from 0 to 1."""
    rgb = np.frombuffer(bytes.fromhex(NAMED_COLOURS.get(colour, colour)[1:]), np.uint8)
    own_hue, own_saturation, own_value = _hsv(rgb[None])[:, 0]
    middles = (np.indices(BINS).reshape(3, -1).T + 0.5) * BIN_SIDES
    hue, saturation, value = _hsv(
        cv2.cvtColor(middles[None].astype(np.uint8), cv2.COLOR_LAB2RGB)[0]
    )
    chroma = 255 * saturation * value
    if own_saturation < _GREY_SATURATION or own_value < _DARKEST_HUE:
        likeness = np.interp(value, own_value * _GREY_GAINS + _GREY_OFFSETS, (0, 1, 1, 0))
        likeness *= np.interp(chroma, (25, 55), (1, 0))
    else:
        likeness = np.interp(abs((hue - own_hue + 180) % 360 - 180), _HUE_SLACK_DEG, (1, 0))
        likeness *= np.interp(saturation / own_saturation, _SATURATION_SHARES, (0, 1))
        likeness *= np.interp(chroma, _CHROMA_LEVELS, (0, 1))
    return likeness.reshape(BINS).astype(np.float32)


def _hsv(rgb: np.ndarray) -> np.ndarray:
    """Returns the hues in degrees, and the saturations and values from 0 to 1, as three rows."""
    return cv2.cvtColor(rgb[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0].T
