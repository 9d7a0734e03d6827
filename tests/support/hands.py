"""An operator's mouse and keys, and their answers to the window's dialogs."""

from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QPushButton

from app.home.failures import catching_unexpected
from app.ui.flights.export_dialog import ExportDialog
from tests.support.window import press

LEFT, KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier


class Hands:
    def __init__(self, qtbot, monkeypatch):
        self._qtbot, self._patch = qtbot, monkeypatch.setattr

    def keys(self, *keys, modifier=KEYS.NoModifier):
        for key in keys:
            self._qtbot.keyClick(QApplication.focusWidget(), key, modifier)

    def click(self, view, point):
        """Points are in the picture's pixels."""
        self._qtbot.mouseClick(view, LEFT, pos=_on_screen(view, point))

    def drag(self, view, start, end):
        start, end = _on_screen(view, start), _on_screen(view, end)
        self._qtbot.mousePress(view, LEFT, pos=start)
        self._qtbot.mouseMove(view, end)
        self._qtbot.mouseRelease(view, LEFT, pos=end)

    def will_type(self, text):
        self._patch(QInputDialog, "getText", lambda *_, **__: (text, True))

    def will_save_as(self, path):
        self._patch(QFileDialog, "getSaveFileName", lambda *_, **__: (str(path), ""))

    def draw(self, workspace, name, points):
        """A line, or a zone. Returns the Lines and zones page."""
        self.will_type(name)
        self.keys("l" if len(points) == 2 else "z")
        video = workspace.counts.pane.video
        for point in (*points, *points[: len(points) > 2]):
            self.click(video, point)
        self._qtbot.waitUntil(lambda: name in [each.name for each in video.lines_and_zones])
        return workspace.counts

    def will_fill_in(self, dialog_class, fill_in):
        def answer(dialog):
            fill_in(dialog)
            dialog.accept()
            return dialog.result()

        self._patch(dialog_class, "exec", answer)

    def export(self, page, button, out, fill_in=lambda dialog: None):
        """Returns what the dialog had against it."""
        problems = []

        def answer(dialog):
            fill_in(dialog)
            dialog.accept()
            problems.append(dialog.problem.text())
            return dialog.request is not None

        self.will_save_as(out)
        self._patch(ExportDialog, "exec", answer)
        press(page, button)
        self._qtbot.waitUntil(lambda: bool(problems), timeout=60_000)
        return problems[0]


@contextmanager
def nothing_unexpected(home):
    """With errors caught and logged as in the real program."""
    with catching_unexpected(print):
        yield
    assert not (home / "logs").exists(), (home / "logs/errors.log").read_text("utf-8")


def choose_from_menu(parent, button_text, text):
    (button,) = [b for b in parent.findChildren(QPushButton) if b.text() == button_text]
    assert button.isVisible() and button.isEnabled()
    button.menu().aboutToShow.emit()
    (action,) = [each for each in button.menu().actions() if text in each.text()]
    action.trigger()


def counts_on_show(page):
    """By line or zone and row, then by column; without the zeros."""
    table, found = page.figures.table, {}
    headings = [table.headerItem().text(i) for i in range(1, table.columnCount())]
    for row in (each for each in table.rows if each.figures):
        title = row.title if row.is_total else f"{row.subject} {row.title}"
        cells = zip(headings, (each.text for each in row.figures), strict=True)
        found[title] = {name: int(n) for name, n in cells if n.isdigit() and int(n)}
    return found


def _on_screen(view, point):
    view.grab()
    viewport = view.viewport
    return QPoint(*(np.multiply(point, viewport.scale) + viewport.origin).round().astype(int))
