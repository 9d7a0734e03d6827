"""The window in which a search is set up and read. Changes apply at once."""

import html
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QMenu,
    QPushButton,
    QTextBrowser,
    QWidget,
)

from app.export.formats import ExportFormat
from app.flight.maps.overview import Overview
from app.flight.maps.search_text import find_place, find_title
from app.flight.maps.searches import SearchedFlight, all_searches
from app.flight.review.map_data import MapData
from app.flight.review.waypoints import Waypoint
from app.flight.store.database import is_flight
from app.flight.store.flight import SearchRef
from app.geo.area_files import AREA_SUFFIXES
from app.operations import searches as operations
from app.operations.hand_over import coordinate_form
from app.operations.jobs import Job
from app.system.threads.progress import Progress
from app.telemetry.wgs84 import LatLon
from app.ui.controllers.searches import SearchWatch
from app.ui.flights.controller import FlightController
from app.ui.search.area_map import DRAWING_HINT, AreaMap
from app.ui.search.flight_list import FlightList
from app.ui.widgets.basics import (
    Grow,
    ask_text,
    button,
    column,
    confirm,
    label,
    row,
    set_role,
    side_column,
)

_AREA_FILES = f"Map files ({' '.join(f'*{each}' for each in AREA_SUFFIXES)});;All files (*)"
_NOWHERE = "Import the search area, or tick a flight that has positions and then draw the area."
_EMPTY = "Draw or import the search area, and tick the flights that searched it."
_READING = "Reading the search…"
_NOT_JOINED = "This flight is in no search yet. Tick it to add its ground and finds to this one."


