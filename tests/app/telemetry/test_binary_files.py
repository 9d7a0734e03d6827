from dataclasses import replace

import numpy as np
import pytest

from app.flight.ingest.attaching import attach_readings
from app.flight.ingest.camera_setup import set_up
from app.flight.ingest.importing import import_flight
from app.flight.ingest.recordings import read_recordings
from app.flight.store.flight import Flight
from app.simulation.telemetry_encoders import encode_klv, encode_sei
from app.telemetry.files import own_telemetry, read_telemetry
from app.telemetry.mavlink_logs import read_tlog
from app.video.files import VideoFile
from app.video.side_tracks import SideTracks
from detector.errors import Cancelled, UserError
from tests.support.carriers import djmd_packet, remux, state_of, tlog
from tests.support.flights import fail, number_on, numbered_pictures, write_timed_video
from tests.support.oblique import STARTED, Scene

CLIMB = Scene([(0, 0, 0, 40, 10, -60), (6, 30, 0, 100, 70, -60)])
STATES = {round(time_s, 1): state_of(CLIMB, time_s) for time_s in CLIMB.times_s}


def state(time_s):
    return STATES[round(time_s, 1)]


def klv(time_s):
    return encode_klv(state(time_s), STARTED.timestamp() + time_s)


def djmd(time_s):
    return djmd_packet(state(time_s), first=time_s == 0)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "plain.mp4"
    return write_timed_video(path, numbered_pictures(30), CLIMB.times_s)


def imported(path):
    import_flight(path.parent / "flight", read_recordings([path], fail))
    return Flight(path.parent / "flight")


def check_pose(flight, time_s=3.0):
    (pose,), true = flight.camera_poses().at(np.array([time_s])), state(time_s)
    assert pose[["lat", "lon"]].tolist() == pytest.approx(true[:2], abs=1e-6)
    assert pose[["height_m", "yaw_deg", "pitch_deg"]].tolist() == pytest.approx(true[2:5], abs=0.3)
    assert pose["focal_35mm"] == pytest.approx(24, abs=0.05)


@pytest.mark.parametrize(
    ("name", "carried", "form"),
    [
        ("a.mp4", {"sei": lambda time_s: encode_sei(state(time_s))}, "SEI"),
        ("a.ts", {"sei": lambda time_s: encode_sei(state(time_s), as_json=True)}, "SEI"),
        ("a.ts", {"klv": klv}, "KLV"),
        ("a.mp4", {"djmd": djmd}, "djmd"),
    ],
)
def test_importing_a_video_reads_what_it_carries(plain, tmp_path, name, carried, form):
    with imported(remux(plain, tmp_path / name, **carried)) as flight:
        (source,) = flight.geodata.sources.values()
        assert form in source.name and len(flight.geodata.fixes) == 30
        check_pose(flight)


def test_sei_in_h265(tmp_path):
    video = write_timed_video(
        tmp_path / "b.mp4", numbered_pictures(4), CLIMB.times_s[:4], "libx265"
    )
    path = remux(video, tmp_path / "a.mp4", sei=lambda time_s: encode_sei(state(time_s), "hevc"))
    assert read_telemetry(path).samples["height_m"].tolist() == [40, 42, 44, 46]


def test_klv_gives_the_clock_and_needs_no_terrain(plain, tmp_path):
    with imported(remux(plain, tmp_path / "a.ts", klv=klv)) as flight:
        assert flight.facts.started == STARTED and not flight.facts.clock_guessed
        with pytest.raises(UserError, match="count the hills twice"):
            set_up(flight, terrain=str(tmp_path / "hills.tif"))


def test_a_capture_that_begins_between_keyframes_keeps_in_step(plain, tmp_path):
    path = remux(plain, tmp_path / "a.ts", klv=klv)
    path.write_bytes(path.read_bytes()[188 * 14 :])
    with VideoFile(path) as video:
        assert number_on(video.frame_at(0).pixels) == 12
    first = read_telemetry(path).samples[0]
    assert first["time_s"] == 0 and first["height_m"] == pytest.approx(64, abs=0.3)


def test_klv_with_no_times_takes_those_of_the_frames(plain, tmp_path):
    samples = read_telemetry(remux(plain, tmp_path / "a.ts", klv=klv, klv_has_times=False)).samples
    true_s = samples["clock_s"] - STARTED.timestamp()
    assert len(samples) >= 10 and np.abs(samples["time_s"] - true_s).max() < 0.61  # three frames


