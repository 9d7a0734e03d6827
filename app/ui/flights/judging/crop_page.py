"""Fills the window with a flight's crops, likeliest first, to be judged many at a time.

The crops that the operator has seen keep their places until another list is asked for. A verdict
reorders only those further down, and what an examination finds meanwhile waits behind a button.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from app.flight.review.review import Review
from app.flight.store.edits import Standing
from app.tracking.box_filter import BoxFilter
from app.ui.flights.gallery import LISTS
from app.ui.flights.judging.captions import moment_of, short_lines, sighting_item, title_of
from app.ui.flights.judging.class_menu import ClassMenu
from app.ui.flights.judging.crop_grid import CropGrid
from app.ui.flights.judging.lookalike_dialog import offer_lookalikes
from app.ui.flights.judging.views_dialog import ViewsDialog
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.spot_menus import SpotMenus
from app.ui.widgets.basics import Grow, button, column, key_text, label, row, shortcut, tip
from app.ui.widgets.picture_grid import GridItem
from app.ui.widgets.title_label import TitleLabel

_ALL_CLASSES = "Every class"
_ADVICE = "Drag, Shift or Ctrl chooses several. Enter shows one in its picture."


class CropPage(QWidget):
    left = Signal()

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self.setObjectName("transport")
        self._flight = flight
        self._tracks = np.zeros(0, int)  # one for each crop, since rows change with any edit
        self._listed_for: tuple[object, ...] = ()
        self.rows = np.zeros(0, int)
        """The row of each crop's sighting, or -1 if that has gone."""
        self.grid = CropGrid(self._grid_item, flight)
        self.which, self.class_name, self.doubtful = QComboBox(), QComboBox(), QCheckBox()
        self.progress, self.detail = label(role="muted"), TitleLabel(role="muted")
        self.more = button("", self._list, "F5", "primary")
        self.classes = ClassMenu(self, flight, partial(self.decide, "confirmed"))
        self.which.addItems(list(LISTS))
        for box, name in ((self.which, "Verdict"), (self.class_name, "Class")):
            box.setAccessibleName(name)
            box.setMinimumWidth(124)
            box.currentIndexChanged.connect(self._list)
        self._lay_out()
        self._add_keys()
        self.doubtful.toggled.connect(self._list)
        self.grid.selectionModel().selectionChanged.connect(self._show_selection)
        self.grid.activated.connect(self._show_in_picture)
        self.grid.customContextMenuRequested.connect(self._select_in_flight)
        SpotMenus(flight).offer_on_chosen(self.grid)
        flight.changed.connect(self._refresh)

    def open(self, class_name: str = "") -> None:
        """Lists the crops, of one class if it is named. The last list is kept if it still holds."""
        classes = self._flight.review.sightings.classes
        with QSignalBlocker(self.class_name):
            wanted = class_name or self.class_name.currentText()
            self.class_name.clear()
            self.class_name.addItems([_ALL_CLASSES, *classes])
            self.class_name.setCurrentText(wanted)
        self._refresh()
        if self._listed_for != self._request() or not self.more.isHidden():
            self._list()
        self.grid.setFocus()

    def showEvent(self, event: object) -> None:
        self._show_counts()

    def decide(self, standing: Standing, class_name: str = "") -> None:
        """Gives the chosen crops a verdict, and chooses the next one that has none."""
        self._flight.in_turn(partial(self._decide, standing, class_name))

    def undo(self, *, redo: bool = False) -> None:
        """Undoes or redoes a step, and chooses the crops that it changed."""

        def undo(review: Review) -> np.ndarray:
            before = self._verdicts()
            review.undo(redo=redo)
            return before

        def choose_changed(before: np.ndarray) -> None:
            if len(before) == len(after := self._verdicts()):
                self.grid.choose_all(np.flatnonzero(before != after))

        self._flight.change(undo, choose_changed)

    def _lay_out(self) -> None:
        choose_rest = partial(self._flight.in_turn, self._choose_rest_of_screen)
        actions = (
            ("Confirm", "C", partial(self.decide, "confirmed"), "They are real"),
            ("Dismiss", "X", partial(self.decide, "dismissed"), "They are not real"),
            ("No verdict", "U", partial(self.decide, "unreviewed"), "To review them again"),
            ("Rest of screen", "A", choose_rest, "Chooses those on screen that have no verdict"),
            ("Dismiss all like this…", "Shift+X", self._dismiss_alike, "It shows them first"),
            ("Every view", "V", self._show_views, "Each picture of that ground"),
        )
        buttons = [
            tip(button(f"{text}  ({key_text(keys)})", action, keys), remark)
            for text, keys, action, remark in actions
        ]
        buttons.insert(2, self.classes.make_button())
        advice = TitleLabel(role="muted")
        advice.setText(_ADVICE)
        top = row(
            tip(button("Back", self.left.emit, "R"), "To the picture. Everything here is saved"),
            self.which,
            self.class_name,
            tip(self.doubtful, "They do not count unless you confirm them", "D"),
            Grow(advice),
            tip(self.more, "Lists the crops again"),
            self.progress,
            tip(button("Undo", self.undo, "Ctrl+Z"), "The last verdict, on all that it was for"),
            spacing=10,
            margins=(12, 5, 12, 3),
        )
        bottom = row(*buttons, 6, Grow(self.detail), margins=(12, 3, 12, 4))
        grid = row(self.grid, margins=(8, 0, 0, 0))
        self.setLayout(column(top, Grow(grid), bottom, spacing=0, margins=0))

    def _add_keys(self) -> None:
        actions: dict[str, Callable[[], object]] = {
            "D": self.doubtful.toggle,
            "Ctrl+W": self.left.emit,
            "Ctrl+Shift+Z": partial(self.undo, redo=True),
            "+": partial(self.grid.change_size, 1),
            "=": partial(self.grid.change_size, 1),
            "-": partial(self.grid.change_size, -1),
            **{str(i + 1): partial(self.classes.choose, i) for i in range(9)},
        }
        for keys, action in actions.items():
            shortcut(keys, action, self, anywhere=True)

    def _filter(self, *, doubtful: bool) -> BoxFilter:
        """Returns the flight's filter, narrowed to the chosen class. That shows even if hidden."""
        review, chosen = self._flight.review, self.class_name.currentText()
        hidden = review.box_filter.hidden
        if self.class_name.currentIndex() > 0:
            hidden = frozenset(review.sightings.classes) - {chosen}
        return BoxFilter(0 if doubtful else review.box_filter.threshold, hidden)

    def _wanted(self, standing: Standing | None) -> np.ndarray:
        box_filter = self._filter(doubtful=self.doubtful.isChecked())
        return self._flight.review.sightings.listed(box_filter, standing)

    def _request(self) -> tuple[object, ...]:
        return self._results, self._filter(doubtful=self.doubtful.isChecked())

    @property
    def _results(self) -> tuple[int | None, bool]:
        """Changes when crops could stand for other sightings. Tracks mean nothing in another
        examination, and as one finishes it joins many, so that two crops would be one sighting."""
        review = self._flight.review
        return review.flight.facts.examination, bool(
            review.examination and review.examination.finished
        )

    def _list(self) -> None:
        sightings, ranking = self._flight.review.sightings, self._flight.review.ranking
        rows = ranking.likeliest_first(self._wanted(LISTS[self.which.currentText()]))
        self._tracks, self._listed_for = sightings.records["id"][rows], self._request()
        self.grid.clearSelection()
        self.grid.set_count(len(rows))
        self.grid.scrollToTop()
        self._refresh()
        if self.isVisible():
            self.grid.setFocus()
        if len(rows):
            self.grid.suggest(0)

    def _refresh(self) -> None:
        review = self._flight.review
        self.rows = review.sightings.rows_of_tracks(self._tracks)
        if self._listed_for and self._listed_for[0] != self._results:
            self._list()
            self.grid.clearSelection()
            if self.isVisible():
                self._flight.controller.news.emit("The new results have replaced the crops.")
        elif self.isVisible():
            self._rerank_below_screen()
            self._show_counts()

    def _rerank_below_screen(self) -> None:
        """Sorts the crops that wait beyond those in view and those that are chosen."""
        if not len(on_screen := self.grid.on_screen):
            return
        last_seen = max([on_screen[-1] + self.grid.across, *self.grid.chosen[-1:]])
        positions = np.flatnonzero(self._has("unreviewed"))
        positions = positions[positions > last_seen]
        order = self._flight.review.ranking.likeliest_first(np.unique(self.rows[positions]))
        places = np.zeros(len(self._flight.review.sightings.records), int)
        places[order] = np.arange(len(order))
        moved = positions[np.argsort(places[self.rows[positions]], kind="stable")]
        self._tracks[positions], self.rows[positions] = self._tracks[moved], self.rows[moved]

    def _show_counts(self) -> None:
        sightings = self._flight.review.sightings
        wanted = self._wanted(LISTS[self.which.currentText()])
        unlisted = np.count_nonzero(~np.isin(wanted, self.rows))
        self.more.setText(f"Show {unlisted:,} new")
        self.more.setVisible(bool(unlisted))
        sure, every = (sightings.listed(self._filter(doubtful=each)) for each in (False, True))
        self.doubtful.setText(f"Also the {len(every) - len(sure):,} below the threshold")
        self.progress.setText(f"{len(self._wanted('unreviewed')):,} to review")
        self.grid.viewport().update()
        self._show_selection()

    def _has(self, standing: Standing) -> np.ndarray:
        """Marks the crops that have that verdict."""
        return np.append(self._flight.review.sightings.having(standing), False)[self.rows]

    def _verdicts(self) -> np.ndarray:
        """Returns a number for each crop that changes with its verdict or its class."""
        class_ids = np.append(self._flight.review.sightings.records["class_id"], -1)[self.rows]
        return 4 * class_ids + 2 * self._has("confirmed") + self._has("dismissed")

    def _chosen_rows(self) -> list[int]:
        """Returns the chosen sightings, each once, with the one that has the focus first."""
        chosen = self.grid.chosen
        rows = self.rows[chosen[np.argsort(chosen != self.grid.current, kind="stable")]]
        return list(dict.fromkeys(rows[rows >= 0].tolist()))

    def _choose_rest_of_screen(self) -> None:
        on_screen = self.grid.on_screen
        self.grid.choose_all(on_screen[self._has("unreviewed")[on_screen]])

    def _decide(self, standing: Standing, class_name: str) -> None:
        flight, chosen, rows = self._flight, self.grid.chosen, self._chosen_rows()
        if not rows:
            return
        is_spared = np.zeros(len(flight.review.sightings.records), bool)
        if standing == "dismissed" and len(rows) > 1:  # a wide selection must not lose a find
            is_spared = flight.review.sightings.having("confirmed")
        if spared := np.count_nonzero(is_spared[rows]):
            flight.controller.news.emit(
                f"{spared} confirmed stayed as confirmed. To dismiss one, choose it alone."
            )
        if not class_name:
            is_spared |= flight.review.sightings.having(standing)
        rows = [row for row in rows if not is_spared[row]]
        flight.change(
            lambda review: review.decide_all(rows, standing, class_name),
            lambda _: self._suggest_from(int(chosen[0]) + 1),
        )

    def _suggest_from(self, position: int) -> None:
        if len(waiting := np.flatnonzero(self._has("unreviewed")[position:])):
            self.grid.suggest(position + int(waiting[0]))
        else:
            self.grid.clearSelection()

    def _dismiss_alike(self) -> None:
        self._flight.settle()
        if rows := self._chosen_rows():
            box_filter = self._filter(doubtful=self.doubtful.isChecked())
            then = partial(self._suggest_from, int(self.grid.chosen[0]))
            offer_lookalikes(self, self._flight, rows, box_filter, then)

    def _show_views(self) -> None:
        self._flight.settle()
        for chosen in self._chosen_rows()[:1]:
            self.grid.choose_all(np.flatnonzero(self.rows == chosen))
            dialog = ViewsDialog.of_sighting(self, self._flight, chosen)
            dialog.decided.connect(self.decide)
            dialog.accepted.connect(self.left)

    def _select_in_flight(self) -> None:
        self._flight.select(next(iter(self._chosen_rows()), -1), jump=False)

    def _show_in_picture(self) -> None:
        self._flight.settle()
        for chosen in self._chosen_rows()[:1]:
            self.left.emit()
            self._flight.select(chosen)

    def _show_selection(self) -> None:
        review, rows = self._flight.review, self._chosen_rows()
        if len(rows) == 1:
            note = review.sightings.decision(rows[0]).note
            text = f"{title_of(review, rows[0])}   {moment_of(review, rows[0])}   {note}"
        elif rows:
            text = f"{len(rows):,} chosen"
        else:
            text = "None is chosen." if len(self.rows) else "There are no sightings in this list."
        self.detail.setText(text)

    def _grid_item(self, position: int) -> GridItem:
        review, row = self._flight.review, int(self.rows[position])
        if row < 0:
            return GridItem(b"", ("Gone",), dimmed=True)
        item = sighting_item(review, row, short_lines(review, row))
        return item._replace(faint=review.sightings.is_below(row, review.box_filter.threshold))
