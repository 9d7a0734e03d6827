"""Lays out a report as a PDF on A4 pages."""

import io
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from reportlab import rl_config
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_CENTER, TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    BaseDocTemplate,
    Flowable,
    Frame,
    Image,
    PageBreak,
    PageTemplate,
    Paragraph,
)
from reportlab.platypus import Table as Grid

from app.export.fonts import BOLD, REGULAR
from app.export.report.blocks import Block, Card, Cards, Cell, Heading, Picture, Report, Table, Text
from app.export.report.pdf_text import font_caveat, load_fonts, markup, runs
from app.system.threads.progress import OnProgress

_MARGIN, _BOTTOM_MARGIN = 15 * mm, 18 * mm
_WIDTH, _HEIGHT = A4[0] - 2 * _MARGIN, A4[1] - _MARGIN - _BOTTOM_MARGIN
_GUTTER = 7
_LEAST_PART_OF_ROW = 40  # a row of a table breaks across pages only into parts this tall
_BODY_PT, _TABLE_PT, _CARD_PT, _SMALL_CARD_PT = 9.5, 8.5, 8.5, 7
_SMALL_CARDS_FROM_COLUMNS = 5
_RULE, _AMBER = HexColor("#d3d8de"), HexColor("#d98e00")
_INKS = {"plain": "#14181d", "strong": "#14181d", "quiet": "#55606c", "warning": "#8a5200"}
_MOST_FOOTER_CHARACTERS = 50


def layout(report: Report, progress: OnProgress) -> bytes:
    load_fonts()
    rl_config.useA85 = 0  # which would make every picture a quarter larger
    story: list[Flowable] = []
    for section in report.sections:
        story += [PageBreak()] if story else []
        story.append(_paragraph(Text(section.title, "strong"), 17, spaceAfter=6))
        story += _kept_together(section.blocks)
    if caveat := font_caveat("".join(_texts(report))):
        story.insert(1, _paragraph(Text(caveat, "quiet"), _SMALL_CARD_PT, spaceAfter=4))
    total = len(story)

    def begin_page(canvas: Canvas, document: BaseDocTemplate) -> None:
        progress(1 - len(story) / total)  # building takes each flowable out of the story
        name = report.sections[0].title
        if len(name) > _MOST_FOOTER_CHARACTERS:
            name = f"{name[:_MOST_FOOTER_CHARACTERS].rstrip()}…"
        footer = _paragraph(Text(f"{name}: Skytally report, page {document.page}", "quiet"), 7.5)
        footer.wrapOn(canvas, _WIDTH, _BOTTOM_MARGIN)
        footer.drawOn(canvas, _MARGIN, _BOTTOM_MARGIN / 2)

    frame = Frame(_MARGIN, _BOTTOM_MARGIN, _WIDTH, _HEIGHT, 0, 0, 0, 0)
    BaseDocTemplate(
        out := io.BytesIO(),
        pagesize=A4,
        pageTemplates=[PageTemplate(frames=[frame], onPage=begin_page)],
        title=report.title.encode(errors="replace").decode(),
        author="",
        subject="",
        creator="Skytally",
    ).build(story)
    return out.getvalue()


def _texts(report: Report) -> Iterator[str]:
    for section in report.sections:
        yield section.title
        for block in section.blocks:
            if isinstance(block, Heading | Text):
                yield block.text
            elif isinstance(block, Table):
                yield from (*block.headings, *(name for name, _ in block.groups))
                yield from (cell.text for row in block.rows for cell in row)
            elif isinstance(block, Cards):
                yield from (line.text for card in block.cards for line in card.lines)


def _kept_together(blocks: Sequence[Block]) -> Iterator[Flowable]:
    """Keeps the notes under a heading on the page of what follows, and a picture on that of its
    caption."""
    is_under_heading = False
    for block, following in zip_longest(blocks, blocks[1:]):
        is_under_heading = isinstance(block, Heading) or (is_under_heading and _is_note(block))
        has_caption = isinstance(block, Picture) and _is_note(following)
        for flowable in _flowables(block):
            flowable.keepWithNext = is_under_heading or has_caption
            yield flowable


def _is_note(block: Block | None) -> bool:
    return isinstance(block, Text) and block.tone in ("quiet", "warning")


def _flowables(block: Block) -> Sequence[Flowable]:
    match block:
        case Heading(text):
            heading = Text(text, "strong")
            return [_paragraph(heading, 12, spaceBefore=12, spaceAfter=5)]
        case Text(text, "warning"):
            bar = "LINEBEFORE", (0, 0), (0, 0), 3, _AMBER
            cell = _paragraph(Text(text), _BODY_PT)
            return [_grid([[cell]], [_WIDTH], [bar, ("LEFTPADDING", (0, 0), (0, 0), 8)], space=6)]
        case Text():
            return [_paragraph(block, _BODY_PT, spaceBefore=4, spaceAfter=4)]
        case Picture(jpeg):
            return [_image(jpeg, _WIDTH, block.page_share * _HEIGHT)]
        case Table():
            return [_table(block)]
        case Cards():
            return list(_card_rows(block))


