"""Shows each doubtful link as two pictures side by side, with one key for each answer."""

from functools import partial

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QWidget

from app.counting.wording import count_text
from app.flight.review.doubles import Doubts
from app.flight.review.splitting import answer
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.sighting_grid import SightingGrid
from app.ui.widgets.basics import Grow, button, column, label, row, tip
from app.ui.widgets.empty_state import EmptyState
from app.ui.widgets.picture_grid import GridItem

_PICTURE = QSize(170, 150)  # so that two, and no more, fit across the side of the page


class DoublesPanel(QWidget):
    left = Signal()

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self.setObjectName("doubles")
        self._flight = flight
        self._position = 0  # it stays when a pair is answered, so the next pair takes its place
        self._updating = False
        self.grid = SightingGrid(self._grid_item, flight, _PICTURE, "Possible doubles")
        self.ranges, self.question = label(wrap=True), label(role="muted", wrap=True)
        self._empty = EmptyState("Nothing to check", "No pair is waiting for an answer.")
        same = button("One object  (M)", partial(self.answer, same=True), "M")
        different = button("Two objects  (S)", partial(self.answer, same=False), "S")
        self._answers = tip(same, "They count once"), tip(different, "Each of them counts")
        back = tip(button("Back", self.left.emit), "To the sightings", "D")

        top = row(Grow(label("POSSIBLE DOUBLES", "heading")), back)
        parts = top, self.ranges, Grow(self.grid), Grow(self._empty), self.question
        self.setLayout(column(*parts, row(*self._answers), margins=(10, 4, 10, 8)))
        self.grid.selectionModel().selectionChanged.connect(self._chosen)
        self.grid.clicked.connect(self._chosen)
        flight.changed.connect(self._list)

    def showEvent(self, event: object) -> None:
        self._list()
        self._go_to_chosen()

    def answer(self, *, same: bool) -> None:
        """Says whether the chosen pair is one object, and moves on to the next."""
        self._flight.in_turn(partial(self._answer, same))

    @property
    def _doubts(self) -> Doubts:
        return self._flight.doubts

    def _answer(self, same: bool) -> None:
        if self._position // 2 < len(self._doubts.pairs):
            edit = partial(answer, pair=self._doubts.pair(self._position // 2), same=same)
            self._flight.change(edit, lambda _: self._go_to_chosen())

    def _list(self) -> None:
        if not self.isVisible():
            return
        count = len(self._doubts.pairs)
        if self._position >= 2 * count:
            self._position = max(2 * count - 2, 0)
        self._updating = True
        self.grid.set_count(2 * count)
        self.grid.choose(self._position if count else -1)
        self._updating = False
        had_focus = self.grid.hasFocus() or self.hasFocus()
        self.grid.setVisible(count > 0)
        self._empty.setVisible(not count)
        if had_focus:  # the page's keys work only while it has the focus
            (self.grid if count else self).setFocus()
        for each in self._answers:
            each.setEnabled(count > 0 or self._flight.is_behind)
        ranges = [
            count_text(each, name) for name, each in self._doubts.by_class.items() if each.bounds
        ]
        self.ranges.setText(", ".join(ranges))
        place = f"Pair {self._position // 2 + 1} of {count}"
        self.question.setText(f"{place}: is it one object, or two?" if count else "")

    def _chosen(self) -> None:
        if not self._updating and self.grid.current >= 0:
            self._position = self.grid.current
            self._list()
            self._go_to_chosen()

    def _go_to_chosen(self) -> None:
        """Shows the chosen picture's frame in the player."""
        flight = self._flight
        if self._position < self._doubts.pairs[:, :2].size:
            track = flight.review.sightings.tracks[self._track_index(self._position)]
            flight.select_track(int(track["id"]), jump=False)
            flight.show_spot(flight.review.sightings.view_of(track).view)

    def _track_index(self, position: int) -> int:
        return self._doubts.pair(position // 2)[position % 2]

    def _grid_item(self, position: int) -> GridItem:
        review, index = self._flight.review, self._track_index(position)
        track, row = review.sightings.tracks[index], review.sightings.track_rows[index]
        span = track[["first_s", "last_s"]].tolist()
        lines = (
            review.sightings.name(row),
            " to ".join(dict.fromkeys(map(review.flight.name_of_moment, span))),
        )
        badge = "Counted as one" if self._doubts.pair(position // 2).is_joined else "Counted as two"
        is_chosen = position // 2 == self._position // 2
        crop = review.crop_of_track(track)
        return GridItem(crop, lines, "" if position % 2 else badge, "muted", dimmed=not is_chosen)
