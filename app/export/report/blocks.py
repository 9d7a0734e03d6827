"""Defines the blocks that a report is made of. All of their text is plain, and never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from app.export.colours import Rgb

Tone = Literal["plain", "strong", "quiet", "warning"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    """A paragraph, a cell of a table, or a line under a card's picture."""

    text: str
    tone: Tone = "plain"
    swatch: Rgb | None = None
    """A colour to show before it."""


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    """It is empty for a table that has a name and a value in each row."""
    rows: Sequence[Sequence[Text]]
    """The last cell of a short row spans the remaining columns."""
    number_columns: int = 0
    """How many columns at the right hold numbers."""

    @property
    def column_count(self) -> int:
        return len(self.headings) or 2


@dataclass(frozen=True)
class Picture:
    """A picture as wide as the page."""

    jpeg: bytes
    description: str


@dataclass(frozen=True)
class Card:
    jpeg: bytes
    """It is empty if there is no picture."""
    lines: Sequence[Text]


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]
    columns: int


Block = Heading | Text | Table | Picture | Cards


@dataclass(frozen=True)
class Section:
    """A part of the report that begins on a new page."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[Section]
