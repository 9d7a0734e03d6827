"""The Lines and zones page: moving lines, opening numbers, correcting them, and the audit."""

import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt

from app.counting.lines_and_zones import LineOrZone
from app.counting.sparseness import TOO_SPARSE
from app.flight.counts import coverage
from app.flight.review.review import Review
from app.flight.traffic.audit import FlightAudit, Stretch
from app.operations.counting import save_lines_and_zones
from app.operations.joint_studies import join_study
from app.system.threads.progress import Progress
from app.ui.flights.counts.audit_panel import AuditPanel
from app.ui.flights.counts.dialogs import DistanceDialog, MissedCrossingDialog, NamesDialog
from app.ui.widgets.count_panel import NOT_KNOWN
from app.ui.widgets.shape_editor import Handle
from detector.errors import UserError
from tests.support.flights import (
    CAR_PARK,
    WEST,
    make_flight,
    rows_of,
    true_detections,
    write_timed_video,
)
from tests.support.hands import KEYS, LEFT, Hands, choose_from_menu, counts_on_show
from tests.support.stored_junctions import ARMS, BOTTOM, RIGHT, TOP, drive, store_junction, study_of
from tests.support.window import all_text, press


@pytest.fixture
def hands(qtbot, monkeypatch):
    return Hands(qtbot, monkeypatch)


@pytest.fixture
def counts_page(workspace, until):
    def opened(folder, *shapes):
        with Review(folder) as review:
            save_lines_and_zones(review, [(0, each) for each in shapes])
        workspace.activateWindow()
        workspace.controller.library.add([folder])
        until(lambda: workspace.page and workspace.isActiveWindow())
        until(lambda: workspace.page.flight.frame or workspace.page.flight.missing)
        press(workspace.page, "Lines and zones…")
        settle(workspace.counts)
        return workspace.counts

    def settle(page):
        members = [page.state.flight_of(e.flight) for e in getattr(page.state.study, "flights", ())]
        until(lambda: not (page.state.is_behind or any(each.is_reloading for each in members)))
        until(lambda: not page.state.is_behind)

    opened.settle = settle
    return opened


def click_figure(qtbot, page, row_title, heading):
    table = page.figures.table
    row = [each.title for each in table.rows].index(row_title)
    column = [table.headerItem().text(i) for i in range(table.columnCount())].index(heading)
    place = table.visualRect(table.model().index(row, column)).center()
    qtbot.mouseClick(table.viewport(), LEFT, pos=place)


def texts(page):
    return {row.title: [each.text for each in row.figures] for row in page.figures.table.rows}


def test_a_line_is_dragged_and_nudged_and_keeps_its_names(counts_page, flight, hands, until):
    page = counts_page(flight, WEST)
    video, flight = page.pane.video, page.pane.flight
    assert video.captions == {"west": ("rightward 0", "leftward 0")}
    hands.drag(video, (210, 170), (210, 120))  # so that it reaches only the far lane
    until(lambda: counts_on_show(page)["west"] == {"All": 1, "car": 1})
    hands.keys("z", modifier=KEYS.ControlModifier)
    until(lambda: counts_on_show(page)["west"] == {"All": 3, "car": 2, "bus": 1})

    hands.drag(video, (210, 125), (240, 125))
    hands.keys("e", Qt.Key.Key_Up, Qt.Key.Key_Up, "e")
    (moved,) = flight.review.lines_and_zones.values()
    raised_px = 16 / video.viewport.scale
    assert np.allclose(moved.points, [(240, 80 - raised_px), (240, 170)], atol=1)

    def name(dialog):
        dialog.directions[0].setText("to town")
        dialog.directions[1].setText("to town")
        dialog.accept()
        assert "two different names" in dialog.problem.text()
        dialog.directions[1].setText("from town")

    hands.will_fill_in(NamesDialog, name)
    hands.keys(Qt.Key.Key_F2)
    flight.seek(5.9)
    until(lambda: video.captions == {"west": ("to town 2", "from town 1")})


