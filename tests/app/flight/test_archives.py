import json
import shutil
import sqlite3
import zipfile
from collections import namedtuple
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
import shapely

from app.cli import main
from app.flight import library
from app.flight.archives import unpacking as reader
from app.flight.archives.importing import import_archive
from app.flight.archives.packing import pack_flight
from app.flight.maps.searches import SEARCHES, read_search
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.recording import recording_lock
from app.flight.store.records import encode
from app.geo.camera_poses import CameraSetup
from app.operations.searches import add_flight, create_search, draw_area
from app.system.threads.progress import Progress
from app.telemetry.wgs84 import LatLon
from detector.errors import Cancelled, UserError
from detector.images import write_jpeg
from tests.support.flights import fail, make_flight, rows_of


def packed(folder, out, with_footage=True, progress=lambda share: None):
    with Flight(folder) as flight:
        pack_flight(flight, out, progress, with_footage=with_footage)
    return out


def imported(path, notify=fail):
    return import_archive(path, notify, Progress())


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content.read_bytes() if isinstance(content, Path) else content)
    return path


def tampered(flight, sql, *values):
    with closing(sqlite3.connect(flight / "flight.sqlite")) as connection, connection:
        connection.execute(sql, values)
    return flight / "flight.sqlite"


def refused(path, home, match):
    with pytest.raises(UserError, match=match):
        imported(path)
    assert not list((home / "flights").iterdir())


def test_a_flight_arrives_with_its_work_its_video_and_its_snapshots(flight, tmp_path):
    with Review(flight) as review:
        review.decide(rows_of(review, "bus")[0], "dismissed")
        totals, facts = review.totals(), review.flight.facts
        with review.flight.footage() as footage:
            picture = footage.shot_at(2).pixels
    write_jpeg(flight / "snapshots" / "one.jpg", picture)
    folder = imported(packed(flight, tmp_path / "Monday.ZIP"))
    assert library.flight_folders() == [folder]
    assert (folder / "snapshots/one.jpg").read_bytes() == (
        flight / "snapshots/one.jpg"
    ).read_bytes()
    with Review(folder) as review, review.flight.footage() as footage:
        assert (review.totals(), review.flight.facts) == (totals, facts) and "bus" not in totals
        assert review.flight.segments[0].locate(folder).is_relative_to(folder)
        assert (footage.shot_at(2).pixels == picture).all()


def test_any_program_unpacks_a_flight_that_names_no_path_of_the_sender(flight, tmp_path):
    with Flight(flight) as opened:
        terrain = CameraSetup(terrain=str(tmp_path / "private-map" / "Hills.tif"))
        opened.change(base_map=str(tmp_path / "private-map.tif"), setup=terrain)
        opened.database.put("sitings", [(opened.facts.examination, encode(terrain), 0, b"")])
        video = Path(opened.segments[0].path)
    shutil.unpack_archive(packed(flight, tmp_path / "a.zip"), tmp_path / "by hand")
    content = (tmp_path / "by hand" / "flight.sqlite").read_bytes()
    assert b"private-map" not in content and video.parent.name.encode() + b"/DJI" not in content
    with Flight(tmp_path / "by hand") as opened:
        assert not opened.missing_segments() and opened.facts.setup.terrain == "Hills.tif"


def test_a_second_copy_stands_beside_the_first_and_shares_its_video(flight, tmp_path):
    small, notices = packed(flight, tmp_path / "small.zip", with_footage=False), []
    assert zipfile.ZipFile(small).namelist() == ["flight.sqlite"]
    with Flight(alone := imported(small)) as first:
        assert first.missing_segments()
    shutil.rmtree(alone)
    whole = imported(packed(flight, tmp_path / "whole.zip"))
    with Flight(whole) as first, Flight(imported(small, notices.append)) as second:
        assert second.facts.name == f"{first.facts.name} (copy)" and second.facts.name in notices[0]
        assert second.facts.id != first.facts.id and not second.missing_segments()