class SearchDialog(QDialog):
    """It is not modal, so that Live's alerts can still be answered."""

    def __init__(
        self,
        parent: QWidget,
        controller: FlightController,
        ref: SearchRef | None = None,
        *,
        flight: Path | None = None,
        backdrop: MapData | None = None,
        pictures: tuple[Path, ...] = (),
        for_live: bool = False,
    ) -> None:
        """A search that is begun here gets `flight`, and with `for_live` the one that is chosen
        gets the recordings. `backdrop` is a map to draw over, and `pictures` its ground. With
        neither `ref` nor Live, it opens on the search that `flight` flew over, or else the one
        that is under way."""
        super().__init__(parent)
        self.setWindowTitle("Search")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1180, 660)
        self._controller, self._searches = controller, controller.searches
        self._flight, self._backdrop, self._for_live = flight, backdrop, for_live
        self._own_pictures = pictures
        self._pictured: set[Path] = set()
        self._refs: list[SearchRef] = []
        self._has_area = False
        self._jobs: list[Job] = []
        self.watch = SearchWatch(self._searches, self)
        self.map = AreaMap()
        self._ground = self.map.add_ground(controller.jobs)
        self.choice = QComboBox(placeholderText="A new search")
        self.choice.setAccessibleName("Search")
        self.choice.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.flights, self.text = FlightList(), QTextBrowser()
        self.text.setAccessibleName("What has been seen")
        self.joins_live = QCheckBox("Live recordings join this search")
        self.by_pixels = QCheckBox("Colour by pixels on a person")
        self.message = label(wrap=True)
        self.message.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 6)
        self._lay_out()

        self.choice.activated.connect(lambda index: self._choose(self._refs[index]))
        self.flights.ticked.connect(self._tick)
        self.joins_live.clicked.connect(
            lambda on: self._searches.use_for_live(self.watch.ref if on else None)
        )
        self.by_pixels.toggled.connect(self.map.colour_by_pixels)
        self.map.drawn.connect(self._set_outline)
        self.map.drawing_changed.connect(self._show_drawing)
        self.watch.updated.connect(self._show)
        controller.library.changed.connect(self._show)
        controller.flight_changed.connect(self.watch.refresh)
        controller.jobs.ended.connect(self._note_end)
        controller.library.refresh()
        if ref or for_live:
            self._choose(ref)
        elif flight:
            path = backdrop.lat_lon(backdrop.path_m) if backdrop else []
            self._choose(operations.search_beneath(path, self._searches.live_ref))
            if self.watch.ref:
                self._say(_NOT_JOINED, "warning")
        else:
            self._choose(self._searches.live_ref or operations.latest_search())

    def show_backdrop(self, chart: MapData | None) -> None:
        """Takes the flight's map again, since a verdict may have changed its finds."""
        self._backdrop = chart
        self.watch.refresh()
        self._show()

    def done(self, result: int) -> None:
        self.watch.stop()
        self.map.stop()
        super().done(result)

    def _lay_out(self) -> None:
        self._draw = button("Draw area", self._toggle_drawing)
        self._draw.setMinimumWidth(self._draw.sizeHint().width() + 20)
        export, formats = button("Export", lambda: None), QMenu(self)
        for kind in (ExportFormat.GEOJSON, ExportFormat.KML, ExportFormat.GPX):
            formats.addAction(f"{kind.label}…", partial(self._export, kind))
        export.setMenu(formats)
        rename, delete = button("Rename…", self._rename), button("Delete…", self._delete)
        self._needing_a_search = rename, delete, export, self.joins_live
        side = side_column(
            390,
            row(Grow(self.choice), button("New…", self._ask_for_new)),
            row(rename, delete, None),
            label("FLIGHTS IN THIS SEARCH", "heading"),
            Grow(self.flights, 1),
            self.joins_live,
            Grow(self.text, 3),
        )
        top = row(self._draw, button("Import area…", self._import), None, self.by_pixels, export)
        bottom = row(Grow(self.message), button("Close", self.accept))
        self.setLayout(row(side, Grow(column(top, Grow(self.map), bottom)), spacing=12, margins=12))
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)  # Enter finishes an outline

    def _choose(self, ref: SearchRef | None) -> None:
        self.map.end_drawing()
        if ref and self._for_live:
            self._searches.use_for_live(ref)
        self.watch.watch(ref, *filter(None, [self._flight]))
        self._show()

    def _change(
        self, work: Callable[[SearchRef, Progress], object], flight: Path | None = None
    ) -> None:
        """Runs an operation on the chosen search, and first begins one if none is chosen."""
        names = (f"Search {date.today()}" + f" ({n})" * (n > 1) for n in count(1))
        if not self.watch.ref:
            self._begin(next(name for name in names if not operations.find_search(name)))
        if ref := self.watch.ref:
            self._run(partial(work, ref), flight=flight)

    def _run(self, work: Callable[[Progress], object], flight: Path | None = None) -> None:
        self._say("")
        self._jobs.append(self._searches.change(work, flight))

    def _begin(self, name: str, *, with_flight: bool = True) -> None:
        with self._controller.reporting():
            ref = operations.create_search(name)
            self._choose(ref)
            if self._flight and with_flight:
                self._run(partial(operations.add_flight, ref, self._flight), flight=self._flight)

    def _ask_for_new(self) -> None:
        if name := ask_text(self, "What is the search called?"):
            members = self.watch.overview.search.flights if self.watch.overview else ()
            self._begin(name, with_flight=all(Path(e.folder) != self._flight for e in members))

    def _rename(self) -> None:
        ref = self.watch.ref
        if ref and (name := ask_text(self, "What is the search called?", ref.name)):
            self._run(lambda _: operations.rename_search(ref, name), flight=self._flight)

    def _delete(self) -> None:
        ref, live = self.watch.ref, self._searches.live_ref
        question = "its area, and its record of what was seen? Its flights are kept."
        if ref and confirm(self, f"Delete {self.choice.currentText()}, {question}", "Delete"):
            if live and live.id == ref.id:
                self._searches.use_for_live(None)
            self._choose(None)
            self._run(partial(operations.delete_search, ref), flight=self._flight)

    def _tick(self, flight_id: str, folder: Path, is_ticked: bool) -> None:
        question = "That flight has gone, so the ground that it saw cannot be put back. Go on?"
        if is_ticked and not self._may_move(folder):
            self._show()
        elif is_ticked:
            self._change(lambda ref, work: operations.add_flight(ref, folder, work), folder)
        elif is_flight(folder) or confirm(self, question, "Take it out"):
            self._change(lambda ref, _: operations.take_out_flight(ref, flight_id), folder)
        else:
            self._show()

    def _may_move(self, folder: Path) -> bool:
        """Asks before a flight leaves another search, which loses the ground that it saw."""
        own = self.watch.ref and self.watch.ref.id
        for search in all_searches():
            for flight in search.flights:
                if Path(flight.folder) == folder and search.ref.id != own:
                    question = (
                        f"{flight.name} is in {search.ref.name}, and a flight can be in only one "
                        "search. Move it, with its finds and the ground that it saw?"
                    )
                    return confirm(self, question, "Move it")
        return True

    def _import(self) -> None:
        path = QFileDialog.getOpenFileName(self, "Search area", filter=_AREA_FILES)[0]
        if path and self._may_replace_area():
            self._change(lambda ref, _: operations.import_area(ref, Path(path)))
            self.map.fit()

    def _toggle_drawing(self) -> None:
        if self.map.corners is not None:
            self.map.finish_drawing()
            self.map.end_drawing()
        elif self._may_replace_area():
            self.map.begin_drawing()

    def _may_replace_area(self) -> bool:
        return not self._has_area or confirm(self, "Replace this search's area?", "Replace")

    def _set_outline(self, origin: LatLon, corners_m: np.ndarray) -> None:
        self._change(lambda ref, _: operations.draw_area(ref, origin, corners_m))

    def _export(self, kind: ExportFormat) -> None:
        ref, location = self.watch.ref, self._controller.exports.save_location
        name = f"{self.choice.currentText()} map"
        out = location.ask(self, name, kind.label, kind.suffixes)
        if ref and out:
            self._run(partial(operations.export_search, ref, out))

    def _note_end(self, job: Job) -> None:
        """Shows an operation's refusal or result here too, since this hides the main window's."""
        if job in self._jobs:
            self._jobs.remove(job)
            if job.failure:
                self._say(job.failure, "warning")
            elif isinstance(job.result, operations.SearchFile):
                path, notice = job.result
                if notice:
                    self._say(f"Saved. {notice}", "warning")
                else:
                    self._say(f"Saved {path}")
            elif isinstance(job.result, str):
                self._say(job.result)
            self._show()
        elif job.failure:  # it may be the reading that failed
            self._show()

    def _say(self, text: str, role: str = "") -> None:
        self.message.setText(text)
        set_role(self.message, role)

    def _show_drawing(self) -> None:
        is_drawing = self.map.corners is not None
        self._draw.setText("Finish area" if is_drawing else "Draw area")
        self._say(DRAWING_HINT if is_drawing else "")

    def _show(self) -> None:
        ref, overview, live = self.watch.ref, self.watch.overview, self._searches.live_ref
        searches = all_searches()
        # The overview would tell too, but may not have come yet.
        self._has_area = any(ref and each.ref.id == ref.id and each.area for each in searches)
        if (refs := [each.ref for each in searches]) != self._refs:
            self._refs = refs
            self.choice.clear()
            self.choice.addItems([each.name for each in refs])
        ids = [each.id for each in refs]
        self.choice.setCurrentIndex(ids.index(ref.id) if ref and ref.id in ids else -1)
        for each in self._needing_a_search:
            each.setEnabled(ref is not None)
        self.joins_live.setChecked(bool(ref and live and live.id == ref.id))
        if not (self._jobs or self.watch.is_busy):  # or a tick would flicker while it is saved
            members = overview.search.flights if overview else ()
            self.flights.show_flights(self._controller.library.summaries, members)
        layer = overview.layer if overview else None
        chart = self._backdrop or (MapData.blank(layer.origin) if layer else None)
        chart = chart and chart.with_search(layer).with_finds(self._finds_to_add(overview))
        is_reading = self.watch.is_busy and not overview
        self.map.show_chart(chart, _READING if is_reading else _NOWHERE)
        self._ground.show((*self._own_pictures, *(overview.pictures if overview else ())))
        self._draw.setEnabled(chart is not None)
        scrolled_px = self.text.verticalScrollBar().value()
        self.text.setHtml(_READING if is_reading else _page(overview))
        self.text.verticalScrollBar().setValue(scrolled_px)
        self._build_pictures(overview.search.flights if overview else ())

    def _finds_to_add(self, overview: Overview | None) -> list[Waypoint]:
        """Returns the finds of the search's flights, but for the one that the backdrop shows."""

        def is_backdrop(flight: SearchedFlight) -> bool:
            is_own = flight.is_recording if self._for_live else Path(flight.folder) == self._flight
            return is_own and self._backdrop is not None

        members = overview.search.flights if overview else ()
        return [find for each in members if not is_backdrop(each) for find in each.finds]

    def _build_pictures(self, members: Sequence[SearchedFlight]) -> None:
        """Builds the orthomosaics of flights that may never have been opened."""
        for folder in {Path(each.folder) for each in members if each.coverage} - self._pictured:
            if is_flight(folder) and not self._controller.is_examining(folder):
                self._pictured.add(folder)
                self._searches.build_picture(folder)


def _page(overview: Overview | None) -> str:
    if not (overview and overview.layer):
        return _EMPTY
    finds, form = overview.search.finds, coordinate_form()
    rows = "".join(
        f"<tr><td>{name}</td><td align=right><nobr><b>{value}</b></nobr></td></tr>"
        for name, value in (*overview.figures, ("Confirmed finds, listed below", len(finds)))
    )
    listed = "".join(
        f"<p><b>{html.escape(find_title(each))}</b><br>{html.escape(find_place(each, form))}</p>"
        for each in finds
    )
    sentences = "".join(f"<p>{html.escape(each)}</p>" for each in overview.sentences)
    return f"<table width=100% cellpadding=1>{rows}</table>{sentences}{listed}"
