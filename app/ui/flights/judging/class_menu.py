"""Offers the classes that a sighting can be confirmed as."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from app.ui.flights.open_flight import OpenFlight
from app.ui.theme import class_icon
from app.ui.widgets.basics import ask_text, button, menu_text, tip
from detector.labels.class_rules import spelt_as_in


class ClassMenu(QMenu):
    def __init__(self, parent: QWidget, flight: OpenFlight, confirm: Callable[[str], None]) -> None:
        """`confirm` gets the name of the class that was chosen."""
        super().__init__(parent)
        self._page, self._flight, self._confirm = parent, flight, confirm
        self.aboutToShow.connect(self._fill)

    def make_button(self) -> QPushButton:
        opener = tip(button("Class", lambda: None), "Confirm as another class", "1 to 9")
        opener.setMenu(self)
        return opener

    def choose(self, class_id: int) -> None:
        """Chooses the class with that index, if there is one."""
        self._flight.in_turn(partial(self._choose, class_id))

    def _choose(self, class_id: int) -> None:
        if class_id < len(classes := self._flight.review.sightings.object_classes):
            self._confirm(classes[class_id])

    def _fill(self) -> None:
        self.clear()
        classes = self._flight.review.sightings.object_classes
        for class_id, name in enumerate(classes):
            key = f"\t{class_id + 1}" if class_id < 9 else ""
            text = menu_text(name) + key
            self.addAction(class_icon(class_id, classes), text, partial(self.choose, class_id))
        self.addAction("Another class…", self._ask_for_class)

    def _ask_for_class(self) -> None:
        if name := ask_text(self._page, "What is it?"):
            self._confirm(spelt_as_in(self._flight.review.sightings.classes, name))
