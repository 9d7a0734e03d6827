"""Builds the main window from the four workspaces, the message banner and the status line."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from PySide6.QtCore import QEvent, QRect, QSize, Qt
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeySequence,
    QResizeEvent,
    QShortcut,
)
from PySide6.QtWidgets import (
    QDialog,
    QMainWindow,
    QSizePolicy,
    QTabWidget,
    QWidget,
)

from app.flight.archives.unpacking import is_archive
from app.home.model_library import current_name, looks_like_model
from app.live.alert_queue import alerts_text
from app.live.run import Status
from app.telemetry.files import TELEMETRY_SUFFIXES
from app.ui.display_menu import THEME_KEYS, DisplayMenu
from app.ui.flights.controller import FlightController
from app.ui.flights.job_strip import JobStrip
from app.ui.flights.workspace import FlightsWorkspace
from app.ui.key_sheet import KeySheet
from app.ui.launcher_offer import LauncherOffer
from app.ui.live import status_text
from app.ui.live.workspace import LiveWorkspace
from app.ui.models.trial_view import TRIAL_SUFFIXES
from app.ui.models.workspace import ModelsWorkspace
from app.ui.search.live_search import LiveSearch
from app.ui.session import Session
from app.ui.train.training_line import TrainingLine
from app.ui.train.workspace import TrainWorkspace
from app.ui.widgets.banner import Banner
from app.ui.widgets.basics import (
    button,
    confirm,
    key_text,
    label,
    row,
    tip,
)

_WORKSPACES = ("Live", "Flights", "Train", "Models")
_STATUS_PX, _LEAST_BANNER_PX = 32, 400


class MainWindow(QMainWindow):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._full_screen = self._quitting = False
        self._current_name = cache(current_name)  # a model is renamed in another workspace
        self.setWindowTitle("Skytally")
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 940)))
        self.restarts = False
        """Whether Skytally is to start again once this window has closed."""
        self.display = DisplayMenu(self)
        self.display.restart_requested.connect(self._restart)
        self.live = LiveWorkspace(session)
        self.controller = FlightController(session)
        self.live_search = LiveSearch(self.live, session, self.controller)
        self.live.welcome.add_footer(LauncherOffer(session, self.controller))
        self.flights = FlightsWorkspace(self.controller)
        self.train = TrainWorkspace(session, self.controller)
        self.models = ModelsWorkspace(session, self.controller)
        self.banner = Banner(self)
        self.rates = label()
        self.rates.setToolTip("Delay is from a frame's arrival to its boxes.")
        self.outages = label(role="warning")
        self.outages.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.model_line = label(role="muted")
        self.model_line.setToolTip("Choose the model for new work in Models.")

        self.tabs = QTabWidget()
        pages = self.live, self.flights, self.train, self.models
        for number, (name, page) in enumerate(zip(_WORKSPACES, pages, strict=True), 1):
            keys = f"Ctrl+{number}"
            self.tabs.setTabToolTip(self.tabs.addTab(page, name), key_text(keys))
            QShortcut(QKeySequence(keys), self, partial(self.tabs.setCurrentWidget, page))
        QShortcut(QKeySequence("Ctrl+Q"), self, self.close)
        QShortcut(QKeySequence(THEME_KEYS), self, self.display.toggle_theme)
        QShortcut(QKeySequence("F1"), self, self._show_keys)
        self.tabs.setCornerWidget(self._source_buttons())
        self.setCentralWidget(self.tabs)
        self.drop_hint = label(role="drop")
        self.drop_hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.drop_hint.setParent(self)
        self.drop_hint.hide()
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setFixedHeight(_STATUS_PX)
        self.statusBar().addWidget(self.rates)
        self.statusBar().addWidget(self.outages, 1)
        self.statusBar().addWidget(JobStrip(self.controller), 2)
        show_train = partial(self.tabs.setCurrentWidget, self.train)
        self.training_line = TrainingLine(self.train.trainer, show_train)
        self.statusBar().addPermanentWidget(self.training_line)
        self.training_line.hide()  # adding it has shown it
        self.statusBar().addPermanentWidget(self.model_line)

        session.notice.connect(self.banner.add)
        session.news.connect(self.banner.tell)
        session.opened.connect(self._show_new_source)
        session.status_changed.connect(self._show_status)
        session.flight_saved.connect(self._show_recording)
        session.channels_changed.connect(
            lambda: self._set_full_screen(self._full_screen and bool(session.run.channels))
        )
        self.flights.retraining_requested.connect(lambda folder: self._offer_to_train([folder]))
        controls = self.live.controls
        controls.examine_requested.connect(self.open_flights)
        controls.full_screen_requested.connect(lambda: self._set_full_screen(not self._full_screen))
        self.live.alerts.changed.connect(self._count_alerts)
        self.tabs.currentChanged.connect(lambda: self._set_full_screen(False))
        self.tabs.currentChanged.connect(lambda: self._current_name.cache_clear())
        QShortcut(QKeySequence("Esc"), self, self._escape)
        self.controller.library.refresh()  # which recovers any recording that was cut off

    def open_flights(self, paths: Sequence[Path]) -> None:
        """Opens a flight's folder, or imports footage."""
        self.tabs.setCurrentWidget(self.flights)
        self.controller.library.add(paths)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_banner()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        is_back = event.type() == QEvent.Type.ActivationChange and self.isActiveWindow()
        if is_back and self.flights.library.isVisible():  # another window may have changed it
            self.controller.library.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if urls and all(url.isLocalFile() for url in urls):
            event.acceptProposedAction()
            self.drop_hint.setText(f"Drop to {self._drop_action(event)[0]}")
            self.drop_hint.setGeometry(self.tabs.rect())
            self.drop_hint.raise_()
            self.drop_hint.show()

    def dragLeaveEvent(self, event: QEvent) -> None:
        self.drop_hint.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self.drop_hint.hide()
        _, action = self._drop_action(event)
        action()

    def quit(self) -> None:
        """Closes the window and its dialogs without asking about unfinished work."""
        self._quitting = True
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        unfinished = "An export is not finished. " if self.controller.exports.is_busy else ""
        if self.train.trainer.child:
            unfinished += "Training will stop, and can be continued. "
        if waiting := len(self.live.alerts.queue.waiting):
            unfinished += f"Live has {alerts_text(waiting)} unanswered. "
        if self._session.is_recording:
            unfinished += "A feed is being recorded; what has come so far is kept."
        question = f"Quit Skytally? {unfinished}"
        if unfinished and not self._quitting and not confirm(self, question, "Quit"):
            event.ignore()
            return
        self.hide()
        self.train.trainer.close()
        self._session.close()
        self.flights.close_flight()
        self.controller.jobs.close()

    def _drop_action(self, drop: QDropEvent) -> tuple[str, Callable[[], None]]:
        """Decides what dropping these files would do, and returns its wording and its action."""
        paths = [Path(url.toLocalFile()) for url in drop.mimeData().urls()]
        first, workspace = paths[0], self.tabs.currentWidget()
        if looks_like_model(first):
            return "use this model", partial(self._session.use_model, first)
        if workspace is self.models and not paths[1:] and first.suffix.lower() in TRIAL_SUFFIXES:
            return "try the chosen model on it", partial(self.models.trial.try_file, first)
        if workspace is self.train:
            return "learn from it", partial(self._offer_to_train, paths)
        if all(path.suffix.lower() in TELEMETRY_SUFFIXES for path in paths):
            return "attach it to the open flight", partial(self.open_flights, paths)
        if paths[1:] or first.is_dir() or is_archive(first) or workspace is self.flights:
            return "add it to Flights", partial(self.open_flights, paths)
        return "watch it", partial(self._session.open, str(first))

    def _offer_to_train(self, paths: Sequence[Path]) -> None:
        self.train.sources.add(paths)
        self.tabs.setCurrentWidget(self.train)

    def _place_banner(self) -> None:
        """Puts the banner in the room between the workspaces' tabs and the buttons."""
        tabs, buttons = self.tabs.tabBar().sizeHint(), self.tabs.cornerWidget().sizeHint()
        width = max(self.width() - tabs.width() - buttons.width() - 16, _LEAST_BANNER_PX)
        self.banner.place(QRect(tabs.width() + 8, 2, width, tabs.height() - 4))

    def _restart(self) -> None:
        self.restarts = self.close()

    def _show_keys(self) -> None:
        KeySheet(self).open()

    def _escape(self) -> None:
        if self.banner.messages:
            self.banner.dismiss()
        else:
            self._set_full_screen(False)

    def _set_full_screen(self, full_screen: bool) -> None:
        if full_screen != self._full_screen:
            self._full_screen = full_screen
            self.live.set_full_screen(full_screen)
            for widget in (self.tabs.tabBar(), self.tabs.cornerWidget(), self.statusBar()):
                widget.setVisible(not full_screen)
            self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _count_alerts(self) -> None:
        waiting = len(self.live.alerts.queue.waiting)
        self.tabs.setTabText(0, f"Live ({waiting})" if waiting else "Live")
        self._place_banner()

    def _show_recording(self, folder: Path) -> None:
        """Opens a finished recording for review, unless the operator is busy elsewhere."""
        self.controller.recording_saved(folder)
        if not self._session.run.channels and self.tabs.currentWidget() is self.live:
            self.open_flights([folder])

    def _source_buttons(self) -> QWidget:
        connect = button("Connect to a drone…", self.live.ask_for_link, "Ctrl+K")
        video = button("Open a video…", self.live.ask_for_video, "Ctrl+O")
        keys = button("Keys", self._show_keys)
        tip(connect, "Watch and record its feed")
        tip(video, "Watch it with boxes and counts")
        tip(keys, "Every key, by screen", "F1")
        display = tip(button("Display", lambda: None), "Colours for sunlight, and larger text")
        display.setMenu(self.display)
        corner = QWidget()
        corner.setLayout(row(connect, video, display, keys, margins=(0, 6, 12, 6)))
        return corner

    def _show_new_source(self) -> None:
        self.banner.dismiss()
        self.tabs.setCurrentWidget(self.live)

    def _show_status(self, status: Status) -> None:
        tile = self.live.grid.chosen
        self.rates.setText(status_text.rates(tile.channel if tile else None, status))
        self.rates.setVisible(bool(self.rates.text()))
        self.outages.setText(status_text.outages(self._session.run.channels))
        self.outages.setVisible(bool(self.outages.text()))
        page = self.flights.page if self.tabs.currentWidget() is self.flights else None
        if examination := page and page.flight.review.examination:
            name = self._current_name(examination.method.name)
            self.model_line.setText(f"This flight was examined with {name[:40]}")
        else:
            self.model_line.setText(status_text.model(status))
