"""The commands, on a small file of each format and fault that aircraft are known to produce."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from app.flight.geolocation.loose_stills import StillView
from app.flight.store.flight import Flight
from app.geo.position import position_fields
from tests.support.flights import make_flight, numbered_pictures, write_timed_video
from tests.support.stills import DOWN, write_dng, write_jpeg_still, xmp_of

CASES = Path(__file__).parents[2] / "cases"
AUTEL = {
    "time_s": [0, 1, 2],
    "lat": [40.2501, 40.2502, 40.2503],
    "lon": [-101.5002, -101.5003, -101.5004],
    "altitude_m": 950,
}
LITCHI = {
    "lat": [47, 47.000039, 47.000078],
    "lon": [8, 8.000033, 8.000066],
    "heading_deg": 30,
    "gimbal_pitch_deg": -45,
    "gimbal_yaw_deg": 30,
}
RIGHT = {
    "no-hemisphere/DJI_0002.JPG": {"lat": -34.5, "lon": -64.25},
    "autel-ass/MAX_0001.MP4": AUTEL | {"height_m": 40},
    "autel-ass/MAX_0001.ASS": AUTEL | {"height_m": 40},
    "autel-ass/MAX_0002.MP4": AUTEL | {"height_m": None},
    "litchi-log/feet.csv": LITCHI | {"height_m": 49.987, "speed_m_s": 5.01},
    "litchi-log/metres.csv": LITCHI | {"height_m": 50, "speed_m_s": 5},
    "srt-joined/joined.SRT": {"time_s": range(8), "lat": 47 + np.arange(8) / 10_000},
    "srt-fields-dropped/height-hb.SRT": {"height_m": [35.2, 35.3]},
    "srt-fields-dropped/heading-m2e.SRT": {"heading_deg": 72.5, "gimbal_yaw_deg": None},
    "srt-fields-dropped/heading-m300.SRT": {"heading_deg": 72.5, "gimbal_yaw_deg": 60},
    "h20n-zoom/DJI_0005_T.MP4": {"focal_35mm": 52, "zoom": 1},
}


@pytest.mark.parametrize("name", RIGHT)
def test_each_is_read_whole_and_without_remark(skytally, name):
    result = skytally("telemetry", CASES / name, "--json")
    assert (result.status, result.err) == (0, "")
    for key, expected in RIGHT[name].items():
        found = np.array([row[key] for row in result.json], float)
        np.testing.assert_allclose(found, np.array(expected, float), rtol=0, atol=1e-7)


def test_gimbal_angles_that_are_all_zero_give_only_the_aircrafts_position(skytally, tiny_file):
    path = CASES / "zero-gimbal" / "DJI_0001.JPG"
    (position,) = StillView(path, (640, 480)).positions(np.array([[340.0, 302, 366, 347]]))
    assert list(position_fields(position).values()) == [47, 8, None, "aircraft", "no gimbal angles"]
    assert "gimbal angles (all 0" in skytally("detect", path, "--model", tiny_file).err


def test_an_h20ns_zoom_is_counted_once(skytally, tmp_path):
    case, flight, table = CASES / "h20n-zoom", tmp_path / "flight", tmp_path / "a.csv"
    skytally(
        "analyze", case / "DJI_0005_T.MP4", "--detections", case / "boxes.txt", "--out", flight
    )
    skytally("export", flight, table)
    (row,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert (float(row["lat"]), float(row["lon"])) == pytest.approx((47, 8.00036), abs=5e-6)
    assert float(row["error_m"]) == pytest.approx(6.6, abs=1)


def test_a_card_of_raw_stills(skytally, tiny_file, tmp_path):
    card = tmp_path / "DCIM"
    write_dng(card / "DJI_0001.DNG")
    write_dng(card / "DJI_0002.DNG", taken="2026:05:04 10:20:35")
    write_jpeg_still(card / "DJI_0002.JPG", xmp=xmp_of(DOWN), taken="2026:05:04 10:20:35")
    write_dng(card / "DSC_0003.NEF")
    (row,) = skytally("telemetry", card / "DJI_0001.DNG", "--json").json
    assert (row["lat"], row["lon"], row["height_m"], row["focal_35mm"]) == (47, 8, 44.4, 24)
    detected = skytally("detect", *sorted(card.iterdir()), "--model", tiny_file)
    names = [Path(line.partition(": ")[0]).name for line in detected.out.splitlines()]
    assert names == ["DJI_0001.DNG", "DJI_0002.JPG"]
    analyzed = skytally("analyze", card, "--model", tiny_file, "--out", tmp_path / "flight")
    for result in (detected, analyzed, skytally("telemetry", card / "DSC_0003.NEF")):
        assert result.status == 1 and "DSC_0003.NEF is a NEF raw file" in result.err
    with Flight(tmp_path / "flight") as flight:
        found = [(each.name, each.size, each.start_s) for each in flight.segments]
    assert found == [("DJI_0001.DNG", (64, 48), 0), ("DJI_0002.JPG", (64, 48), 5)]


def filmed(tmp_path, *times):
    """A flight of four-second videos with no telemetry, begun at those times of day in UTC."""
    pictures = numbered_pictures(20)
    videos = [
        write_timed_video(
            tmp_path / f"DJI_2026050410{time[3:].replace(':', '')}_000{number}.MP4",
            pictures[number:][:10],
            np.arange(10) * 0.4,
            created=f"2026-05-04T{time}Z",
        )
        for number, time in enumerate(times)
    ]
    return make_flight(tmp_path / "flight", videos)


def test_a_litchi_log_is_attached_by_its_clock_and_its_bad_row_named(skytally, tmp_path):
    log = Path(shutil.copy(CASES / "litchi-log" / "metres.csv", tmp_path))
    log.write_text(log.read_text() + "47.000117,8.0000")
    result = skytally("telemetry", filmed(tmp_path, "08:20:29"), "--attach", log, "--json")
    assert result.status == 0 and "Left out of metres.csv: 1 of 4 rows (cut off)." in result.err
    found = [(row["time_s"], row["height_m"], row["gimbal_pitch_deg"]) for row in result.json]
    assert found == [(1, 50, -45), (2, 50, -45), (3, 50, -45)]


def test_joined_subtitles_are_attached_to_separate_videos_by_their_clocks(skytally, tmp_path):
    text = (CASES / "srt-joined" / "joined.SRT").read_text()
    for second in "4567":
        text = text.replace(f"10:20:3{second}", f"10:21:3{second}")
    (path := tmp_path / "joined.SRT").write_text(text)
    alone = skytally("telemetry", path, "--json")
    assert [row["time_s"] for row in alone.json] == list(range(8)) and "end to end" in alone.err
    flight = filmed(tmp_path, "08:20:30", "08:21:34")
    rows = skytally("telemetry", flight, "--attach", path, "--json").json
    assert [row["time_s"] for row in rows] == [0, 1, 2, 3, 64, 65, 66, 67]
