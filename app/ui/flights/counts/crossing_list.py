"""Lists what one figure is made of, and takes the operator's corrections."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, QSize, Signal
from PySide6.QtWidgets import QMenu, QWidget

from app.counting.road_users import STUDY_CLASSES, class_and_kind, in_order
from app.flight.counts.crossings import Crossing
from app.flight.counts.flight_counts import FlightCounts, Visit, during
from app.flight.counts.measurements import Measurements
from app.flight.review.review import Review
from app.flight.store.edits import CrossingEdit, Edit, Revision, Standing
from app.flight.traffic.periods import Period
from app.operations import counting
from app.ui.flights.counts.breakdowns import (
    ANSWER_WORDS,
    DOUBTFUL,
    Breakdown,
    Item,
    key_of,
    measure_text,
    moment_text,
    time_of,
    way_text,
)
from app.ui.flights.counts.open_study import OpenStudy
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import (
    Grow,
    button,
    column,
    label,
    menu_text,
    row,
    set_role,
    shortcut,
    tip,
)
from app.ui.widgets.picture_grid import GridItem, PictureGrid
from app.ui.widgets.title_label import TitleLabel

_PICTURE = QSize(126, 84)
_CHANGES = {
    "checked": "Checked",
    "added": "Added",
    "reclassified": "New class",
    "removed": "Removed",
}


def study_classes(review: Review) -> list[str]:
    """Returns the flight's classes and their kinds, in the order of a count sheet."""
    classes = review.sightings.object_classes
    kinds = [each for each in STUDY_CLASSES if class_and_kind(each, classes)[0] in classes]
    return in_order([*classes, *kinds])


