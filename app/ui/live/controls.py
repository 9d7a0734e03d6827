"""The buttons under the picture. They act on the chosen feed."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from app.pipeline.feed import FeedState
from app.ui.live import status_text
from app.ui.live.feed_grid import FeedGrid
from app.ui.live.feed_tile import FeedTile
from app.ui.session import Session
from app.ui.widgets.basics import button, confirm, key_text, label, row, shortcut
from app.ui.widgets.video_view import ZOOM_STEP


class Controls(QWidget):
    examine_requested = Signal(object)
    full_screen_requested = Signal()

    def __init__(self, session: Session, grid: FeedGrid) -> None:
        super().__init__()
        self.setObjectName("transport")
        self._session, self._grid = session, grid
        self.play = self._button("Pause", self._play_or_pause, "Space", grid)
        self.record = self._button("Stop recording", self._toggle_recording, "Ctrl+R")
        self.examine = self._button("Examine every frame", self._examine)
        self.examine.setToolTip("Keeps this video in Flights, to review and export")
        self.bookmark = self._button("Bookmark", self._bookmark, "B")
        self.clear = self._button("Clear zones", lambda tile: tile.channel.counting.clear_zones())
        self._name = label(role="muted")
        self._name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = row(
            self.play,
            self._button("Close", self._close, "Ctrl+W"),
            self.record,
            self.examine,
            self.bookmark,
            self._button("Snapshot", self._snapshot, "S"),
            self._button("Zone", FeedTile.draw_zone, "Z"),
            self.clear,
            self._name,
            self._button("\N{MINUS SIGN}", lambda tile: tile.zoom_by(1 / ZOOM_STEP), "-"),
            zoom_in := self._button("+", lambda tile: tile.zoom_by(ZOOM_STEP), "+"),
            self._button("Fit", FeedTile.fit, "0"),
            self._button("Full screen", lambda _: self.full_screen_requested.emit(), "F"),
        )
        layout.setStretchFactor(self._name, 1)
        layout.setContentsMargins(10, 8, 0, 0)
        self.setLayout(layout)
        shortcut("=", zoom_in.click, grid)  # the + key without Shift

    def show_state(self) -> None:
        if tile := self._grid.chosen:
            channel, action = tile.channel, status_text.play_action(tile.channel)
            self._name.setText(channel.source.name)
            self.play.setText(action)
            self.play.setVisible(bool(action))
            self.record.setText("Stop recording" if channel.recorder else "Record")
            self.record.setVisible(channel.source.live)
            self.bookmark.setVisible(channel.source.live)
            self.examine.setVisible(channel.source.path is not None)
            self.clear.setVisible(channel.counting.has_zones)

    def _button(
        self,
        text: str,
        action: Callable[[FeedTile], object],
        keys: str = "",
        on: QWidget | None = None,
    ) -> QPushButton:
        """Its key also works in full screen, where the button is hidden."""

        def act() -> None:
            if self._grid.chosen:
                with self._session.reporting():
                    action(self._grid.chosen)

        widget = button(text, act)
        widget.setToolTip(key_text(keys))
        if keys:
            shortcut(keys, act, on or self._grid, anywhere=on is None)
        return widget

    def _play_or_pause(self, tile: FeedTile) -> None:
        action = status_text.play_action(tile.channel)
        if action in ("Replay", "Try again"):
            self._session.reopen(tile.channel)
        elif action:
            self._session.toggle_pause(tile.channel)

    def _close(self, tile: FeedTile) -> None:
        channel = tile.channel
        at_work = channel.recorder and channel.state is not FeedState.FAILED and channel.frames
        if not at_work or confirm(self, "Disconnect, and end the recording?", "Disconnect"):
            self._session.stop(channel)

    def _toggle_recording(self, tile: FeedTile) -> None:
        if tile.channel.recorder and tile.channel.recorder.folder:
            self._session.notice.emit("The recording has ended. It is in Flights.")
        self._session.toggle_recording(tile.channel)

    def _examine(self, tile: FeedTile) -> None:
        self._session.stop(tile.channel)
        self.examine_requested.emit([tile.channel.source.path])

    def _bookmark(self, tile: FeedTile) -> None:
        recorder = tile.channel.recorder
        if not (recorder and recorder.folder and tile.view):
            self._session.notice.emit("Bookmarks are kept with a recording, and there is none.")
        else:
            tile.channel.counting.bookmark(tile.view.frame.time_s)
            tile.flash("BOOKMARKED")

    def _snapshot(self, tile: FeedTile) -> None:
        self._session.notice.emit(f"Saved {tile.save_snapshot()}")
