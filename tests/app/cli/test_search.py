import shutil
import subprocess
from xml.etree import ElementTree

import cv2
import msgspec
import pytest
import shapely

from app.flight.maps.searches import all_searches
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.pictures import decode_jpeg
from app.operations.library import remove_flight
from app.telemetry.wgs84 import LatLon, offset_m
from detector.verification.calibration import Calibration, Recall, Weights
from tests.support.oblique import TILTED
from tests.support.tools import require_program

NAME = 'Ridge <b>&"north"'
CORNERS_M = [(-80, -60), (80, -60), (80, 140), (-80, 140)]
RECALL = Recall(0, 0, 100), Recall(10, 40, 100), Recall(17, 80, 100), Recall(32, 3, 3)


@pytest.fixture
def area(tmp_path):
    lats, lons = TILTED.lat_lon(*zip(*CORNERS_M, strict=True))
    ring = list(zip(lons.tolist(), lats.tolist(), strict=True))
    (path := tmp_path / "area.geojson").write_text(shapely.to_geojson(shapely.Polygon(ring)))
    return path


def searched(folder, *, scale=7, until_s=99, recall=(), **changes):
    """Rewrites a flight as if only some frames had been searched, at that scale."""
    with Flight(folder) as flight:
        examination, weights = flight.shown_examination(), Weights(1, 0, 0)
        calibration = Calibration(weights, weights, weights, person_recall=recall)
        examination.amend(
            msgspec.structs.replace(examination.method, calibration=calibration, **changes)
        )
        flight.database.rows("UPDATE frames SET scale = ? * (time_s < ?)", scale, until_s)
        flight.database.rows("DELETE FROM sitings")
        flight.change(id=folder.name)
    return folder


@pytest.fixture
def search(skytally):
    def run(*arguments):
        result = skytally("search", NAME, *arguments, "--json")
        assert result.status == 0, result.err
        return result.json

    return run


def test_a_search_adds_up_its_flights_and_outlives_them(search, tilted, area, tmp_path, home):
    early = searched(shutil.copytree(tilted, home / "flights/early"), until_s=1, recall=RECALL)
    twin = searched(shutil.copytree(early, tmp_path / "twin"), until_s=1, recall=RECALL)
    empty = search("--area", area)
    assert empty["area_ha"] == pytest.approx(3.2, rel=1e-3) == empty["gaps"][0]["ha"]
    assert (empty["seen_ha"], empty["probability_in_the_open"]) == (0, None)

    one = search("--add", early)
    assert sum(band["ha"] for band in one["by_pixels"]) == pytest.approx(one["seen_ha"], abs=1e-3)
    assert one["seen_ha"] + sum(gap["ha"] for gap in one["gaps"]) == pytest.approx(3.2, rel=1e-3)
    assert {band["least_px"] for band in one["by_pixels"]} <= {10, 13}
    assert one["probability_in_the_open"] == pytest.approx(0.4 * one["seen_ha"] / 3.2, abs=1e-3)
    assert "ignores cover" in " ".join(one["notes"]) and "not cleared" in one["notes"][0]
    again = search("--add", twin)
    assert again["probability_in_the_open"] == one["probability_in_the_open"]

    search("--remove", twin)
    whole = search("--add", searched(tilted))
    assert whole["seen_ha"] > 1.5 * one["seen_ha"] > 0  # a frame that is only followed adds nothing
    assert whole["probability_in_the_open"] == one["probability_in_the_open"]

    search("--remove", tilted)
    searched(early, recall=RECALL)
    remove_flight(early.resolve(), [], lambda folder: not shutil.rmtree(folder))
    kept = search()
    assert kept["seen_ha"] == whole["seen_ha"] and "has been deleted" in kept["notes"][-1]
    assert search("--remove", early)["seen_ha"] == 0


