"""Asks which clues to look for, and starts the search."""

from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor, QIcon, QMouseEvent, QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QWidget

from app.analysis.clues.clue import ClueRequest
from app.analysis.clues.picked_colours import NAMED_COLOURS
from app.operations.clues import check_examined, colour_at, find_clues, usual_request
from app.operations.jobs import Job
from app.ui.flights.controller import FlightController
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import Grow, column, dialog_buttons, label, row, side_column
from app.ui.widgets.video_view import VideoView
from detector.boxes import Detections

_SIDE_PX, _SWATCH_PX, _CLICK_PX = 330, 18, 4
_FROM_PICTURE = "From the picture"


def ask_for_clues(parent: QWidget, flight: OpenFlight) -> None:
    """Opens the dialog, and queues the search that it asks for behind any examination."""
    controller = flight.controller
    flight.player.playing = False
    with controller.reporting():
        if not controller.is_examining(flight.folder):
            check_examined(flight.review)
        dialog = ClueDialog(parent, flight)
        if dialog.exec():
            work = partial(find_clues, flight.folder, dialog.request(), controller.notice.emit)
            controller.jobs.examining.add(Job(work, partial(_announce, controller), flight.folder))
            flight.changed.emit()
        dialog.deleteLater()


def _announce(controller: FlightController, count: int) -> None:
    found = f"Clues found: {count}. Shift+K shows them, the best first."
    controller.news.emit(found if count else "Nothing stood out. That does not clear the ground.")


class ClueDialog(QDialog):
    def __init__(self, parent: QWidget, flight: OpenFlight) -> None:
        super().__init__(parent)
        self.setWindowTitle("Look for clues")
        stored = flight.review.flight
        last = stored.facts.clue_request or usual_request(stored)
        self.rare = _switch("Colours that are rare in this terrain", last.rare_colours)
        self.hot = _switch("Hot spots, in thermal pictures", last.hot_spots)
        self.black_hot = _switch("Warm things are dark (black-hot)", last.black_hot)
        self.black_hot.setEnabled(last.hot_spots)
        self.hot.toggled.connect(self.black_hot.setEnabled)
        self.movers = _switch("Things that move, in video", last.movers and not stored.only_stills)
        self.movers.setEnabled(not stored.only_stills)
        self.named = {name: _switch(name.title(), name in last.colours) for name in NAMED_COLOURS}
        self.from_picture = _switch(_FROM_PICTURE, False)
        self.from_picture.setEnabled(False)
        self._picked = ""
        self.picture = ColourPicker()
        self.picture.picked.connect(self._pick)
        if shot := flight.shot:
            self.picture.show_picture(shot.pixels, Detections.empty(), ())
        for colour in last.colours:
            if colour not in NAMED_COLOURS:
                self._pick(colour)
        self._lay_out()

    def request(self) -> ClueRequest:
        colours = [name for name, switch in self.named.items() if switch.isChecked()]
        colours += [self._picked] if self.from_picture.isChecked() else []
        return ClueRequest(
            rare_colours=self.rare.isChecked(),
            colours=tuple(colours),
            hot_spots=self.hot.isChecked(),
            black_hot=self.black_hot.isChecked(),
            movers=self.movers.isChecked(),
        )

    def _lay_out(self) -> None:
        palette = QGridLayout()
        for index, (name, switch) in enumerate(self.named.items()):
            switch.setIcon(_swatch(NAMED_COLOURS[name]))
            palette.addWidget(switch, *divmod(index, 2))
        choices = side_column(
            _SIDE_PX,
            label("LOOK FOR", "heading"),
            self.rare,
            self.movers,
            self.hot,
            row(24, self.black_hot),
            8,
            label("A COLOUR THAT THEY WEAR OR CARRY", "heading"),
            palette,
            self.from_picture,
            None,
        )
        hint = label("Click the picture to pick a colour from it. The wheel zooms.", "muted")
        about = "Clues are never counted as people. These replace any that have no verdict yet."
        self.setLayout(
            column(
                Grow(row(choices, Grow(column(Grow(self.picture), hint)), spacing=16)),
                row(label(about, "muted"), Grow(dialog_buttons(self, "Look for clues"))),
                spacing=12,
                margins=20,
            )
        )
        self.resize(1000, 520)

    def _pick(self, colour: str) -> None:
        self._picked = colour
        self.from_picture.setText(f"{_FROM_PICTURE}: {colour}")
        self.from_picture.setIcon(_swatch(colour))
        self.from_picture.setEnabled(True)
        self.from_picture.setChecked(True)


class ColourPicker(VideoView):
    picked = Signal(str)
    """Carries the colour that was clicked, as `#rrggbb`."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._pressed = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = self.viewport.to_picture(event.position().toTuple())
        is_click = (event.position() - self._pressed).manhattanLength() <= _CLICK_PX
        if is_click and self._pixels is not None and np.all((point >= 0) & (point < self._size)):
            self.picked.emit(colour_at(self._pixels, *point))


def _switch(text: str, is_on: bool) -> QCheckBox:
    switch = QCheckBox(text)
    switch.setChecked(is_on)
    return switch


def _swatch(colour: str) -> QIcon:
    pixmap = QPixmap(_SWATCH_PX, _SWATCH_PX)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)
