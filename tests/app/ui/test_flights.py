import csv
import shutil
import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog

from app.flight.library import Summary
from app.flight.review import Review
from app.pipeline import flight_work
from app.ui.flights import export_dialog, library_page
from app.ui.flights.export_dialog import ExportDialog
from tests.support.flights import CAR_PARK, WEST, make_flight, truth_finder
from tests.support.window import all_text, drop, press

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def page(window, flight, until):
    window.activateWindow()
    drop(window, flight)
    until(lambda: window.isActiveWindow() and window.flights.page.flight.frame)
    return window.flights.page


@pytest.fixture
def keys(qtbot):
    def type_keys(*keys, modifier=Qt.KeyboardModifier.NoModifier):
        for key in keys:
            qtbot.keyClick(QApplication.focusWidget(), key, modifier)

    return type_keys


def totals(page):
    return {
        name: int(n)
        for name, figures in page.panel.figures.items()
        if (n := figures[2].text()).isdigit() and int(n)
    }


def on_screen(page, point):
    page.video.grab()
    viewport = page.video.viewport
    return QPoint(*(np.multiply(point, viewport.scale) + viewport.origin).round().astype(int))


def test_import_cancel_continue_and_list(
    window, until, junction_video, junction_frames, monkeypatch
):
    go_on = threading.Event()

    def slow(found, number):
        assert number < 20 or go_on.wait(60)
        return found

    until(lambda: window.desk.model)
    finder = truth_finder(junction_frames, window.desk.model.method.fingerprint, slow)
    monkeypatch.setattr(flight_work, "model_finder", lambda *_: finder)
    window.tabs.setCurrentWidget(window.flights)
    assert "No flights yet" in all_text(window)
    drop(window, junction_video.parent)
    until(lambda: "Examining DJI_20260601121457_0001_D, 30%" in all_text(window))
    press(window, "Cancel")
    go_on.set()
    page = window.flights.page
    until(lambda: page.examine.isVisible() and page.examine.text() == "Continue examining")
    page.flight.seek(4)
    until(lambda: "NOT EXAMINED" in page.video.badges)
    assert not page.panel.totals[0].text().isdigit()
    page.examine.click()
    until(lambda: totals(page) == {"person": 1, "car": 4, "bus": 1} and len(page.video.boxes))

    press(window, "All flights")
    drop(window, junction_video)  # known already, so it opens
    until(lambda: window.flights.page and window.desk.summaries[0].examined_share == 1)
    (summary,) = window.desk.summaries
    assert summary.totals["car"] == 4 and summary.facts.thumbnail


def test_review_by_keyboard(page, until, keys, junction_frames):
    assert (
        page.window().minimumSizeHint().width()
        < 1366
        > 700
        > page.window().minimumSizeHint().height()
    )
    flight, sightings = page.flight, page.flight.review.sightings
    page.gallery.order.setCurrentText("Least sure first")
    page.gallery.grid.setFocus()
    page.gallery.grid.choose(0)
    until(
        lambda: flight.shot.time_s == sightings.records["best_s"][flight.row] and page.video.chosen
    )
    number = round(flight.time_s * 10)
    keys(".", ",", ",")
    until(lambda: round(flight.time_s * 10, 3) == number - 1)
    assert sorted(page.video.boxes.xyxy.tolist()) == sorted(
        junction_frames[number - 1].truth.xyxy.tolist()
    )

    keys("c", "x", "3", "m", Qt.Key.Key_Right, "m")  # the bus, the person, then cars
    assert totals(page) == {"car": 2, "truck": 1, "bus": 1}
    keys("z", "z", modifier=Qt.KeyboardModifier.ControlModifier)
    assert totals(page) == {"car": 4, "bus": 1}
    page.panel.slider.setValue(95)
    assert totals(page) == {"bus": 1}
    page.gallery.which.setCurrentText("Dismissed")
    assert [flight.review.sightings.class_name(row) for row in page.gallery.rows] == ["person"]
    press(page, "All flights")
    assert Summary.of(flight.folder).totals == {"bus": 1}


def test_draw_a_line_and_a_zone_and_export_their_counts(
    page, until, keys, qtbot, monkeypatch, tmp_path
):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: (text, True))
    for key, points in (("l", WEST.points), ("z", CAR_PARK.points + CAR_PARK.points[:1])):
        keys(key)
        for point in points:
            qtbot.mouseClick(page.video, LEFT, pos=on_screen(page, point))
        until(lambda: not page.video.drawing and page.flight.traffic)
    tree = page.markers.tree
    until(
        lambda: (
            [tree.topLevelItem(i).text(1) for i in range(tree.topLevelItemCount())] == ["3", "2"]
        )
    )
    assert [marker.name for marker in page.video.markers] == ["Line 1", "Zone 1"]

    (out := tmp_path / "counts.csv").write_text("old")
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_, **__: (str(out.with_suffix("")), "")
    )
    answers = [True, False]
    monkeypatch.setattr(export_dialog, "confirm", lambda *_: answers.pop())

    def choose(dialog):
        dialog.kind.setCurrentText("Line and zone counts, for a spreadsheet")
        dialog.accept()
        assert dialog.request is None
        dialog.accept()
        return True

    monkeypatch.setattr(ExportDialog, "exec", choose)
    press(page, "Export…")
    until(lambda: page.window().banner.messages == [f"Saved {out}"])
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert sum(int(row["count"]) for row in rows if row["name"] == "Line 1") == 3


def test_a_box_can_be_clicked_and_a_bookmark_kept(
    page, until, keys, qtbot, junction_frames, monkeypatch
):
    qtbot.mouseClick(page.timeline, LEFT, pos=QPoint(int(page.timeline.x_of(3.05)), 30))
    until(lambda: page.flight.shot.time_s == 3)
    person = junction_frames[30].truth.xyxy[-1].reshape(2, 2).mean(axis=0)
    qtbot.mouseClick(page.video, LEFT, pos=on_screen(page, person))
    assert (
        page.flight.review.sightings.class_name(page.gallery.rows[page.gallery.grid.current])
        == "person"
    )
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, text: ("<b>smoke</b>", True))
    keys("b", "i")
    assert (
        page.bookmarks.list.item(0).text() == "0:03   <b>smoke</b>" and page.timeline.marked[0] == 3
    )


def test_a_moved_video_is_found_again(
    window, until, junction_video, junction_frames, tmp_path, monkeypatch
):
    video = shutil.copy(junction_video, tmp_path / "a.mp4")
    folder = make_flight(tmp_path / "f", [video], truth_finder(junction_frames))
    moved = video.rename(tmp_path / "b.mp4")
    drop(window, folder)
    page = window.flights.page
    until(lambda: page.video.alarm == "The video has moved" and len(page.gallery.rows) == 6)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(moved), ""))
    press(window, "Find the video…")
    until(lambda: len(page.video.boxes) and not page.relink.isVisible() and not page.video.alarm)


def test_a_flight_from_elsewhere_is_only_taken_off_the_list(page, window, until, monkeypatch):
    folder = page.flight.folder
    press(window, "All flights")
    until(lambda: window.desk.summaries)
    window.flights.library.grid.choose(0)
    monkeypatch.setattr(library_page, "confirm", lambda *_: True)
    press(window, "Remove…")
    until(lambda: not window.desk.summaries)
    Review(folder).close()
