"""Keeps the window's position and size from one start to the next."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.home.layout import change_layout, read_layout

_LEAST_SIDE_PX = 200
_TITLE_BAR_PX = 40


def restore_geometry(window: QWidget) -> None:
    """Restores the window's geometry. Qt itself copes with bad data and a screen that has gone."""
    usual = window.geometry()
    cramped = usual.height() + _TITLE_BAR_PX > window.screen().availableSize().height()
    if not window.restoreGeometry(read_layout().window) and cramped:
        window.setWindowState(Qt.WindowState.WindowMaximized)  # or its foot hangs off the screen
    if min(window.width(), window.height()) < _LEAST_SIDE_PX:  # Qt takes a value that is cut short
        window.setGeometry(usual)
    # Full screen belongs to a feed, and without one there would be no key to leave it by.
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowFullScreen)


def keep_geometry(window: QWidget) -> None:
    change_layout(window=bytes(window.saveGeometry().data()))
