import socket

import cv2
import numpy as np
import openpyxl
import pypdfium2
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QLabel, QWidget

from app.counting.lines_and_zones import LineOrZone
from app.export.formats import ExportFormat
from app.export.spots import Spot
from app.geo.position import Position
from app.geo.projection import NoPositionReason
from app.operations.tak_markers import TakMarkers
from app.ui.flights.details_dialog import DetailsDialog
from app.ui.flights.export_dialog import ExportDialog
from app.ui.hand_over.qr_dialog import QrDialog
from app.ui.hand_over.spot_menu import SpotMenu
from app.ui.hand_over.tak_dialog import TakDialog
from tests.support.oblique import TILTED

SPOT = Spot(Position(-51.600012, -69.2, 4.9, NoPositionReason.NONE, 0, False), "<b>#3 person")


@pytest.fixture
def parent(qtbot):
    qtbot.addWidget(widget := QWidget())
    return widget


def choose(menu, words):
    menus = [menu, *(each.menu() for each in menu.actions() if each.menu())]
    next(
        a for each in menus for a in each.actions() if words in a.text().replace("&", "")
    ).trigger()


def test_a_position_is_copied_in_the_format_that_was_last_chosen(parent):
    clipboard = QGuiApplication.clipboard()
    choose(SpotMenu(parent, TakMarkers(print, print), SPOT), "Copy the position")
    assert clipboard.text() == "-51.600012, -69.200000 (within 5 m)"
    choose(SpotMenu(parent, TakMarkers(print, print), SPOT), "MGRS")
    assert clipboard.text() == SPOT.position.written("MGRS")
    choose(SpotMenu(parent, TakMarkers(print, print), SPOT), "Copy the position")
    assert clipboard.text() == SPOT.position.text("MGRS")


def test_a_spot_without_a_position_says_why_and_can_still_be_a_find(parent):
    menu, added = (
        SpotMenu(parent, TakMarkers(print, print), Spot(None, why_unplaced="stale telemetry")),
        [],
    )
    menu.offer_find(("car", "pedestrian"), added.append)
    texts = [each.text() for each in menu.actions() if each.text()]
    assert "stale telemetry" in texts[0] and texts[1].endswith("pedestrian") and len(texts) == 3
    choose(menu, "car")
    assert added == ["car"]


def test_a_screenshot_of_the_qr_code_reads_as_the_position(parent, tmp_path):
    choose(SpotMenu(parent, TakMarkers(print, print), SPOT), "QR code")
    dialog = parent.findChild(QrDialog)
    dialog.grab().save(str(tmp_path / "qr.png"))
    link = cv2.QRCodeDetector().detectAndDecode(cv2.imread(str(tmp_path / "qr.png")))[0]
    assert link == "geo:-51.600012,-69.200000?q=-51.600012,-69.200000"
    assert "-51.600012, -69.200000" in [each.text() for each in dialog.findChildren(QLabel)]


def test_a_failure_to_send_is_shown_even_if_the_dialog_was_closed(parent, until):
    choose(SpotMenu(parent, TakMarkers(print, print), SPOT), "TAK")
    dialog = parent.findChild(TakDialog)
    assert not dialog.address.text() and not dialog.withdraw.isEnabled()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dialog.address.setText(f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
        dialog.send.click()
        dialog.reject()
        until(dialog.isVisible)
    assert "Nothing listens" in dialog.outcome.text()


def right_click(widget, x, y):
    at = QPoint(round(x), round(y))
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, widget.mapToGlobal(at))
    QGuiApplication.sendEvent(widget, event)
    (menu,) = [each for each in widget.findChildren(SpotMenu) if each.isVisible()]
    menu.close()
    return menu


