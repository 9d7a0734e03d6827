"""Tells the operator of an unexpected error, in one dialog that never blocks the video."""

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog

from app.home.error_log import log_path
from app.home.failures import ErrorReport
from app.ui.widgets.basics import button, column, label, row

_REMEDY = (
    "What you last did may not have been carried out. What was saved before is safe. "
    "If Skytally now acts oddly, close it and start it again."
)


class ErrorDialog(QDialog):
    reported = Signal(object)
    """Any thread may emit this with an `ErrorReport` to show it."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Skytally")
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)  # keys stay with the video
        self.setFixedWidth(560)
        self.cause = label(role="warning", wrap=True, selectable=True)
        self.advice = label(role="muted", wrap=True, selectable=True)
        close = button("Close", self.accept, role="primary")
        close.setDefault(True)
        texts = label("Something went wrong", "name"), label(_REMEDY, wrap=True)
        buttons = row(button("Show the log", _show_log), None, close)
        self.setLayout(column(*texts, self.cause, self.advice, buttons, spacing=12, margins=20))
        close.setFocus()
        self.reported.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def _show(self, report: ErrorReport) -> None:
        """Shows an error unless one is showing, as later errors often follow from the first."""
        if not self.isVisible():
            self.cause.setText(report.cause)
            self.advice.setText(report.advice)
            self.resize(self.width(), self.heightForWidth(self.width()))
            self.show()


def _show_log() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_path().parent))
