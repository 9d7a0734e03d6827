"""Splitting, checking possible doubles and looking harder, by keyboard."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt

from app.analysis.planning import Sampling
from app.flight.store.flight import Flight
from app.operations import model_choice
from app.operations.looking_harder import every_frame_spans
from app.tracking.tracks import LINK
from tests.support.flights import examine_with, make_flight, true_detections
from tests.support.hands import KEYS, Hands
from tests.support.walkers import detections_for, write_walkers_video
from tests.support.window import all_text, drop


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
    assert total(page) == "3 (2 to 3)"
    page.panel.ranges["person"].click()
    hands.keys(Qt.Key.Key_Right)
    until(lambda: page.flight.shot.time_s >= 5 and page.video.chosen)
    hands.keys("m")
    until(lambda: total(page) == "2")
    hands.keys("z", modifier=KEYS.ControlModifier)
    hands.keys("s")
    until(lambda: not page.flight.is_behind)
    assert total(page) == "3" and not page.doubles.grid.isVisible()

    hands.keys("d")
    page.gallery.grid.choose(1)  # the one on the right, who is there throughout
    page.flight.seek(3)
    until(lambda: page.flight.shot.time_s == 3)
    hands.keys("s", "c")
    until(lambda: not page.flight.is_behind)
    review = page.flight.review
    assert total(page) == "4" and review.sightings.decision(review.sightings.row_of(4)).rank == 2
    assert review.crop(review.sightings.row_of(4)) not in (b"", review.crop(1))


def test_looking_harder_keeps_the_place_and_the_verdicts(
    opened, window, until, hands, junction_video, junction_frames, tmp_path, monkeypatch
):
    go_on, searched = threading.Event(), []

    def held_up(found, number):
        searched.append(number)
        assert go_on.wait(60)
        return found

    until(lambda: window.controller.model)
    name = window.controller.model.method.fingerprint
    folder = make_flight(tmp_path / "f", [junction_video])
    examine_with(folder, true_detections(junction_frames, name), planner=Sampling(every=2))
    source = true_detections(junction_frames, name, held_up)
    monkeypatch.setattr(model_choice, "model_detections", lambda *_: source)
    page = opened(folder)
    flight, first_pass = page.flight, page.flight.review.examination.id
    page.timeline.marked = (1, 2)
    hands.keys("h")
    until(lambda: searched)
    page.gallery.grid.setFocus()
    page.gallery.grid.choose(0)
    hands.keys("x", "c")
    until(lambda: flight.at_chosen and not flight.is_behind)
    chosen, time_s = flight.review.sightings.anchor(flight.row), flight.time_s
    go_on.set()
    until(lambda: flight.review.examination.id != first_pass)

    assert sorted(searched) == [12, 14, 16, 18, 20]
    assert every_frame_spans(flight.review) == [(1, 2)]
    assert flight.row == flight.review.row_at(chosen) >= 0 and flight.time_s == time_s
    standings = [each.standing for each in flight.review.sightings.decisions.values()]
    assert sorted(standings) == ["confirmed", "dismissed"] and total(page) == "5"
    until(page.harder.isVisible)
    hands.keys("h")
    until(lambda: "Every frame of this range has been examined." in all_text(window))