def test_finds_are_added_in_the_picture_and_on_the_map_and_removed(open_page, tilted, until):
    page = open_page(tilted)
    flight, viewport = page.flight, page.video.viewport
    truth_m = np.array([-25.0, -12.0])
    page.video.grab()
    at = TILTED.pixels_of(0, [truth_m])[0] * viewport.scale + viewport.origin
    choose(right_click(page.video, *at), "Copy the position")
    copied = QGuiApplication.clipboard().text()
    lat, lon = map(float, copied.partition(" (within")[0].split(","))
    assert np.linalg.norm(TILTED.metres(lat, lon) - truth_m) < 1
    choose(right_click(page.video, *at), "Add a find here")
    until(lambda: flight.row >= 0 and all(box.propagated for box in flight.review.drawn))
    assert flight.review.position(flight.row).text()[:8] == copied[:8]

    on_map = page.map.viewport.to_px(page.map.chart.examined_m[0].mean() + 9)
    page.map.zoom_by(8, on_map)
    choose(right_click(page.map, on_map.real, on_map.imag), "Add a find here")
    until(lambda: flight.review.totals()["person"] == 2 and not flight.is_behind)
    assert not flight.review.sightings.has_box(flight.row) and flight.review.crop(flight.row)
    until(lambda: page.map.is_painted)
    on_map = page.map.viewport.to_px(
        page.map.chart.sightings_m[page.map.chart.rows == flight.row][0]
    )
    choose(right_click(page.map, on_map.real, on_map.imag), "Remove")
    until(lambda: flight.review.totals()["person"] == 1)


def test_the_window_writes_a_pdf_and_keeps_its_details(open_page, flight, until, monkeypatch):
    page, out = open_page(flight), flight.parent / "report.pdf"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(out), ""))
    dialog = ExportDialog(page, page.flight, None, ExportFormat.PDF)
    dialog.fields.edits["operator"].setText(" Ольга ")
    dialog.accept()
    page.flight.controller.exports.export_flight(dialog.request)
    until(out.exists)
    with pypdfium2.PdfDocument(out.read_bytes()) as pdf:
        assert "Operator Ольга" in pdf[0].get_textpage().get_text_range()
    assert DetailsDialog(page, page.flight.review.flight.facts).fields.details.operator == "Ольга"


def test_the_window_writes_a_workbook_and_utdf(open_page, flight, until, monkeypatch):
    page, out = open_page(flight), flight.parent / "study.xlsx"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(out), ""))
    assert "no lines" in ExportDialog(page, page.flight, None, ExportFormat.WORKBOOK).problem.text()
    page.flight.change(lambda review: review.edit(LineOrZone("A1", 0, ((200, 0), (200, 300)))))
    until(lambda: page.flight.review.lines_and_zones)
    dialog = ExportDialog(page, page.flight, None, ExportFormat.UTDF)
    dialog.intersection_id.setValue(12)
    dialog.accept()
    assert dialog.request.intersection_id == 12
    dialog.kind.setCurrentText("Traffic study as a workbook")
    dialog.accept()
    page.flight.controller.exports.export_flight(dialog.request)
    until(out.exists)
    assert openpyxl.load_workbook(out)["Lines by interval"]["B3"].value == "A1"


def test_a_report_asks_for_no_interval_while_no_flight_has_a_line(open_page, tilted, flight, until):
    open_page(flight).flight.controller.library.add([tilted])
    page = open_page(tilted)
    until(lambda: len(page.flight.controller.library.summaries) == 2)
    dialog = ExportDialog(page, page.flight, None, ExportFormat.PDF)
    assert dialog.others.count() and not dialog.interval.isVisibleTo(dialog)


def test_only_a_map_file_is_narrowed_to_the_confirmed_finds(open_page, tilted, monkeypatch):
    page, out = open_page(tilted), tilted.parent / "team"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(out), ""))
    for kind, is_offered in ((ExportFormat.GPX, True), (ExportFormat.SIGHTINGS, False)):
        dialog = ExportDialog(page, page.flight, None, kind)
        assert dialog.only_confirmed.isVisibleTo(dialog) == is_offered
        dialog.only_confirmed.setChecked(True)
        dialog.accept()
        assert dialog.request.only_confirmed == is_offered
