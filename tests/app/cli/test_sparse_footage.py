"""Where frames are too far apart for objects to be followed, no count is given."""

import csv

import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.sparse_footage import is_flight_too_sparse
from app.flight.review.review import Review
from tests.support.stored_flights import car, store_flight

GATE = LineOrZone("gate", 0, ((300, 50), (300, 300)))
YARD = LineOrZone("yard", 0, ((100, 100), (400, 100), (400, 300), (100, 300)))


def steady_and_then_leaping(time_s):
    rng = np.random.default_rng(round(time_s * 10))
    if time_s < 60:
        return [car(10 + int(time_s // 5), 60 + time_s % 5 * 100, 200)]
    return [car(track, *rng.uniform((120, 120), (400, 280))) for track in (1, 2)]


def test_a_sparse_minute_has_no_count_and_the_command_says_why(tmp_path, skytally):
    folder = store_flight(tmp_path / "a", 120, 1, steady_and_then_leaping)
    with Review(folder) as review:
        review.edit(GATE)
        assert is_flight_too_sparse(review)
    out = tmp_path / "counts.csv"
    result = skytally("export", folder, out, "--counts", "--interval", 1, "--json")
    assert result.json["too_sparse"] == ["gate"] and "too far apart" in result.err
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    rightward = [(row["count"], row["too_sparse"]) for row in rows if "right" in row["direction"]]
    assert rightward == [("12", "no"), ("", "yes")]


def test_single_looks_are_enough_for_a_zone_but_not_for_a_line(tmp_path, skytally):
    folder = store_flight(tmp_path / "a", 40, 0.5, lambda t: [car(1 + int(t), 250, 200)])
    with Review(folder) as review:
        review.edit(GATE)
        review.edit(YARD)
        assert not is_flight_too_sparse(review)
    result = skytally("export", folder, tmp_path / "counts.csv", "--counts", "--json")
    assert result.json["too_sparse"] == ["gate"]
