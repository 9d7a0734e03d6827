"""Makes labels, buttons, layouts and small dialogs. A `role` picks a style in the theme."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from detector.labels.text import tidy

W = TypeVar("W", bound=QWidget)
Margins = int | tuple[int, int, int, int] | None
"""One margin for all sides, or the left, top, right and bottom. None keeps Qt's own."""
VIDEO_FILES = "Videos (*.mp4 *.mov *.mkv *.avi *.ts *.mts *.flv *.lrf *.m4v *.webm);;All files (*)"


def label(
    text: str = "", role: str = "", *, wrap: bool = False, selectable: bool = False
) -> QLabel:
    """Makes a plain-text label, since Qt would otherwise take names from users' files for HTML."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    if selectable:
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    if wrap:  # a long path has nowhere to wrap, and must not widen the window
        policy = widget.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        widget.setSizePolicy(policy)
    return widget


def set_role(widget: QWidget, role: str) -> None:
    """Changes the role of a widget that is already shown, which Qt does not restyle by itself."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)
        widget.update()


def button(text: str, action: Callable[[], object], keys: str = "", role: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # after a click, Space must still mean play
    widget.clicked.connect(lambda: action())
    if keys:
        # The button's own shortcut acts a tenth of a second late, and swallows quick presses.
        QShortcut(QKeySequence(keys), widget, widget.click)
        widget.setToolTip(key_text(keys))
    return widget


def tip(widget: W, text: str, keys: str = "") -> W:
    """Sets a widget's tooltip and returns the widget. A button made with keys keeps those."""
    keys = keys or widget.toolTip()
    widget.setToolTip(f"{text}  ({keys})" if keys else text)
    return widget


def key_text(keys: str) -> str:
    """Returns keys as this system writes them. On a Mac, Ctrl is the Command key."""
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)


class Grow(NamedTuple):
    """An item of a row or column that takes a share of the spare room. None is empty space."""

    item: QWidget | QLayout | None
    share: int = 1


LayoutItem = QWidget | QLayout | Grow | int | None
"""In a row or column, a number is a gap in pixels, and None pushes its neighbours apart."""


def row(*items: LayoutItem, spacing: int = 6, margins: Margins = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, spacing, margins)


def column(*items: LayoutItem, spacing: int = 6, margins: Margins = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins)


def _filled(
    box: QBoxLayout, items: Sequence[LayoutItem], spacing: int, margins: Margins
) -> QBoxLayout:
    box.setSpacing(spacing)
    if margins is not None:
        box.setContentsMargins(*([margins] * 4 if isinstance(margins, int) else margins))
    for each in items:
        item, share = each if isinstance(each, Grow) else (each, 0)
        if item is None:
            box.addStretch(share)
        elif isinstance(item, int):
            box.addSpacing(item)
        elif isinstance(item, QLayout):
            box.addLayout(item, share)
        else:
            box.addWidget(item, share)
    return box


def side_column(width_px: int, *items: LayoutItem) -> QWidget:
    side = QWidget()
    side.setFixedWidth(width_px)
    side.setLayout(column(*items, spacing=8, margins=0))
    return side


def dialog_buttons(dialog: QDialog, action: str) -> QBoxLayout:
    go_ahead = button(action, dialog.accept, role="primary")
    go_ahead.setDefault(True)
    return row(None, button("Cancel", dialog.reject), go_ahead)


def shortcut(
    keys: str,
    action: Callable[[], object],
    *widgets: QWidget,
    anywhere: bool = False,
    repeats: bool = True,
) -> None:
    """Binds keys while a widget or its child has the focus, or with `anywhere` while it shows."""
    contexts = Qt.ShortcutContext
    context = contexts.WindowShortcut if anywhere else contexts.WidgetWithChildrenShortcut
    for widget in widgets:
        bound = QShortcut(QKeySequence(keys), widget, action)
        bound.setContext(context)  # PySide ignores one that is given to the constructor
        bound.setAutoRepeat(repeats)


def confirm(parent: QWidget, question: str, action: str) -> bool:
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Skytally", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    go_ahead = box.addButton(action, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is go_ahead


def ask_text(parent: QWidget, prompt: str, text: str = "") -> str | None:
    answer, accepted = QInputDialog.getText(parent, "Skytally", prompt, text=text)
    return tidy(answer) if accepted else None


def menu_text(text: str) -> str:
    """Escapes text in which a menu would take & for a mnemonic, and a tab for a shortcut."""
    return " ".join(text.replace("&", "&&").split())
