"""Telemetry over real loopback links. The truth stands in for the detector."""

import contextlib
import itertools
import socket
from xml.etree import ElementTree

import numpy as np
import pytest

from app.export.tak import send_spot
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.home.settings import TakServer
from app.live.alerts import Watch
from app.live.channel import Channel, Listeners
from app.live.feeds.sources import source_from
from app.live.positions.receivers import MavlinkAddress, read_mavlink_address
from app.operations.live_finds import find_in_picture
from app.simulation.flight import SimulatedFlight
from app.simulation.publisher import RATE, Publisher, SentTelemetry, write_loop
from app.simulation.telemetry_encoders import encode_mavlink, encode_sei
from app.tracking.box_filter import BoxFilter
from app.video.link.nals import START
from detector.errors import UserError
from tests.support.flights import examine_with
from tests.support.links import RoughPublisher, Sent, encoded, wait_for_port
from tests.support.live_telemetry import (
    TrueDetector,
    actor_under,
    listening_source,
    metres_off,
    true_point_m,
    udp_listener,
)
from tests.support.routes import SWAY_S, swaying_route
from tests.support.waiting import wait_until
from tests.support.walkers import detections_for

SCENE = SimulatedFlight(size=(384, 216), route=swaying_route)
SCENE.actors = [each for each in SCENE.actors if not each.speed_m_s]


@pytest.fixture(scope="module")
def frames():
    return [SCENE.frame_at(number / RATE) for number in range(SWAY_S * RATE)]


@pytest.fixture(scope="module")
def video(frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("search") / "loop.mp4"
    write_loop(path, [each.pixels for each in frames], SCENE.size)
    return path


@pytest.fixture
def watching(frames, tmp_path, monkeypatch):
    monkeypatch.setattr("app.live.feeds.live_feed._TOO_LATE_S", np.inf)  # for a busy computer
    monkeypatch.setattr("app.video.link.clock._DRIFT_S", np.inf)

    @contextlib.contextmanager
    def watch(source):
        alerts, notices = [], []
        listeners = Listeners(lambda: None, notices.append, alerts.append)
        channel = Channel(source, TrueDetector(frames, RATE), listeners)
        channel.record(lambda: tmp_path / "flight")
        channel.counting.watch = Watch(BoxFilter(0.3), frozenset({"car"}))
        channel.start()
        try:
            yield channel, alerts
        finally:
            channel.stop()
            assert all(worker.join(30) for worker in channel.workers)
        assert not notices

    return watch


@pytest.mark.parametrize("kind", ["sei", "klv", "mavlink"])
def test_alerts_have_positions_that_are_handed_over_and_stored(
    kind, watching, frames, video, tmp_path
):
    source, address = listening_source(kind)
    sent = SentTelemetry(kind, swaying_route, source.mavlink_at and source.mavlink_at.port, 0.4)
    with watching(source) as (channel, alerts), Publisher(video, address, sent):
        wait_until(lambda: any(each.position and each.position.error_m for each in alerts))
        alert = next(each for each in alerts if each.position and each.position.error_m)
        alert.number = 23
        channel.counting.decide(alert, "confirmed")
        wait_until(lambda: channel.locator.situation.aircraft and channel.recorder.recorded_s > 1)
        with Flight(tmp_path / "flight", recording=True) as flight:  # as a kill would leave it
            wait_until(lambda: flight.reload() or len(flight.geodata.fixes))

    time_s, position = alert.anchor.time_s, alert.position
    actor = actor_under(frames[round(time_s * RATE) % len(frames)], alert.anchor.xyxy)
    true_m = true_point_m(SCENE, actor, time_s)
    assert metres_off(position.lat, position.lon, true_m) < min(3, position.error_m)

    with udp_listener() as tak:
        server = TakServer(f"udp://127.0.0.1:{tak.getsockname()[1]}")
        send_spot(alert.spot(simulated=True), server)
        event = ElementTree.fromstring(tak.recv(65536))
    assert metres_off(*(float(event[0].get(name)) for name in ("lat", "lon")), true_m) < 3
    assert event.find("detail/contact").get("callsign").startswith("SIMULATED")

    with Review(tmp_path / "flight") as review:
        stored = review.position(review.row_at(alert.anchor))
        assert review.sightings.decision(review.row_at(alert.anchor)).note == "Called #23 in Live."
    assert metres_off(stored.lat, stored.lon, true_m) < min(3, stored.error_m)

    if kind == "sei":  # once is enough
        examine_with(tmp_path / "flight", detections_for("blind"), notify=lambda damage: None)
        with Review(tmp_path / "flight") as review:
            assert review.crop(review.row_at(alert.anchor)) == alert.crop != b""


def test_damaged_telemetry_leaves_the_video_whole_and_an_added_find_is_kept(watching, tmp_path):
    source, _ = listening_source("mavlink")
    random, state = np.random.default_rng(0), swaying_route(0).aircraft_state()

    def damaged(data):
        return bytes(np.where(random.random(len(data)) < 0.1, 0x5A, list(data)).astype("u1"))

    sei = encode_sei(state)
    sent = [
        Sent(START + sei[:3] + damaged(sei[3:]) + each.data, each.pts_ms, each.dts_ms, False)
        for each in encoded(40)
    ]
    with watching(source) as (channel, _), socket.socket(type=socket.SOCK_DGRAM) as radio:
        wait_for_port(port := source.publish_at[1])
        with RoughPublisher(port) as publisher:
            for each in sent:
                radio.sendto(damaged(b"".join(encode_mavlink(state, 1))), source.mavlink_at[:2])
                publisher.send([each])
            view = wait_until(lambda: (v := channel.take_view()) and v.frame.number == 39 and v)
            wait_until(lambda: channel.counting.snapshot and channel.recorder.folder)
        kept, removed = (find_in_picture(channel, view, (x, 60), "kayak") for x in (50, 200))
        for find, standing in (kept, "confirmed"), (removed, "confirmed"), (removed, "dismissed"):
            channel.counting.decide(find, standing)
    assert channel.frames == 40
    with Review(tmp_path / "flight") as review:
        assert review.totals()["kayak"] == 1 and review.row_at(kept.edit.anchor) >= 0


def test_a_mavlink_port_in_use_is_named_and_taken_once_it_is_free(watching):
    source, _ = listening_source("sei")
    with contextlib.ExitStack() as rival:
        address = rival.enter_context(udp_listener()).getsockname()
        with watching(source.with_mavlink(f"udp://127.0.0.1:{address[1]}")) as (channel, _):
            wait_until(lambda: "is in use" in channel.locator.situation.problem)
            rival.close()
            wait_until(lambda: "no MAVLink has come" in channel.locator.why_unplaced(0))
            state = swaying_route(0).aircraft_state()
            with socket.socket(type=socket.SOCK_DGRAM) as radio:
                for system in (1, 2):
                    radio.sendto(b"".join(encode_mavlink(state, 1, system)), address)
            wait_until(lambda: "2 aircraft (1, 2)" in channel.locator.situation.problem)


def test_mavlink_is_listened_for_only_when_asked_and_at_a_proper_address():
    assert source_from("udp://127.0.0.1:5600").mavlink_at is None
    assert read_mavlink_address(" UDP://127.0.0.1:1?system=2 ") == MavlinkAddress("127.0.0.1", 1, 2)
    queries = (f"udp://127.0.0.1:1?{each}" for each in ("", "system=0", "system=x", "2"))
    for text in itertools.chain(["", "14550", "tcp://127.0.0.1:1", "udp://127.0.0.1"], queries):
        with pytest.raises(UserError, match="udp://HOST:PORT"):
            read_mavlink_address(text)
