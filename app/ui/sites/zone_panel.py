"""Shows a site's lines and zones over one flight's map, to be drawn, moved, renamed or removed."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QListWidget, QWidget

from app.flight.sites.site_store import Site, SiteShape
from app.operations import site_shapes
from app.operations.jobs import Job
from app.operations.site_map import SiteMap, map_site
from app.system.threads.progress import Progress
from app.ui.flights.controller import FlightController
from app.ui.search.area_map import DRAWING_HINT
from app.ui.sites.zone_map import MOVING_HINT, ZoneMap
from app.ui.widgets.basics import (
    Grow,
    ask_text,
    button,
    column,
    confirm,
    label,
    row,
    side_column,
    tip,
)

_NO_FLIGHTS = "Tick this site's flights on the left."
_ON_THE_PICTURE = "Click the zone's corners, and then press Share."
_FIRST_HINT = "Press New zone, and click its corners. It can be as large as the whole site."


class ZonePanel(QWidget):
    def __init__(self, controller: FlightController) -> None:
        super().__init__()
        self._controller = controller
        self._site: Site | None = None
        self.shown: SiteMap | None = None
        self._has_no_map = False
        self._mapping: Job | None = None
        self._undoing: list[SiteShape] = []
        self.map = ZoneMap()
        self._ground = self.map.add_ground(controller.jobs)
        self.flight = QComboBox(minimumContentsLength=28)
        self.flight.setAccessibleName("The flight whose picture is shown")
        self.flight.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.names = QListWidget()
        self.names.setAccessibleName("Lines and zones")
        self.hint = label(role="muted", wrap=True)
        self.hint.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 6)
        self._lay_out()
        self.flight.activated.connect(self._load)
        self.names.currentRowChanged.connect(self._show_choice)
        self.map.picked.connect(self._pick)
        self.map.moved.connect(self._move)
        self.map.drawn.connect(self._add, Qt.ConnectionType.QueuedConnection)
        self.map.drawing_changed.connect(self._show_choice)

    def show_site(self, site: Site) -> None:
        is_another = not self._site or site.id != self._site.id
        self._site, flight_id, name = site, self.flight.currentData(), self.map.chosen
        with QSignalBlocker(self.names):  # first, since what follows asks for the chosen row
            self.names.clear()
            self.names.addItems([each.shape.name for each in site.shapes])
            self._pick(name)
        if is_another:
            self._undoing, self.shown, self._has_no_map = [], None, False
            flight_id = site.shapes[-1].flight_id if site.shapes else None
            self.map.end_drawing()
            self.map.show_chart(None, "Building the map…")
        self.flight.clear()
        for each in reversed(site.flights):
            self.flight.addItem(f"{each.started:%Y-%m-%d %H:%M}   {each.name}", each.id)
        self.flight.setCurrentIndex(max(self.flight.findData(flight_id), 0))
        self._show_choice()
        self._load()

    def stop(self) -> None:
        self.map.stop()
        if self._mapping:
            self._mapping.cancel()

    @property
    def _chosen(self) -> SiteShape | None:
        index = self.names.currentRow()
        return self._site.shapes[index] if self._site and index >= 0 else None

    def _lay_out(self) -> None:
        self.new = button("New zone", self._toggle_drawing, "Z", "primary")
        tip(self.new, "Every flight of the site gets it")
        self._undo = tip(button("Undo", self._take_back, "Ctrl+Z"), "The last move or removal")
        self._for_chosen = button("Rename…", self._rename, "F2"), button("Remove…", self._remove)
        side = side_column(210, self.new, Grow(self.names), row(*self._for_chosen), self._undo)
        top = row(label("Picture from"), self.flight, None)
        centre = column(top, Grow(self.map), self.hint)
        self.setLayout(row(Grow(centre), side, spacing=12, margins=(0, 8, 0, 0)))

    def _load(self) -> None:
        if self._mapping:
            self._mapping.cancel()
        if self._site and (flight_id := self.flight.currentData()):
            work = partial(map_site, self._site.id, flight_id)
            self._mapping = self._controller.jobs.maps.add(Job(work, self._take))
        else:
            self._take(_NO_FLIGHTS)

    def _take(self, result: SiteMap | str) -> None:
        """Takes a map, or else the reason why there is none."""
        self.shown = shown = result if isinstance(result, SiteMap) else None
        self._has_no_map = not shown and self.flight.count() > 0
        self._ground.show(shown.pictures if shown else [])
        self.map.show_chart(shown.chart if shown else None, "" if shown else str(result))
        self.map.show_outlines(shown.outlines_m if shown else {})
        self._show_choice()

    def _pick(self, name: str) -> None:
        names = [each.shape.name for each in self._site.shapes] if self._site else []
        self.names.setCurrentRow(names.index(name) if name in names else len(names) - 1)

    def _show_choice(self) -> None:
        chosen, is_drawing = self._chosen, self.map.corners is not None
        self.map.choose_outline(chosen.shape.name if chosen else "")
        self.new.setText("Cancel" if is_drawing else "New zone")
        self.new.setEnabled(bool(self.shown) or self._has_no_map)
        self._undo.setEnabled(bool(self._undoing))
        for each in self._for_chosen:
            each.setEnabled(bool(chosen))
        hint = MOVING_HINT if chosen else _FIRST_HINT
        if chosen and chosen.shape.name not in self.map.outlines_m:
            hint = f"This flight does not show {chosen.shape.name}."
        self.hint.setText(DRAWING_HINT if is_drawing else hint if self.shown else "")

    def _toggle_drawing(self) -> None:
        if self._site and self._has_no_map:
            folder = Path(self._site.member(self.flight.currentData()).folder)
            self._controller.sites.zone_requested.emit(folder)
            self._controller.news.emit(_ON_THE_PICTURE)
        elif self.map.corners is None:
            self.map.begin_drawing()
        else:
            self.map.end_drawing()

    def _add(self, origin: object, corners_m: np.ndarray) -> None:
        if not (self._site and self.shown):
            return
        taken = {each.shape.name for each in self._site.shapes}
        usual = next(each for number in count(1) if (each := f"Zone {number}") not in taken)
        if name := self._ask_for_name(usual, taken):
            self.map.show_outlines(self.map.outlines_m | {name: corners_m})
            self.map.choose_outline(name)
            self._draw("", name, corners_m)

    def _move(self, name: str, corners_m: np.ndarray) -> None:
        for each in self._site.shapes if self._site else ():
            if each.shape.name == name:
                self._undoing.append(each)
                self._draw(each.key, name, corners_m)

    def _draw(self, key: str, name: str, corners_m: np.ndarray) -> None:
        if shown := self.shown:
            where = shown.flight_id, key, name, shown.on_ground(corners_m)
            self._change(lambda site_id: site_shapes.draw_on_map(site_id, *where))

    def _rename(self) -> None:
        if self._site and (chosen := self._chosen):
            taken = {each.shape.name for each in self._site.shapes if each is not chosen}
            if name := self._ask_for_name(chosen.shape.name, taken):
                self._change(lambda site_id: site_shapes.rename_shape(site_id, chosen.key, name))

    def _remove(self) -> None:
        if self._site and (chosen := self._chosen):
            question = f"Remove {chosen.shape.name} from every flight of {self._site.name}?"
            if confirm(self, question, "Remove"):
                self._undoing.append(chosen)
                self._change(lambda site_id: site_shapes.remove_shape(site_id, chosen.key))

    def _take_back(self) -> None:
        if self._undoing:
            before = self._undoing.pop()
            self._change(lambda site_id: site_shapes.restore_shape(site_id, before))

    def _ask_for_name(self, name: str | None, taken: set[str]) -> str | None:
        prompt = "Name of the zone:"
        while (name := ask_text(self, prompt, name or "")) in taken:
            prompt = "That name is taken. Another name:"
        return name

    def _change(self, change: Callable[[str], None]) -> None:
        """Makes a change to the site with the id that it is given, and passes it to the flights."""
        if not (site := self._site):
            return

        def work(progress: Progress) -> list[str]:
            change(site.id)
            return site_shapes.update_flights(site.id, progress)

        self._controller.sites.change(site.id, work)
