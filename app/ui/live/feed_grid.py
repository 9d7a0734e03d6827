"""Shows up to four feeds side by side. The controls and counts follow the chosen one."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from app.live.alert_queue import AlertQueue
from app.live.channel import Channel
from app.tracking.box_filter import BoxFilter
from app.ui.live.feed_tile import FeedTile


class FeedGrid(QWidget):
    chosen_changed = Signal()
    """This is emitted when another feed is chosen, or the chosen one shows other boxes."""
    tile_added = Signal(object)

    def __init__(self, queue: AlertQueue) -> None:
        super().__init__()
        self._queue = queue
        self.tiles: list[FeedTile] = []
        self.chosen: FeedTile | None = None
        self._layout = QGridLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)

    def show_channels(self, channels: Sequence[Channel], box_filter: BoxFilter) -> None:
        known = {tile.channel: tile for tile in self.tiles}
        self.tiles = [known.get(each) or self._new_tile(each, box_filter) for each in channels]
        for tile in known.values():
            self._layout.removeWidget(tile)
            if tile not in self.tiles:
                tile.hide()
                tile.deleteLater()
        for index, tile in enumerate(self.tiles):
            tile.title = f"{index + 1}  {tile.channel.source.name}" if len(self.tiles) > 1 else ""
            self._layout.addWidget(tile, *divmod(index, 2))
            tile.show()  # at once, or a dialog that closes hands the focus to another feed
        new = [tile for tile in self.tiles if tile.channel not in known]
        kept = [tile for tile in self.tiles if tile is self.chosen]
        self.choose(next(iter(new + kept + self.tiles), None))

    def choose(self, tile: FeedTile | None) -> None:
        self.chosen = tile
        for each in self.tiles:
            each.framed = each is tile and len(self.tiles) > 1
            each.update()
        self.chosen_changed.emit()

    def take_views(self) -> None:
        for tile in self.tiles:
            before = tile.view
            tile.take_view()
            if tile is self.chosen and tile.view is not before:
                self.chosen_changed.emit()

    def _new_tile(self, channel: Channel, box_filter: BoxFilter) -> FeedTile:
        tile = FeedTile(channel, box_filter, self._queue)
        tile.chosen_by_operator.connect(self.choose)
        self.tile_added.emit(tile)
        return tile