def test_a_searchs_area_arrives_but_replaces_none(flight, tmp_path, home):
    def area_with(side_m):
        draw_area(ref, LatLon(47, 8), side_m * np.array([0, 1, 1 + 1j, 1j]))
        return shapely.from_wkt(read_search(ref).area)

    add_flight(ref := create_search("Lakeside"), flight, Progress())
    area, archive = area_with(200), packed(flight, tmp_path / "a.zip")
    SEARCHES.delete(ref.id)
    shutil.rmtree(imported(archive))
    assert shapely.from_wkt(read_search(ref).area).hausdorff_distance(area) < 1e-6
    SEARCHES.delete(ref.id)
    assert main(["analyze", str(archive), "--out", str(tmp_path / "copy")]) == 0
    assert shapely.from_wkt(read_search(ref).area).hausdorff_distance(area) < 1e-6
    own = area_with(500)
    imported(archive)
    assert shapely.from_wkt(read_search(ref).area) == own


def test_stills_of_one_name_from_two_cards_stay_apart(tmp_path):
    paths = [tmp_path / card / "DJI_0001.JPG" for card in "ab"]
    for shade, path in enumerate(paths):
        write_jpeg(path, np.full((64, 64, 3), 200 * shade, np.uint8))
    archive = packed(make_flight(tmp_path / "flight", paths), tmp_path / "a.zip")
    with Flight(folder := imported(archive)) as flight:
        stills = {each.locate(folder).read_bytes() for each in flight.segments}
        assert {each.name for each in flight.segments} == {"DJI_0001.JPG"}
    assert stills == {path.read_bytes() for path in paths}


@pytest.mark.parametrize("root", ["", "0003 Monday/", "Desktop\\Monday\\"])
def test_a_folder_that_was_zipped_by_hand_is_read(flight, junction_video, tmp_path, root):
    files = {
        f"{root}flight.sqlite": flight / "flight.sqlite",
        f"{root}{junction_video.name}": junction_video,
        "__MACOSX/._flight.sqlite": b"litter",
    }
    with Flight(imported(zipped(tmp_path / "a.zip", files))) as opened:
        assert opened.shown_examination() and not opened.missing_segments()


def test_a_flight_of_the_first_format_is_read(tmp_path):
    old = next((Path(__file__).parents[2] / "formats/version-1").rglob("flight.sqlite")).parent
    with Review(imported(Path(shutil.make_archive(tmp_path / "old", "zip", old)))) as review:
        assert review.examination


def test_no_name_in_an_archive_leads_out_of_the_flight(flight, junction_video, tmp_path, home):
    with Flight(flight) as opened:
        hostile = {"path": "//server/share/run.lnk", "relative_path": "../../escaped.lnk"}
        segment = msgspec.structs.replace(opened.segments[0], **hostile)
        terrain = CameraSetup(terrain="//server/share/hills.tif")
        opened.change(base_map="//server/share/map.tif", setup=terrain)
    tampered(flight, "UPDATE segments SET segment = ?", msgspec.json.encode(segment).decode())
    files = {
        "flight.sqlite": tampered(
            flight, "UPDATE examinations SET method = json_set(method, '$.path', '//server/m')"
        ),
        "../../escaped.lnk": junction_video,
        str(tmp_path / "absolute.jpg"): b"x",
        "snapshots/../../../escaped.jpg": b"x",
        "snapshots/CON.jpg": b"x",
        "snapshots/run.exe": b"x",
        "proxies/0.mp4": b"x",
    }
    archive, before = zipped(tmp_path / "a.zip", files), set(tmp_path.rglob("*"))
    folder = imported(archive)
    new = {each for each in set(tmp_path.rglob("*")) - before if each.is_file()}
    assert {each.relative_to(folder).as_posix() for each in new if each.name[0] != "."} == {
        "flight.sqlite",
        "footage/run.lnk.video",
        "snapshots/CON_.jpg",
    }
    assert b"//server" not in (folder / "flight.sqlite").read_bytes()


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TRIGGER t AFTER INSERT ON edits BEGIN DELETE FROM edits; END",
        "CREATE VIEW v AS SELECT 1",
    ],
)
def test_a_database_that_would_run_something_is_refused(flight, tmp_path, home, sql):
    refused(zipped(tmp_path / "a.zip", {"flight.sqlite": tampered(flight, sql)}), home, "changed")


