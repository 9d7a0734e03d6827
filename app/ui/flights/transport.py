"""Provides the playback controls: play, step, speed, a range, and the timeline."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from app.flight.store.spans import clock_text
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.timeline import Timeline
from app.ui.widgets.basics import Grow, button, column, label, row, shortcut, tip
from app.ui.widgets.title_label import TitleLabel

_SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16)


class Transport(QWidget):
    def __init__(self, flight: OpenFlight, *, with_range: bool) -> None:
        super().__init__()
        self.setObjectName("transport")
        self._flight = flight
        self.strip = Timeline(flight)
        self.play = button("Play", self.toggle)
        tip(self.play, "Play or pause", "Space")
        self.play.setFixedWidth(68)
        self.time = label()
        self.remark = TitleLabel(role="muted")
        self.remark.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.speed = QComboBox()
        tip(self.speed, "Speed", "[ and ]")
        self.speed.setAccessibleName("Speed")
        self.speed.addItems([f"{speed:g}x" for speed in _SPEEDS])
        self.speed.setCurrentIndex(_SPEEDS.index(1))
        self.speed.currentIndexChanged.connect(
            lambda i: setattr(flight.player, "speed", _SPEEDS[i])
        )
        layout = row(
            self.play,
            button("Previous frame", lambda: flight.player.step(-1), ","),
            button("Next frame", lambda: flight.player.step(1), "."),
            self.speed,
            self.time,
            Grow(self.remark),
            *(self._range_buttons() if with_range else ()),
            margins=(12, 6, 12, 2),
        )
        self.setLayout(column(layout, self.strip, spacing=0, margins=0))
        shortcut("[", partial(self.change_speed, -1), self, anywhere=True)
        shortcut("]", partial(self.change_speed, 1), self, anywhere=True)
        flight.shot_changed.connect(self._show)
        timer = QTimer(self)  # the player also stops by itself
        timer.timeout.connect(self._show)
        timer.start(250)

    def bind_space(self, *widgets: QWidget) -> None:
        """Makes Space play and pause in those widgets."""
        shortcut("Space", self.toggle, *widgets)

    def toggle(self) -> None:
        self._flight.player.toggle()
        self._show()

    def change_speed(self, steps: int) -> None:
        self.speed.setCurrentIndex(min(max(self.speed.currentIndex() + steps, 0), len(_SPEEDS) - 1))

    def _range_buttons(self) -> tuple[QPushButton, ...]:
        """Makes the buttons that clear the range and mark its ends."""
        clear = button("Clear range", self.strip.clear_range)
        start = button("Range from", lambda: self.strip.mark(start=True), "I")
        end = button("Range to", lambda: self.strip.mark(start=False), "O")
        clear.hide()
        self.strip.range_changed.connect(lambda: clear.setVisible(bool(self.strip.marked)))
        tip(start, "The range to export or look harder at starts here")
        return clear, start, tip(end, "That range ends with this frame")

    def _show(self) -> None:
        flight, time_s = self._flight.review.flight, self._flight.time_s
        clock = "" if flight.facts.clock_guessed else f"    {flight.facts.clock(time_s):%H:%M:%S}"
        self.time.setText(f"  {clock_text(time_s, 2)} of {clock_text(flight.duration_s)}{clock}")
        # The review page and the box editor each have these controls, for the one player.
        self.speed.setCurrentIndex(_SPEEDS.index(self._flight.player.speed))
        self.play.setText("Pause" if self._flight.player.playing else "Play")
