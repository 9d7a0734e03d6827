"""Lays out the box editor: a flight's picture, with the boxes that retraining will learn from."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from app.flight.store.labels import as_array
from app.ui.flights.labelling.box_editing import BoxEditing
from app.ui.flights.labelling.find_more_dialog import FindMoreDialog
from app.ui.flights.labelling.label_panel import LabelPanel
from app.ui.flights.open_flight import OpenFlight
from app.ui.flights.photographs.photo_bar import PhotoBar
from app.ui.flights.spot_menus import SpotMenus
from app.ui.flights.transport import Transport
from app.ui.widgets.basics import Grow, button, column, row, shortcut, tip
from app.ui.widgets.label_view import LabelView
from app.ui.widgets.picture_state import InfoBadge
from app.ui.widgets.title_label import TitleLabel
from app.ui.widgets.video_view import ZOOM_STEP
from detector.boxes import Detections

_SIDE_PX = 330
_ACTIVITY_EVERY_MS = 400


class LabelPage(QWidget):
    left = Signal()
    retraining_requested = Signal()

    def __init__(self, flight: OpenFlight) -> None:
        super().__init__()
        self.editing = editing = BoxEditing(flight, self)
        self.video = LabelView()
        self.panel = LabelPanel(editing)
        self.transport: PhotoBar | Transport
        if flight.review.flight.only_stills:
            self.transport = PhotoBar(flight, self.video, with_range=False)
        else:
            self.transport = Transport(flight, with_range=False)
        self._delete = button("Delete", editing.delete, "Del")
        self._find_more = button("Find more", self._find_more_like_chosen, "M")
        self._lay_out()
        self._add_keys()
        SpotMenus(flight, adds_finds=False).offer_on_picture(self.video)  # drawing adds them here
        self.video.pressed.connect(editing.pause)
        self.video.box_chosen.connect(editing.choose)
        self.video.box_drawn.connect(editing.draw)
        self.video.ground_clicked.connect(editing.click)
        self.video.box_changed.connect(editing.reshape)
        editing.frame_changed.connect(self._show_frame)
        timer = QTimer(self)
        timer.timeout.connect(lambda: self.transport.remark.setText(editing.activity))
        timer.start(_ACTIVITY_EVERY_MS)
        self._show_frame()

    def hideEvent(self, event: object) -> None:
        self.editing.pause()

    def _lay_out(self) -> None:
        formats = QMenu(self)
        for name in ("YOLO", "VOC", "COCO"):
            formats.addAction(f"As {name}…", partial(self.ask_for_export, name))
        export = button("Export labels", lambda: None)
        export.setMenu(formats)
        title = TitleLabel()
        title.setText(self.editing.flight.review.flight.facts.name)
        top = row(
            tip(button("Back to review", self.left.emit, "Ctrl+W"), "Everything here is saved"),
            Grow(title),
            tip(button("New box", self.video.new_box, "D"), "To place with the arrow keys"),
            tip(button("Next box", partial(self._choose_next, 1), "N"), "From left to right"),
            tip(self._delete, "Teaches that no object is there"),
            tip(self._find_more, "Shows what looks like the chosen box, for you to accept"),
            tip(button("Undo", self.editing.undo, "Ctrl+Z"), "The last change to a box"),
            tip(export, "The pictures that you corrected, for other software"),
            tip(button("Go to Train", self.retraining_requested.emit), "To learn from this flight"),
            spacing=8,
            margins=(12, 6, 12, 6),
        )
        centre = column(top, Grow(self.video), self.transport, spacing=0)
        self.panel.setFixedWidth(_SIDE_PX)
        self.setLayout(row(Grow(centre), self.panel, spacing=0, margins=0))

    def _add_keys(self) -> None:
        self.transport.bind_space(self.video, self.transport.strip)
        actions: dict[str, Callable[[], object]] = {
            "Shift+N": partial(self._choose_next, -1),
            "U": partial(self.editing.choose, -1),
            "Backspace": self.editing.delete,
            "Ctrl+Shift+Z": partial(self.editing.undo, redo=True),
            "+": partial(self._zoom, ZOOM_STEP),
            "=": partial(self._zoom, ZOOM_STEP),
            "-": partial(self._zoom, 1 / ZOOM_STEP),
            "0": self.video.fit,
            **{str(i + 1): partial(self.panel.use_class, i) for i in range(9)},
        }
        for keys, action in actions.items():
            shortcut(keys, action, self, anywhere=True)

    def ask_for_export(self, format_name: str) -> None:
        """Asks for a folder, and exports the labels into a new folder inside it."""
        flight = self.editing.flight
        if chosen := QFileDialog.getExistingDirectory(self, "Where to put the labels"):
            names = (f"{flight.folder.name} {format_name} {n}" for n in count(1))
            out = next(path for name in names if not (path := Path(chosen, name)).exists())
            flight.controller.exports.export_labels(flight.folder, format_name.lower(), out)

    def _find_more_like_chosen(self) -> None:
        if example := self.editing.example:
            FindMoreDialog(self, self.editing.flight, example).open()

    def _choose_next(self, step: int) -> None:
        self.editing.choose_next(step)
        self.video.reveal_chosen()
        self.video.setFocus()

    def _zoom(self, factor: float) -> None:
        self.video.zoom_by(factor)
        self.video.reveal_chosen()

    def _show_frame(self) -> None:
        editing = self.editing
        self.video.chosen = editing.chosen
        if shot := editing.flight.shot:
            classes, labels = editing.classes, [each.label for each in editing.shown]
            class_ids = np.array([classes.index(each.class_name) for each in labels], np.int64)
            xyxy = as_array([each.xyxy for each in labels])
            self.video.origins = [each.origin for each in editing.shown]
            boxes = Detections(xyxy, class_ids, np.ones(len(xyxy), np.float32))
            self.video.show_picture(shot.pixels, boxes, classes, shot.size)
        else:
            self.video.clear()
        for each in (self._delete, self._find_more):
            each.setEnabled(editing.chosen >= 0)
        missing, _ = editing.flight.absence
        self.video.show_state((InfoBadge("COMPLETE"),) if editing.is_complete else (), missing)
