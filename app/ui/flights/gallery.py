"""Shows the best crop of each sighting, with one key for each verdict."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize
from PySide6.QtWidgets import QComboBox, QMenu, QWidget

from app.flight.review.review import Review, SightingRef
from app.flight.review.splitting import split_from, split_off
from app.flight.store.edits import Split, Standing
from app.flight.store.spans import clock_text
from app.ui.flights.map.position_line import PositionLine
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.sighting_grid import SightingGrid
from app.ui.theme import class_icon
from app.ui.widgets.basics import Grow, ask_text, button, column, label, row, shortcut, tip
from app.ui.widgets.picture_grid import GridItem
from detector.labels.class_rules import spelt_as_in

_LISTS: dict[str, Standing | None] = {
    "All": None, "To review": "unreviewed", "Confirmed": "confirmed", "Dismissed": "dismissed",
}  # fmt: skip
_NEW = "Not seen live"
_ORDERS = {"By time": "first_s", "Least sure first": "score", "By class": "class_id"}
_BADGES = {"confirmed": ("Confirmed", "good"), "dismissed": ("Dismissed", "muted")}
_TIPS = (
    "It is real, and counts whatever the threshold",
    "It is not real, and never counts",
    "Confirm it as another class",
    "It was counted twice: press this on one, then on the other",
    "It is two objects: go to a frame where its box is on the other one",
    "A few words, which go into the exports",
)


class Gallery(QWidget):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self._flight = flight
        self.rows = np.zeros(0, int)
        self._merging: SightingRef | None = None  # the first of the two
        self._updating = False
        self.grid = SightingGrid(self._grid_item, flight, QSize(112, 96), "Sightings")
        self.which, self.order = QComboBox(), QComboBox()
        self.hint = label(role="muted", wrap=True)
        self.progress = label(role="muted")
        self.position = PositionLine(flight)
        for box, choices in ((self.which, _LISTS), (self.order, _ORDERS)):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.addItems(list(choices))
            box.currentIndexChanged.connect(self._list)
            box.activated.connect(lambda _: self.grid.setFocus())
        self._classes = QMenu(self)
        self._classes.aboutToShow.connect(self._fill_classes)
        self._actions = (
            button("Confirm", partial(self.decide, "confirmed"), "C"),
            button("Dismiss", partial(self.decide, "dismissed"), "X"),
            button("Class", lambda: None),
            button("Merge", self.merge, "M"),
            button("Split", lambda: None),
            button("Note", self._write_note, "N"),
        )
        self._actions[2].setMenu(self._classes)
        self._actions[2].setToolTip("1 to 9")
        self._actions[4].setMenu(self._split_menu())
        for action, text in zip(self._actions, _TIPS, strict=True):
            tip(action, text)

        top = row(self.which, self.order, None, self.progress)
        chosen = self.position, self.hint, row(*self._actions, spacing=4)
        self.setLayout(column(top, Grow(self.grid), *chosen, margins=(10, 8, 10, 8)))
        self.grid.selectionModel().selectionChanged.connect(self._chosen)
        self.grid.clicked.connect(self._chosen)
        flight.changed.connect(self._list)
        flight.selection_changed.connect(self._show_selection)
        self._list()

    def decide(self, standing: Standing, class_name: str = "") -> None:
        """Gives the chosen sighting a verdict, and moves on to the next."""
        self._flight.in_turn(partial(self._decide, standing, class_name))

    def reclass(self, class_id: int) -> None:
        """Confirms the chosen sighting as the class with that index, if there is one."""
        self._flight.in_turn(partial(self._reclass, class_id))

    def merge(self) -> None:
        """Marks the chosen sighting for merging, or merges it with the one that was marked."""
        self._flight.in_turn(self._merge)

    def split(self, make: Callable[[Review, int, float], Split]) -> None:
        """Splits the chosen sighting at the frame on screen, with the edit that `make` gives."""
        self._flight.in_turn(partial(self._split, make))

    def _split_menu(self) -> QMenu:
        menu = QMenu(self)
        for text, keys, make in (
            ("From this frame on, it is another object", "S", split_from),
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
            if (row := flight.review.row_of(ref)) >= 0:
                flight.select(row)

        flight.change(lambda review: review.decide(row, standing, class_name), go_to_following)

    def _reclass(self, class_id: int) -> None:
        if class_id < len(classes := self._flight.review.sightings.classes):
            self._decide("confirmed", classes[class_id])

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

    def _fill_classes(self) -> None:
        self._classes.clear()
        for class_id, name in enumerate(self._flight.review.sightings.classes):
            key = f"\t{class_id + 1}" if class_id < 9 else ""
            text = " ".join(name.replace("&", "&&").split()) + key
            self._classes.addAction(class_icon(class_id), text, partial(self.reclass, class_id))
        self._classes.addAction("Another class…", self._new_class)

    def _new_class(self) -> None:
        if name := ask_text(self, "What is it?"):
            self.decide("confirmed", spelt_as_in(self._flight.review.sightings.classes, name))

    def _list(self) -> None:
        review = self._flight.review
        new = review.new_finds()
        self.position.setVisible(bool(review.flight.geodata.sources))
        with QSignalBlocker(self.which):
            if new is not None and self.which.findText(_NEW) < 0:
                self.which.addItem(_NEW)
                self.which.setCurrentText(_NEW)
        rows = review.sightings.listed(review.box_filter, _LISTS.get(self.which.currentText()))
        if new is not None and self.which.currentText() == _NEW:
            rows = rows[new[rows]]
        keys = review.sightings.records[_ORDERS[self.order.currentText()]][rows]
        self.rows, self._updating = rows[np.argsort(keys, kind="stable")], True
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
            self.hint.setText("Click a sighting here or in the picture to review it.")
        elif len(self.rows):
            self.hint.setText(
                self._note()[:100] or "C confirms, X dismisses, 1 to 9 set the class."
            )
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
        sightings, decision = review.sightings, review.sightings.decision(row)
        record = sightings.records[row]
        score = f"{record['score']:.0%}" if record["id"] > 0 else "kept by you"
        if drawn := sightings.drawn_box_behind(row):
            score = "added" if drawn.added else "drawn"
        name, kind = sightings.class_name(row), review.kind(row)
        lines = (
            f"#{sightings.number(row)} {name}" + (f": {kind}" if kind not in ("", name) else ""),
            f"{clock_text(record['best_s'])}  {score}  {decision.note}",
        )
        badge = _BADGES.get(decision.standing, ("", ""))
        if row == review.row_of(self._merging):
            badge = ("Merging", "warning")
        return GridItem(review.crop(row), lines, *badge, dimmed=decision.standing == "dismissed")
