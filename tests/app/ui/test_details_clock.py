"""The time zone in a flight's details."""

from datetime import UTC, datetime

import pytest
from PySide6.QtWidgets import QWidget

from app.flight.store.flight import Facts
from app.ui.flights.details_dialog import DetailsDialog


@pytest.fixture
def dialog(qtbot):
    qtbot.addWidget(parent := QWidget())
    started = datetime(2026, 6, 1, 22, 30, 0, 250000, UTC).astimezone()
    yield DetailsDialog(parent, Facts(name="a", started=started, clock_guessed=True, thumbnail=b""))


def choose(dialog, zone):
    names = [dialog.clock.zone.itemText(i).split()[0] for i in range(dialog.clock.zone.count())]
    dialog.clock.zone.setCurrentIndex(names.index(zone))


def test_another_time_zone_keeps_the_moment_and_a_guess_stays_a_guess(dialog):
    assert dialog.clock.zone.currentText().endswith("(this computer's)")
    choose(dialog, "UTC+05:45")
    assert dialog.clock.started.text() == "2026-06-02  04:15:00"
    assert dialog.changes()["started"].isoformat() == "2026-06-02T04:15:00.250000+05:45"
    assert "clock_guessed" not in dialog.changes()


def test_a_time_that_was_typed_stays_as_typed_in_another_zone(dialog):
    choose(dialog, "UTC")
    dialog.clock.started.setDateTime(dialog.clock.started.dateTime().addSecs(60))
    choose(dialog, "UTC-03:30")
    assert dialog.changes()["started"].isoformat() == "2026-06-01T22:31:00-03:30"
    assert dialog.changes()["clock_guessed"] is False
