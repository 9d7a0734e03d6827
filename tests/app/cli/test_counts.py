"""The `counts` command."""

from datetime import timedelta

import numpy as np
import pytest

from app.flight.review.review import Review
from app.flight.store.edits import EditLog
from app.flight.store.flight import Flight
from tests.support.oblique import STARTED, Scene
from tests.support.stored_junctions import ARMS, BOTTOM, LEFT, RIGHT, TOP, drive, store_junction


def option(kind, name, points):
    return f"--{kind}={name}=" + ",".join(f"{each:g}" for each in np.ravel(points))


LINES = [option("line", each.name, each.points) for each in ARMS]


@pytest.fixture
def folder(tmp_path):
    vehicles = drive(1, BOTTOM, LEFT, 1), drive(2, BOTTOM, LEFT, 3), drive(3, RIGHT, LEFT, 2)
    return store_junction(tmp_path / "flight", 10, *vehicles, shapes=[])


def edits(folder):
    with Flight(folder) as flight:
        return EditLog(flight.database).checksum()


def test_four_lines_give_movements_and_speeds_and_repeating_them_changes_nothing(folder, skytally):
    arguments = *LINES, "--zone=box=260,120,380,120,380,240,260,240", "--distance=30=0,9,300,9"
    first, saved = skytally("counts", folder, *arguments, "--json").json, edits(folder)
    assert first["turns"] == [
        {"from": BOTTOM, "to": LEFT, "movement": "L", "class": "car", "count": 2},
        {"from": RIGHT, "to": LEFT, "movement": "T", "class": "car", "count": 1},
    ]
    keys = "name", "direction", "class", "count", "median_km_h", "p85_km_h"
    rows = [tuple(row[key] for key in keys) for row in first["lines"]]
    assert {(LEFT, "leftward", "car", 3, 18, 18), (TOP, "upward", "", 0, None, None)} <= set(rows)
    (zone,) = first["zones"]
    assert [zone[key] for key in ("name", "present", "entered", "left")] == ["box", 3, 3, 3]
    assert skytally("counts", folder, *arguments, "--json").json == first
    assert edits(folder) == saved
    table = [line.split() for line in skytally("counts", folder).out.splitlines()]
    assert ["High", "Street", "leftward", "out", "car", "3", "18.0", "18.0"] in table


def test_a_line_can_be_moved_given_a_side_and_removed(folder, skytally):
    skytally("counts", folder, *LINES, f"--side={TOP}=e")
    moved = option("line", TOP, ((360, 90), (280, 90)))
    result = skytally("counts", folder, moved, "--remove", RIGHT, "--json")
    sides = {each["name"]: each["side"] for each in result.json["approaches"]}
    assert sides == {TOP: "E", BOTTOM: "W", LEFT: "N"}
    assert "no scale" in result.err
    with Review(folder) as review:
        assert next(iter(review.lines_and_zones.values())).points == ((280, 90), (360, 90))


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--line=b=700,0,700,300", "The picture is 640x360"),
        ("--line=a=5,5,50,50", "a is given twice"),
        ("--line=b=5,5,5,5", "in one place"),
        ("--zone=b=0,0,99,99,99,0,0,99", "crosses itself"),
        ("--at=60", "no examined frame at 60 s"),
        ("--side=a=up", "must be one of N, NE"),
        ("--remove=b", "no line or zone called b"),
        ("--distance=3=5,5,9,9", "too close"),
    ],
)
def test_a_bad_change_is_refused_and_none_is_saved(folder, skytally, argument, cause):
    result = skytally("counts", folder, "--line=a=100,0,100,300", argument)
    assert (result.status, cause in result.err, edits(folder)) == (1, True, 0)


@pytest.mark.parametrize("text", ["1,2,3,4", "a=1,2,3", "a=1,2,3,nan", "a=1,2,3,4,5,6", "a="])
def test_a_malformed_line_is_refused(folder, skytally, text):
    with pytest.raises(SystemExit):
        skytally("counts", folder, "--line", text)


def test_approaches_are_found_once_and_never_beside_others(tmp_path, skytally):
    routes = [(TOP, BOTTOM), (LEFT, RIGHT), (BOTTOM, LEFT), (RIGHT, TOP)] * 2
    vehicles = [drive(i + 1, *route, i) for i, route in enumerate(routes)]
    folder = store_junction(tmp_path / "flight", 15, *vehicles)
    assert "already has the approaches" in skytally("counts", folder, "--find-approaches").err
    removals = [f"--remove={each.name}" for each in ARMS]
    first = skytally("counts", folder, "--find-approaches", *removals, "--json").json
    assert [(each["movement"], each["count"]) for each in first["turns"]] == [
        ("L", 2), ("T", 2), ("R", 2), ("T", 2),
    ]  # fmt: skip
    assert skytally("counts", folder, "--find-approaches", "--json").json == first


def test_a_line_and_a_distance_are_carried_to_a_flight_that_faces_another_way(tmp_path, skytally):
    folders, scenes = [], []
    for number, (yaw_deg, height_m) in enumerate([(0, 40), (140, 46)]):
        cars_m = np.array([(-87.0, -80 + 3 * number)])
        hover = [(time_s, -80, -80, height_m, yaw_deg, -90) for time_s in (0, 1.6)]
        scenes.append(Scene(hover, cars_m=cars_m, speeds_m_s={0: 10}))
        folders.append(scenes[-1].fly(tmp_path / str(number), srt=False))
        with Flight(folders[-1]) as flight:
            flight.change(started=STARTED + timedelta(minutes=30 * number))
    ends = scenes[0].pixels_of(0, np.array([(-80, -86), (-80, -74)]))
    arguments = option("line", "gate", ends), option("distance", 12, ends), "--json"
    for _ in range(2):
        rows = skytally("counts", *folders, *arguments).json["lines"]
        assert [(row["direction"], row["count"]) for row in rows] == [
            ("leftward", 0), ("rightward", 2),
        ]  # fmt: skip
        assert rows[1]["p85_km_h"] == pytest.approx(36, rel=0.05)
