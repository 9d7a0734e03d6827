import pytest

from tests.support.oblique import TILTED, Scene, swap_telemetry


def test_a_file_is_printed_with_null_for_what_it_lacks(skytally, tmp_path):
    path = TILTED.write_srt(tmp_path / "a.srt", gimbal=False)
    rows = skytally("telemetry", path, "--json").json
    (lat,), (lon,) = TILTED.lat_lon(*TILTED.pose(0)[:2])
    expected = {"time_s": 0, "lat": lat, "lon": lon, "height_m": 50, "focal_35mm": 24}
    assert {name: rows[0][name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert len(rows) == 40 and rows[0]["gimbal_pitch_deg"] is rows[0]["gimbal_yaw_deg"] is None
    table = skytally("telemetry", path).out
    assert "height_m" in table and "gimbal" not in table and "20 of 40 readings" in table


def test_changing_a_flight(skytally, tilted, tmp_path):
    swap_telemetry(tilted, TILTED.write_srt(tmp_path / "a.srt", gimbal=False))
    assert "only the aircraft's position: no gimbal angles" in skytally("telemetry", tilted).err
    log = TILTED.write_log(tmp_path / "log.csv")
    result = skytally("telemetry", tilted, "--attach", log, "--offset", "0.5", "--json")
    assert "log.csv: aligned by you, offset 0.50 s" in result.err
    assert result.json[0]["gimbal_pitch_deg"] == -45
    assert skytally("telemetry", tilted, "--detach", "--json").json[0]["gimbal_pitch_deg"] is None


def test_analyze_warns_of_a_class_that_is_too_small(skytally, tilted):
    (warning,) = skytally("analyze", "--out", tilted, "--json").json["warnings"]
    assert "person (3 pixels)" in warning and "car" not in warning


def test_failures_are_messages(skytally, tilted, flight, tmp_path):
    (tmp_path / "DJIFlightRecord.txt").touch()
    for arguments, cause in [
        ([tmp_path / "gone.srt"], "cannot be read"),
        ([tmp_path / "DJIFlightRecord.txt"], "export them from Airdata"),
        ([tmp_path / "a.srt", "--straight-down"], "is not a flight"),
        ([flight], "No telemetry"),
        ([flight, "--base-map", tmp_path / "a.tif"], "has no GPS positions"),
        ([tilted, "--offset", "1"], "Add --attach"),
        ([tilted, "--take-off=-69.2,-51.6"], "latitude first"),
    ]:
        result = skytally("telemetry", *arguments)
        assert (result.status, result.out) == (1, "") and cause in result.err


def test_detect_gives_positions_where_they_are_known(skytally, tiny_file, tmp_path):
    (tmp_path / "stills").mkdir()
    for name, pitch in (("down", -90), ("up", 30)):
        scene = Scene([(0, 0, 0, 50, 0, pitch)], size=(64, 36))
        scene.write_still(tmp_path / "stills" / f"{name}.jpg", 0)
    arguments = ["--model", tiny_file, "--conf", "0.01", "--json"]
    rows = {row["image"]: row for row in skytally("detect", tmp_path / "stills", *arguments).json}
    down, up = rows["down.jpg"], rows["up.jpg"]
    left, top, right, bottom = down["box"]
    metres_a_pixel = 50 * 43.27 / 1.25 / 24 / 64
    expected_m = [metres_a_pixel * px / 2 for px in (left + right - 64, 36 - top - bottom)]
    assert scene.metres(down["lat"], down["lon"]) == pytest.approx(expected_m, abs=0.2)
    assert down["position_of"] == "object" and down["error_m"] > 3
    assert (up["lat"], up["error_m"], up["position_of"]) == (-51.6, None, "aircraft")
