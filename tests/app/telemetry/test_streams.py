"""What real senders do. The rotations here are scipy's, and share nothing with the decoders."""

import json
import math
import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from app.geo.camera import poses_of, rays
from app.simulation.telemetry_encoders import (
    AircraftState,
    encode_klv,
    encode_mavlink,
    encode_sei,
    klv_items,
    klv_packet,
    klv_signed,
    klv_unsigned,
    mavlink_frame,
    sei_nal,
)
from app.telemetry.samples import Series, blank
from app.telemetry.streams.djmd import DjmdDecoder
from app.telemetry.streams.klv import KlvDecoder
from app.telemetry.streams.mavlink import MavlinkDecoder
from app.telemetry.streams.sei import SeiDecoder
from app.telemetry.wgs84 import offset_m
from tests.support.carriers import djmd_packet

STATE = AircraftState(-33.9, 18.4, 60, 100, -50, 70, pan_deg=30)
HEARTBEAT, VIEW, GIMBAL, _ = encode_mavlink(STATE, 5)


def check_looks_along(samples, turn):
    """Compares the ray of an off-centre pixel with that of a camera that has had that turn."""
    (across,), (drop,) = rays(poses_of(samples), np.array([0.4 + 0.3j]))
    np.testing.assert_allclose(
        [across.imag, across.real, drop], turn.apply([1, 0.4, 0.3]), atol=1e-3
    )


def pose_record(angles_deg=(90, 0, 0), north_mm=0, *, incremental=False):
    fields = struct.pack(
        "<Bh3i", 0x30 if incremental else 0x20, 0, *(round(a * 1e7) for a in angles_deg)
    )
    fields += struct.pack("<3H", north_mm & 0xFFFF, 0, -50_000 & 0xFFFF)
    if not incremental:
        fields += struct.pack("<3h3i", north_mm >> 16, 0, -1, 2**30, 2**29, 0)
    return [sei_nal(struct.pack("<HH", 4, len(fields)) + fields)]


def test_real_sei(real_data):
    for case in json.loads((real_data / "telemetry" / "dji-sei-m4td.json").read_text()):
        nal = sei_nal(bytes.fromhex(case["payload_hex"]).rstrip(b"\0"))
        (sample,) = SeiDecoder().decode([nal], "h264", 0)
        angles_deg = case["heading_deg"], case["tilt_deg"]
        assert sample[["yaw_deg", "pitch_deg"]].tolist() == pytest.approx(angles_deg, abs=1e-3)
        moved_m = offset_m(case["origin_lat"], case["origin_lon"], sample["lat"], sample["lon"])
        assert moved_m * 1000 == pytest.approx(case["east_mm"] + 1j * case["north_mm"], abs=2)
        assert sample["height_m"] == pytest.approx(case["height_mm"] / 1000)
        view_deg = 2 * math.degrees(math.atan(43.27 / 2.5 / sample["focal_35mm"]))
        assert view_deg == pytest.approx(case["hfov_deg"], rel=0.03)
    nal = sei_nal((real_data / "telemetry" / "dji-sei-json-form.json").read_bytes(), "hevc")
    (sample,) = SeiDecoder().decode([nal], "hevc", 0)
    assert sample[["yaw_deg", "pitch_deg"]].tolist() == pytest.approx((-6.6236, 0.1038), abs=1e-3)
    assert np.isnan(sample["lat"]) and sample["height_m"] == 0


@pytest.mark.parametrize("angles_deg", [(120, 7, 45), (-170, -4, 0), (10, 0, -8)])
def test_seis_angles_turn_the_cameras_own_axes(angles_deg):
    optical = Rotation.from_euler("ZYX", angles_deg, degrees=True).as_matrix()
    samples = SeiDecoder().decode(pose_record(angles_deg), "h264", 0)
    check_looks_along(samples, Rotation.from_matrix(optical[:, [2, 0, 1]]))


def test_an_incremental_sei_record_builds_on_a_recent_whole_one():
    decoder = SeiDecoder()

    def north_m(north_mm, time_s, **how):
        (sample,) = decoder.decode(pose_record(north_mm=north_mm, **how), "h264", time_s)
        return offset_m(45, 45, sample["lat"], sample["lon"]).imag

    assert np.isnan(north_m(65_000, 0, incremental=True))
    assert north_m(65_000, 0.1) == pytest.approx(65)
    assert north_m(66_000, 0.2, incremental=True) == pytest.approx(66)
    assert np.isnan(north_m(140_000, 9, incremental=True))


