"""Opens the menu for a find, or for a spot in Live's picture or on its map."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from app.export.spots import Spot
from app.live.alert_queue import AlertQueue
from app.live.channel import Channel
from app.live.finds import AddedFind, Find
from app.live.records import View
from app.operations.finds import position_on_map
from app.operations.live_finds import find_in_picture, find_on_map
from app.operations.tak_markers import TakMarkers
from app.telemetry.wgs84 import LatLon
from app.ui.hand_over.spot_menu import SpotMenu


class LiveSpotMenus:
    """Each menu is about the moment of the right-click, however long it stays open."""

    def __init__(
        self,
        parent: QWidget,
        queue: AlertQueue,
        markers: TakMarkers,
        on_changed: Callable[[], None],
        notify: Callable[[str], None],
    ) -> None:
        self.classes: Sequence[str] = ()
        self._parent, self._queue, self._markers = parent, queue, markers
        self._on_changed, self._notify = on_changed, notify

    def for_find(self, find: Find, at: QPoint) -> None:
        if channel := self._queue.channel_of(find):
            spot = find.spot(simulated=channel.source.simulated)
            SpotMenu(self._parent, self._markers, spot).open_at(at)

    def for_picture(self, channel: Channel, view: View, point: np.ndarray, at: QPoint) -> None:
        self._for_spot(channel, partial(find_in_picture, channel, view, point), at)

    def for_map(self, channel: Channel, spot: LatLon, px_per_m: float, at: QPoint) -> None:
        position = position_on_map(spot, px_per_m, channel.feed.frame_time_s)
        self._for_spot(channel, partial(find_on_map, channel, position), at)

    def _for_spot(self, channel: Channel, find_of: Callable[[str], AddedFind], at: QPoint) -> None:
        probe, now = find_of("person"), datetime.now().astimezone()
        name = "SIMULATED spot" if channel.source.simulated else "Spot"

        def add(class_name: str) -> None:
            find = find_of(class_name)
            find.at, find.position = now, find.position or probe.position
            self._queue.add_find(find)
            self._on_changed()
            if channel.source.live and not channel.recorder:
                self._notify(f"This feed is not being recorded, so {find.name} will not be kept.")

        spot = Spot(probe.position, name, why_unplaced=probe.why_unplaced)
        menu = SpotMenu(self._parent, self._markers, spot)
        menu.offer_find(self.classes, add)
        menu.open_at(at)