def test_the_confirmed_finds_of_every_flight_are_handed_over_with_the_search(
    search, skytally, tilted, area, home
):
    second, wanted = shutil.copytree(tilted, home / "flights/second"), {}
    for folder, rows in ((tilted, [0]), (second, [0, 1])):
        with Review(folder) as review:
            review.flight.change(id=folder.name, name=folder.name)
            review.decide_all(rows, "confirmed")
            review.decide(2, "dismissed")
            for row in rows:
                name = review.sightings.name(row) + f" of {folder.name}" * (row == 0)
                wanted[name] = review.position(row).lat, review.position(row).lon

    def waypoints():
        search("--export", out := area.with_name("out.gpx"), "--overwrite")
        points = ElementTree.parse(out).findall("{*}wpt")
        return {e.findtext("{*}name"): (float(e.get("lat")), float(e.get("lon"))) for e in points}

    result = search("--area", area, "--add", tilted, second)
    assert sorted((each["lat"], each["lon"]) for each in result["finds"]) == sorted(wanted.values())
    assert waypoints() == wanted
    assert "The largest gap" in result["notes"][1]  # where the window shows it without scrolling
    for suffix in ("kml", "geojson"):
        search("--export", out := area.with_name(f"out.{suffix}"))
        assert all(name in out.read_text("utf-8") for name in wanted)
    assert skytally("export", tilted, report := area.with_name("report.html")).status == 0
    assert report.read_text("utf-8").count(" of second") == 2

    with Review(second) as review:
        review.flight.change(name="tilted")
        assert len(waypoints()) == 3
        assert search()["notes"][-1].startswith(f"tilted of {review.flight.facts.started:%Y-%m-%d}")
        review.flight.change(name="second")
        review.decide(1, "dismissed")
        del wanted[review.sightings.name(1)]
    remove_flight(second.resolve(), [], lambda folder: not shutil.rmtree(folder))
    assert waypoints() == wanted


def test_what_cannot_be_known_is_not_claimed(search, tilted, area):
    coarse = search("--area", area, "--add", searched(tilted, scale=1, recall=RECALL))
    assert coarse["seen_ha"] == 0 < coarse["too_coarse_ha"] and "fly lower" in coarse["notes"][-1]
    searched(tilted, recall=RECALL, classes=("car", "boat"))
    assert search()["seen_ha"] == 0
    searched(tilted, recall=RECALL, classes=("car", "person"))
    assert search()["probability_in_the_open"]
    with Flight(tilted) as flight:
        colour = flight.facts.thumbnail
        flight.change(thumbnail=cv2.imencode(".jpg", decode_jpeg(colour)[..., 1])[1].tobytes())
        assert search()["probability_in_the_open"] is None
        flight.change(threshold=0.8, thumbnail=colour)
    raised = search()
    assert raised["seen_ha"] and raised["probability_in_the_open"] is None


@pytest.mark.parametrize(
    ("suffix", "layer"), [("geojson", "out"), ("kml", "Gaps"), ("gpx", "tracks")]
)
def test_gdal_finds_the_gaps_in_each_format(search, skytally, tilted, area, suffix, layer):
    out = area.with_name(f"out.{suffix}")
    result = search("--area", area, "--add", searched(tilted), "--export", out)
    alone = out.read_text("utf-8")
    assert skytally("export", tilted, out, "--overwrite").status == 0
    assert alone.count("Gap 1 ") == out.read_text("utf-8").count("Gap 1 ") > 0
    command = [require_program("ogrinfo"), "-ro", "-q", out, layer]
    read = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    gaps_m2, origin = 0, LatLon(*TILTED.origin)
    for feature in read.stdout.split("OGRFeature"):
        if "= Gap " in feature:
            lons, lats = shapely.get_coordinates(shapely.from_wkt(feature.split("\n")[-3])).T
            ring_m = offset_m(*origin, lats, lons)
            gaps_m2 += shapely.Polygon(zip(ring_m.real, ring_m.imag, strict=True)).area
    assert not read.stderr
    assert gaps_m2 / 10_000 == pytest.approx(sum(gap["ha"] for gap in result["gaps"]), rel=1e-3)


def test_a_refusal_changes_nothing_and_deleting_frees_the_flights(search, skytally, tilted, area):
    for wrong in (["--area", tilted], ["--add", area], ["--add", tilted, "--export", "a.shp"], []):
        assert skytally("search", NAME, *wrong).status == 1 and not all_searches()
    search("--add", tilted)
    assert skytally("search").out == f"{NAME}\n"
    search("--delete")
    with Flight(tilted) as flight:
        assert flight.facts.search is None and not all_searches()
