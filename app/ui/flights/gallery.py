"""Shows the best crop of each sighting, with one key for each verdict."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Signal
from PySide6.QtWidgets import QComboBox, QMenu, QWidget

from app.flight.review.review import Review, SightingRef
from app.flight.review.splitting import split_from, split_off
from app.flight.store.edits import Split, Standing
from app.ui.flights.judging.captions import (
    moment_of,
    score_of,
    sighting_item,
    suggestion_of,
    title_of,
)
from app.ui.flights.judging.class_menu import ClassMenu
from app.ui.flights.judging.lookalike_dialog import offer_lookalikes
from app.ui.flights.judging.views_dialog import ViewsDialog
from app.ui.flights.map.position_line import PositionLine
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.sighting_grid import SightingGrid
from app.ui.widgets.basics import Grow, ask_text, button, column, label, row, shortcut, tip
from app.ui.widgets.picture_grid import GridItem

LISTS: dict[str, Standing | None] = {
    "All": None, "To review": "unreviewed", "Confirmed": "confirmed", "Dismissed": "dismissed",
}  # fmt: skip
_NEW = "Not seen live"
_ORDERS = {
    "Likeliest first": "",
    "By time": "first_s",
    "Least sure first": "score",
    "By class": "class_id",
}


class Gallery(QWidget):
    grid_requested = Signal()

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self._flight = flight
        self.rows = np.zeros(0, int)
        self._merging: SightingRef | None = None  # the first of the two
        self._updating = False
        self.grid = SightingGrid(self._grid_item, flight, QSize(112, 88), "Sightings")
        self.which, self.order = QComboBox(), QComboBox()
        self.hint = label(role="muted", wrap=True)
        self.progress = label(role="muted")
        self.position = PositionLine(flight)
        for box, choices in ((self.which, LISTS), (self.order, _ORDERS)):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.addItems(list(choices))
            box.currentIndexChanged.connect(self._list)
            box.activated.connect(lambda _: self.grid.setFocus())
        self.classes = ClassMenu(self, flight, partial(self.decide, "confirmed"))
        self._lay_out()
        self.grid.selectionModel().selectionChanged.connect(self._chosen)
        self.grid.clicked.connect(self._chosen)
        flight.changed.connect(self._list)
        flight.selection_changed.connect(self._show_selection)
        self._list()

    def decide(self, standing: Standing, class_name: str = "") -> None:
        """Gives the chosen sighting a verdict, and moves on to the next."""
        self._flight.in_turn(partial(self._decide, standing, class_name))

    def merge(self) -> None:
        """Marks the chosen sighting for merging, or merges it with the one that was marked."""
        self._flight.in_turn(self._merge)

    def split(self, make: Callable[[Review, int, float], Split]) -> None:
        """Splits the chosen sighting at the frame on screen, with the edit that `make` gives."""
        self._flight.in_turn(partial(self._split, make))

    def show_views(self) -> None:
        """Shows every view of the chosen sighting."""
        self._flight.settle()
        if self._flight.row >= 0:
            dialog = ViewsDialog.of_sighting(self, self._flight, self._flight.row)
            dialog.decided.connect(self.decide)

    def _dismiss_alike(self) -> None:
        flight = self._flight
        flight.settle()
        if flight.row >= 0:
            offer_lookalikes(self, flight, [flight.row], flight.review.box_filter)

    def _lay_out(self) -> None:
        split = button("Split", lambda: None)
        split.setMenu(self._split_menu())
        confirm, dismiss = (partial(self.decide, each) for each in ("confirmed", "dismissed"))
        verdicts = (
            tip(button("Confirm", confirm, "C"), "It is real, and counts whatever the threshold"),
            tip(button("Dismiss", dismiss, "X"), "It is not real, and never counts"),
            self.classes.make_button(),
            tip(button("Merge", self.merge, "M"), "It counts twice: press on one, then the other"),
            tip(split, "It is two objects: go to a picture where its box is on the other one"),
            tip(button("Note", self._write_note, "N"), "A few words, which go into the exports"),
        )
        aids = (
            tip(button("Every view", self.show_views), "Each picture of that ground", "V"),
            tip(button("Dismiss all like this…", self._dismiss_alike, "Shift+X"), "It asks first"),
        )
        self._actions = *verdicts, *aids
        grid = button("Review all", self.grid_requested.emit, role="primary")
        tip(grid, "Fills the window with crops, to judge many at once", "R")
        rows = row(*verdicts, spacing=4), row(*aids, None, self.progress, spacing=4)
        parts = row(self.which, self.order, None, grid), Grow(self.grid), self.position, self.hint
        self.setLayout(column(*parts, *rows, spacing=4, margins=(10, 8, 10, 6)))

    def _split_menu(self) -> QMenu:
        menu = QMenu(self)
        for text, keys, make in (
            ("From this picture on, it is another object", "S", split_from),
            ("Only while it stays in view here, it is another object", "Shift+S", split_off),
        ):
            action = partial(self.split, make)
            menu.addAction(f"{text}\t{keys}", action)
            shortcut(keys, action, self, anywhere=True)
        return menu

    def _split(self, make: Callable[[Review, int, float], Split]) -> None:
        flight, row = self._flight, self._flight.row

        def split(review: Review) -> Split:
            review.edit(edit := make(review, row, flight.time_s))
            return edit

        if row >= 0:
            flight.player.playing = False
            flight.change(split, self._show_split)

    def _show_split(self, split: Split) -> None:
        flight, review = self._flight, self._flight.review
        flight.select(row := review.row_at(split.other), jump=False)
        if row >= 0 and not review.counted[row]:
            number = review.sightings.number(row)
            flight.controller.news.emit(f"The new sighting, #{number}, counts if you confirm it.")

    def _decide(self, standing: Standing, class_name: str) -> None:
        flight, row, position = self._flight, self._flight.row, self.grid.current
        if row < 0:
            return
        following = self.rows[position + 1 : position + 2] if position >= 0 else self.rows[:0]
        ref = flight.review.ref(int(following[0])) if len(following) else None

        def go_to_following(_: None) -> None:
            waiting = self.rows[flight.review.sightings.having("unreviewed")[self.rows]]
            if len(waiting) and not _ORDERS[self.order.currentText()]:
                flight.select(int(waiting[0]))
            elif (row := flight.review.row_of(ref)) >= 0:
                flight.select(row)

        flight.change(lambda review: review.decide(row, standing, class_name), go_to_following)

    def _merge(self) -> None:
        flight = self._flight
        first, second = flight.review.row_of(self._merging), flight.row
        self._merging = flight.review.ref(second) if first < 0 else None
        if min(first, second) >= 0 and first != second:
            flight.change(lambda review: review.merge(first, second))
        self._list()

    def _write_note(self) -> None:
        flight = self._flight
        flight.settle()  # the dialog must open before the note's first letters are typed
        if flight.row < 0:
            return
        anchor, note = flight.review.sightings.anchor(flight.row), self._note()
        if (text := ask_text(self, "Note on this sighting:", note)) not in (None, note):
            flight.change(lambda review: review.write_note(anchor, text or ""))

    def _note(self) -> str:
        return self._flight.review.sightings.decision(self._flight.row).note

    def _list(self) -> None:
        review = self._flight.review
        new = review.new_finds()
        self.position.setVisible(bool(review.flight.geodata.sources))
        with QSignalBlocker(self.which):
            if new is not None and self.which.findText(_NEW) < 0:
                self.which.addItem(_NEW)
                self.which.setCurrentText(_NEW)
        rows = review.sightings.listed(review.box_filter, LISTS.get(self.which.currentText()))
        if new is not None and self.which.currentText() == _NEW:
            rows = rows[new[rows]]
        if field := _ORDERS[self.order.currentText()]:
            rows = rows[np.argsort(review.sightings.records[field][rows], kind="stable")]
        self.rows, self._updating = rows if field else review.ranking.likeliest_first(rows), True
        self.grid.set_count(len(rows))
        left = len(review.sightings.listed(review.box_filter, "unreviewed"))
        self.progress.setText(f"{left} to review" if left else "")
        self._show_selection()

    def _show_selection(self) -> None:
        flight, self._updating = self._flight, True
        self.grid.choose(next(iter(np.flatnonzero(self.rows == flight.row).tolist()), -1))
        self._updating = False
        for action in self._actions:
            action.setEnabled(flight.row >= 0 or flight.is_behind)  # Undo is about to choose one
        if flight.review.row_of(self._merging) >= 0:
            self.hint.setText("Now choose the same object's other sighting, and press M.")
        elif len(self.rows) and flight.row < 0:
            self.hint.setText("Click a sighting. To add one, right-click the picture.")
        elif len(self.rows):
            remark = self._note()[:100] or suggestion_of(flight.review, flight.row)
            self.hint.setText(remark or "C confirms, X dismisses, 1 to 9 set the class.")
        elif self.which.currentText() == _NEW:
            self.hint.setText("The skipped frames held nothing new.")
        elif flight.controller.is_examining(flight.folder):
            self.hint.setText("Sightings appear here as they are found.")
        elif not flight.review.examination:
            self.hint.setText("Press Examine to find the objects in this flight.")
        elif self.which.currentIndex():
            self.hint.setText("There are none in this list.")
        else:
            self.hint.setText("No sightings here. A lower threshold may show some.")

    def _chosen(self) -> None:
        if not self._updating and self.grid.current >= 0:
            self._flight.select(int(self.rows[self.grid.current]))

    def _grid_item(self, position: int) -> GridItem:
        review, row = self._flight.review, int(self.rows[position])
        moment = moment_of(review, row)
        if review.flight.only_stills:  # its suffix would leave no room for the score
            moment = PurePath(moment).stem[-8:]
        remarks = score_of(review, row), moment, review.sightings.decision(row).note
        item = sighting_item(review, row, (title_of(review, row), "  ".join(filter(None, remarks))))
        if row == review.row_of(self._merging):
            return item._replace(badge="Merging", badge_colour="warning")
        return item
