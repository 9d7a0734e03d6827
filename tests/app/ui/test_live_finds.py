"""Live's alerts, finds and map, over the simulated flight."""

import itertools
import json
import socket
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QFileDialog

from app.geo.coordinates import read_lat_lon
from app.live.channel import Channel
from app.live.feeds.sources import simulated_source, source_from
from app.simulation.flight import FRAME_RATE, SimulatedFlight
from app.ui.hand_over.spot_menu import SpotMenu
from app.ui.live.connect_dialog import ConnectDialog
from tests.app.ui.test_hand_over import choose
from tests.app.ui.test_tak_withdrawal import Team
from tests.support.live_telemetry import TrueDetector, free_udp_port, metres_off, true_point_m
from tests.support.waiting import wait_until
from tests.support.window import press

FRAMES = 10


def play_a_moment(window, session, until, monkeypatch):
    """Plays the simulation's first frames, with the truth standing in for the detector."""
    scene, source, live = SimulatedFlight(), simulated_source(), window.live
    frames = [scene.frame_at(number / FRAME_RATE) for number in range(FRAMES)]
    until(lambda: "car" in live.panel.figures)
    monkeypatch.setattr("app.system.sound.Chime.play", lambda _: True)
    detector = TrueDetector(frames, FRAME_RATE)
    for name in ("add_feed", "submit", "note_view", "remove_feed"):
        monkeypatch.setattr(session.run._detector, name, getattr(detector, name))

    def read(stopped):
        counting = wait_until(lambda: session.run.channels)[0].counting
        wait_until(lambda: counting.watch)
        for number, picture in enumerate(itertools.islice(source.read(stopped), FRAMES)):
            yield picture
            wait_until(lambda n=number: counting.snapshot and counting.snapshot.frame.number == n)

    session.play(replace(source, read=read))
    tile = live.grid.chosen
    until(lambda: tile.view and tile.view.frame.number == FRAMES - 1 and live.map.view.chart)
    until(lambda: len(live.waiting.alerts) > 3 and tile.grab() and len(tile.rings()) > 3)
    return scene, frames[-1]


def right_click(widget, point):
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, widget.mapToGlobal(point))
    QApplication.sendEvent(widget, event)
    menu = widget.window().findChildren(SpotMenu)[-1]
    menu.hide()
    return menu


def test_alerts_wait_surest_first_and_finds_are_listed_mapped_and_handed_over(
    window, session, until, qtbot, monkeypatch
):
    scene, frame = play_a_moment(window, session, until, monkeypatch)
    live = window.live
    queue, strip, tile = live.alerts.queue, live.waiting, live.grid.chosen
    shown, *others = queue.waiting
    assert shown.position.written() == live.alerts.coordinates.text()

    others[-1].score = 0.99  # it leads the list, but a key still answers for the one on show
    until(lambda: strip.alerts[0] is others[-1])
    monkeypatch.setattr(strip, "underMouse", lambda: True)
    order, others[0].score = list(strip.alerts), 1.0
    press(live, "Confirm  (C)")
    assert queue.finds == [shown] and queue.current is others[0] and strip.alerts == order
    second = strip.visualRect(strip.model().index(order.index(others[1]))).center()
    qtbot.mouseClick(strip.viewport(), Qt.MouseButton.LeftButton, pos=second)
    press(live, "Dismiss  (X)")
    assert queue.last == (others[1], "dismissed") and others[0] in queue.waiting
    assert others[1] not in [ring.find for ring in tile.rings()]
    assert shown.position.written() in live.finds.list.item(0).text()
    assert set(live.map.view.chart.numbers) == {each.number for each in (*queue.waiting, shown)}

    car = np.flatnonzero(frame.truth.class_ids == 1)[0]
    corners = tile.viewport.to_widget(frame.truth.xyxy[car]).reshape(2, 2)
    menu = right_click(tile, QPoint(*corners.mean(axis=0).round().astype(int)))
    choose(menu, "Copy the position")
    copied = read_lat_lon(QGuiApplication.clipboard().text().partition(" (")[0])
    true_m = true_point_m(scene, frame.actor_ids[car], (FRAMES - 1) / FRAME_RATE)
    assert metres_off(*copied, true_m) < 0.5
    choose(menu, "Add a find here")
    until(lambda: queue.finds[-1] in [ring.find for ring in tile.rings()])
    choose(right_click(live.map.view, QPoint(2, 2)), "Add a find here")
    assert live.finds.list.count() == 3 and queue.finds[-1].position.error_m >= 5

    live.finds.list.setCurrentRow(1)
    assert live.alerts.title.text() == "Find: person"
    press(live, "Dismiss  (X)")
    assert live.finds.list.count() == 2 and queue.current is others[0]


def test_a_search_that_is_set_up_before_the_flight_shows_its_gaps_and_takes_its_recordings(
    window, session, until, monkeypatch, tilted, tmp_path
):
    area = {"type": "Polygon", "coordinates": [[[8, 47], [8.001, 47], [8.001, 47.001]]]}
    (path := tmp_path / "area.geojson").write_text(json.dumps(area))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(path), ""))
    dialog = window.live_search.open()
    press(dialog, "Import area…")
    until(lambda: window.live.map.search and dialog.joins_live.isChecked())
    play_a_moment(window, session, until, monkeypatch)
    until(lambda: window.live.map.view.chart.search and "Live" in dialog.text.toPlainText())
    assert window.live.map.view.chart.search.unsearched_m

    with monkeypatch.context() as patch:
        patch.setattr(Channel, "recorder", SimpleNamespace(folder=tilted))
        window.live_search._take_coverage(session.run.status())
    until(lambda: dialog.watch.overview.search.flights)
    assert dialog.watch.overview.search.flights[0].folder == str(tilted)
    press(dialog, "Close")


def test_the_connect_dialog_listens_for_mavlink_only_when_asked(window, session, until):
    for is_asked in (False, True):
        dialog = ConnectDialog(window, session)
        dialog.show()
        dialog.choices.setCurrentRow(5)
        dialog.form.fill(f"udp://127.0.0.1:{free_udp_port()}")
        dialog.wants_mavlink.setChecked(is_asked)
        if is_asked:
            dialog.mavlink.setText("14550")
            dialog.accept()
            assert "udp://HOST:PORT" in dialog.problem.text()
            dialog.mavlink.setText(f"udp://127.0.0.1:{free_udp_port()}")
        dialog.accept()
        assert bool(session.run.channels[-1].feed.receiver) == is_asked
        assert window.live.map.isVisible() == is_asked
    until(
        lambda: "no MAVLink has come" in window.live.grid.chosen.channel.locator.situation.problem
    )


def test_the_map_does_not_blame_a_video_that_has_not_come(window, session, until):
    session.play(source_from(f"udp://127.0.0.1:{free_udp_port()}"))
    press(window.live, "Map")
    until(lambda: window.live.map.view._why_empty)
    assert "first position" in window.live.map.view._why_empty


def test_a_find_that_is_dismissed_in_live_leaves_the_teams_map(window, session, until, monkeypatch):
    play_a_moment(window, session, until, monkeypatch)
    live, queue = window.live, window.live.alerts.queue
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        team, spots = Team(link), []
        for _ in range(2):
            spots.append(queue.current.spot(simulated=True))
            session.markers.send(spots[-1], team.server)
            press(live, "Confirm  (C)")
        until(lambda: team.shows(*spots))
        live.finds.list.setCurrentRow(0)
        press(live, "Dismiss  (X)")
        until(lambda: team.shows(spots[1]) and "withdrawal of" in str(window.banner.messages))
