import shutil
import threading
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QFileDialog, QMenu

from app.flight.ingest.library_import import import_footage
from app.flight.library import new_folder
from app.flight.store.flight import Details, Flight
from app.home.settings import change_settings
from app.operations.sites import create_site
from app.system.threads.progress import Progress
from app.ui.flights import flight_menu
from tests.support.window import all_text, drop


@pytest.fixture
def library(workspace, flight, until):
    for days, name in enumerate(["Day 10", "Forêt", "Day 2"]):
        shutil.copytree(flight, folder := new_folder(name), dirs_exist_ok=True)
        with Flight(folder) as copy:
            started, details = copy.facts.started + timedelta(days), Details(f"case {days}77")
            copy.change(id=str(uuid.uuid4()), name=name, started=started, details=details)
    workspace.controller.library.refresh()
    until(lambda: len(names(workspace.library)) == 3)
    return workspace.library


def items(page):
    return [page._grid_item(place) for place in range(page.grid.model().rowCount())]


def names(page):
    return [item.lines[0] for item in items(page)]


def choose_from_menu(page, *texts):
    page.grid.customContextMenuRequested.emit(QPoint(20, 20))
    (top,) = [each for each in page.findChildren(QMenu) if each.isVisible()]
    menu = top
    for text in texts:
        (action,) = [each for each in menu.actions() if each.text().startswith(text)]
        menu = action.menu()
    top.close()
    action.trigger()


def test_flights_are_found_sorted_and_grouped_by_site(library, workspace, until):
    assert names(library) == ["Day 2", "Forêt", "Day 10"]
    assert items(library)[0].lines[2] == "1 person, 4 cars, 1 bus"
    library.filter.order.setCurrentText("By name")
    assert names(library) == ["Day 2", "Day 10", "Forêt"]
    wanted = {"FORET": ["Forêt"], "day 06-01": ["Day 10"], "277 cars": ["Day 2"], "boat": []}
    for typed, found in wanted.items():
        library.filter.typed.setText(typed)
        assert names(library) == found and library.no_match.isHidden() == bool(found)
    library.filter.show_all()
    create_site("Yard")
    workspace.controller.sites.refresh()
    until(lambda: library.filter.site.count() == 3)
    choose_from_menu(library, "Site", "Add to Yard")
    until(lambda: library.filter.site.itemText(1) == "Yard (1)")
    for index, found in {1: ["Day 2"], 2: ["Day 10", "Forêt"]}.items():
        library.filter.site.setCurrentIndex(index)
        assert names(library) == found


def test_a_flight_is_renamed_packed_and_taken_in_again(
    library, workspace, until, tmp_path, monkeypatch
):
    monkeypatch.setattr(flight_menu, "ask_text", lambda *_: "North gate")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(out), ""))
    out = tmp_path / "north.zip"
    library.filter.typed.setText("06-02")
    choose_from_menu(library, "Rename")
    until(lambda: names(library) == ["North gate"])
    choose_from_menu(library, "Pack", "Without")
    until(out.exists)
    workspace.controller.library.add([out])
    until(lambda: workspace.page and workspace.page.flight.frame)
    assert workspace.page.flight.review.flight.facts.name == "North gate (copy)"
    until(lambda: len(names(library)) == 4)


def test_only_the_flight_that_is_being_examined_says_so(library, workspace, until):
    controller, go_on = workspace.controller, threading.Event()
    for each in controller.library.summaries[:2]:
        controller.queue_examination(each.folder, lambda progress: go_on.wait(60))
    badges = [item.badge for item in items(library)]
    go_on.set()
    assert badges == ["Examining…", "Waiting its turn", ""]


def test_the_status_line_names_the_open_flights_model(window, flight, until):
    drop(window, flight)
    until(lambda: "This flight was examined with truth" in all_text(window))
    window.tabs.setCurrentWidget(window.live)
    until(lambda: "examined with" not in window.model_line.text())
    change_settings(renamed_models={"truth": "Depot"})
    window.tabs.setCurrentWidget(window.flights)
    until(lambda: window.model_line.text().endswith("examined with Depot"))


def test_a_flight_that_keeps_a_copy_outlives_its_card(workspace, clip, tmp_path, until, capsys):
    card = Path(shutil.copy(clip, tmp_path / "DJI_0001.MP4"))
    (folder,) = import_footage([card], print, Progress()).new
    workspace.controller.library.refresh()
    until(lambda: names(workspace.library))
    choose_from_menu(workspace.library, "Keep a copy of the video")
    until(lambda: "now has its own copy" in capsys.readouterr().out)
    card.write_bytes(b"the next day's")
    with Flight(folder) as flight:
        assert flight.segments[0].locate(folder).read_bytes() == clip.read_bytes()


def test_importing_from_another_drive_says_that_the_footage_stays_there(
    workspace, clip, until, monkeypatch, capsys
):
    monkeypatch.setattr("app.ui.controllers.library.is_on_another_drive", lambda folder: True)
    monkeypatch.setattr("app.ui.controllers.library.is_unexamined", lambda folder: False)
    workspace.controller.library.add([clip])
    until(lambda: "stays on its card" in capsys.readouterr().out)
