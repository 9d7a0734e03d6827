"""Sets tooltips that say what a control does, and then its keys."""

from typing import TypeVar

from PySide6.QtWidgets import QWidget

W = TypeVar("W", bound=QWidget)


def tip(widget: W, text: str, keys: str = "") -> W:
    """Sets a widget's tooltip and returns the widget. A button made with keys keeps those."""
    keys = keys or widget.toolTip()
    widget.setToolTip(f"{text}  ({keys})" if keys else text)
    return widget
