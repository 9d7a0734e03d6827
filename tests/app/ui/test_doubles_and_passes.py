"""Splitting, checking possible doubles and looking harder, by keyboard."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt

from app.analysis.planning import FIRST_PASS, Sampling
from app.flight.store.flight import Flight
from app.operations import model_choice
from app.operations.looking_harder import every_frame_spans
from app.tracking.tracks import LINK
from tests.support.flights import examine_with, make_flight, true_detections
from tests.support.hands import KEYS, Hands
from tests.support.walkers import detections_for, write_walkers_video
from tests.support.window import all_text, drop, press


@pytest.fixture
def hands(qtbot, monkeypatch):
    return Hands(qtbot, monkeypatch)


@pytest.fixture
def opened(window, until):
    def page_of(folder):
        window.activateWindow()
        drop(window, folder)
        until(lambda: window.isActiveWindow() and window.flights.page)
        until(lambda: window.flights.page.flight.frame)
        return window.flights.page

    return page_of


def decisions(flight):
    return flight.review.sightings.decisions


def total(page):
    link = page.panel.ranges[None]
    return page.panel.totals[2].text() + f" {link.text()}" * link.isVisible()


def test_a_double_is_answered_with_one_key_and_a_track_cut_with_another(
    opened, until, hands, tmp_path
):
    folder = make_flight(tmp_path / "f", [write_walkers_video(tmp_path)], detections_for("broken"))
    with Flight(folder) as flight:
        tracks = flight.shown_examination().tracks()
        left = tracks["id"][tracks["best_xyxy"][:, 0] < 50]
        flight.shown_examination().save_links(np.array([(*left, 0.4)], LINK), tracks)
    page = opened(folder)
    until(lambda: total(page) == "3 (2 to 3)")
    page.panel.ranges["person"].click()
    hands.keys(Qt.Key.Key_Right)
    until(lambda: page.flight.shot.time_s >= 5 and page.video.chosen)
    hands.keys("m")
    until(lambda: total(page) == "2")
    hands.keys("z", modifier=KEYS.ControlModifier)
    hands.keys("s")
    until(lambda: not page.flight.is_behind and total(page) == "3")
    assert not page.doubles.grid.isVisible()

    hands.keys("d")
    page.gallery.order.setCurrentText("By time")
    page.gallery.grid.choose(1)  # the one on the right, who is there throughout
    page.flight.seek(3)
    until(lambda: page.flight.shot.time_s == 3)
    hands.keys("s", "c")
    until(lambda: not page.flight.is_behind)
    review = page.flight.review
    assert total(page) == "4" and review.sightings.decision(review.sightings.row_of(4)).rank == 2
    assert review.crop(review.sightings.row_of(4)) not in (b"", review.crop(1))


@pytest.fixture
def examined_in_part(opened, window, until, junction_video, junction_frames, tmp_path, monkeypatch):
    """Opens the junction after one pass. Any further pass gives its boxes to `on_search`."""

    def page_after(planner, on_search):
        until(lambda: window.controller.model)
        name = window.controller.model.method.fingerprint
        folder = make_flight(tmp_path / "f", [junction_video])
        examine_with(folder, true_detections(junction_frames, name), planner=planner)
        source = true_detections(junction_frames, name, on_search)
        monkeypatch.setattr(model_choice, "model_detections", lambda *_: source)
        return opened(folder)

    return page_after


def test_a_first_pass_is_reviewed_while_it_is_refined(examined_in_part, window, until, hands):
    go_on = threading.Event()
    page = examined_in_part(FIRST_PASS, lambda found, _: go_on.wait(60) and found)
    flight = page.flight
    press(page, "Continue examining")
    assert "PROVISIONAL" in all_text(page) and "FIRST PASS" in page.video.badges[0]
    page.gallery.grid.setFocus()
    page.gallery.grid.choose(0)
    hands.keys("x", "c")
    until(lambda: flight.at_chosen and not flight.is_behind)
    chosen, time_s = flight.review.sightings.anchor(flight.row), flight.time_s
    judged = {flight.review.sightings.anchor(row): e for row, e in decisions(flight).items()}
    go_on.set()
    until(lambda: "PROVISIONAL" not in all_text(page))

    assert flight.row == flight.review.row_at(chosen) >= 0 and flight.time_s == time_s
    assert len(judged) == 2 and total(page) == "5"
    page.video.fit()
    assert not page.video.badges
    assert decisions(flight) == {flight.review.row_at(at): e for at, e in judged.items()}


def test_looking_harder_searches_only_the_rest_of_the_range(
    examined_in_part, window, until, hands, monkeypatch
):
    searched = []
    monkeypatch.setattr("app.operations.examining._usual_planner", lambda *_: Sampling(every=2))
    page = examined_in_part(Sampling(every=2), lambda found, n: searched.append(n) or found)
    page.timeline.marked = (1, 2)
    hands.keys("h")
    until(lambda: every_frame_spans(page.flight.review) and page.examining.harder.isVisible())
    assert sorted(searched) == [12, 14, 16, 18, 20]
    assert every_frame_spans(page.flight.review) == [(1, 2)]
    hands.keys("h")
    until(lambda: "Every frame of this range has been examined." in all_text(window))
