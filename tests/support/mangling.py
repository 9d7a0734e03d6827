"""Hypothesis strategies for files that began well formed."""

import re

from hypothesis import strategies as st

_TRAPS = (
    "", "0", "-1", "0.5", "nan", "inf", "-inf", "1e400", "1e300", "1e39", "9" * 30, "9" * 5000,
    '"nan"', '"inf"', "null", "[]", "{}", '"', ",", ";", "\n", "\r", "\0", "\ufeff", "²", "٣",
    "-->", "&", "<",
)  # fmt: skip


@st.composite
def mangled(draw, text):
    """With a few of its numbers, words or marks replaced, and perhaps cut short."""
    pieces = re.findall(r"\d+(?:\.\d+)?|\w+|\W", text)
    numbers = [i for i, piece in enumerate(pieces) if piece[0].isdigit()]
    places = st.sampled_from(numbers or [0]) | st.integers(0, len(pieces) - 1)
    for place in draw(st.lists(places, min_size=1, max_size=3)):
        pieces[place] = _TRAPS[draw(st.integers(0, len(_TRAPS) - 1))]
    return "".join(pieces[: draw(st.none() | st.none() | st.integers(0, len(pieces)))])
