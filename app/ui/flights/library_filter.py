"""Narrows the library to a site or to what is typed, and chooses its order."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from app.counting.wording import counts_text
from app.flight.library import Summary
from app.flight.listing import ORDERS, matching
from app.flight.sites.site_store import Site
from app.home.layout import change_layout, read_layout
from app.ui.flights.controller import FlightController
from app.ui.widgets.basics import Grow, row, shortcut, tip

_ALL, _NO_SITE = "all", "none"
_CHOICE_PX = 220


class LibraryFilter(QWidget):
    changed = Signal()

    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self.typed = QLineEdit(clearButtonEnabled=True, maxLength=200)
        self.typed.setPlaceholderText("Find by name, date, site, incident or what was found")
        self.site, self.order = QComboBox(), QComboBox()
        self.order.addItems(list(ORDERS))
        self.order.setCurrentText(read_layout().flight_order)
        for name, widget in {"Find": self.typed, "Site": self.site, "Order": self.order}.items():
            widget.setAccessibleName(name)
        for choice in (self.site, self.order):
            choice.setFixedWidth(_CHOICE_PX)
            choice.currentIndexChanged.connect(self.changed)
        self.order.currentTextChanged.connect(lambda name: change_layout(flight_order=name))
        self.typed.textChanged.connect(self.changed)
        shortcut("/", self.typed.setFocus, self, anywhere=True)
        typed = tip(self.typed, "Find a flight", "/")
        self.setLayout(row(Grow(typed), self.site, self.order, spacing=8, margins=0))

    def flights(self) -> list[Summary]:
        """Returns the flights to show, in order, and brings the list of sites up to date."""
        groups = self._groups()
        chosen = self.site.currentData()
        entries = [(f"{name} ({len(flights)})", key) for key, (name, flights) in groups.items()]
        shown = [(self.site.itemText(i), self.site.itemData(i)) for i in range(self.site.count())]
        if entries != shown:  # or an open list would jump under the pointer
            with QSignalBlocker(self.site):
                self.site.clear()
                for entry in entries:
                    self.site.addItem(*entry)
                self.site.setCurrentIndex(max(self.site.findData(chosen), 0))
        found = matching(groups[self.site.currentData()][1], self.typed.text(), self._more_about)
        return sorted(found, key=ORDERS[self.order.currentText()])

    def show_all(self) -> None:
        self.typed.clear()
        self.site.setCurrentIndex(0)

    def _groups(self) -> dict[str, tuple[str, list[Summary]]]:
        """Returns the name and the flights of each choice in the list of sites."""
        summaries, sites = self._controller.library.summaries, self._controller.sites.sites
        groups = {_ALL: ("All flights", summaries)}
        groups |= {site.id: (site.name, []) for site in sites}
        if sites:
            groups[_NO_SITE] = "In no site", []
            for each in summaries:
                site = self._site_of(each)
                groups[site.id if site else _NO_SITE][1].append(each)
        return groups

    def _site_of(self, summary: Summary) -> Site | None:
        return self._controller.sites.site_of(summary.facts.id) if summary.facts else None

    def _more_about(self, summary: Summary) -> str:
        site = self._site_of(summary)
        return f"{site.name if site else ''} {counts_text(summary.totals)}"
