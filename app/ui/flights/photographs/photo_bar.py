"""Names the photograph on screen, and steps, ticks and sweeps a flight's photographs."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QWidget

from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.photographs.overview import PhotoOverview
from app.ui.flights.photographs.photo_strip import PhotoStrip
from app.ui.flights.photographs.sweep import Sweep
from app.ui.widgets.basics import Grow, button, column, label, row, shortcut, tip
from app.ui.widgets.title_label import TitleLabel
from app.ui.widgets.video_view import VideoView
from detector.errors import UserError

_SEEN_AFTER_MS = 1000
_PAGE_KEYS: dict[int, int] = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}
_ARROWS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class PhotoBar(QWidget):
    def __init__(self, flight: OpenFlight, view: VideoView, *, with_range: bool) -> None:
        super().__init__()
        self.setObjectName("transport")
        self._flight, self._view = flight, view
        self.sweep, self.strip = Sweep(flight, view), PhotoStrip(flight)
        self.place, self.name = label(role="count"), TitleLabel(role="")
        self.remark = TitleLabel(role="muted")
        self.seen = QCheckBox("Seen")
        self.seen.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a click, Space still sweeps
        self.sweeping = button("Sweep", self._advance)
        self.sweeping.setFixedWidth(128)
        self._dwell = QTimer(self, singleShot=True, interval=_SEEN_AFTER_MS)
        buttons = row(
            tip(button("Previous", partial(self.step, -1), ","), "The photograph before"),
            tip(button("Next", partial(self.step, 1), "."), "The photograph after"),
            tip(self.sweeping, "Shows it at full size, a tile at a time, then the next", "Space"),
            tip(self.seen, "Ticked when it has been on screen for a second", "Y"),
            self.place,
            Grow(self.name),
            self._range_button() if with_range else Grow(self.remark),
            spacing=8,
        )
        rows = Grow(column(buttons, self.strip, spacing=4))
        overview = PhotoOverview(view, self.sweep)
        self.setLayout(row(rows, overview, spacing=10, margins=(12, 4, 12, 2)))

        shortcut("Y", self.seen.click, self, anywhere=True)
        shortcut("Shift+Space", self.sweep.go_back, self, anywhere=True)
        for widget in (view, self.strip):
            widget.installEventFilter(self)
        self.seen.clicked.connect(self._tick_by_hand)
        self._dwell.timeout.connect(self._tick_after_dwelling)
        self.sweep.finished.connect(self._tick_swept)
        view.picture_changed.connect(self._dwell.start)
        for signal in (flight.sought, flight.changed, view.picture_changed, self.sweep.moved):
            signal.connect(self._show)
        self._show()

    def bind_space(self, *widgets: QWidget) -> None:
        """Makes Space sweep in those widgets. It does not repeat, which would skip tiles unseen."""
        shortcut("Space", self._advance, *widgets, repeats=False)

    def step(self, by: int) -> None:
        segments = self._flight.review.flight.segments
        if 0 <= (index := segments.index(self._flight.segment) + by) < len(segments):
            self._flight.seek(segments[index].start_s)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Steps with the page keys, and with the arrows if they have nothing else to move."""
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress):
            return False
        arrows_are_free = watched is self.strip or not self._view.uses_arrows
        if by := (_PAGE_KEYS | (_ARROWS if arrows_are_free else {})).get(event.key()):
            self.step(by)
        return bool(by)

    def _range_button(self) -> QPushButton:
        """Makes one button for the range, since three would leave no room for a file's name."""
        menu = QMenu(self)
        for text, keys, start in (("Starts here", "I", True), ("Ends here", "O", False)):
            mark = partial(self.strip.mark, start=start)
            menu.addAction(f"{text}\t{keys}", mark)
            shortcut(keys, mark, self, anywhere=True)
        menu.addAction("Clear range", self.strip.clear_range)
        opener = tip(button("Range", lambda: None), "The photographs to export")
        opener.setMenu(menu)
        return opener

    def _advance(self) -> None:
        self.sweep.advance()
        self._view.setFocus()

    def _tick_after_dwelling(self) -> None:
        """A glance at one sighting or tile does not make the whole photograph seen."""
        flight, shot = self._flight, self._flight.shot
        is_whole = not (flight.spot or self.sweep.is_on)
        if shot and shot.segment == flight.segment and is_whole and self.isVisible():
            with suppress(UserError):  # a flight that cannot be written to can still be looked at
                self._save(shot.time_s, seen=True)

    def _tick_by_hand(self, seen: bool) -> None:
        self._dwell.stop()
        with self._flight.controller.reporting():
            self._save(self._flight.segment.start_s, seen=seen)
        self._show()

    def _tick_swept(self, time_s: float) -> None:
        with self._flight.controller.reporting():
            self._save(time_s, seen=True, swept=True)
        flight = self._flight.review.flight
        if time_s == flight.segments[-1].start_s:
            swept = f"{len(flight.facts.swept_stills)} of {len(flight.segments)}"
            self._flight.controller.news.emit(f"That was the last. You have swept {swept}.")

    def _save(self, time_s: float, *, seen: bool, swept: bool = False) -> None:
        flight, still = self._flight.review.flight, {time_s}
        before = flight.facts.seen_stills, flight.facts.swept_stills
        if seen:
            after = before[0] | still, before[1] | still if swept else before[1]
        else:
            after = before[0] - still, before[1] - still
        if after != before:
            flight.change(seen_stills=after[0], swept_stills=after[1])
            self._flight.note_write()
            self._show()

    def _show(self) -> None:
        flight, segment, sweep = self._flight.review.flight, self._flight.segment, self.sweep
        facts = flight.facts
        clock = "" if facts.clock_guessed else f"   {facts.clock(segment.start_s):%H:%M:%S}"
        self.place.setText(f"{flight.segments.index(segment) + 1} of {len(flight.segments)}")
        self.name.setText(segment.name + clock)
        self.seen.setChecked(segment.start_s in facts.seen_stills)
        tile = f"Tile {sweep.index + 1} of {len(sweep.tiles)}"
        self.sweeping.setText(tile if sweep.is_on else "Sweep  (Space)")
        self.strip.update()
