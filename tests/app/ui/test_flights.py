import shutil
import threading
import time

import msgspec
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

from app.flight.library import Summary
from app.flight.review.review import Review
from app.flight.store.edits import EditLog, Merge, Verdict
from app.operations import model_choice
from app.retraining.runs import Run
from app.ui.flights import flight_menu
from app.ui.flights.details_dialog import DetailsDialog
from tests.support.flights import make_flight, true_detections
from tests.support.hands import LEFT, Hands
from tests.support.window import all_text, drop, press


@pytest.fixture
def page(window, flight, until):
    window.activateWindow()
    drop(window, flight)
    until(lambda: window.isActiveWindow() and window.flights.page)
    until(lambda: window.flights.page.flight.frame)
    return window.flights.page


@pytest.fixture
def hands(qtbot, monkeypatch):
    return Hands(qtbot, monkeypatch)


def totals(page):
    return {
        name: int(n)
        for name, figures in page.panel.figures.items()
        if (n := figures[2].text()).isdigit() and int(n)
    }


def test_import_cancel_continue_and_list(
    window, until, junction_video, junction_frames, monkeypatch
):
    go_on = threading.Event()

    def slow(found, number):
        assert number < 20 or go_on.wait(60)
        return found

    until(lambda: window.controller.model)
    detection_source = true_detections(
        junction_frames, window.controller.model.method.fingerprint, slow
    )
    monkeypatch.setattr(model_choice, "model_detections", lambda *_: detection_source)
    window.tabs.setCurrentWidget(window.flights)
    assert "No flights yet" in all_text(window)
    drop(window, junction_video.parent)
    until(lambda: "Examining DJI_20260601121457_0001_D, 30%" in all_text(window))
    until(lambda: window.flights.page)
    press(window, "Cancel")
    go_on.set()
    page = window.flights.page
    until(
        lambda: (
            page.examining.examine.isVisible()
            and page.examining.examine.text() == "Continue examining"
        )
    )
    page.flight.seek(4)
    until(lambda: "NOT EXAMINED" in page.video.badges)
    assert not page.panel.totals[0].text().isdigit()
    page.examining.examine.click()
    until(lambda: totals(page) == {"person": 1, "car": 4, "bus": 1} and len(page.video.boxes))

    press(window, "All flights")
    drop(window, junction_video)  # known already, so it opens
    until(
        lambda: window.flights.page and window.controller.library.summaries[0].examined_share == 1
    )
    (summary,) = window.controller.library.summaries
    assert summary.totals["car"] == 4 and summary.facts.thumbnail


def test_review_by_keyboard(page, until, hands, junction_frames):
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
    hands.keys(".", ",", ",")
    until(lambda: round(flight.time_s * 10, 3) == number - 1)
    assert sorted(page.video.boxes.xyxy.tolist()) == sorted(
        junction_frames[number - 1].truth.xyxy.tolist()
    )

    hands.keys("c", "x", "3", "m", Qt.Key.Key_Right, "m")  # the bus, the person, then cars
    until(lambda: not flight.is_behind)
    assert totals(page) == {"car": 2, "truck": 1, "bus": 1}
    hands.keys("z", "z", modifier=Qt.KeyboardModifier.ControlModifier)
    until(lambda: not flight.is_behind)
    assert totals(page) == {"car": 4, "bus": 1}
    page.panel.slider.setValue(95)
    assert totals(page) == {"bus": 1}
    page.gallery.which.setCurrentText("Dismissed")
    assert [flight.review.sightings.class_name(row) for row in page.gallery.rows] == ["person"]
    press(page, "All flights")
    assert Summary.of(flight.folder).totals == {"bus": 1}


def type_ahead(page, hands):
    """Returns the edits that these keys make when they are pressed slowly."""
    page.gallery.order.setCurrentText("Least sure first")
    page.gallery.grid.setFocus()
    page.gallery.grid.choose(0)
    bus, person, *cars = map(page.flight.review.sightings.anchor, page.gallery.rows.tolist())
    hands.keys("c", "3")
    hands.keys("z", modifier=Qt.KeyboardModifier.ControlModifier)
    hands.keys("c", "m", Qt.Key.Key_Right, "m", "x", "c", "c")
    return [
        Verdict(bus, "confirmed"),
        Verdict(person, "confirmed"),
        Merge(cars[0], cars[1]),
        Verdict(cars[0], "dismissed"),
        Verdict(cars[2], "confirmed"),
        Verdict(cars[3], "confirmed"),
    ]


