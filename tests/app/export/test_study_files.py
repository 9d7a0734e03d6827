import json
from datetime import datetime, timedelta, timezone

import openpyxl
import pypdfium2
import pytest

from app.cli import main as skytally
from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.flight.store.edits import KnownDistance
from app.operations import counting
from app.tracking.box_filter import BoxFilter
from tests.support.stored_flights import NOON, car
from tests.support.stored_junctions import (
    ARMS,
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    drive,
    store_junction,
    study_of,
)

DASH = "\N{EN DASH}"
ZONE = LineOrZone("Yard", 0, ((250, 110), (390, 110), (390, 250), (250, 250)))
TEN_METRES = KnownDistance(0, ((0, 0), (100, 0)), 10)


def export(folders, name, *options):
    out = folders[0].parent / name
    assert skytally(["export", *map(str, folders), str(out), "--overwrite", *options]) == 0
    return out


def refusal(capsys, folders, name, *options):
    out = folders[0].parent / name
    assert skytally(["export", *map(str, folders), str(out), *options]) and not out.exists()
    return capsys.readouterr().err


def rows_of(sheet):
    rows = ([cell for cell in row if cell is not None] for row in sheet.iter_rows(values_only=True))
    return [row for row in rows if row]


def named_values(sheet):
    return {row[0]: row[1] for row in rows_of(sheet) if len(row) > 1}


@pytest.fixture
def batteries(tmp_path):
    """The minute from 12:00 is watched whole, that from 12:01 not at all, and a third of the next.
    The second flight's clock is in another time zone."""
    turns = (BOTTOM, TOP), (BOTTOM, TOP), (BOTTOM, LEFT), (LEFT, RIGHT)
    first = [drive(i + 1, *turn, 8 * i) for i, turn in enumerate(turns)]
    later = (NOON + timedelta(minutes=2)).astimezone(timezone(timedelta(hours=2)))
    return [
        store_junction(tmp_path / "first", 60, *first, fps=3),
        store_junction(tmp_path / "second", 20, drive(1, TOP, LEFT, 1), started=later, fps=3),
    ]


def test_a_workbook_has_real_figures_and_no_zero_for_time_that_was_not_watched(batteries):
    with Review(batteries[0]) as review:
        counting.set_known_distance(review, TEN_METRES)
        counts = study_of(review).flights[0]
        counting.reclassify_crossing(review, counts, counts.crossings[0], "van")
        counting.answer_crossing(review, counts.crossings[0], "right")
    book = openpyxl.load_workbook(export(batteries, "a.xlsx", "--counts", "--interval", "1"))
    summary, sheet = named_values(book.worksheets[0]), book["Turns by interval"]
    assert (summary["From"], summary["Vehicles"]) == (datetime(2026, 6, 1, 12), 5)
    assert (summary["Corrected"], summary["Accuracy"], summary["Peak hour"]) == (1, 1, DASH)
    assert "corrections made after the audit" in str(rows_of(book["Summary"]))
    assert summary["Heavy share"] == DASH  # this model knows no trucks
    assert len(book["Summary"]._charts) == len(book["Summary"]._images) == 1
    assert sheet.freeze_panes == "A5"
    *_, whole, missing, part, totals = rows_of(sheet)
    southbound, none, northbound, eastbound = [0, 0, 1, 1], [0] * 4, [1, 2, 0, 3], [0, 1, 0, 1]
    assert whole[1:] == [1, *none, *none, *northbound, *eastbound, 4, 0, "12:00"]
    assert missing[1:] == [0, *[DASH] * 18, "12:01 (missing)"]
    assert part == [datetime(2026, 6, 1, 12, 2), 0.33, *southbound, *none * 3, 1, 0, "12:02 (part)"]
    assert totals[-2] == 5
    assert [BOTTOM, "NBT", TOP, 1, 1, 2] in rows_of(book["Turns"])
    speeds = next(row for row in rows_of(book["Speeds"]) if row[:2] == [BOTTOM, "in"])
    assert speeds[3:5] == [3, pytest.approx(18, abs=0.2)]
    log = rows_of(book["Crossings"])[3:]
    assert len(log) == 10
    assert log[0][1:8] == [BOTTOM, "in", "van", BOTTOM, "NBT", TOP, "reclassified"]


