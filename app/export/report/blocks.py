"""Defines the blocks that a report is made of. All of their text is plain, and never markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import ClassVar, Literal

from app.export.colours import Rgb

Tone = Literal["plain", "strong", "quiet", "warning"]
NOT_KNOWN = "\N{EN DASH}"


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


class Style(Enum):
    """How a figure is written: in Python's notation, and in that of spreadsheets."""

    WHOLE = ".0f", "0"
    TENTHS = ".1f", "0.0"
    HUNDREDTHS = ".2f", "0.00"
    PERCENT = ".0%", "0%"
    FINE_PERCENT = ".1%", "0.0%"
    TIME = "%H:%M", "hh:mm"
    DATE = "%Y-%m-%d", "yyyy-mm-dd"
    DATE_AND_TIME = "%Y-%m-%d %H:%M", "yyyy-mm-dd hh:mm"
    TO_THE_SECOND = "%Y-%m-%d %H:%M:%S", "yyyy-mm-dd hh:mm:ss"

    def __init__(self, in_python: str, in_spreadsheets: str) -> None:
        self.in_python, self.in_spreadsheets = in_python, in_spreadsheets


@dataclass(frozen=True)
class Figure:
    """A cell with a number or a time, which a workbook stores as one. None means not known."""

    value: float | datetime | None
    style: Style = Style.WHOLE
    tone: Tone = "plain"
    swatch: ClassVar[None] = None

    @property
    def text(self) -> str:
        return NOT_KNOWN if self.value is None else format(self.value, self.style.in_python)


Cell = Text | Figure


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    """It is empty for a table that has a name and a value in each row, and perhaps a remark."""
    rows: Sequence[Sequence[Cell]]
    """The last cell of a short row spans the remaining columns."""
    number_columns: int = 0
    """How many columns at the right hold numbers."""
    groups: Sequence[tuple[str, int]] = ()
    """Headings above the headings, each with the number of columns that it spans."""
    is_list: bool = False
    """Whether its rows are all alike, so that a workbook can offer to sort and filter them."""

    @property
    def column_count(self) -> int:
        return len(self.headings) or max(map(len, self.rows))


@dataclass(frozen=True)
class Picture:
    """A picture as wide as the page."""

    jpeg: bytes
    description: str
    page_share: float = field(default=0.6, kw_only=True)
    """How much of a printed page's height it may take."""


@dataclass(frozen=True)
class BarChart(Picture):
    """A chart of bars. A workbook draws its own, from a table on any of its sheets."""

    table: Table
    row_count: int
    """How many of the table's rows have a bar. Their last cells label the bars."""
    series: Mapping[int, str]
    """The name of each column that is shown, which is its group's, or else its heading."""
    stacked: bool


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
    """A part of the report that begins on a new page, or is a sheet of a workbook."""

    title: str
    blocks: Sequence[Block]
    sheet_name: str = ""
    """What a workbook calls it. The default is its title, which must then be no user's text."""


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[Section]


SIGNATURE = Text(f"Checked by {'_' * 32} on {'_' * 16}", "quiet")
