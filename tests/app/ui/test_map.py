import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMenu

from app.cli import main
from app.export.formats import ExportFormat
from app.flight.review.map_data import aircraft_on
from app.flight.review.review import Review
from app.geo.coordinates import in_mgrs
from app.operations.hand_over import remember
from app.operations.searches import add_flight, create_search, draw_area
from app.system.threads.progress import Progress
from app.telemetry.wgs84 import offset_m
from app.ui.flights.map.telemetry_dialog import TelemetryDialog
from app.ui.search.search_dialog import SearchDialog
from tests.support.oblique import TILTED, swap_telemetry
from tests.support.window import press


def test_the_map_and_the_player_move_each_other(open_page, tilted, qtbot, until):
    page = open_page(tilted)
    flight, chart = page.flight, page.map.chart

    def click(point_m):
        at = page.map.viewport.to_px(point_m)
        qtbot.mouseClick(
            page.map, Qt.MouseButton.LeftButton, pos=QPoint(int(at.real), int(at.imag))
        )

    assert page.map.isVisible() and chart.examined_m and page.minimumSizeHint().height() < 660
    page.map.zoom_by(3)
    index = np.argmax(flight.review.sightings.records["best_s"][chart.rows])
    click(chart.sightings_m[index])
    until(lambda: flight.at_chosen)
    assert flight.row == chart.rows[index] and flight.time_s > 5

    position, line = flight.review.position(flight.row), page.gallery.position
    assert line.text.text() == f"{position.written()}\n{position.caveat}"
    remember(coordinate_form="MGRS")
    line.copy()
    assert QGuiApplication.clipboard().text() == in_mgrs(position.lat, position.lon)

    spots = []
    page.map.menu_requested.connect(lambda spot, _: spots.append(spot))
    at = page.map.viewport.to_px(chart.sightings_m[index])
    at = QPoint(round(at.real), round(at.imag))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(QMenu, "exec", lambda *_: None)
        page.map.contextMenuEvent(QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, at))
    assert abs(offset_m(*spots[0], position.lat, position.lon)) < 1

    before = page.map.grab().toImage()
    click(chart.path_m[2])
    until(lambda: abs(flight.time_s - chart.path_s[2]) < 0.3)
    assert (
        abs(aircraft_on(chart, flight.review.flight, flight.pose).position_m - chart.path_m[2]) < 3
    )
    until(lambda: page.map.grab().toImage() != before)
    readout = r"Height 50 m +Speed 8.[34] m/s +Heading 330° +Camera -45°"
    until(lambda: re.fullmatch(readout, page.strip.readout.text()))


def test_a_map_painted_in_slices_ends_as_one_painted_at_once(open_page, tilted, until, monkeypatch):
    page = open_page(tilted)
    before = page.map.grab().toImage()
    with monkeypatch.context() as patch:
        patch.setattr("app.ui.map.map_view._PAINTED_AT_ONCE", 0)
        patch.setattr("app.ui.map.map_view._SLICE_S", 0)
        page.flight.change(lambda review: review.decide(int(page.map.chart.rows[0]), "dismissed"))
        page.map._rechart()
        assert page.map.grab().toImage() == before and not page.map.is_painted
        until(lambda: page.map.grab() and page.map.is_painted)
        in_slices = page.map.grab().toImage()
    page.map.base.drawn.emit()
    assert page.map.grab().toImage() == in_slices != before


