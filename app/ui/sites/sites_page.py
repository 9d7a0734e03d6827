"""Lays out the Sites page: a site's flights, beside its stock, its map and its comparison."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QStackedWidget, QTabWidget, QWidget

from app.flight.sites.members import refresh_members
from app.flight.sites.site_store import Site
from app.operations.sites import delete_site, rename_site
from app.ui.flights.controller import FlightController
from app.ui.search.flight_list import FlightList
from app.ui.sites.comparing.compare_panel import ComparePanel
from app.ui.sites.site_menu import ask_for_new_site
from app.ui.sites.stock_panel import StockPanel
from app.ui.sites.zone_panel import ZonePanel
from app.ui.widgets.basics import Grow, ask_text, button, confirm, label, row, side_column, tip
from app.ui.widgets.empty_state import EmptyState

_EMPTY = (
    "A site is a place that you fly again and again. Its flights share their lines and zones,\n"
    "and it shows each zone's stock over the days. Press New site, and tick its flights."
)


class SitesPage(QWidget):
    left = Signal()

    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller, self._sites = controller, controller.sites
        self._site_id = ""
        self.choice = QComboBox(placeholderText="No site yet")
        self.choice.setAccessibleName("Site")
        self.choice.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.flights = FlightList()
        self.flights.setAccessibleName("Flights in this site")
        self.stock, self.zones = StockPanel(controller), ZonePanel(controller)
        self.compare = ComparePanel(controller)
        self.tabs, self._centre = QTabWidget(), QStackedWidget()
        self._lay_out()
        self.choice.activated.connect(lambda index: self.open(self.choice.itemData(index)))
        self.flights.ticked.connect(self._tick)
        self.tabs.currentChanged.connect(self._show_tab)
        self._sites.changed.connect(self._refresh)
        controller.library.changed.connect(self._list_flights)

    @property
    def site(self) -> Site | None:
        return self._sites.site(self._site_id) or next(iter(self._sites.sites), None)

    def open(self, site_id: str) -> None:
        """Shows that site, or the one that it showed last. One with no zone opens at its map."""
        self._site_id = site_id or self._site_id
        if site_id and (site := self.site):
            self.tabs.setCurrentWidget(self.stock if site.zone_names else self.zones)
        self._refresh()

    def showEvent(self, event: object) -> None:
        self._sites.refresh()
        self._refresh()
        if site := self.site:  # a flight may have been given another name or date meanwhile
            self._controller.jobs.quietly(
                lambda _: refresh_members(site.id), lambda _: self._sites.refresh()
            )

    def hideEvent(self, event: object) -> None:
        self._stop()

    def _lay_out(self) -> None:
        back = tip(button("All flights", self.left.emit, "Ctrl+W"), "Everything here is saved")
        self._for_site = button("Rename…", self._rename), button("Delete…", self._delete)
        side = side_column(
            290,
            row(back, None, button("New site…", self._ask_for_new, "Ctrl+N")),
            self.choice,
            row(*self._for_site, None),
            label("FLIGHTS IN THIS SITE", "heading"),
            Grow(self.flights),
        )
        self.tabs.setObjectName("side")
        self.tabs.addTab(self.stock, "Stock")
        self.tabs.addTab(self.zones, "Map and zones")
        self.tabs.addTab(self.compare, "Compare")
        self._centre.addWidget(EmptyState("No sites yet", _EMPTY))
        self._centre.addWidget(self.tabs)
        self.setLayout(row(side, Grow(self._centre), spacing=12, margins=(12, 8, 12, 4)))

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        site = self.site
        self._site_id = site.id if site else ""
        self.choice.clear()
        for each in self._sites.sites:
            self.choice.addItem(each.name, each.id)
        self.choice.setCurrentIndex(self.choice.findData(self._site_id))
        for widget in (*self._for_site, self.flights):
            widget.setEnabled(bool(site))
        self._centre.setCurrentIndex(bool(site))
        self._list_flights()
        self._show_tab()

    def _list_flights(self) -> None:
        """Leaves the ticks alone while a change is on its way, or they would flicker."""
        if self.isVisible() and not self._sites.is_changing:
            members = site.flights if (site := self.site) else ()
            self.flights.show_flights(self._controller.library.summaries, members)

    def _show_tab(self) -> None:
        self._stop()
        if self.isVisible() and not self._sites.is_changing and (site := self.site):
            (self.stock, self.zones, self.compare)[self.tabs.currentIndex()].show_site(site)

    def _stop(self) -> None:
        self.stock.stop()
        self.zones.stop()

    def _tick(self, flight_id: str, folder: Path, is_ticked: bool) -> None:
        if not (site := self.site):
            return
        other = self._sites.site_of(flight_id)
        if not is_ticked:
            self._sites.take_out(site.id, flight_id)
        elif not other or confirm(self, f"That flight is in {other.name}. Move it here?", "Move"):
            self._sites.add_flight(site.id, folder)
        else:
            self._list_flights()

    def _ask_for_new(self) -> None:
        if site := ask_for_new_site(self, self._controller):
            self.open(site.id)
            self.flights.setFocus()

    def _rename(self) -> None:
        if (site := self.site) and (name := ask_text(self, "Name of the site:", site.name)):
            with self._controller.reporting():
                rename_site(site.id, name)
            self._sites.refresh()

    def _delete(self) -> None:
        if site := self.site:
            question = f"Delete {site.name}? Its flights are kept, with their lines and zones."
            if confirm(self, question, "Delete"):
                self._sites.change(site.id, lambda _: delete_site(site.id))
