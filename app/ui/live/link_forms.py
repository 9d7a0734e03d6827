"""Provides the Connect dialog's form for each kind of link."""

from collections.abc import Sequence

from PySide6.QtCore import QRegularExpression, QTimer
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from app.home import secrets
from app.live.feeds.recent_sources import LISTENING
from app.live.feeds.sources import (
    KEY_FORM,
    FeedSource,
    next_controller,
    receiver_source,
    source_from,
)
from app.ui.live.status_text import ADDRESSES_EVERY_S, NO_NETWORK, stream_addresses
from app.ui.widgets.basics import button, label, row
from app.video.addresses import host_and_port, scheme_of
from app.video.link.cameras import list_cameras
from app.video.link.ports import EVERY_NETWORK, own_addresses, reachable_hosts
from app.video.link.rtmp_receiver import RTMP_PORT
from detector.errors import UserError

_UDP_PORT = 5600


class LinkForm(QWidget):
    action = "Connect"

    def __init__(self) -> None:
        super().__init__()
        self.rows = QFormLayout(self, verticalSpacing=8, horizontalSpacing=12)
        self.rows.setContentsMargins(0, 0, 0, 0)

    def fill(self, address: str) -> None:
        """Fills the form in from a recently used address."""

    def address(self) -> str:
        raise NotImplementedError

    def source(self) -> FeedSource:
        return source_from(self.address())


class _PortForm(LinkForm):
    action = "Start listening"

    def __init__(self, port: int) -> None:
        super().__init__()
        self.network, self.port = QComboBox(), QSpinBox(minimum=1, maximum=65535, value=port)
        self.network.addItem("Every network", EVERY_NETWORK)
        for address, name in (own_addresses() | {"127.0.0.1": "this computer only"}).items():
            self.network.addItem(f"{address}  ({name})", address)
        self.rows.addRow("Listen on", row(self.network, label("  Port"), self.port, None))
        self.shown = label(role="address", wrap=True, selectable=True)
        self.rows.insertRow(0, self.shown)
        self.refresh = QTimer(self)
        self.refresh.start(round(1000 * ADDRESSES_EVERY_S))
        self.refresh.timeout.connect(self._show_address)
        self.port.valueChanged.connect(self._show_address)
        self.network.currentIndexChanged.connect(self._show_address)

    def fill(self, address: str) -> None:
        host, port = host_and_port(address.partition("://")[2])
        if self.network.findData(host) < 0:  # never more networks than were chosen
            self.network.addItem(host, host)
        self.network.setCurrentIndex(self.network.findData(host))
        self.port.setValue(port)

    def _addresses(self) -> list[str]:
        """Returns the addresses to which the aircraft can send its video."""
        raise NotImplementedError

    def _show_address(self) -> None:
        try:
            self.shown.setText("\nor ".join(self._addresses()) or NO_NETWORK)
        except UserError as error:
            self.shown.setText(str(error))


class UdpForm(_PortForm):
    def __init__(self) -> None:
        super().__init__(_UDP_PORT)
        self._show_address()

    def address(self) -> str:
        return f"udp://{self.network.currentData()}:{self.port.value()}"

    def _addresses(self) -> list[str]:
        hosts = reachable_hosts(self.network.currentData())
        return [f"{each}, port {self.port.value()}" for each in hosts]


class ListenForm(_PortForm):
    def __init__(self, keys_in_use: Sequence[str]) -> None:
        super().__init__(RTMP_PORT)
        key, kept = secrets.stream_key()
        self._controller_index, key = next_controller(key, keys_in_use)
        self.key = QLineEdit(key)
        self.key.setValidator(QRegularExpressionValidator(QRegularExpression(KEY_FORM), self))
        self.key.setToolTip("The end of the address. Only a controller that has it is let in.")
        self.rows.addRow("Key", self.key)
        if not kept:
            text = (
                "This computer has no safe place for the key, so it is new at each start. If the "
                "controller has one already, type that here."
            )
            self.rows.addRow(label(text, "muted", wrap=True))
        self.key.textChanged.connect(self._show_address)
        self._show_address()

    def address(self) -> str:
        return f"{LISTENING}://{self.network.currentData()}:{self.port.value()}"

    def source(self) -> FeedSource:
        source = self._source()
        if not self._controller_index:
            secrets.keep_stream_key(self.key.text())
        return source

    def _source(self) -> FeedSource:
        host, port = self.network.currentData(), self.port.value()
        return receiver_source(host, port, self.key.text(), self._controller_index)

    def _addresses(self) -> list[str]:
        return stream_addresses(self._source())


class AddressForm(LinkForm):
    def __init__(self, example: str) -> None:
        super().__init__()
        self.field = QLineEdit(placeholderText="The stream's address")
        self.field.setAccessibleName("Stream address")
        self.remark = label(f"For example: {example}", "muted", wrap=True)
        self.rows.addRow(self.field)
        self.rows.addRow(self.remark)
        self.setFocusProxy(self.field)

    def fill(self, address: str) -> None:
        full_address = secrets.recall(address)
        self.field.setText(full_address or address)
        modes = QLineEdit.EchoMode
        self.field.setEchoMode(modes.Password if full_address else modes.Normal)
        self.remark.setText(
            "The whole address is in this computer's keyring, and is not shown."
            if full_address
            else "Only this much was kept. Add any user name, password and path again."
        )

    def address(self) -> str:
        if not (text := self.field.text().strip()):
            raise UserError("Enter the stream's address.")
        return text if scheme_of(text) else f"rtsp://{text}"


class CameraForm(LinkForm):
    def __init__(self) -> None:
        super().__init__()
        self.cameras = QComboBox(placeholderText="None is plugged in")
        self.cameras.setMinimumWidth(300)
        self.rows.addRow(row(self.cameras, button("Look again", self._list), None))
        self._list()

    def fill(self, address: str) -> None:
        self.cameras.setCurrentText(address.partition("://")[2])

    def address(self) -> str:
        if not self.cameras.currentText():
            raise UserError("Plug in the card or camera, and press Look again.")
        return f"camera://{self.cameras.currentText()}"

    def _list(self) -> None:
        self.cameras.clear()
        self.cameras.addItems(list(list_cameras()))
        self.cameras.setCurrentIndex(0)