def test_arms_are_drawn_one_after_another_over_the_paths(counts_page, flight, hands, until):
    page = counts_page(flight)
    until(lambda: page.figures.offer.title.text() == "No approaches found")  # three are too few
    pane = page.pane
    hands.keys("y")
    for x in (200, 290):
        until(lambda: pane.video.drawing)
        hands.drag(pane.video, (x, 70), (x, 190))
    until(lambda: len(pane.video.captions.get("Arm 2", ())) == 2)
    hands.keys(Qt.Key.Key_Escape)
    assert pane.shows_paths and not pane.video.drawing
    assert pane.video.captions["Arm 1"] == ("rightward 2", "leftward 1")
    assert counts_on_show(page)["Arm 1 to Arm 2"] == {"All": 2, "car": 1, "bus": 1}
    drawn_s = {each.time_s for each in pane.flight.review.lines_and_zones.values()}
    assert drawn_s == {pane.site.frame.time_s} != {pane.flight.time_s}


def test_a_zone_gains_and_loses_corners_but_never_crosses_itself(counts_page, flight, hands):
    def corners():
        counts_page.settle(page)
        (zone,) = page.pane.flight.review.lines_and_zones.values()
        return np.round(zone.points).tolist()

    page = counts_page(flight, CAR_PARK)
    first, second, *rest = before = corners()
    hands.drag(page.pane.video, first, (450, 200))
    assert corners() == before
    hands.keys("i")
    assert corners() == [first, np.mean([first, second], axis=0).round().tolist(), second, *rest]
    for count in (4, 3, 3):
        page.pane.video.handle = Handle(CAR_PARK.name, 1)
        hands.keys(Qt.Key.Key_Delete, modifier=KEYS.ShiftModifier)
        assert len(corners()) == count


def test_a_count_opens_and_is_corrected_by_keys(counts_page, flight, hands, until, qtbot):
    page = counts_page(flight, WEST)
    click_figure(qtbot, page, "rightward", "All")
    car, bus = page.crossings.items
    until(lambda: abs(page.pane.flight.shot.time_s - car.time_s) < 0.11)
    assert len(page.pane.video.circles) == 1 and len(page.pane.video.path) > 4

    hands.keys("2", "x")  # without waiting for either
    counts_page.settle(page)
    assert [(e.study_class, e.change) for e in page.crossings.items] == [
        ("van", "reclassified"),
        ("bus", "removed"),
    ]
    assert page.crossings.count.text() == "1"
    hands.keys("c")
    hands.will_fill_in(MissedCrossingDialog, lambda e: e.study_class.setCurrentText("truck"))
    hands.keys("a")
    until(lambda: page.crossings.item.change == "added")
    assert page.crossings.item.time_s == pytest.approx(bus.time_s, abs=0.11)
    hands.keys(Qt.Key.Key_Backspace)
    assert counts_on_show(page)["west rightward"] == {"All": 3, "van": 1, "truck": 1, "bus": 1}
    for _ in range(4):
        hands.keys("z", modifier=KEYS.ControlModifier)
    until(lambda: counts_on_show(page)["west rightward"] == {"All": 2, "car": 1, "bus": 1})


def test_keys_that_wait_are_not_lost_by_leaving(counts_page, workspace, flight, hands, qtbot):
    click_figure(qtbot, counts_page(flight, WEST), "west", "All")
    hands.keys("x", "x", "x")
    workspace.close_flight()
    with Review(flight) as review:
        assert len(study_of(review).removed) == 3


def test_a_known_distance_gives_speeds(counts_page, flight, hands, until):
    page = counts_page(flight, WEST)
    page.figures.tabs.setCurrentIndex(2)
    assert texts(page)["west"] == ["0", *[NOT_KNOWN] * 3] and "Without a scale" in all_text(page)
    hands.will_fill_in(DistanceDialog, lambda dialog: dialog.metres.setValue(40))
    hands.keys("s")
    for point in ((100, 50), (400, 50)):  # the picture is 64 m wide
        hands.click(page.pane.video, point)
    until(lambda: texts(page)["west"][:2] == ["3", "29"])  # they drive at 8 m/s


