"""Shows the old and the new model's scores for each class, and pictures of what changed."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QGridLayout, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from app.retraining.runs import Change, Record
from app.retraining.wording import class_rows
from app.ui.widgets.basics import label
from app.ui.widgets.picture_grid import GridItem, PictureGrid


class Comparison(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._changes: tuple[Change, ...] = ()
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName("Scores on frames kept aside")
        self.table.setHeaderLabels(["Class", "Boxes", "Old", "New", "Change"])
        self.table.setFixedWidth(380)
        self.table.header().setStretchLastSection(False)
        self.table.header().setDefaultSectionSize(64)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.grid = PictureGrid(self._grid_item, QSize(132, 112), lines=2)
        self.grid.setAccessibleName("What changed")
        self._scores = label("SCORES OUT OF 100, ON FRAMES KEPT ASIDE", "heading")
        self._changed = label("WHERE THE TWO MODELS DIFFER", "heading")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._scores, 0, 0)
        layout.addWidget(self.table, 1, 0)
        layout.addWidget(self._changed, 0, 1)
        layout.addWidget(self.grid, 1, 1)
        layout.setColumnStretch(1, 1)

    def show_record(self, record: Record) -> None:
        self.table.clear()
        items = [QTreeWidgetItem(self.table, list(cells)) for cells in class_rows(record)]
        for item in (self.table.headerItem(), *items):
            for column in range(1, 5):
                item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight)
        self.table.setVisible(bool(items))
        self._scores.setVisible(bool(items))
        self._changed.setVisible(bool(record.changes))
        self.grid.set_count(0)
        self._changes = record.changes
        self.grid.set_count(len(record.changes))

    def _grid_item(self, position: int) -> GridItem:
        change = self._changes[position]
        lines = (change.class_name, "now found" if change.is_new else "no longer found")
        if change.is_object is None:
            return GridItem(change.jpeg, lines)
        better = change.is_new == change.is_object
        return GridItem(
            change.jpeg, lines, *(("Better", "good") if better else ("Worse", "warning"))
        )
