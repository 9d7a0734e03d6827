"""Shows the open flight on the map. It follows the player, and a click on it moves the player."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import Signal

from app.flight.review.map_data import MapData, aircraft_on, map_data_of
from app.flight.review.remarks import NO_TELEMETRY
from app.flight.review.sightings import Sightings
from app.operations.jobs import Job
from app.ui.controllers.searches import SearchWatch
from app.ui.flights.open_flight import OpenFlight
from app.ui.map.map_view import MapView
from app.ui.search.search_dialog import SearchDialog


class FlightMap(MapView):
    _recharted = Signal(object)

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self.setToolTip("Click a sighting or the path to go there. Drag to move, scroll to zoom.")
        self.base = self.add_ground(flight.controller.jobs)
        self.search = SearchWatch(flight.controller.searches, self)
        self._flight = flight
        self._sightings: Sightings | None = None  # whose rows the chart holds, once it is made
        self._charted_for: object = None
        self._own_chart: MapData | None = None
        self._grounded_for: tuple[object, ...] = ()
        self._own_picture: Path | None = None
        self._building: Job | None = None
        self.search.updated.connect(self._show)
        flight.controller.jobs.ended.connect(self._take_picture)
        self.clicked.connect(self._go_to)
        flight.slow_updates.add(self, self._rechart, flight.changed)
        flight.selection_changed.connect(self._follow)
        flight.shot_changed.connect(self._follow)
        flight.closing.connect(self.stop)

    @property
    def is_painted(self) -> bool:
        return super().is_painted and self not in self._flight.slow_updates.due

    def showEvent(self, event: object) -> None:
        self._follow()

    def stop(self) -> None:
        super().stop()
        self.search.stop()
        if self._building:
            self._building.cancel()
            self._building = None

    def open_search(self) -> SearchDialog:
        """Opens this flight's search, or else the one that it is likeliest to join."""
        flight = self._flight
        flight.settle()
        dialog = SearchDialog(
            self,
            flight.controller,
            flight.review.flight.facts.search,
            flight=flight.folder,
            backdrop=self._own_chart,
            pictures=self.base.paths,
        )
        self._recharted.connect(dialog.show_backdrop)
        flight.closing.connect(dialog.reject)
        dialog.show()
        return dialog

    def _go_to(self, point_m: complex, reach_m: float) -> None:
        assert self.chart and self._sightings
        if (row := self.chart.row_near(point_m, reach_m, after=self.chosen_row)) is not None:
            track = int(self._sightings.records["id"][row])
            self._flight.in_turn(lambda: self._flight.select_track(track))
        elif (time_s := self.chart.time_near(point_m, reach_m)) is not None:
            self._flight.seek(time_s)

    def _rechart(self) -> None:
        review = self._flight.review
        confirmed = review.sightings.having("confirmed").tobytes()
        if (stamp := (review.counts_stamp, confirmed, review.flight.facts)) != self._charted_for:
            self._sightings, self._charted_for = review.sightings, stamp
            self._own_chart = map_data_of(review, np.flatnonzero(review.shown))
            self._recharted.emit(self._own_chart)
            self._show()
        self._update_ground()

    def _update_ground(self) -> None:
        """Adds up the search again, and builds the orthomosaic, if what they show has changed."""
        flight, review = self._flight, self._flight.review
        facts, positions = review.flight.facts, review.positions
        is_settled = not (positions.outdated or flight.controller.is_examining(flight.folder))
        ground = positions.version, is_settled, facts.base_map, bool(flight.missing)
        if (stamp := (ground, facts.search, facts.threshold, facts.hidden)) == self._grounded_for:
            return
        is_new_ground = not self._grounded_for or ground != self._grounded_for[0]
        self._grounded_for = stamp
        self.search.watch(facts.search, flight.folder)
        if is_new_ground and self._building:
            self._building.cancel()
        if is_new_ground and is_settled and positions.geolocation and not facts.base_map:
            self._building = flight.controller.searches.build_picture(flight.folder)

    def _take_picture(self, job: Job) -> None:
        if job is self._building and job.succeeded:
            self._own_picture = job.result
            self._show()

    def _show(self) -> None:
        flight, overview, chart = self._flight.review.flight, self.search.overview, self._own_chart
        own = Path(flight.facts.base_map) if flight.facts.base_map else self._own_picture
        self.base.show([*(overview.pictures if overview else ()), *filter(None, [own])])
        self.show_chart(
            chart and chart.with_search(overview.layer if overview else None),
            "The telemetry has no GPS position." if flight.geodata.sources else NO_TELEMETRY,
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
