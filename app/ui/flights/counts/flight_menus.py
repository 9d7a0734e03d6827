"""Offers the library's other flights, to copy lines and zones from or to count with this one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QPushButton

from app.flight.library import Summary
from app.flight.store.flight import Facts
from app.ui.flights.counts.open_study import OpenStudy
from app.ui.widgets.basics import button, menu_text, tip

_MOST_OFFERED = 24


def copy_button(state: OpenStudy) -> QPushButton:
    opener = _menu_button("Copy from…", partial(_list_sources, state))
    return tip(opener, "The lines and zones of another flight over the same ground")


def flights_button(state: OpenStudy) -> QPushButton:
    opener = _menu_button("Flights…", partial(_list_flights, state))
    return tip(opener, "Count other flights with this one, as after a change of battery")


def _menu_button(text: str, fill: Callable[[QMenu], None]) -> QPushButton:
    opener = button(text, lambda: None)
    menu = QMenu(opener)
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(partial(fill, menu))
    opener.setMenu(menu)
    return opener


def _list_sources(state: OpenStudy, menu: QMenu) -> None:
    for folder, facts in _others(state, lambda each: each.line_and_zone_count > 0):
        copy = partial(state.home.controller.copy_lines, folder, state.current.folder)
        menu.addAction(_text(facts), copy)
    if menu.isEmpty():
        menu.addAction("No other flight has lines or zones").setEnabled(False)


def _list_flights(state: OpenStudy, menu: QMenu) -> None:
    others = _others(state, lambda each: each.examined_share > 0)
    day = state.home.review.flight.facts.started.date()
    same_day = [folder for folder, facts in others if facts.started.date() == day]
    if len(lacking := [each for each in same_day if each not in state.folders]) > 1:
        menu.addAction(
            f"Add the {len(lacking)} others of that day", partial(state.add_flights, lacking)
        )
        menu.addSeparator()
    for folder, facts in others:
        is_counted = folder in state.folders
        add, drop = partial(state.add_flights, [folder]), partial(state.drop_flight, folder)
        action = menu.addAction(_text(facts), drop if is_counted else add)
        action.setCheckable(True)
        action.setChecked(is_counted)
    if menu.isEmpty():
        menu.addAction("No other flight has been examined").setEnabled(False)


def _others(state: OpenStudy, is_wanted: Callable[[Summary], bool]) -> list[tuple[Path, Facts]]:
    """Returns the other flights that are wanted and nearest in time, with the nearest first."""
    started = state.home.review.flight.facts.started
    others = [
        (each.folder.resolve(), each.facts)
        for each in state.home.controller.library.summaries
        if each.facts and each.folder != state.home.folder and is_wanted(each)
    ]
    return sorted(others, key=lambda each: abs(each[1].started - started))[:_MOST_OFFERED]


def _text(facts: Facts) -> str:
    return f"{menu_text(facts.name)}\t{facts.started:%Y-%m-%d %H:%M}"
