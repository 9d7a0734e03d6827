"""Shows a zone's stock over all days as a plot and a table, and the crops behind any figure."""

import html
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QLabel, QStackedWidget, QWidget

from app.flight.sites.site_store import Site
from app.flight.sites.stock import Stock, StockItem, classes_in
from app.operations.jobs import Job
from app.operations.site_stock import SiteStock, export_stock, read_crops, take_stock
from app.ui.flights.controller import FlightController
from app.ui.sites.stock_plot import StockPlot
from app.ui.theme import class_colour
from app.ui.widgets.basics import Grow, button, column, label, row, tip
from app.ui.widgets.count_panel import NOT_KNOWN
from app.ui.widgets.empty_state import EmptyState
from app.ui.widgets.figure_table import Figure, FigureTable, Row
from app.ui.widgets.picture_grid import GridItem, PictureGrid
from app.ui.widgets.title_label import TitleLabel

_IF_CANCELLED = "If you cancel, choose the site again to go on."
_NO_ZONES = "Open Map and zones, and press New zone."


class StockPanel(QStackedWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self.stock: SiteStock | None = None
        self._counting: Job | None = None
        self._reading: Job | None = None
        self._opened: tuple[Stock, str] | None = None
        self._items: Sequence[StockItem] = ()
        self._crops: Sequence[bytes] = ()
        self.zone = QComboBox(minimumContentsLength=22)
        self.zone.setAccessibleName("Zone")
        self.plot, self.table = StockPlot(), FigureTable("Stock on each day")
        self.grid = PictureGrid(self._grid_item, QSize(82, 82), lines=1)
        self.grid.setAccessibleName("What was counted")
        self.heading, self.notes = TitleLabel("heading"), TitleLabel("warning")
        self._legend = QLabel(textFormat=Qt.TextFormat.RichText)
        self._figures, self._waiting = QWidget(), EmptyState("Counting…", _IF_CANCELLED)
        self._no_zones = EmptyState("This site has no zones yet", _NO_ZONES)
        self._lay_out()
        self.zone.currentIndexChanged.connect(self._show_zone)
        self.plot.point_clicked.connect(self.open)
        self.table.opened.connect(lambda figure: self.open(*figure))
        self.table.subject_chosen.connect(self._open_day)
        self.grid.activated.connect(self._show_in_flight)

    def show_site(self, site: Site) -> None:
        """Counts it in a job. Meanwhile any earlier figures of this site stay."""
        self.stop()
        if not site.zone_names:
            self.stock = None
            self.setCurrentWidget(self._no_zones)
            return
        if not (self.stock and self.stock.site.id == site.id):
            self.setCurrentWidget(self._waiting)
        self._counting = self._controller.jobs.write(partial(take_stock, site.id), self._take)

    def stop(self) -> None:
        for job in filter(None, (self._counting, self._reading)):
            job.cancel()

    def open(self, stock: Stock, class_name: str = "", left_out: bool = False) -> None:
        """Shows the crops of one class, or of all, on one day: its stock, or what was left out."""
        self._opened, self._crops = (stock, class_name), ()
        self._items = _of_class(stock.left_out if left_out else stock.items, class_name)
        what = f"{len(self._items)} {class_name or 'in all'}" if stock.seen_share else "not seen"
        what += " left out as passing or repeated" * left_out
        source = f", from {' and '.join(stock.flights)}" if stock.flights else ""
        self.heading.setText(f"{stock.day}: {what}{source}")
        self.plot.choose(stock)
        self.grid.set_count(len(self._items))
        if self._reading:
            self._reading.cancel()
        self._reading = self._controller.jobs.read(partial(read_crops, self._items), self._fill)

    def _lay_out(self) -> None:
        export = tip(button("Export…", self._export, "Ctrl+E"), "Every zone on every day, as CSV")
        top = row(label("Zone"), self.zone, 12, self._legend, None, export)
        hint = label("Double-click one to see or correct it in its flight.", "muted")
        crops = column(self.heading, Grow(self.grid), hint, spacing=2)
        bottom = row(Grow(self.table, 2), Grow(crops, 3), spacing=12)
        parts = top, Grow(self.plot, 4), Grow(bottom, 5), self.notes
        self._figures.setLayout(column(*parts, margins=(0, 8, 0, 0)))
        for each in (self._waiting, self._no_zones, self._figures):
            self.addWidget(each)

    def _take(self, stock: SiteStock) -> None:
        self.stock, chosen = stock, self.zone.currentText()
        with QSignalBlocker(self.zone):
            self.zone.clear()
            self.zone.addItems(stock.site.zone_names)
            self.zone.setCurrentText(chosen)
        self.notes.setText(" ".join(stock.notes))
        self.notes.setToolTip("".join(f"<p>{html.escape(note)}</p>" for note in stock.notes))
        self.setCurrentWidget(self._figures)
        self._show_zone()

    def _show_zone(self) -> None:
        stocks = self.stock.stocks if self.stock else []
        days = [each for each in stocks if each.zone == self.zone.currentText()]
        colours = _colours_of(days)
        self.plot.show_stock(days, colours)
        keys = [f"<font color='{e.name()}'>●</font> {html.escape(n)}" for n, e in colours.items()]
        keys += ["△ partly seen, so at least this many"] * any(
            0 < e.seen_percent < 100 for e in days
        )
        self._legend.setText("&nbsp;&nbsp;&nbsp;".join(keys))
        rows = [each for day in reversed(days) for each in _rows_of(day, list(colours))]
        self.table.show_rows(["Day", "All", *colours], rows)
        before, class_name = self._opened or (None, "")
        same = next((each for each in days if before and each.day == before.day), None)
        if latest := [each for each in days if each.seen_share] or days:
            self.open(same or latest[-1], class_name if same and class_name in colours else "")

    def _open_day(self, day: str) -> None:
        for each in self.stock.stocks if self.stock else []:
            if (each.zone, each.day.isoformat()) == (self.zone.currentText(), day):
                self.open(each)

    def _fill(self, crops: Sequence[bytes]) -> None:
        self._crops = crops
        self.grid.viewport().update()

    def _grid_item(self, position: int) -> GridItem:
        item, jpeg = self._items[position], self._crops[position] if self._crops else b""
        return GridItem(jpeg, (f"{item.anchor.class_name} #{item.number}",))

    def _show_in_flight(self) -> None:
        item = self._items[self.grid.current]
        self._controller.library.spot_requested.emit(item.folder, item.anchor.view)

    def _export(self) -> None:
        if not (self.stock and self._figures.isVisible()):
            return
        site, exports = self.stock.site, self._controller.exports
        if out := exports.save_location.ask(self, f"{site.name} stock", "Table", [".csv"]):
            self._controller.jobs.write(partial(export_stock, site.id, out), exports.saved.emit)


def _colours_of(days: Sequence[Stock]) -> dict[str, QColor]:
    classes = classes_in(days)
    return {name: class_colour(class_id, classes) for class_id, name in enumerate(classes)}


def _rows_of(stock: Stock, classes: Sequence[str]) -> list[Row]:
    figures = [Figure(NOT_KNOWN)] * (len(classes) + 1)
    if stock.seen_share:
        figures = [
            Figure(NOT_KNOWN)
            if (count := stock.count(name)) is None
            else Figure(str(count), (stock, name))
            for name in classes
        ]
        figures.insert(0, Figure(str(stock.total), (stock, "")))
    remarks = [Row(text[0].upper() + text[1:], is_warning=True) for text in stock.remarks]
    if len(stock.flights) > 1:
        remarks.append(Row(f"{len(stock.flights)} flights, with their overlap counted once"))
        if stock.is_day_guessed:
            advice = "If they are of different days, set each date in Details"
            remarks.append(Row(advice, is_warning=True))
    rows = [Row(stock.day.isoformat(), figures, is_total=True, subject=stock.day.isoformat())]
    if stock.left_out:
        counts = {name: len(_of_class(stock.left_out, name)) for name in ("", *classes)}
        rows.append(Row("Left out", [Figure(str(n), (stock, e, True)) for e, n in counts.items()]))
    return [*rows, *remarks]


def _of_class(items: Sequence[StockItem], class_name: str) -> list[StockItem]:
    """An empty name means every class."""
    return [each for each in items if class_name in ("", each.anchor.class_name)]
