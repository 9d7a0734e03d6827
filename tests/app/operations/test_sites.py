import csv
import os
import re
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from app.export.formats import ExportFormat
from app.export.request import Request
from app.flight.library import remember_flight
from app.flight.review.review import Review
from app.flight.sites.site_store import all_sites, read_site
from app.operations import site_shapes, site_stock, sites
from app.operations.counting import move_points, save_lines_and_zones
from app.operations.exports import export_file
from app.operations.site_stock import take_stock
from app.system.threads.progress import Progress
from app.tracking.box_filter import BoxFilter
from detector.errors import UserError
from tests.support.visits import GATE_M, VISITS, YARD_M

FIRST = VISITS["first"]


@pytest.fixture
def site(visits):
    """It has the first flight, with a gate drawn on a picture and the yard on the map."""
    with Review(visits["first"]) as review:
        review.edit(replace(FIRST.shape("Gate", GATE_M), directions=("in", "out"), side="W"))
    site = sites.create_site("Depot")
    add(site, visits["first"])
    FIRST.draw_on_map(site, visits["first"], "Yard", YARD_M)
    return site


def add(site, *folders):
    return sites.add_flights(site.id, folders, Progress())


def shapes_of(folder):
    with Review(folder) as review:
        return {each.name: each for each in review.lines_and_zones.values()}


def yard_stock(site):
    return [(e.total, e.seen_percent) for e in take_stock(site.id, Progress()).stocks]


def test_a_flight_is_offered_by_position_or_look_but_never_to_a_twin(site, visits):
    offers = {
        name: sites.offer_site(visits[name], Progress()) for name in ("west", "no gps", "twin")
    }
    assert [each and each.by for each in offers.values()] == ["position", "look", None]
    with Review(visits["west"]) as review:
        sites.decline_site(site.id, review.flight.facts.id)
    assert sites.offer_site(visits["west"], Progress()) is None


def test_each_day_has_its_own_stock_and_two_batteries_count_their_overlap_once(
    site, visits, tmp_path
):
    add(site, visits["west"])
    (whole, whole_seen), (part, part_seen) = yard_stock(site)
    assert (whole, whole_seen) == (FIRST.cars_in(YARD_M), 100) and 60 < part_seen < 85
    add(site, visits["east"])
    later = VISITS["west"].cars_in(YARD_M)
    assert yard_stock(site) == [(whole, 100), (later, 100)] and part < later != whole

    folders = tuple(visits[name] for name in ("first", "west", "east"))
    export_file(Request(ExportFormat.COUNTS, folders, out := tmp_path / "a.csv"), Progress())
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    present = [(e["count"], e["seen_percent"]) for e in rows if e["direction"] == "present"]
    assert present == [(str(whole), "100"), (str(later), "100")]
    export_file(Request(ExportFormat.REPORT, folders, out := tmp_path / "a.html"), Progress())
    words = " ".join(re.sub(r"<[^>]*>", " ", out.read_text("utf-8")).split())
    assert f"Yard, 2026-06-01 present {whole} {whole}" in words
    assert f"Yard, 2026-06-08 present {later} {later}" in words
    assert f"present {whole + later}" not in words


def test_pictures_place_a_line_where_gps_errs_and_a_shared_change_follows(site, visits):
    add(site, visits["west"])
    west, gate = VISITS["west"], shapes_of(visits["west"])["Gate"]
    assert (gate.directions, gate.side, gate.by_gps) == (("in", "out"), "W", False)
    assert np.abs(west.corners_m(visits["west"], "Gate") - GATE_M).max() < 0.5

    moved_m = np.add(GATE_M, (4, 0))
    with Review(visits["first"]) as review:
        move_points(review, min(review.lines_and_zones), 0, FIRST.shape("", moved_m).points)
    site_shapes.update_flights(site.id, Progress())
    assert shapes_of(visits["west"])["Gate"] == gate
    sites.share_flight(site.id, visits["first"], Progress())
    assert np.abs(west.corners_m(visits["west"], "Gate") - moved_m).max() < 0.5

    gate_key, yard_key = (each.key for each in read_site(site.id).shapes)
    with pytest.raises(UserError, match=r"west shows only \d+% of Yard"):
        west.draw_on_map(site, visits["west"], "Yard", YARD_M, yard_key)
    with Review(visits["west"]) as review:
        gate_id = min(review.lines_and_zones)
        own = replace(review.lines_and_zones[gate_id], points=((9, 9), (99, 99)))
        save_lines_and_zones(review, [(gate_id, own)])
    site_shapes.rename_shape(site.id, gate_key, "Barrier")
    site_shapes.remove_shape(site.id, yard_key)
    site_shapes.update_flights(site.id, Progress())
    assert shapes_of(visits["west"]) == {"Barrier": replace(own, name="Barrier")}


