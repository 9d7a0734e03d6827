"""A search lead's day, from the first screen to the map that is handed over."""

import json
import threading
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from app.export.request import ExportFormat
from app.geo.coordinates import read_lat_lon
from app.home.failures import catching_unexpected
from app.system.sound import Chime
from app.ui.flights.export_dialog import ExportDialog
from app.ui.flights.map.telemetry_dialog import TelemetryDialog
from app.ui.live import controls
from app.ui.live.connect_dialog import ConnectDialog
from detector.boxes import Detections
from detector.images import read_picture
from detector.inference.predictor import Predictor
from detector.verification.verifier import Verifier
from tests.support import flights
from tests.support.footage import detections
from tests.support.links import RoughPublisher, Sent, wait_for_port
from tests.support.oblique import STARTED, Scene
from tests.support.rtsp import free_port
from tests.support.window import press

# The route of `flights.junction` as an aircraft would log it. The town's y runs south.
ROUTE = Scene([(0, 40, -42, 44.4, 0, -90), (6, 46, -39, 44.4, 19.1, -90)], rate=flights.RATE)
PERSON_M = (30, -33)
GLIMPSE, GLIMPSED_IN, JACKET = (60, 200, 72, 214), range(31, 42), (255, 0, 255)


def test_a_search_from_the_trailhead_to_the_handover(
    window, until, qtbot, junction_frames, home, tmp_path, monkeypatch
):
    day = Day(window, until, qtbot, monkeypatch, _with_glimpse(junction_frames))
    with catching_unexpected(lambda mishap: None):
        port, key = day.connect()
        with RoughPublisher(port, key) as controller:
            day.watch(controller)
        day.lose_the_link()
        day.review_the_recording()
        day.attach_the_card(tmp_path / "DCIM")
        day.radio_a_coordinate()
        day.hand_over(tmp_path)
        window.quit()
    assert not (home / "logs").exists()


def _with_glimpse(frames):
    frames, (left, top, right, bottom) = list(frames), GLIMPSE
    for number in GLIMPSED_IN:
        pixels = frames[number].pixels.copy()
        pixels[top:bottom, left:right] = JACKET
        pixels[top + 5 : top + 9, left + 4 : left + 8] = 0
        frames[number] = replace(frames[number], pixels=pixels)
    return frames


def _find_in_windows(predictor, mosaic, min_score, find=Predictor.predict_unscaled):
    """The real detector finds the town's objects, and the second person is known by colour."""
    is_jacket = np.abs(mosaic.astype(int) - JACKET).max(axis=2) < 90
    stats = cv2.connectedComponentsWithStats(is_jacket.astype(np.uint8))[2][1:]
    jackets = [((x, y, x + width, y + height), 0, 0.9) for x, y, width, height, _ in stats]
    return Detections.join([find(predictor, mosaic, min_score), detections(*jackets)])


def _agreeing(verifier, logits, embedding, found, row):
    return verifier.classes[found.class_ids[row]], "", 0.99


