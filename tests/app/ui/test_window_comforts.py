"""The error dialog, the key sheet, the remembered layout and the launcher's offer."""

import sys
import threading
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent, QShortcut
from PySide6.QtWidgets import QApplication, QWidget

from app.home.error_log import log_path
from app.home.failures import catching_unexpected
from app.home.launcher import has_launcher
from app.home.layout import Layout, read_layout
from app.ui import application
from app.ui.error_dialog import ErrorDialog
from app.ui.flights.map.map_splitter import MapSplitter
from app.ui.flights.saved_line import SavedLine
from app.ui.key_sheet import KEYS, KeySheet
from app.ui.widgets.basics import button
from app.ui.window_geometry import keep_geometry, restore_geometry
from tests.support.window import drop, keys_listed_for, press


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    monkeypatch.setattr("app.live.run.DetectorWorker.load", lambda *_, **__: None)


@pytest.fixture
def shown(qtbot):
    def show(widget):
        qtbot.addWidget(widget)
        widget.show()
        return widget

    return show


def test_errors_in_slots_and_threads_share_one_plain_dialog(qtbot, shown, until):
    qtbot.addWidget(dialog := ErrorDialog())
    faulty = shown(button("Faulty", lambda: int("<b>x</b>")))
    with catching_unexpected(dialog.reported.emit):
        faulty.click()
        (thread := threading.Thread(target=lambda: 1 / 0)).start()
        thread.join()
        until(dialog.isVisible)
    assert "<b>x</b>" in dialog.cause.text() and not dialog.isModal()
    assert dialog.cause.textFormat() == Qt.TextFormat.PlainText
    assert log_path().read_text().count("Traceback") == 2
    with qtbot.captureExceptions() as caught:
        faulty.click()
    assert len(caught) == 1


def test_a_window_that_cannot_open_says_so(qapp, monkeypatch):
    said = []

    def read_and_close():
        (dialog,) = [w for w in qapp.topLevelWidgets() if type(w) is ErrorDialog and w.isVisible()]
        said.append(dialog.cause.text())
        dialog.accept()

    def one_turn():
        QTimer.singleShot(0, read_and_close)
        while not said:
            qapp.processEvents()

    monkeypatch.setattr(application, "make_application", lambda: qapp)
    monkeypatch.setattr(qapp, "exec", one_turn)
    monkeypatch.setattr(application, "Session", lambda *_: 1 / 0)
    assert application.run_window(None, False, None, "cpu", None) == 1
    assert said == ["ZeroDivisionError: division by zero"]


def test_the_sheet_has_exactly_the_keys_of_each_screen(window, flight, qtbot):
    window.open_flights([flight])
    qtbot.waitUntil(lambda: bool(window.flights.page), timeout=60_000)
    press(window.flights.page, "Review all")
    press(window.flights.crops, "Back")
    press(window.flights.page, "Lines and zones…")
    press(window.flights.counts, "Back to review")
    press(window.flights.page, "Correct boxes")
    screens = {
        "Live": window.live,
        "All flights": window.flights.library,
        "Sites": window.flights.sites,
        "A flight": window.flights.page,
        "Correcting boxes": window.flights.editor,
        "Lines and zones": window.flights.counts,
        "Review all": window.flights.crops,
        "Train": window.train,
    }
    real = {name: set() for name in ("Anywhere", *screens)}
    for each in window.findChildren(QShortcut):
        owners = (n for n, s in screens.items() if each in s.findChildren(QShortcut))
        real[next(owners, "Anywhere")].add(each.key().toString())
    listed = {screen: keys_listed_for(screen) for screen in real}
    for screen in ("A flight", "Lines and zones", "Correcting boxes"):
        listed[screen] |= keys_listed_for("Video")
    assert real == listed

    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window, Qt.Key.Key_F1)
    sheet = window.findChild(KeySheet)
    assert sheet.isVisible() and sheet.width() < 1366 and sheet.height() < 700
    texts = {label.text() for label in sheet.findChildren(type(window.rates))}
    assert texts >= {action for rows in KEYS.values() for _, action in rows}


