"""The link stage on stored flights."""

import pytest

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.review.review import Review
from app.flight.store.edits import EditLog
from app.flight.store.flight import Flight
from app.operations.linking import link_flight
from app.registration.keyframe_graph import KeyframeGraph
from app.system.threads.progress import Progress
from app.telemetry.samples import blank
from app.telemetry.timeline import Source
from app.telemetry.wgs84 import moved
from tests.support.stored_flights import car, store_flight


def under_a_bridge(time_s):
    return [] if 2 < time_s < 4 else [car(1 if time_s <= 2 else 2, 80 + 80 * time_s, 100)]


def link(folder):
    with Flight(folder) as flight:
        examination = flight.shown_examination()
        link_flight(flight, examination, Progress())
        return examination.tracks()["sighting"].tolist(), examination.links().tolist()


def test_a_car_that_crosses_a_line_unseen_is_counted_once_and_linking_again_changes_nothing(
    tmp_path,
):
    folder = store_flight(tmp_path / "flight", 6, 5, under_a_bridge)
    sightings, links = link(folder)
    assert sightings == [1, 1] and [each[:2] for each in links] == [(2, 1)]
    assert link(folder) == (sightings, links)
    with Flight(folder) as flight:
        EditLog(flight.database).add(LineOrZone("Bridge", 0, ((320, 0), (320, 360))))
    with Review(folder) as review:
        review.reload()
        ((time_s, _),) = list_counted(review, trace_lines_and_zones(review))
    assert time_s == pytest.approx(3)


@pytest.mark.parametrize(("flown_m", "sightings"), [(0, [1, 1]), (60, [1, 2])])
def test_telemetry_decides_where_no_keyframes_do(tmp_path, monkeypatch, flown_m, sightings):
    monkeypatch.setattr(KeyframeGraph, "between", lambda *_: None)
    folder = store_flight(tmp_path / "flight", 6, 5, under_a_bridge)
    samples = blank(7)
    samples["time_s"], samples["height_m"], samples["focal_35mm"] = range(7), 40, 24
    samples["pitch_deg"], samples["yaw_deg"] = -90, 0
    samples["lat"], samples["lon"] = moved(50, 8, 1j * flown_m * (samples["time_s"] > 3))
    with Flight(folder) as flight:
        flight.geodata.add([(Source(name="log"), samples)])
    assert link(folder)[0] == sightings
