"""Lays out a report as a workbook, with a sheet for each section.

No cell holds a formula. So a user's text is never run, and programs that do not calculate read the
same values as Excel shows.
"""

import io
import math
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import accumulate
from typing import Any

import xlsxwriter
from PIL import Image

from app.export.colours import SERIES_COLOURS
from app.export.report.blocks import (
    BarChart,
    Block,
    Cards,
    Cell,
    Figure,
    Heading,
    Picture,
    Report,
    Section,
    Table,
    Text,
)
from app.export.xml_text import xml_text
from app.system.threads.progress import OnProgress, part_of
from detector.errors import UserError

# Widths are in characters, as a spreadsheet has them.
_NARROWEST_COLUMN, _WIDEST_COLUMN, _LEAST_PAGE_WIDTH, _WIDEST_UPRIGHT_PAGE = 6, 44, 100, 118
_CARD_WIDTH, _PX_PER_CHARACTER, _ROW_PX = 36, 7, 20
_PICTURE_SIZE_PX, _CHART_SIZE_PX = (700, 480), (700, 340)
_MOST_ROWS, _A4 = 1_048_576, 9
_FIRST_ROWS_MEASURED = 2000
_SURE_ROOM = 0.9  # of a merged cell's width, since lines break between words and fonts differ
_TONES: dict[str, dict[str, Any]] = {
    "plain": {},
    "strong": {"bold": True},
    "quiet": {"font_color": "#55606c"},
    "warning": {"font_color": "#7a4700", "bg_color": "#fff1cc"},
    "not known": {"font_color": "#55606c", "bg_color": "#e1e4e8"},
}
_HEADER = {"bold": True, "font_color": "#ffffff", "bg_color": "#2b3a4a", "text_wrap": True}
_RULE = {"bottom": 1, "bottom_color": "#d3d8de"}
_LOOKS: dict[str, dict[str, Any]] = {
    "title": {"font_size": 16},
    "heading": {"font_size": 13},
    "paragraph": {},
    "group": _HEADER | {"align": "center", "left": 1, "left_color": "#ffffff"},
    "left header": _HEADER | {"align": "left"},
    "right header": _HEADER | {"align": "right"},
    "left": _RULE | {"align": "left"},
    "right": _RULE | {"align": "right"},
}


def layout(report: Report, progress: OnProgress) -> bytes:
    book = _Book(out := io.BytesIO())
    book.set_properties({"title": xml_text(report.title), "comments": "Made with Skytally"})
    share, sheets = 0.5 / len(report.sections), []
    for index, section in enumerate(report.sections):
        sheets.append(_Sheet(book, section, part_of(progress, index * share, (index + 1) * share)))
    for sheet in sheets:
        sheet.add_charts()
    book.close()
    progress(1)
    return out.getvalue()


class _Book(xlsxwriter.Workbook):
    """A workbook that makes each format once, and knows where its tables are."""

    def __init__(self, out: io.BytesIO) -> None:
        super().__init__(out, {"in_memory": True, "remove_timezone": True})
        self.format_of = cache(self._new_format)
        self.table_places: dict[int, tuple[str, int]] = {}
        """For the id of each table, its sheet and the row of its headings."""

    def _new_format(self, look: str, tone: str, **more: object) -> object:
        return self.add_format({"valign": "top", **more, **_LOOKS[look], **_TONES[tone]})


