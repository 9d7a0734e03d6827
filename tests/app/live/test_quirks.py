"""The quirks of DJI feeds, one test each."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from app.flight.store.proxies import is_heavy
from app.live.feeds import live_feed
from app.live.feeds.sources import source_from
from app.video import files
from app.video.link.decoding import LiveDecoder
from tests.support.links import (
    LossyRelay,
    RoughPublisher,
    encoded,
    numbers_on,
    send_with_ffmpeg,
    without_keyframes,
)
from tests.support.rtsp import free_port
from tests.support.waiting import wait_until


def test_sound_that_is_announced_and_never_sent(rtsp, receive):
    sent = encoded(150, g="5")
    address = rtsp.address()
    settings = {"silent_audio": True, "rtsp_transport": "tcp"}
    sending = threading.Thread(
        target=send_with_ffmpeg, args=(address, "rtsp", sent, 0.03), kwargs=settings
    )
    sending.start()
    try:
        for feed in [receive(source_from(each)) for each in (address, rtsp.rtmp_address)]:
            feed.until_number(140)
            assert feed.numbers[0] < 100  # FFmpeg by itself would wait 5 s for the sound
    finally:
        sending.join()


def test_joining_between_keyframes(listening, port):
    with RoughPublisher(port) as publisher:
        publisher.send(encoded(60)[7:])  # with no parameter sets until the next one
        listening.until_number(59)
    assert listening.numbers == numbers_on(listening.recorded()[1]) == list(range(20, 60))


def test_a_picture_begun_between_keyframes_is_damaged_until_the_next(listening, port):
    sent = encoded(60)
    with RoughPublisher(port) as publisher:
        publisher.send([sent[0].keeping(7, 8), *sent[7:]])
        listening.until_number(59)
    assert [frame.damaged for frame in listening.frames] == [True] * 13 + [False] * 40
    assert len(listening.recorded()[1]) == 53


def test_a_stream_with_no_keyframes(listening, port, monkeypatch):
    monkeypatch.setattr(files, "_LONGEST_KEYFRAME_INTERVAL_S", 3)
    with RoughPublisher(port) as publisher:
        publisher.send(without_keyframes(140))
        listening.until_number(139)
    assert listening.numbers == list(range(listening.numbers[0], 140)) and listening.numbers[0] < 80
    (segment,), shots = listening.recorded()
    assert numbers_on(shots)[-80:] == list(range(60, 140)) and is_heavy(segment)


@pytest.mark.parametrize("repeats_long_times", [True, False])
def test_timestamps_that_go_backwards_stand_still_or_leap(listening, port, repeats_long_times):
    def warped(number, each):
        time_ms = (
            each.dts_ms
            - 67_817 * (number >= 20)
            - 40 * (number >= 30)
            + 20_000_000 * (number >= 40)
        )
        return replace(each, pts_ms=time_ms, dts_ms=time_ms)

    with RoughPublisher(port, repeats_long_times=repeats_long_times) as publisher:
        publisher.send([warped(number, each) for number, each in enumerate(encoded(60))])
        listening.until_number(59)
    (segment,), shots = listening.recorded()
    assert numbers_on(shots) == list(range(60)) and segment.duration_s < 5


def test_a_change_of_resolution_starts_a_segment_with_no_gap(listening, port):
    with RoughPublisher(port) as publisher:
        publisher.send(encoded(30) + encoded(30, (384, 192), first=30))
        listening.until_number(59)
    (first, second), shots = listening.recorded()
    assert (first.size, second.size) == ((256, 128), (384, 192)) and first.end_s == second.start_s
    assert numbers_on(shots) == list(range(60))


def test_a_wrong_frame_rate_is_measured(listening, port):
    sent = [
        replace(e, pts_ms=n * 1000 // 192, dts_ms=n * 1000 // 192)
        for n, e in enumerate(encoded(36))
    ]
    with RoughPublisher(port) as publisher:
        publisher.send(sent, pace_s=1 / 24)
        listening.until_number(35)
    lasted_s = listening.frames[-1].arrived_s - listening.frames[0].arrived_s
    assert listening.recorded()[1][-1].time_s == pytest.approx(lasted_s, rel=0.1) and lasted_s > 1


def test_a_decoder_that_cannot_keep_up_skips_but_the_recording_does_not(
    listening, port, monkeypatch
):
    decode, go_on = LiveDecoder.decode, threading.Event()
    monkeypatch.setattr(LiveDecoder, "decode", lambda *given: go_on.wait(60) and decode(*given))
    monkeypatch.setattr(live_feed, "_TOO_LATE_S", 0.5)
    sent = encoded(80)
    with RoughPublisher(port) as publisher:
        publisher.send(sent[:50])
        time.sleep(0.7)
        go_on.set()
        publisher.send(sent[50:])
        listening.until_number(79)
    assert listening.numbers == [0, *range(60, 80)]
    assert numbers_on(listening.recorded()[1]) == list(range(80))


def test_lost_packets_mark_frames_as_damaged_and_the_feed_goes_on(receive):
    feed = receive(source_from(f"udp://127.0.0.1:{(port := free_port())}"))
    losses = np.random.default_rng(0)
    with LossyRelay(port, lambda number: number > 30 and losses.random() < 0.01) as relay:
        send_with_ffmpeg(
            f"rtp://127.0.0.1:{relay.port}?localaddr=127.0.0.1",
            "rtp",
            encoded(250, crf="10"),
            pkt_size="300",
        )
        wait_until(lambda: len(feed.frames) > 230)
    assert 0 < sum(frame.damaged for frame in feed.frames) < 125 and not feed.notices
    assert len(feed.recorded()[1]) > 230
