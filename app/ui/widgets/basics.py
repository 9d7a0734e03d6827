"""Labels and buttons in the theme's roles."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QLabel, QPushButton, QSizePolicy


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Always plain text: names come from users' files, and Qt would take them for HTML."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    if wrap:  # a long path has nowhere to wrap, and must not widen the window
        policy = widget.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        widget.setSizePolicy(policy)
    return widget


def button(text: str, action: Callable[[], object], keys: str = "", role: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", role)
    widget.clicked.connect(lambda: action())
    if keys:
        widget.setShortcut(QKeySequence(keys))
        widget.setToolTip(widget.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
    return widget
