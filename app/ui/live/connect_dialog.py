"""Asks for a stream's address. It is not saved, as it may hold a password."""

from PySide6.QtWidgets import QDialog, QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from app.ui.widgets.basics import button, label
from app.video.addresses import scheme_of

_HELP = (
    "Put this computer on the controller's network, switch on RTSP streaming there, and enter "
    "its address. DJI Pilot 2 and Mobile SDK apps use this form:\n\n"
    "rtsp://USER:PASSWORD@CONTROLLER:8554/streaming/live/1"
)


class ConnectDialog(QDialog):
    def __init__(self, parent: QWidget, address: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Connect to a drone")
        self.setMinimumWidth(580)
        self.field = QLineEdit(placeholderText="rtsp://")
        self.field.setAccessibleName("Stream address")
        connect = button("Connect", self.accept, role="primary")
        connect.setDefault(True)
        connect.setEnabled(False)
        self.field.textChanged.connect(lambda text: connect.setEnabled(bool(text.strip())))
        self.field.setText(address)

        buttons = QHBoxLayout()
        buttons.addStretch()
        buttons.addWidget(button("Cancel", self.reject))
        buttons.addWidget(connect)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(20, 20, 20, 20)
        layout.setSpacing(14)
        layout.addWidget(label(_HELP, wrap=True))
        layout.addWidget(self.field)
        layout.addLayout(buttons)

    @property
    def address(self) -> str:
        text = self.field.text().strip()
        return text if scheme_of(text) else f"rtsp://{text}"
