"""Offers the sites that a flight can be put into, and asks for the name of a new one."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from app.flight.sites.site_store import Site
from app.operations.sites import create_site
from app.ui.flights.controller import FlightController
from app.ui.widgets.basics import ask_text, menu_text


def ask_for_new_site(parent: QWidget, controller: FlightController) -> Site | None:
    site = None
    if name := ask_text(parent, "Name of the new site:"):
        with controller.reporting():
            site = create_site(name)
        controller.sites.refresh()
    return site


def fill_site_menu(
    menu: QMenu, page: QWidget, controller: FlightController, folder: Path, flight_id: str
) -> None:
    """Adds an action for each site that the flight could join, and for leaving its own."""
    sites = controller.sites
    own, offer = sites.site_of(flight_id), sites.offers.get(folder)

    def begin_site() -> None:
        if site := ask_for_new_site(page, controller):
            sites.add_flight(site.id, folder)
            sites.open_requested.emit(site.id)

    for site in (each for each in sites.sites if each is not own):
        text = f"{'Move' if own else 'Add'} to {menu_text(site.name)}"
        menu.addAction(text, partial(sites.add_flight, site.id, folder))
    menu.addAction("Begin a new site with it…", begin_site)
    if own:
        leave = partial(sites.take_out, own.id, flight_id)
        menu.addAction(f"Take it out of {menu_text(own.name)}", leave)
    elif offer:
        decline = partial(sites.decline, folder, flight_id)
        menu.addAction(f"It is not of {menu_text(offer.site.name)}", decline)
