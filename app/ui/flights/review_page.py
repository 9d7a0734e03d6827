"""Lays out one flight's player, map and timeline, beside its counts and sightings."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QTabWidget, QWidget

from app.analysis.clues.clue import CLUE_CLASS
from app.flight.store.labels import as_box
from app.tracking.box_filter import LOWEST_SCORE
from app.ui.flights.bookmark_panel import BookmarkPanel
from app.ui.flights.clues import ask_for_clues
from app.ui.flights.details_dialog import DetailsDialog
from app.ui.flights.doubles_panel import DoublesPanel
from app.ui.flights.examine_buttons import ExamineButtons
from app.ui.flights.export_dialog import ExportDialog
from app.ui.flights.gallery import Gallery
from app.ui.flights.judging.views_dialog import ViewsDialog
from app.ui.flights.map.flight_map import FlightMap
from app.ui.flights.map.map_splitter import MapSplitter
from app.ui.flights.map.telemetry_dialog import TelemetryDialog
from app.ui.flights.map.telemetry_strip import TelemetryStrip
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.photographs.photo_bar import PhotoBar
from app.ui.flights.picture_badges import PictureBadges
from app.ui.flights.spot_menus import SpotMenus
from app.ui.flights.spot_zoom import SpotZoom
from app.ui.flights.transport import Transport
from app.ui.sites.site_strip import SiteStrip
from app.ui.widgets.basics import VIDEO_FILES, Grow, button, column, row, set_role, shortcut, tip
from app.ui.widgets.count_panel import CountPanel
from app.ui.widgets.line_and_zone_view import LineAndZoneView
from app.ui.widgets.title_label import TitleLabel
from app.ui.widgets.video_view import ZOOM_STEP
from detector.boxes import Detections

_SIDE_PX, _MOST_CLASS_ROWS = 400, 6
_ROOM_FOR_MAP_PX = 1600  # in a narrower page, a map would leave a photograph too little
_SPOT_PX = 80


class ReviewPage(QWidget):
    left = Signal()
    labelling_requested = Signal()
    crops_requested = Signal(str)
    """Carries the class to show in the grid of crops, or nothing for those it last showed."""
    counts_requested = Signal(str)
    """Carries what to begin drawing: "line", "zone" or nothing."""

    def __init__(self, flight: OpenFlight, parent: QWidget) -> None:
        super().__init__(parent)
        self.flight = flight
        flight.setParent(self)
        self.video = LineAndZoneView()
        self.map = FlightMap(flight)
        self.strip = TelemetryStrip(
            flight, self._toggle_map, self._ask_for_telemetry, self.map.open_search
        )
        self.transport: PhotoBar | Transport
        if flight.review.flight.only_stills:
            self.transport = PhotoBar(flight, self.video, with_range=True)
        else:
            self.transport = Transport(flight, with_range=True)
        self.timeline = self.transport.strip
        self.panel = CountPanel(("This picture", "Up to now", "Whole flight"))
        self.gallery = Gallery(flight)
        self.bookmarks = BookmarkPanel(flight)
        self.side = QTabWidget()
        self.side.setObjectName("side")
        self.back = button("All flights", self.left.emit, "Ctrl+W")
        self.site = SiteStrip(flight)
        self.title = TitleLabel()
        self.examining = ExamineButtons(flight, lambda: self.timeline.marked)
        things = "photographs" if flight.review.flight.only_stills else "video"
        self.relink = button(f"Find the {things}…", self._ask_where, role="primary")
        self._badges = PictureBadges(flight, self.video, self._is_sweeping)
        self._counted_as: tuple[object, ...] = ()
        self._map_wanted: bool | None = None  # until the operator says, if there are positions
        is_wide = parent.width() >= _ROOM_FOR_MAP_PX
        self._has_room_for_map = is_wide or not flight.review.flight.only_stills
        self._lay_out()
        self._add_keys()

        self.panel.filter_changed.connect(lambda: flight.set_filter(self.panel.box_filter))
        self.panel.range_clicked.connect(partial(self._show_doubles, shown=True))
        offered = flight.controller.library.telemetry_offered
        offered.connect(flight.attach)
        flight.closing.connect(lambda: offered.disconnect(flight.attach))
        self.spot_menus = SpotMenus(flight)
        self.spot_menus.offer_on_picture(self.video)
        self.spot_menus.offer_on_map(self.map)
        self.spot_menus.offer_on_chosen(self.gallery.grid)
        self.video.box_clicked.connect(self._choose_box)
        flight.changed.connect(self._show_flight)
        flight.shot_changed.connect(self._show_frame)
        flight.selection_changed.connect(self._show_frame)
        SpotZoom(flight, self.video)
        self.gallery.grid_requested.connect(partial(self.crops_requested.emit, ""))
        flight.slow_updates.add(self.panel, self._show_ranges, flight.changed)

    @cached_property
    def doubles(self) -> DoublesPanel:
        """It is built when it is first wanted, so that the page opens sooner."""
        panel = DoublesPanel(self.flight)
        panel.left.connect(self._toggle_doubles)
        self.transport.bind_space(panel.grid)
        self._side_column.addWidget(panel)
        return panel

    def showEvent(self, event: object) -> None:
        self._show_flight()  # the model in use may have changed

    def hideEvent(self, event: object) -> None:
        self.flight.player.playing = False

    def _lay_out(self) -> None:
        correct = button("Correct boxes", self.labelling_requested.emit, "E")
        clues = button("Clues…", partial(ask_for_clues, self, self.flight), "K")
        top = row(
            tip(self.back, "Everything here is saved"),
            Grow(self.title),
            tip(self.relink, "It has moved, or its disk is unplugged"),
            self.examining.examine,
            self.examining.harder,
            tip(clues, "Looks for odd colours, a colour that you pick, hot spots and movement"),
            tip(button("Undo", self.flight.undo, "Ctrl+Z"), "The last verdict or other change"),
            tip(correct, "Fix boxes or add a class, to teach the model"),
            tip(button("Details…", self._ask_for_details, "F2"), "Its name, clock and incident"),
            tip(button("Export…", self.ask_for_export, "Ctrl+E"), "A clip, report, table or map"),
            spacing=8,
            margins=(12, 6, 12, 6),
        )
        for each in (self.relink, self.examining.examine, self.examining.harder):
            each.hide()  # all three together would widen the window
        self.side.addTab(self.gallery, "Sightings")
        self.side.addTab(self.bookmarks, "Bookmarks")
        counts = button("Lines and zones…", partial(self.counts_requested.emit, ""), "Shift+L")
        counts.setObjectName("corner")
        self.side.setCornerWidget(tip(counts, "Count traffic, turns, speeds and what is in a zone"))
        pictures = Grow(MapSplitter(self.video, self.map))
        centre = column(top, pictures, self.strip, self.transport, spacing=0)
        self._side_column = column(self.site, self.panel, self.side, spacing=0, margins=0)
        self.site.setContentsMargins(10, 6, 10, 0)
        self._side_bar = QWidget()
        self._side_bar.setFixedWidth(_SIDE_PX)
        self._side_bar.setLayout(self._side_column)
        self.site.setVisible(bool(self.flight.controller.sites.sites))  # sooner, it is a window
        self.setLayout(row(Grow(centre), self._side_bar, spacing=0, margins=0))

    def _add_keys(self) -> None:
        self.transport.bind_space(self.video, self.map, self.timeline, self.gallery.grid)
        actions: dict[str, Callable[[], object]] = {
            "R": partial(self.crops_requested.emit, ""),
            "Shift+K": partial(self.crops_requested.emit, CLUE_CLASS),
            "V": self._show_views,
            "Shift+V": self._show_views_of_spot,
            "F": self._toggle_side_bar,
            "L": partial(self.counts_requested.emit, "line"),
            "Z": partial(self.counts_requested.emit, "zone"),
            "B": self.bookmarks.add,
            "D": self._toggle_doubles,
            "Ctrl+Shift+Z": partial(self.flight.undo, redo=True),
            "Ctrl+C": partial(self.flight.in_turn, self.gallery.position.copy),
            "+": lambda: self._zoomed.zoom_by(ZOOM_STEP),
            "=": lambda: self._zoomed.zoom_by(ZOOM_STEP),
            "-": lambda: self._zoomed.zoom_by(1 / ZOOM_STEP),
            "0": lambda: self._zoomed.fit(),
            **{str(i + 1): partial(self.gallery.classes.choose, i) for i in range(9)},
        }
        for keys, action in actions.items():
            shortcut(keys, action, self, anywhere=True)

    def _show_views(self) -> None:
        if self.flight.row >= 0 or self.flight.is_behind:
            self.gallery.show_views()
        else:
            self._show_views_of_spot()

    def _show_views_of_spot(self) -> None:
        if shot := self.flight.shot:
            self.flight.player.playing, point = False, self.video.pointed_at
            box = as_box(np.concatenate([point - _SPOT_PX / 2, point + _SPOT_PX / 2]))
            ViewsDialog(self, self.flight, (shot.time_s, box), "that spot")

    def _toggle_side_bar(self) -> None:
        self._side_bar.setVisible(self._side_bar.isHidden())
        self.video.setFocus()

    @property
    def _zoomed(self) -> FlightMap | LineAndZoneView:
        return self.map if self.map.hasFocus() else self.video

    def _toggle_doubles(self) -> None:
        self._show_doubles(shown=not self.side.isHidden())

    def _show_doubles(self, *, shown: bool) -> None:
        """Shows the possible doubles in place of the tabs, or the tabs again."""
        self._side_bar.show()
        self.side.setVisible(not shown)
        self.doubles.setVisible(shown)
        grid = self.doubles.grid if shown else self.gallery.grid
        (grid if grid.isVisible() else self.video).setFocus()

    def _toggle_map(self) -> None:
        self._map_wanted = self.map.isHidden()
        self._show_map()

    def _show_map(self) -> None:
        is_usual = self._has_room_for_map and bool(len(self.flight.review.flight.geodata.fixes))
        self.map.setVisible(is_usual if self._map_wanted is None else self._map_wanted)
        self.strip.map.setText("Show map" if self.map.isHidden() else "Hide map")

    def _ask_for_telemetry(self) -> None:
        dialog = TelemetryDialog(self, self.flight)
        dialog.exec()
        dialog.deleteLater()

    def ask_for_export(self) -> None:
        self.flight.player.playing = False
        self.flight.settle()
        dialog = ExportDialog(self, self.flight, self.timeline.marked, None)
        if dialog.exec() and dialog.request:
            self.flight.controller.exports.export_flight(dialog.request)
        dialog.deleteLater()

    def _ask_for_details(self) -> None:
        dialog = DetailsDialog(self, self.flight.review.flight.facts)
        if dialog.exec():
            save = dialog.saver()
            self.flight.change(lambda review: save(review.flight))
        dialog.deleteLater()

    def _ask_where(self) -> None:
        segment = self.flight.missing[0]
        kinds = "" if segment.still else VIDEO_FILES
        if path := QFileDialog.getOpenFileName(self, f"Where is {segment.name}?", filter=kinds)[0]:
            self.flight.controller.relink(self.flight.folder, Path(path))

    def _choose_box(self, index: int) -> None:
        self.side.setCurrentWidget(self.gallery)
        self.flight.select(
            self.flight.review.sightings.row_of(self.video.numbers[index]), jump=False
        )

    def _show_flight(self) -> None:
        flight, review = self.flight, self.flight.review
        method = review.examination.method if review.examination else None
        self.title.setText(review.flight.facts.name)
        self.relink.setVisible(bool(flight.missing))
        self.examining.refresh()
        if (counted_as := (method, review.sightings.classes)) != self._counted_as:
            self._counted_as = counted_as
            lowest = method.lowest_score if method else LOWEST_SCORE
            self.panel.set_classes(review.sightings.classes, review.box_filter, lowest)
            self.panel.fit_height(_MOST_CLASS_ROWS)
            self.panel.setEnabled(method is not None)
        self.panel.show_counts(2, review.sightings.count(review.counted))
        self.panel.caption.setText("PROVISIONAL" if review.is_provisional else "")
        set_role(self.panel.caption, "warning" if review.is_provisional else "heading")
        self._show_map()
        self._show_frame()

    def _show_ranges(self) -> None:
        self.panel.show_ranges(self.flight.doubts)

    def _show_frame(self) -> None:
        flight, review, overlay = self.flight, self.flight.review, self.flight.overlay
        rows = overlay.rows if overlay else np.zeros(0, int)
        if shot := flight.shot:
            self.video.numbers = review.sightings.records["sighting"][rows].tolist()
            self.video.chosen = np.flatnonzero(rows == flight.row).tolist()
            self.video.lines_and_zones = overlay.lines_and_zones if overlay else ()
            boxes = overlay.boxes if overlay else Detections.empty()
            self.video.show_picture(shot.pixels, boxes, review.sightings.classes, shot.size)
        else:
            self.video.clear()
        self._badges.describe(overlay)
        self.panel.show_counts(0, review.in_view(overlay) if overlay else {})
        self.panel.show_counts(1, review.so_far(flight.time_s, overlay))

    def _is_sweeping(self) -> bool:
        return isinstance(self.transport, PhotoBar) and self.transport.sweep.is_on
