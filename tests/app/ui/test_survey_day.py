"""A traffic surveyor's day: two batteries over one junction."""

import csv
import re

import av
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices

from app.operations import model_choice
from app.ui.flights.counts.dialogs import NamesDialog
from app.ui.widgets import saving
from tests.support.flights import EAST, RATE, WEST, rows_of, true_detections, write_timed_video
from tests.support.hands import KEYS, Hands, choose_from_menu, counts_on_show, nothing_unexpected
from tests.support.window import all_text, drop, press


@pytest.fixture
def second_battery(tmp_path, junction_frames):
    pictures = [frame.pixels for frame in junction_frames]
    times_s = [number / RATE for number in range(len(pictures))]
    path = tmp_path / "DJI_20260601124000_0002_D.MP4"
    return write_timed_video(path, pictures, times_s, created="2026-06-01T10:40:00Z")


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    """True boxes stand in for it, so that the counts are known."""
    monkeypatch.setattr("app.live.run.DetectorWorker.load", lambda *_, **__: None)


@pytest.fixture(autouse=True)
def _no_mishap(home):
    with nothing_unexpected(home):
        yield


def test_the_surveyors_day(
    window, until, qtbot, monkeypatch, tmp_path, junction_video, second_battery, junction_frames
):
    hands = Hands(qtbot, monkeypatch)
    detection_source = true_detections(junction_frames)
    monkeypatch.setattr(model_choice, "model_detections", lambda *_: detection_source)

    def bring_in(video):
        drop(window, video)
        until(lambda: window.flights.page)
        page = window.flights.page
        until(lambda: not window.controller.is_examining(page.flight.folder) and page.flight.frame)
        until(lambda: page.panel.totals[2].text() == "6")
        return page

    def export(button, name, fill_in=lambda dialog: None):
        out = tmp_path / name
        assert not hands.export(page, button, out, fill_in)
        until(lambda: f"Saved {out}" in all_text(window) and not window.controller.exports.requests)
        return out

    window.activateWindow()
    window.tabs.setCurrentWidget(window.flights)
    until(window.isActiveWindow)
    page = bring_in(junction_video)
    lines = hands.draw(window.flights, "Wset", WEST.points)
    hands.draw(window.flights, "East", EAST.points)
    until(lambda: "East" in counts_on_show(lines))
    lines.figures.table.setCurrentItem(lines.figures.table.topLevelItem(0))
    hands.will_fill_in(NamesDialog, lambda dialog: dialog.name.setText("West"))
    press(lines, "Rename…")
    until(lambda: counts_on_show(lines).get("West") == {"All": 3, "car": 2, "bus": 1})
    counts = counts_on_show(lines)
    assert counts["West rightward"] == counts["West to East"] == {"All": 2, "car": 1, "bus": 1}
    assert lines.figures.table.rows[1].title == "Watched 6 s of 6 s"
    assert counts["West leftward"] == {"All": 1, "car": 1} and "Wset" not in counts

    # The bus is really a truck. It is dismissed by a slip of the finger first.
    press(lines, "Back to review")
    page.gallery.grid.setFocus()
    (bus,) = rows_of(page.flight.review, "bus")
    page.gallery.grid.choose(page.gallery.rows.tolist().index(bus))
    hands.keys("x")
    assert page.panel.totals[2].text() == "5"
    hands.keys("z", modifier=KEYS.ControlModifier)
    hands.keys("3")
    until(lambda: not page.flight.is_behind)
    assert page.gallery.progress.text() == "5 to review"
    press(page, "Lines and zones…")
    until(lambda: counts_on_show(lines)["West"] == {"All": 3, "car": 2, "truck": 1})
    press(lines, "Back to review")

    for time_s, end in ((2, "Range from"), (3.9, "Range to")):
        page.flight.seek(time_s)
        until(lambda time_s=time_s: page.flight.shot.time_s == time_s)
        press(page, end)
    clip = export("Export…", "proof.mp4", lambda dialog: dialog.kind.setCurrentText("Video clip"))
    with av.open(str(clip)) as container:
        assert sum(1 for _ in container.decode(video=0)) == 2 * RATE
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    press(window, "Open it")
    assert [tmp_path / url.toLocalFile() for url in opened] == [clip]

    press(page, "All flights")
    page = bring_in(second_battery)
    until(lambda: len(window.controller.library.summaries) == 2)

    def both(dialog, kind="Line and zone counts, for a spreadsheet"):
        dialog.kind.setCurrentText(kind)
        dialog.others.item(0).setCheckState(Qt.CheckState.Checked)

    assert "no lines or zones" in hands.export(page, "Export…", tmp_path / "early.csv", both)
    press(page, "Lines and zones…")
    page = window.flights.counts
    choose_from_menu(page, "Copy from…", junction_video.stem)
    until(lambda: counts_on_show(page).get("West") == {"All": 3, "car": 2, "bus": 1})

    table = export("Export counts…", "counts.csv", both)
    written = table.read_bytes()
    west = {
        (row["start"][11:16], row["direction"], row["class"]): int(row["count"])
        for row in csv.DictReader(written.decode("utf-8-sig").splitlines())
        if (row["kind"], row["name"]) == ("line", "West") and int(row["count"])
    }
    assert west == {
        ("12:00", "rightward", "car"): 1,
        ("12:15", "rightward", "truck"): 1,
        ("12:15", "leftward", "car"): 1,
        ("12:30", "rightward", "car"): 1,
        ("12:30", "rightward", "bus"): 1,
        ("12:30", "leftward", "car"): 1,
    }

    # A rerun gives the same file, and asks before it replaces one. The suffix is added.
    table.write_text("old")
    monkeypatch.setattr(saving, "confirm", lambda *_: False)
    hands.export(page, "Export counts…", table.with_suffix(""), both)
    assert not window.controller.exports.requests and table.read_text() == "old"
    monkeypatch.setattr(saving, "confirm", lambda *_: True)
    hands.export(page, "Export counts…", table.with_suffix(""), both)
    until(lambda: table.read_bytes() == written)

    report = export(
        "Export counts…", "day.html", lambda dialog: both(dialog, "Report as a web page")
    )
    words = " ".join(re.sub(r"<[^>]*>", " ", report.read_text("utf-8")).split())
    assert "Line or zone Direction bus car truck All" in words
    assert "West leftward 0 2 0 2 rightward 1 2 1 4 to East 1 2 1 4" in words
    assert "2026-06-01 12:30 watched 6 s of 15:00 leftward 0 1 0 1 rightward 1 1 0 2" in words
    assert not window.banner.messages
