"""Lays out the Lines and zones page: a large picture, beside the figures or their crossings."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.export.formats import ExportFormat
from app.flight.counts.crossings import Crossing
from app.flight.counts.flight_counts import FlightCounts
from app.flight.counts.snapshot import ReviewSnapshot
from app.flight.review.review import Review
from app.flight.traffic.audit import Stretch
from app.operations.counting import add_crossing
from app.ui.flights.counts import breakdowns
from app.ui.flights.counts.audit_panel import AuditPanel
from app.ui.flights.counts.breakdowns import Breakdown, Item
from app.ui.flights.counts.crossing_list import CrossingList, study_classes
from app.ui.flights.counts.dialogs import MissedCrossingDialog
from app.ui.flights.counts.figures_panel import FiguresPanel
from app.ui.flights.counts.flight_menus import copy_button, flights_button
from app.ui.flights.counts.flight_pane import FlightPane
from app.ui.flights.counts.layout_tools import ARM, DISTANCE, LayoutTools
from app.ui.flights.counts.open_study import OpenStudy
from app.ui.flights.export_dialog import ExportDialog
from app.ui.flights.open_flight import OpenFlight
from app.ui.sites.site_strip import SiteStrip
from app.ui.widgets.basics import Grow, button, column, row, shortcut, tip
from app.ui.widgets.title_label import TitleLabel
from app.ui.widgets.video_view import ZOOM_STEP

_SIDE_PX = 440


class CountsPage(QWidget):
    left = Signal()

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self.state = state = OpenStudy(flight, self)
        self._controller = flight.controller
        self._panes: dict[OpenFlight, FlightPane] = {}
        self._pictures, self.side = QStackedWidget(), QStackedWidget()
        self.tools = LayoutTools(state, lambda: self.pane, self)
        self.figures = FiguresPanel(state)
        self.crossings = CrossingList(state, lambda: self.figures.period)
        self.audit = AuditPanel(state)
        self.site = SiteStrip(flight)
        self.title = TitleLabel()
        self._lay_out()
        self._add_keys()
        self._show_pane()

        self.figures.table.opened.connect(self.open_breakdown)
        self.figures.table.subject_chosen.connect(self._choose_shape)
        self.figures.plot.moment_clicked.connect(self._show_moment)
        self.figures.offer.accepted.connect(self.tools.add)
        self.figures.offer.drawing_requested.connect(partial(self.tools.draw, ARM))
        self.crossings.chosen.connect(self._show_item)
        self.crossings.add_requested.connect(self._add_crossing)
        self.audit.crossing_shown.connect(self._show_item)
        self.audit.stretch_shown.connect(self._show_stretch)
        self.audit.wrong_requested.connect(self._open_wrong)
        self.audit.misses_requested.connect(self._open_misses)
        for each in (self.crossings, self.audit):
            each.left.connect(self._show_figures)
        state.changed.connect(self._show_study)
        state.current_changed.connect(self._show_pane)
        state.dropped.connect(self._drop_pane)

    @property
    def pane(self) -> FlightPane:
        return self._panes[self.state.current]

    def open(self, drawing: str = "") -> None:
        """Starts to draw a "line" or a "zone", or else offers approaches if there is no line."""
        self.state.forget_steps()
        self.state.show_flight(self.state.home.real_folder)
        self.state.add_remembered_flights()
        self._show_figures()
        review = self.pane.flight.review
        if drawing:
            self.tools.draw(drawing)
        elif not (review.lines_and_zones or review.flight.only_stills):
            self.pane.show_paths(True)

    def open_breakdown(self, breakdown: Breakdown) -> None:
        self.side.setCurrentWidget(self.crossings)
        self.pane.video.choose(breakdown.name)
        self.crossings.open(breakdown)

    def showEvent(self, event: object) -> None:
        self.state.set_active(True)
        self._show_study()

    def hideEvent(self, event: object) -> None:
        self.state.set_active(False)

    def _lay_out(self) -> None:
        tools = self.tools
        self._paths = button("Paths", lambda: self.pane.show_paths(not self.pane.wants_paths), "P")
        self._paths.setCheckable(True)
        top = row(
            tip(button("Back to review", self.left.emit, "Ctrl+W"), "Everything here is saved"),
            Grow(self.title),
            tip(self._paths, "Every path, over the site without its traffic"),
            tip(button("New line", partial(tools.draw, "line"), "L"), "Counts what crosses it"),
            tip(button("New zone", partial(tools.draw, "zone"), "Z"), "Counts what is inside it"),
            tip(button("Set scale", partial(tools.draw, DISTANCE), "S"), "From a known distance"),
            tip(button("Undo", self.state.undo, "Ctrl+Z"), "The last change"),
            spacing=8,
            margins=(12, 6, 12, 6),
        )
        self._for_shape = (
            tip(button("Rename…", tools.rename, "F2"), "Its name, directions and compass side"),
            tip(button("Remove", tools.remove, "Del"), "The chosen line or zone"),
        )
        copy, flights = copy_button(self.state), flights_button(self.state)
        self.doubtful = button("", partial(self.open_breakdown, breakdowns.DOUBTFUL), "D")
        self._audit_button = button("Audit", self._start_audit, "U")
        self._for_study = (
            tip(self.doubtful, "The crossings that are most likely to be wrong"),
            tip(self._audit_button, "Check a random sample, for the accuracy"),
            button("Export counts…", self._ask_for_export, "Ctrl+E", role="primary"),
        )
        tip(self._for_study[-1], "A workbook, report or table")
        self.doubtful.setFixedWidth(170)
        self._overview = QWidget()
        rows = row(*self._for_shape, copy, flights), row(*self._for_study)
        self._overview.setLayout(column(self.site, Grow(self.figures), *rows, margins=0))
        for each in (self._overview, self.crossings, self.audit):
            self.side.addWidget(each)
        self.side.setObjectName("side")
        self.side.setFixedWidth(_SIDE_PX)
        self.side.setContentsMargins(10, 6, 10, 8)
        centre = column(top, Grow(self._pictures), spacing=0)
        self.setLayout(row(Grow(centre), self.side, spacing=0, margins=0))

    def _add_keys(self) -> None:
        shortcut("Space", self._toggle_playing, self.crossings.grid, self.figures.table)
        actions: dict[str, Callable[[], object]] = {
            "A": self._add_crossing,
            "E": partial(self._choose_handle, 1),
            "Shift+E": partial(self._choose_handle, -1),
            "I": lambda: self.pane.video.add_corner(),
            "Shift+Del": lambda: self.pane.video.remove_corner(),
            "F5": partial(self.state.in_turn, self.figures.refresh),
            "Ctrl+Shift+Z": partial(self.state.undo, redo=True),
            "+": lambda: self.pane.video.zoom_by(ZOOM_STEP),
            "=": lambda: self.pane.video.zoom_by(ZOOM_STEP),
            "-": lambda: self.pane.video.zoom_by(1 / ZOOM_STEP),
            "0": lambda: self.pane.video.fit(),
        }
        for keys, action in actions.items():
            shortcut(keys, action, self, anywhere=True)

    def _toggle_playing(self) -> None:
        self.pane.flight.player.toggle()

    def _choose_handle(self, step: int) -> None:
        self.pane.video.choose_next(step)

    def _show_pane(self) -> None:
        if (flight := self.state.current) not in self._panes:
            pane = self._panes[flight] = FlightPane(flight)
            self._pictures.addWidget(pane)
            self.tools.serve(pane)
            pane.site_changed.connect(self._show_site)
            pane.picked.connect(partial(self.crossings.point_at, flight))
            pane.video.grabbed.connect(self._show_buttons)
            flight.shot_changed.connect(partial(self._note_shot, flight))
        self._pictures.setCurrentWidget(self.pane)
        self.figures.show_pane(self.pane)
        self._show_study()

    def _drop_pane(self, flight: OpenFlight) -> None:
        if pane := self._panes.pop(flight, None):
            self._pictures.removeWidget(pane)
            pane.deleteLater()

    def _note_shot(self, flight: OpenFlight) -> None:
        if flight is self.state.current and flight.shot:
            self.audit.note_time(flight.shot.time_s, flight.shot.end_s)

    def _show_site(self) -> None:
        self.figures.refresh()
        self._show_buttons()

    def _show_study(self) -> None:
        flight, others = self.state.current, len(self.state.folders) - 1
        name = flight.review.flight.facts.name
        self.title.setText(f"{name}, with {others} more" if others else name)
        self.pane.show_counts(self.state.counts_of(flight.real_folder))
        self._show_buttons()

    def _show_buttons(self) -> None:
        study, review = self.state.study, self.pane.flight.review
        self._paths.setChecked(self.pane.wants_paths)
        self._paths.setEnabled(bool(review.examination) and not review.flight.only_stills)
        for each in self._for_shape:
            each.setEnabled(bool(self.tools.chosen_id))
        for each in self._for_study:
            each.setEnabled(bool(review.lines_and_zones))
        self._audit_button.setEnabled(any(e.is_line for e in review.lines_and_zones.values()))
        self.figures.mark_chosen()
        self.doubtful.setText(f"Check {len(study.doubtful) if study else 0:,} doubtful")

    def _show_figures(self) -> None:
        self.side.setCurrentWidget(self._overview)
        for pane in self._panes.values():
            pane.circle([])
        self.pane.pause()
        (self.figures.table if self.figures.table.isVisible() else self.pane.video).setFocus()
        self._show_buttons()

    def _choose_shape(self, name: str) -> None:
        """Chooses a line or zone, and goes to where it was drawn if it is not in view."""
        pane = self.pane
        pane.video.choose(name)
        shape = pane.flight.review.lines_and_zones.get(self.tools.chosen_id)
        if shape and not pane.video.shows(name):
            pane.flight.seek(shape.time_s)
        self._show_buttons()

    def _show_moment(self, folder: Path, time_s: float) -> None:
        self.state.show_flight(folder)
        self.pane.rest()
        self.pane.flight.seek(time_s)

    def _show_item(self, item: Item) -> None:
        self._show_moment(item.flight.folder, breakdowns.moment_of(item))
        self.pane.video.choose(item.line if isinstance(item, Crossing) else item.zone)
        self.pane.circle([item.track], boxes=not self.audit.isVisible())

    def _start_audit(self) -> None:
        self.pane.rest()
        self.side.setCurrentWidget(self.audit)
        self.pane.video.setFocus()
        self.state.in_turn(self.audit.start)

    def _open_wrong(self) -> None:
        if study := self.state.study:
            self.figures.periods.setCurrentIndex(0)  # the audit is of all the time
            self.open_breakdown(breakdowns.of_wrong(study.audit))

    def _open_misses(self, stretch: Stretch) -> None:
        if study := self.state.study:
            self.figures.periods.setCurrentIndex(0)
            self.open_breakdown(breakdowns.of_crossings(study, stretch.line))
            self.crossings.grid.choose(-1)
            self._show_stretch(stretch, auditing=False)
            self._controller.notice.emit("Stop where one crosses without a circle, and press A.")

    def _show_stretch(self, stretch: Stretch, *, auditing: bool = True) -> None:
        self.state.show_flight(stretch.flight.folder)
        self.pane.video.choose(stretch.line)
        self.pane.circle([e.track for e in stretch.circled], with_path=False, boxes=not auditing)
        self.pane.flight.player.playing = auditing
        self.pane.flight.seek(stretch.from_s)

    def _add_crossing(self) -> None:
        """Asks about a crossing that was missed at the moment on screen, and then lists it."""
        pane, listed = self.pane, self.crossings.breakdown
        flight, review, time_s = pane.flight, pane.flight.review, pane.flight.time_s
        if pane.shows_paths or not review.lines_and_zones or self.audit.isVisible():
            flight.controller.notice.emit(
                "To add a crossing, stop the video where it crosses a line."
            )
            return
        pane.pause()
        shapes, track = review.lines_and_zones, pane.picked_track
        intro = "It is added at the moment on screen. If it has a box, click that first."
        classes = study_classes(review)
        if (row := review.sightings.row_of_track(track)) >= 0:
            intro = f"The circled one, #{review.sightings.number(row)}, crosses at this moment."
            classes = [review.sightings.class_name(row)]
        dialog = MissedCrossingDialog(self, intro, ReviewSnapshot.of(review), classes)
        name = pane.video.handle.name if pane.video.handle else ""
        direction = listed.direction if self.crossings.isVisible() and listed.name == name else ""
        dialog.suggest(name, direction)
        if dialog.ask():
            (line_id, forward), study_class = (
                dialog.way.currentData(),
                dialog.study_class.currentText(),
            )

            def add(review: Review, counts: FlightCounts) -> None:
                row = review.sightings.row_of_track(track)
                add_crossing(review, counts, line_id, time_s, study_class, forward=forward, row=row)

            def show() -> None:
                shape = shapes[line_id]
                if study := self.state.study:
                    way = shape.direction(forward=forward)
                    self.open_breakdown(breakdowns.of_crossings(study, shape.name, way))
                    self.crossings.go_to(line_id, time_s)

            self.state.in_turn(partial(self.state.correct, flight.real_folder, add))
            self.state.in_turn(show)

    def _ask_for_export(self) -> None:
        self.pane.rest()
        self.state.in_turn(self._export)

    def _export(self) -> None:
        if not self.isVisible():
            return
        home = self.state.home
        home.settle()
        dialog = ExportDialog(self, home, None, ExportFormat.WORKBOOK)
        for item in map(dialog.others.item, range(dialog.others.count())):
            if Path(item.data(Qt.ItemDataRole.UserRole)).resolve() in self.state.folders:
                item.setCheckState(Qt.CheckState.Checked)
        if dialog.exec() and dialog.request:
            self._controller.exports.export_flight(dialog.request)
        dialog.deleteLater()
