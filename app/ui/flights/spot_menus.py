"""Opens the menu for a right-click on the open flight's picture, map or sightings."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtWidgets import QWidget

from app.export.spots import Spot, spot_of
from app.flight.review.pointing import position_in_picture
from app.flight.review.review import Review
from app.flight.store.edits import AddedSighting
from app.operations.finds import add_in_picture, add_on_map, position_on_map, remove_find
from app.telemetry.wgs84 import LatLon, offset_m
from app.ui.flights.open_flight import OpenFlight
from app.ui.hand_over.spot_menu import SpotMenu
from app.ui.map.map_view import MapView
from app.ui.widgets.video_view import VideoView

_MARKER_REACH_PX = 8


class SpotMenus(QObject):
    """On a sighting, a menu hands that over. Elsewhere it hands over the spot, or adds a find."""

    def __init__(self, flight: OpenFlight, *, adds_finds: bool = True) -> None:
        super().__init__(flight)
        self._flight, self._adds_finds = flight, adds_finds
        self._markers = flight.controller.markers

    def offer_on_picture(self, view: VideoView) -> None:
        """Gives the menu to a view that shows the flight's current frame."""
        _on_menu_request(view, partial(self._for_picture, view))

    def offer_on_map(self, view: MapView) -> None:
        view.menu_requested.connect(partial(self._for_map, view))

    def offer_on_chosen(self, view: QWidget) -> None:
        """Gives the menu to a list in which a right-click chooses a sighting."""
        _on_menu_request(view, lambda at: self._for_chosen(view, view.mapToGlobal(at)))

    def _for_chosen(self, view: QWidget, global_point: QPoint) -> None:
        self._flight.settle()
        if self._flight.row >= 0:
            self._sighting_menu(view, self._flight.row).open_at(global_point)

    def _for_picture(self, view: VideoView, at: QPoint) -> None:
        flight = self._flight
        flight.settle()
        review, shot, overlay = flight.review, flight.shot, flight.overlay
        point = view.viewport.to_picture((at.x(), at.y()))
        if not (shot and (point >= 0).all() and (point <= shot.size).all()):
            return
        flight.player.playing = False
        position = position_in_picture(
            review.flight, review.positions.camera_poses, shot.time_s, point
        )
        facts = review.flight.facts
        spot = Spot(position, seen=None if facts.clock_guessed else facts.clock(shot.time_s))
        under = overlay.row_under(point) if overlay else -1
        menu = (
            self._sighting_menu(view, under) if under >= 0 else SpotMenu(view, self._markers, spot)
        )
        self._offer_find(menu, lambda review, name: add_in_picture(review, shot, point, name))
        menu.open_at(view.mapToGlobal(at))

    def _for_map(self, view: MapView, point: LatLon, global_point: QPoint) -> None:
        flight, px_per_m = self._flight, view.viewport.px_per_m
        flight.settle()
        rows = np.flatnonzero(flight.review.shown)
        estimates = flight.review.estimates[rows]
        apart_px = px_per_m * np.abs(offset_m(*point, estimates["lat"], estimates["lon"]))
        position = position_on_map(point, px_per_m, flight.time_s)
        if (apart_px <= _MARKER_REACH_PX).any():
            menu = self._sighting_menu(view, int(rows[np.nanargmin(apart_px)]))
        else:
            menu = SpotMenu(view, self._markers, Spot(position))
        self._offer_find(menu, lambda review, name: add_on_map(review, position, name))
        menu.open_at(global_point)

    def _sighting_menu(self, view: QWidget, row: int) -> SpotMenu:
        flight, review = self._flight, self._flight.review
        menu, ref = SpotMenu(view, self._markers, spot_of(review, row)), review.ref(row)
        if review.sightings.added_finds(row):
            remove = partial(flight.change, lambda review: remove_find(review, review.row_of(ref)))
            menu.addAction("&Remove this find", remove)
        return menu

    def _offer_find(self, menu: SpotMenu, add: Callable[[Review, str], AddedSighting]) -> None:
        def add_find(class_name: str) -> None:
            self._flight.change(lambda review: add(review, class_name), self._show_added)

        if self._adds_finds:
            menu.offer_find(self._flight.review.sightings.object_classes, add_find)

    def _show_added(self, find: AddedSighting) -> None:
        flight, sightings = self._flight, self._flight.review.sightings
        if (row := flight.review.row_at(find.anchor)) < 0:
            return
        flight.select(row, jump=not find.xyxy)
        flight.take_drawn_boxes()
        name = sightings.name(row)
        if find.class_name in flight.review.box_filter.hidden:
            flight.controller.news.emit(f"Added {name}. Tick its class to show and count it.")
        elif sightings.found_by_model()[row]:
            flight.controller.news.emit(f"That is {name}, which the model had found. Confirmed.")


def _on_menu_request(view: QWidget, open_menu: Callable[[QPoint], None]) -> None:
    view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    view.customContextMenuRequested.connect(open_menu)
