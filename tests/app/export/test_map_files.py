import csv
import io
import json
import re
import subprocess

import numpy as np
import pytest

from app.cli import main
from app.export.request import ExportFormat, Request
from app.flight.ingest.camera_setup import set_base_map
from app.flight.review.review import Review
from app.operations.exports import export
from detector.errors import UserError
from tests.support.oblique import TILTED, swap_telemetry
from tests.support.tools import require_program

NOTE = '<script>alert("&")</script> ]]> 药'
MAP_KINDS = (ExportFormat.GEOJSON, ExportFormat.KML, ExportFormat.GPX)


def written(kind, *folders):
    out = folders[0].parent / f"out{kind.suffixes[0]}"
    export(Request(kind, folders, out))
    return out


def read_by_gdal(path, layer):
    command = [require_program("ogrinfo"), "-ro", "-q", path, layer]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert not result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("kind", "layer", "lines"),
    [
        (ExportFormat.GEOJSON, "out", ""),
        (ExportFormat.KML, "Sightings", "Flight path"),
        (ExportFormat.GPX, "waypoints", "tracks"),
    ],
)
def test_gdal_reads_each_sighting_that_counts(tilted, kind, layer, lines):
    with Review(tilted) as review:
        review.decide(0, "dismissed")
        review.write_note(
            review.sightings.anchor(1), NOTE + "\x07" * (kind != ExportFormat.GEOJSON)
        )
        positions = [review.position(row) for row in np.flatnonzero(review.counted)]
    text = read_by_gdal(out := written(kind, tilted), layer)
    points = [part.partition(")")[0].split() for part in text.split("POINT (")[1:]]
    assert np.array(points, float).tolist() == [[each.lon, each.lat] for each in positions]
    assert NOTE in text
    assert not lines or "LINESTRING" in read_by_gdal(out, lines)


def test_geojson_and_csv_agree_and_negative_degrees_stay_numbers(tilted):
    features = json.loads(written(ExportFormat.GEOJSON, tilted).read_text("utf-8"))["features"]
    rows = csv.DictReader(
        io.StringIO(written(ExportFormat.SIGHTINGS, tilted).read_text("utf-8-sig"))
    )
    for feature, row in zip(features, rows, strict=True):
        fields = feature["properties"]
        assert feature["geometry"]["coordinates"] == [float(row["lon"]), float(row["lat"])]
        assert (fields["class"], fields["position_of"], row["position_of"]) == (
            "car",
            *["object"] * 2,
        )
        assert fields["error_m"] == float(row["error_m"]) > 0 and 0 < fields["score"] <= 1
        assert fields["time_s"] == float(row["position_s"])


def test_geojson_has_what_caltopo_labels_and_colours_by(tilted):
    with Review(tilted) as review:
        review.decide(0, "confirmed")
        review.write_note(review.sightings.anchor(0), NOTE)
    features = json.loads(written(ExportFormat.GEOJSON, tilted).read_text("utf-8"))["features"]
    confirmed, other = (each["properties"] for each in features[:2])
    assert confirmed["title"] == confirmed["name"] == f"#{confirmed['sighting']} car"
    assert confirmed["description"].endswith(NOTE) and "within" in confirmed["description"]
    assert confirmed["marker-color"] == "#FF0000" != other["marker-color"]
    assert len(bytes.fromhex(other["marker-color"].removeprefix("#"))) == 3


def test_the_aircrafts_own_position_is_labelled_in_every_file(tilted, tmp_path):
    swap_telemetry(tilted, TILTED.write_srt(tmp_path / "a.srt", gimbal=False))
    with Review(tilted) as review:
        count = review.totals()["car"]
    for kind in MAP_KINDS:
        labels = 2 if kind is ExportFormat.GEOJSON else 1  # its name and its title
        assert written(kind, tilted).read_text("utf-8").count("AIRCRAFT at #") == labels * count
    table = written(ExportFormat.SIGHTINGS, tilted).read_text("utf-8")
    assert table.count('"","aircraft","no gimbal angles"') == count
    page = written(ExportFormat.REPORT, tilted).read_text("utf-8")
    assert page.count(">the aircraft&#39;s position: no gimbal angles<") == count


def test_the_report_has_the_map_with_or_without_its_base(tilted, tmp_path):
    with Review(tilted) as review:
        set_base_map(review.flight, TILTED.write_base_map(tmp_path / "town.tif"))
        first = review.position(0)
    page = written(ExportFormat.REPORT, tilted).read_text("utf-8")
    assert first.written() in page and "://" not in page
    (tmp_path / "town.tif").unlink()
    without = written(ExportFormat.REPORT, tilted).read_text("utf-8")
    maps = [re.search('alt="Map of the flight" src="([^"]+)', each)[1] for each in (page, without)]
    assert maps[0] != maps[1]


def test_a_flight_without_positions(flight, tilted):
    for kind in MAP_KINDS:
        with pytest.raises(UserError, match="has no GPS positions"):
            written(kind, flight)
    assert not list(flight.parent.glob("out*"))
    features = json.loads(written(ExportFormat.GEOJSON, tilted, flight).read_text("utf-8"))[
        "features"
    ]
    assert sum(each["geometry"] is None for each in features) == 6
    assert "no position: 6" in written(ExportFormat.GPX, tilted, flight).read_text("utf-8")


@pytest.mark.parametrize("kind", MAP_KINDS)
def test_the_operator_is_told_of_confirmed_finds_with_no_position(flight, tilted, kind):
    request = Request(kind, (tilted, flight), tilted.parent / f"team{kind.suffixes[0]}")
    with Review(tilted) as review:
        review.decide(0, "confirmed")
    assert export(request) is None
    with Review(flight) as review:
        for row in np.flatnonzero(review.counted)[:4].tolist():
            review.decide(row, "confirmed")
        name = review.flight.facts.name
    assert export(request).endswith(f"{request.out.name} cannot show them: 4 in {name}.")


def test_gpx_lists_confirmed_finds_first(tilted):
    with Review(tilted) as review:
        latest = int(review.sightings.records["first_s"].argmax())
        review.decide(latest, "confirmed")
    flags = re.findall(r"Flag, (\w+)", written(ExportFormat.GPX, tilted).read_text("utf-8"))
    assert flags[0] == "Red" and set(flags[1:]) == {"Blue"}


@pytest.mark.parametrize("kind", MAP_KINDS)
def test_a_map_file_can_hold_only_the_confirmed_finds(tilted, kind):
    out = tilted.parent / f"team{kind.suffixes[0]}"
    command = ["export", str(tilted), str(out), "--only-confirmed"]
    assert main(command) and not out.exists()  # nothing is confirmed yet
    with Review(tilted) as review:
        review.decide(1, "confirmed")
        name = review.sightings.name(1)
    assert main(command) == 0
    assert set(re.findall(r"#\d+ car", out.read_text("utf-8"))) == {name}
