from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from app.flight.ingest.attaching import attach_readings
from app.flight.ingest.importing import import_flight
from app.flight.ingest.recordings import read_recordings
from app.flight.store.flight import Flight
from app.telemetry.files import read_telemetry
from detector.errors import UserError
from tests.support.flights import fail, make_flight, numbered_pictures, write_timed_video
from tests.support.oblique import Scene
from tests.support.stills import write_jpeg_still, xmp_of

CLIMB = Scene([(0, 0, 0, 40, 0, -90), (4, 0, 0, 80, 0, -90)])


def write_video(path):
    return write_timed_video(path, numbered_pictures(10), CLIMB.times_s[:10])


def test_subtitles_beside_a_video_in_any_letter_case(tmp_path):
    video = write_video(tmp_path / "Flug [1].MP4")
    with pytest.raises(UserError, match=r"Put its \.SRT file beside it"):
        read_telemetry(video)
    (tmp_path / "flug [1].sRt").touch()
    with pytest.raises(UserError, match=r"Left out: flug \[1\]\.sRt"):
        read_telemetry(video)
    CLIMB.write_srt(tmp_path / "flug [1].sRt")
    assert read_telemetry(video).samples["height_m"][:2].tolist() == [40, 42]


def test_an_embedded_subtitle_track(tmp_path):
    with (
        av.open(write_video(tmp_path / "plain.mp4")) as plain,
        av.open(tmp_path / "a.mp4", "w") as output,
    ):
        video = output.add_stream_from_template(plain.streams.video[0])
        track = output.add_stream("mov_text")
        track.codec_context.subtitle_header = b"[Script Info]\n"
        track.time_base = track.codec_context.time_base = Fraction(1, 1000)
        for packet in filter(lambda packet: packet.size, plain.demux()):
            packet.stream = video
            output.mux(packet)
        for second in range(2):
            text = f"F/2.8, GPS (-70.25, -33.5, 17), D 1.00m, H {40 + second}.00m, ".encode()
            packet = av.Packet(len(text).to_bytes(2) + text)
            packet.stream, packet.time_base, packet.duration = track, Fraction(1, 1000), 1000
            packet.pts = packet.dts = 1000 * second
            output.mux(packet)
    found = read_telemetry(tmp_path / "a.mp4").samples[["time_s", "lat", "lon", "height_m"]]
    assert found.tolist() == [(0, -33.5, -70.25, 40), (1, -33.5, -70.25, 41)]


def test_split_files_keep_their_telemetry_on_one_clock_in_the_flight(tmp_path):
    videos = []
    for part in range(2):
        times_s = CLIMB.times_s[10 * part :][:10]
        pictures = numbered_pictures(20)[10 * part :][:10]
        videos.append(write_timed_video(tmp_path / f"{part}.mp4", pictures, times_s - times_s[0]))
        CLIMB.write_srt(tmp_path / f"{part}.srt", times_s)
    folder = make_flight(tmp_path / "flight", videos)
    for path in tmp_path.glob("*.srt"):
        path.unlink()
    with Flight(folder) as flight:
        heights_m = flight.geodata.telemetry.at(CLIMB.times_s)["height_m"]
        assert heights_m == pytest.approx(40 + 10 * CLIMB.times_s, abs=2)
        assert not flight.facts.clock_guessed


def test_importing_says_what_the_telemetry_lost_in_few_notes(tmp_path):
    def notes_on(*paths):
        notes = []
        read_recordings(paths, fail, on_note=notes.append)
        return notes

    video = write_video(tmp_path / "a.mp4")
    assert notes_on(video) == []
    (tmp_path / "a.srt").touch()
    assert notes_on(video) == [
        "Left out of the telemetry of a.mp4: a.srt (no position, height or angles)."
    ]
    CLIMB.write_srt(tmp_path / "a.srt", np.arange(8.0))
    assert notes_on(video) == [
        "Left out of the telemetry of a.mp4: 5 of 8 cues (after the video's end)."
    ]
    level = {"GimbalPitchDegree": 0, "GimbalYawDegree": 0}
    stills = [
        write_jpeg_still(tmp_path / f"{n}.jpg", xmp=xmp_of(level | {"RelativeAltitude": n}))
        for n in range(5)
    ]
    (note,) = notes_on(*stills)
    assert "0.jpg and 4 more: the gimbal angles" in note


def test_a_flight_keeps_what_its_telemetry_files_lost(tmp_path):
    video = write_video(tmp_path / "a.mp4")
    CLIMB.write_srt(tmp_path / "a.srt")
    (tmp_path / "a.srt").write_text((tmp_path / "a.srt").read_text().replace("00:00:00,2", "?", 2))
    lost = read_telemetry(video).omissions
    folder = tmp_path / "flight"
    import_flight(folder, read_recordings([video], fail, on_note=lambda note: None))
    with Flight(folder) as flight:
        readings = replace(read_telemetry(video), omissions=("the zoom (not a number)",))
        attach_readings(flight, "b.srt", readings, lambda share: None, match=(0, 0))
    with Flight(folder) as flight:
        stored = [source.omissions for source in flight.geodata.sources.values()]
    assert lost and stored == [lost, ("the zoom (not a number)",)]
