import itertools
import shutil
from dataclasses import replace

import av
import msgspec
import numpy as np
import pytest

from app.export.colours import class_rgb
from app.export.request import ExportFormat, Request
from app.flight.review.review import Review
from app.flight.store.flight import Flight
from app.flight.store.recording import recording_lock, unsealed
from app.operations.exports import export
from app.video.files import VideoFile
from detector.errors import Cancelled, UserError
from detector.images import read_picture
from tests.support.disks import files_limited_to
from tests.support.flights import (
    make_flight,
    number_on,
    numbered_pictures,
    rows_of,
    true_detections,
    write_timed_video,
)

CLEAN = frozenset()


def clip_of(folder, out, **choices):
    export(Request(ExportFormat.CLIP, (folder,), out, **choices))
    with VideoFile(out) as video:
        return list(video.frames_from(0))


def test_boxes_sit_on_the_right_frames_from_between_keyframes(flight, junction_frames, tmp_path):
    frames = clip_of(flight, tmp_path / "a.mp4", from_s=1.75, to_s=3, layers=frozenset({"boxes"}))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(13) / 10)
    for frame, source in zip(frames, junction_frames[17:], strict=False):
        changed = np.abs(frame.pixels.astype(int) - source.pixels).max(axis=2) > 60
        left, top, right, bottom = source.truth.xyxy[list(source.actor_ids).index(2)].astype(int)
        columns = np.flatnonzero(changed[(top + bottom) // 2, left - 12 : right + 12])
        assert columns[[0, -1]] - 12 == pytest.approx(
            (-3, right - left + 4), abs=1.5
        )  # it moves 5 a frame


def test_it_is_plain_h264_with_the_index_first_and_no_location(flight, tmp_path):
    clip_of(flight, out := tmp_path / "Flüge: 药.mp4", to_s=1)
    with av.open(f"file:{out}") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.profile, codec.colorspace) == (
            "h264",
            "yuv420p",
            "High",
            1,
        )
        assert "location" not in container.metadata and not container.streams.audio
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_ten_bit_rotated_variable_rate_video_comes_out_upright_in_its_colours(tmp_path, rotation):
    bars = np.repeat([[(200, 30, 30), (30, 200, 30), (30, 30, 200), (200, 200, 30)]], 32, 1)
    upright = np.repeat(bars, 64, 0).astype(np.uint8)
    upright[:16] = 0
    stored, times_s = (
        np.rot90(upright, -rotation // 90).copy(),
        [0, 0.05, 0.1, 0.2, 0.3, 0.333, 0.367],
    )
    video = write_timed_video(
        tmp_path / "a.mp4", [stored] * 7, times_s, "libx265", "yuv420p10le", rotation=rotation
    )
    frames = clip_of(make_flight(tmp_path / "f", [video]), tmp_path / "b.mp4", layers=CLEAN)
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=0.001)
    assert np.abs(frames[3].pixels.astype(int) - upright)[8::32, 16::32].max() < 8


def test_sound_stays_in_step_across_files_and_a_gap(tmp_path):
    def beep_at(time_s):
        times = np.arange(2 * 44_100) / 44_100
        return np.sin(times * 5000) * 0.5 * (np.abs(times - time_s - 0.05) < 0.05)

    pictures, times_s = numbered_pictures(180), np.arange(60) / 30
    videos = [
        write_timed_video(
            tmp_path / f"{i}.mp4",
            pictures[60 * i :][:60],
            times_s,
            sound=sound,
            created=f"2026-06-01T10:0{i}:00Z",
        )
        for i, sound in enumerate((beep_at(1.5), None, beep_at(0.5)))
    ]
    frames = clip_of(
        make_flight(tmp_path / "f", videos), tmp_path / "out.mp4", from_s=1, to_s=121, layers=CLEAN
    )
    assert [number_on(frame.pixels) for frame in frames] == list(range(30, 150))
    with av.open(str(tmp_path / "out.mp4")) as container:
        loud = np.abs(np.hstack([f.to_ndarray()[0] for f in container.decode(audio=0)])) > 0.15
    beeps_s = np.flatnonzero(loud)[np.r_[True, np.diff(np.flatnonzero(loud)) > 4800]] / 48_000
    assert beeps_s == pytest.approx([0.5, 3.5], abs=0.01)
    assert len(loud) / 48_000 == pytest.approx(4, abs=0.05)


def test_a_sightings_clip_and_snapshot(review, tmp_path):
    (bus,) = rows_of(review, "bus")
    review.decide(rows_of(review, "person")[0], "dismissed")
    record, choice = review.sightings.records[bus], {"sighting": review.sightings.number(bus)}
    frames = clip_of(review.flight.folder, tmp_path / "a.mp4", **choice)
    assert frames[-1].time_s >= record["last_s"] - record["first_s"]
    export(Request(ExportFormat.SNAPSHOT, (review.flight.folder,), tmp_path / "a.png", **choice))
    pixels = read_picture(tmp_path / "a.png")
    ys, xs = np.nonzero((pixels == class_rgb(0, ["bus"])).all(axis=2))
    assert (xs.max(), ys.max()) == pytest.approx(record["best_xyxy"][2:], abs=4)
    assert not (pixels == class_rgb(0, ["person"])).all(axis=2).any()


def test_people_are_blurred_even_if_dismissed_or_missed_for_a_frame(
    junction_video, junction_frames, tmp_path
):
    detection_source = true_detections(
        junction_frames, change=lambda found, n: found[(found.class_ids > 0) | (n != 21)]
    )
    method = msgspec.structs.replace(
        detection_source.method, classes=("Pedestrians", "car", "truck", "bus")
    )
    folder = make_flight(tmp_path / "f", [junction_video], replace(detection_source, method=method))
    with Review(folder) as review:
        review.decide(rows_of(review, "Pedestrians")[0], "dismissed")
    pictures = []
    for blur in (False, True):
        out = tmp_path / f"{blur}.png"
        export(
            Request(ExportFormat.SNAPSHOT, (folder,), out, from_s=2, layers=CLEAN, blur_people=blur)
        )
        pictures.append(read_picture(out).astype(int))
    left, top, right, bottom = junction_frames[20].truth.xyxy[-1].round().astype(int)
    sharp, blurred = (
        np.square(np.diff(p[top:bottom, left:right], axis=1)).mean() for p in pictures
    )
    assert blurred < sharp / 4
    assert np.array_equal(pictures[0][:, right + 10 :], pictures[1][:, right + 10 :])


def test_a_flight_can_be_exported_while_it_is_recorded_but_not_over_its_video(clip, tmp_path):
    folder = make_flight(tmp_path / "f", [clip])
    growing = shutil.copy(clip, folder / "video-0001.mp4")
    with recording_lock(folder), Flight(folder, recording=True) as flight:
        flight.add_segment(unsealed(growing.name, 0, flight.segments[0].size, "h264"))
        assert len(clip_of(folder, tmp_path / "a.mp4", to_s=0.2)) == 5
        with pytest.raises(UserError, match="own footage"):
            clip_of(folder, growing)


def test_blurring_refuses_footage_that_was_not_examined(clip, tmp_path):
    with pytest.raises(UserError, match="would not be blurred"):
        clip_of(make_flight(tmp_path / "f", [clip]), tmp_path / "a.mp4", blur_people=True)


@pytest.mark.parametrize("kind", [ExportFormat.CLIP, ExportFormat.MOT, ExportFormat.SIGHTINGS])
def test_cancelling_leaves_the_old_file_and_nothing_else(flight, tmp_path, kind):
    (out := tmp_path / "out" / f"a{kind.suffixes[0]}").parent.mkdir()
    out.write_text("old")

    calls = itertools.count()

    def cancel(share):
        if next(calls) == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        export(Request(kind, (flight,), out), cancel)
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "old"


@pytest.mark.parametrize(
    "kind",
    [
        ExportFormat.CLIP,
        ExportFormat.SNAPSHOT,
        ExportFormat.MOT,
        ExportFormat.REPORT,
        ExportFormat.PDF,
    ],
)
def test_a_full_disk_leaves_nothing(flight, tmp_path, kind):
    (tmp_path / "out").mkdir()
    with files_limited_to(4000), pytest.raises(UserError, match="cannot be written"):
        export(Request(kind, (flight,), tmp_path / "out" / f"a{kind.suffixes[0]}"))
    assert not list((tmp_path / "out").iterdir())
