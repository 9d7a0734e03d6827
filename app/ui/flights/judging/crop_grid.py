"""Shows small crops, of which the operator can choose many by mouse or keyboard."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSize, Qt
from PySide6.QtGui import QMouseEvent

from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.sighting_grid import SightingGrid
from app.ui.widgets.picture_grid import GridItem

CROP_SIZES = QSize(103, 80), QSize(140, 120), QSize(214, 190)
"""With the first, twelve by five fit in a window of 1366 by 700."""
_Flag = QItemSelectionModel.SelectionFlag


class CropGrid(SightingGrid):
    def __init__(self, item_at: Callable[[int], GridItem], flight: OpenFlight) -> None:
        super().__init__(item_at, flight, CROP_SIZES[0], "Crops", lines=1)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._size_index = 0
        self._suggested: int | None = None  # the crop that was chosen for the operator

    @property
    def chosen(self) -> np.ndarray:
        """The positions of the chosen crops, in order."""
        selection = self.selectionModel().selection()
        ranges = map(selection.at, range(selection.count()))
        runs = [np.arange(each.top(), each.bottom() + 1) for each in ranges]
        return np.unique(np.concatenate([np.zeros(0, int), *runs]))

    @property
    def across(self) -> int:
        """How many crops there are in a row."""
        cell = self.sizeHintForIndex(self.model().index(0, 0))
        return max((self.viewport().width() - 1) // max(cell.width(), 1), 1)

    @property
    def on_screen(self) -> np.ndarray:
        """The positions of the crops that are wholly in view."""
        cell = self.sizeHintForIndex(self.model().index(0, 0))
        if cell.isEmpty():
            return np.zeros(0, int)
        across, top = self.across, self.verticalOffset()
        first_row = -(-top // cell.height())
        end_row = (top + self.viewport().height()) // cell.height()
        return np.arange(first_row * across, min(end_row * across, self.model().rowCount()))

    def choose_all(self, positions: np.ndarray) -> None:
        """Chooses those crops and no others. It scrolls only if none of them is on screen."""
        model, selection = self.model(), QItemSelection()
        if len(positions):
            for run in np.split(positions, np.flatnonzero(np.diff(positions) != 1) + 1):
                selection.select(model.index(int(run[0]), 0), model.index(int(run[-1]), 0))
            in_view = np.intersect1d(positions, self.on_screen)
            current = model.index(int((in_view if len(in_view) else positions)[0]), 0)
            if not len(in_view):
                self.scrollTo(current, self.ScrollHint.PositionAtTop)
            self.setCurrentIndex(current)  # from which Shift then extends
        self.selectionModel().select(selection, _Flag.ClearAndSelect)

    def suggest(self, position: int) -> None:
        """Chooses the crop to judge next. A Ctrl+click starts afresh, and does not add to it."""
        self.choose_all(np.array([position]))
        self._suggested = position

    def change_size(self, steps: int) -> None:
        self._size_index = min(max(self._size_index + steps, 0), len(CROP_SIZES) - 1)
        self.set_picture_size(CROP_SIZES[self._size_index])
        self.scrollTo(self.currentIndex())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_adding = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if is_adding and self.chosen.tolist() == [self._suggested]:
            self.clearSelection()
        self._suggested = None
        super().mousePressEvent(event)
