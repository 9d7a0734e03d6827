from fractions import Fraction

import av
import numpy as np
import pytest

from app.export.request import ExportFormat, Request
from app.flight.store import proxies
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage
from app.operations.exports import export
from app.video.files import VideoFile
from detector.images import read_picture
from tests.support.flights import make_flight
from tests.support.footage import CASES, shown_live, write_frames

WIDE = Fraction(4, 3)


def write_square(path, aspect, size=(96, 96), **settings):
    """A white patch that is square when shown, and 24 stored pixels high or wide."""
    width, height = round(24 / min(aspect, 1)), 24
    if aspect > 1:
        width, height = 24, round(24 * aspect)
    pixels = np.zeros((*size[::-1], 3), np.uint8)
    pixels[16 : 16 + height, 16 : 16 + width] = 255
    frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format="yuv420p")
    return write_frames(path, [frame] * 8, sample_aspect_ratio=aspect, **settings)


def size_of(pixels):
    return pixels.shape[1::-1]


def patch_size(pixels):
    white = pixels[..., 1] > 128
    return white.any(axis=0).sum(), white.any(axis=1).sum()


def exported(folder, tmp_path):
    """The first picture of a clip, and a snapshot."""
    export(Request(ExportFormat.CLIP, (folder,), tmp_path / "out.mp4", layers=frozenset()))
    export(Request(ExportFormat.SNAPSHOT, (folder,), tmp_path / "out.png", layers=frozenset()))
    with av.open(str(tmp_path / "out.mp4")) as clip:
        assert float(clip.streams.video[0].sample_aspect_ratio or 1) == 1
        first = next(clip.decode(video=0)).to_ndarray(format="rgb24")
    return first, read_picture(tmp_path / "out.png")


@pytest.mark.parametrize(
    ("name", "aspect", "rotation", "size"),
    [
        ("a.mp4", WIDE, 0, (128, 96)),
        ("a.mp4", WIDE, 90, (96, 128)),
        ("a.mov", WIDE, 180, (128, 96)),
        ("a.mp4", 1 / WIDE, 270, (128, 96)),
        ("a.mkv", 1 / WIDE, 0, (96, 128)),
        ("a.ts", Fraction(2), 0, (192, 96)),
        ("a.mp4", Fraction(1280, 1281), 0, (96, 96)),
    ],
)
def test_a_square_is_square_in_the_flight_and_its_exports(tmp_path, name, aspect, rotation, size):
    video = write_square(tmp_path / name, aspect, rotation=rotation)
    folder = make_flight(tmp_path / "flight", [video])
    with Flight(folder) as flight, Footage(folder, flight.segments) as footage:
        assert flight.segments[0].size == size
        shot = footage.shot_at(0.1)
    for pixels in (shot.pixels, *exported(folder, tmp_path)):
        width, height = patch_size(pixels)
        assert size_of(pixels) == size and width == pytest.approx(height, abs=1)


def test_the_anamorphic_case_is_exported_at_16_to_9(tmp_path):
    folder = make_flight(tmp_path / "flight", [CASES / "anamorphic" / "clip.mp4"])
    assert [size_of(pixels) for pixels in exported(folder, tmp_path)] == [(640, 360)] * 2


def test_the_containers_tag_overrules_the_codecs(tmp_path):
    video = write_square(tmp_path / "a.mp4", WIDE)
    tag = b"pasp\0\0\0%c\0\0\0%c"
    video.write_bytes(video.read_bytes().replace(tag % (4, 3), tag % (2, 1)))
    with VideoFile(video) as file:
        assert size_of(file.frame_at(0.2).pixels) == (192, 96)


def test_the_shape_follows_a_change_of_size(tmp_path):
    parts = [
        write_square(tmp_path / "a.h264", WIDE),
        write_square(tmp_path / "b.h264", Fraction(1), (160, 96)),
    ]
    (joined := tmp_path / "joined.h264").write_bytes(b"".join(p.read_bytes() for p in parts))
    with VideoFile(joined) as video:
        sizes = [size_of(frame.pixels) for frame in video.frames_from(0)]
    assert sizes == [(128, 96)] * 8 + [(160, 96)] * 8


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_live_feed_has_square_pixels_whether_copied_or_encoded(tmp_path, codec):
    pixels = shown_live(write_square(tmp_path / "a.ts", WIDE, codec=codec))[0]
    assert size_of(pixels) == (128, 96) and patch_size(pixels) == pytest.approx((32, 32), abs=1)


@pytest.mark.parametrize("rotation", [0, 90])
def test_an_old_flight_keeps_the_pixels_that_its_boxes_are_in(tmp_path, monkeypatch, rotation):
    video = write_square(tmp_path / "a.mp4", WIDE, (96, 64), rotation=rotation)
    with monkeypatch.context() as first_release:
        first_release.setattr(VideoFile, "_pixel_aspect", lambda *_: None)
        folder = make_flight(tmp_path / "flight", [video])
        with VideoFile(video) as file:
            as_examined = file.frame_at(0).pixels
    with Flight(folder) as flight, Footage(folder, flight.segments) as footage:
        assert np.array_equal(footage.shot_at(0).pixels, as_examined)
    for pixels in exported(folder, tmp_path):
        assert size_of(pixels) == ((64, 128) if rotation else (128, 64))
        assert patch_size(pixels) == pytest.approx((32, 32), abs=1)


def test_a_proxy_has_square_pixels(tmp_path, monkeypatch):
    monkeypatch.setattr(proxies, "_HEAVY_ABOVE_PX", 0)
    folder = make_flight(tmp_path / "flight", [write_square(tmp_path / "a.mp4", WIDE)])
    with Flight(folder) as flight, Footage(folder, flight.segments, proxies=True) as footage:
        proxies.make_proxy(folder, flight.segments[0], lambda share: None)
        shot = footage.shot_at(0)
    assert shot.from_proxy and shot.size == size_of(shot.pixels) == (128, 96)
    assert patch_size(shot.pixels) == pytest.approx((32, 32), abs=1)
