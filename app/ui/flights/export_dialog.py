"""Asks what to export, and where to."""

from pathlib import Path

import msgspec
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from app.export.formats import ExportFormat
from app.export.licences import ModelTerms
from app.export.people_search import check_finds_people
from app.export.preconditions import check_contents, check_request, check_review, check_scope
from app.export.request import (
    HIGHEST_INTERSECTION_ID,
    INTERVALS_MIN,
    LAYERS,
    USUAL_INTERVAL_MIN,
    Request,
)
from app.flight.store.flight import Details
from app.flight.store.spans import Span, clock_text
from app.operations.flight_details import save_details
from app.ui.flights.details_fields import DetailsFields
from app.ui.flights.open_flight import OpenFlight
from app.ui.widgets.basics import column, dialog_buttons, label, row
from app.ui.widgets.saving import may_replace
from detector.errors import UserError

_LAYER_NAMES = {"ids": "Numbers", "lines": "Lines and zones"}


class ExportDialog(QDialog):
    _last = ExportFormat.PDF, USUAL_INTERVAL_MIN
    """The format and interval of the last export, of any flight."""

    def __init__(
        self, parent: QWidget, flight: OpenFlight, marked: Span | None, wanted: ExportFormat | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._flight = flight
        self.request: Request | None = None
        self.kind, self.part, self.interval = QComboBox(), QComboBox(), QComboBox()
        is_stills = flight.review.flight.only_stills
        kinds = [each for each in ExportFormat if not (is_stills and each is ExportFormat.CLIP)]
        for kind in kinds:
            self.kind.addItem(kind.label, kind)
        first = wanted or self._last[0]
        self.kind.setCurrentIndex(kinds.index(first if first in kinds else ExportFormat.PDF))
        self._parts: dict[str, dict[str, float]] = {"The whole flight": {}}
        if marked:
            text = f"The range, {clock_text(marked[0], 1)} to {clock_text(marked[1], 1)}"
            self._parts = {text: {"from_s": marked[0], "to_s": marked[1]}} | self._parts
        if flight.row >= 0:
            number = flight.review.sightings.number(flight.row)
            self._parts[f"Sighting #{number}"] = {"sighting": number}
        for minutes in INTERVALS_MIN:
            self.interval.addItem(f"{minutes} min", minutes)
        self.interval.setCurrentIndex(INTERVALS_MIN.index(self._last[1]))
        self.intersection_id = QSpinBox(minimum=1, maximum=HIGHEST_INTERSECTION_ID)
        self.intersection_id.setToolTip("The junction's number in the program that reads the file")
        self.layers = {name: QCheckBox(_LAYER_NAMES.get(name, name.title())) for name in LAYERS}
        for box in self.layers.values():
            box.setChecked(True)
        self.blur = QCheckBox("Blur the people that were found, drawn or confirmed")
        self.location = QCheckBox("Include the location")
        self.location.setEnabled(bool(len(flight.review.flight.geodata.fixes)))
        things = "photographs" if is_stills else "video"
        self.footage = QCheckBox(f"Include the {things}, in which nobody is blurred")
        self.footage.setEnabled(not flight.missing)
        self.footage.setChecked(not flight.missing)
        self.only_confirmed = QCheckBox("Only the confirmed finds, as for a ground team")
        self.others = QListWidget()
        self.others.setMaximumHeight(130)
        self.others.setAccessibleName("Flights to add")
        self.others.setStyleSheet("::item { padding: 4px 6px; }")
        self.others.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for other in flight.controller.library.summaries:
            if other.facts and other.folder != flight.folder:
                item = QListWidgetItem(f"{other.facts.name}   {other.facts.started:%Y-%m-%d %H:%M}")
                item.setData(Qt.ItemDataRole.UserRole, str(other.folder))
                item.setCheckState(Qt.CheckState.Unchecked)
                self.others.addItem(item)
        self.problem = label(role="warning", wrap=True)
        examination = flight.review.examination
        terms = ModelTerms.of(examination.method).warning if examination else ""
        self.licence = label(terms, "muted", wrap=True)
        hint = label("Untick them all for a clean picture.", "muted")
        self._drawn = column(row(*self.layers.values(), spacing=14), hint, self.location, spacing=8)

        self._form = QFormLayout(self, verticalSpacing=12, horizontalSpacing=16)
        self._form.setContentsMargins(20, 20, 20, 20)
        self._form.setSizeConstraint(QFormLayout.SizeConstraint.SetFixedSize)
        self.kind.setMinimumWidth(480)
        self._form.addRow("What", self.kind)
        self._form.addRow("Of", self.part)
        self.fields = DetailsFields(self._form, flight.review.flight.facts)
        self._form.addRow("Show", self._drawn)
        self._form.addRow("Privacy", self.blur)
        self._form.addRow("Footage", self.footage)
        self._form.addRow("Points", self.only_confirmed)
        self._form.addRow("Interval", self.interval)
        self._form.addRow("INTID", self.intersection_id)
        self._form.addRow("Add flights", self.others)
        self._form.addRow(self.licence)
        self._form.addRow(self.problem)
        self._form.addRow(dialog_buttons(self, "Save as…"))
        self.others.itemChanged.connect(self._check)
        self.blur.toggled.connect(self._check)
        self.part.currentIndexChanged.connect(self._check)
        self.kind.currentIndexChanged.connect(self._show_choices)
        self._show_choices()
        self.adjustSize()

    def accept(self) -> None:
        if not self._check():
            return
        kind, name = self.kind.currentData(), self._flight.review.flight.facts.name
        word, save_location = kind.file_word, self._flight.controller.exports.save_location
        if not (out := save_location.ask_path(self, f"{name} {word}", word.title(), kind.suffixes)):
            return
        try:
            check_request(request := self._request(kind, out))
        except UserError as error:
            self._say(str(error))
            return
        taken = out.exists() or any(
            each.out == out for each in self._flight.controller.exports.requests
        )
        if not taken or may_replace(self, out):
            self.request = request
            if kind.is_report:
                self._save_details()
            ExportDialog._last = kind, request.interval_min
            super().accept()

    def _save_details(self) -> None:
        details = self.fields.details
        if details != (self._flight.review.flight.facts.details or Details()):
            self._flight.change(lambda review: save_details(review.flight, details))

    def _ticked(self, kind: ExportFormat) -> list[Path]:
        items = [self.others.item(i) for i in range(self.others.count() * kind.spans_flights)]
        ticked = [item for item in items if item.checkState() == Qt.CheckState.Checked]
        return [Path(item.data(Qt.ItemDataRole.UserRole)) for item in ticked]

    def _check(self) -> bool:
        """Shows why the choices cannot work, before a file is chosen. Returns whether they can."""
        kind, flight = self.kind.currentData(), self._flight
        ticked, is_ranged = self._ticked(kind), bool(self._parts.get(self.part.currentText()))
        try:
            check_scope(kind, 1 + len(ticked), ranged=is_ranged)
            check_review(kind, flight.review)
            if kind.can_blur and self.blur.isChecked() and flight.review.examination:
                check_finds_people(flight.review.examination.method)
            for other in flight.controller.library.summaries:
                if other.facts and other.folder in ticked:
                    examined, drawn = other.examined_share > 0, other.line_and_zone_count > 0
                    name = other.facts.name
                    check_contents(kind, name, examined=examined, has_lines_or_zones=drawn)
        except UserError as error:
            self._say(str(error))
            return False
        self._say("")
        return True

    def _say(self, problem: str) -> None:
        self.problem.setText(problem)
        self._form.setRowVisible(self.problem, bool(problem))

    def _request(self, kind: ExportFormat, out: Path) -> Request:
        part = self._parts[self.part.currentText()]
        from_s, to_s = part.get("from_s", Request.from_s), part.get("to_s", Request.to_s)
        if kind is ExportFormat.SNAPSHOT:
            from_s, to_s = self._flight.time_s, Request.to_s
        return Request(
            kind,
            (self._flight.folder, *self._ticked(kind)),
            out,
            from_s,
            to_s,
            int(part["sighting"]) if "sighting" in part else None,
            frozenset(name for name, box in self.layers.items() if box.isChecked()),
            self.blur.isChecked() and kind.can_blur,
            self.interval.currentData(),
            self.intersection_id.value(),
            location=self.location.isChecked(),
            with_footage=self.footage.isChecked(),
            only_confirmed=self.only_confirmed.isChecked() and kind.is_map_file,
            details=msgspec.structs.asdict(self.fields.details) if kind.is_report else {},
        )

    def _show_choices(self) -> None:
        kind = self.kind.currentData()
        self.part.clear()
        for text, part in self._parts.items():
            is_offered = kind is ExportFormat.CLIP or "sighting" not in part
            if is_offered and not (part and kind is ExportFormat.ARCHIVE):
                self.part.addItem(text)
        self._form.setRowVisible(self.part, kind is not ExportFormat.SNAPSHOT)
        self._form.setRowVisible(self.footage, kind is ExportFormat.ARCHIVE)
        self._form.setRowVisible(self.only_confirmed, kind.is_map_file)
        self._form.setRowVisible(self._drawn, kind.is_picture)
        self._form.setRowVisible(self.blur, kind.can_blur)
        for edit in self.fields.edits.values():
            self._form.setRowVisible(edit, kind.is_report)
        incident = self._form.labelForField(self.fields.edits["incident"])
        incident.setProperty("text", "Job" if kind.needs_lines_or_zones else "Incident")
        flight = self._flight
        in_library = any(each.line_and_zone_count for each in flight.controller.library.summaries)
        has_counts = in_library or bool(flight.review.lines_and_zones)
        self._form.setRowVisible(self.interval, kind.has_intervals and has_counts)
        self._form.setRowVisible(self.intersection_id, kind is ExportFormat.UTDF)
        is_restricted = kind.needs_lines_or_zones and bool(self.licence.text())
        self._form.setRowVisible(self.licence, is_restricted)
        self._form.setRowVisible(self.others, kind.spans_flights and self.others.count() > 0)
        self._check()
