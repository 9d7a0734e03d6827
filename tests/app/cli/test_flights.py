import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from app.analysis.planning import Sampling
from app.flight.library import Summary
from app.flight.store.flight import Flight
from app.operations import model_choice
from detector.boxes import ious
from tests.benchmarks.positions import flyover_errors
from tests.support.flights import true_detections, write_timed_video
from tests.support.waiting import wait_until


def test_the_real_flyover_counts_each_vehicle_once_and_places_it_even_after_a_kill(
    skytally, real_data, tmp_path
):
    source, folder = real_data / "flyover" / "revisit", tmp_path / "flight"
    command = [
        "analyze",
        f"{source}.mp4",
        "--detections",
        f"{source}.det.txt",
        "--out",
        str(folder),
    ]
    with subprocess.Popen([sys.executable, "-m", "app", *command]) as first:
        wait_until(lambda: Summary.of(folder).examined_share > 0)
        first.kill()
    assert Summary.of(folder).examined_share < 1
    totals = skytally(*command, "--json").json
    assert (totals["frames"], totals["frames_examined"], totals["detections"]) == (450, 450, 2558)
    assert 27 <= totals["distinct"]["object"] <= 29
    assert skytally(*command, "--json").json == totals

    skytally("export", folder, tmp_path / "rows.txt")
    found, truth = (
        np.loadtxt(p, delimiter=",") for p in (tmp_path / "rows.txt", f"{source}.gt.txt")
    )
    found[:, 4:6] += found[:, 2:4]
    truth[:, 4:6] += truth[:, 2:4]
    pairs = np.argwhere((ious(truth[:, 2:6], found[:, 2:6]) > 0.6) & (truth[:, :1] == found[:, 0]))
    vehicles, sightings = np.unique([truth[pairs[:, 0], 1], found[pairs[:, 1], 1]], axis=1)
    assert len(set(vehicles)) >= 27 and len(vehicles) - len(set(vehicles)) <= 1
    assert len(sightings) == len(set(sightings))

    errors_m, radii_m = flyover_errors(real_data, folder)
    assert len(errors_m) >= 27 and np.median(errors_m) < 2 and np.mean(errors_m <= radii_m) >= 0.9


def test_analyze_with_the_starter_leaves_the_video_alone_and_relinks_it(
    skytally, junction_frames, tmp_path
):
    pictures = [frame.pixels for frame in junction_frames[20:28]]
    video = write_timed_video(tmp_path / "药 1.mp4", pictures, np.arange(8) / 10)
    before, out = (video.read_bytes(), video.stat().st_mtime_ns), ("--out", tmp_path / "flight")
    totals = skytally("analyze", video, *out, "--json").json
    assert totals["frames"] == 8 > totals["frames_examined"] and totals["distinct"]["car"] >= 3
    assert before == (video.read_bytes(), video.stat().st_mtime_ns)

    moved = video.rename(tmp_path / "moved.mp4")
    assert "no longer at" in skytally("export", out[1], tmp_path / "a.jpg").err
    assert skytally("analyze", moved, *out, "--json").json == totals
    assert skytally("export", out[1], tmp_path / "a.jpg").status == 0
    thorough = skytally("analyze", *out, "--every-frame", "--json").json
    assert thorough["frames_examined"] == 8 and thorough["distinct"]["car"] >= 3
    assert skytally("analyze", *out, "--model", "starter", "--json").json == thorough
    assert skytally("analyze", *out, "--conf", "1", "--json").json["distinct"] == {}


def test_analyze_goes_on_with_the_flights_own_model(skytally, tiny_file, junction_frames, tmp_path):
    video = write_timed_video(tmp_path / "a.mp4", [junction_frames[0].pixels] * 2, [0, 0.1])
    out = ("--out", tmp_path / "flight")
    skytally("analyze", video, *out, "--model", tiny_file)
    assert "with yard, which is not an installed" in skytally("analyze", *out, "--again").err
    skytally("models", "add", tiny_file)
    assert skytally("analyze", *out, "--again", "--json").json["model"] == "yard"


def test_export_says_what_was_not_examined(skytally, flight, tmp_path):
    with Flight(flight) as opened:
        opened.database.rows("UPDATE spans SET end_s = 4")
    assert "2.0 s of" in skytally("export", flight, tmp_path / "a.csv").err
    assert "examined" not in skytally("export", flight, tmp_path / "b.csv", "--to", 3).err


def test_analyze_keeps_other_footage_out_of_a_flight(skytally, flight, clip, tmp_path):
    result = skytally("analyze", clip, "--out", flight)
    assert result.status == 1 and "other footage" in result.err
    (tmp_path / "notes.mp4").write_text("not a video")
    assert "not a video" in skytally("analyze", tmp_path / "notes.mp4", "--out", tmp_path / "f").err
    assert not (tmp_path / "f").exists()


def test_export_never_replaces_its_source(skytally, clip, tmp_path):
    video, folder = shutil.copy(clip, tmp_path / "a.mp4"), tmp_path / "f"
    (tmp_path / "none.txt").touch()
    skytally("analyze", video, "--detections", tmp_path / "none.txt", "--out", folder)
    os.link(video, tmp_path / "link.mp4")
    for out in (video, tmp_path / "link.mp4"):
        assert "own footage" in skytally("export", folder, out, "--overwrite").err
    assert video.read_bytes() == clip.read_bytes()


