from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtWidgets import QLabel, QPushButton

from app.ui.key_sheet import KEYS


def press(parent, text):
    (button,) = [b for b in parent.findChildren(QPushButton) if b.text() == text and b.isVisible()]
    button.click()


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    keys = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *keys))


def all_text(window):
    return "\n".join(label.text() for label in window.findChildren(QLabel))


def keys_listed_for(screen):
    return {QKeySequence(key).toString() for keys, _ in KEYS[screen] for key in keys.split()}
