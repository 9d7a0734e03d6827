"""Shows every flight in the library, with its picture, date and counts."""

from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QFileDialog, QTabBar, QWidget

from app.flight.library import Summary, is_own
from app.flight.store.spans import clock_text
from app.ui.flights.controller import FlightController
from app.ui.search.search_dialog import SearchDialog
from app.ui.widgets.basics import VIDEO_FILES, Grow, button, column, confirm, row, tip
from app.ui.widgets.empty_state import EmptyState
from app.ui.widgets.picture_grid import GridItem, PictureGrid

_EMPTY = (
    "Import videos, a memory card or a folder of stills, or drop them here.\n"
    "Skytally examines every frame and counts each object once. Your files are never changed."
)


class LibraryPage(QWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self._listed: list[Summary] = []
        self.grid = PictureGrid(self._grid_item, QSize(312, 176), lines=3)
        self.grid.setAccessibleName("Flights")
        self.grid.setSpacing(4)
        self.empty = EmptyState("No flights yet", _EMPTY)
        self._on_one = (
            tip(button("Open", self._open), "Or double-click a flight", "Enter"),
            tip(button("Remove…", self._remove, "Del"), "Videos that you imported are not touched"),
        )
        videos = button("Import videos…", self._ask_for_videos, "Ctrl+I", "primary")
        card = button("Import a card or folder…", self._ask_for_folder, "Ctrl+Shift+I")
        tip(videos, "They are read where they lie, and examined at once")
        tip(card, "Every video and still in it, sorted into flights")
        searches = button("Searches…", lambda: SearchDialog(self, controller).show(), "Ctrl+F")
        tip(searches, "Search areas, the ground that their flights saw, and the gaps")
        top = row(videos, card, searches, None, *self._on_one, spacing=8)
        self.setLayout(column(top, Grow(self.grid), Grow(self.empty), margins=(12, 12, 12, 0)))
        self.grid.activated.connect(self._open)
        self.grid.selectionModel().selectionChanged.connect(self._enable)
        controller.library.changed.connect(self._list)
        self._list()

    def showEvent(self, event: object) -> None:
        self._controller.library.refresh()
        if not isinstance(self.window().focusWidget(), QTabBar):  # whose arrows must go on working
            self.grid.setFocus()

    def _ask_for_videos(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self, "Import videos", filter=VIDEO_FILES)[0]:
            self._controller.library.add([Path(path) for path in paths])

    def _ask_for_folder(self) -> None:
        title = "Choose a card, a folder of videos or stills, or a flight"
        if path := QFileDialog.getExistingDirectory(self, title):
            self._controller.library.add([Path(path)])

    def _open(self) -> None:
        self._controller.library.open_requested.emit(self._listed[self.grid.current].folder)

    def _remove(self) -> None:
        folder = self._listed[self.grid.current].folder
        name = self._grid_item(self.grid.current).lines[0]
        question = f"Take {name} off this list? Its folder stays."
        if is_own(folder):
            question = (
                f"Move {name} to the bin, with its verdicts, "
                "lines, corrected boxes and any video recorded live? Videos and stills that you "
                "imported stay where they are."
            )
        if confirm(self, question, "Remove"):
            self._controller.library.remove(folder)

    def _enable(self) -> None:
        for each in self._on_one:
            each.setEnabled(self.grid.current >= 0)

    def _list(self) -> None:
        chosen = self._listed[self.grid.current].folder if self.grid.current >= 0 else None
        self._listed = self._controller.library.summaries
        folders = [each.folder for each in self._listed]
        self.grid.set_count(len(folders))
        self.grid.choose(folders.index(chosen) if chosen in folders else min(len(folders) - 1, 0))
        self.grid.setVisible(bool(folders))
        self.empty.setVisible(not folders)
        self._enable()

    def _grid_item(self, position: int) -> GridItem:
        summary = self._listed[position]
        if not (facts := summary.facts):
            return GridItem(b"", (summary.folder.name, "Open it to see why."), "Cannot be opened")
        when = f"{'About ' if facts.clock_guessed else ''}{facts.started:%Y-%m-%d %H:%M}"
        length = f"{summary.stills} stills" if summary.stills else clock_text(summary.footage_s)
        length += "   Has lines or zones" if summary.line_and_zone_count else ""
        counts = ", ".join(f"{count} {name}" for name, count in summary.totals.items())
        badge = "" if summary.examined_share == 1 else f"{summary.examined_share:.0%} examined"
        if summary.recording or summary.only_live:
            badge = "Recording…" if summary.recording else "Live results only"
        return GridItem(
            facts.thumbnail,
            (facts.name, f"{when}   {length}", counts or ("" if badge else "Nothing found")),
            "Examining…" if self._controller.is_examining(summary.folder) else badge,
        )
