"""Lists a flight's bookmarks, the moments that the operator wants to come back to."""

from PySide6.QtWidgets import QListWidget, QWidget

from app.flight.store.edits import Bookmark, Removal
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import Grow, ask_text, button, column, row, tip
from app.ui.widgets.empty_state import EmptyState


class BookmarkPanel(QWidget):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self._flight = flight
        self._listed: list[tuple[int, Bookmark]] = []
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setAccessibleName("Bookmarks")
        self._empty = EmptyState("No bookmarks yet", "Press B to mark the picture on screen.")
        add = tip(button("New bookmark", self.add), "Marks the picture on screen", "B")
        self._remove_button = tip(button("Remove", self._remove, "Del"), "Undo brings it back")
        top = row(add, self._remove_button, spacing=4)
        self.setLayout(column(top, Grow(self.list), Grow(self._empty), margins=(10, 8, 10, 8)))
        self.list.currentRowChanged.connect(self._enable_buttons)
        self.list.itemClicked.connect(self._jump)
        self.list.itemActivated.connect(self._jump)
        flight.changed.connect(self._refresh)
        self._refresh()

    def add(self) -> None:
        time_s = self._flight.time_s
        text = ask_text(self, "A note for the bookmark, if you like:")
        if text is not None:
            self._flight.change(lambda review: review.edit(Bookmark(time_s, text)))

    def _jump(self) -> None:
        self._flight.seek(self._listed[self.list.currentRow()][1].time_s)

    def _remove(self) -> None:
        removal = Removal(self._listed[self.list.currentRow()][0])
        self._flight.change(lambda review: review.edit(removal))

    def _refresh(self) -> None:
        listed = sorted(self._flight.review.bookmarks.items(), key=lambda item: item[1].time_s)
        if listed != self._listed:
            self._listed = listed
            self.list.clear()
            name_of = self._flight.review.flight.name_of_moment
            self.list.addItems([f"{name_of(each.time_s)}   {each.text}" for _, each in listed])
        self._empty.setVisible(not listed)
        self.list.setVisible(bool(listed))
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        self._remove_button.setEnabled(self.list.currentRow() >= 0)