def test_seis_message_may_follow_another_and_its_lens_is_kept():
    decoder, nal = SeiDecoder(), encode_sei(STATE)
    assert len(decoder.decode([b"\x06\x05\x02ab" + nal[1:], b"\x65" + nal[1:]], "h264", 0)) == 1
    assert not len(decoder.decode([b"\x65" + nal[1:]], "h264", 1))
    assert decoder.decode(pose_record(), "h264", 2)["focal_35mm"] == pytest.approx(24.72, abs=0.01)


def test_real_klv(real_data):
    decoder, folder = KlvDecoder(), real_data / "telemetry"
    assert not len(decoder.decode((folder / "st0601-bad-checksum.klv").read_bytes(), 0))
    (sample,) = decoder.decode((folder / "st0601-good.klv").read_bytes(), 0)
    assert sample[["lat", "lon"]].tolist() == pytest.approx((60.176823, 128.426759), abs=1e-6)
    assert sample[["altitude_m", "heading_deg"]].tolist() == pytest.approx((14190.72, 159.9744))
    assert sample["clock_s"] == 1231798102 and decoder.damaged == 1


@pytest.mark.parametrize("elevation_deg", [-30, -90, -120])
def test_klvs_sensor_is_relative_to_a_banking_airframe(elevation_deg):
    items = klv_items(STATE._replace(pitch_deg=elevation_deg), 0)
    items |= {6: klv_signed(-8, 20, 2), 7: b"\x80\0", 91: klv_signed(55, 90, 4)}
    airframe = Rotation.from_euler("ZYX", (70, -8, 55), degrees=True)
    sensor = Rotation.from_euler("ZY", (30, elevation_deg), degrees=True)
    check_looks_along(KlvDecoder().decode(klv_packet(items), 0), airframe * sensor)


def test_klv_keeps_unchanged_items_for_a_while_but_not_a_position():
    decoder, items = KlvDecoder(), klv_items(STATE, 0)
    moving = klv_packet({tag: items[tag] for tag in (2, 13, 14)})
    decoder.decode(klv_packet(items), 0)
    assert decoder.decode(moving, 20)["pitch_deg"] == pytest.approx(-50)
    assert np.isnan(decoder.decode(klv_packet({13: b""}), 20.1)["lat"]).all()
    decoder.decode(moving, 21)
    assert np.isnan(decoder.decode(klv_packet({2: items[2]}), 25)["lat"]).all()
    assert np.isnan(decoder.decode(moving, 31)["pitch_deg"]).all()


@pytest.mark.parametrize(
    ("changes", "height_m"),
    [
        ({25: b""}, math.nan),
        ({25: b"\0\0"}, math.nan),
        ({25: b"", 78: klv_unsigned(1330, 19_900, 2)}, math.nan),
        ({25: b"", 75: klv_unsigned(1400, 19_900, 2), 78: klv_unsigned(1330, 19_900, 2)}, 70),
        ({25: b"", 21: klv_unsigned(100, 5e6, 4)}, 76.6),
    ],
    ids=["sea level only", "zeros", "mixed datums", "ellipsoid", "slant range"],
)
def test_klvs_altitude_is_never_taken_for_a_height(changes, height_m):
    (sample,) = KlvDecoder().decode(klv_packet(klv_items(STATE, 0) | changes), 0)
    assert sample["height_m"] == pytest.approx(height_m, abs=0.3, nan_ok=True)


def test_a_cut_klv_packet_or_a_long_one_does_not_hold_up_the_next():
    long = klv_packet({3: bytes(300)} | klv_items(STATE, 0))
    assert (
        len(KlvDecoder().decode(long[:40] + b"\0\1\0\0\x50" + encode_klv(STATE, 0) + long, 0)) == 2
    )


def test_yaw_and_roll_are_interpolated_together_near_straight_down():
    samples = blank(2)
    samples[["time_s", "yaw_deg", "roll_deg"]] = [(0, 0, 0), (1, -177, -179)]
    (middle,) = Series(samples).at(np.array([0.5]))
    assert (middle["yaw_deg"] + middle["roll_deg"]) % 360 == pytest.approx(2)


def position(boot_s, system=1, component=1, lat=-33.9, version=2):
    payload = struct.pack(
        "<I4i6xH",
        round(boot_s * 1000),
        round(lat * 1e7),
        0 if not lat else 184_000_000,
        0,
        60_000,
        7000,
    )
    return mavlink_frame(33, payload, system, component, version)


def gimbal(flags, pitch_deg=-50, component=154):
    quaternion = Rotation.from_euler("ZY", (30, pitch_deg), degrees=True).as_quat(scalar_first=True)
    return mavlink_frame(285, struct.pack("<I4f16xH", 0, *quaternion, flags), 1, component)


