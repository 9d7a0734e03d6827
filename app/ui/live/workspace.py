"""Lays out the Live workspace: the feeds with their counts, alerts, map, finds and controls."""

import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFileDialog, QSplitter, QStackedWidget, QWidget

from app.live.alerts import Watch
from app.live.detector_worker import LoadedModel
from app.live.feeds.feed import FeedState
from app.live.run import MOST_FEEDS, Status
from app.operations.hand_over import coordinate_form
from app.telemetry.wgs84 import LatLon
from app.tracking.box_filter import BoxFilter
from app.ui.live.alert_panel import AlertPanel
from app.ui.live.connect_dialog import ConnectDialog
from app.ui.live.controls import Controls
from app.ui.live.count_plot import CountPlot
from app.ui.live.dismissals import Dismissals
from app.ui.live.feed_grid import FeedGrid
from app.ui.live.feed_tile import FeedTile
from app.ui.live.find_list import FindList
from app.ui.live.live_map import LiveMap
from app.ui.live.spot_menus import LiveSpotMenus
from app.ui.live.waiting_alerts import WaitingAlerts
from app.ui.live.welcome import Welcome
from app.ui.session import Session
from app.ui.widgets.basics import (
    VIDEO_FILES,
    Grow,
    column,
    row,
    shortcut,
)
from app.ui.widgets.count_panel import CountPanel

_SIDE_PX, _MOST_CLASS_ROWS = 310, 6
_MAP_PX, _PLOT_PX = 300, 300
_PLOT_EVERY_S = 1.0


