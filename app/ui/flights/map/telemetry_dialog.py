"""Edits a flight's telemetry files, camera, terrain and base map. Changes apply at once."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from app.flight.ingest.attaching import detach, set_offset
from app.flight.ingest.camera_setup import set_base_map, set_up
from app.flight.review.remarks import position_remarks, source_text
from app.flight.store.flight import Flight
from app.geo.coordinates import decimal_degrees, read_lat_lon
from app.telemetry.files import TELEMETRY_SUFFIXES
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import Grow, button, label, row

_PATTERNS = " ".join(f"*{suffix}" for suffix in (".mp4", ".mov", *TELEMETRY_SUFFIXES))
_TELEMETRY_FILES = f"Card videos, subtitles and logs ({_PATTERNS});;All files (*)"
_MAP_FILES = "Maps (*.mbtiles *.tif *.tiff);;All files (*)"
_TERRAIN_FILES = "GeoTIFF (*.tif *.tiff);;All files (*)"
_NO_LENS_MM = 3
_NAME_LETTERS = 36


class TelemetryDialog(QDialog):
    def __init__(self, parent: QWidget, flight: OpenFlight) -> None:
        super().__init__(parent)
        self.setWindowTitle("Telemetry and map")
        self.setMinimumWidth(660)
        self._flight = flight
        self.sources = QComboBox(placeholderText="None")
        self.offset = QDoubleSpinBox(suffix=" s", singleStep=0.1)
        self.offset.setRange(-1e5, 1e5)
        self.offset.setAccessibleName("Offset")
        self._detach = button("Remove", self._remove_source)
        self.straight_down = QCheckBox("Camera pointed straight down")
        self.lens = QDoubleSpinBox(suffix=" mm", decimals=0)
        self.lens.setRange(_NO_LENS_MM, 5000)
        self.lens.setSpecialValueText("Automatic")
        self.lens.setAccessibleName("Lens")
        for box in (self.offset, self.lens):
            box.setKeyboardTracking(False)
        self.take_off = QLineEdit()
        self.take_off.setPlaceholderText("Latitude, longitude. Used only with a terrain model")
        self.terrain, self.base_map = label(), label()
        self._no_terrain = button("Remove", partial(self._set_up, terrain=""))
        self._no_map = button("Remove", partial(self._change, partial(set_base_map, path=None)))
        self.choose_terrain = button("Choose…", self._ask_terrain)
        self.choose_map = button("Choose…", self._ask_map)
        self.remarks = label(role="warning", wrap=True)
        self._lay_out()

        self.sources.currentIndexChanged.connect(self._show_source)
        self.offset.valueChanged.connect(self._move_source)
        self.straight_down.clicked.connect(lambda on: self._set_up(straight_down=on))
        self.lens.valueChanged.connect(
            lambda mm: self._set_up(lens_35mm=mm if mm > _NO_LENS_MM else None)
        )
        self.take_off.editingFinished.connect(self._set_take_off)
        flight.changed.connect(self._show)
        flight.refused.connect(self._show)
        self._show()

    def _lay_out(self) -> None:
        attach = button("Attach…", self._attach, role="primary")
        form = QFormLayout(self, verticalSpacing=10, horizontalSpacing=16)
        form.setContentsMargins(20, 20, 20, 20)
        form.addRow("Telemetry", row(Grow(self.sources), self._detach, attach))
        hint = partial(label, role="muted")
        form.addRow(
            "", hint("The card's video and subtitles, an Airdata or Litchi log, or a .tlog.")
        )
        form.addRow("Offset", row(self.offset, hint("Raise it if the map runs ahead."), None))
        form.addRow("Camera", self.straight_down)
        form.addRow("Lens", row(self.lens, hint("35 mm equivalent, from its data sheet"), None))
        form.addRow("", hint("Camera and lens apply only where the telemetry lacks them."))
        form.addRow("Terrain", row(self.terrain, None, self._no_terrain, self.choose_terrain))
        form.addRow("Took off at", self.take_off)
        form.addRow("Base map", row(self.base_map, None, self._no_map, self.choose_map))
        form.addRow(self.remarks)
        form.addRow(row(None, button("Close", self.accept)))
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)  # Enter ends a number, and must not open a file dialog

    def _attach(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self, "Attach", filter=_TELEMETRY_FILES)[0]:
            self._flight.attach([Path(path) for path in paths])
            self.accept()

    def _ask_terrain(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Terrain model", filter=_TERRAIN_FILES)[0]:
            self._set_up(terrain=path)

    def _ask_map(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Base map", filter=_MAP_FILES)[0]:
            self._change(partial(set_base_map, path=Path(path)))

    def _remove_source(self) -> None:
        self._change(partial(detach, source_ids=[self.sources.currentData()]))

    def _move_source(self, offset_s: float) -> None:
        self._change(partial(set_offset, source_id=self.sources.currentData(), offset_s=offset_s))

    def _set_take_off(self) -> None:
        if self.take_off.isModified():
            self.take_off.setModified(False)
            text = self.take_off.text().strip()
            self._change(lambda f: set_up(f, take_off=read_lat_lon(text) if text else None))

    def _set_up(self, **changes: object) -> None:
        self._change(lambda flight: set_up(flight, **changes))

    def _change(self, action: Callable[[Flight], None]) -> None:
        self._flight.reposition(action)

    def _show(self, problem: str = "") -> None:
        review, chosen = self._flight.review, self.sources.currentData()
        facts, setup = review.flight.facts, review.flight.facts.setup
        with QSignalBlocker(self.sources):
            self.sources.clear()
            for source_id, source in review.flight.geodata.sources.items():
                self.sources.addItem(source_text(source), source_id)
            index = self.sources.findData(chosen)
            self.sources.setCurrentIndex(self.sources.count() - 1 if index < 0 else index)
        self._show_source()
        self.straight_down.setChecked(setup.straight_down)
        _show_value(self.lens, setup.lens_35mm or _NO_LENS_MM)
        if not self.take_off.isModified():
            self.take_off.setText(decimal_degrees(*setup.take_off) if setup.take_off else "")
        self.terrain.setText(Path(setup.terrain).name[:_NAME_LETTERS] or "Flat, at take-off height")
        self.base_map.setText(Path(facts.base_map).name[:_NAME_LETTERS] or "None")
        self._no_terrain.setEnabled(bool(setup.terrain))
        self._no_map.setEnabled(bool(facts.base_map))
        small = self._flight.too_small(throughout=True)
        remarks = [*position_remarks(review, np.flatnonzero(review.counted)), str(small or "")]
        self.remarks.setText(problem or "\n\n".join(filter(None, remarks)))
        self.resize(self.width(), self.heightForWidth(self.width()))

    def _show_source(self) -> None:
        source = self._flight.review.flight.geodata.attached.get(self.sources.currentData())
        _show_value(self.offset, source.offset_s if source else 0)
        for each in (self.offset, self._detach):
            each.setEnabled(source is not None)


def _show_value(box: QDoubleSpinBox, value: float) -> None:
    """Shows a value without signalling, and without disturbing a number that is being typed."""
    if round(value, box.decimals()) != box.value():
        with QSignalBlocker(box):
            box.setValue(value)
