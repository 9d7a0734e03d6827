import itertools
import socket

import av
import numpy as np
import pytest

from app.video.addresses import scheme_of, without_secrets
from app.video.files import VideoFile
from app.video.reader import read_file
from detector.errors import UserError
from tests.support.footage import simulated_frames, write_video


def never():
    return False


def test_a_file_gives_every_frame_with_its_time(clip):
    times, pictures = zip(*read_file(clip, never), strict=True)
    assert times == pytest.approx(np.arange(50) / 25)
    assert np.abs(pictures[0].astype(int) - simulated_frames(1)[0].pixels).mean() < 4


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_rotated_video_is_upright(tmp_path, rotation):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :16] = 255
    _, picture = next(
        read_file(write_video(tmp_path / "a.mp4", [stored], rotation=rotation), never)
    )
    assert np.abs(picture.astype(int) - np.rot90(stored, rotation // 90)).mean() < 3


def test_untagged_hd_has_hd_colours(tmp_path):
    red = np.empty((3, 720, 1280), np.uint8)
    red[:] = np.array([63, 102, 240])[:, None, None]  # BT.709's red
    with av.open(str(tmp_path / "a.mp4"), "w") as output:
        stream = output.add_stream("libx264", 25, width=1280, height=720, pix_fmt="yuv444p")
        output.mux(stream.encode(av.VideoFrame.from_ndarray(red, "yuv444p")) + stream.encode())
    _, picture = next(read_file(tmp_path / "a.mp4", never))
    assert picture[9, 9].tolist() == pytest.approx([255, 0, 0], abs=4)


def test_tags_that_are_not_utf8_do_not_keep_a_file_from_opening(tmp_path):
    path = tmp_path / "a.mp4"
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 25, width=64, height=64)
        output.metadata["title"] = stream.metadata["handler_name"] = "Fl?ge"
        output.mux(stream.encode(av.VideoFrame(64, 64, "yuv420p")) + stream.encode())
    path.write_bytes(path.read_bytes().replace(b"Fl?ge", "Flüge".encode("latin-1")))
    with VideoFile(path) as video:
        assert video.tags["title"] == "Fl\ufffdge"
        assert video.frame_at(0).pixels.shape == (64, 64, 3)


def test_ten_bit_hevc(tmp_path):
    colour = np.full((64, 64, 3), (200, 40, 90), np.uint8)
    _, picture = next(
        read_file(write_video(tmp_path / "a.MP4", [colour], "libx265", "yuv420p10le"), never)
    )
    assert picture[9, 9].tolist() == pytest.approx([200, 40, 90], abs=5)


def test_raw_h264_gets_a_clock(tmp_path):
    path = write_video(tmp_path / "a.h264", [np.zeros((48, 64, 3), np.uint8)] * 5)
    times = [each.time_s for each in read_file(path, never)]
    assert len(times) == 5 and np.all(np.diff(times) > 0)


def test_a_cut_file_plays_what_it_has_and_says_so(tmp_path):
    pictures = [frame.pixels for frame in simulated_frames(60, (256, 144))]
    path = write_video(tmp_path / "a.mp4", pictures, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = read_file(path, never)
    assert len(list(itertools.islice(frames, 15))) == 15
    with pytest.raises(UserError, match="The rest of"):
        list(frames)


@pytest.mark.parametrize(
    ("name", "content"), [("a.mp4", b""), ("a.mp4", b"hello" * 999), ("notes.txt", b"hi\n" * 9999)]
)
def test_other_files_are_not_video(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match="is not a video"):
        next(read_file(tmp_path / name, never))


def test_a_missing_file(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        next(read_file(tmp_path / "a.mp4", never))


def test_a_playlist_contacts_nobody(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", url, "#EXT-X-ENDLIST"]
        (tmp_path / "a.m3u8").write_text("\n".join(lines))
        with pytest.raises(UserError):
            next(read_file(tmp_path / "a.m3u8", never))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("secret", ["u:p@", "u:p@ss@", ""])
def test_addresses_lose_their_secrets(secret):
    assert without_secrets(f"rtsp://{secret}drone:8554/1?key=k") == "rtsp://drone:8554"


@pytest.mark.parametrize("rest", ["u:p/ss@drone/1", "drone/user=a&password=p@ss&channel=1"])
def test_an_ambiguous_address_shows_nothing(rest):
    assert without_secrets(f"rtsp://{rest}") == "rtsp://…"


def test_a_drive_letter_is_no_scheme():
    assert (scheme_of("C://DCIM/a.mp4"), scheme_of(" RTSP://drone")) == (None, "rtsp")
