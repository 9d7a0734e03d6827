"""Asks where to send a spot, sends it in another thread, and shows how that went."""

import threading
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QFileDialog, QFormLayout, QLayout, QLineEdit, QWidget

from app.export.spots import Spot
from app.home.failures import describe_failure
from app.home.settings import TakServer
from app.operations.hand_over import coordinate_form, remembered
from app.operations.tak_markers import TakMarkers
from app.ui.widgets.basics import Grow, button, label, row, set_role

_PEM_FILES = "PEM files (*.pem *.crt *.cer);;All files (*)"


class TakDialog(QDialog):
    """It is not modal, so the operator can go on working while a server is slow to answer."""

    _ended = Signal(str, bool)

    def __init__(self, parent: QWidget, markers: TakMarkers, spot: Spot) -> None:
        super().__init__(parent)
        assert spot.position
        self.setWindowTitle("Send to TAK")
        self._spot, server = spot, remembered().tak
        self.address = QLineEdit(server.address)
        self.address.setMinimumWidth(440)
        self.address.setPlaceholderText("udp://HOST:PORT, tcp://HOST:PORT or tls://HOST:PORT")
        self.certificate = QLineEdit(server.certificate, placeholderText="With its key, as PEM")
        self.password = QLineEdit(placeholderText="If the key has one. It is not saved")
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.authority = QLineEdit(server.authority, placeholderText="If the server has its own")
        self.outcome = label(wrap=True)
        self.outcome.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.outcome.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.send = button("Send", lambda: self._send(markers.send), role="primary")
        self.send.setDefault(True)
        self.withdraw = button("Withdraw", lambda: self._send(markers.withdraw))
        self.withdraw.setToolTip("Take its marker off the team's maps")
        # Each right-click on the ground is a new spot, which cannot name an earlier one's marker.
        self._may_have_marker = spot.stored_as is not None
        self.withdraw.setEnabled(self._may_have_marker)
        self._close = button("Close", self.reject)

        self._form = QFormLayout(self, verticalSpacing=12, horizontalSpacing=16)
        self._form.setContentsMargins(20, 20, 20, 20)
        self._form.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self._form.addRow(label(spot.title, "name", wrap=True))
        self._form.addRow(label(spot.position.text(coordinate_form()), wrap=True))
        self._form.addRow("Address", self.address)
        self._tls_rows = (
            self._file_row(self.certificate),
            self.password,
            self._file_row(self.authority),
        )
        names = "Your certificate", "Password", "Authority"
        for name, field in zip(names, self._tls_rows, strict=True):
            self._form.addRow(name, field)
        self._form.addRow(self.outcome)
        self._form.addRow(row(self.withdraw, None, self._close, self.send))
        self.address.textChanged.connect(self._enable_tls_rows)
        self._ended.connect(self._show_outcome, Qt.ConnectionType.QueuedConnection)
        self.finished.connect(self._delete_if_idle)
        self._enable_tls_rows()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.activateWindow()  # or the address's letters would be taken for the window's keys

    def _file_row(self, field: QLineEdit) -> QWidget:
        def choose() -> None:
            field.setText(QFileDialog.getOpenFileName(self, filter=_PEM_FILES)[0] or field.text())

        holder = QWidget()
        holder.setLayout(row(Grow(field), button("Choose…", choose), margins=0))
        return holder

    def _enable_tls_rows(self) -> None:
        for each in self._tls_rows:
            each.setEnabled(self.address.text().strip().lower().startswith("tls:"))

    def _send(self, operation: Callable[[Spot, TakServer, str], str]) -> None:
        fields = self.address, self.certificate, self.authority
        server, password = (
            TakServer(*(each.text().strip() for each in fields)),
            self.password.text(),
        )

        def send() -> None:
            try:
                outcome = operation(self._spot, server, password), True
            except Exception as error:  # the operator must hear of any failure
                outcome = describe_failure(error), False
            self._ended.emit(*outcome)

        self.send.setEnabled(False)
        self.withdraw.setEnabled(False)
        self.outcome.setText("Sending…")
        set_role(self.outcome, "")
        threading.Thread(target=send, name="tak", daemon=True).start()

    def _show_outcome(self, text: str, was_sent: bool) -> None:
        self.send.setEnabled(True)
        self._may_have_marker |= was_sent
        self.withdraw.setEnabled(self._may_have_marker)
        self.outcome.setText(text)
        set_role(self.outcome, "" if was_sent else "warning")
        (self._close if was_sent else self.address).setFocus()
        if not was_sent:
            self.show()  # even if it was closed meanwhile
        elif self.isHidden():
            self.deleteLater()

    def _delete_if_idle(self) -> None:
        if self.send.isEnabled():
            self.deleteLater()
