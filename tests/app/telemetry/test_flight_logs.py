from datetime import datetime

import numpy as np
import pytest

from app.telemetry.files import read_telemetry
from app.telemetry.flight_logs import read_log
from detector.errors import UserError

LOG = """time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),speed(mph),note
0,2026-06-01 10:00:00,-33.5,18.25,100,10,
400,2026-06-01 10:00:01,-33.5,18.25,100,10,
800,2026-06-01 10:00:01,-33.5,18.25,100,10,
"""  # noqa: E501


def clock_s(text):
    return pytest.approx(datetime.fromisoformat(f"{text}Z").timestamp(), abs=0.11, rel=0)


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        "My flight\n\n" + LOG.replace(",", ";").replace(".", ","),
        LOG.replace("feet", "meters").replace("mph", "m/s").replace("100,10", "30.48,4.4704"),
        LOG.replace("2026-06-01", "01.06.2026"),
        LOG + "1200,2026-06-01 10:00:01,-33.5,1",
    ],
    ids=["plain", "spreadsheet", "metric", "dotted dates", "cut off"],
)
def test_units_come_from_the_headers_and_the_clock_from_its_ticks(text):
    log = read_log(text, "log.csv")
    found = log.samples[["lat", "lon", "height_m", "speed_m_s"]].tolist()
    np.testing.assert_allclose(found, [(-33.5, 18.25, 30.48, 4.4704)] * 3, rtol=1e-6)
    assert log.zero_clock_s == clock_s("2026-06-01T10:00:00.6")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("feet", "yards", "height_above_takeoff in 'yards'"),
        ("(utc)", "(local)", "UTC"),
        ("latitude", "place", "not an Airdata or Litchi flight log"),
        ("2026-06-01", "01/06/2026", "day or the month first"),
        (",100,", ",100 ft,", "'100 ft' for height_above_takeoff"),
    ],
)
def test_what_cannot_be_understood_is_named(old, new, cause):
    with pytest.raises(UserError, match=cause):
        read_log(LOG.replace(old, new), "log.csv")


def test_the_real_log(real_data):
    log = read_telemetry(real_data / "flight-logs" / "airdata.csv")
    first, last = log.samples[[0, -1]]
    assert len(log.samples) == 600 and np.isnan(first["lat"]) and log.take_off == (47, 8)
    found = last[["time_s", "lat", "lon", "height_m", "yaw_deg", "heading_deg"]].tolist()
    np.testing.assert_allclose(found, [59.9, 47.0002916, 7.9997154, 110.6, 160.1, 328], rtol=1e-6)
    assert log.zero_clock_s == clock_s("2026-06-01T10:47:58")
    assert not log.omissions


def test_what_is_left_out_is_named():
    rows = "1200,2026-06-01 10:00:01,-33.5,18.25,#REF!,10,\n?,,-33.5,18.25,100,10,\n1600,2026"
    assert read_log(LOG.replace("note", "camera_pitch") + rows, "log.csv").omissions == (
        "1 of 6 rows (cut off)",
        "the height_above_takeoff in 1 of 6 rows (not a number)",
        "1 of 6 rows (time damaged)",
        "'camera_pitch' (not a field that Skytally knows)",
    )


def test_airdatas_altitude_is_not_taken_for_a_height():
    log = read_log(LOG.replace("height_above_takeoff", "altitude"), "log.csv")
    assert np.isnan(log.samples["height_m"]).all() and "'altitude'" in log.omissions[0]


def test_gimbal_angles_that_are_all_zero_are_unknown():
    text = LOG.replace("note", "gimbal_heading(degrees),gimbal_pitch(degrees)")
    log = read_log(text.replace(",\n", ",0,0\n"), "log.csv")
    assert np.isnan(log.samples["pitch_deg"]).all()
    assert log.omissions == ("the gimbal angles in 3 of 3 rows (all 0, so not recorded)",)


def test_joined_logs_are_put_on_one_clock():
    log = read_log(LOG + LOG.replace("10:00:", "10:30:"), "log.csv")
    assert log.samples["time_s"] == pytest.approx([0, 0.4, 0.8, 1800, 1800.4, 1800.8])
    assert not log.omissions