def test_a_doubtful_vehicle_gets_its_exit_without_the_video(counts_page, tmp_path, hands, qtbot):
    vehicles = drive(1, TOP, BOTTOM, 0), drive(2, TOP, RIGHT, 8, seen=(0, 2.8))
    zone = LineOrZone("box", 0, ((280, 140), (360, 140), (360, 220), (280, 220)))
    page = counts_page(store_junction(tmp_path / "flight", 20, *vehicles), zone)
    page.figures.tabs.setCurrentIndex(1)
    assert texts(page)[TOP] == ["0", "0", "T 1", "0", "1", "1"]
    press(page, "Check 1 doubtful")
    assert "its track ends inside the junction" in page.crossings.details.text()
    choose_from_menu(page, "Other end  (O)", f"Went out by {RIGHT}")
    counts_page.settle(page)
    press(page, "Back")
    assert texts(page)[TOP] == ["0", "L 1", "T 1", "0", "2", "0"]
    click_figure(qtbot, page, TOP, BOTTOM)
    hands.keys("x", Qt.Key.Key_Backspace)
    counts_page.settle(page)
    assert texts(page)["All"] == ["0", "1", "0", "0", "1", "0"] and not page.state.study.doubtful

    page.figures.tabs.setCurrentIndex(3)
    assert texts(page)["box"][1:3] == ["1", "1.6 s"]
    assert np.nanmax(page.figures.plot.line.yData) == 1
    click_figure(qtbot, page, "box", "Median\nstay")
    assert [each.track for each in page.crossings.items] == [1]


def test_an_approach_has_an_in_and_an_out_as_in_the_workbook(counts_page, tmp_path, qtbot):
    page = counts_page(store_junction(tmp_path / "flight", 8, drive(1, TOP, RIGHT, 0, (0, 2.8))))
    assert counts_on_show(page)[f"{TOP} in"] == {"All": 1, "car": 1}
    click_figure(qtbot, page, "in", "All")
    assert page.crossings.breakdown.title == f"{TOP}, in"
    assert f"car, in by {TOP}." in page.crossings.details.text()


def test_a_key_changes_the_vehicle_that_was_clicked_and_no_other(counts_page, flight, hands, qtbot):
    page = counts_page(flight, WEST)
    click_figure(qtbot, page, "west", "All")
    review, (first, *_, last) = page.pane.flight.review, page.crossings.items
    standing = review.sightings.records["id"][rows_of(review, "person")[0]]
    page.pane.picked.emit(int(standing))
    hands.keys("x")
    page.pane.picked.emit(last.track)
    hands.keys("x")
    counts_page.settle(page)
    assert [each.track for each in page.state.study.removed] == [last.track] != [first.track]


def test_the_page_fits_a_small_screen(counts_page, flight):
    least = counts_page(flight).window().minimumSizeHint()
    assert least.width() < 1366 and least.height() <= 700


def test_the_audit_ends_with_an_accuracy(counts_page, flight, hands, until):
    page = counts_page(flight, WEST)
    page.pane.transport.change_speed(4)
    hands.keys("u", "c", "k", "c")
    until(lambda: isinstance(page.audit.asking, Stretch))
    hands.keys("n")  # which counts only once the stretch has been watched
    until(lambda: not page.pane.flight.player.playing and page.pane.flight.time_s > 5.8)
    assert isinstance(page.audit.asking, Stretch)
    assert "the count here is 3" in page.audit.advice.text()
    hands.keys("m", "n")
    until(lambda: page.audit.question.text().startswith("Accuracy: 50.0% (95% interval"))
    assert "3 of 4 crossings had been counted" in page.audit.advice.text()
    assert counts_on_show(page)["west"]["All"] == 3

    press(page, "Correct the 1 that you called wrong")
    assert [each.key for each in page.crossings.items] == [page.state.study.audit.wrong[0].key]
    assert "you said: wrong class" in page.crossings.details.text()
    hands.keys("x")
    counts_page.settle(page)
    assert len(page.state.study.removed) == 1
    assert page.state.study.audit.accuracy.value == pytest.approx(0.5)

    hands.keys(Qt.Key.Key_Backspace, "u")
    until(page.audit.isVisible)
    choose_from_menu(page, "Go to the 1 missed, to add", "1 missed")
    until(lambda: page.pane.flight.time_s == 0)
    hands.will_fill_in(MissedCrossingDialog, lambda dialog: None)
    hands.keys("a")
    until(lambda: page.state.study.corrections["added"] == 1)
    assert page.state.study.audit.accuracy.value == pytest.approx(0.5)


