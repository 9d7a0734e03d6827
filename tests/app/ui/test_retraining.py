from functools import partial

import numpy as np
import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from app.live.feeds.sources import receiver_source
from app.retraining.runs import Change, Point, Run
from app.ui.train import run_view
from detector.labels.formats import read_dataset
from tests.support.hands import KEYS, Hands
from tests.support.rtsp import free_port
from tests.support.window import drop, press


@pytest.fixture
def editor(window, flight, until):
    window.activateWindow()
    drop(window, flight)
    until(
        lambda: window.isActiveWindow() and window.flights.page and window.flights.page.flight.frame
    )
    press(window, "Correct boxes")
    return window.flights.editor


def own_boxes(editor):
    return [each.label for each in editor.editing.shown if each.origin == "yours"]


def test_boxes_are_drawn_moved_resized_reclassed_deleted_and_exported(
    window, editor, until, qtbot, monkeypatch, tmp_path
):
    hands = Hands(qtbot, monkeypatch)
    drag, key = partial(hands.drag, editor.video), hands.keys
    suggested = len(editor.editing.shown)
    drag((20, 20), (60, 50))
    drag((40, 35), (50, 45))
    drag((70, 60), (90, 80))
    assert own_boxes(editor)[0].xyxy == pytest.approx((30, 30, 90, 80), abs=1)
    before = own_boxes(editor)[0].xyxy
    key(Qt.Key.Key_Right, modifier=KEYS.ControlModifier)
    key(Qt.Key.Key_Down, modifier=KEYS.ShiftModifier)
    key("3")
    (label,) = own_boxes(editor)
    assert np.subtract(label.xyxy, before) == pytest.approx((8, 0, 8, 1), abs=0.01)
    assert label.class_name == "truck"

    key("N")
    key(Qt.Key.Key_Delete)
    assert len(editor.editing.shown) == suggested
    key("Z", modifier=KEYS.ControlModifier)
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


def test_an_advanced_run_waits_for_a_drone_is_kept_when_stopped_and_stays_listed(
    window, session, dataset, until
):
    train = window.train
    window.tabs.setCurrentWidget(train)
    press(window, "Advanced…")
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


def test_questions_have_the_page_to_themselves(window, tmp_path):
    run = Run.create(sources=(str(tmp_path),))
    run.add_point(Point(1, loss=1))
    window.tabs.setCurrentWidget(window.train)
    view, question = window.train.view, Change(b"", "boat", True, None, asked=True)
    view.show_run(run, run.change(state="undecided", changes=(question,)))
    assert view.questions.isVisible() and not view.plots.isVisible()
    view.show_run(run, run.change(state="refused"))
    assert view.plots.isVisible()
