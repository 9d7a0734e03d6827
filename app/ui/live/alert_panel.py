"""Shows one alert or find large, with its position. A key answers only for the one shown."""

import time
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QAction, QContextMenuEvent, QPixmap, QShortcut
from PySide6.QtWidgets import QApplication, QFrame, QLabel, QMenu, QSizePolicy, QWidget

from app.flight.store.edits import Standing
from app.home.paths import RESOURCES
from app.home.settings import read_settings
from app.live.alert_queue import AlertQueue
from app.live.alerts import Alert
from app.live.feeds.feed import FeedState
from app.live.finds import Find
from app.operations.hand_over import coordinate_form
from app.system.sound import Chime
from app.ui.live.status_text import position_lines
from app.ui.session import Session
from app.ui.theme import class_icon
from app.ui.widgets.basics import (
    Grow,
    button,
    column,
    key_text,
    label,
    row,
    set_role,
    tip,
)

_CHIME_EVERY_S = 1.5
_FRAME_HEIGHT_PX = 368


class AlertPanel(QWidget):
    changed = Signal()
    menu_requested = Signal(object, QPoint)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("alerts")
        self._session = session
        self.queue = AlertQueue(lambda: session.run.channels)
        with session.reporting():
            self.queue.classes = frozenset(read_settings().alert_classes)
        self._classes: Sequence[str] = ()
        self._silent: set[int] = set()
        self._chime, self._chimed_s = Chime(RESOURCES / "alert.wav"), -_CHIME_EVERY_S
        self.sound = QAction("Play a sound", self, checkable=True, checked=True)
        self._heading = label(role="heading")
        self.menu = QMenu(self)
        choose = tip(button("Alert me for…", lambda: None), "Which classes raise an alert")
        choose.setMenu(self.menu)
        self.crop = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.crop.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.title, self.detail = label(role="name", wrap=True), label(role="muted", wrap=True)
        self.coordinates = label(role="count", wrap=True)
        self.caveat = label(wrap=True)
        self.form = coordinate_form()
        """The format in which positions are shown."""
        confirm = button("Confirm  (C)", partial(self.decide, "confirmed"), "C", "primary")
        dismiss = button("Dismiss  (X)", partial(self.decide, "dismissed"), "X")
        self._verdicts = tip(confirm, "It is real"), tip(dismiss, "A false alarm")
        self.settled = label(role="muted", wrap=True)
        self._reverse = button("Change", self.reverse_last)
        tip(self._reverse, "Change your last answer", key_text("Ctrl+Z"))
        policy = self._reverse.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the first answer would move the buttons
        self._reverse.setSizePolicy(policy)
        self._frame = QFrame()
        self._frame.setObjectName("alert")
        self._frame.setMaximumHeight(_FRAME_HEIGHT_PX)
        parts = self.title, Grow(self.crop), self.coordinates, self.caveat, self.detail
        self._frame.setLayout(column(*parts, row(*self._verdicts), spacing=3, margins=8))
        top, last = row(self._heading, None, choose), row(Grow(self.settled), self._reverse)
        self._column = column(
            top, Grow(self._frame, 100), last, Grow(None), margins=(14, 8, 14, 10)
        )
        self.setLayout(self._column)
        for key in self.findChildren(QShortcut):
            key.setAutoRepeat(False)  # a key that is held must not settle alerts unseen
        session.alerted.connect(self._add)
        session.status_changed.connect(self._ring_for_lost_links)
        session.status_changed.connect(self._show_details)
        session.channels_changed.connect(self._drop_closed)
        self.refresh()

    def set_classes(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self.menu.clear()
        for class_id, name in enumerate(classes):
            text = f"Each new {name.replace('&', '&&')}"
            action = self.menu.addAction(class_icon(class_id, classes), text)
            action.setIconVisibleInMenu(False)
            action.setCheckable(True)
            action.setData(name)
            action.triggered.connect(partial(self._choose, name))
        self.menu.addSeparator()
        self.menu.addAction(self.sound)
        self.refresh()

    def decide(self, standing: Standing) -> None:
        self.queue.decide(standing)
        self.refresh()

    def choose(self, find: Find) -> None:
        self.queue.current = find
        self.refresh()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.queue.current:
            self.menu_requested.emit(self.queue.current, event.globalPos())

    def resizeEvent(self, event: object) -> None:
        self._show_crop()

    def reverse_last(self) -> None:
        self.queue.reverse_last()
        self.refresh()

    def _choose(self, name: str, wanted: bool) -> None:
        with self._session.reporting():
            self.queue.watch(name, wanted)
        self.refresh()

    def _add(self, alert: Alert) -> None:
        if self.queue.add(alert):
            self._ring()
            self.refresh()

    def _ring_for_lost_links(self) -> None:
        silent = {each.id for each in self._session.run.channels if each.state is FeedState.STALLED}
        if silent - self._silent:
            self._ring()
        self._silent = silent

    def _ring(self) -> None:
        if self.sound.isChecked() and time.monotonic() - self._chimed_s >= _CHIME_EVERY_S:
            self._chimed_s = time.monotonic()
            if not self._chime.play():
                QApplication.beep()

    def _drop_closed(self) -> None:
        if unanswered := self.queue.drop_closed():
            self._session.notice.emit(unanswered)
        self.refresh()

    def refresh(self) -> None:
        waiting, current = self.queue.waiting, self.queue.current
        for action in self.menu.actions():
            if name := action.data():
                action.setChecked(self.queue.watches(name))
        for widget in (self.crop, self.title, self.coordinates, self.caveat, *self._verdicts):
            widget.setVisible(bool(current))
        set_role(self._frame, "warning" if current in waiting else "")
        self._verdicts[0].setText("Confirm  (C)" if current in waiting else "Keep  (C)")
        self._show_last()
        self._show_details()
        self._show_crop()
        self._heading.setText(f"ALERTS: {len(waiting)}" if waiting else "ALERTS")
        self.changed.emit()

    def _show_details(self) -> None:
        """Writes the texts, which change as more is seen of the object."""
        if not (find := self.queue.current):
            chosen = [f"each new {name}" for name in self._classes if self.queue.watches(name)]
            wanted = ", ".join([*chosen, "anything that enters a zone"])
            self.detail.setText(f"None now. Watching for {wanted}.")
            return
        title, parts = f"Find: {find.class_name}", [f"{find.at:%H:%M:%S}"]
        if isinstance(find, Alert) and find in self.queue.waiting:
            name = find.class_name
            title = f"{name} entered {find.zone}" if find.zone else f"New {name}"
            parts.append(f"{find.score:.0%} sure")
        feeds = [each.id for each in self._session.run.channels]
        if len(feeds) > 1 and find.feed_id in feeds:
            parts.append(f"feed {feeds.index(find.feed_id) + 1}")
        self.title.setText(title)
        self.detail.setText("  ·  ".join([f"#{find.number}", *parts]))
        coordinates, caveat = position_lines(find, self.form)
        self.coordinates.setText(coordinates)
        self.caveat.setText(caveat)

    def _show_last(self) -> None:
        for widget in (self.settled, self._reverse):
            widget.setVisible(self.queue.last is not None)
        if self.queue.last:
            find, standing = self.queue.last
            self.settled.setText(f"Last: {find.class_name[:16]} {standing}")

    def _show_crop(self) -> None:
        if self.queue.current and (layout := self._frame.layout()):
            self._column.activate()
            layout.activate()
            pixmap = QPixmap()
            pixmap.loadFromData(self.queue.current.crop)
            smooth = Qt.TransformationMode.SmoothTransformation
            size = self.crop.size() * self.devicePixelRatioF()
            if not pixmap.isNull():  # a find on the map has no picture
                pixmap = pixmap.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, smooth)
            pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            self.crop.setPixmap(pixmap)