def test_gps_alone_says_so_and_ground_that_was_not_seen_is_no_zero(site, visits):
    notes = add(site, visits["snow"], visits["twin"])
    assert "In snow, GPS alone placed Gate, Yard" in notes[0]
    assert "twin does not show Gate, Yard" in notes[1]
    _, snow, twin = take_stock(site.id, Progress()).stocks
    assert snow.remarks == ["placed by GPS alone"] and snow.total
    assert (twin.total, twin.remarks) == (None, ["not seen"])


def test_zones_outlive_the_flight_that_they_were_drawn_on_and_a_moved_flight_is_found(site, visits):
    add(site, visits["west"])
    shutil.rmtree(visits["first"])
    remember_flight(shutil.move(visits["west"], visits["west"].with_name("moved")))
    add(site, visits["no gps"])
    assert np.abs(VISITS["no gps"].corners_m(visits["no gps"], "Gate") - GATE_M).max() < 0.5
    stock = take_stock(site.id, Progress())
    assert [bool(each.total) for each in stock.stocks] == [False, True, True]
    assert stock.notes[0].startswith("first is no longer in")


def test_a_kept_stock_is_used_until_a_verdict_changes_its_flight(site, visits, monkeypatch):
    ((cars, _),) = yard_stock(site)
    os.utime(visits["first"] / "flight.sqlite", (0, 0))
    counted = take_stock(site.id, Progress()).stocks
    with monkeypatch.context() as patch:
        patch.delattr(site_stock, "opened_member")
        assert take_stock(site.id, Progress()).stocks == counted
    with Review(visits["first"]) as review:
        review.decide(counted[0].items[0].row, "dismissed")
    assert yard_stock(site) == [(cars - 1, 100)]


def test_a_class_that_a_day_could_not_count_is_no_zero(site, visits, tmp_path):
    add(site, visits["west"], visits["east"])
    first, later = take_stock(site.id, Progress()).stocks
    with Review(visits["first"]) as review:
        review.decide(first.items[0].row, "confirmed", "forklift")

    def exported():
        out = site_stock.export_stock(site.id, tmp_path / "stock.csv", Progress())
        rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
        return [(e["car"], e["forklift"], e["remarks"]) for e in rows]

    def switch_off_cars(folder):
        with Review(folder) as review:
            review.box_filter = BoxFilter(review.box_filter.threshold, frozenset({"car"}))
            review.save_filter()

    assert exported() == [
        (str(first.total - 1), "1", ""),
        (str(later.total), "", "not counted: forklift"),
    ]
    switch_off_cars(visits["west"])
    assert exported()[1][2] == "not counted: forklift; not counted in every flight: car"
    switch_off_cars(visits["east"])
    assert exported()[1] == ("", "", "not counted: car, forklift")


def test_names_are_checked_and_a_newer_file_is_left_alone(home):
    site = sites.create_site("Depot")
    for name, cause in ((" depot ", "called Depot already"), ("", "needs a name")):
        with pytest.raises(UserError, match=cause):
            sites.create_site(name)
    (path,) = (home / "sites").iterdir()
    path.write_text(newer := '{"format": 2, "places": []}')
    with pytest.raises(UserError, match="newer Skytally"):
        sites.rename_site(site.id, "Yard")
    assert all_sites() == [] and path.read_text() == newer