def test_what_is_no_whole_flight_is_refused_and_leaves_nothing(flight, tmp_path, home):
    path, database = tmp_path / "a.zip", (flight / "flight.sqlite").read_bytes()
    whole = packed(flight, path).read_bytes()
    changed, gapped = whole[:-900] + b"?" + whole[-899:], whole[:500] + whole[600:]
    for content in (b"", b"text", whole[: len(whole) // 2], changed, gapped):
        path.write_bytes(content)
        refused(path, home, "damaged or incomplete")
    refused(zipped(path, {"notes.txt": b"x"}), home, "holds no Skytally flight")
    refused(zipped(path, {"a/flight.sqlite": database, "b/flight.sqlite": database}), home, "2 fl")
    refused(zipped(path, {"flight.sqlite": b"text" * 100}), home, "damaged")
    refused(zipped(path, {"flight.sqlite": database[: len(database) // 2]}), home, "damaged")
    newer = tampered(flight, "PRAGMA user_version = 99")
    refused(zipped(path, {"flight.sqlite": newer}), home, r"a\.zip has flight format 99")


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE tracks SET track = substr(track, 2)",
        "UPDATE segments SET segment = 7",
        "DROP TABLE crops",
        "CREATE TABLE e AS SELECT * FROM examinations; DROP TABLE examinations;"
        "ALTER TABLE e RENAME TO examinations",
        """UPDATE facts SET value = 'false,"base_map":"/other.tif"' WHERE name = 'recovered'""",
        """UPDATE facts SET value = '"2026-06-01T10:00:00"' WHERE name = 'started'""",
        f"""UPDATE facts SET value = '{{"id":"{"a" * 300}","name":""}}' WHERE name = 'site'""",
    ],
    ids=["record", "number", "table", "key", "two facts", "no zone", "long id"],
)
def test_a_flight_that_was_damaged_before_it_was_zipped_is_refused(flight, tmp_path, home, sql):
    with closing(sqlite3.connect(database := flight / "flight.sqlite")) as connection:
        connection.executescript(sql)
    refused(zipped(tmp_path / "a.zip", {"flight.sqlite": database}), home, "damaged")


def test_a_damaged_flight_is_listed_as_such(flight):
    tampered(flight, "UPDATE tracks SET track = substr(track, 2)")
    assert "damaged" in library.Summary.of(flight).problem


def test_an_archive_past_the_limits_is_refused_unread(flight, tmp_path, home, monkeypatch):
    refused(zipped(tmp_path / "a.zip", {"flight.sqlite": bytes(30_000_000)}), home, "50 times")
    whole = packed(flight, tmp_path / "a.zip")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(5e7))
    refused(whole, home, "GB are free")
    monkeypatch.setattr(reader, "MOST_FILES", 1)
    refused(whole, home, "holds over 1 files")


def test_cancelling_leaves_nothing_and_a_recording_is_not_packed(flight, tmp_path, home):
    def cancel(share):
        raise Cancelled

    with pytest.raises(Cancelled):
        packed(flight, tmp_path / "out" / "a.zip", progress=cancel)
    with recording_lock(flight), pytest.raises(UserError, match="still being recorded"):
        packed(flight, tmp_path / "out" / "a.zip")
    assert not list((tmp_path / "out").iterdir())
    with (
        pytest.raises(Cancelled),
        reader.unpacking(packed(flight, tmp_path / "a.zip"), tmp_path / "out" / "b", cancel),
    ):
        pass
    assert not list((tmp_path / "out").iterdir())


def test_the_commands_pack_and_unpack_without_examining_again(flight, tmp_path, capsys):
    archive, copy = str(tmp_path / "a.zip"), str(tmp_path / "copy")
    assert main(["export", str(flight), archive, "--from", "1"]) == 1
    assert main(["export", str(flight), archive, "--without-video"]) == 0
    capsys.readouterr()
    assert main(["analyze", archive, "--out", copy, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["distinct"] == {"person": 1, "car": 4, "bus": 1}
    assert main(["analyze", archive, "--out", copy]) == 1
    assert "holds a flight already" in capsys.readouterr().err