def test_the_summary_says_that_its_accuracy_leaves_out_a_flight(batteries):
    def accuracy_remark():
        summary = openpyxl.load_workbook(export(batteries, "a.xlsx", "--counts"))["Summary"]
        return next(row[2] for row in rows_of(summary) if row[0] == "Accuracy")

    remarks = []
    for folder in batteries:
        with Review(folder) as review:
            counting.answer_crossing(review, study_of(review).flights[0].crossings[0], "right")
        remarks.append(accuracy_remark())
    assert remarks[0].endswith("; 1 of the 2 flights had no check")
    assert "no check" not in remarks[1]


def test_the_pdf_marks_a_partly_watched_interval_and_utdf_leaves_it_out(batteries, capsys):
    lines = export(batteries, "a.csv", "--interval", "1", "--utdf", "6").read_bytes().split(b"\r\n")
    assert lines == [
        b"Turning Movement Count",
        b"1 Minute Counts",
        b"DATE,TIME,INTID,NBL,NBT,NBR,SBL,SBT,SBR,EBL,EBT,EBR,WBL,WBT,WBR",
        b"06/01/2026,1200,6,1,2,0,0,0,0,0,1,0,0,0,0",
        b"06/01/2026,1201,6,*,*,*,*,*,*,*,*,*,*,*,*",
        b"06/01/2026,1202,6,*,*,*,*,*,*,*,*,*,*,*,*",
        b"",
    ]
    assert "written as missing (*): 12:02 (33%)." in capsys.readouterr().err
    assert "no 15-minute one was" in refusal(capsys, batteries, "b.csv", "--utdf")
    out = export(batteries, "a.pdf", "--counts", "--interval", "1")
    with pypdfium2.PdfDocument(out.read_bytes()) as pdf:
        text = " ".join(" ".join(page.get_textpage().get_text_range() for page in pdf).split())
    assert f"12:01 0% {DASH} {DASH} {DASH}" in text and "12:02 33% 0 0 1 1" in text
    assert "Its licence" in text


def test_utdf_has_only_the_turns_that_exist_and_keeps_a_nearly_whole_bin(tmp_path, capsys):
    vehicles = drive(1, LEFT, BOTTOM, 0), drive(2, LEFT, LEFT, 8)
    folder = store_junction(tmp_path / "t", 58, *vehicles, shapes=ARMS[1:], fps=3)
    *_, names, counts = export([folder], "a.csv", "--interval", "1", "--utdf").read_text().split()
    row = dict(zip(names.split(","), counts.split(","), strict=True))
    assert [row[each] for each in ("EBR", "EBU", "EBT", "EBL", "SBT")] == ["1", "1", "0", "*", "*"]
    assert "written as counted: 12:00 (97%)." in capsys.readouterr().err


def test_two_lines_give_what_went_on_and_what_was_removed(tmp_path):
    vehicles = drive(1, TOP, BOTTOM, 0), drive(2, TOP, BOTTOM, 2), drive(3, BOTTOM, TOP, 1)
    folder = store_junction(tmp_path / "a", 9, *vehicles, shapes=ARMS[::2])
    with Review(folder) as review:
        counts = study_of(review).flights[0]
        counting.remove_crossings(review, counts, counts.crossings[:1])
    book = openpyxl.load_workbook(export([folder], "a.xlsx"))
    totals = [row[1:] for row in rows_of(book["From one to another"]) if row[0] == "In all"]
    assert totals == [[BOTTOM, TOP, 1, 1, 1], [TOP, BOTTOM, 1, 1, 1]]
    (removed,) = rows_of(book["Removed crossings"])[3:]
    assert removed[1:5] == [TOP, "downward", "car", "removed"]
    assert len(rows_of(book["Crossings"])[3:]) == 5