def test_export_asks_before_replacing(skytally, flight, tmp_path, monkeypatch):
    (out := tmp_path / "a.csv").write_text("old")
    assert "--overwrite" in skytally("export", flight, out).err
    for answer, replaced in (("\n", False), ("y\n", True)):
        monkeypatch.setattr(sys, "stdin", terminal := io.StringIO(answer))
        terminal.isatty = lambda: True
        skytally("export", flight, out)
        assert (out.read_text("utf-8") != "old") is replaced


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.doc"], "should end in"),
        (["a.mp4", "--from", "9"], "runs from 0:00 to 0:06.0"),
        (["a.mp4", "--from", "3", "--to", "2"], "empty"),
        (["a.mp4", "--sighting", "99"], "no sighting 99"),
        (["a.mp4", "--show", "boxes,names"], "some of boxes"),
        (["a.html", "--clean"], "for clips and snapshots"),
        (["a.csv", "--blur-people"], "for clips, snapshots and reports"),
        (["a.csv", "--counts"], "no lines or zones"),
        (["a.csv", "--conf", "0.05"], "nothing that scored under 0.1"),
    ],
)
def test_a_wrong_export_says_why(skytally, flight, tmp_path, arguments, message):
    result = skytally("export", flight, tmp_path / arguments[0], *arguments[1:])
    assert result.status == 1 and message in result.err and not (tmp_path / arguments[0]).exists()


def test_a_damaged_stretch_is_named_and_can_be_examined_again(skytally, junction_frames, tmp_path):
    pictures = [frame.pixels for frame in junction_frames]
    video = write_timed_video(tmp_path / "a.mp4", pictures, np.arange(60) / 10, "mjpeg", "yuvj420p")
    (tmp_path / "none.txt").touch()
    command = (
        "analyze",
        video,
        "--detections",
        tmp_path / "none.txt",
        "--out",
        tmp_path / "f",
        "--json",
    )
    whole = video.read_bytes()
    start, end = len(whole) // 5, len(whole) * 9 // 20  # between the fingerprint's samples
    video.write_bytes(whole[:start] + bytes(end - start) + whole[end:])
    result = skytally(*command)
    assert result.status == 1 and "was not examined" in result.err
    assert result.json["frames"] == 60 > result.json["frames_examined"]
    video.write_bytes(whole)
    assert skytally(*command, "--again").json["frames_examined"] == 60
    assert skytally("analyze", video, "--out", tmp_path / "f", "--json").json["model"] == "none"


def test_two_cameras_of_one_moment_are_refused(skytally, junction_frames, tmp_path):
    for frame, camera in zip(junction_frames, "WT", strict=False):
        path = tmp_path / f"DJI_20260601100000_0001_{camera}.MP4"
        write_timed_video(path, [frame.pixels] * 3, [0, 0.1, 0.2])
    assert "counted twice" in skytally("analyze", tmp_path, "--out", tmp_path / "f").err


def test_bench_reports_on_a_feed_that_it_sends_itself(skytally, qapp, clip, tiny_file, monkeypatch):
    monkeypatch.setattr("app.ui.live_bench._WARM_UP_S", 0.5)
    figures = skytally(
        "bench",
        "--frames",
        0,
        "--minutes",
        0.03,
        "--drops",
        2,
        "--video",
        clip,
        "--model",
        tiny_file,
        "--json",
    ).json
    assert (
        figures["shown_fps"] > 0 and figures["delay_ms"]["p95"] >= figures["delay_ms"]["median"] > 0
    )
    assert figures["drops"]["recovered"] == 2 and figures["last_minute"]["memory_mb"] > 100


def test_every_frame_adds_a_range_and_then_the_rest_to_a_sampled_flight(
    skytally, sampled, junction_frames, monkeypatch
):
    def counts(*options):
        totals = skytally("analyze", "--out", sampled, "--json", *options).json
        return totals["frames"], totals["frames_examined"]

    source = true_detections(junction_frames)
    monkeypatch.setattr(model_choice, "installed_model", {"truth": "its path"}.get)
    monkeypatch.setattr(model_choice, "model_detections", lambda *_: source)
    monkeypatch.setattr("app.operations.examining._usual_planner", lambda *_: Sampling(every=5))
    assert counts("--first-pass") == (60, 12)
    assert counts() == (60, 12)
    assert counts("--every-frame", "--from", 1, "--to", 2) == (60, 20)
    assert counts("--every-frame") == (60, 60)
    monkeypatch.delattr(model_choice, "model_detections")
    assert counts() == (60, 60)
    assert "Add --every-frame" in skytally("analyze", "--out", sampled, "--to", 2).err
    assert "is empty" in skytally("analyze", "--out", sampled, "--every-frame", "--to", 0).err


def test_a_first_pass_is_provisional_until_analyze_is_run_again(
    skytally, junction_video, junction_frames, tmp_path, monkeypatch
):
    source, out = true_detections(junction_frames), ("--out", tmp_path / "f")
    monkeypatch.setattr(model_choice, "installed_model", {"truth": "its path"}.get)
    monkeypatch.setattr(model_choice, "model_detections", lambda *_: source)
    first = skytally("analyze", junction_video, *out, "--first-pass", "--json").json
    assert (first["frames"], first["frames_examined"], first["provisional"]) == (60, 2, True)
    full = skytally("analyze", *out, "--json").json
    assert (full["frames_examined"], full["provisional"], full["unexamined"]) == (60, False, [])
