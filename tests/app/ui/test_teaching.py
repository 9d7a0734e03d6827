import numpy as np
import pytest
from PySide6.QtCore import Qt

from app.flight.review.review import Review
from app.home.model_import import add_model
from app.home.model_library import find_model, installed_models
from app.operations.sites import add_flights, create_site
from app.retraining.runs import Run
from app.system.threads.progress import Progress
from app.ui.flights.labelling.find_more_dialog import FindMoreDialog
from app.ui.models import upkeep_menu
from app.ui.train import run_view
from detector.images import write_jpeg
from tests.support.flights import make_flight
from tests.support.hands import Hands, choose_from_menu
from tests.support.props import ground_with
from tests.support.window import press


def survey_of(folder, *counts):
    paths = [folder.with_name(f"{folder.name}-{n}.jpg") for n in range(len(counts))]
    for seed, (path, count) in enumerate(zip(paths, counts, strict=True), len(counts)):
        write_jpeg(path, ground_with(crates=count, discs=2, seed=seed)[0])
    return make_flight(folder, paths)


def test_a_click_boxes_an_object_whose_lookalikes_become_a_new_class(
    window, until, qtbot, monkeypatch, tmp_path
):
    hands, flights = (
        Hands(qtbot, monkeypatch),
        [survey_of(tmp_path / "a", 2, 1), survey_of(tmp_path / "b", 1)],
    )
    add_flights(create_site("Yard").id, flights, Progress())
    window.activateWindow()
    window.open_flights([flights[0]])
    until(
        lambda: window.isActiveWindow() and window.flights.page and window.flights.page.flight.shot
    )
    press(window, "Correct boxes")
    editor, box = window.flights.editor, ground_with(crates=2, seed=2)[1][0]
    hands.will_type("crate")
    hands.keys("A")
    hands.click(editor.video, (500, 120))
    assert not editor.editing.shown and "Nothing stands out" in window.banner.messages[0]
    hands.click(editor.video, np.reshape(box, (2, 2)).mean(axis=0))
    assert editor.editing.example.xyxy == pytest.approx(box, abs=4)

    hands.keys("M")
    dialog = window.findChild(FindMoreDialog)
    until(lambda: len(dialog.offers) == 2 and dialog.isActiveWindow())
    hands.keys(Qt.Key.Key_Space)
    press(dialog, "Search the whole site")
    until(lambda: len(dialog.offers) == 3)
    dialog.accepted_places |= {1, 2}
    dialog.go_ahead.click()
    until(lambda: "Labelled 3 more as crate." in window.banner.messages)
    for folder, count in zip(flights, (3, 1), strict=True):
        with Review(folder) as review:
            assert review.totals() == {"crate": count}

    press(window, "Go to Train")
    plan = window.train.plan
    until(lambda: "the new class crate" in plan.text.text() and "," in plan.efforts["quick"].text())
    assert plan.effort == "first"


def test_models_and_runs_are_renamed_and_removed(
    window, session, until, qtbot, monkeypatch, tiny_file
):
    hands, models, train = Hands(qtbot, monkeypatch), window.models, window.train
    for module in (upkeep_menu, run_view):
        monkeypatch.setattr(module, "confirm", lambda *_: True)
    session.use_model(add_model(tiny_file, name="yard"))
    window.tabs.setCurrentWidget(models)
    until(lambda: models.title.text() == "yard")
    hands.will_type("depot")
    choose_from_menu(models, "Change", "Rename…")
    until(lambda: "depot" in window.model_line.text() and models.title.text() == "depot")
    choose_from_menu(models, "Change", "Remove…")
    until(lambda: "starter" in window.model_line.text() and not models.change.isEnabled())
    assert "depot" not in installed_models() and find_model().stem == "starter"

    Run.create(sources=(), state="refused")
    window.tabs.setCurrentWidget(train)
    choose_from_menu(train, "More", "Rename")
    assert "depot" in train.runs.item(0).text()
    choose_from_menu(train, "More", "Remove")
    assert not train.runs.count()