class LiveWorkspace(QStackedWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._model: LoadedModel | None = None
        self._plotted_s = 0.0
        self._full_screen = False
        self._folder = str(Path.home())
        self.welcome = Welcome(self.ask_for_link, self.ask_for_video, session.open_simulation)
        self._map_wanted: bool | None = None  # until the operator says, it shows once it is of use
        self.alerts = AlertPanel(session)
        queue = self.alerts.queue
        self.grid = FeedGrid(queue)
        self.controls = Controls(session, self.grid)
        self.plot = CountPlot()
        self.panel = CountPanel(("This picture", "Up to now"))
        self.waiting, self.finds, self.map = WaitingAlerts(queue), FindList(queue), LiveMap(queue)
        self._menus = LiveSpotMenus(
            self, queue, session.markers, self.alerts.refresh, session.notice.emit
        )
        self._dismissals = Dismissals(queue, session.markers)
        self._map_and_finds = _splitter(Qt.Orientation.Vertical, (self.map, 2), (self.finds, 1))
        self._map_and_finds.setMinimumWidth(_MAP_PX)
        self.plot.setFixedWidth(_PLOT_PX)
        self._watching = QWidget()
        for widget in (self.panel, self.alerts):
            widget.setFixedWidth(_SIDE_PX)
        views = _splitter(Qt.Orientation.Horizontal, (self.grid, 5), (self._map_and_finds, 2))
        strip = row(Grow(self.waiting), self.plot, margins=(6, 2, 0, 0))
        centre = column(Grow(views), self.controls, strip, spacing=2)
        side = column(self.panel, self.alerts, spacing=0)
        self._watching.setLayout(row(Grow(centre), side, spacing=0, margins=0))
        self.addWidget(self.welcome)
        self.addWidget(self._watching)
        for index in range(MOST_FEEDS):
            shortcut(str(index + 1), partial(self._focus, index), self.grid, anywhere=True)
        shortcut("Space", self.controls.play.click, self.map)
        # Not on the panel, which full screen hides once its last alert is answered.
        QShortcut(QKeySequence("Ctrl+Z"), self.grid, self.alerts.reverse_last, autoRepeat=False)

        session.views_ready.connect(self.grid.take_views)
        session.status_changed.connect(self._show_status)
        session.channels_changed.connect(self._show_channels)
        self.grid.chosen_changed.connect(self._show_counts)
        self.panel.filter_changed.connect(self._apply_filter)
        self.alerts.changed.connect(self._apply_alerts)
        self.alerts.changed.connect(self._dismissals.check)
        self.controls.map_requested.connect(self._toggle_map)
        self.grid.tile_added.connect(self._connect_tile)
        self.map.view.menu_requested.connect(self._open_map_menu)
        for chosen in (self.waiting.chosen, self.finds.chosen, self.map.chosen):
            chosen.connect(self.alerts.choose)
        for asking in (self.alerts, self.waiting, self.finds):
            asking.menu_requested.connect(self._menus.for_find)

    def ask_for_video(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a video", self._folder, VIDEO_FILES)
        if path:
            self._folder = str(Path(path).parent)
            self._session.open(path)

    def ask_for_link(self) -> None:
        with self._session.reporting():
            ConnectDialog(self, self._session).open()

    def set_full_screen(self, full_screen: bool) -> None:
        """Hides everything but the pictures and any alert, or shows it all again."""
        self._full_screen = full_screen
        for widget in (self.controls, self.waiting, self.plot, self.panel):
            widget.setVisible(not full_screen)
        self._apply_alerts()

    def _connect_tile(self, tile: FeedTile) -> None:
        tile.find_chosen.connect(self.alerts.choose)
        tile.find_menu_requested.connect(self._menus.for_find)
        tile.spot_menu_requested.connect(self._menus.for_picture)

    def _open_map_menu(self, spot: LatLon, at: QPoint) -> None:
        if find := self.map.find_at(spot):
            self._menus.for_find(find, at)
        elif self.grid.chosen:
            px_per_m = self.map.view.viewport.px_per_m
            self._menus.for_map(self.grid.chosen.channel, spot, px_per_m, at)

    def _toggle_map(self) -> None:
        self._map_wanted = self._map_and_finds.isHidden()
        self._show_finds()

    def _show_finds(self) -> None:
        """Shows the waiting alerts, the finds and the map, whose positions keep improving."""
        channels = self._session.run.channels
        has_telemetry = any(c.source.mavlink_at or c.locator.situation.chart for c in channels)
        if self._map_wanted is None and (has_telemetry or self.alerts.queue.finds):
            self._map_wanted = True
        self._map_and_finds.setVisible(bool(self._map_wanted) and not self._full_screen)
        self.waiting.refresh()
        self.finds.refresh(self.alerts.form)
        if self.grid.chosen and self.map.isVisible():
            self.map.refresh(self.grid.chosen.channel, self._menus.classes)

    def _focus(self, index: int) -> None:
        if index < len(self.grid.tiles):
            self.grid.tiles[index].setFocus()

    def _show_channels(self) -> None:
        self.grid.show_channels(self._session.run.channels, self.panel.box_filter)
        self.setCurrentWidget(self._watching if self.grid.tiles else self.welcome)
        if self.grid.chosen:
            self.grid.chosen.setFocus()
        self._apply_alerts()

    def _apply_filter(self) -> None:
        for tile in self.grid.tiles:
            tile.set_filter(self.panel.box_filter)
        self._apply_alerts()
        self._plotted_s = 0
        self._show_counts()

    def _apply_alerts(self) -> None:
        self.alerts.setVisible(not self._full_screen or bool(self.alerts.queue.current))
        self._show_finds()
        for tile in self.grid.tiles:
            tile.update()
        for channel in self._session.run.channels if self._model else ():
            channel.counting.watch = Watch(self.panel.box_filter, self.alerts.queue.classes)

    def _show_counts(self) -> None:
        if tile := self.grid.chosen:
            tiles = self.grid.tiles
            self.panel.caption.setText(f"FEED {tiles.index(tile) + 1}" if len(tiles) > 1 else "")
            self.panel.show_counts(0, tile.in_view)
            self.panel.show_counts(1, tile.so_far)
            self.controls.show_state()
            if time.monotonic() - self._plotted_s >= _PLOT_EVERY_S and self.plot.isVisible():
                self._plotted_s = time.monotonic()
                self.alerts.form = coordinate_form()  # any menu may have changed it
                self.plot.show_history(tile.history, self.panel.box_filter)

    def _show_status(self, status: Status) -> None:
        if status.model and status.model != self._model:
            asked_for = None if self._model else self._session.first_threshold
            self._model, card = status.model, status.model.card
            box_filter = BoxFilter(asked_for or card.threshold, self.panel.box_filter.hidden)
            self.panel.set_classes(card.classes, box_filter, self._session.lowest_score)
            self.panel.fit_height(_MOST_CLASS_ROWS)
            self._menus.classes = card.classes
            self.alerts.set_classes(card.classes)
            self._apply_filter()
        for tile in self.grid.tiles:
            channel = tile.channel
            if channel.state is FeedState.FAILED and not (channel.frames or channel.source.live):
                self._session.stop(channel)  # the banner says why
                return
            tile.show_status(status)
        self._show_counts()
        self._show_finds()


def _splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    """Returns a splitter of widgets, each with its share of the room."""
    splitter = QSplitter(orientation, childrenCollapsible=False)
    for widget, _ in parts:
        splitter.addWidget(widget)
    splitter.setSizes([1000 * share for _, share in parts])
    return splitter