def test_attaching_a_log_and_choosing_maps(open_page, tilted, tmp_path, until, monkeypatch):
    swap_telemetry(tilted, None)
    page = open_page(tilted)
    flight = page.flight
    until(lambda: page.map.isHidden() and page.strip.readout.text() == "No telemetry")
    flight.controller.library.add([TILTED.write_log(tmp_path / "log.csv")])
    until(lambda: page.map.isVisible() and flight.review.positions.geolocation)

    dialog = TelemetryDialog(page, flight)
    dialog.show()
    assert (
        "log.csv" in dialog.sources.currentText() and "lens is not known" in dialog.remarks.text()
    )
    dialog.lens.setValue(24)
    until(lambda: flight.review.positions.geolocation and not dialog.remarks.text())
    dialog.offset.setValue(0.5)
    until(lambda: "aligned by you" in dialog.sources.currentText())
    until(lambda: not (flight.review.positions.outdated or flight.is_reloading))

    base = TILTED.write_base_map(tmp_path / "town.tif")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(base), ""))
    dialog.choose_terrain.click()
    until(lambda: "is a picture, not heights" in dialog.remarks.text())
    drawn = []
    page.map.base.drawn.connect(lambda: drawn.append(page.map.grab()))
    dialog.choose_map.click()
    until(lambda: drawn and dialog.base_map.text() == "town.tif")
    press(dialog, "Close")


def test_too_few_pixels_are_flagged_for_the_chosen_classes(open_page, tilted, status, until):
    page = open_page(tilted)
    card = SimpleNamespace(classes=("person", "car"), input_scale=1, calibration=None)
    status.for_recordings = SimpleNamespace(card=card, method=TILTED.detection_source().method)
    until(lambda: page.video.badges == ("TOO FEW PIXELS FOR: PERSON",))
    page.flight.set_filter(replace(page.flight.review.box_filter, hidden=frozenset({"person"})))
    until(lambda: page.video.badges == ())


def test_a_confirmed_sighting_is_marked_at_once_on_its_flights_map_and_its_searchs(
    workspace, open_page, tilted, until
):
    create_search("Zulu, which has no flights")
    add_flight(ridge := create_search("Ridge"), tilted, Progress())
    page = open_page(tilted)
    row, dialog = int(page.map.chart.rows[0]), page.map.open_search()
    position, name = page.flight.review.position(row), page.flight.review.sightings.name(row)
    until(lambda: dialog.watch.overview and not dialog.watch.is_busy)
    page.flight.change(lambda review: review.decide(row, "confirmed"))
    until(lambda: page.map.chart.is_confirmed.any())
    until(lambda: name in dialog.text.toPlainText())
    assert dialog.map.chart.is_confirmed.sum() == 1
    dialog.reject()

    dialog = SearchDialog(workspace, workspace.controller)
    assert dialog.watch.ref == ridge
    until(lambda: dialog.map.chart)
    chart = dialog.map.chart
    (shown,) = chart.lat_lon(chart.sightings_m[chart.is_confirmed])
    assert abs(offset_m(*shown, position.lat, position.lon)) < 0.1
    dialog.reject()


@pytest.mark.parametrize("known_by", ["its area", "Live", "both", "neither"])
def test_an_imported_flight_is_offered_the_search_that_was_set_up_for_it(
    workspace, open_page, tilted, until, known_by
):
    page, corners_m = open_page(tilted), np.array([-900 - 900j, 900 - 900j, 900j])
    ridge, other = create_search("Ridge"), create_search("Valley")
    draw_area(other, page.map.chart.origin, corners_m + (0 if known_by == "both" else 5000))
    if known_by in ("its area", "both"):
        draw_area(ridge, page.map.chart.origin, corners_m)
    if known_by in ("Live", "both"):
        workspace.controller.searches.use_for_live(ridge)
    dialog = page.map.open_search()
    if known_by == "neither":
        assert dialog.watch.ref is None and not dialog.message.text()
    else:
        assert dialog.watch.ref == ridge and "Tick it" in dialog.message.text()
        dialog.flights.ticked.emit(page.flight.review.flight.facts.id, tilted, True)
        until(lambda: page.flight.review.flight.facts.search == ridge)
        assert not dialog.message.text() and dialog.choice.count() == 2
    dialog.reject()


