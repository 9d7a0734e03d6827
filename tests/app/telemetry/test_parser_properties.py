from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from app.telemetry.cues import cues_of
from app.telemetry.flight_logs import read_log
from app.telemetry.subtitles import read_cues
from detector.errors import UserError
from tests.support.mangling import mangled
from tests.support.strategies import floats

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
places = st.tuples(floats(1, 89), floats(-179, 179), floats(0, 500))


def subtitles(lat, lon, height_m, newline="\n"):
    return "".join(
        f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n2026-06-01 10:00:0{n}.000\n"
        f"[latitude: {lat:.6f}] [longitude: {lon:.6f}] [rel_alt: {height_m:.3f} abs_alt: 9.0]\n\n"
        for n in range(3)
    ).replace("\n", newline)


def log(lat, lon, height_m, mark=","):
    heading = "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),note\n"
    rows = (
        f"{n}000,2026-06-01 10:00:0{n},{lat:.6f},{lon:.6f},{height_m / 0.3048:.3f},x\n"
        for n in range(3)
    )
    return (heading + "".join(rows)).replace(",", mark)


def check_possible(samples):
    assert np.isfinite(samples["time_s"]).all() and (np.diff(samples["time_s"]) > 0).all()
    assert (np.isnan(samples["lat"]) == np.isnan(samples["lon"])).all()
    for name, most in (("lat", 90), ("lon", 180), ("height_m", 10_000)):
        assert not (np.abs(samples[name]) > most).any()


@given(places, st.sampled_from(["\n", "\r\n"]), st.sampled_from(",;\t"))
def test_subtitles_and_logs_give_back_what_was_written(place, newline, mark):
    cues = read_cues(cues_of(subtitles(*place, newline)))
    for samples in (cues.samples, read_log(log(*place, mark), "log.csv").samples):
        assert samples["time_s"].tolist() == [0, 1, 2]
        assert np.allclose(samples[["lat", "lon"]].tolist(), place[:2], atol=1e-6, rtol=0)
        assert np.allclose(samples["height_m"], place[2], atol=1e-3)


@given(mangled(subtitles(47.1, 8.2, 60)))
def test_damaged_subtitles_give_nothing_impossible(text):
    check_possible(read_cues(cues_of(text)).samples)


@given(mangled(log(47.1, 8.2, 60)))
@example(log(47.1, 8.2, 60).replace("10:00", "10:" + "9" * 30))
def test_a_damaged_log_is_refused_or_gives_nothing_impossible(text):
    with suppress(UserError):
        check_possible(read_log(text, "log.csv").samples)
