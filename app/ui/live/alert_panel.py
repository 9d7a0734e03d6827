"""Alerts, one at a time and oldest first, each settled with one key."""

import time
from collections import deque
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QPixmap, QShortcut
from PySide6.QtWidgets import QApplication, QFrame, QLabel, QMenu, QSizePolicy, QVBoxLayout, QWidget

from app.flight.edits import Standing
from app.home.paths import RESOURCES
from app.home.settings import change_settings, read_settings
from app.pipeline.alerts import Alert
from app.system.sound import Chime
from app.ui.session import Session
from app.ui.theme import class_icon
from app.ui.widgets.basics import button, label, row, set_role
from app.ui.widgets.tips import tip

MOST_WAITING = 100
"""Older ones make way, and are left for review in Flights."""
_CHIME_EVERY_S = 1.5
_CARD_PX = 368


class AlertPanel(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("alerts")
        self._session = session
        self.waiting: deque[Alert] = deque()
        self._last: tuple[Alert, Standing] | None = None
        self.classes = frozenset[str]()
        with session.reporting():
            self.classes = frozenset(read_settings().alert_classes)
        self._known: Sequence[str] = ()
        self._chime, self._chimed_s = Chime(RESOURCES / "alert.wav"), -_CHIME_EVERY_S
        self.sound = QAction("Play a sound", self, checkable=True, checked=True)
        self._heading = label(role="heading")
        self.menu = QMenu(self)
        choose = tip(button("Alert me for…", lambda: None), "Which classes raise an alert")
        choose.setMenu(self.menu)
        self.crop = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.crop.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.title, self.detail = label(role="name", wrap=True), label(role="muted", wrap=True)
        self._verdicts = (
            tip(
                button("Confirm  (C)", partial(self.decide, "confirmed"), "C", "primary"),
                "It is real",
            ),
            tip(button("Dismiss  (X)", partial(self.decide, "dismissed"), "X"), "A false alarm"),
        )
        self.settled = label(role="muted", wrap=True)
        self._reverse = tip(
            button("Change", self._reverse_last, "Ctrl+Z"), "Change your last answer"
        )
        self._card = QFrame()
        self._card.setObjectName("alert")
        self._card.setMaximumHeight(_CARD_PX)
        self._column = QVBoxLayout(self)
        self._lay_out(choose)
        for key in self.findChildren(QShortcut):
            key.setAutoRepeat(False)  # a key that is held must not settle alerts unseen
        session.alerted.connect(self._add)
        session.channels_changed.connect(self._drop_closed)
        self._show()

    def _lay_out(self, choose: QWidget) -> None:
        card = QVBoxLayout(self._card)
        card.setContentsMargins(10, 8, 10, 10)
        card.addWidget(self.title)
        card.addWidget(self.crop, 1)
        card.addWidget(self.detail)
        card.addLayout(row(*self._verdicts))
        last = row(self.settled, self._reverse)
        last.setStretch(0, 1)
        self._column.setContentsMargins(14, 8, 14, 10)
        self._column.addLayout(row(self._heading, None, choose))
        self._column.addWidget(self._card)
        self._column.addLayout(last)
        self._column.addStretch(1)

    def set_classes(self, classes: Sequence[str]) -> None:
        self._known = classes
        self.menu.clear()
        for class_id, name in enumerate(classes):
            action = self.menu.addAction(
                class_icon(class_id), f"Each new {name.replace('&', '&&')}"
            )
            action.setIconVisibleInMenu(False)
            action.setCheckable(True)
            action.setChecked(name in self.classes)
            action.toggled.connect(partial(self._choose, name))
        self.menu.addSeparator()
        self.menu.addAction(self.sound)
        self._show()

    def decide(self, standing: Standing) -> None:
        if self.waiting:
            self._settle(self.waiting.popleft(), standing)

    def resizeEvent(self, event: object) -> None:
        self._show_crop()

    def _settle(self, alert: Alert, standing: Standing) -> None:
        self._last = alert, standing
        for channel in self._session.run.channels:
            if channel.id == alert.feed_id:
                channel.counting.decide(alert, standing)
        self._show()

    def _reverse_last(self) -> None:
        if self._last:
            alert, standing = self._last
            self._settle(alert, "confirmed" if standing == "dismissed" else "dismissed")

    def _choose(self, name: str, wanted: bool) -> None:
        self.classes = self.classes | {name} if wanted else self.classes - {name}
        if not wanted:
            self.waiting = deque(a for a in self.waiting if a.zone or a.anchor.class_name != name)
        with self._session.reporting():
            change_settings(alert_classes=tuple(sorted(self.classes)))
        self._show()

    def _add(self, alert: Alert) -> None:
        if all(channel.id != alert.feed_id for channel in self._session.run.channels):
            return
        if len(self.waiting) >= MOST_WAITING:
            del self.waiting[1]  # never the one that the operator is looking at
        self.waiting.append(alert)
        if self.sound.isChecked() and time.monotonic() - self._chimed_s >= _CHIME_EVERY_S:
            self._chimed_s = time.monotonic()
            if not self._chime.play():
                QApplication.beep()
        self._show()

    def _drop_closed(self) -> None:
        feeds = {channel.id for channel in self._session.run.channels}
        self.waiting = deque(alert for alert in self.waiting if alert.feed_id in feeds)
        if self._last and self._last[0].feed_id not in feeds:
            self._last = None
        self._show()

    def _show(self) -> None:
        for widget in (self.crop, self.title, *self._verdicts):
            widget.setVisible(bool(self.waiting))
        set_role(self._card, "warning" if self.waiting else "")
        self._column.setStretchFactor(self._card, 100 * bool(self.waiting))
        self._show_last()
        if self.waiting:
            alert, feeds = self.waiting[0], [each.id for each in self._session.run.channels]
            name = alert.anchor.class_name
            self.title.setText(f"{name} entered {alert.zone}" if alert.zone else f"New {name}")
            parts = [f"{alert.at:%H:%M:%S}", f"{alert.score:.0%} sure"]
            parts += [f"feed {feeds.index(alert.feed_id) + 1}"] if feeds[1:] else []
            self.detail.setText("  ·  ".join(parts))
            self._show_crop()
        else:
            chosen = [f"each new {name}" for name in self._known if name in self.classes]
            wanted = ", ".join([*chosen, "anything that enters a zone"])
            self.detail.setText(f"None now. Watching for {wanted}.")
        self._heading.setText(f"ALERTS: {len(self.waiting)}" if self.waiting else "ALERTS")
        self.changed.emit()

    def _show_last(self) -> None:
        for widget in (self.settled, self._reverse):
            widget.setVisible(self._last is not None)
        if self._last:
            alert, standing = self._last
            self.settled.setText(f"Last: {alert.anchor.class_name[:16]} {standing}")

    def _show_crop(self) -> None:
        if self.waiting and (card := self._card.layout()):
            self._column.activate()
            card.activate()
            pixmap = QPixmap()
            pixmap.loadFromData(self.waiting[0].crop)
            smooth = Qt.TransformationMode.SmoothTransformation
            size = self.crop.size() * self.devicePixelRatioF()
            pixmap = pixmap.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, smooth)
            pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            self.crop.setPixmap(pixmap)
