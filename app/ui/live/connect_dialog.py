"""Asks what the operator flies, gives the steps to connect it, and opens the link."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit, QListWidget, QWidget

from app.home.settings import read_settings
from app.live.feeds.recent_sources import LISTENING
from app.live.positions.receivers import USUAL_MAVLINK_ADDRESS
from app.ui.live.link_forms import AddressForm, CameraForm, LinkForm, ListenForm, UdpForm
from app.ui.live.routes import ROUTES, Route
from app.ui.session import Session
from app.ui.widgets.basics import Grow, button, column, label, row, tip
from app.video.addresses import scheme_of
from detector.errors import UserError

_FORMS = {LISTENING: "listen", "udp": "udp", "rtp": "udp", "camera": "camera"}
_MAVLINK_TIP = (
    "For positions from an ArduPilot or PX4 aircraft. Have your ground station forward MAVLink "
    "here. Skytally sends nothing."
)


class ConnectDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        recent = read_settings().recent
        super().__init__(parent)
        self.setWindowTitle("Connect to a drone")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(940, 580)
        self._session = session
        self._choices = [(route, "") for route in ROUTES] + [(_route_of(a), a) for a in recent]
        self.choices = QListWidget()
        self.choices.setObjectName("routes")
        self.choices.setAccessibleName("What do you fly?")
        self.choices.setFixedWidth(290)
        self.choices.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.choices.addItems([route.title for route in ROUTES])
        self.choices.addItems([f"Again: {_title(address)}" for address in recent])
        self.form = LinkForm()
        self._steps = QFormLayout(verticalSpacing=12, horizontalSpacing=12)
        self._steps.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._remark = label(role="muted", wrap=True)
        self.wants_mavlink = tip(QCheckBox("Also listen for MAVLink at"), _MAVLINK_TIP)
        self.mavlink = tip(QLineEdit(USUAL_MAVLINK_ADDRESS), _MAVLINK_TIP)
        self.mavlink.setAccessibleName("MAVLink address")
        self.mavlink.setEnabled(False)
        self.wants_mavlink.toggled.connect(self.mavlink.setEnabled)
        self.problem = label(role="warning", wrap=True)
        self._connect_button = button("Connect", self.accept, role="primary")
        self._connect_button.setDefault(True)

        left = column(label("What do you fly?", "name"), self.choices, spacing=20)
        advice = label("What to do", "name"), self._steps, self._remark
        buttons = row(None, button("Cancel", self.reject), self._connect_button)
        mavlink = row(self.wants_mavlink, Grow(self.mavlink))
        self._right = column(*advice, self.form, mavlink, self.problem, None, buttons, spacing=14)
        self.setLayout(row(left, Grow(self._right), spacing=20, margins=20))
        self.choices.currentRowChanged.connect(self._show_choice)
        self.choices.setCurrentRow(len(ROUTES) if recent else 0)

    def accept(self) -> None:
        try:
            source, address = self.form.source(), self.form.address()
            if self.wants_mavlink.isChecked():
                source = source.with_mavlink(self.mavlink.text())
        except UserError as error:
            self.problem.setText(str(error))
            return
        self._session.play(source, remember_as=address)
        super().accept()

    def _show_choice(self, index: int) -> None:
        route, address = self._choices[index]
        while self._steps.rowCount():
            self._steps.removeRow(0)
        for number, step in enumerate(route.steps, 1):
            cells = label(str(number), "keys"), label(step, wrap=True)
            for cell in cells:
                cell.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._steps.addRow(*cells)
        self._remark.setText(route.remark)
        self._remark.setVisible(bool(route.remark))
        self.problem.clear()
        old, self.form = self.form, self._form_for(route)
        if address:
            self.form.fill(address)
        self._right.replaceWidget(old, self.form)
        old.hide()
        old.deleteLater()
        self.setTabOrder(self.choices, self.form)
        self._connect_button.setText(self.form.action)

    def _form_for(self, route: Route) -> LinkForm:
        if route.form == "listen":
            sources = [channel.source for channel in self._session.run.channels]
            return ListenForm([each.publish_at[2] for each in sources if each.publish_at])
        if route.form == "address":
            return AddressForm(route.example)
        return UdpForm() if route.form == "udp" else CameraForm()


def _route_of(address: str) -> Route:
    form = _FORMS.get(scheme_of(address) or "", "address")
    return next(route for route in ROUTES if route.form == form)


def _title(address: str) -> str:
    scheme, _, rest = address.partition("://")
    port = rest.rpartition(":")[2]
    titles = {LISTENING: f"a controller, on port {port}", "udp": f"UDP port {port}", "camera": rest}
    return titles.get(scheme, address)
