"""Every version of Skytally must open every folder of examples here, and lose nothing of it."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from app.cli import main as skytally
from app.flight.archives.unpacking import unpacking
from app.flight.labelling.corrections import Corrections
from app.flight.library import Summary
from app.flight.maps import searches
from app.flight.review.review import Review
from app.flight.sites import site_store
from app.flight.store import database, schema
from app.flight.store.edits import EditLog
from app.home import layout, settings
from app.home.model_import import add_model
from app.home.model_library import ModelEntry
from app.retraining import runs
from app.telemetry.wgs84 import offset_m
from detector.errors import UserError
from detector.models import card
from detector.models.architecture import Architecture
from tests.formats import reading

VERSIONS = sorted(Path(__file__).parent.glob("version-*"))
CAR_PARK = "data/flights/0001 Car park"
LEEWAY = {"brightness": 1, "box": 0.1, "score": 0.01, "lat": 1e-5, "lon": 1e-5, "error_m": 1}
"""For what is decoded or worked out, rather than read."""


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def example(request, tmp_path, monkeypatch):
    copy = shutil.copytree(request.param, tmp_path / "Flüge 药品")
    monkeypatch.setenv("SKYTALLY_HOME", str(copy / "data"))
    return copy


def expected_in(example):
    return json.loads((example / "expected.json").read_bytes())


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def assert_holds(found, expected, *where):
    """A later version may give more fields, but no fewer and no other values."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, (*where, key)
            assert_holds(found[key], value, *where, key)
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for own, value in zip(found, expected, strict=True):
            assert_holds(own, value, *where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=LEEWAY.get(where[-1], 1e-4)), where
    else:
        assert found == expected, where


def test_everything_is_read_as_it_was_written(example):
    expected = expected_in(example)
    networks = expected.pop("networks")
    assert_holds(reading.read_everything(example), expected)
    for architecture, digest in networks:
        assert reading.tensors_of(Architecture(**architecture)) == digest, architecture["name"]


def test_work_on_a_flight_goes_on_where_it_stopped(example, tmp_path):
    with Review(example / CAR_PARK) as review:
        corrections, totals = Corrections(review), review.totals()
        assert review.undo(redo=True).text == "undone" and corrections.undo(redo=True) == 2
        assert [each.text for each in review.bookmarks.values()] == ["Second pass", "undone"]
        assert [each.class_name for each in corrections.frame(2).labels] == ["undone"]
        review.flight.database.rows("DELETE FROM sitings")
        review.decide(review.sightings.row_of(6), "dismissed")
        assert review.totals() == totals | {"car": totals["car"] - 1, "undone": 1}
        corrections.undo()
    with Review(example / CAR_PARK) as review:  # from the stored boxes and telemetry alone
        again = [review.position(row) for row in range(len(review.sightings.records))]
    for position, was in zip(again, expected_in(example)["0001 Car park: positions"], strict=True):
        assert abs(offset_m(was["lat"], was["lon"], position.lat, position.lon)) < 3
    for name in ("report.html", "clip.mp4"):
        assert skytally(["export", str(example / CAR_PARK), str(tmp_path / name)]) == 0
    assert "Door open, 药品 inside" in (tmp_path / "report.html").read_text("utf-8")


def test_the_newest_examples_are_of_todays_formats():
    data = VERSIONS[-1] / "data"
    for pattern, module in {
        "runs/*/run.json": runs,
        "settings.json": settings,
        "layout.json": layout,
        "searches/*.json": searches,
        "sites/*.json": site_store,
    }.items():
        (path,) = data.glob(pattern)
        assert json.loads(path.read_bytes())["format"] == module.FORMAT_VERSION, pattern
    path = VERSIONS[-1] / CAR_PARK / database.FILE_NAME
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as flight:
        assert flight.execute("PRAGMA user_version").fetchone() == (schema.FORMAT_VERSION,)
    with safe_open(data / "models/yard.safetensors", "numpy") as model:
        for metadata in (
            model.metadata(),
            json.loads((data / "models/boats.onnx.card").read_bytes()),
        ):
            assert metadata["skytally_format"] == str(card.FORMAT_VERSION)


@pytest.mark.parametrize(
    ("name", "change", "version", "values"),
    [
        ("settings.json", settings.change_settings, settings.FORMAT_VERSION, {"operator": "Ольга"}),
        ("layout.json", layout.change_layout, layout.FORMAT_VERSION, {"theme": "sunlight"}),
    ],
)
def test_a_change_keeps_the_rest_and_takes_todays_format(example, name, change, version, values):
    path = example / "data" / name
    before = json.loads(path.read_bytes())
    change(**values)
    assert_holds(json.loads(path.read_bytes()), before | values | {"format": version})


@pytest.mark.parametrize(
    "archive",
    sorted(Path(__file__).parent.glob("version-*/*.zip")),
    ids=lambda path: path.parent.name,
)
def test_a_zip_file_holds_its_flights_work(archive, tmp_path):
    with unpacking(archive, tmp_path / "flight", lambda share: None) as flight:
        edits = reading.plain(EditLog(flight.database).read())
    assert_holds(edits, expected_in(archive.parent)["0003 Next day: edits"])
    assert (tmp_path / "flight/search-area.geojson").is_file()


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_no_example_names_a_folder_of_the_machine_that_made_it(version):
    files = contents_of(version)
    assert len(files) > 10 and sum(map(len, files.values())) < 1_000_000
    for path, content in files.items():
        assert not re.search(rb"(?<![\w.:/])/\w{3,}/\w+/", content), path


def test_a_newer_version_of_each_is_refused_untouched(example):
    data = example / "data"
    for name, changed in (("settings", "model"), ("layout", "window"), ("runs/0001/run", "new")):
        path = data / f"{name}.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 99, changed: [{}]}))
    beside, model = data / "models/boats.onnx.card", data / "models/yard.safetensors"
    newer = {"skytally_format": "99", "card": "[]"}
    beside.write_text(json.dumps(newer))
    save_file({name: each.copy() for name, each in load_file(model).items()}, model, newer)
    with closing(sqlite3.connect(example / CAR_PARK / database.FILE_NAME)) as flight:
        flight.executescript("PRAGMA user_version = 99; ALTER TABLE facts RENAME TO other")
    before = contents_of(example)

    for use in (
        lambda: Review(example / CAR_PARK),
        lambda: add_model(model, input_scale=2),
        lambda: add_model(beside.with_suffix(""), input_scale=2),
        lambda: settings.change_settings(model="starter"),
        lambda: runs.Run.all()[0].change(reason=""),
    ):
        with pytest.raises(UserError, match="Update"):
            use()
    assert "Update" in Summary.of(example / CAR_PARK).problem
    assert "Update" in ModelEntry.of(model).problem
    layout.change_layout(map_share=0.7)
    assert layout.read_layout() == layout.Layout() and contents_of(example) == before