def test_a_searchs_export_warns_of_finds_that_have_no_position(
    workspace, tilted, flight, until, tmp_path, monkeypatch, capsys
):
    out, location = tmp_path / "team.gpx", workspace.controller.exports.save_location
    monkeypatch.setattr(location, "ask", lambda *_: out)
    add_flight(ridge := create_search("Ridge"), tilted, Progress())
    dialog = SearchDialog(workspace, workspace.controller, ridge)
    dialog._export(ExportFormat.GPX)
    until(lambda: dialog.message.text() == f"Saved {out}")

    with Review(flight) as review:
        review.decide(0, "confirmed")
        warning = f"team.gpx cannot show them: 1 in {review.flight.facts.name}."
    add_flight(ridge, flight, Progress())
    dialog._export(ExportFormat.GPX)
    until(lambda: dialog.message.text().endswith(warning))
    dialog.reject()
    assert main(["search", "Ridge", "--export", str(out), "--overwrite"]) == 0
    assert warning in capsys.readouterr().err


def test_drawing_an_area_begins_a_search_that_shows_its_gaps(
    open_page, tilted, qtbot, until, tmp_path, monkeypatch
):
    page = open_page(tilted)
    until(lambda: page.map.base.paths == (tilted / ".orthomosaic.tif",))
    dialog = page.map.open_search()
    dialog.activateWindow()
    until(dialog.isActiveWindow)
    press(dialog, "Draw area")
    viewport, keys = dialog.map.viewport, Qt.Key
    for corner_m in (-50 - 50j, 50 - 50j, 0):
        at = viewport.to_px(corner_m)
        point = QPoint(round(at.real), round(at.imag))
        qtbot.mouseClick(dialog.map, Qt.MouseButton.LeftButton, pos=point)
    for key in (keys.Key_Backspace, keys.Key_Up, keys.Key_Space):
        qtbot.keyClick(dialog.map, key)
    area_m2 = 100 * (dialog.map.viewport.middle_m.imag + 50) / 2
    qtbot.keyClick(dialog.map, keys.Key_Return)
    until(lambda: page.map.chart.search and page.map.chart.search.area_m)
    until(lambda: "Gaps" in dialog.text.toPlainText() and dialog.flights.count())
    shown = re.search(r"Search area\s+([\d.]+) ha", dialog.text.toPlainText())
    assert float(shown[1]) == pytest.approx(area_m2 / 10_000, abs=0.02)
    until(lambda: dialog.flights.item(0).checkState() == Qt.CheckState.Checked)

    (wrong := tmp_path / "area.kml").write_text("<kml/>")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(wrong), ""))
    monkeypatch.setattr("app.ui.search.search_dialog.confirm", lambda *_: True)
    press(dialog, "Import area…")
    until(lambda: "holds no polygon" in dialog.message.text())
    assert dialog.watch.overview.search.area

    dialog.flights.item(0).setCheckState(Qt.CheckState.Unchecked)
    until(lambda: not (page.map.chart.search or page.flight.review.flight.facts.search))
    press(dialog, "Close")


def test_an_area_that_is_still_being_read_is_safe_and_is_then_shown_whole(
    open_page, tilted, until, monkeypatch
):
    add_flight(ridge := create_search("Ridge"), tilted, Progress())
    page, corners_m, asked = open_page(tilted), np.array([-900 - 900j, 900 - 900j, 900j]), []
    draw_area(ridge, page.map.chart.origin, corners_m)
    monkeypatch.setattr("app.ui.search.search_dialog.confirm", lambda *args: asked.append(args))
    dialog = page.map.open_search()
    dialog.map.enterEvent(None)  # it opens under the pointer
    assert dialog.text.toPlainText() == "Reading the search…"
    press(dialog, "Draw area")
    assert asked and dialog.map.corners is None
    until(lambda: dialog.watch.overview)
    for at in dialog.map.viewport.to_px(corners_m):
        assert dialog.map.rect().contains(int(at.real), int(at.imag))
    dialog.reject()
