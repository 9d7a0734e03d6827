"""Lists the flights, with a tick for each that is in a search or a site."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from app.flight.library import Summary
from app.flight.maps.searches import SearchedFlight
from app.flight.sites.site_store import SiteFlight


class FlightList(QListWidget):
    ticked = Signal(str, object, bool)
    """Carries a flight's id, its folder, and whether it is now ticked."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Flights in this search")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._flights: list[tuple[str, Path]] = []
        self.itemChanged.connect(self._announce)

    def show_flights(
        self, library: Sequence[Summary], members: Sequence[SearchedFlight | SiteFlight]
    ) -> None:
        """Shows the newest first. Rows are kept where they can be, so that none moves."""
        known = {
            (e.facts.id, e.folder): (e.facts.started, e.facts.name) for e in library if e.facts
        }
        ticked = {(each.id, Path(each.folder)): (each.started, each.name) for each in members}
        known |= ticked
        flights = sorted(known, key=known.__getitem__, reverse=True)
        with QSignalBlocker(self):
            if flights != self._flights:
                self._flights = flights
                self.clear()
                self.addItems([""] * len(flights))
            for index, flight in enumerate(flights):
                started, name = known[flight]
                item, states = self.item(index), Qt.CheckState
                item.setText(f"{started:%Y-%m-%d %H:%M}   {name}")
                item.setCheckState(states.Checked if flight in ticked else states.Unchecked)

    def _announce(self, item: QListWidgetItem) -> None:
        self.ticked.emit(*self._flights[self.row(item)], item.checkState() == Qt.CheckState.Checked)