class CrossingList(QWidget):
    """Items keep their places after a correction, even if they no longer belong to the figure."""

    left = Signal()
    chosen = Signal(object)
    add_requested = Signal()

    def __init__(self, state: OpenStudy, period: Callable[[], Period | None]) -> None:
        super().__init__()
        self._state, self._period = state, period
        self.breakdown = DOUBTFUL
        self.items: list[Item] = []
        self._belonging: set[str] = set()
        self._listing: list[Measurements] = []  # a new list whenever the items are listed afresh
        self.title, self.details = TitleLabel(role="name"), label(wrap=True)
        self.count = label(role="name")
        self.details.setFixedHeight(58)
        self.grid = PictureGrid(self._grid_item, _PICTURE, 3)
        self.grid.setAccessibleName("Crossings")
        classes, self._ends = QMenu(self), QMenu(self)
        classes.aboutToShow.connect(partial(self._list_classes, classes))
        self._ends.aboutToShow.connect(self._list_ends)
        class_button = tip(button("Class", lambda: None), "Give it another class", "1 to 9")
        class_button.setMenu(classes)
        self._other_end = button("Other end  (O)", lambda: None, "O")
        tip(self._other_end, "Say where it left the junction, or where it came from")
        self._other_end.setMenu(self._ends)
        right = button("Keep  (C)", partial(self._in_turn, self._confirm), "C")
        remove = button("Remove  (X)", partial(self._in_turn, self._remove), "X")
        tip(right, "It is counted rightly. This also puts back one that was removed")
        tip(remove, "It should not be counted")
        back = tip(button("Back", self.left.emit, "Backspace"), "To the figures")
        add = tip(button("Add…", self.add_requested.emit), "One that was missed, just here", "A")
        top, actions = (
            row(back, Grow(self.title), self.count, add, spacing=10),
            row(right, remove, class_button, self._other_end),
        )
        self.setLayout(column(top, Grow(self.grid), self.details, actions, margins=0))
        for index in range(9):
            shortcut(str(index + 1), partial(self._use_class_number, index), self, anywhere=True)
        self.grid.selectionModel().selectionChanged.connect(self._show_chosen)
        self.grid.pressed.connect(self._show_chosen)
        state.changed.connect(self._follow)
        state.undone.connect(self._go_to_edit)

    @property
    def item(self) -> Item | None:
        return self.items[self.grid.current] if 0 <= self.grid.current < len(self.items) else None

    def open(self, breakdown: Breakdown) -> None:
        self.breakdown, self._listing = breakdown, []
        self._follow()
        self.grid.setFocus()

    def go_to(self, line_id: int, time_s: float) -> None:
        """Chooses that crossing, if it is listed."""
        for index, each in enumerate(self.items):
            if isinstance(each, Crossing) and (each.line_id, each.time_s) == (line_id, time_s):
                self.grid.choose(index)

    def point_at(self, flight: OpenFlight, track: int) -> None:
        """Chooses the item of a sighting that was clicked in the picture, or none, so that a key
        never changes another than the circled one. The player stays where it is."""
        row_of = flight.review.sightings.row_of_track
        own = [
            index
            for index, each in enumerate(self.items)
            if each.flight.folder == flight.real_folder and row_of(each.track) == row_of(track)
        ]
        if self.grid.current not in own:
            with QSignalBlocker(self):
                self.grid.choose(own[0] if own else -1)

    def _go_to_edit(self, edit: Edit | None) -> None:
        if self.isVisible() and isinstance(edit, Revision) and isinstance(edit.value, CrossingEdit):
            self.go_to(edit.value.line_id, edit.value.time_s)

    def _follow(self) -> None:
        """Brings the items up to date. It lists them afresh only if they were measured anew."""
        study, period = self._state.study, self._period()
        if not self.isVisible():
            return
        found = {key_of(each): each for each in (self.breakdown.find(period) if period else ())}
        self._belonging = {key for key, each in found.items() if not _is_removed(each)}
        measured = [each.measurements for each in study.flights] if study else []
        if is_fresh := not measured or list(map(id, measured)) != list(map(id, self._listing)):
            self.items, self._listing = [], measured
        keyed = [(key_of(each), each) for each in self.items]
        kept = [found.pop(key) if key in found else self._now(each) for key, each in keyed]
        self.items = kept + list(found.values())
        self.title.setText(self.breakdown.title)
        self.count.setText(f"{len(self._belonging):,}")
        if is_fresh:
            self.grid.choose(-1)
        self.grid.set_count(len(self.items))
        if is_fresh and self.items:
            self.grid.choose(0)
        self._describe()

    def _now(self, item: Item) -> Item:
        """Returns an item that has left the figure, as it now stands."""
        counts = self._state.counts_of(item.flight.folder)
        if isinstance(item, Visit) or not counts:
            return item
        moment = item.time_s - 0.001, item.time_s + 0.001
        near = *during(counts.crossings, moment), *during(counts.removed, moment)
        gone = replace(item, change="removed", doubt=None, edit_id=0)
        return next((each for each in near if each.key == item.key), gone)

    def _grid_item(self, index: int) -> GridItem:
        item = self.items[index]
        counts, review = self._state.counts_of(item.flight.folder), self._review_of(item)
        row = review.sightings.row_of_track(item.track)
        heading = f"{moment_text(item.flight, time_of(item))}  {item.study_class}"
        lines = heading, way_text(item, counts), measure_text(item)
        badge, colour, belongs = "", "good", key_of(item) in self._belonging
        if isinstance(item, Crossing) and item.doubt:
            badge, colour = item.doubt.name.replace("_", " ").capitalize(), "warning"
        elif isinstance(item, Crossing) and item.change:
            badge, colour = _CHANGES[item.change], "muted" if _is_removed(item) else "good"
        elif not belongs:
            badge, colour = "Not here now", "muted"
        return GridItem(review.crop(row) if row >= 0 else b"", lines, badge, colour, not belongs)

    def _review_of(self, item: Item) -> Review:
        return self._state.flight_of(item.flight).review

    def _show_chosen(self) -> None:
        self._describe()
        if self.item:
            self.chosen.emit(self.item)

    def _describe(self) -> None:
        item, text = self.item, "None of these is chosen." if self.items else "There are none."
        if item:
            parts = item.study_class, way_text(item, self._state.counts_of(item.flight.folder))
            text = f"{self.grid.current + 1} of {len(self.items):,}: {', '.join(parts)}."
        if isinstance(item, Crossing) and item.doubt:
            text += f"\nDoubtful: {item.doubt}."
        if answer := self._audit_answer(item):
            text += f"\nIn the audit you said: {answer}."
        self.details.setText(text)
        set_role(self.details, "warning" if isinstance(item, Crossing) and item.doubt else "")
        self._other_end.setEnabled(bool(self._approaches()))

    def _audit_answer(self, item: Item | None) -> str:
        """Returns what the audit found wrong with it, until that has been seen to."""
        if not (self._state.study and isinstance(item, Crossing)) or item.change:
            return ""
        answers = (each.answers.get(item.key) for each in self._state.study.audit.flights)
        return next(
            (ANSWER_WORDS[each].lower() for each in answers if each and each != "right"), ""
        )

    def _approaches(self) -> Sequence[str]:
        """Returns the junction's approaches, if the chosen item crossed one."""
        junction, item = self._state.study and self._state.study.junction, self.item
        if junction and isinstance(item, Crossing) and junction.approach(item.line):
            return [each.name for each in junction.approaches]
        return []

    def _list_ends(self) -> None:
        self._ends.clear()
        if isinstance(item := self.item, Crossing):
            verb = "Went out by" if item.flight.is_inward(item.line, item.forward) else "Came in by"
            for number, name in enumerate(self._approaches(), 1):
                give = partial(self._in_turn, partial(self._give_other_end, name))
                self._ends.addAction(f"&{number}   {verb} {menu_text(name)}", give)

    def _list_classes(self, menu: QMenu) -> None:
        menu.clear()
        for index, name in enumerate(study_classes(self._state.current.review)):
            key = f"\t{index + 1}" if index < 9 else ""
            menu.addAction(menu_text(name) + key, partial(self._use_class_number, index))

    def _use_class_number(self, index: int) -> None:
        if index < len(classes := study_classes(self._state.current.review)):
            self._in_turn(partial(self._reclassify, classes[index]))

    def _in_turn(self, edit: Callable[[Item, Review, FlightCounts], object]) -> None:
        """Applies an edit to the chosen item, and goes on to the next at once."""

        def act() -> None:
            if listing is self._listing:
                item = self.items[index]
                self._state.correct(item.flight.folder, partial(edit, item))

        if self.item:
            index, listing = self.grid.current, self._listing
            self.grid.choose(min(index + 1, len(self.items) - 1))
            self._state.in_turn(act)

    def _journey(self, crossing: Crossing, counts: FlightCounts) -> list[Crossing]:
        """Returns the crossings that a key is meant for: both ends, in a list of turns."""
        movement = counts.movement_of(crossing) if self.breakdown.is_of_journeys else None
        return [movement.entry, movement.exit] if movement else [crossing]

    def _confirm(self, item: Item, review: Review, counts: FlightCounts) -> None:
        if isinstance(item, Visit):
            _judge(review, item, "confirmed")
            return
        removed = [e for e in counts.removed if e.row == item.row >= 0 and _is_removed(item)]
        both = removed if self.breakdown.is_of_journeys else []
        counting.confirm_crossings(review, counts, both or self._journey(item, counts))

    def _remove(self, item: Item, review: Review, counts: FlightCounts) -> None:
        if isinstance(item, Visit):
            _judge(review, item, "dismissed")
        elif not _is_removed(item):
            counting.remove_crossings(review, counts, self._journey(item, counts))

    def _reclassify(self, name: str, item: Item, review: Review, counts: FlightCounts) -> None:
        if isinstance(item, Visit):
            class_name, _ = class_and_kind(name, review.sightings.object_classes)
            _judge(review, item, "confirmed", class_name)
        else:
            counting.reclassify_crossing(review, counts, item, name)

    def _give_other_end(self, name: str, item: Item, review: Review, counts: FlightCounts) -> None:
        if isinstance(item, Crossing):
            counting.give_other_end(review, counts, item, name)


def _is_removed(item: Item) -> bool:
    return isinstance(item, Crossing) and item.change == "removed"


def _judge(review: Review, visit: Visit, standing: Standing, class_name: str = "") -> None:
    """What stood in a zone may have crossed nothing, so the verdict goes to its sighting."""
    if (row := review.sightings.row_of_track(visit.track)) >= 0:
        review.decide(row, standing, class_name)
