import contextlib

import numpy as np
import pytest

from app.flight.store import proxies
from app.flight.store.flight import Flight
from app.operations.flights import make_proxies
from app.operations.player import Player
from app.system.threads.progress import Progress
from tests.support.flights import fail, make_flight, number_on, numbered_pictures, write_timed_video
from tests.support.waiting import wait_until


@contextlib.contextmanager
def playing(folder, notify=fail):
    shown = []
    with Flight(folder) as flight:
        player = Player(folder, flight.segments, lambda: shown.append(player.shots.take()), notify)
    player.start()
    try:
        yield player, shown
    finally:
        player.stop()


def arrives_at(shown, number):
    return wait_until(
        lambda: shown and not shown[-1].from_proxy and number_on(shown[-1].pixels) == number, 20
    )


@pytest.fixture
def folder(tmp_path):
    video = write_timed_video(
        tmp_path / "DJI_0001.MP4", numbered_pictures(60, (256, 128)), np.arange(60) / 60
    )
    return make_flight(tmp_path / "flight", [video])


def test_a_stopped_player_calls_nobody(folder, monkeypatch):
    with playing(folder) as (player, shown):
        shot_at = player._shot_at
        monkeypatch.setattr(player, "_shot_at", lambda at_s: (shot_at(at_s), player.stop())[0])
        player.seek(0.5)
        assert player.join(20) and not shown


def test_seek_step_and_play_to_the_end(folder):
    with playing(folder) as (player, shown):
        for time_s in np.linspace(0.9, 0.5, 200):
            player.seek(time_s)
        arrives_at(shown, 30)
        assert len(shown) < 200
        for step in (1, 1, 1, -1):
            player.step(step)
        arrives_at(shown, 32)
        player.speed = 4
        player.toggle()
        wait_until(lambda: not player.playing)
        assert number_on(shown[-1].pixels) == 59
        player.toggle()
        wait_until(lambda: any(shot.time_s == 0 for shot in shown))


@pytest.mark.parametrize("from_the_card", [True, False])
def test_heavy_video_scrubs_through_a_proxy_and_rests_on_the_exact_frame(
    folder, monkeypatch, from_the_card
):
    monkeypatch.setattr(proxies, "_HEAVY_ABOVE_PX", 1000)
    monkeypatch.setattr(proxies, "_PROXY_SIDES_PX", (128, 64))
    if from_the_card:  # at half the rate, as for 60 fps video
        small = write_timed_video(
            folder.parent / "a.mp4", numbered_pictures(60)[::2], np.arange(30) / 30
        )
        small.rename(folder.parent / "DJI_0001.LRF")
    assert make_proxies(folder, Progress()) is not from_the_card
    with playing(folder) as (player, shown):
        player.seek(31 / 60)
        arrives_at(shown, 31)
        assert shown[0].pixels.shape[1] == 128 and shown[0].size == shown[-1].size == (256, 128)
        assert number_on(shown[0].pixels) == 31 - from_the_card
        for number in (32, 33):
            player.step(1)
            arrives_at(shown, number)


def test_a_proxy_of_another_recording_is_not_used(folder, monkeypatch):
    monkeypatch.setattr(proxies, "_HEAVY_ABOVE_PX", 1000)
    other = write_timed_video(folder.parent / "a.mp4", numbered_pictures(90), np.arange(90) / 30)
    other.rename(folder.parent / "DJI_0001.LRF")
    with Flight(folder) as flight:
        assert proxies.find_proxy(folder, flight.segments[0]) is None


def test_play_works_again_once_a_pulled_video_is_back(folder, tmp_path):
    away, failures = (tmp_path / "DJI_0001.MP4").rename(tmp_path / "away"), []
    with playing(folder, failures.append) as (player, shown):
        player.seek(0)
        wait_until(lambda: failures)
        away.rename(tmp_path / "DJI_0001.MP4")
        player.toggle()
        arrives_at(shown, 59)