@pytest.mark.parametrize(
    ("frame", "yaw_deg"),
    [
        (gimbal(0), 100),
        (gimbal(16), 30),
        (gimbal(16 | 32), 100),
        (gimbal(64), 30),
        (mavlink_frame(265, struct.pack("<I3f", 0, 0, -50, 30)), 100),
        (mavlink_frame(265, struct.pack("<I4f", 0, 0, -50, math.nan, 30)), 30),
        (mavlink_frame(158, struct.pack("<3i2B", -5000, 0, 3000, 0, 0), version=1), 100),
        (gimbal(0) + gimbal(0, -10, 171) + mavlink_frame(158, struct.pack("<i", -900)), 100),
    ],
)
def test_each_gimbal_message_and_frame_of_reference(frame, yaw_deg):
    (sample,) = MavlinkDecoder().decode(frame + position(5, version=1), 0)
    assert sample[["yaw_deg", "pitch_deg"]].tolist() == pytest.approx((yaw_deg, -50), abs=0.01)


def test_a_gimbal_that_has_fallen_silent_is_not_repeated():
    decoder = MavlinkDecoder()
    decoder.decode(VIEW + GIMBAL + position(5), 0)
    (sample,) = decoder.decode(position(5.5), 0.5)
    assert np.isnan(sample["pitch_deg"]) and sample["focal_35mm"] == pytest.approx(24.72, abs=0.01)


def test_no_fix_gives_no_position():
    no_fix, fix = (mavlink_frame(24, struct.pack("<28xB", kind)) for kind in (1, 3))
    frames = position(1, lat=0) + no_fix + position(2) + fix + position(3)
    samples = MavlinkDecoder().decode(frames, 0)
    assert np.isfinite(samples["lat"]).tolist() == [False, False, True]


def test_positions_from_the_ground_and_from_other_components_are_ignored():
    tracker = mavlink_frame(0, struct.pack("<I5B", 0, 5, 3, 0, 0, 3), 2)
    others = position(1, 255, 1, 10) + position(1, 9, 190, 10) + tracker + position(1, 2, 1, 10)
    decoder = MavlinkDecoder()
    samples = decoder.decode(others + HEARTBEAT + position(2) + position(3, 1, 191, 10), 0)
    assert samples["lat"].tolist() == [-33.9] and decoder.aircraft == [1]


def test_two_aircraft_give_nothing_until_one_is_chosen():
    both, decoder = position(1, 1, lat=10) + position(1, 2, lat=20), MavlinkDecoder()
    decoder.decode(both, 0)
    assert not len(decoder.decode(position(99, 2), 98)) and decoder.is_ambiguous
    assert MavlinkDecoder(system=2).decode(both, 0)["lat"].tolist() == [20]
    assert len(decoder.decode(position(1, 3), 500)) == 1  # both have long since landed


def test_positions_that_the_radio_held_up_keep_their_times_and_a_reboot_restarts_them():
    decoder, arrivals = MavlinkDecoder(), [(50, 0), (51, 3), (52, 3), (51.5, 3), (53, 3), (1, 9)]
    samples = np.concatenate([decoder.decode(position(boot_s), s) for boot_s, s in arrivals])
    np.testing.assert_allclose(samples["time_s"], [0, 1, 2, 3, 9], atol=0.05)


def test_a_signed_frame_is_read():
    frame = bytes.fromhex(
        "fd0c01000001012100008813000080a1031c00b4c4048e8800010000000000888dbd9cce29"
    )  # as pymavlink 2.4.50 wrote it
    samples = MavlinkDecoder().decode(frame + position(6), 0)
    assert samples["lat"].tolist() == [47, -33.9]


@pytest.mark.parametrize(
    ("schema", "in_degrees", "expected"),
    [
        ("Air3", False, (0, 100, math.nan)),
        ("Mavic4", True, (0, 136, math.nan)),
        ("pm320", False, (0, 136, 100)),
        ("NEO2", True, (0.7, 100, math.nan)),
    ],
)
def test_djmds_layouts(schema, in_degrees, expected):
    (sample,) = DjmdDecoder().decode(djmd_packet(STATE, schema, in_degrees=in_degrees), 0)
    found = sample[["time_s", "yaw_deg", "rival_yaw_deg", "lat", "altitude_m", "pitch_deg"]]
    assert found.tolist() == pytest.approx((*expected, -33.9, -12, -50), nan_ok=True)


def test_djmd_without_a_fix():
    (sample,) = DjmdDecoder().decode(djmd_packet(STATE, gps_status=1), 0)
    assert np.isnan(sample["lat"]) and sample["height_m"] == 60
