"""Lets the operator draw, rename and remove lines and zones, and shows what each has counted."""

from functools import partial
from itertools import count

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QWidget

from app.counting.lines_and_zones import LineOrZone, Point
from app.flight.store.edits import Removal
from app.ui.flights.count_tree import CountTree
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import Grow, ask_text, button, column, row, tip
from app.ui.widgets.empty_state import EmptyState
from app.ui.widgets.line_and_zone_view import LineAndZoneView

_EMPTY = (
    "A line counts what crosses it, by direction.\nA zone counts what is inside it.\n"
    "Both stay on the ground as the drone moves."
)


class LineAndZonePanel(QWidget):
    export_requested = Signal()

    def __init__(self, flight: OpenFlight, view: LineAndZoneView) -> None:
        super().__init__()
        self._flight, self._view = flight, view
        self.tree = CountTree(flight)
        self._empty = EmptyState("No lines or zones yet", _EMPTY)
        self._other_flights = QMenu(self)
        self._other_flights.aboutToShow.connect(self._list_other_flights)
        copy = tip(button("Copy from…", lambda: None), "Another flight over the same ground")
        copy.setMenu(self._other_flights)
        line, zone = (button(f"New {kind}", partial(self.draw, kind)) for kind in ("line", "zone"))
        tip(line, "Counts what crosses it", "L")
        tip(zone, "Counts what is inside it", "Z")
        self._selection_buttons = (
            tip(button("Rename…", self._rename), "Those of one name add up over flights"),
            tip(button("Remove", self._remove, "Del"), "Undo brings it back"),
        )
        self._export = button("Export counts…", self.export_requested.emit)
        tip(self._export, "By class and interval, of this flight or several")

        top = row(line, zone, copy, spacing=4)
        bottom = row(*self._selection_buttons, self._export, spacing=4)
        self.setLayout(
            column(top, Grow(self.tree), Grow(self._empty), bottom, margins=(10, 8, 10, 8))
        )
        self.tree.itemClicked.connect(self._jump)
        self.tree.itemActivated.connect(self._jump)
        self.tree.currentItemChanged.connect(self._enable_buttons)
        view.drawn.connect(self._add, Qt.ConnectionType.QueuedConnection)
        flight.changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def draw(self, kind: str) -> None:
        flight = self._flight
        if not flight.frame:
            advice = f"Move to a picture that has been examined to draw a {kind}."
            flight.controller.notice.emit(advice)
            return
        flight.player.playing = False
        self._view.start_drawing(kind)

    def _add(self, points: tuple[Point, ...] | None) -> None:
        if points and (frame := self._flight.frame):
            kind = "line" if len(points) == 2 else "zone"
            taken = {each.name for each in self._flight.review.lines_and_zones.values()}
            default_name = next(
                free for i in count(1) if (free := f"{kind.title()} {i}") not in taken
            )
            shown = self._view.lines_and_zones
            preview = LineOrZone(default_name, frame.time_s, points)
            self._view.lines_and_zones = [*shown, preview]  # while it is being named
            name = self._ask_for_name(kind, default_name, taken)
            self._view.lines_and_zones = shown
            self._view.update()
            if name:
                self._flight.add_line_or_zone(LineOrZone(name, frame.time_s, points))

    def _rename(self) -> None:
        lines_and_zones = self._flight.review.lines_and_zones
        if (edit_id := self.tree.edit_id) in lines_and_zones:
            line_or_zone = lines_and_zones[edit_id]
            taken = {each.name for each in lines_and_zones.values()} - {line_or_zone.name}
            kind = "line" if line_or_zone.is_line else "zone"
            name = self._ask_for_name(kind, line_or_zone.name, taken)
            if name and name != line_or_zone.name:
                self._flight.rename_line_or_zone(edit_id, name)

    def _ask_for_name(self, kind: str, name: str | None, taken: set[str]) -> str | None:
        prompt = f"Name of the {kind}:"
        while (name := ask_text(self, prompt, name or "")) in taken:
            prompt = f"That name is taken. Another name for the {kind}:"
        return name

    def _list_other_flights(self) -> None:
        self._other_flights.clear()
        flight = self._flight
        for other in flight.controller.library.summaries:
            if other.facts and other.line_and_zone_count and other.folder != flight.folder:
                copy = partial(flight.controller.copy_lines, other.folder, flight.folder)
                self._other_flights.addAction(other.facts.name.replace("&", "&&"), copy)
        if self._other_flights.isEmpty():
            self._other_flights.addAction("No other flight has lines or zones").setEnabled(False)

    def _remove(self) -> None:
        if (edit_id := self.tree.edit_id) in self._flight.review.lines_and_zones:
            self._flight.change(lambda review: review.edit(Removal(edit_id)))

    def _jump(self) -> None:
        if line_or_zone := self._flight.review.lines_and_zones.get(self.tree.edit_id):
            self._flight.seek(line_or_zone.time_s)

    def _enable_buttons(self) -> None:
        for each in self._selection_buttons:
            each.setEnabled(bool(self.tree.edit_id))

    def _refresh(self) -> None:
        if self.isVisible():
            any_drawn = bool(self._flight.review.lines_and_zones)
            self._empty.setVisible(not any_drawn)
            self.tree.setVisible(any_drawn)
            self.tree.recount()
            self._export.setEnabled(any_drawn)
            self._enable_buttons()