def _paragraph(text: Cell, size_pt: float, **style: Any) -> Paragraph:
    swatch = f'<font color="#{bytes(text.swatch).hex()}">\u25a0</font> ' if text.swatch else ""
    look: dict[str, Any] = {
        "fontName": BOLD if text.tone == "strong" else REGULAR,
        "fontSize": size_pt,
        "leading": 1.3 * size_pt,
        "textColor": HexColor(_INKS[text.tone]),
    }
    return Paragraph(swatch + markup(text.text), ParagraphStyle("", **look, **style))


def _image(jpeg: bytes, width: float, height: float) -> Image:
    return Image(io.BytesIO(jpeg), width, height, kind="proportional")


def _grid(
    rows: Sequence[list[Any]],
    widths: Sequence[float],
    style: Sequence[Any] = (),
    *,
    headings: int = 0,
    space: float = 0,
) -> Grid:
    everywhere = (0, 0), (-1, -1)
    usual: list[Any] = [
        ("VALIGN", *everywhere, "TOP"),
        ("LEFTPADDING", *everywhere, 0),
        ("RIGHTPADDING", *everywhere, _GUTTER),
        ("TOPPADDING", *everywhere, 2),
        ("BOTTOMPADDING", *everywhere, 3),
    ]
    grid = Grid(rows, widths, style=[*usual, *style], repeatRows=headings, hAlign="LEFT")
    grid.spaceBefore = grid.spaceAfter = space
    return grid


def _table(table: Table) -> Grid:
    count = table.column_count
    headings = [[Text(each, "strong") for each in table.headings]] if table.headings else []
    rows: list[Sequence[Cell]] = [*headings, *table.rows]
    alignments = [TA_LEFT] * (count - table.number_columns) + [TA_RIGHT] * table.number_columns
    style: list[tuple[object, ...]] = [("LINEBELOW", (0, 0), (-1, -1), 0.5, _RULE)]
    top = int(bool(table.groups))
    style += [
        ("SPAN", (len(row) - 1, i), (-1, i)) for i, row in enumerate(rows, top) if len(row) < count
    ]
    cells: list[list[Paragraph | str]] = [
        [_paragraph(cell, _TABLE_PT, alignment=alignments[i]) for i, cell in enumerate(row)]
        for row in rows
    ]
    if table.groups:
        cells.insert(0, [])
    for name, span in table.groups:
        first = len(cells[0])
        cells[0] += [_paragraph(Text(name, "strong"), _TABLE_PT, alignment=TA_CENTER)]
        cells[0] += [""] * (span - 1)
        style += [("SPAN", (first, 0), (first + span - 1, 0))]
        style += [("LINEBEFORE", (first, 0), (first, -1), 0.5, _RULE)] if first else []
    widths = _column_widths([_without_span(row, count) for row in rows], stretch=bool(headings))
    grid = _grid(cells, widths, style, headings=top + len(headings), space=2 + 8 * top)
    grid.splitInRow = _LEAST_PART_OF_ROW
    return grid


def _without_span(row: Sequence[Cell], count: int) -> Sequence[Cell]:
    """Returns a whole row, in which a cell that spans several columns asks for no width."""
    return row if len(row) == count else [*row[:-1], *[Text("")] * (count - len(row) + 1)]


def _column_widths(rows: Sequence[Sequence[Cell]], *, stretch: bool) -> list[float]:
    """Gives each column the width of its longest text. If that is too much, the widest give way.
    What is left over goes to all of them, or without `stretch` to the last."""

    def width_of(cell: Cell) -> float:
        text = sum(stringWidth(run, font or BOLD, _TABLE_PT) for font, run in runs(cell.text))
        return text + _GUTTER + (1.5 * _TABLE_PT if cell.swatch else 1)

    wanted = np.max([[width_of(cell) for cell in row] for row in rows], axis=0)
    limits = np.linspace(_WIDTH / len(wanted), _WIDTH, 200)
    fitting = np.minimum(wanted, limits[:, None])
    widths = fitting[fitting.sum(axis=1) <= _WIDTH + 1][-1]
    spare = _WIDTH - widths.sum()
    widths[0 if stretch else -1 :] += spare / len(widths) if stretch else spare
    return widths.tolist()


def _card_rows(block: Cards) -> Iterator[Flowable]:
    width = _WIDTH / block.columns
    size_pt = _SMALL_CARD_PT if block.columns >= _SMALL_CARDS_FROM_COLUMNS else _CARD_PT

    def cell(card: Card) -> list[Flowable]:
        picture = [_image(card.jpeg, width - _GUTTER, width - _GUTTER)] if card.jpeg else []
        lines = [_paragraph(line, size_pt, spaceBefore=0.5) for line in card.lines]
        return [*picture, *lines]

    for start in range(0, len(block.cards), block.columns):
        cards = block.cards[start : start + block.columns]
        row = _grid([list(map(cell, cards))], [width] * len(cards), space=2)
        row.splitInRow = row.wrap(_WIDTH, _HEIGHT)[1] > _HEIGHT / 2  # as for a very long note
        yield row