@pytest.mark.parametrize("leaves_at_once", [False, True])
def test_keys_that_follow_an_undo_wait_their_turn(page, until, hands, leaves_at_once):
    folder, expected = page.flight.folder, type_ahead(page, hands)
    assert page.flight.is_behind
    if leaves_at_once:
        press(page, "All flights")
    else:
        until(lambda: not page.flight.is_behind)
        assert totals(page) == {"bus": 1, "person": 1, "car": 2}
    with Review(folder) as review:
        assert list(EditLog(review.flight.database).read().values()) == expected


def test_a_reload_under_way_does_not_take_a_verdict_off_the_screen(page, until, window):
    until(lambda: not page.flight.is_reloading)
    page.flight.select(0)
    window.controller.flight_changed.emit(page.flight.folder)
    while window.controller.jobs.reviewing.pending:  # it ends, but the window has yet to hear
        time.sleep(0.001)
    page.gallery.decide("dismissed")
    until(lambda: not page.flight.is_reloading)
    assert page.flight.review.sightings.decision(0).standing == "dismissed"


def test_a_box_can_be_clicked_and_a_bookmark_kept(page, until, hands, qtbot, junction_frames):
    qtbot.mouseClick(page.timeline, LEFT, pos=QPoint(int(page.timeline.x_of(3.05)), 30))
    until(lambda: page.flight.shot.time_s == 3)
    person = junction_frames[30].truth.xyxy[-1].reshape(2, 2).mean(axis=0)
    hands.click(page.video, person)
    assert (
        page.flight.review.sightings.class_name(page.gallery.rows[page.gallery.grid.current])
        == "person"
    )
    hands.will_type("<b>smoke</b>")
    hands.keys("b", "i")
    assert (
        page.bookmarks.list.item(0).text() == "0:03   <b>smoke</b>" and page.timeline.marked[0] == 3
    )
    press(page, "Clear range")
    assert page.timeline.marked is None


def test_a_moved_video_is_found_again(
    window, until, junction_video, junction_frames, tmp_path, monkeypatch
):
    video = shutil.copy(junction_video, tmp_path / "a.mp4")
    folder = make_flight(tmp_path / "f", [video], true_detections(junction_frames))
    moved = video.rename(tmp_path / "b.mp4")
    drop(window, folder)
    until(lambda: window.flights.page)
    page = window.flights.page
    until(lambda: page.video.alarm == "The video cannot be found" and len(page.gallery.rows) == 6)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(moved), ""))
    press(window, "Find the video…")
    until(lambda: len(page.video.boxes) and not page.relink.isVisible() and not page.video.alarm)


def test_a_video_that_is_pulled_while_open_can_be_found(window, until, junction_video, tmp_path):
    video = shutil.copy(junction_video, tmp_path / "a.mp4")
    drop(window, make_flight(tmp_path / "f", [video]))
    until(lambda: window.flights.page)
    page = window.flights.page
    until(lambda: page.flight.shot and not window.controller.jobs.pending)
    video.write_bytes(b"")
    page.flight.seek(5)
    until(page.relink.isVisible)
    assert page.video.alarm == "The video cannot be found" and not len(page.video.boxes)


def test_a_flight_from_elsewhere_is_only_taken_off_the_list(page, window, until, monkeypatch):
    folder = page.flight.folder
    press(window, "All flights")
    until(lambda: window.controller.library.summaries)
    window.flights.library.grid.choose(0)
    monkeypatch.setattr(flight_menu, "confirm", lambda *_: True)
    press(window, "Remove…")
    until(lambda: not window.controller.library.summaries)
    Review(folder).close()


def test_a_guessed_clock_can_be_confirmed_as_it_stands(window, flight):
    with Review(flight) as review:
        facts = msgspec.structs.replace(review.flight.facts, clock_guessed=True)
    dialog = DetailsDialog(window, facts)
    assert "clock_guessed" not in dialog.changes()
    dialog.clock.is_right.click()
    assert dialog.changes()["clock_guessed"] is False


def test_a_flight_that_a_run_is_learning_from_cannot_be_removed(window, flight, until):
    with Run.create(sources=(str(flight),)).working():
        window.train.trainer.controller.library.remove(flight)
    until(lambda: "is being worked on" in all_text(window))


def test_pressing_retrain_twice_starts_one_run(window, flight, until, monkeypatch):
    trainer, started = window.train.trainer, []
    monkeypatch.setattr(trainer, "resume", started.append)
    trainer.retrain([flight], "quick")
    trainer.retrain([flight], "quick")
    until(lambda: started and not trainer.controller.jobs.pending)
    assert len(Run.all()) == 1
