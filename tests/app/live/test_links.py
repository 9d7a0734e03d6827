import socket
import time

import pytest

from app.home.settings import read_settings
from app.live.feeds.feed import FeedState
from app.live.feeds.recent_sources import remember_source
from app.live.feeds.sources import source_from
from app.video.link import cameras, pulling
from detector.errors import UserError
from tests.support.flights import numbered_pictures
from tests.support.footage import write_video
from tests.support.links import encoded, numbers_on, send_with_ffmpeg
from tests.support.rtsp import PASSWORD, free_port
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    ("scheme", "form", "codec"),
    [
        ("udp", "h264", "h264"),
        ("udp", "mpegts", "h264"),
        ("udp", "mpegts", "hevc"),
        ("rtp", "rtp", "h264"),
        ("rtp", "rtp_mpegts", "h264"),
    ],
)
def test_udp_of_each_kind_joined_in_the_middle(receive, port, scheme, form, codec):
    feed = receive(source_from(f"udp://127.0.0.1:{port}"))
    time.sleep(0.1)
    sent = encoded(100, codec={"h264": "libx264", "hevc": "libx265"}[codec], crf="12")
    address = f"{scheme}://127.0.0.1:{port}?pkt_size=1316&localaddr=127.0.0.1"
    send_with_ffmpeg(address, form, sent if form != "h264" else sent[7:], 0.01, codec)
    feed.until_number(90)
    assert feed.numbers[-60:] == list(range(feed.numbers[-1] - 59, feed.numbers[-1] + 1))
    assert set(feed.numbers) <= set(numbers_on(feed.recorded()[1]))


@pytest.mark.parametrize("protocol", ["rtsp", "rtmp"])
def test_a_fetched_feed_comes_back_by_itself_into_the_same_flight(rtsp, clip, receive, protocol):
    feed = receive(source_from(rtsp.address() if protocol == "rtsp" else rtsp.rtmp_address))
    wait_until(lambda: "Cannot connect" in feed.feed.trouble or "no video" in feed.feed.trouble)
    for _ in range(2):
        rtsp.publish(clip)
        count = len(feed.numbers)
        wait_until(lambda count=count: len(feed.numbers) > count + 10)
        assert feed.feed.state is FeedState.PLAYING
        rtsp.end_stream()
        wait_until(lambda: feed.feed.state is FeedState.STALLED)
    (first, second), _ = feed.recorded()
    assert second.start_s - first.end_s > 0.5 and not feed.notices
    stored = b"".join(path.read_bytes() for path in feed.folder.iterdir())
    assert PASSWORD.encode() not in stored and PASSWORD not in feed.feed.trouble


def test_a_link_that_falls_silent_is_marked_and_recovers(rtsp, clip, receive):
    rtsp.publish(clip)
    feed = receive(source_from(rtsp.address())).feed
    for sending, state in ((rtsp.sending.set, "PLAYING"), (rtsp.sending.clear, "STALLED")) * 2:
        sending()
        wait_until(lambda state=state: feed.state.name == state)


def test_hevc_is_copied_and_other_codecs_are_encoded(rtsp, receive, tmp_path):
    pictures = numbered_pictures(25, (256, 128))
    for codec, pix_fmt in (("libx265", "yuv420p"), ("mpeg4", "yuv420p")):
        rtsp.publish(write_video(tmp_path / f"{codec}.mp4", pictures, codec, pix_fmt))
        feed = receive(source_from(rtsp.address()))
        wait_until(lambda feed=feed: len(set(feed.numbers)) == 25)
        assert set(numbers_on(feed.recorded()[1])) >= set(range(25))
        rtsp.end_stream()


def test_a_wrong_password_stops_the_trying_and_says_why(rtsp, receive, caplog):
    feed = receive(source_from(rtsp.address(password=PASSWORD + "x")))
    (notice,) = wait_until(lambda: feed.notices)
    assert "refused the user name or password" in notice and feed.feed.join(30)
    assert PASSWORD not in notice + caplog.text and feed.feed.state is FeedState.FAILED


def test_other_failures_are_named_and_tried_again(receive, monkeypatch):
    monkeypatch.setattr(pulling, "OPEN_TIMEOUT_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port, cause in (
            (free_port(), "connection was refused"),
            (silent.getsockname()[1], "no stream answered"),
        ):
            feed = receive(source_from(f"rtsp://a:{PASSWORD}@127.0.0.1:{port}/")).feed
            wait_until(lambda feed=feed, cause=cause: cause in feed.trouble)
            assert PASSWORD not in feed.trouble and feed.state is FeedState.OPENING
        for _ in range(3):
            silent.accept()[0].close()


def test_a_camera_is_opened_by_name_once_plugged_in_and_is_encoded(receive, monkeypatch):
    """FFmpeg's test pattern stands in for the device."""
    plugged = {}
    monkeypatch.setattr(cameras, "_DRIVER", "lavfi")
    monkeypatch.setattr(cameras, "list_cameras", lambda: plugged)
    feed = receive(source_from("camera://USB Video 药"))
    wait_until(lambda: "No camera called USB Video 药" in feed.feed.trouble)
    plugged["USB Video 药"] = "color=0xc82020:s=321x240:r=30,format=yuyv422,realtime"
    wait_until(lambda: len(feed.frames) > 20)
    (segment,), shots = feed.recorded()
    assert segment.codec == "h264" and segment.frame_s == pytest.approx(1 / 30, abs=0.001)
    assert shots[10].pixels[100, 100].tolist() == pytest.approx([200, 32, 32], abs=6)


@pytest.mark.parametrize(
    "address", ["rtmp://a/b rtmp_listen=1", "rtmp://a/b?listen", "udp://:70000", "srt://a"]
)
def test_addresses_that_are_refused(address):
    with pytest.raises(UserError):
        source_from(address)


def test_recent_sources_keep_their_secrets_in_the_keyring(home, keyring_items):
    addresses = [
        f"rtsp://pilot:{PASSWORD}@drone:8554/streaming/live/1",
        f"rtmp://relay/live/{PASSWORD}",
    ]
    for address in (*addresses, "udp://:5600"):
        remember_source(address)
    assert read_settings().recent == (
        "udp://:5600",
        "rtmp://relay",
        "rtsp://drone:8554/streaming/live/1",
    )
    assert sorted(keyring_items.values()) == sorted(addresses)
    for number in range(4):
        remember_source(f"camera://{number}")
    assert not keyring_items


def test_with_no_keyring_secrets_are_kept_nowhere(home):
    remember_source(f"rtsp://pilot:{PASSWORD}@drone/{PASSWORD}?key={PASSWORD}")
    assert {PASSWORD in path.read_text() for path in home.rglob("*")} == {False}
