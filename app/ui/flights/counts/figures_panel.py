"""Shows the study's counts, turns, speeds and zones, for all of its time or for part of it."""

from PySide6.QtWidgets import QComboBox, QTabBar, QWidget

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.measurements import NO_SCALE
from app.flight.traffic.periods import NO_PEAK_HOUR, Period
from app.flight.traffic.study import Study
from app.ui.flights.counts import tables
from app.ui.flights.counts.approach_offer import ApproachOffer
from app.ui.flights.counts.flight_pane import FlightPane
from app.ui.flights.counts.occupancy_plot import OccupancyPlot
from app.ui.flights.counts.open_study import OpenStudy
from app.ui.widgets.basics import Grow, column, label, row, tip
from app.ui.widgets.figure_table import FigureTable

_TABS = COUNTS, TURNS, SPEEDS, ZONES = "Counts", "Turns", "Speeds", "Zones"
_WHOLE, _PEAK = "All the time", "Peak hour"


class FiguresPanel(QWidget):
    def __init__(self, state: OpenStudy) -> None:
        super().__init__()
        self._state = state
        self._pane: FlightPane | None = None
        self._zone = ""
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setObjectName("figures")
        for name in _TABS:
            self.tabs.addTab(name)
        self.periods = tip(QComboBox(), "The part of the study that the figures are of")
        self.periods.setAccessibleName("Period")
        self.periods.setFixedWidth(132)
        self.table, self.plot = FigureTable("Figures"), OccupancyPlot()
        self.offer = ApproachOffer()
        self.remarks = label(role="muted", wrap=True)
        parts = Grow(self.table), Grow(self.offer), self.plot, self.remarks
        self.setLayout(column(row(self.tabs, None, self.periods, spacing=0), *parts, margins=0))
        self.tabs.currentChanged.connect(self.refresh)
        self.periods.activated.connect(self.refresh)
        self.table.subject_chosen.connect(self._plot_zone)
        state.changed.connect(self.refresh)

    @property
    def period(self) -> Period | None:
        """The period that is chosen."""
        periods = _periods(self._state.study) if self._state.study else {}
        return periods.get(self.periods.currentText(), periods.get(_WHOLE))

    def showEvent(self, event: object) -> None:
        self.refresh()

    def show_pane(self, pane: FlightPane) -> None:
        self._pane = pane
        self.refresh()

    def mark_chosen(self) -> None:
        """Highlights the line or zone that is chosen in the picture."""
        handle = self._pane.video.handle if self._pane else None
        self.table.mark(handle.name if handle else "")

    def refresh(self) -> None:
        if not (self._pane and self.isVisible()):
            return
        study, period, tab = self._state.study, self.period, _TABS[self.tabs.currentIndex()]
        is_empty = not self._pane.flight.review.lines_and_zones
        is_offering = is_empty or bool(tab == TURNS and study and not study.junction)
        self.offer.setVisible(is_offering)
        self.table.setVisible(not is_offering)
        self.plot.setVisible(tab == ZONES and not is_offering and bool(study and _zones(study)))
        self._pane.video.proposed = ()
        if study:
            self._list_periods(study)
        if is_offering:
            self.offer.show_for(self._pane)
            remarks = ""
        elif study and period:
            remarks = self._show_table(study, period, tab)
        else:
            self.table.show_rows([""], [])
            remarks = "Counting…" if self._state.is_working else "Counting was stopped. Press F5."
        self.remarks.setText(remarks)
        self.mark_chosen()
        self._pane.video.update()

    def _list_periods(self, study: Study) -> None:
        names, chosen = list(_periods(study)), self.periods.currentText()
        if names != [self.periods.itemText(i) for i in range(self.periods.count())]:
            self.periods.clear()
            self.periods.addItems(names)
            self.periods.setCurrentText(chosen)

    def _show_table(self, study: Study, period: Period, tab: str) -> str:
        """Fills the table, and returns what to say under it."""
        if tab == TURNS and study.junction:
            self.table.show_rows(*tables.turn_table(study.junction, period))
            return _turn_remarks(study, period)
        if tab == SPEEDS:
            self.table.show_rows(*tables.speed_table(study, period))
            return _speed_remarks(study)
        if tab == ZONES:
            self.table.show_rows(*tables.zone_table(study, period))
            self._plot_zone(self._zone)
            return self._zone_remarks if _zones(study) else "There is no zone yet. Press Z."
        self.table.show_rows(*tables.count_table(study, period))
        if self._state.current.review.is_provisional:
            return "Provisional: the examination has not finished."
        return "Click a number to see what it counted."

    @property
    def _zone_remarks(self) -> str:
        return f"How many were inside {self._zone}. A stay needs both its entry and its exit."

    def _plot_zone(self, name: str) -> None:
        study, period = self._state.study, self.period
        if study and period and not self.plot.isHidden():
            names = [each.name for each in _zones(study)]
            self._zone = name if name in names else names[0]
            self.plot.show_occupancy(period.occupancy(self._zone))
            self.remarks.setText(self._zone_remarks)


def _zones(study: Study) -> list[LineOrZone]:
    return [each for each in study.lines_and_zones if not each.is_line]


def _periods(study: Study) -> dict[str, Period]:
    day = "" if study.whole.start.date() == study.whole.end.date() else "%d %b "
    peak = {_PEAK: study.peak_hour.period} if study.peak_hour else {}
    bins = {f"{each.start:{day}%H:%M} to {each.end:%H:%M}": each for each in study.bins}
    return {_WHOLE: study.whole} | peak | bins


def _turn_remarks(study: Study, period: Period) -> str:
    remarks = ["L, T, R and U are left, through, right and U-turn. ? is an exit that is not known."]
    if period.heavy_share is not None:
        remarks.append(f"Heavy vehicles: {period.heavy_share:.1%}.")
    if peak := study.peak_hour:
        about = "about " if peak.is_estimated else ""
        remarks.append(
            f"Peak hour: {peak.period.start:%H:%M} to {peak.period.end:%H:%M}, "
            f"{about}{peak.volume:,} vehicles, factor {peak.factor:.2f}."
        )
    else:
        remarks.append(f"No peak hour: {NO_PEAK_HOUR}.")
    if study.junction:
        remarks.append(f"North is taken from {study.junction.north_from}.")
    return "\n".join(remarks)


def _speed_remarks(study: Study) -> str:
    if {reason for _, reason in study.no_speed_reasons} == {NO_SCALE} and not study.scale_from:
        return "Without a scale there is no speed. Press Set scale, and mark a distance you know."
    remarks = [
        f"Speeds are missing in {name}: {reason}." for name, reason in study.no_speed_reasons
    ]
    if study.scale_from:
        remarks.append(f"85% is the 85th percentile. The scale is from {study.scale_from}.")
    return "\n".join(remarks)
