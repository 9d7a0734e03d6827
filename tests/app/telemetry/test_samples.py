import numpy as np
import pytest

from app.telemetry import samples
from app.telemetry.samples import Series, blank, read_text
from detector.errors import UserError


def series(times_s, *, stills=False, **columns):
    records = blank(len(times_s))
    for name, values in (columns | {"time_s": times_s}).items():
        records[name] = values
    return Series(records, stills=stills)


def test_angles_take_the_short_way_across_north_south_and_the_date_line():
    turning = series([0, 1], yaw_deg=[350, 20], heading_deg=[170, -160], lon=[179.9, -179.7])
    (middle,) = turning.at(np.array([0.5]))[["yaw_deg", "heading_deg", "lon"]].tolist()
    assert middle == pytest.approx((5, -175, -179.9))


def test_nothing_is_made_up_in_a_gap_after_the_end_or_between_stills():
    heights_m = series([0, 1, 20], height_m=[10, 20, 30]).at(np.array([0.5, 10, 20, 30]))
    np.testing.assert_equal(heights_m["height_m"], [15, np.nan, 30, np.nan])
    heights_m = series([0, 1], height_m=[10, 20], stills=True).at(np.array([0, 0.5, 1]))
    np.testing.assert_equal(heights_m["height_m"], [10, np.nan, 20])


def test_a_reading_is_held_past_the_ends_for_no_more_than_two_of_its_steps():
    times_s = np.array([0, 0.85, 2.15, 2.5])
    slow, fast = (series(np.linspace(1, 2, n), height_m=5).at(times_s)["height_m"] for n in (2, 11))
    np.testing.assert_equal([slow, fast], [[5, 5, 5, 5], [np.nan, 5, 5, np.nan]])


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(samples.MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="over 200 MB"):
        read_text(tmp_path / "a.csv")
