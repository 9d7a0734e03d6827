"""Defines a clue, and what the operator can ask a search for clues to look for."""

from dataclasses import dataclass

import msgspec
import numpy as np

CLUE_CLASS = "clue"
CLUE_VIEW = np.dtype([("time_s", "<f8"), ("xyxy", "<f4", 4)])


@dataclass(frozen=True)
class Clue:
    """A spot that is worth a look."""

    kind: str
    """Why it stands out, such as "rare colour" or "hot spot"."""
    score: float
    """How much it stands out, from 0 to 1. It ranks clues, and is not a probability."""
    views: np.ndarray
    """A CLUE_VIEW for each picture in which it was found, with the clearest first."""


class ClueRequest(msgspec.Struct, frozen=True, kw_only=True):
    """The finders that a search for clues runs."""

    rare_colours: bool = False
    colours: tuple[str, ...] = ()
    """Each is a colour's name, or `#rrggbb`."""
    hot_spots: bool = False
    black_hot: bool = False
    """Whether the thermal camera shows warm things dark."""
    movers: bool = False
