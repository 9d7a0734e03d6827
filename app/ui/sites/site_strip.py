"""Says which site an open flight is in or seems to be of, and offers the next step."""

import html
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QMenu, QWidget

from app.flight.sites.site_store import Site
from app.operations.site_shapes import Differences, differences, update_flights
from app.operations.sites import share_flight
from app.ui.flights.open_flight import OpenFlight
from app.ui.sites.site_menu import fill_site_menu
from app.ui.widgets.basics import Grow, button, confirm, menu_text, row, set_role, tip
from app.ui.widgets.title_label import TitleLabel

_STEP_PX = 96


class _State(NamedTuple):
    text: str
    advice: str
    step: str
    """The text of the button."""
    take_step: Callable[[], object]
    is_warning: bool = False


class SiteStrip(QWidget):
    """Its size and its buttons' places never change, so nothing moves when an offer arrives."""

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self._flight, self._sites = flight, flight.controller.sites
        self._flight_id = flight.review.flight.facts.id
        self.text = TitleLabel("muted")
        self.step = button("", lambda: self._state().take_step())
        self.step.setFixedWidth(_STEP_PX)
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.more = tip(button("Site…", lambda: None), "Choose or change this flight's site")
        self.more.setMenu(self.menu)
        self.setObjectName("side")
        self.setLayout(row(Grow(self.text), self.step, self.more, spacing=4, margins=0))
        self._sites.changed.connect(self._refresh)
        flight.changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def _state(self) -> _State:
        sites, folder = self._sites, self._flight.folder
        if not (site := sites.site_of(self._flight_id)):
            if offer := sites.offers.get(folder):
                advice = f"By its {offer.by}. Adding it gives it that site's lines and zones."
                add = partial(sites.add_flight, offer.site.id, folder)
                return _State(f"Is this {offer.site.name}?", advice, "Add to it", add, True)
            advice = "The flights of a site share their lines and zones."
            return _State("In no site", advice, "All sites", partial(self._open, ""))
        if not sites.is_changing and self._differences(site):
            advice = f"Sharing gives all flights of {site.name} these lines and zones."
            share = partial(self._share, site)
            return _State("Changed in this flight only", advice, "Share", share, True)
        shapes, show = self._flight.review.lines_and_zones.values(), partial(self._open, site.id)
        if by_gps := [each.name for each in shapes if each.by_gps]:
            advice = f"{', '.join(by_gps)} may be metres out. Drag a corner to correct it."
            return _State("Placed by GPS alone: check it", advice, "Open site", show, True)
        return _State(site.name, "Its stock over all days, and its map", "Open site", show)

    def _refresh(self) -> None:
        if self.isVisible():
            state = self._state()
            self.text.setText(state.text)
            self.step.setText(state.step)
            set_role(self.text, "warning" if state.is_warning else "muted")
            self.setToolTip(f"<p>{html.escape(state.advice)}</p>")

    def _differences(self, site: Site) -> Differences:
        return differences(site, self._flight_id, self._flight.review.lines_and_zones)

    def _open(self, site_id: str) -> None:
        self._sites.open_requested.emit(site_id)

    def _share(self, site: Site) -> None:
        self._flight.settle()
        removed = ", ".join(each.shape.name for each in self._differences(site).removed)
        question = f"This removes {removed} from every flight of {site.name}."
        if not removed or confirm(self, question, "Share"):
            self._sites.change(site.id, partial(share_flight, site.id, self._flight.folder))

    def _reset(self, site: Site) -> None:
        self._flight.settle()
        self._sites.change(site.id, partial(update_flights, site.id, resetting=self._flight_id))

    def _fill_menu(self) -> None:
        self.menu.clear()
        if site := self._sites.site_of(self._flight_id):
            name = menu_text(site.name)
            self.menu.addAction(f"Open {name}", partial(self._open, site.id))
            self.menu.addAction("Take its lines and zones again", partial(self._reset, site))
            self.menu.addSeparator()
        fill_site_menu(
            self.menu, self, self._flight.controller, self._flight.folder, self._flight_id
        )
