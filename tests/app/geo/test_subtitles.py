import numpy as np
import pytest

from app.flight.telemetry_files import read_telemetry
from app.geo.subtitles import cues_of, read_cues
from detector.errors import UserError

FIELDS = ("lat", "lon", "height_m", "focal_35mm", "pitch_deg", "yaw_deg")
REAL = {  # readings, those with a fix, and the first one's FIELDS
    "Avata360_clip.SRT": (5, 5, 53.36508, 6.460739, 5.4, 28, 0, -162.8),
    "MAVIC3.srt": (12318, 12318, 3.41531, -3.3744, -2.4, 24),
    "air3S_clip.SRT": (5, 5, 34.270373, -84.17616, 0, 24),
    "broken_incomplete.SRT": (19, 19, -34.7383, -58.4563, 20.1),
    "broken_incomplete2.SRT": (4, 4, -34.86995, -57.823395, None, 28),
    "matrice_300.srt": (381, 381, 36.6146, -6.112, 0.3),
    "mavic_2pro_new.SRT": (300, 300, -35.080155, -60.286702, None, 28),
    "mavic_air2.srt": (25, 25, 41.420684, 2.162162, None, 24),
    "mavic_mini.SRT": (117, 117, 48.0771, -121.7458, 200.7),
    "mavic_pro.SRT": (468, 468, -20.2533, 149.0251, 1.9),
    "mavic_pro_buggy.SRT": (546, 530, 42.4668, -1.2218, 0),
    "neo2_clip.SRT": (5, 5, 45.607181, 13.75386, 0),
    "neo2_clip_nogps.SRT": (6, 3, None, None, 0.4),
    "p4_rtk.SRT": (55, 55, -34.237922, -58.851745, 85.8, None, -24.4, 110.4),
}


def srt(*texts):
    return "".join(
        f"{i + 1}\n00:00:{i:02},000 --> 00:00:{i + 1:02},000\n{text}\n\n"
        for i, text in enumerate(texts)
    )


def check(sample, values):
    expected = np.array([*values, *[None] * (len(FIELDS) - len(values))], float)
    np.testing.assert_allclose(sample[list(FIELDS)].tolist(), expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("HOME(9.5,-8.5) 2019.01.02 03:04:05\nGPS(20.5,-10.5,17) BAROMETER:31.5", [31.5]),
        ("GPS(-10.5,20.5,0.0M) BAROMETER:31.5M", [31.5]),
        ("F/2.8, GPS (20.5, -10.5, 17), D 9.5m, H 31.5m, H.S n/a", [31.5]),
        ("GPS (20.5, -10.5, 9), H 31.5m, G.PRY (-40.0°, 0.0°, 12.0°)", [31.5, None, -40, 12]),
        ("[focal_len : 280] [latitude : -10.5] [longtitude : 20.5] [altitude: 9.5]", [None, 28]),
        (
            "[focal_len: 70.00] [latitude: -10.5] [longitude: 20.5] [rel_alt: 31.5 abs_alt: 400.0] "
            "[gb_yaw: 12.0 gb_pitch: -40.0 gb_roll: 0.0]",
            [31.5, 70, -40, 12],
        ),
    ],
)
def test_each_form(text, values):
    check(read_cues(cues_of(srt(text))).samples[0], [-10.5, 20.5, *values])


def test_a_damaged_cue_costs_only_itself():
    cues = ["[latitude: 46.50001] [longitude: 8.25] [rel_alt: 40.0]"] * 12
    cues[2] = "[latitude: 46.50001] [longitude: 8.2"
    cues[4] = "[latitude: 0.000000] [longitude: 0.000000] [rel_alt: 40.0]"
    cues[6] = cues[6].replace("46.5", "16.5")
    text = srt(*cues).replace("00:00:08,000 -->", "00:0\0,000 -->")
    samples = read_cues(cues_of(text.replace("00:00:10,000 -->", "00:50:10,000 -->"))).samples
    fixes = samples[np.isfinite(samples["lat"])]
    assert fixes["time_s"].tolist() == [0, 1, 3, 5, 7, 9, 11]
    assert set(fixes[["lat", "lon"]].tolist()) == {(46.50001, 8.25)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "a.srt"
    text = srt("GPS (20.5, -10.5, 9), H 31.5m, G.PRY (-40.0°, 0.0°, 12.0°)")
    path.write_text(text, encoding, newline="\r\n")
    check(read_telemetry(path).samples[0], [-10.5, 20.5, 31.5, None, -40, 12])


def test_every_real_file_gives_its_values_or_a_message(real_data):
    paths = {path.name: path for path in (real_data / "srt").iterdir()}
    for name, (count, fixes, *values) in REAL.items():
        samples = read_telemetry(paths.pop(name)).samples
        assert (len(samples), np.isfinite(samples["lat"]).sum()) == (count, fixes), name
        check(samples[0], values)
    assert sorted(paths) == ["broken_empty.SRT", "broken_empty2.SRT", "mavic_air.SRT"]
    for name, path in paths.items():
        with pytest.raises(UserError, match=f"{name} holds no position"):
            read_telemetry(path)
