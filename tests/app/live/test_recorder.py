import shutil
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from app.flight.library import Summary
from app.flight.review.review import Review
from app.live.feeds import recorder
from app.video.link.clock import StreamClock
from app.video.link.protocol import Packet
from tests.support.disks import files_limited_to
from tests.support.links import RoughPublisher, encoded, numbers_on, recorded_in
from tests.support.waiting import wait_until


def test_a_long_recording_is_cut_at_keyframes_and_can_be_opened_meanwhile(
    listening, port, monkeypatch
):
    monkeypatch.setattr(recorder, "SEGMENT_S", 1)
    sent = encoded(120, bf="2")
    with RoughPublisher(port) as publisher:
        publisher.send(sent[:70])
        wait_until(lambda: listening.recorder.recorded_s > 2.7)
        assert numbers_on(recorded_in(listening.folder)[1])[:45] == list(range(45))
        publisher.send(sent[70:])
        listening.until_number(116)
    segments, shots = listening.recorded()
    assert len(segments) == 3 and numbers_on(shots) == list(range(120))
    with Review(listening.folder) as review:
        assert not review.gaps() and not review.flight.facts.recovered


def test_a_filling_disk_is_announced_and_a_full_one_stops_only_the_recording(
    listening, port, monkeypatch
):
    disk, sent = SimpleNamespace(free=10**9), encoded(90)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    monkeypatch.setattr(recorder, "_LOOK_AT_DISK_S", 0)
    with RoughPublisher(port) as publisher:
        publisher.send(sent[:30])
        wait_until(lambda: listening.recorder.recorded_s > 1.15)
        assert "nearly full: 1.0 GB" in listening.notices[0] and listening.recorder.minutes_left > 1
        disk.free = 10**8
        publisher.send(sent[30:])
        listening.until_number(89)
    # It looks at the disk after each picture, and may not yet have done so after the 30th.
    assert numbers_on(listening.recorded()[1]) in (list(range(30)), list(range(31)))
    assert (
        len(listening.notices) == 2
        and "Recording has stopped. The disk is full" in listening.notices[1]
    )


def test_a_recording_that_finds_the_disk_full_leaves_no_folder(listening, port, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with RoughPublisher(port) as publisher:
        publisher.send(encoded(5))
        wait_until(lambda: listening.notices)
    assert "Not recording. The disk is full" in listening.notices[0]
    assert not listening.folder.exists()


def test_a_write_that_fails_costs_only_the_rest(listening, port):
    sent = encoded(250, crf="1")
    with files_limited_to(150_000), RoughPublisher(port) as publisher:
        publisher.send(sent)
        listening.until_number(249)
        wait_until(lambda: listening.notices)
    numbers = numbers_on(listening.recorded()[1])
    assert 10 < len(numbers) < 240 and numbers[:-1] == list(range(len(numbers) - 1))
    assert "What was recorded is safe" in listening.notices[0]


def stamps(clock, sent_and_arrived):
    return [
        clock.stamp(Packet([], sent, sent), None, at, at).pts_s for sent, at in sent_and_arrived
    ]


def test_the_clock_keeps_the_senders_steps_through_a_hiccup_and_measures_an_outage():
    clock = StreamClock()
    held_up = [(n / 30, max(n / 30, 5) if n > 90 else n / 30) for n in range(300)]
    assert stamps(clock, held_up) == pytest.approx([n / 30 for n in range(300)])
    clock.reconnect()
    assert stamps(clock, [(0, 70), (0.04, 70.05)]) == pytest.approx([70, 70.04], abs=1e-4)
    clock.reconnect()  # a sleeping laptop's monotonic clock stands still
    assert clock.stamp(Packet([]), None, 71, 700).pts_s == pytest.approx(700, abs=0.02)


def test_a_sleep_that_breaks_no_connection_is_an_outage_too():
    clock = StreamClock()
    stamps(clock, [(n / 30, n / 30) for n in range(61)])
    woken = clock.stamp(Packet([], 602, 602), None, 2.03, 602)
    assert woken.pts_s == pytest.approx(602) and not woken.is_continuous


@pytest.mark.parametrize("claimed_rate", [15, 24, 30, 40, 192])
def test_a_clock_at_the_wrong_speed_is_held_to_the_wall(claimed_rate):
    times_s = stamps(StreamClock(), [(n / claimed_rate, n / 30) for n in range(9000)])
    assert times_s[-1] == pytest.approx(300, abs=1.6) and times_s == sorted(set(times_s))


@pytest.mark.parametrize("counts_frames", [False, True])
def test_a_stall_within_a_connection_becomes_one_leap(counts_frames):
    """Three seconds pass after frame 39, and five frames from before them come late."""
    numbers = [*range(45), *range(120, 200)]
    sent = [(i if counts_frames else n) / 25 for i, n in enumerate(numbers)]
    arrived = [n / 25 if n < 40 else max(n / 25, 4.8) for n in numbers]
    steps = np.diff(stamps(StreamClock(), zip(sent, arrived, strict=True)))
    assert np.sort(steps) == pytest.approx([0.04] * 123 + [3.04], abs=0.01)


def test_a_stall_is_a_gap_that_costs_no_picture_and_recording_can_start_between_keyframes(
    listening, port
):
    sent = encoded(60, g="250")
    late = [
        replace(each, pts_ms=each.pts_ms + 1100, dts_ms=each.dts_ms + 1100) for each in sent[30:]
    ]
    listening.feed.recorder = None
    with RoughPublisher(port) as publisher:
        publisher.send(sent[:10])
        listening.until_number(9)
        listening.feed.recorder = listening.recorder
        publisher.send(sent[10:30])
        time.sleep(1.1)
        publisher.send(late)
        listening.until_number(59)
    for shot, frame in zip(listening.recorded()[1], listening.frames, strict=True):
        assert np.array_equal(shot.pixels, frame.pixels)
    with Review(listening.folder) as review:
        assert review.gaps() == [pytest.approx((1.2, 2.3), abs=0.01)]


def test_a_file_that_is_away_during_recovery_is_not_forgotten(listening, port, tmp_path):
    with RoughPublisher(port) as publisher:
        publisher.send(encoded(40))
        wait_until(lambda: listening.recorder.recorded_s > 1.5)
        crashed = shutil.copytree(listening.folder, tmp_path / "crashed")
    away = (crashed / "video-0001.mp4").rename(tmp_path / "away.mp4")
    assert "holds no video" in Summary.of(crashed).problem
    away.rename(crashed / "video-0001.mp4")
    assert Summary.of(crashed).footage_s > 1 and Summary.of(crashed).facts.recovered


def test_the_seam_between_two_files_is_neither_a_gap_nor_unexamined(listening, port):
    with RoughPublisher(port) as publisher:
        publisher.send(encoded(20))
        listening.until_number(19)
        wait_until(lambda: listening.recorder.recorded_s > 0.75)
        later = encoded(20, (384, 192), first=23)  # a new file, 0.12 s after the first has ended
        publisher.send(later)
        listening.until_number(42)
    (first, second), shots = listening.recorded()
    assert first.end_s == second.start_s == shots[19].end_s == pytest.approx(0.92)