class _Sheet:
    """Writes one section, from the top down."""

    def __init__(self, book: _Book, section: Section, progress: OnProgress) -> None:
        self._book, self._progress, self._row = book, progress, 0
        self._sheet = book.add_worksheet(section.sheet_name or section.title)
        self._widths = _column_widths(section.blocks)
        self._charts: list[tuple[int, BarChart]] = []
        self._is_one_table = sum(isinstance(each, Table) for each in section.blocks) == 1
        self._set_up()
        self._span(0, Text(section.title, "strong"), "title")
        self._row += 1
        for block in section.blocks:
            self._add(block)

    def add_charts(self) -> None:
        """Draws the charts. It waits for all sheets, since their tables can be on any."""
        for chart_row, block in self._charts:
            table, rows = block.table, block.table.rows[: block.row_count]
            name, top = self._book.table_places[id(table)]
            kind = {"subtype": "stacked"} if block.stacked else {}
            chart = self._book.add_chart({"type": "column", **kind})
            last, labels = top + len(rows), table.column_count - 1
            firsts = list(accumulate((span for _, span in table.groups), initial=0))
            for index, column in enumerate(block.series):
                group = max(each for each in firsts if each <= column)
                series = {
                    "name": [name, top - 1, group] if table.groups else [name, top, column],
                    "categories": [name, top + 1, labels, last, labels],
                    "values": [name, top + 1, column, last, column],
                    # Without these, XlsxWriter would store a dash as a zero.
                    "values_data": [getattr(row[column], "value", None) for row in rows],
                    "fill": {"color": SERIES_COLOURS[index % len(SERIES_COLOURS)]},
                    "gap": 40,
                }
                chart.add_series(series)
            chart.set_title({"none": True})
            chart.set_x_axis({"text_axis": True})
            chart.set_y_axis({"major_gridlines": {"visible": True, "line": {"color": "#d3d8de"}}})
            chart.set_legend({"position": "bottom"})
            chart.set_size(dict(zip(("width", "height"), _CHART_SIZE_PX, strict=True)))
            self._sheet.insert_chart(chart_row, 0, chart, {"description": block.description})

    def _set_up(self) -> None:
        sheet = self._sheet
        for column, width in enumerate(self._widths):
            sheet.set_column(column, column, width)
        sheet.hide_gridlines(2)
        sheet.set_paper(_A4)
        sheet.set_margins(0.5, 0.5, 0.6, 0.7)
        sheet.fit_to_pages(1, 0)
        sheet.set_footer("&L&A&RPage &P of &N")
        if sum(self._widths) > _WIDEST_UPRIGHT_PAGE:
            sheet.set_landscape()

    def _add(self, block: Block) -> None:
        match block:
            case Heading(text):
                self._row += 1
                self._span(0, Text(text, "strong"), "heading")
                self._row += 1
            case Text():
                self._span(0, block, "paragraph")
                self._row += 1
            case BarChart():
                self._charts.append((self._row, block))
                self._row += math.ceil(_CHART_SIZE_PX[1] / _ROW_PX)
            case Picture(jpeg, description):
                # One tall row, so that no page breaks within the picture.
                self._add_picture(jpeg, description, _PICTURE_SIZE_PX)
                self._row += 1
            case Table():
                self._add_table(block)
            case Cards(cards):
                for card in cards:
                    self._add_card(card.jpeg, card.lines)

    def _add_table(self, table: Table) -> None:
        if self._row + len(table.rows) + 2 > _MOST_ROWS:
            raise UserError("That is more than a million rows. Export fewer flights at a time.")
        first_number = table.column_count - table.number_columns
        if table.headings:
            self._add_headings(table, first_number)
        for done, cells in enumerate(table.rows):
            self._progress(done / len(table.rows))
            spans = not table.headings or len(cells) < table.column_count
            for column, cell in enumerate(cells):
                look = "right" if column >= first_number else "left"
                if spans and column == len(cells) - 1:
                    self._span(column, cell, look)
                else:
                    self._write(column, cell, look)
            self._row += 1

    def _add_headings(self, table: Table, first_number: int) -> None:
        sheet, top, first = self._sheet, self._row, 0
        for name, span in table.groups:
            self._span(first, Text(name), "group", first + span - 1)
            first += span
        self._row += bool(table.groups)
        for column, name in enumerate(table.headings):
            look = "right header" if column >= first_number else "left header"
            self._write(column, Text(name), look)
        self._book.table_places[id(table)] = sheet.name, self._row
        if self._is_one_table:
            sheet.freeze_panes(self._row + 1, 0)
            sheet.repeat_rows(top, self._row)
            if table.is_list:
                sheet.autofilter(self._row, 0, self._row + len(table.rows), table.column_count - 1)
        self._row += 1

    def _add_card(self, jpeg: bytes, lines: Sequence[Text]) -> None:
        self._span(1, Text("\n".join(line.text for line in lines)), "left")
        if jpeg:
            self._add_picture(jpeg, lines[0].text, (_CARD_WIDTH * _PX_PER_CHARACTER,) * 2)
        self._row += 1

    def _add_picture(self, jpeg: bytes, description: str, most_px: Sequence[int]) -> None:
        width_px, height_px = Image.open(io.BytesIO(jpeg)).size
        scale = min(most_px[0] / width_px, most_px[1] / height_px)
        self._sheet.set_row_pixels(self._row, round(height_px * scale) + 8)
        place = {"x_scale": scale, "y_scale": scale, "y_offset": 4, "object_position": 1}
        picture = {"image_data": io.BytesIO(jpeg), "description": xml_text(description)}
        self._sheet.insert_image(self._row, 0, "picture.jpg", {**picture, **place})

    def _span(self, first: int, cell: Cell, look: str, last: int | None = None) -> None:
        """Writes a cell across the columns up to `last`, or to the page's edge. A spreadsheet does
        not fit a row's height to a merged cell, so this estimates it."""
        last = len(self._widths) - 1 if last is None else last
        if last > first:
            blank = self._book.format_of(look, cell.tone)
            self._sheet.merge_range(self._row, first, self._row, last, "", blank)
            size = _LOOKS[look].get("font_size", 11) / 11
            room = _SURE_ROOM * sum(self._widths[first : last + 1]) / size
            lines = sum(math.ceil(_width(each) / room) or 1 for each in cell.text.split("\n"))
            if lines * size > 1:
                self._sheet.set_row_pixels(self._row, round(_ROW_PX * size * lines))
        self._write(first, cell, look, wraps=True)

    def _write(self, column: int, cell: Cell, look: str, *, wraps: bool = False) -> None:
        sheet, format_of = self._sheet, self._book.format_of
        if isinstance(cell, Figure) and cell.value is not None:
            form = format_of(look, cell.tone, num_format=cell.style.in_spreadsheets)
            write = sheet.write_datetime if isinstance(cell.value, datetime) else sheet.write_number
            write(self._row, column, cell.value, form)
        elif isinstance(cell, Figure):
            sheet.write_string(self._row, column, cell.text, format_of(look, "not known"))
        elif not cell.text:
            sheet.write_blank(self._row, column, None, format_of(look, cell.tone))
        else:
            text = xml_text(cell.text)
            if text.startswith("<r>") and text.endswith("</r>"):
                text += " "  # XlsxWriter would take it for markup of its own
            wraps = wraps or len(text) > _WIDEST_COLUMN - 2
            # With a quote prefix, it stays text even if someone edits the cell.
            form = format_of(look, cell.tone, text_wrap=wraps, quote_prefix=text[0] in "=+-@")
            sheet.write_string(self._row, column, text, form)


def _column_widths(blocks: Sequence[Block]) -> list[float]:
    """Fits each column to its tables. A last one makes the page wide enough for paragraphs."""
    widths: list[float] = [_CARD_WIDTH] if any(isinstance(each, Cards) for each in blocks) else []
    for table in (each for each in blocks if isinstance(each, Table)):
        margin = 4 if table.is_list else 2  # a filter's button needs room
        rows = [[_width(name) + margin for name in table.headings]]
        for cells in table.rows[:_FIRST_ROWS_MEASURED]:
            own = cells if len(cells) == len(table.headings) else cells[:-1]
            rows.append([_width(cell.text) + 2 for cell in own])
        for row in rows:
            widths += [_NARROWEST_COLUMN] * (len(row) - len(widths))
            widths[: len(row)] = map(max, widths, row)
    widths = [min(width, _WIDEST_COLUMN) for width in widths]
    has_remarks = any(isinstance(each, Table) and not each.headings for each in blocks)
    spare = max(_LEAST_PAGE_WIDTH - sum(widths), has_remarks * _NARROWEST_COLUMN)
    return [*widths, spare] if spare > 0 else widths


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
