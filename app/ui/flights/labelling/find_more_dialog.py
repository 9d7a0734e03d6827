"""Shows what looks like a boxed object, and labels those that the operator accepts."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.flight.labelling.similar_objects import Offer
from app.flight.store.edits import Anchor
from app.operations.labelling import find_more, label_offers, other_flights_of_site
from app.ui.flights.controller import FlightController
from app.ui.flights.judging.crop_grid import CROP_SIZES
from app.ui.flights.judging.job_dialog import JobDialog
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import button, menu_text, shortcut
from app.ui.widgets.picture_grid import GridItem, PictureGrid


class FindMoreDialog(JobDialog):
    def __init__(self, parent: QWidget, flight: OpenFlight, example: Anchor) -> None:
        super().__init__(parent, flight, "Find more like this")
        self.offers: list[Offer] = []
        self.accepted_places = set[int]()
        self._example, self._others = example, other_flights_of_site(flight.folder)
        self.grid = PictureGrid(self._grid_item, CROP_SIZES[1], lines=1)
        self.whole_site = button("Search the whole site", lambda: self._search(self._others))
        self.go_ahead = button("", self.accept, role="primary")
        self.go_ahead.setDefault(True)
        self.lay_out(self.grid, self.whole_site, button("Cancel", self.reject), self.go_ahead)
        self.whole_site.setVisible(bool(self._others))
        self.grid.pressed.connect(self._toggle)
        shortcut("Space", self._toggle, self.grid)
        self.accepted.connect(self._label)
        self._search([flight.folder])

    def _search(self, flights: Sequence[Path]) -> None:
        self.whole_site.setEnabled(False)
        work = partial(find_more, self.flight.folder, self._example, flights)
        self.run(work, partial(self._list, can_widen=flights != self._others))
        self._show_count()

    def _list(self, offers: list[Offer], *, can_widen: bool) -> None:
        """Those that were accepted already stay, at the top."""
        kept = self._chosen()
        rest = [each for place, each in enumerate(self.offers) if place not in self.accepted_places]
        self.offers = kept + sorted([*rest, *offers], key=lambda offer: -offer.likeness)
        self.accepted_places = set(range(len(kept)))
        self.whole_site.setEnabled(can_widen)
        self.grid.set_count(len(self.offers))
        self.grid.choose(0 if self.offers else -1)
        self.grid.setFocus()
        self.message.setText(
            f"The most alike come first. Click, or press Space on, each box that fits one "
            f"{self._example.class_name}. The others are left as they are."
            if self.offers
            else "Nothing else looks like it. Box another by hand, and try from that one."
        )
        self._show_count()

    def _chosen(self) -> list[Offer]:
        return [self.offers[place] for place in sorted(self.accepted_places)]

    def _toggle(self) -> None:
        if self.grid.current >= 0:
            self.accepted_places ^= {self.grid.current}
            self._show_count()

    def _show_count(self) -> None:
        count = len(self.accepted_places)
        self.go_ahead.setText(
            menu_text(f"Label {count} as {self._example.class_name}") + "  (Enter)"
        )
        self.go_ahead.setEnabled(count > 0)
        self.grid.viewport().update()

    def _label(self) -> None:
        controller, chosen, name = self.flight.controller, self._chosen(), self._example.class_name
        announce = partial(_announce, controller, f"Labelled {len(chosen)} more as {name}.")
        controller.jobs.write(partial(label_offers, chosen, name), announce)

    def _grid_item(self, place: int) -> GridItem:
        badge = (self._example.class_name, "good") if place in self.accepted_places else ("", "")
        return GridItem(self.offers[place].jpeg, (self.offers[place].caption,), *badge)


def _announce(controller: FlightController, text: str, folders: Sequence[Path]) -> None:
    controller.news.emit(text)
    for folder in folders:
        controller.flight_changed.emit(folder)
        controller.follow_drawn_boxes(folder)
