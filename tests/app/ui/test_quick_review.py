"""The grid of crops, look-alikes, every view of a spot, and the controls for photographs."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QAbstractButton, QLabel

from app.flight.store.flight import Flight
from app.registration.homography import centres
from app.ui.flights.judging.lookalike_dialog import LookalikeDialog
from app.ui.flights.judging.views_dialog import ViewsDialog
from app.ui.flights.photographs.sweep import tiles_of
from tests.support.flights import make_flight, rows_of
from tests.support.hands import KEYS, LEFT, Hands
from tests.support.stored_flights import car, store_embeddings, store_examination, store_flight
from tests.support.window import keys_listed_for

RIGHT, SPACE = Qt.Key.Key_Right, Qt.Key.Key_Space
CARS = [car(1 + i, 30 + 45 * (i % 13), 20 + 25 * (i // 13)) for i in range(150)]


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    monkeypatch.setattr("app.live.run.DetectorWorker.load", lambda *_, **__: None)


@pytest.fixture
def hands(qtbot, monkeypatch):
    return Hands(qtbot, monkeypatch)


@pytest.fixture
def opened(window, until):
    def open_flight(folder):
        window.activateWindow()
        window.open_flights([folder])
        until(lambda: window.isActiveWindow() and window.flights.page)
        until(lambda: not window.flights.page.flight.is_reloading)
        return window.flights.page

    return open_flight


@pytest.fixture
def crops(tmp_path, opened, window, hands, until):
    """150 cars, which are surer the higher their track. The first ten are below the threshold."""
    folder = store_flight(tmp_path / "f", 0.4, 5, lambda _: CARS)
    with Flight(folder) as flight:
        tracks = (examination := flight.shown_examination()).tracks().copy()
        tracks["score"] = 0.29 + tracks["id"] / 1000 - 0.0005
        examination.save_links(examination.links(), tracks)
    store_embeddings(folder, {150: 0, 149: 90, 140: 5, 130: 10, 120: 15, 110: 85, 100: -36, 5: 1})
    opened(folder)
    hands.keys("r")
    until(lambda: len(window.flights.crops.grid.on_screen) >= 60)
    return window.flights.crops


def tracks_of(crops):
    sightings = crops.window().flights.page.flight.review.sightings
    return sightings.records["id"][crops.rows].tolist()


def having(crops, standing):
    sightings = crops.window().flights.page.flight.review.sightings
    return np.flatnonzero(sightings.having(standing)[crops.rows]).tolist()


def test_a_screenful_is_judged_with_a_few_keys_and_nothing_moves(crops, hands, qtbot, until):
    grid, listed = crops.grid, crops.rows.tolist()
    assert tracks_of(crops) == list(range(150, 10, -1))
    crops.which.setCurrentText("To review")
    for position in (3, 14):  # the first crop, which was only suggested, is not added to
        at = grid.visualRect(grid.model().index(position, 0)).center()
        qtbot.mouseClick(grid.viewport(), LEFT, KEYS.ControlModifier, at)
    hands.keys("c")
    assert having(crops, "confirmed") == [3, 14] and grid.chosen.tolist() == [4]
    hands.keys(RIGHT, modifier=KEYS.ShiftModifier)
    hands.keys("1")
    assert having(crops, "confirmed") == [3, 4, 5, 14] and grid.verticalOffset() == 0
    hands.keys("a", "x")
    dismissed = having(crops, "dismissed")
    assert len(dismissed) == 56 and crops.rows.tolist() == listed and grid.on_screen[0] == 60

    hands.keys("z", modifier=KEYS.ControlModifier)
    until(lambda: grid.chosen.tolist() == dismissed)
    assert not having(crops, "dismissed") and len(having(crops, "confirmed")) == 4
    hands.keys("a", modifier=KEYS.ControlModifier)
    hands.keys("x")
    until(lambda: len(having(crops, "dismissed")) == 136)
    assert having(crops, "confirmed") == [3, 4, 5, 14]
    hands.keys("d")
    assert tracks_of(crops) == [10, 9, 8, 7, 6, 4, 3, 2, 1, 5]  # 5 looks like the dismissed
    hands.keys("x", "r")
    gallery = crops.window().flights.page.gallery
    assert len(gallery.rows) == 140  # a faint one does not join them by being dismissed
    gallery.which.setCurrentText("Dismissed")
    assert len(gallery.rows) == 137


def test_other_results_never_take_a_verdict_that_was_meant_for_the_old(crops, window, hands, until):
    folder = window.flights.page.flight.folder
    store_examination(folder, lambda _: CARS[:7], fps=5, model="2")
    window.controller.flight_changed.emit(folder)
    until(lambda: len(crops.rows) == 7)
    hands.keys("x")
    assert not having(crops, "dismissed")


def test_lookalikes_are_shown_first_and_are_one_step(crops, hands, qtbot, until):
    hands.keys(RIGHT, "c", Qt.Key.Key_Home)
    hands.keys("x", modifier=KEYS.ShiftModifier)
    dialog = crops.findChild(LookalikeDialog)
    until(lambda: dialog.listed)
    assert [each.track for each in dialog.listed] == [150, 120, 130, 140]
    assert not having(crops, "dismissed")
    at = dialog.grid.visualRect(dialog.grid.model().index(1, 0)).center()
    qtbot.mouseClick(dialog.grid.viewport(), LEFT, pos=at)
    qtbot.keyClick(dialog.grid, Qt.Key.Key_Return)
    assert having(crops, "dismissed") == [0, 10, 20]
    crops.undo()
    until(lambda: not having(crops, "dismissed"))
    assert having(crops, "confirmed") == [1]


def test_choosing_zooms_and_one_key_shows_every_view(opened, flight, hands, qtbot, until):
    page = opened(flight)
    (person,) = rows_of(page.flight.review, "person")
    page.flight.select(person)
    until(lambda: page.video.viewport.zoom > 1)
    middle = centres(page.flight.review.sightings.records["best_xyxy"][person])
    left, top, right, bottom = page.video.viewport.in_view
    assert left < middle[0] < right < 400 and top < middle[1] < bottom
    hands.keys(SPACE)
    until(lambda: page.video.viewport.zoom == 1)

    hands.keys(SPACE, "v")
    dialog = page.findChild(ViewsDialog)
    until(lambda: "12 views of #" in dialog.message.text())
    assert len(set(dialog.pictures)) == 12
    dialog.grid.choose(5)
    time_s = dialog.views[5].time_s
    qtbot.keyClick(dialog.grid, Qt.Key.Key_Return)
    until(lambda: page.flight.shot.time_s == time_s and page.video.viewport.zoom > 1)


@pytest.mark.parametrize("picture", [(4000, 3000), (967, 549), (640, 512), (300, 200)])
def test_tiles_cover_every_pixel_and_each_adjoins_the_last(picture):
    tiles, covered = tiles_of(picture, (966, 549)), np.zeros(picture, bool)
    for left, top, right, bottom in tiles.round().astype(int):
        covered[left:right, top:bottom] = True
    assert covered.all() and (np.abs(np.diff(tiles[:, :2], axis=0)) < (930, 510)).all()


@pytest.fixture
def photographs(tmp_path):
    paths = [tmp_path / f"DJI_000{number}.JPG" for number in (1, 2, 3)]
    for path, colour in zip(paths, ("red", "green", "blue"), strict=True):
        Image.new("RGB", (1500, 800), colour).save(path)
    return make_flight(tmp_path / "f", paths)


def test_photographs_are_stepped_ticked_and_swept(opened, photographs, hands, until):
    page = opened(photographs)
    bar, flight = page.transport, page.flight
    times_s = [each.start_s for each in flight.review.flight.segments]
    until(bar.seen.isChecked)
    assert page.window().width() == 1366 and page.video.width() > 900
    hands.keys(".", RIGHT, ".", ",")  # faster than they can be read
    assert bar.place.text() == "2 of 3" and bar.name.text() == "DJI_0002.JPG"
    until(lambda: flight.shot.segment.name == "DJI_0002.JPG")
    covered = np.zeros((1500, 800), bool)
    for tile in range(1, 5):
        hands.keys(SPACE)
        assert bar.sweeping.text() == f"Tile {tile} of 4" and not page.video.badges
        assert page.video.viewport.scale == pytest.approx(1)
        left, top, right, bottom = page.video.viewport.in_view.round().astype(int)
        covered[left:right, top:bottom] = True
    assert covered.all() and not bar.seen.isChecked()
    hands.keys(SPACE)
    until(lambda: bar.place.text() == "3 of 3" and bar.sweeping.text() == "Tile 1 of 4")
    with Flight(photographs) as stored:
        assert stored.facts.seen_stills == {*times_s[:2]}
        assert stored.facts.swept_stills == {times_s[1]}
    hands.keys(",", "y")
    with Flight(photographs) as stored:
        assert stored.facts.seen_stills == {times_s[0]} and not stored.facts.swept_stills

    until(lambda: flight.shot.segment == flight.segment)
    hands.keys("i", "o")
    assert page.timeline.marked == (times_s[1], flight.segment.end_s)

    keys = {each.key().toString() for each in page.findChildren(QShortcut)}
    assert keys == keys_listed_for("A flight") | keys_listed_for("Photographs")


def test_missing_photographs_are_not_called_a_video(opened, photographs, until):
    for path in photographs.parent.glob("*.JPG"):
        path.unlink()
    page = opened(photographs)
    until(lambda: page.video.alarm == "The photographs cannot be found")
    widgets = [*page.findChildren(QLabel), *page.findChildren(QAbstractButton)]
    shown = [each for each in widgets if each.isVisible()]
    words = " ".join(each.text() + each.toolTip() for each in shown).lower() + page.video.remedy
    assert "find the photographs" in words
    assert not [each for each in ("video", "play", "frame", "0:00") if each in words]
