"""Shows every flight in the library, with its picture, date and counts."""

from pathlib import Path

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QTabBar, QWidget

from app.counting.wording import count_text, counts_text
from app.flight.library import Summary
from app.flight.store.spans import clock_text
from app.ui.flights.controller import FlightController
from app.ui.flights.flight_menu import ask_to_remove, ask_to_rename, flight_menu
from app.ui.flights.library_filter import LibraryFilter
from app.ui.search.search_dialog import SearchDialog
from app.ui.sites.site_menu import fill_site_menu
from app.ui.widgets.basics import VIDEO_FILES, Grow, button, column, menu_text, row, shortcut, tip
from app.ui.widgets.empty_state import EmptyState
from app.ui.widgets.picture_grid import GridItem, PictureGrid

_LONGEST_SITE_NAME = 30
_IMPORTED = VIDEO_FILES.replace("Videos (", "Videos and packed flights (*.zip ")
_EMPTY = (
    "Import videos, a memory card or a folder of stills, or drop them here.\n"
    "Skytally examines them and counts each object once. Your files are never changed."
)


class LibraryPage(QWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self._listed: list[Summary] = []
        self.grid = PictureGrid(self._grid_item, QSize(312, 176), lines=3)
        self.grid.setAccessibleName("Flights")
        self.grid.setSpacing(4)
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.grid.customContextMenuRequested.connect(self._show_menu)
        shortcut("F2", self._rename, self.grid)
        self.filter = LibraryFilter(controller)
        self.filter.changed.connect(self._list)
        self.filter.typed.returnPressed.connect(self.grid.setFocus)
        self.no_match = EmptyState("No flight matches", "Type less, or choose All flights.")
        self.empty = EmptyState("No flights yet", _EMPTY)
        self._site_menu = QMenu(self)
        self._site_menu.aboutToShow.connect(self._fill_site_menu)
        self.to_site = tip(button("Site…", lambda: None), "Choose or change this flight's site")
        self.to_site.setMenu(self._site_menu)
        self.accept_offer = button("", self._accept_offer, role="primary")
        self._on_one = (
            self.to_site,
            tip(button("Open", self._open), "Or double-click a flight", "Enter"),
            tip(button("Remove…", self._remove, "Del"), "Videos that you imported are not touched"),
        )
        videos = button("Import videos or a ZIP…", self._ask_for_videos, "Ctrl+I", "primary")
        card = button("Import a card or folder…", self._ask_for_folder, "Ctrl+Shift+I")
        tip(videos, "Videos are read where they lie, and examined at once")
        tip(card, "Every video and still in it, sorted into flights")
        searches = button("Searches…", lambda: SearchDialog(self, controller).show(), "Ctrl+F")
        tip(searches, "Search areas, the ground that their flights saw, and the gaps")
        sites = button("Sites", lambda: controller.sites.open_requested.emit(""), "Ctrl+L")
        tip(sites, "Places that you fly again and again: their zones, and their stock on each day")
        top = row(videos, card, searches, sites, None, self.accept_offer, *self._on_one, spacing=8)
        lists = map(Grow, (self.grid, self.empty, self.no_match))
        self.setLayout(column(top, self.filter, *lists, spacing=8, margins=(12, 12, 12, 0)))
        self.grid.activated.connect(self._open)
        self.grid.selectionModel().selectionChanged.connect(self._enable)
        controller.library.changed.connect(self._list)
        controller.library.added.connect(self.filter.show_all)
        controller.sites.changed.connect(self._list)
        self._list()

    def showEvent(self, event: object) -> None:
        self._controller.library.refresh()
        self._controller.sites.refresh()
        if not isinstance(self.window().focusWidget(), QTabBar):  # whose arrows must go on working
            self.grid.setFocus()

    def _ask_for_videos(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self, "Import videos", filter=_IMPORTED)[0]:
            self._controller.library.add([Path(path) for path in paths])

    def _ask_for_folder(self) -> None:
        title = "Choose a card, a folder of videos or stills, or a flight"
        if path := QFileDialog.getExistingDirectory(self, title):
            self._controller.library.add([Path(path)])

    def _open(self) -> None:
        self._controller.library.open_requested.emit(self._listed[self.grid.current].folder)

    def _remove(self) -> None:
        ask_to_remove(self, self._controller, self._listed[self.grid.current])

    def _rename(self) -> None:
        if self.grid.current >= 0 and (flight := self._listed[self.grid.current]).facts:
            ask_to_rename(self, self._controller, flight)

    def _show_menu(self, point: QPoint) -> None:
        if self.grid.current >= 0:
            menu = flight_menu(self, self._controller, self._listed[self.grid.current])
            menu.popup(self.grid.viewport().mapToGlobal(point))

    def _fill_site_menu(self) -> None:
        self._site_menu.clear()
        if facts := (summary := self._listed[self.grid.current]).facts:
            fill_site_menu(self._site_menu, self, self._controller, summary.folder, facts.id)

    def _accept_offer(self) -> None:
        folder, sites = self._listed[self.grid.current].folder, self._controller.sites
        if offer := sites.offers.get(folder):
            sites.add_flight(offer.site.id, folder)

    def _enable(self) -> None:
        folder = self._listed[self.grid.current].folder if self.grid.current >= 0 else None
        offer = folder and self._controller.sites.offers.get(folder)
        self.accept_offer.setVisible(bool(offer))
        if offer:
            self.accept_offer.setText(f"Add to {menu_text(offer.site.name[:_LONGEST_SITE_NAME])}")
        for each in self._on_one:
            each.setEnabled(self.grid.current >= 0)

    def _list(self) -> None:
        chosen = self._listed[self.grid.current].folder if self.grid.current >= 0 else None
        self._listed = self.filter.flights()
        folders = [each.folder for each in self._listed]
        self.grid.set_count(len(folders))
        self.grid.choose(folders.index(chosen) if chosen in folders else min(len(folders) - 1, 0))
        self.grid.setVisible(bool(folders))
        self.empty.setVisible(not self._controller.library.summaries)
        self.no_match.setVisible(self.empty.isHidden() and not folders)
        self._enable()

    def _grid_item(self, position: int) -> GridItem:
        summary = self._listed[position]
        if not (facts := summary.facts):
            return GridItem(b"", (summary.folder.name, "Open it to see why."), "Cannot be opened")
        when = f"{'About ' if facts.clock_guessed else ''}{facts.started:%Y-%m-%d %H:%M}"
        stills = summary.stills
        length = count_text(stills, "still") if stills else clock_text(summary.footage_s)
        sites = self._controller.sites
        if site := sites.site_of(facts.id):
            length += f"   {site.name}"
        elif summary.line_and_zone_count:
            length += "   Has lines or zones"
        counts = counts_text(summary.totals)
        badge = "" if summary.examined_share == 1 else f"{summary.examined_share:.0%} examined"
        if summary.recording or summary.only_live:
            badge = "Recording…" if summary.recording else "Live results only"
        if offer := sites.offers.get(summary.folder):
            badge = f"Is this {offer.site.name[:_LONGEST_SITE_NAME]}?"
        if self._controller.is_examining(summary.folder):
            badge = (
                "Waiting its turn" if self._controller.is_waiting(summary.folder) else "Examining…"
            )
        return GridItem(
            facts.thumbnail,
            (facts.name, f"{when}   {length}", counts or ("" if badge else "Nothing found")),
            badge,
        )