@pytest.mark.parametrize("name", ["=1+1", "<r><t>&</r>", "007"])
def test_a_name_stays_text(tmp_path, name):
    line = LineOrZone(name, 0, ARMS[0].points)
    folder = store_junction(tmp_path / "a", 8, drive(1, TOP, BOTTOM, 0), shapes=[line])
    book = openpyxl.load_workbook(export([folder], "a.xlsx", "--incident", name))
    assert named_values(book["Summary"])["Job"].strip() == name
    assert rows_of(book["Crossings"])[-1][1].strip() == name
    assert not [c for sheet in book for row in sheet.rows for c in row if c.data_type == "f"]


def test_a_zone_has_a_stock_for_each_day(tmp_path):
    def parked(time_s):
        return [car(9, 300, 200)]

    folders = [
        store_junction(tmp_path / name, 8, parked, *more, shapes=[ZONE], started=started)
        for name, started, more in (
            ("Monday", NOON, [drive(1, LEFT, RIGHT, 0)]),
            ("Tuesday", NOON + timedelta(days=1), []),
        )
    ]
    book = openpyxl.load_workbook(export(folders, "a.xlsx"))
    rows = rows_of(book["Zones"])
    assert ["Yard", "Monday", 1, 2, 2] in rows and ["Yard", "Tuesday", 1, 1, 1] in rows
    assert rows[-1][:4] == ["Yard", "car", 1, pytest.approx(2.8, abs=0.2)]
    stock = [row[1:5] for row in rows_of(book["Summary"]) if row[0] == "Yard"]
    assert stock == [[datetime(2026, 6, day), 1, 1, 1] for day in (1, 2)]
    assert "Turns" not in book and len(rows_of(book["Occupancy"])) == 7


def test_paths_need_a_scale_and_several_flights_need_positions(batteries, capsys):
    assert "no positions and no scale" in refusal(capsys, batteries[1:], "a.geojson", "--counts")
    for folder in batteries:
        with Review(folder) as review:
            counting.set_known_distance(review, TEN_METRES)
    assert "by itself" in refusal(capsys, batteries, "a.geojson", "--counts")
    collection = json.loads(export(batteries[1:], "a.geojson", "--counts").read_text())
    (path,) = collection["features"]
    assert [path["properties"][each] for each in ("from", "to", "turn")] == [TOP, LEFT, "R"]
    first, *_, last = points = path["geometry"]["coordinates"]
    assert (last[0] - first[0], last[1] - first[1]) == pytest.approx((-13, -13), abs=1.5)
    assert len(path["properties"]["times_s"]) == len(points) and "metre" in str(collection["crs"])


def test_what_a_flight_lacks_is_named(tmp_path, capsys):
    bare = store_junction(tmp_path / "bare", 2, shapes=[])
    assert "has no lines or zones" in refusal(capsys, [bare], "a.xlsx", "--counts")
    assert "nothing that counts" in refusal(capsys, [bare], "a.geojson", "--counts")
    road = store_junction(tmp_path / "road", 2, shapes=ARMS[:1])
    assert "form no junction" in refusal(capsys, [road], "a.csv", "--utdf")
    assert "--utdf writes a .csv" in refusal(capsys, [road], "a.xlsx", "--utdf")
    assert (
        named_values(openpyxl.load_workbook(export([road], "a.xlsx"))["Summary"])["Vehicles"] == 0
    )


def test_a_class_that_a_day_had_switched_off_has_no_stock_figure(tmp_path):
    folders = [
        store_junction(tmp_path / str(day), 4, lambda _: [car(9, 300, 200)], shapes=[ZONE], **when)
        for day, when in enumerate(({"started": NOON}, {"started": NOON + timedelta(days=1)}))
    ]
    with Review(folders[1]) as review:
        review.box_filter = BoxFilter(review.box_filter.threshold, frozenset({"car"}))
        review.save_filter()
    rows = rows_of(openpyxl.load_workbook(export(folders, "a.xlsx"))["Summary"])
    counted, switched_off = [row for row in rows if row[0] == "Yard"]
    assert counted[-3:-1] == [1, 1] and "not counted: car" in switched_off
    assert switched_off.count(0) == 1  # the total alone
