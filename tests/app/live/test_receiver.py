import contextlib
import socket
import subprocess
import sys
import threading

import av
import numpy as np
import pytest

from app.live.feeds.feed import FeedState
from app.live.feeds.sources import receiver_source
from tests.support.flights import numbered_pictures, write_timed_video
from tests.support.links import KEY, RoughPublisher, encoded, numbers_on
from tests.support.waiting import wait_until

PUSH = """
import av, sys
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w", "flv") as output:
    stream = output.add_stream_from_template(source.streams.video[0])
    for packet in filter(lambda packet: packet.size, source.demux(video=0)):
        packet.stream = stream
        output.mux(packet)
"""


def push_file(video, address):
    """In a process, as PyAV holds the interpreter's lock while it connects."""
    return subprocess.run([sys.executable, "-c", PUSH, video, address], timeout=60).returncode == 0


def test_ffmpegs_stream_with_b_frames_is_shown_and_copied_exactly(listening, port, tmp_path):
    video = write_timed_video(tmp_path / "a.mp4", numbered_pictures(60), np.arange(60) / 30)
    push_file(video, f"rtmp://127.0.0.1:{port}/live/{KEY.upper()}")
    listening.until_number(56)
    _, shots = listening.recorded()
    with av.open(str(video)) as source:
        for shot, frame in zip(shots, source.decode(video=0), strict=True):
            assert np.array_equal(shot.pixels, frame.to_ndarray(format="rgb24"))
    for shot, frame in zip(shots, listening.frames, strict=False):
        assert shot.time_s == pytest.approx(frame.time_s, abs=1e-4)


def test_the_wrong_key_is_turned_away_and_not_repeated(listening, port, clip):
    assert not push_file(clip, f"rtmp://127.0.0.1:{port}/live/{KEY}x")
    (notice,) = wait_until(lambda: listening.notices)
    assert "wrong key" in notice and KEY not in notice
    assert not listening.frames and not listening.folder.exists()


def test_ffmpeg_is_admitted_with_a_closing_slash(listening, port, tmp_path):
    video = write_timed_video(tmp_path / "a.mp4", numbered_pictures(20), np.arange(20) / 30)
    assert push_file(video, f"rtmp://127.0.0.1:{port}/live/{KEY}/")
    listening.until_number(15)
    assert numbers_on(listening.recorded()[1]) == list(range(20)) and not listening.notices


@pytest.mark.parametrize(
    ("connection", "name"),
    [
        ({"app": "live/KEY"}, ""),
        ({"app": "live/KEY/"}, None),
        ({"app": "KEY"}, ""),
        ({"app": ""}, "live/KEY//"),
        ({"app": "live/KEY"}, "?token=1"),
        ({"app": "live/KEY?token=1"}, ""),
        ({"app": "live/KEY?token=a"}, "b"),
        ({"app": "live?token=a/b"}, "KEY"),
        ({"app": "live"}, "KEY/?token=a/b"),
        ({"app": "live"}, "KEY%20#part"),
        ({"app": "live/"}, "/KEY\n"),
        ({"app": "live", "fpad": 0, "tcUrl": "rtmp://127.0.0.1/live/KEY"}, ""),
    ],
)
def test_the_key_is_found_however_the_address_is_split(listening, port, connection, name):
    def is_welcome(key):
        def filled(value):
            return value.replace("KEY", key) if isinstance(value, str) else value

        fields = {field: filled(value) for field, value in connection.items()}
        with RoughPublisher(port, filled(name), connection=fields) as publisher:
            return publisher.welcome

    assert not any(map(is_welcome, (f"{KEY}2", KEY[:-1], f"{KEY}/other", f"other?{KEY}", "")))
    assert is_welcome(KEY)


def test_junk_and_stalled_callers_do_not_lock_out_the_real_one(listening, port):
    junk = [
        b"",
        b"\3",
        b"GET / HTTP/1.1\r\n\r\n",
        b"\3" + bytes(3072) + b"\x03\0\0\0\xff\xff\xff\x14" + bytes(99),
    ]
    junk.append(b"\3" + np.random.default_rng(0).bytes(9000))
    with contextlib.ExitStack() as callers:
        for data in junk * 20:
            callers.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(data)
        with RoughPublisher(port) as publisher:
            publisher.send(encoded(20))
            listening.until_number(19)


def test_a_silent_connection_gives_way_but_a_sending_one_does_not(listening, port):
    sent = encoded(120)
    with RoughPublisher(port) as first:
        sending = threading.Thread(target=first.send, args=(sent[:60], 0.04))
        sending.start()
        listening.until_number(1)
        with RoughPublisher(port) as rival:
            assert not rival.welcome and "in use" in listening.notices[0]
        sending.join()
        wait_until(lambda: listening.feed.state is FeedState.STALLED)
        with RoughPublisher(port) as again:
            again.send(sent[100:])
            listening.until_number(119)
    assert numbers_on(listening.recorded()[1]) == [*range(60), *range(100, 120)]


def test_controllers_share_a_port_which_closes_with_the_last(listening, receive, port):
    second = receive(receiver_source("127.0.0.1", port, f"{KEY}2"))
    wait_until(lambda: RoughPublisher(port, f"{KEY}2").welcome)
    with RoughPublisher(port) as one, RoughPublisher(port, f"{KEY}2") as two:
        one.send(encoded(5))
        two.send(encoded(5, first=100))
        listening.until_number(4)
        second.until_number(104)
    listening.stop()
    socket.create_connection(("127.0.0.1", port)).close()
    second.stop()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_a_port_in_use_is_named(receive):
    with socket.create_server(("127.0.0.1", 0)) as other:
        feed = receive(receiver_source(*other.getsockname(), KEY))
        assert "is in use" in wait_until(lambda: feed.notices)[0]
