"""Defines the window's colours, and applies the style sheet that uses them."""

from string import Template

import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

from app.export.colours import class_rgb
from app.home.paths import RESOURCES

COLOURS = {
    "canvas": "#07090c",
    "window": "#12161c",
    "panel": "#1a2028",
    "line": "#364150",
    "text": "#eef2f6",
    "muted": "#a4b0be",
    "faint": "#66727f",
    "accent": "#56b4e9",
    "good": "#19d3a0",
    "warning": "#ffc247",
    "recording": "#ff5b52",
}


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


def class_colour(class_id: int) -> QColor:
    return QColor(*class_rgb(class_id))


def class_icon(class_id: int) -> QIcon:
    swatch = QPixmap(14, 14)
    swatch.fill(class_colour(class_id))
    icon = QIcon(swatch)
    icon.addPixmap(swatch, QIcon.Mode.Selected)  # or Qt tints it to another class's colour
    return icon


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    palette = QPalette(QColor(COLOURS["panel"]), QColor(COLOURS["window"]))
    role = QPalette.ColorRole
    for name, roles in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "panel": (role.Base, role.ToolTipBase),
        "muted": (role.PlaceholderText,),
        "accent": (role.Highlight, role.Accent),
        "canvas": (role.HighlightedText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(COLOURS[name]))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(COLOURS["faint"]))
    application.setPalette(palette)
    sheet = Template((RESOURCES / "theme.qss").read_text("utf-8"))
    application.setStyleSheet(sheet.substitute(COLOURS, resources=RESOURCES.as_posix()))
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