def test_damaged_packets_are_counted(plain, tmp_path):
    path = remux(plain, tmp_path / "a.ts", klv=lambda t: klv(t)[: 50 if t == 1 else None])
    assert read_telemetry(path).omissions == ("1 of 30 packets (damaged)",)


def test_djmd_gives_its_angles_to_subtitles_that_have_the_lens(plain, tmp_path):
    video = remux(plain, tmp_path / "a.mp4", djmd=djmd)
    replace(CLIMB, focal_35mm=70).write_srt(tmp_path / "a.srt", gimbal=False)
    readings = read_telemetry(video)
    assert set(readings.samples[["focal_35mm", "pitch_deg"]].tolist()) == {(70, -60)}
    assert readings.zero_clock_s == pytest.approx(STARTED.timestamp(), abs=0.01)


def test_an_unknown_djmd_schema_is_named(plain, tmp_path):
    video = remux(plain, tmp_path / "a.mp4", djmd=lambda t: djmd_packet(state(t), "Mini9"))
    with pytest.raises(UserError, match="does not know 'Mini9'"):
        read_telemetry(video)


def test_only_the_start_of_an_ordinary_video_is_read(plain, monkeypatch):
    seen, packets = [], SideTracks.packets
    monkeypatch.setattr(
        SideTracks, "packets", lambda *given: (seen.append(p) or p for p in packets(*given))
    )
    assert not len(own_telemetry(plain).samples) and len(seen) == 10


def test_importing_a_video_that_is_read_whole_shows_progress_and_can_be_cancelled(plain, tmp_path):
    def cancel(share):
        if share > 0:
            raise Cancelled

    video, shares = remux(plain, tmp_path / "a.ts", klv=klv), []
    read_recordings([video], fail, shares.append)
    assert shares == sorted(shares) and len(shares) > 2 and 0.5 < shares[-1] <= 1
    with pytest.raises(Cancelled):
        read_recordings([video], fail, cancel)


def test_a_tlog_is_aligned_like_any_log(plain, tmp_path):
    video = remux(plain, tmp_path / "a.mp4")
    CLIMB.write_srt(tmp_path / "a.srt", gimbal=False, lens=False)
    (tmp_path / "a.TLOG").write_bytes(tlog(CLIMB, CLIMB.times_s, lambda time_s: time_s + 3607))
    with imported(video) as flight:
        source = attach_readings(flight, "a.TLOG", read_telemetry(tmp_path / "a.TLOG"), print)
        assert source.is_log and source.alignment == "track"
        flight.reload()
        check_pose(flight)


@pytest.mark.parametrize(
    "clock",
    [lambda t: t + 3600 * (t > 4), lambda t: t - 1e9 * (t < 1), lambda t: t + 1e12 * (t == 3)],
    ids=["set forward", "not yet set", "one stamp damaged"],
)
def test_a_tlogs_clock_may_jump(clock):
    readings = read_tlog(tlog(CLIMB, np.arange(12) / 2, clock))
    np.testing.assert_allclose(readings.samples["time_s"], np.arange(12) / 2, atol=0.01)
    assert readings.zero_clock_s == pytest.approx(STARTED.timestamp(), abs=0.01)


def test_a_tlog_of_two_aircraft_says_which_was_taken():
    readings = read_tlog(tlog(CLIMB, [0, 1]) + tlog(CLIMB, [2, 3, 4], system=7))
    assert readings.samples["height_m"].tolist() == [60, 70, 80]
    assert readings.omissions == ("2 of 5 positions (of other aircraft than system 7)",)


def test_a_file_that_is_no_tlog_is_refused(tmp_path):
    (tmp_path / "a.tlog").write_text("latitude,longitude\n")
    with pytest.raises(UserError, match="holds no position"):
        read_telemetry(tmp_path / "a.tlog")


def test_a_real_tlog(real_data):
    samples = read_telemetry(real_data / "telemetry" / "ardusub-head.tlog").samples
    (sample,) = samples[samples["lat"] == 48.3861421][:1]
    assert len(samples) == 22 and np.isnan(samples["pitch_deg"]).all()
    assert sample[["clock_s", "lon"]].tolist() == pytest.approx(
        (1683220541.494, -124.6305728), abs=1e-6
    )
    assert sample[["height_m", "heading_deg"]].tolist() == pytest.approx((0.028, 225.47 - 360))