def test_the_window_comes_back_where_it_was_but_never_off_screen(shown):
    first = shown(QWidget())
    first.setGeometry(60, 70, 500, 400)
    keep_geometry(first)
    restore_geometry(second := shown(QWidget()))
    assert second.geometry() == first.geometry()

    first.setGeometry(9000, -9000, 500, 400)
    first.showFullScreen()
    keep_geometry(first)
    restore_geometry(second)
    assert not second.isFullScreen() and second.screen().geometry().contains(second.geometry())

    first.showNormal()
    first.setGeometry(9000, -9000, 500, 400)
    keep_geometry(first)
    restore_geometry(second)
    assert second.screen().geometry().contains(second.geometry())


@pytest.mark.parametrize(
    "stored",
    [b"", b"\xff{", b"[]", b'{"map_share": 7}', b'{"window": 3}', b'{"window": "AdnQywAD"}'],
)
def test_a_spoilt_layout_is_passed_over(stored, home, shown):
    home.mkdir()
    (home / "layout.json").write_bytes(stored)
    before = (widget := shown(QWidget())).geometry()
    restore_geometry(widget)
    assert widget.geometry() == before and read_layout().map_share == Layout().map_share


def test_the_map_keeps_its_share(shown):
    first = MapSplitter(QWidget(), QWidget())
    first.resize(1000, 300)
    shown(first).moveSplitter(300, 1)
    first.hide()
    second = MapSplitter(QWidget(), QWidget())
    second.resize(500, 300)
    assert shown(second).sizes()[1] == pytest.approx(350, abs=5)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the icon of a desktop entry")
def test_the_first_screen_offers_a_launcher_once(window, home, tmp_path, monkeypatch, until):
    monkeypatch.setattr("platformdirs.user_data_path", lambda: tmp_path)
    press(window, offer := "Add Skytally to this computer's apps")
    until(lambda: window.banner.messages)
    assert window.banner.messages == ["Skytally is now in the applications menu."]
    assert has_launcher() and Image.open(home / "launcher/icon.png").size == (512, 512)
    with pytest.raises(ValueError, match="not enough values"):
        press(window, offer)


def test_messages_and_jobs_move_nothing(window, session, until):
    until(lambda: window.tabs.width() == window.width())
    before = window.size(), window.tabs.geometry()
    session.notice.emit("The disk is nearly full. " * 12)
    window.controller.exports.saved.emit(Path("a long name " * 30))
    until(lambda: window.findChild(SavedLine).isVisible())
    QApplication.processEvents()
    assert (window.size(), window.tabs.geometry()) == before
    banner = window.banner
    assert banner.height() >= banner.heightForWidth(banner.width()) > window.tabs.tabBar().height()


def test_good_news_passes_and_never_takes_a_warning_with_it(window, session):
    banner = window.banner
    session.news.emit("Saved")
    assert banner.isVisible() and banner.property("role") == "news"
    session.notice.emit("The disk is nearly full.")
    banner.expiry.timeout.emit()
    assert banner.messages == ["The disk is nearly full."] and banner.property("role") == "warning"


def test_a_drag_says_what_dropping_will_do(window, tmp_path):
    for name, meaning in (
        ("a.mp4", "watch it"),
        ("a.safetensors", "use this"),
        ("a.SRT", "attach"),
    ):
        (tmp_path / name).touch()
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(tmp_path / name))])
        keys = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
        window.dragEnterEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *keys))
        assert window.drop_hint.isVisible() and meaning in window.drop_hint.text()
    drop(window, tmp_path / "a.SRT")
    assert window.drop_hint.isHidden() and "Open the flight" in window.banner.messages[0]


@pytest.mark.parametrize(("spare_px", "maximised"), [(0, True), (100, False)])
def test_a_first_window_as_tall_as_the_screen_is_maximised(qtbot, spare_px, maximised):
    qtbot.addWidget(first := QWidget())
    first.resize(400, first.screen().availableSize().height() - spare_px)
    restore_geometry(first)
    assert first.isMaximized() == maximised


def test_quitting_asks_first_while_a_model_is_exported(window, tmp_path, monkeypatch):
    asked, finish = [], threading.Event()
    monkeypatch.setattr("app.operations.models.export_model", lambda *_: finish.wait(10))
    monkeypatch.setattr("app.ui.main_window.confirm", lambda _, text, __: asked.append(text))
    window.controller.exports.export_model(tmp_path / "a.safetensors", tmp_path / "a.onnx")
    assert not window.close() and "An export is not finished" in asked[0]
    window.controller.jobs.files.cancel_all()
    finish.set()
    window.quit()