class Day:
    """Searches give the truth. A second person, in view for a second, is missed live."""

    def __init__(self, window, until, qtbot, monkeypatch, frames):
        self.window, self.until, self.qtbot, self.frames = window, until, qtbot, frames
        self.patch = monkeypatch.setattr
        self.examined, self.chimes, self.landed = [], [], threading.Event()
        self._pictures = np.array([frame.pixels[::8, ::8] for frame in frames], int)
        until(lambda: "car" in window.live.panel.figures)
        self.patch(Predictor, "predict", lambda _, pictures, *__: list(map(self._find, pictures)))
        self.patch(Predictor, "predict_unscaled", _find_in_windows)
        self.patch(Verifier, "_decide", _agreeing)
        self.patch(Chime, "play", lambda _: self.chimes.append(1) or True)
        self.patch(controls, "confirm", lambda *_: True)
        self.patch("app.video.link.clock._DRIFT_S", np.inf)  # frames are sent as fast as they go
        self.patch("app.live.feeds.live_feed._TOO_LATE_S", np.inf)  # or a busy computer skips some

    @property
    def page(self):
        return self.window.flights.page

    def connect(self):
        press(self.window, "Connect to a drone")
        dialog = self.window.findChild(ConnectDialog)
        dialog.form.fill(f"listen://127.0.0.1:{(port := free_port())}")
        address = dialog.form.shown.text()
        press(dialog, "Start listening")
        wait_for_port(port)
        self.until(lambda: address in self.window.live.grid.chosen.remedy)
        return port, address.rpartition("/")[2]

    def watch(self, controller):
        live, sent = self.window.live, _encoded(self.frames)
        tile, alerts, counting = live.grid.chosen, live.alerts, live.grid.chosen.channel.counting

        def send(first, last):
            for number in range(first, last, 3):
                controller.send(sent[number : number + 3], 0)
                self.until(lambda n=number: (s := counting.snapshot) and s.frame.number == n + 2)

        controller.send(sent[:1], 0)
        self.until(lambda: tile.channel.recorder.folder)  # the count starts afresh with it
        controller.send(sent[1:3], 0)
        send(3, 12)
        self.until(lambda: self.window.tabs.tabText(0) == "Live (1)")
        assert alerts.title.text() == "New person" and self.chimes
        assert alerts.caveat.text() == "this video carries no telemetry"
        assert not alerts.crop.pixmap().isNull()
        self._hold_down(Qt.Key.Key_X)
        assert len(alerts.queue.waiting) == 1
        self._type("x")
        self.until(lambda: live.panel.figures["person"][1].text() == "0")
        live.set_full_screen(True)  # as in full screen, where the answered panel is hidden
        self._type("z", Qt.KeyboardModifier.ControlModifier)
        live.set_full_screen(False)
        self.until(lambda: live.panel.figures["person"][1].text() == "1")
        assert alerts.settled.text() == "Last: person confirmed"

        for letter in "bsz":
            self._type(letter)
        tile.grab()
        for corner in ((215, 125), (300, 125), (300, 175), (215, 175), (215, 175)):
            point = np.multiply(corner, tile.viewport.scale) + tile.viewport.origin
            self.qtbot.mouseClick(tile, Qt.MouseButton.LeftButton, pos=QPoint(*point.astype(int)))
        send(12, 27)
        self.until(lambda: alerts.title.text() == "car entered Zone 1" and tile.lines_and_zones)
        self._type("x")
        send(27, 60)
        self._type("c")
        assert alerts.settled.text().endswith("confirmed")

    def lose_the_link(self):
        window, tile = self.window, self.window.live.grid.chosen
        self.until(lambda: "No signal" in tile.alarm and "No signal" in window.outages.text())
        assert window.outages.text().startswith("Controller: ") and "LIVE" not in tile.badges
        assert not window.live.panel.totals[0].text().isdigit()
        press(window, "Disconnect")
        self.landed.set()

    def review_the_recording(self):
        self.until(lambda: self.page and self.page.flight.shot)
        page, review = self.page, self.page.flight.review
        assert review.totals() == {"person": 1, "car": 3, "bus": 1}
        assert len(review.bookmarks) == len(review.lines_and_zones) == 1
        snapshot = read_picture(next(review.flight.folder.glob("snapshots/*.jpg")))
        assert snapshot.shape == self.frames[0].pixels.shape
        skipped = next(n for n in range(20, 50) if n not in self.examined)
        page.flight.seek(time_s := skipped / flights.RATE)
        self.until(
            lambda: page.flight.shot.time_s == pytest.approx(time_s, abs=0.01) and page.video.boxes
        )
        person = self.frames[skipped].truth.xyxy[-1]
        assert np.abs(page.video.boxes.xyxy - person).max(axis=1).min() < 2

        press(page, "Examine skipped frames")
        self.until(lambda: page.gallery.which.currentText() == "Not seen live")
        review = page.flight.review
        assert [review.sightings.class_name(row) for row in page.gallery.rows] == ["person"]
        assert review.totals() == {"person": 2, "car": 3, "bus": 1} and not review.unexamined()

    def attach_the_card(self, card):
        card.mkdir()
        video, pictures = card / "DJI_0001.MP4", [frame.pixels for frame in self.frames]
        flights.write_timed_video(video, pictures, ROUTE.times_s, created=STARTED.isoformat())
        ROUTE.write_srt(video.with_suffix(".SRT"))
        self.patch(QFileDialog, "getOpenFileNames", lambda *_, **__: ([str(video)], ""))
        self.patch(TelemetryDialog, "exec", lambda box: (box.show(), press(box, "Attach…")))
        self._type("t")
        controller, flight = self.window.controller, self.page.flight
        self.until(lambda: self.page.map.isVisible() and flight.review.positions.geolocation)
        self.until(lambda: len(controller.library.summaries) == 2 and not controller.jobs.pending)

    def radio_a_coordinate(self):
        gallery, review = self.page.gallery, self.page.flight.review
        gallery.which.setCurrentText("Confirmed")
        (row,) = [row for row in gallery.rows if review.sightings.class_name(row) == "person"]
        self.page.flight.select(int(row))
        self.page.video.setFocus()
        self._type("c", Qt.KeyboardModifier.ControlModifier)
        self.radioed = QGuiApplication.clipboard().text()
        error_m = np.linalg.norm(ROUTE.metres(*read_lat_lon(self.radioed)) - PERSON_M)
        assert error_m < min(review.position(row).error_m, 2)

    def hand_over(self, folder):
        for kind, name in (
            (ExportFormat.GEOJSON, "map.geojson"),
            (ExportFormat.REPORT, "report.html"),
        ):

            def answer(dialog, kind=kind):
                dialog.kind.setCurrentIndex(dialog.kind.findData(kind))
                dialog.accept()
                return True

            self.patch(
                QFileDialog, "getSaveFileName", lambda *_, n=name, **__: (f"{folder / n}", "")
            )
            self.patch(ExportDialog, "exec", answer)
            press(self.page, "Export…")
            self.until((folder / name).exists)
        features = json.loads((folder / "map.geojson").read_text("utf-8"))["features"]
        people = [each for each in features if each["properties"].get("class") == "person"]
        (found,) = [each for each in people if each["properties"]["verdict"] == "confirmed"]
        assert len(people) == 2
        lat_lon = found["geometry"]["coordinates"][1::-1]
        assert lat_lon == pytest.approx(read_lat_lon(self.radioed), abs=1e-5)
        assert self.radioed in (folder / "report.html").read_text("utf-8")

    def _find(self, pixels):
        number = np.abs(self._pictures - pixels[::8, ::8]).mean(axis=(1, 2, 3)).argmin()
        xyxy, ids = self.frames[number].truth.xyxy, self.frames[number].truth.class_ids
        if number in GLIMPSED_IN and self.landed.is_set():
            xyxy, ids = np.vstack([xyxy, np.float32([GLIMPSE])]), np.r_[ids, 0]
        self.examined.append(number)
        return Detections(xyxy, ids, np.full(len(ids), 0.9, np.float32))

    def _focused(self):
        self.window.activateWindow()  # off screen, nothing does this when a dialog closes
        self.until(lambda: self.window.isActiveWindow() and QApplication.focusWidget())
        return QApplication.focusWidget()

    def _type(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self._focused(), key, modifier)

    def _hold_down(self, key):
        """The press that the keyboard repeats."""
        QTest.simulateEvent(self._focused(), True, key, Qt.KeyboardModifier.NoModifier, "", True)


def _encoded(frames):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = frames[0].pixels.shape[:2]
    encoder.pix_fmt, encoder.options = "yuv420p", {"tune": "zerolatency", "crf": "16"}
    packets = [
        p for f in frames for p in encoder.encode(av.VideoFrame.from_ndarray(f.pixels, "rgb24"))
    ]
    return [Sent(bytes(p), 100 * n, 100 * n, p.is_keyframe) for n, p in enumerate(packets)]
