import socket

import cv2
import pytest
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel, QWidget

from app.export.spots import Spot
from app.geo.position import Position
from app.geo.projection import NoPositionReason
from app.ui.hand_over.qr_dialog import QrDialog
from app.ui.hand_over.spot_menu import SpotMenu
from app.ui.hand_over.tak_dialog import TakDialog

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
    choose(SpotMenu(parent, SPOT), "Copy the position")
    assert clipboard.text() == "-51.600012, -69.200000 (within 5 m)"
    choose(SpotMenu(parent, SPOT), "MGRS")
    assert clipboard.text() == SPOT.position.written("MGRS")
    choose(SpotMenu(parent, SPOT), "Copy the position")
    assert clipboard.text() == SPOT.position.text("MGRS")


def test_a_spot_without_a_position_says_why_and_can_still_be_a_find(parent):
    menu, added = SpotMenu(parent, Spot(None, why_unplaced="stale telemetry")), []
    menu.offer_find(("car", "pedestrian"), added.append)
    texts = [each.text() for each in menu.actions() if each.text()]
    assert "stale telemetry" in texts[0] and texts[1].endswith("pedestrian") and len(texts) == 3
    choose(menu, "car")
    assert added == ["car"]


def test_a_screenshot_of_the_qr_code_reads_as_the_position(parent, tmp_path):
    choose(SpotMenu(parent, SPOT), "QR code")
    dialog = parent.findChild(QrDialog)
    dialog.grab().save(str(tmp_path / "qr.png"))
    link = cv2.QRCodeDetector().detectAndDecode(cv2.imread(str(tmp_path / "qr.png")))[0]
    assert link == "geo:-51.600012,-69.200000?q=-51.600012,-69.200000"
    assert "-51.600012, -69.200000" in [each.text() for each in dialog.findChildren(QLabel)]


def test_a_failure_to_send_is_shown_even_if_the_dialog_was_closed(parent, until):
    choose(SpotMenu(parent, SPOT), "TAK")
    dialog = parent.findChild(TakDialog)
    assert not dialog.address.text()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dialog.address.setText(f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
        dialog.send.click()
        dialog.reject()
        until(dialog.isVisible)
    assert "Nothing listens" in dialog.outcome.text()
