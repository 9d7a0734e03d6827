"""Lets the operator draw, move, rename and remove lines and zones, and set the scale."""

from collections.abc import Callable
from functools import partial
from itertools import count

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from app.counting.lines_and_zones import LineOrZone, Point
from app.flight.store.edits import KnownDistance, Removal
from app.operations.counting import (
    move_points,
    save_lines_and_zones,
    save_names,
    set_known_distance,
)
from app.registration.keyframe_graph import UNREGISTERED
from app.ui.flights.counts.dialogs import DistanceDialog, NamesDialog
from app.ui.flights.counts.flight_pane import FlightPane
from app.ui.flights.counts.open_study import OpenStudy
from app.ui.widgets.basics import ask_text

DISTANCE, ARM = "distance", "arm"
_HINTS = {
    DISTANCE: "Click two points on the road whose distance you know, far apart. Esc gives up.",
    ARM: "Drag a line across each arm of the junction, over both directions. Then press Esc.",
}


class LayoutTools(QObject):
    def __init__(self, state: OpenStudy, pane: Callable[[], FlightPane], page: QWidget) -> None:
        """`pane` returns the one that is on screen."""
        super().__init__(page)
        self._state, self._pane, self._page = state, pane, page
        self._drawing = ""

    def serve(self, pane: FlightPane) -> None:
        pane.video.drawn.connect(self._take_drawing, Qt.ConnectionType.QueuedConnection)
        pane.video.moved.connect(self._move)

    @property
    def chosen_id(self) -> int:
        """The id of the line or zone that is chosen, or 0."""
        handle = self._pane().video.handle
        return self._id_of(handle.name) if handle else 0

    def draw(self, kind: str) -> None:
        """Starts to draw a "line", a "zone", a known DISTANCE, or one ARM after another."""
        pane = self._pane()
        if not pane.shows_paths:
            pane.show_paths(False)  # or they would replace the picture in mid-drawing
        if not pane.frame:
            advice = f"Move to a picture that has been examined to draw a {kind}."
            pane.flight.controller.notice.emit(advice)
            return
        pane.pause()
        self._drawing = kind
        pane.video.start_drawing("zone" if kind == "zone" else "line", _HINTS.get(kind, ""))

    def add(self, shapes: list[LineOrZone]) -> None:
        self._state.change_layout(partial(save_lines_and_zones, shapes=[(0, e) for e in shapes]))

    def rename(self) -> None:
        pane, edit_id = self._pane(), self.chosen_id
        if shape := pane.flight.review.lines_and_zones.get(edit_id):
            pane.pause()
            on_screen = next((e for e in pane.video.lines_and_zones if e.name == shape.name), shape)
            dialog = NamesDialog(self._page, pane.flight, edit_id, on_screen)
            if dialog.ask():
                self._state.change_layout(partial(save_names, line_id=edit_id, shape=dialog.shape))
                pane.video.choose(dialog.shape.name)

    def remove(self) -> None:
        if edit_id := self.chosen_id:
            self._pane().video.choose("")
            self._state.change_layout(lambda review: review.edit(Removal(edit_id)))

    @property
    def _names(self) -> set[str]:
        return {each.name for each in self._pane().flight.review.lines_and_zones.values()}

    def _id_of(self, name: str) -> int:
        shapes = self._pane().flight.review.lines_and_zones
        return next((edit_id for edit_id, each in shapes.items() if each.name == name), 0)

    def _move(self, shape: LineOrZone) -> None:
        if edit_id := self._id_of(shape.name):
            self._state.change_layout(lambda e: move_points(e, edit_id, shape.time_s, shape.points))

    def _take_drawing(self, points: tuple[Point, ...] | None) -> None:
        pane = self._pane()
        if not (points and (frame := pane.frame)):
            return
        kind, taken = self._drawing, self._names
        free = next(each for i in count(1) if (each := f"{kind.title()} {i}") not in taken)
        shown = "Known distance" if kind == DISTANCE else free
        pane.video.proposed = [LineOrZone(shown, frame.time_s, points)]  # while it is named
        if kind == DISTANCE:
            self._ask_for_length(frame.time_s, (points[0], points[1]))
        elif name := free if kind == ARM else self._ask_for_name(kind, free):
            self.add([LineOrZone(name, frame.time_s, points)])
            if frame.frame_pose.keyframe_id == UNREGISTERED:
                pane.flight.controller.notice.emit(
                    f"No steady ground shows here, so {name} is fixed to the picture."
                )
        pane.video.proposed = ()
        pane.site_changed.emit()
        if kind == ARM:
            self.draw(ARM)

    def _ask_for_name(self, kind: str, name: str | None) -> str | None:
        prompt = f"Name of the {kind}:"
        while (name := ask_text(self._page, prompt, name or "")) in self._names:
            prompt = f"That name is taken. Another name for the {kind}:"
        return name

    def _ask_for_length(self, time_s: float, points: tuple[Point, Point]) -> None:
        dialog = DistanceDialog(self._page)
        if dialog.ask():
            known = KnownDistance(time_s, points, dialog.metres.value())
            self._state.change_layout(partial(set_known_distance, known=known))
