"""Lets the operator choose the theme and the size of text."""

from functools import partial
from typing import Literal, cast

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QScreen
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from app.home.layout import change_layout, read_layout
from app.ui.theme import apply_theme
from app.ui.widgets.basics import confirm, key_text

THEME_KEYS = "Ctrl+Shift+S"
_PERCENTS = (100, 110, 125, 140, 175, 200)
_LEAST_ROOM = QSize(1340, 700)  # into which every screen fits


def fits_screen(screen: QScreen, enlargement: float = 1) -> bool:
    """Returns whether the window would fit if it were that many times as large as it is now."""
    needed, room = _LEAST_ROOM * enlargement, screen.availableSize()
    return needed.boundedTo(room) == needed


class DisplayMenu(QMenu):
    restart_requested = Signal()
    """Qt takes the size of text only as it starts."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window, self._application = window, cast(QApplication, QApplication.instance())
        self._percent_now = read_layout().text_percent
        self.aboutToShow.connect(self._fill)

    def toggle_theme(self) -> None:
        theme: Literal["dark", "sunlight"] = "dark" if self._is_sunlight else "sunlight"
        change_layout(theme=theme)
        apply_theme(self._application, theme)

    @property
    def _is_sunlight(self) -> bool:
        return bool(self._application.property("theme") == "sunlight")

    def _fill(self) -> None:
        self.clear()
        sunlight = self.addAction(f"For sunlight\t{key_text(THEME_KEYS)}", self.toggle_theme)
        sunlight.setCheckable(True)
        sunlight.setChecked(self._is_sunlight)
        self.addSeparator()
        chosen = read_layout().text_percent
        for percent in _PERCENTS:
            fits = percent == 100 or fits_screen(self._window.screen(), percent / self._percent_now)
            text = f"Text at {percent}%" + ("" if fits else ", for a larger screen")
            action = self.addAction(text, partial(self._choose_size, percent))
            action.setCheckable(True)
            action.setChecked(percent == chosen)
            action.setEnabled(fits)

    def _choose_size(self, percent: int) -> None:
        change_layout(text_percent=percent)
        question = "The new size is used from Skytally's next start. Start it again now?"
        if percent != self._percent_now and confirm(self._window, question, "Start again"):
            self.restart_requested.emit()
