"""A yard inspector's day: count by zone, teach a class, retrain, compare, and go back."""

import csv
from collections import Counter

import numpy as np
import pytest
from PySide6.QtCore import Qt

from app.home.model_library import find_model, installed_models
from app.retraining.runs import Budget, Run
from tests.support.flights import CAR_PARK, RATE, make_flight, true_detections, write_timed_video
from tests.support.hands import Hands, choose_from_menu, counts_on_show, nothing_unexpected
from tests.support.window import all_text, drop, press


@pytest.fixture(autouse=True)
def _no_mishap(home):
    with nothing_unexpected(home):
        yield


def forklift_at(time_s):
    left = 330 + round(10 * time_s)
    return (left, 225), (left + 28, 253)


@pytest.fixture
def flight(tmp_path, junction_frames):
    """A square of hazard stripes stands in for a forklift."""
    pictures = [frame.pixels.copy() for frame in junction_frames]
    stripes = (np.indices((28, 28)).sum(axis=0) // 6 % 2)[..., None] * (255, 200, 0)
    for number, pixels in enumerate(pictures):
        (left, top), (right, bottom) = forklift_at(number / RATE)
        pixels[top:bottom, left:right] = stripes
    video = write_timed_video(tmp_path / "yard.mp4", pictures, np.arange(len(pictures)) / RATE)
    return make_flight(tmp_path / "yard", [video], true_detections(junction_frames))


def test_the_inspectors_day(window, session, until, qtbot, monkeypatch, tmp_path, flight, tilted):
    hands, train, models = Hands(qtbot, monkeypatch), window.train, window.models
    session.use_model(find_model("starter-fast"))
    window.activateWindow()
    until(window.isActiveWindow)

    def open_flight(folder):
        drop(window, folder)
        until(lambda: window.flights.page and window.flights.page.flight.frame)
        return window.flights.page

    page = open_flight(tilted)
    until(lambda: page.flight.review.positions.geolocation and page.map.isVisible())
    until(lambda: page.map.is_painted)
    assert len(page.map.chart.rows) == int(page.panel.totals[2].text()) > 5

    page = open_flight(flight)
    counts = hands.draw(window.flights, "Bay A", CAR_PARK.points)
    hands.draw(window.flights, "Bay B", ((20, 200), (90, 200), (90, 260)))
    until(lambda: counts_on_show(counts).get("Bay B") == {})
    assert counts_on_show(counts)["Bay A"] == {"All": 2, "car": 2}
    stock, kind = tmp_path / "stock.csv", "Line and zone counts, for a spreadsheet"
    hands.export(counts, "Export counts…", stock, lambda dialog: dialog.kind.setCurrentText(kind))
    until(stock.exists)
    stocked = Counter()
    for row in csv.DictReader(stock.read_text("utf-8-sig").splitlines()):
        stocked[row["name"]] += int(row["count"])
    assert dict(stocked) == {"Bay A": 2, "Bay B": 0}

    press(counts, "Back to review")
    press(page, "Correct boxes")
    editor = window.flights.editor
    hands.will_type("forklift")
    hands.keys("A")
    for time_s in (3.0, 5.8):
        editor.editing.go_to(time_s)
        until(lambda time_s=time_s: page.flight.shot.time_s == time_s)
        hands.drag(editor.video, *forklift_at(time_s))
    own = [each.label.class_name for each in editor.editing.shown if each.origin == "yours"]
    assert own == ["forklift"]
    press(window, "Go to Train")
    until(lambda: train.sources.findItems("2 corrections", Qt.MatchFlag.MatchContains))
    until(lambda: "starter-fast" in window.model_line.text())
    assert train.sources.ticked == [flight]

    train.trainer.budget = Budget(minutes=0.01, steps=240)
    press(window, "Retrain")
    qtbot.waitUntil(train.view.plots.isVisible, timeout=200_000)
    assert len(train.view.plots.loss.getData()[0])
    assert "left" in train.view.title.text() and not train.retrain.isEnabled()
    assert window.training_line.isVisible() and "Learning" in window.training_line.text.text()
    qtbot.waitUntil(lambda: not train.trainer.child, timeout=400_000)
    (run,) = Run.all()
    assert run.read().state == "undecided", run.read().reason
    assert train.view.questions.isVisible() and find_model().stem == "starter-fast"

    while (index := train.view.questions.current) >= 0:
        hands.keys("y" if run.read().changes[index].class_name == "forklift" else "s")
    hands.keys(Qt.Key.Key_Return)
    until(lambda: "retrained-1" in window.model_line.text() and train.view.roll_back.isVisible())
    press(train, "Examine again")
    until(lambda: run.read().recounts and not train.view.examine.isVisible())
    assert run.read().recounts[str(flight)].after["forklift"] == 1
    until(lambda: "yard" in train.view.text.text().splitlines()[-1])

    session.open(page.flight.shot.segment.path)
    until(lambda: window.live.panel.figures["forklift"][0].text() == "1")
    session.stop(session.run.channels[0])

    # Both models on the frame that was last looked at, while the new one stays in use.
    window.tabs.setCurrentWidget(models)
    assert "bike, forklift" in all_text(models.card)
    models.trial.frames.setCurrentText(page.flight.review.flight.facts.name)
    press(models, "Try")
    until(lambda: models.trial.result.text().startswith("retrained-1 finds"))
    assert "forklift" in models.trial.result.text()
    assert np.array_equal(models.trial.video._pixels, page.flight.shot.pixels)
    hands.will_save_as(copy := tmp_path / "for the gatehouse.safetensors")
    choose_from_menu(models, "Export", "For Skytally")
    until(copy.exists)
    assert copy.read_bytes() == installed_models()["retrained-1"].read_bytes()
    models.names.setCurrentRow(list(installed_models()).index("starter-fast"))
    until(lambda: models.trial.result.text().startswith("starter-fast finds"))
    assert "car" in models.trial.result.text() and "forklift" not in models.trial.result.text()
    assert find_model().stem == "retrained-1"

    press(models, "Roll back to starter-fast")
    until(lambda: "starter-fast" in window.model_line.text())
    until(lambda: find_model().stem == "starter-fast")
    window.tabs.setCurrentWidget(train)
    assert "retrained-1" in installed_models() and train.view.use.isVisible()
