"""Shows a comparison's counts, the crops behind any of them, and the keys that correct them.

The crops keep their places until another count is opened. A correction only marks them.
"""

from functools import lru_cache, partial
from typing import NamedTuple

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from app.counting.wording import count_text
from app.export.comparison_report import side_by_side
from app.flight.comparing.comparison import HEADINGS, TITLES, Comparison, Heading, Spot
from app.flight.store.edits import Outcome
from app.ui.sites.comparing.open_comparison import OpenComparison
from app.ui.widgets.basics import Grow, button, column, label, row, side_column, tip
from app.ui.widgets.figure_table import Figure, FigureTable, Row
from app.ui.widgets.picture_grid import GridItem, PictureGrid
from app.ui.widgets.title_label import TitleLabel

_SIDE_PX, _CLOSE_UP, _PAIR = 516, QSize(390, 192), QSize(156, 77)
_KEYS: dict[Outcome, str] = {
    "stayed": "S",
    "left": "L",
    "arrived": "A",
    "replaced": "R",
    "unseen": "N",
    "not_stock": "X",
}


class Listing(NamedTuple):
    """Says which spots to list. No heading, zone or class means all."""

    heading: Heading | None
    zone: str = ""
    class_name: str = ""
    only_doubtful: bool = False


class SpotBrowser(QWidget):
    view_requested = Signal(object, object)
    """Carries a flight's folder, and a time and box in it."""

    def __init__(self, opened: OpenComparison) -> None:
        super().__init__()
        self._opened, self._listing = opened, Listing("left")
        self.indexes: list[int] = []
        """The index of the spot behind each crop."""
        self._picture_of = lru_cache(256)(side_by_side)
        self.table = FigureTable("What changed")
        self.grid = PictureGrid(self._grid_item, _PAIR, lines=1)
        self.grid.setAccessibleName("Each spot, before and after")
        self.heading, self._close_up = TitleLabel("heading"), QLabel()
        self.reason = label(role="muted", wrap=True)
        self._lay_out()
        self.table.opened.connect(self.open)
        self.grid.selectionModel().selectionChanged.connect(self._show_chosen)
        self.grid.activated.connect(lambda: self._show_in_flight(later=True))
        opened.changed.connect(self._refresh)
        opened.replaced.connect(self._start_again)

    @property
    def chosen(self) -> Spot | None:
        comparison, position = self._opened.comparison, self.grid.current
        is_listed = 0 <= position < len(self.indexes)
        return comparison.spots[self.indexes[position]] if comparison and is_listed else None

    def open(self, listing: Listing) -> None:
        """Lists the spots behind a count, the doubtful ones first."""
        comparison, (heading, zone, class_name, only_doubtful) = self._opened.comparison, listing
        self.grid.choose(-1)
        self._listing, self.indexes = listing, _listed(comparison, listing) if comparison else []
        self.grid.set_count(len(self.indexes))
        title = TITLES[heading] + ", but doubtful" * only_doubtful if heading else "Doubtful"
        where = f" in {zone}" if zone else ""
        count = len(self.indexes)
        self.heading.setText(
            f"{title}{where}: {count_text(count, class_name) if class_name else count}"
        )
        self.grid.scrollToTop()
        self.grid.choose(0 if self.indexes else -1)
        self._show_chosen()
        if self.table.hasFocus():
            self.grid.setFocus()

    def open_doubtful(self) -> None:
        self.open(Listing(None, only_doubtful=True))
        self.grid.setFocus()

    def correct(self, outcome: Outcome | None) -> None:
        """Gives the chosen spot an outcome, and goes on to the next."""
        if self.chosen:
            self._opened.correct(self.indexes[position := self.grid.current], outcome)
            self.grid.choose(min(position + bool(outcome), len(self.indexes) - 1))

    def _lay_out(self) -> None:
        self._close_up.setFixedSize(_CLOSE_UP)
        self.reason.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        shows = [
            tip(button(text, partial(self._show_in_flight, later=later), keys), "In its flight")
            for text, keys, later in (("Before  (B)", "B", False), ("After  (V)", "V", True))
        ]
        for each in shows:
            each.setFixedWidth(_CLOSE_UP.width() // 2 - 3)
        side = Grow(self.table), self._close_up, row(*shows, None), self.reason
        corrections = [
            button(f"{TITLES[outcome]}  ({keys})", partial(self.correct, outcome), keys)
            for outcome, keys in _KEYS.items()
        ]
        reset = tip(button("As found  (U)", partial(self.correct, None), "U"), "Without your word")
        undo = tip(button("Undo", self._undo, "Ctrl+Z"), "The last correction")
        crops = column(self.heading, Grow(self.grid), spacing=2)
        top = row(side_column(_SIDE_PX, *side), Grow(crops), spacing=12)
        self.setLayout(column(Grow(top), row(*corrections, reset, None, undo), margins=0))

    def _start_again(self) -> None:
        self._picture_of.cache_clear()
        if comparison := self._opened.comparison:
            usual = [Listing("left"), Listing("arrived"), *map(Listing, HEADINGS)]
            listings = (each for each in (self._listing, *usual) if _listed(comparison, each))
            self._listing = next(listings, usual[0])
        self.open(self._listing)
        self._refresh()

    def _refresh(self) -> None:
        if comparison := self._opened.comparison:
            self.table.show_rows(["", *(TITLES[each] for each in HEADINGS)], _rows_of(comparison))
        self.grid.viewport().update()
        self._show_chosen()

    def _undo(self) -> None:
        if (index := self._opened.undo()) in self.indexes:
            self.grid.choose(self.indexes.index(index))

    def _show_chosen(self) -> None:
        pixmap, spot = QPixmap(), self.chosen
        if spot:
            pixmap.loadFromData(self._picture_of(spot.before, spot.after))
        self._close_up.setPixmap(pixmap)
        self.reason.setText(f"{TITLES[spot.outcome]}. {spot.reason}" if spot else "")

    def _show_in_flight(self, *, later: bool) -> None:
        """Opens the spot in that flight, or in the other if only that saw it."""
        if (spot := self.chosen) and (folders := self._opened.folders):
            sides = list(zip(folders, (spot.before, spot.after), strict=True))
            folder, view = next(each for each in sides[:: -1 if later else 1] if each[1])
            self.view_requested.emit(folder, view and view.anchor.view)

    def _grid_item(self, position: int) -> GridItem:
        assert self._opened.comparison
        spot = self._opened.comparison.spots[self.indexes[position]]
        names = [
            f"{view.anchor.class_name} #{view.sighting}" if view and view.sighting else "none"
            for view in (spot.before, spot.after)
        ]
        badge, colour = ("Doubtful" if spot.doubtful else ""), "warning"
        if spot.corrected:
            badge, colour = TITLES[spot.outcome], "good"
        lines = " → ".join(names), f"{TITLES[spot.outcome]}. {spot.reason}", *spot.zones
        return GridItem(self._picture_of(spot.before, spot.after), lines, badge, colour)


def _listed(comparison: Comparison, listing: Listing) -> list[int]:
    (heading, zone, class_name, only_doubtful), spots = listing, comparison.spots
    if not heading:
        return [index for index, spot in enumerate(spots) if spot.doubtful]
    indexes = comparison.listed(heading, zone, class_name, doubtful=only_doubtful)
    return sorted(indexes, key=lambda index: not spots[index].doubtful)


def _rows_of(comparison: Comparison) -> list[Row]:
    """Every zone has every row, even one of zeros, so that no correction moves a row."""
    views = [view for spot in comparison.spots for view in (spot.before, spot.after) if view]
    classes, rows = sorted({view.anchor.class_name for view in views}), []
    for zone in ("", *comparison.zones):
        counts = {heading: comparison.counts(heading, zone) for heading in HEADINGS}
        totals = [Figure(f"{sum(own.values()):,}", Listing(h, zone)) for h, own in counts.items()]
        rows.append(Row(zone or "All ground", totals, is_total=True))
        doubtful = [
            Figure(f"{count:,}", Listing(heading, zone, only_doubtful=True))
            for heading, count in comparison.doubtful_counts(zone).items()
        ]
        rows.append(Row("(doubtful)", doubtful))
        for name in classes if len(classes) > 1 else ():
            figures = [
                Figure(f"{own.get(name, 0):,}", Listing(h, zone, name)) for h, own in counts.items()
            ]
            rows.append(Row(name, figures))
    return rows
