"""The fields for when a flight began, and for the time zone of that clock."""

from datetime import datetime, timedelta, timezone

from PySide6.QtCore import QDate, QDateTime, QTime, QTimeZone
from PySide6.QtWidgets import QCheckBox, QComboBox, QDateTimeEdit, QFormLayout

from app.flight.store.flight import Facts
from app.ui.widgets.basics import label

_PART_HOURS = (-9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
_OFFSETS = frozenset(timedelta(hours=each) for each in (*range(-12, 15), *_PART_HOURS))


class ClockFields:
    def __init__(self, form: QFormLayout, facts: Facts) -> None:
        """Adds the rows to the form."""
        self._stored = facts.started
        self._offset = facts.started.utcoffset() or timedelta()
        computers = facts.started.astimezone().utcoffset() or timedelta()
        self._offsets = sorted({*_OFFSETS, self._offset, computers})
        self.started = QDateTimeEdit(displayFormat="yyyy-MM-dd  HH:mm:ss")
        self.started.setTimeZone(QTimeZone.utc())  # so that Qt shows the numbers as they are
        self._show(facts.started)
        self.zone = QComboBox()
        for offset in self._offsets:
            name = timezone(offset).tzname(None)
            self.zone.addItem(f"{name} (this computer's)" if offset == computers else name)
        self.zone.setCurrentIndex(self._offsets.index(self._offset))
        self.zone.currentIndexChanged.connect(self._convert)
        self.is_right = QCheckBox("This time is right")
        source = "guessed from the file's date" if facts.clock_guessed else "the camera's, or yours"
        form.addRow("Began", self.started)
        form.addRow("Time zone", self.zone)
        form.addRow(label(f"Counting intervals follow this clock, which is {source}.", "muted"))
        advice = (
            "This computer's time zone is assumed unless the files give one.\n"
            "If you flew in another, choose it, and then check the time."
        )
        form.addRow(label(advice, "muted"))
        form.addRow(self.is_right)
        form.setRowVisible(self.is_right, facts.clock_guessed)

    def changes(self) -> dict[str, object]:
        """Returns the facts to save. Another time zone alone does not make a guess certain."""
        started = self._shown
        if started != self._stored.replace(microsecond=0):
            return {"started": started, "clock_guessed": False}
        confirmed = {"clock_guessed": False} if self.is_right.isChecked() else {}
        return {"started": self._stored.astimezone(started.tzinfo), **confirmed}

    @property
    def _shown(self) -> datetime:
        text = self.started.dateTime().toString("yyyy-MM-ddTHH:mm:ss")
        return datetime.fromisoformat(text).replace(tzinfo=timezone(self._offset))

    def _show(self, moment: datetime) -> None:
        day, time = moment.timetuple()[:3], moment.timetuple()[3:6]
        self.started.setDateTime(QDateTime(QDate(*day), QTime(*time), QTimeZone.utc()))

    def _convert(self, index: int) -> None:
        """Shows the camera's moment in the chosen zone. A time that was typed stays as typed."""
        is_typed = self._shown != self._stored.replace(microsecond=0)
        self._offset = self._offsets[index]
        if not is_typed:
            self._show(self._stored.astimezone(timezone(self._offset)))
