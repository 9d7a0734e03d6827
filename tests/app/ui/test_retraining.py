import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog

from app.home.model_library import find_model, installed_models
from app.pipeline.retraining.runs import Budget, Run
from app.pipeline.sources import receiver_source
from app.ui.train import run_view
from detector.labels.formats import read_dataset
from tests.support.flights import RATE
from tests.support.rtsp import free_port
from tests.support.window import drop, press

LEFT, KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier


@pytest.fixture
def editor(window, flight, until):
    window.activateWindow()
    drop(window, flight)
    until(
        lambda: window.isActiveWindow() and window.flights.page and window.flights.page.flight.frame
    )
    press(window, "Correct boxes")
    return window.flights.editor


@pytest.fixture
def key(qtbot):
    return lambda key, modifier=KEYS.NoModifier: qtbot.keyClick(
        QApplication.focusWidget(), key, modifier
    )


@pytest.fixture
def drag(qtbot, editor):
    def between(start, end):
        editor.video.grab()
        viewport = editor.video.viewport
        start, end = (
            QPoint(*(np.multiply(point, viewport.scale) + viewport.origin).round().astype(int))
            for point in (start, end)
        )
        qtbot.mousePress(editor.video, LEFT, pos=start)
        qtbot.mouseMove(editor.video, end)
        qtbot.mouseRelease(editor.video, LEFT, pos=end)

    return between


def go_to(editor, until, time_s):
    editor.editing.go_to(time_s)
    until(lambda: editor.editing.flight.shot.time_s == time_s)


def own_boxes(editor):
    return [each.label for each in editor.editing.shown if each.origin == "yours"]


def test_boxes_are_drawn_moved_resized_reclassed_deleted_and_exported(
    window, editor, drag, key, until, monkeypatch, tmp_path
):
    suggested = len(editor.editing.shown)
    drag((20, 20), (60, 50))
    drag((40, 35), (50, 45))
    drag((70, 60), (90, 80))
    assert own_boxes(editor)[0].xyxy == pytest.approx((30, 30, 90, 80), abs=1)
    before = own_boxes(editor)[0].xyxy
    key(Qt.Key.Key_Right, KEYS.ControlModifier)
    key(Qt.Key.Key_Down, KEYS.ShiftModifier)
    key("3")
    (label,) = own_boxes(editor)
    assert np.subtract(label.xyxy, before) == pytest.approx((8, 0, 8, 1), abs=0.01)
    assert label.class_name == "truck"

    key("N")
    key(Qt.Key.Key_Delete)
    assert len(editor.editing.shown) == suggested
    key("Z", KEYS.ControlModifier)
    key("D")
    key("K")
    assert len(own_boxes(editor)) == suggested + 2 and "COMPLETE" in editor.video.badges

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    editor.ask_for_export("YOLO")
    until(lambda: "Saved 1 labelled" in "".join(window.banner.messages))
    assert len(read_dataset(next(tmp_path.glob("*YOLO 1"))).images[0].labels) == suggested + 2
    until(lambda: editor.editing.suggestions)
    key(Qt.Key.Key_PageDown)
    until(lambda: editor.editing.flight.shot.time_s == editor.editing.stops[1].time_s)


def test_the_whole_loop_open_correct_retrain_new_model_live_roll_back(
    window, session, editor, drag, key, until, qtbot, monkeypatch, junction_frames
):
    """The operator calls the bus a tram."""
    session.use_model(find_model("starter-fast"))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("tram", True))
    key("A")
    for time_s in (3.0, 5.8):
        go_to(editor, until, time_s)
        truth = junction_frames[round(time_s * RATE)].truth
        drag(*truth.xyxy[truth.class_ids == 3].reshape(2, 2))
    assert [label.class_name for label in own_boxes(editor)] == ["tram"]
    press(window, "Go to Train")
    train = window.train
    until(lambda: "2 corrections" in train.sources.item(0).text())
    until(lambda: "starter-fast" in window.model_line.text())

    train.trainer.budget = Budget(minutes=0.01, steps=200)
    press(window, "Retrain")
    until(lambda: len(train.view.plots.loss.getData()[0] if train.view.plots.isVisible() else ()))
    assert "left" in train.view.title.text() and not train.retrain.isEnabled()
    qtbot.waitUntil(lambda: not train.trainer.child, timeout=200_000)
    (run,) = Run.all()
    assert run.read().state == "undecided", run.read().reason
    assert train.view.questions.isVisible() and find_model().stem == "starter-fast"

    while (index := train.view.questions.current) >= 0:
        change = run.read().changes[index]
        press(window, "Yes  (Y)" if change.class_name == "tram" else "Cannot tell  (S)")
    press(window, "Decide")
    until(lambda: "retrained-1" in window.model_line.text() and train.view.roll_back.isVisible())

    session.open(editor.editing.flight.shot.segment.path)
    until(lambda: window.live.panel.figures["tram"][0].text() == "1")
    window.tabs.setCurrentWidget(train)
    press(train, "Roll back")
    until(lambda: "starter-fast" in window.model_line.text())
    until(lambda: find_model().stem == "starter-fast")
    assert "retrained-1" in installed_models()


def test_an_advanced_run_waits_for_a_drone_is_kept_when_stopped_and_stays_listed(
    window, session, dataset, until
):
    train = window.train
    window.tabs.setCurrentWidget(train)
    press(window, "Advanced")
    train.advanced.dataset = dataset
    train.advanced.start.setCurrentText("starter-fast")
    press(train.advanced, "Train")
    until(lambda: train.view.keep.isVisible() and train.view.keep.isEnabled())
    (process,) = [p for p in psutil.Process().children() if "--owned" in p.cmdline()]
    assert process.nice() == getattr(psutil, "IDLE_PRIORITY_CLASS", 19)

    session.play(receiver_source("127.0.0.1", free_port(), "a1b2c3d4"))
    window.tabs.setCurrentWidget(train)
    until(lambda: "Waiting while a drone" in train.view.title.text())
    until(lambda: process.cpu_percent(0.3) < 2)
    press(train, "Stop and keep")
    until(train.view.use.isVisible)
    assert train.runs.item(0).text().endswith("trained") and train.view.plots.isVisible()
    press(train, "Use this model")
    until(lambda: "trained-1" in window.model_line.text())


def test_a_cancelled_run_leaves_no_process_and_no_model(window, dataset, until, monkeypatch):
    monkeypatch.setattr(run_view, "confirm", lambda *_: True)
    window.tabs.setCurrentWidget(window.train)
    drop(window, dataset)
    press(window, "Retrain")
    until(lambda: window.train.trainer.child)
    press(window.train, "Cancel")
    until(lambda: "cancelled" in window.train.view.title.text())
    assert not [p for p in psutil.Process().children() if "--owned" in p.cmdline()]
    assert not Run.all()[0].candidate.exists()
