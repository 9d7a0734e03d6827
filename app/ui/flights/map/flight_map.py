"""Shows the open flight on the map. It follows the player, and a click on it moves the player."""

import numpy as np
from PySide6.QtGui import QPainter

from app.flight.review.map_data import MapData, aircraft_on, map_data_of
from app.flight.review.remarks import NO_TELEMETRY
from app.flight.review.sightings import Sightings
from app.ui.flights.map.base_map import BaseMap
from app.ui.flights.open_flight import OpenFlight
from app.ui.map.map_view import MapView


class FlightMap(MapView):
    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self.setToolTip("Click a sighting or the path to go there. Drag to move, scroll to zoom.")
        self.base = BaseMap(flight.controller, self)
        self._flight = flight
        self._sightings: Sightings | None = None  # whose rows the chart holds, once it is made
        self._charted_for: object = None
        self.base.drawn.connect(self.redraw)
        self.clicked.connect(self._go_to)
        flight.slow_updates.add(self, self._rechart, flight.changed)
        flight.selection_changed.connect(self._follow)
        flight.shot_changed.connect(self._follow)
        flight.closing.connect(self.base.stop)
        flight.closing.connect(self.stop)

    @property
    def is_painted(self) -> bool:
        return super().is_painted and self not in self._flight.slow_updates.due

    def showEvent(self, event: object) -> None:
        self._follow()

    def _paint_ground(self, painter: QPainter, chart: MapData) -> None:
        base_map = self._flight.review.flight.facts.base_map
        self.base.paint(painter, base_map, chart.origin, self.viewport)

    def _go_to(self, point_m: complex, reach_m: float) -> None:
        assert self.chart and self._sightings
        if (row := self.chart.row_near(point_m, reach_m, after=self.chosen_row)) is not None:
            track = int(self._sightings.records["id"][row])
            self._flight.in_turn(lambda: self._flight.select_track(track))
        elif (time_s := self.chart.time_near(point_m, reach_m)) is not None:
            self._flight.seek(time_s)

    def _rechart(self) -> None:
        review = self._flight.review
        if (stamp := (review.counts_stamp, review.flight.facts)) != self._charted_for:
            self._sightings, self._charted_for = review.sightings, stamp
            has_telemetry = review.flight.geodata.sources
            self.show_chart(
                map_data_of(review, np.flatnonzero(review.counted)),
                "The telemetry has no GPS position." if has_telemetry else NO_TELEMETRY,
            )
            self._follow()

    def _follow(self) -> None:
        """Keeps the aircraft in sight, or at rest the chosen sighting."""
        flight, chart = self._flight, self.chart
        if not (chart and self._sightings and self.isVisible()):
            return
        self.choose(self._sightings.row_of_track(flight.track))
        aircraft = aircraft_on(chart, flight.review.flight, flight.pose)
        self.show_aircraft(aircraft)
        chosen_m = chart.sightings_m[chart.rows == self.chosen_row]
        if flight.at_chosen and len(chosen_m):
            self.keep_in_sight(chosen_m[0])
        elif aircraft:
            self.keep_in_sight(aircraft.position_m)
