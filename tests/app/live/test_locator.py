"""Live positions over a simulated flight with no video, so that no test has to wait."""

from collections import deque
from dataclasses import replace

import pytest
import shapely

from app.live.find_follower import FindFollower
from app.live.finds import Find
from app.live.positions.feed_telemetry import FeedTelemetry
from app.live.positions.receivers import MAVLINK, SEI
from app.simulation.flight import Camera
from app.telemetry.samples import sample_of
from tests.support.live_telemetry import PaperFlight
from tests.support.routes import search_route


def straight(time_s):
    return Camera(8 * time_s, 50, 1.0, 96)


def test_a_turn_shows_the_videos_delay_and_an_earlier_find_is_then_corrected():
    flight = PaperFlight(search_route, delay_s=2.0, noise=0.5)
    flight.fly(4)
    (wide, off_m), follower = flight.locate(), FindFollower(flight.locator)
    assert 5 < off_m < wide.error_m
    follower.add(find := Find(feed_id=0, class_name="person"), flight.view(), None)
    follower.locate()
    assert find.position == wide

    flight.fly(12)
    follower.locate()
    position, off_m = flight.locate()
    assert off_m < 2 and position.error_m < 10
    assert find.position.error_m < 10 and find.position.time_s == wide.time_s
    ((stored, _),) = flight.locator.telemetry_to_store()
    assert stored.alignment == "pictures" and stored.offset_s == pytest.approx(2, abs=0.3)

    flight.telemetry.connections += 1  # the video may come back with another delay
    flight.fly(0.4)
    assert flight.locator.situation.delay.doubt_s == MAVLINK.doubt_s


def test_a_position_stays_with_the_object_that_raised_it_when_its_track_leaves():
    flight = PaperFlight(search_route, SEI)
    flight.fly(6)
    follower, find = FindFollower(flight.locator), Find(feed_id=0, class_name="person")
    follower.add(find, flight.view(), None)
    follower.locate()
    first, follower._views[find].latest = find.position, flight.view((480, 270))
    follower.locate()
    assert not first.moving and find.position == replace(first, moving=True)


def test_steady_flight_hides_the_delay_so_the_radius_stays_wide_enough():
    flight = PaperFlight(straight, delay_s=3.0, noise=2)
    flight.fly(1)
    assert flight.locate()[0] is None  # too little has come to show what the delay could do
    flight.fly(20)
    position, off_m = flight.locate()
    assert 15 < off_m < position.error_m and flight.locator.situation.delay == MAVLINK


def test_stale_telemetry_gives_no_position_and_leaves_a_gap_in_the_searched_ground():
    flight = PaperFlight(straight, SEI)
    flight.fly(6)
    assert flight.locate()[1] < 1 and not flight.locator.situation.problem
    flight.is_sending = False
    flight.fly(0.5)
    assert flight.locate()[0] is None
    flight.fly(16)
    situation = flight.locator.situation
    assert situation.problem == "no telemetry for 17 s" and not situation.aircraft
    flight.is_sending = True
    flight.fly(4)
    assert flight.locate()[1] < 1
    rings = flight.locator.situation.chart.examined_m
    assert len(rings) == 2
    assert all(shapely.Polygon([(m.real, m.imag) for m in ring]).area > 2000 for ring in rings)


def test_a_sender_that_repeats_an_old_position_gives_none_until_it_recovers():
    flight = PaperFlight(lambda time_s: straight(min(time_s, 12)), SEI)
    flight.fly(6)
    flight.frozen_at_s = flight.time_s
    flight.fly(1)
    follower, find = FindFollower(flight.locator), Find(feed_id=0, class_name="person")
    follower.add(find, flight.view(), None)
    follower.locate()
    assert find.position  # the picture has not yet shown the fault
    flight.fly(4)
    follower.locate()
    assert not find.position and find.why_unplaced == "the telemetry repeats an old position"

    flight.locator._steps = deque(flight.locator._steps, maxlen=12)  # in place of a minute
    flight.fly(10)  # in a hover, which alone would not show it
    assert flight.locate()[0] is None and flight.locator.situation.problem == find.why_unplaced
    flight.frozen_at_s = None
    flight.fly(6)  # and an honest hover repeats its samples too
    assert flight.locate()[1] < 1


def test_the_radius_holds_between_the_samples_of_a_slow_sender():
    flight = PaperFlight(lambda time_s: Camera(20 * time_s, 50, 1.0, 96), SEI, every=10)
    flight.fly(5)
    position, off_m = flight.locate((480, 270))
    assert 15 < off_m < position.error_m


def test_old_samples_are_let_go():
    telemetry = FeedTelemetry()
    for time_s in range(2000):
        telemetry.add(SEI, sample_of(time_s / 10, lat=1, lon=1))
    assert not telemetry.around(10) and len(telemetry.around(200)[0][1]) == 700
