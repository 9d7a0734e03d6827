"""Shows the chosen feed on the map: the aircraft, the ground searched, its alerts and its finds."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.flight.review.map_data import MapData, SearchLayer
from app.live.alert_queue import AlertQueue
from app.live.channel import Channel
from app.live.finds import Find
from app.live.positions.locator import NOT_CARRIED
from app.telemetry.wgs84 import LatLon, offset_m
from app.ui.live import status_text
from app.ui.map.map_view import MapView
from app.ui.widgets.basics import Grow, button, column, label, row, tip


class LiveMap(QWidget):
    chosen = Signal(object)
    search_requested = Signal()

    def __init__(self, queue: AlertQueue) -> None:
        super().__init__()
        self._queue = queue
        self._marked: dict[int, Find] = {}
        self._charted: tuple[MapData | None, object] = None, None
        self.search: SearchLayer | None = None
        self._shown_search: SearchLayer | None = None
        self.view = MapView()
        self.view.setToolTip("Right-click to copy a position or add a find. Scroll to zoom.")
        self.view.clicked.connect(self._choose)
        self.caption = label(role="muted", wrap=True)
        self.caption.setStyleSheet("font-size: 9pt; padding-left: 4px")
        self.caption.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        search = tip(button("Search…", self.search_requested.emit), "The search area and its gaps")
        self.view.setLayout(column(None, row(None, search), margins=6))
        self.setLayout(column(Grow(self.view), self.caption, spacing=2, margins=0))

    def refresh(self, channel: Channel, classes: Sequence[str]) -> None:
        situation, queue = channel.locator.situation, self._queue
        own = [each for each in (*queue.waiting, *queue.finds) if each.feed_id == channel.id]
        self._marked = {find.number: find for find in own if find.position}
        why_empty = f"No map: {situation.problem.rstrip('.')}."
        if situation.problem == NOT_CARRIED and not channel.frames:
            why_empty = "The map comes with the aircraft's first position."
        marks = [(find, find.position, find in queue.finds) for find in own], why_empty
        is_new = situation.chart is not self._charted[0] or self.search is not self._shown_search
        if is_new or marks != self._charted[1]:
            self._charted, self._shown_search = (situation.chart, marks), self.search
            chart = situation.chart and self._with_marks(situation.chart, classes)
            self.view.show_chart(chart and chart.with_search(self.search), why_empty)
        self.view.choose(queue.current.number if queue.current else -1)
        self.view.show_aircraft(situation.aircraft)
        if situation.aircraft and not self.view.underMouse() and queue.current not in queue.finds:
            self.view.keep_in_sight(situation.aircraft.position_m)
        self.caption.setText(status_text.map_caption(situation))

    def find_at(self, spot: LatLon) -> Find | None:
        assert self.view.chart
        point_m = complex(offset_m(*self.view.chart.origin, *spot))
        return self._find_near(point_m, self.view.reach_m, after=-1)

    def _find_near(self, point_m: complex, reach_m: float, after: int) -> Find | None:
        assert self.view.chart
        return self._marked.get(self.view.chart.row_near(point_m, reach_m, after) or 0)

    def _choose(self, point_m: complex, reach_m: float) -> None:
        if find := self._find_near(point_m, reach_m, after=self.view.chosen_row):
            self.chosen.emit(find)

    def _with_marks(self, chart: MapData, classes: Sequence[str]) -> MapData:
        confirmed = [find.number for find in self._queue.finds]
        return replace(chart, classes=tuple(classes)).with_marks(self._marked, confirmed)
