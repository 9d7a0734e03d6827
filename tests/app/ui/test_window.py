import msgspec
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QLabel

from detector.models.checkpoint import Model, save_model
from tests.support.foreign_models import one_box, write_onnx
from tests.support.models import tiny_model
from tests.support.rtsp import PASSWORD
from tests.support.window import all_text, drop, press


def test_the_demo_is_marked_counted_plotted_and_filtered(window, until):
    live = window.live
    press(window, "Try a simulated flight")
    until(
        lambda: len(live.grid.chosen.boxes) and live.plot.lines and "Delay" in window.rates.text()
    )
    assert "SIMULATED" in live.grid.chosen.badges and window.model_line.text().startswith("starter")
    assert window.minimumSizeHint().width() < 1366 and window.minimumSizeHint().height() < 700

    until(lambda: live.panel.figures["car"][1].text().strip("0\N{EN DASH}"))  # distinct so far
    live.panel.filter_changed.emit()
    everything, cars = len(live.grid.chosen.boxes), int(live.panel.figures["car"][0].text())
    assert cars > 0 and live.panel.totals[0].text() == str(everything)

    def hides_exactly_the_cars():  # asked again if a newer count comes between the two readings
        live.panel.filter_changed.emit()
        others = len(live.grid.chosen.boxes) - int(live.panel.figures["car"][0].text())
        live.panel.switches["car"].click()
        left = len(live.grid.chosen.boxes)
        live.panel.switches["car"].click()
        return left == others

    until(hides_exactly_the_cars)
    live.panel.switches["car"].click()
    shown = live.grid.chosen.boxes  # a newer count may have come meanwhile, and named more of them
    assert list(live.panel.switches).index("car") not in shown.class_ids
    assert live.panel.totals[0].text() == str(len(shown))
    live.panel.slider.setValue(100)
    assert len(live.grid.chosen.boxes) == 0 and live.panel.totals[0].text() == "0"
    until(lambda: live.plot.lines[0].getData()[0] is None)


def test_pause_end_replay_and_close(window, until, clip):
    drop(window, clip)
    press(window, "Pause")
    until(lambda: "PAUSED" in window.live.grid.chosen.badges and len(window.live.grid.chosen.boxes))
    press(window, "Play")
    until(lambda: "VIDEO ENDED" in window.live.grid.chosen.badges)
    press(window, "Replay")
    assert "VIDEO ENDED" not in window.live.grid.chosen.badges
    press(window, "Close")
    assert window.live.welcome.isVisible()


def test_zoom_and_pan_by_mouse_and_keys(window, session, until, qtbot):
    session.open_simulation()
    video, left = window.live.grid.chosen, Qt.MouseButton.LeftButton
    until(lambda: len(video.boxes))
    qtbot.mouseDClick(video, left)
    before = video.viewport.origin
    qtbot.mousePress(video, left, pos=QPoint(200, 200))
    qtbot.mouseMove(video, QPoint(230, 190))
    qtbot.mouseRelease(video, left)
    qtbot.keyClick(video, Qt.Key.Key_Left)
    assert video.viewport.zoom == 3 and video.viewport.origin - before == pytest.approx([110, -10])
    press(window, "Fit")
    assert video.viewport.zoom == 1


def test_adding_and_switching_models_while_video_runs(
    window, session, until, tiny_file, monkeypatch
):
    session.open_simulation()
    until(lambda: len(window.live.grid.chosen.boxes))
    window.tabs.setCurrentWidget(window.models)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(tiny_file), ""))
    press(window, "Add a model…")
    until(
        lambda: "forklift" in window.live.panel.figures and not len(window.live.grid.chosen.boxes)
    )
    assert "forklift, pallet" in all_text(window.models.card)
    window.models.names.setCurrentRow(0)
    press(window, "Use this model")
    until(lambda: "car" in window.live.panel.figures and len(window.live.grid.chosen.boxes))


def test_every_bad_input_gets_a_message_and_the_app_carries_on(window, session, until, tmp_path):
    (tmp_path / "text.mp4").write_text("hello")
    (tmp_path / "bad.safetensors").write_text("hello")
    for act, cause in [
        (lambda: drop(window, tmp_path / "gone.mp4"), "does not exist"),
        (lambda: drop(window, tmp_path / "text.mp4"), "is not a video"),
        (lambda: drop(window, tmp_path / "bad.safetensors"), "is damaged"),
        (lambda: session.open(f"rtsp:/a:{PASSWORD}@drone"), "neither a file nor an address"),
        (lambda: session.open("ftp://drone/a"), "cannot open ftp://"),
        (lambda: session.open("udp://:0"), "needs a port"),
    ]:
        act()
        until(lambda cause=cause: cause in all_text(window.banner) and window.banner.isVisible())
    assert PASSWORD not in all_text(window)
    session.open_simulation()
    until(lambda: len(window.live.grid.chosen.boxes))
    assert not window.banner.isVisible()


def test_a_models_words_stay_text(window, until, tmp_path):
    model = tiny_model(("<b>R&D</b>",))
    card = msgspec.structs.replace(model.card, licence="<img src=x>")
    save_model(Model(model.network, card), tmp_path / "odd.safetensors")
    drop(window, tmp_path / "odd.safetensors")
    until(lambda: "<img src=x>" in all_text(window))
    marked_up = [label for label in window.findChildren(QLabel) if "<" in label.text()]
    assert {label.textFormat() for label in marked_up} == {Qt.TextFormat.PlainText}


def test_real_footage_gets_boxes_on_its_cars(window, session, until, real_data):
    session.open(str(real_data / "videos" / "fast-yaw-540p.mp4"))
    until(lambda: window.live.panel.totals[0].text().isdigit())
    assert int(window.live.panel.figures["car"][0].text()) >= 10


def test_an_onnx_model_runs_live_and_says_it_cannot_be_retrained(window, session, until, tmp_path):
    session.open_simulation()
    drop(window, write_onnx(tmp_path / "harbour.onnx", one_box("v8") * 1.6, size=(960, 544)))
    until(
        lambda: (
            "harbour on CPU (ONNX" in window.model_line.text()
            and len(window.live.grid.chosen.boxes)
        )
    )
    assert "It cannot be retrained." in all_text(window.models.card)