def test_a_stretch_too_short_to_play_can_be_answered(
    counts_page, flight, hands, until, monkeypatch
):
    last_frame = b"", "key", 1, 5.95, 6.0
    monkeypatch.setattr(FlightAudit, "_all_stretches", lambda _: [last_frame])
    page = counts_page(flight, WEST)
    monkeypatch.setattr(page.audit, "note_time", lambda *_: None)
    hands.keys("u", "c", "c", "c")
    until(lambda: isinstance(page.audit.asking, Stretch))
    assert page.pane.video.is_checking  # although nothing is circled
    AuditPanel.note_time(page.audit, 5.98, 6.0)  # the only frame that a busy player shows
    hands.keys("n")
    until(lambda: page.audit.asking is None)


def test_taking_up_the_audit_again_does_not_enlarge_the_window(counts_page, flight, hands, until):
    page = counts_page(flight, WEST)
    hands.keys("u")
    until(lambda: page.audit.asking)
    page.window().resize(1366, 600)  # which leaves room for the main window's bars
    press(page.audit, "Skip the rest")
    page.audit.start()
    assert page.window().height() == 600


def test_a_second_battery_follows_every_change_and_its_undo(
    counts_page, workspace, flight, hands, until, qtbot, tmp_path, junction_frames
):
    pictures = [each.pixels for each in junction_frames]
    video = write_timed_video(
        tmp_path / "later.mp4", pictures, np.arange(60) / 10, created="2026-06-01T10:40:00Z"
    )
    later = make_flight(tmp_path / "later", [video], true_detections(junction_frames))
    workspace.controller.library.add([later])
    page = counts_page(flight, WEST)
    until(lambda: len(workspace.controller.library.summaries) == 2)
    choose_from_menu(page, "Flights…", "later")
    until(lambda: counts_on_show(page)["west"]["All"] == 6)

    page.pane.video.choose("west")
    hands.will_fill_in(NamesDialog, lambda dialog: dialog.name.setText("Mill Road"))
    page.tools.rename()
    until(lambda: counts_on_show(page).get("Mill Road", {}).get("All") == 6)
    assert "west" not in counts_on_show(page)
    click_figure(qtbot, page, "Mill Road", "bus")
    hands.keys(Qt.Key.Key_Right)
    assert page.pane.flight.folder == later
    hands.keys("x", Qt.Key.Key_Backspace)
    until(lambda: counts_on_show(page)["Mill Road"]["All"] == 5)
    hands.keys("z", "z", modifier=KEYS.ControlModifier)
    until(lambda: counts_on_show(page).get("west", {}).get("All") == 6)

    workspace.close_flight()
    page = counts_page(flight)
    until(lambda: counts_on_show(page).get("west", {}).get("All") == 6)
    choose_from_menu(page, "Flights…", "later")
    until(lambda: counts_on_show(page).get("west", {}).get("All") == 3)
    assert not page.pane.flight.review.flight.facts.counted_with


def test_a_copy_of_the_flight_is_refused_and_left_as_it_was(flight, tmp_path):
    copy = shutil.copytree(flight, tmp_path / "copy")
    with Review(flight) as review:
        review.edit(WEST)
    with pytest.raises(UserError, match="twice"):
        join_study([flight], copy, Progress())
    with Review(copy) as review:
        assert not review.lines_and_zones


def test_a_line_has_no_number_where_the_footage_is_too_sparse(counts_page, tmp_path, monkeypatch):
    monkeypatch.setattr(coverage, "is_too_sparse", lambda tallies: True)
    folder = store_junction(tmp_path / "flight", 8, drive(1, TOP, BOTTOM, 0), shapes=ARMS[:1])
    unknown = [NOT_KNOWN] * 2
    assert texts(counts_page(folder)) == {
        TOP: unknown,
        TOO_SPARSE.capitalize(): [],
        "upward": unknown,
        "downward": unknown,
    }


def test_a_long_name_keeps_its_end_in_the_table(counts_page, flight):
    assert counts_page(flight, WEST).figures.table.textElideMode() == Qt.TextElideMode.ElideMiddle
