"""Lists the classes and the frames worth checking, beside the box editor."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from app.ui.flights.labelling.box_editing import BoxEditing
from app.ui.theme import class_icon
from app.ui.widgets.basics import Grow, ask_text, button, column, label, row, tip

_HELP = (
    "Click an object, or drag, to box it; box every one of that class in the picture. Click a box "
    "to move or resize it. Right-drag pans.\n"
    "Thick boxes are yours, dashed ones follow them, and thin ones are the model's."
)


class LabelPanel(QWidget):
    def __init__(self, editing: BoxEditing) -> None:
        super().__init__()
        self._editing = editing
        self.classes, self.frames = QListWidget(), QListWidget()
        for widget, name in ((self.classes, "Classes"), (self.frames, "Pictures to check")):
            widget.setAccessibleName(name)
            widget.setStyleSheet("::item { padding: 3px 6px; }")
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the arrows stay with the picture
            widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.complete = button("", editing.toggle_complete, "K", "primary")
        tip(self.complete, "Accepts the boxes on show, and says that none is missing")
        add = tip(button("Add a class…", self._add, "A"), "Something that the model does not know")
        self._heading = label(role="heading")
        back = tip(button("Back", partial(editing.next_stop, -1), "PgUp"), "In this list")
        forward = tip(button("Next", partial(editing.next_stop, 1), "PgDown"), "In this list")
        classes = row(label("CLASS", "heading"), None, add), Grow(self.classes, 3)
        frames = row(self._heading, None, back, forward), Grow(self.frames, 4)
        advice = label(_HELP, "muted", wrap=True)
        self.setLayout(column(*classes, *frames, self.complete, advice, margins=(10, 8, 10, 8)))
        for signal in (self.classes.itemClicked, self.classes.itemActivated):
            signal.connect(lambda item: self.use_class(self.classes.row(item)))
        for signal in (self.frames.itemClicked, self.frames.itemActivated):
            signal.connect(lambda item: editing.go_to(item.data(Qt.ItemDataRole.UserRole)))
        editing.changed.connect(self._refresh)
        editing.frame_changed.connect(self._show_frame)
        self._refresh()

    def use_class(self, class_id: int) -> None:
        if class_id < len(self._editing.classes):
            self._editing.use_class(self._editing.classes[class_id])

    def _add(self) -> None:
        if name := ask_text(self, "Name of the new class:"):
            self._editing.use_class(name[:60])

    def _refresh(self) -> None:
        editing, scrolled = self._editing, self.frames.verticalScrollBar().value()
        self.classes.clear()
        for class_id, name in enumerate(editing.classes):
            text = f"{class_id + 1}   {name}" if class_id < 9 else name
            self.classes.addItem(QListWidgetItem(class_icon(class_id, editing.classes), text))
            if name == editing.class_name:
                self.classes.setCurrentRow(class_id)
        is_choosing = editing.suggestions is None
        self._heading.setText("CHOOSING…" if is_choosing else "WORTH CHECKING")
        self.frames.clear()
        for time_s, reason in editing.stops:
            done = editing.corrections.frame(time_s).complete_for
            name = editing.flight.review.flight.name_of_moment(time_s, 1)
            item = QListWidgetItem(f"{name}   {'✓ complete' if done else reason}")
            item.setData(Qt.ItemDataRole.UserRole, time_s)
            self.frames.addItem(item)
        self.frames.verticalScrollBar().setValue(scrolled)
        self._show_frame()

    def _show_frame(self) -> None:
        editing = self._editing
        text = "Complete: take the mark off" if editing.is_complete else "Every box here is right"
        self.complete.setText(text)
        times_s = [stop.time_s for stop in editing.stops]
        here = [i for i, time_s in enumerate(times_s) if abs(time_s - editing.flight.time_s) < 1e-3]
        self.frames.setCurrentRow(here[0] if here else -1)
