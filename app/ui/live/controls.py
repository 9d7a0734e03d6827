"""Provides the buttons under the live picture, which act on the chosen feed."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from app.live.feeds.feed import FeedState, PacedFeed
from app.ui.live import status_text
from app.ui.live.feed_grid import FeedGrid
from app.ui.live.feed_tile import FeedTile
from app.ui.session import Session
from app.ui.widgets.basics import (
    Grow,
    button,
    confirm,
    key_text,
    label,
    row,
    shortcut,
    tip,
)
from app.ui.widgets.video_view import ZOOM_STEP


class Controls(QWidget):
    examine_requested = Signal(object)
    full_screen_requested = Signal()
    map_requested = Signal()

    def __init__(self, session: Session, grid: FeedGrid) -> None:
        super().__init__()
        self.setObjectName("transport")
        self._session, self._grid = session, grid
        add = self._button
        self.play = add("Pause", self._play_or_pause, "Pause, play or replay", "Space", grid)
        self.stop = add("Close", self._close, "Close this feed, and keep any recording", "Ctrl+W")
        self.record = add("Record", self._toggle_recording, "Start or stop recording", "Ctrl+R")
        self.examine = add("Examine in Flights", self._examine, "Keep it in Flights, to review")
        self.bookmark = add("Bookmark", self._bookmark, "Mark this moment in the recording", "B")
        self.clear = add("Clear zones", _clear_zones, "Remove every zone of this feed")
        self._name = label(role="muted")
        self._name.setIndent(8)
        self._name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = row(
            self.play,
            self.stop,
            self.record,
            self.examine,
            self.bookmark,
            add("Snapshot", self._snapshot, "Save this picture with its boxes", "S"),
            add("Zone", FeedTile.draw_zone, "Draw an area, to be alerted when it is entered", "Z"),
            self.clear,
            Grow(self._name),
            add("\N{MINUS SIGN}", lambda tile: tile.zoom_by(1 / ZOOM_STEP), "Zoom out", "-"),
            zoom_in := add("+", lambda tile: tile.zoom_by(ZOOM_STEP), "Zoom in", "+"),
            add("Fit", FeedTile.fit, "Show the whole picture", "0"),
            add("Map", lambda _: self.map_requested.emit(), "Show or hide the map and finds", "G"),
            add("Full screen", self._full_screen, "Only the picture, and any alert", "F"),
            margins=(10, 6, 10, 0),
        )
        self.setLayout(layout)
        shortcut("=", zoom_in.click, grid, anywhere=True)  # the + key without Shift

    def show_state(self) -> None:
        if tile := self._grid.chosen:
            channel, action = tile.channel, status_text.play_action(tile.channel)
            self._name.setText(channel.source.name)
            self.play.setText(action)
            self.play.setVisible(bool(action))
            self.stop.setText("Disconnect" if channel.source.live else "Close")
            self.record.setText("Stop recording" if channel.recorder else "Record")
            self.record.setVisible(channel.source.live)
            self.bookmark.setVisible(channel.source.live)
            self.examine.setVisible(channel.source.path is not None)
            self.clear.setVisible(channel.counting.has_zones)

    def _button(
        self,
        text: str,
        action: Callable[[FeedTile], object],
        purpose: str,
        keys: str = "",
        on: QWidget | None = None,
    ) -> QPushButton:
        """Makes a button for the chosen feed. Its key also works in full screen, which hides it."""

        def act() -> None:
            if self._grid.chosen:
                with self._session.reporting():
                    action(self._grid.chosen)

        widget = tip(button(text, act), purpose, key_text(keys))
        if keys:
            shortcut(keys, act, on or self._grid, anywhere=on is None)
        return widget

    def _play_or_pause(self, tile: FeedTile) -> None:
        if tile.channel.state in (FeedState.ENDED, FeedState.FAILED):
            self._session.reopen(tile.channel)
        elif isinstance(tile.channel.feed, PacedFeed):
            self._session.toggle_pause(tile.channel.feed)

    def _close(self, tile: FeedTile) -> None:
        channel = tile.channel
        is_recording = channel.recorder and channel.state is not FeedState.FAILED and channel.frames
        question = f"Disconnect {channel.source.name}? Its recording ends, and is kept in Flights."
        if not is_recording or confirm(self, question, "Disconnect"):
            self._session.stop(channel)

    def _toggle_recording(self, tile: FeedTile) -> None:
        if tile.channel.recorder and tile.channel.recorder.folder:
            self._session.news.emit("The recording has ended. It is in Flights.")
        self._session.toggle_recording(tile.channel)

    def _examine(self, tile: FeedTile) -> None:
        tile.channel.counting.keep_zones()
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
        self._session.news.emit(f"Saved {tile.save_snapshot()}")

    def _full_screen(self, tile: FeedTile) -> None:
        self.full_screen_requested.emit()


def _clear_zones(tile: FeedTile) -> None:
    tile.channel.counting.clear_zones()
