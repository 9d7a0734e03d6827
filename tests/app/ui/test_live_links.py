import itertools
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.flight.library import Summary
from app.home.settings import read_settings
from app.live.feeds.sources import receiver_source
from app.system.sound import Chime
from app.ui import main_window
from app.ui.live import controls, status_text
from app.ui.live.connect_dialog import ConnectDialog
from detector.inference.predictor import Predictor
from tests.support.links import KEY, RoughPublisher, encoded, wait_for_port
from tests.support.rtsp import PASSWORD, free_port
from tests.support.window import all_text, press


def connect_dialog(window, route):
    press(window, "Connect to a drone…")
    (dialog,) = [each for each in window.findChildren(ConnectDialog) if each.isVisible()]
    (item,) = dialog.choices.findItems(route, Qt.MatchFlag.MatchContains)
    dialog.choices.setCurrentItem(item)
    return dialog


def listen(window, port, key=""):
    dialog = connect_dialog(window, "DJI Fly")
    dialog.form.fill(f"listen://127.0.0.1:{port}")
    dialog.form.key.setText(key or dialog.form.key.text())
    shown = dialog.form.shown.text()
    press(dialog, "Start listening")
    wait_for_port(port)
    return shown


@pytest.fixture
def key(qtbot, window, until):
    def type_key(key):
        window.activateWindow()  # off screen, nothing does this when a dialog closes
        until(lambda: window.isActiveWindow() and QApplication.focusWidget())
        qtbot.keyClick(QApplication.focusWidget(), key)

    return type_key


@pytest.fixture
def ready(window, session, until, monkeypatch):
    monkeypatch.setattr(controls, "confirm", lambda *_: True)
    window.activateWindow()
    until(lambda: window.isActiveWindow() and "car" in window.live.panel.figures)


def test_a_lost_link_is_heard_once(window, ready, until, qtbot, monkeypatch):
    chimes = []
    monkeypatch.setattr(Chime, "play", lambda _: chimes.append(1) or True)
    monkeypatch.setattr("app.ui.live.alert_panel._CHIME_EVERY_S", 0)
    listen(window, port := free_port(), KEY)
    until(lambda: "Waiting" in (tile := window.live.grid.chosen).alarm and tile.remedy)
    assert not chimes
    with RoughPublisher(port, KEY) as publisher:
        publisher.send(encoded(3))
        until(lambda: chimes)
    qtbot.wait(600)
    assert chimes == [1] and "No signal" in window.live.grid.chosen.alarm


def test_without_a_keyring_a_controller_gets_its_typed_key_back(window, ready, session):
    port = free_port()
    keys = [listen(window, port, typed).rpartition("/")[2] for typed in ("wxyz", "")]
    session.stop(session.run.channels[0])
    assert keys == ["wxyz", "wxyz2"] and connect_dialog(window, "DJI Fly").form.key.text() == "wxyz"


def test_the_key_is_shown_kept_in_the_keyring_and_stored_nowhere_else(
    window, ready, until, home, keyring_items
):
    port, addresses = free_port(), []
    for _ in range(2):
        addresses.append(listen(window, port))
        tile = window.live.grid.chosen
        until(lambda tile=tile: addresses[-1] in tile.remedy and "Waiting" in tile.alarm)
        with RoughPublisher(port, key := addresses[-1].rpartition("/")[2]) as publisher:
            publisher.send(encoded(30))
            until(lambda tile=tile: "No signal" in tile.alarm and tile.channel.frames == 30)
        assert not window.live.panel.totals[0].text().isdigit()
        press(window, "Disconnect")
        until(
            lambda: (
                window.tabs.currentWidget() is window.flights
                and window.flights.page
                and window.flights.page.flight.shot
            )
        )
    assert addresses[0] == addresses[1] and list(keyring_items.values()) == [key]
    assert read_settings().recent == (f"listen://127.0.0.1:{port}",)
    assert not any(key.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("with_keyring", [True, False])
def test_a_recent_address_is_recalled_or_asked_for_again(
    window, ready, until, rtsp, clip, request, with_keyring
):
    if with_keyring:
        request.getfixturevalue("keyring_items")
    rtsp.publish(clip)
    dialog = connect_dialog(window, "RTSP or RTMP")
    dialog.form.field.setText(rtsp.address())
    press(dialog, "Connect")
    until(lambda: "LIVE" in window.live.grid.chosen.badges and read_settings().recent)
    assert PASSWORD not in all_text(window)
    field = connect_dialog(window, "Again: rtsp://").form.field
    assert field.text() == (rtsp.address() if with_keyring else f"rtsp://127.0.0.1:{rtsp.port}")
    assert PASSWORD not in field.displayText()


def test_four_feeds_in_a_grid_each_with_its_own_recording(
    window, session, ready, until, key, monkeypatch
):
    port = free_port()
    keys = [listen(window, port, typed).rpartition("/")[2] for typed in (KEY, "", "", "")]
    assert keys == [KEY, f"{KEY}2", f"{KEY}3", f"{KEY}4"]
    session.open_simulation()
    assert (
        len(set(keys)) == len(window.live.grid.tiles) == 4
        and "up to 4" in window.banner.messages[0]
    )
    for each in keys:
        until(lambda each=each: RoughPublisher(port, each).welcome)
        with RoughPublisher(port, each) as publisher:
            publisher.send(encoded(10))
    until(
        lambda: all(tile.channel.frames_examined and tile.view for tile in window.live.grid.tiles)
    )
    assert len({(tile.x(), tile.y()) for tile in window.live.grid.tiles}) == 4
    assert window.live.panel.caption.text() == "FEED 4"
    key("2")
    press(window, "Stop recording")
    assert ["NOT RECORDING" in tile.badges for tile in window.live.grid.tiles] == [
        False,
        True,
        False,
        False,
    ]
    key("f")
    assert window.isFullScreen() and not window.live.panel.isVisible()
    key(Qt.Key.Key_Escape)
    key(Qt.Key.Key_Escape)
    assert not window.isFullScreen()
    monkeypatch.setattr(main_window, "confirm", lambda *_: False)
    assert not window.close()
    window.quit()
    assert (
        len([path for path in (session.run.take_saved()) if Summary.of(path).footage_s > 0.3]) == 4
    )


def test_the_address_follows_the_network_and_is_never_one_that_no_controller_can_reach(
    window, monkeypatch
):
    networks = {}
    monkeypatch.setattr("app.video.link.ports.own_addresses", lambda: networks)
    form = connect_dialog(window, "DJI Fly").form
    assert form.shown.text() == status_text.NO_NETWORK
    networks["192.168.4.7"] = "hotspot"
    form.refresh.timeout.emit()
    assert form.shown.text() == f"rtmp://192.168.4.7:1935/live/{form.key.text()}"


def test_a_picture_that_the_detector_has_not_reached_says_so(
    window, session, ready, until, monkeypatch
):
    held, predict = threading.Event(), Predictor.predict
    monkeypatch.setattr(Predictor, "predict", lambda *given: held.wait() and predict(*given))
    monkeypatch.setattr(status_text, "_BEHIND_S", 0.3)
    session.play(receiver_source("127.0.0.1", port := free_port(), KEY))
    wait_for_port(port)
    tile, sent = window.live.grid.chosen, encoded(20)
    with RoughPublisher(port) as publisher:
        pictures = itertools.cycle(sent)
        try:
            until(lambda: publisher.send([next(pictures)]) or "BEHIND" in "".join(tile.badges))
        finally:
            held.set()
