import numpy as np
import pytest

from app.geo.camera import poses_of
from app.telemetry.cues import cues_of
from app.telemetry.files import read_telemetry
from app.telemetry.samples import Series
from app.telemetry.subtitles import read_cues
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


FIX = "[latitude: 46.5] [longitude: 8.25] [rel_alt: 40.0] "


def read(*texts):
    return read_cues(cues_of(srt(*texts)))


@pytest.mark.parametrize(
    ("text", "omission"),
    [
        ("[latitude: 46,5] [longitude: 8,25] [rel_alt: 40.0]", "the position in 1 of 3 cues (cut"),
        ("GPS(8,25,46,5,17) BAROMETER:31.5", "the position in 1 of 3 cues (cut"),
        ("[rel_alt: 40.0] [latitude: 46.5] [lo", "the position in 1 of 3 cues (cut"),
        ("GPS (8.25, 46.5, 9), H 31.5yd", "the height in 1 of 3 cues (cut"),
        (FIX.replace("40.0", "99999.0"), "the height in 1 of 3 cues (impossible"),
        ("[iso: 100] [focal_len: 24.00] [latit", "1 of 3 cues (no position"),
        (FIX + "[cam_pitch: -45.0] [vsync: 3]", "'cam_pitch' (not a field"),
    ],
)
def test_what_is_left_out_is_named(text, omission):
    (found,) = read(FIX, text, FIX).omissions
    assert found.startswith(omission)


@pytest.mark.parametrize("damaged", ["00:00:0?,000 -->", "00:50:02,000 -->", "00:00:02,000 "])
def test_a_cue_whose_time_is_damaged_is_counted(damaged):
    readings = read_cues(cues_of(srt(*[FIX] * 5).replace("00:00:02,000 -->", damaged)))
    assert readings.samples["time_s"].tolist() == [0, 1, 3, 4]
    assert readings.omissions == ("1 of 5 cues (time damaged)",)


def test_a_long_file_with_no_readable_time_is_refused_with_that_cause(tmp_path):
    (path := tmp_path / "a.srt").write_text(f"00:01 --> 00:02\n{FIX}\n\n" * 3000)
    with pytest.raises(UserError, match=r"3000 of 3000 cues \(time damaged\)"):
        read_telemetry(path)


def test_only_damaged_real_files_have_omissions(real_data):
    found = {name: read_telemetry(real_data / "srt" / name).omissions for name in REAL}
    assert {name for name in found if found[name]} == {n for n in REAL if n.startswith("broken")}


def test_gimbal_angles_that_stay_at_zero_are_unknown_but_a_pan_through_north_is_not():
    def panning(*yaws, pitch=0, nose=(60,) * 3):
        angles = "[drone_yaw: {}] [gb_yaw: {} gb_pitch: {} gb_roll: 0.0]"
        return read(*(FIX + angles.format(*each, pitch) for each in zip(nose, yaws, strict=True)))

    stuck, level, down = panning(0, 0, 0), panning(-5, 0, 5), panning(0, 0, 0, pitch=-90)
    assert np.isnan(stuck.samples["pitch_deg"]).all() and "in 3 of 3 cues" in stuck.omissions[0]
    assert not level.omissions and Series(level.samples).at(np.array([1.0]))["yaw_deg"] == 0
    assert down.samples["yaw_deg"].tolist() == [0] * 3
    assert np.isnan(down.samples["rival_yaw_deg"]).all()
    turning = panning(0, 0, 0, pitch=-90, nose=(0, 40, 80))
    assert turning.samples["rival_yaw_deg"].tolist() == [0, 40, 80]


@pytest.mark.parametrize(
    ("lenses", "expected"),
    [
        (["[focal_len : 240] [dzoom_ratio: 20000, delta:0]"], [48]),
        (["[focal_len: 106.00] [dzoom: 2.00]"], [106]),
        ([f"[focal_len: 40.00] [dzoom_ratio: {zoom:.2f}]" for zoom in (1, 1, 2)], [40, 40, 80]),
        ([f"[focal_len: {40 * z:.2f}] [dzoom_ratio: {z:.2f}]" for z in (1, 1, 2)], [40, 40, 80]),
    ],
)
def test_the_zoom_is_applied_once(lenses, expected):
    assert (
        poses_of(read(*(FIX + each for each in lenses)).samples)["focal_35mm"].tolist() == expected
    )


@pytest.mark.parametrize(
    "gps", ["W: -70.-2500, S: -33.5000, 950", "W: 70.25, S: 33.5, 950m", "S: 33.5, W: 70.25, 950m"]
)
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_autels_hemispheres_and_angles(gps, newline):
    angles = "F.PRY (1.0°, 2.0°, 30.0°), G.PRY (-51.0°, 0.0°, 9.0°)"
    text = rf"HOME(W: 70.2, S: 33.4)\NGPS({gps}) \N{angles}"
    events = f"[Events]\nDialogue: 0,0:01:02.50,0:01:03.00,Default,,0,0,0,,{text}\n"
    events = events.replace("\n", newline)
    for readings in (read_cues(cues_of(events)), read_cues([(62.5, text.replace(r"\N", "\n"))])):
        check(readings.samples[0], [-33.5, -70.25, None, None, -51, 9])
        assert readings.samples["time_s"] == 62.5 and readings.take_off == (-33.4, -70.2)


@pytest.mark.parametrize("dated", [True, False])
def test_joined_clips_follow_each_other(dated):
    cues = [
        f"2026-05-04 10:20:3{i}.000\n" * dated + FIX.replace("40.0", f"{i}.0") for i in range(8)
    ]
    readings = read_cues(cues_of(srt(*cues[:3]) + srt(*cues[3:5]) + srt(*cues[5:])))
    assert readings.samples[["time_s", "height_m"]].tolist() == [(i, i) for i in range(8)]
    assert not readings.omissions and not readings.pauses


def test_a_clip_that_is_there_twice_is_read_once():
    clip = srt(*(f"2026-05-04 10:20:3{i}.000\n{FIX}" for i in range(4)))
    assert read_cues(cues_of(clip + clip)).samples["time_s"].tolist() == [0, 1, 2, 3]
