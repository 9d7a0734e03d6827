"""Defines the window's themes, and applies the style sheet that uses their colours."""

from collections.abc import Sequence
from string import Template

import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from app.export.colours import class_rgb
from app.home.layout import Theme
from app.home.paths import RESOURCES

COLOURS = {
    "canvas": "#07090c",
    "window": "#12161c",
    "panel": "#1a2028",
    "line": "#364150",
    "text": "#eef2f6",
    "muted": "#b9c4d0",
    "faint": "#66727f",
    "accent": "#56b4e9",
    "good": "#19d3a0",
    "warning": "#ffc247",
    "recording": "#ff5b52",
    "chosen": "#364150",
    "ticked": "#eef2f6",
    "warned": "#3d2f0c",
}
"""Pictures, maps, timelines and plots keep these in any theme, as class colours are bright."""
_SUNLIGHT = COLOURS | {
    "canvas": "#ffffff",
    "window": "#ffffff",
    "panel": "#f1f3f6",
    "line": "#8792a0",
    "text": "#000000",
    "muted": "#2a323c",
    "faint": "#66727f",
    "accent": "#00498f",
    "good": "#005c42",
    "warning": "#7d3600",
    "chosen": "#bfdcf7",
    "ticked": "#9ccbf2",
    "warned": "#ffe9b0",
}
THEMES: dict[Theme, dict[str, str]] = {"dark": COLOURS, "sunlight": _SUNLIGHT}


class Plot(pyqtgraph.PlotWidget):
    """A plot in the theme's colours, which takes neither the pointer nor the focus."""

    def __init__(self) -> None:
        super().__init__(background=COLOURS["window"], enableMenu=False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(COLOURS["line"])
            self.getAxis(side).setTextPen(COLOURS["muted"])


def class_colour(class_id: int, classes: Sequence[str]) -> QColor:
    return QColor(*class_rgb(class_id, classes))


def class_icon(class_id: int, classes: Sequence[str]) -> QIcon:
    swatch = QPixmap(14, 14)
    swatch.fill(class_colour(class_id, classes))
    icon = QIcon(swatch)
    icon.addPixmap(swatch, QIcon.Mode.Selected)  # or Qt tints it to another class's colour
    return icon


def themed(name: str) -> QColor:
    """Returns the present theme's colour, for text and marks on the window's own background."""
    application = QApplication.instance()
    return QColor(THEMES[application.property("theme") if application else "dark"][name])


def apply_theme(application: QApplication, theme: Theme) -> None:
    """Restyles every widget, also those that are showing."""
    colours = THEMES[theme]
    application.setProperty("theme", theme)
    palette = QPalette(QColor(colours["panel"]), QColor(colours["window"]))
    role = QPalette.ColorRole
    for name, roles in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "panel": (role.Base, role.ToolTipBase),
        "muted": (role.PlaceholderText,),
        "accent": (role.Highlight, role.Accent),
        "canvas": (role.HighlightedText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colours[name]))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours["faint"]))
    application.setPalette(palette)
    sheet = Template((RESOURCES / "theme.qss").read_text("utf-8"))
    application.setStyleSheet(sheet.substitute(colours, resources=RESOURCES.as_posix()))
