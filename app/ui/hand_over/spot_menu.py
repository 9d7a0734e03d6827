"""The menu for a spot or a find: copy its position, show a QR code, send it to TAK, add a find."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QWidget

from app.export.spots import Spot
from app.geo.coordinates import FORMS
from app.geo.position import Position
from app.operations.hand_over import coordinate_form, remember
from app.operations.tak_markers import TakMarkers
from app.ui.hand_over.qr_dialog import QrDialog
from app.ui.hand_over.tak_dialog import TakDialog
from app.ui.widgets.basics import ask_text, menu_text
from detector.labels.class_rules import spelt_as_in
from detector.labels.synonyms import usual_name


class SpotMenu(QMenu):
    """Make one for each right-click, add any actions of your own, and call `open_at`."""

    def __init__(self, parent: QWidget, markers: TakMarkers, spot: Spot | None = None) -> None:
        super().__init__(parent)
        self._owner, self._markers = parent, markers
        self.setObjectName("spot")  # its first line is no choice, but must be easy to read out
        if spot:
            self.show_spot(spot)

    def show_spot(self, spot: Spot) -> None:
        """Replaces its actions with those for a spot, as a button's menu must when it opens."""
        self.clear()
        position, form, window = spot.position, coordinate_form(), self._owner.window()
        where = position.text(form) if position else f"no position ({spot.why_unplaced})"
        self.addAction(menu_text(f"{spot.name}: {where}")).setEnabled(False)
        if position and spot.when:
            self.addAction(spot.when).setEnabled(False)
        if position:
            self.addAction("&Copy the position", partial(_copy, position.text(form)))
            bare = self.addMenu("Copy for a &map's search box")
            for each in FORMS:
                text = f"{each}\t{position.written(each)}"
                bare.addAction(text, partial(copy_coordinates, position, each))
            self.addAction("Show a &QR code", lambda: QrDialog(window, spot).show())
            self.addAction("Send to &TAK…", lambda: TakDialog(window, self._markers, spot).show())
        self.addSeparator()

    def offer_find(self, classes: Sequence[str], add_find: Callable[[str], object]) -> None:
        """Offers to add a find of a person, or of another class. `add_find` gets the class."""
        person = next((name for name in classes if usual_name(name) == "person"), "person")
        self.addAction(f"&Add a find here: {menu_text(person)}", partial(add_find, person))
        others = self.addMenu("Add a find of an&other class")
        for name in classes:
            if name != person:
                others.addAction(menu_text(name), partial(add_find, name))
        others.addAction("Something else…", partial(_ask_for_class, self._owner, classes, add_find))

    def open_at(self, global_point: QPoint) -> None:
        """Shows it without waiting for an answer. It deletes itself afterwards."""
        self.aboutToHide.connect(self.deleteLater)
        self.popup(global_point)


def copy_coordinates(position: Position, form: str) -> None:
    """Copies bare coordinates, and makes their format the operator's own."""
    remember(coordinate_form=form)
    _copy(position.for_pasting(form))


def _copy(text: str) -> None:
    QGuiApplication.clipboard().setText(text)


def _ask_for_class(
    parent: QWidget, classes: Sequence[str], add_find: Callable[[str], object]
) -> None:
    if name := ask_text(parent, "What is it?"):
        add_find(spelt_as_in(classes, name))
