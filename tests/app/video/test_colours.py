import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from app.export.request import ExportFormat, Request
from app.operations.exports import export
from app.simulation.publisher import write_loop
from app.video.colours import colour_table_for
from app.video.files import VideoFile
from app.video.pictures import FrameConverter
from detector.errors import UserError
from detector.images import read_picture
from tests.support.flights import make_flight
from tests.support.footage import CASES, shown_live, write_frames

COLOURS = np.array([(200, 40, 40), (40, 160, 60), (40, 70, 200), (128, 128, 128), (0, 0, 0)])
BT709, UNTAGGED, BT601, BT2020, BT2020_CONSTANT = 1, 2, 6, 9, 10
LUMA = {BT709: (0.2126, 0.0722), BT601: (0.299, 0.114), BT2020: (0.2627, 0.0593)}
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
PATCHES = np.s_[170, 40::80]
HLG = {"color_trc": ColorTrc.ARIB_STD_B67}
PQ = {"color_trc": ColorTrc.SMPTE2084}
WIDE = {"color_primaries": ColorPrimaries.BT2020, "colorspace": BT2020}


def light_in(gamut):
    return (COLOURS / 255) ** 2.4 @ np.transpose(gamut)


def hlg_signal(light):
    shown = light * 203 / 1000 + 1e-9
    scene = shown * (shown @ [0.2627, 0.6780, 0.0593])[:, None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def pq_signal(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def write_bars(path, signal, matrix, bits=10, full_range=False, codec="libx264", **tags):
    """One upright bar for each R'G'B' row, turned to YUV here so that FFmpeg has no part in it."""
    red, blue = LUMA[matrix]
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = np.array([(signal[:, 2] - luma) / (1 - blue), (signal[:, 0] - luma) / (1 - red)]) / 2
    planes = (
        [255 * luma, *128 + 255 * chroma] if full_range else [16 + 219 * luma, *128 + 224 * chroma]
    )
    frame = av.VideoFrame(32 * len(signal), 32, "yuv420p10le" if bits == 10 else "yuv420p")
    for plane, values in zip(frame.planes, planes, strict=True):
        samples = np.frombuffer(plane, "<u2" if bits == 10 else "u1").reshape(plane.height, -1)
        bars = np.repeat(values * 2 ** (bits - 8), plane.width // len(signal))
        samples[:, : plane.width] = bars.round()
    frame.color_range = ColorRange.JPEG if full_range else ColorRange.MPEG
    return write_frames(path, [frame] * 6, codec, color_range=frame.color_range, **tags)


def bars_of(pixels):
    return pixels[16, 16::32].astype(int)


def first_picture(path):
    with VideoFile(path) as video:
        return video.frame_at(0).pixels


KINDS = {
    "hlg": (hlg_signal(light_in(TO_BT2020)), BT2020, HLG | WIDE),
    "hlg h265": (hlg_signal(light_in(TO_BT2020)), BT2020, HLG | WIDE | {"codec": "libx265"}),
    "hlg 8 bits": (hlg_signal(light_in(TO_BT2020)), BT2020, HLG | WIDE | {"bits": 8}),
    "hlg full range": (hlg_signal(light_in(TO_BT2020)), BT2020, HLG | WIDE | {"full_range": True}),
    "hlg with no other tag": (hlg_signal(light_in(TO_BT2020)), BT2020, HLG),
    "pq": (pq_signal(light_in(TO_BT2020)), BT2020, PQ | WIDE),
    "bt2020": (light_in(TO_BT2020) ** (1 / 2.4), BT2020, WIDE),
    "p3": (light_in(TO_P3) ** (1 / 2.4), BT709, {"color_primaries": 12, "colorspace": BT709}),
    "bt601": (COLOURS / 255, BT601, {"colorspace": BT601, "color_primaries": 6, "bits": 8}),
    "bt601 full range": (COLOURS / 255, BT601, {"colorspace": 5, "bits": 8, "full_range": True}),
    "bt709 full range": (COLOURS / 255, BT709, {"colorspace": BT709, "full_range": True}),
    "small and untagged": (COLOURS / 255, BT601, {"bits": 8}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_shows_the_same_colours_in_a_file_and_live(tmp_path, kind):
    signal, matrix, tags = KINDS[kind]
    video = write_bars(tmp_path / "a.mp4", signal, matrix, **tags)
    # One level of a wide gamut is several in the weak channels of a strong colour.
    tolerance = 4 if matrix != BT2020 and kind != "p3" else 9
    assert bars_of(first_picture(video)) == pytest.approx(COLOURS, abs=tolerance)
    assert bars_of(shown_live(video)[0]) == pytest.approx(COLOURS, abs=tolerance)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_tags_in_the_container_alone_are_heeded(tmp_path, codec):
    untagged = write_bars(tmp_path / "a.mp4", hlg_signal(light_in(TO_BT2020)), BT2020, codec=codec)
    with av.open(str(untagged)) as source, av.open(str(tmp_path / "b.mp4"), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for name, value in (HLG | WIDE).items():
            setattr(stream.codec_context, name, value)
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            packet.stream = stream
            output.mux(packet)
    assert bars_of(first_picture(tmp_path / "b.mp4")) == pytest.approx(COLOURS, abs=9)


@pytest.mark.parametrize(("encode", "tags"), [(hlg_signal, HLG), (pq_signal, PQ)])
def test_highlights_above_white_stay_apart_and_grey(tmp_path, encode, tags):
    light = np.repeat([[0.8], [1], [1.5], [4.5]], 3, axis=1)
    video = write_bars(tmp_path / "a.mp4", encode(light), BT2020, **tags, **WIDE)
    bars = bars_of(first_picture(video))
    assert (np.diff(bars, axis=0) >= 2).all() and np.ptp(bars, axis=1).max() <= 2
    assert bars[1].min() >= 235


@pytest.mark.parametrize("colorspace", [0, 3, BT2020_CONSTANT])
def test_a_matrix_tag_that_ffmpeg_refuses_still_plays(colorspace):
    frame = av.VideoFrame.from_ndarray(np.full((48, 32), 128, np.uint8), "yuv420p")
    frame.colorspace = colorspace
    assert FrameConverter()(frame)[9, 9].tolist() == pytest.approx([130] * 3, abs=3)


def test_a_matrix_that_cannot_be_decoded_is_named():
    frame = av.VideoFrame(32, 32, "yuv420p")
    frame.colorspace = 14
    with pytest.raises(UserError, match="ICtCp"):
        FrameConverter()(frame)


@pytest.mark.parametrize("tag", [BT709, UNTAGGED, BT601])
def test_ordinary_video_is_not_converted(tag):
    frame = av.VideoFrame(32, 32, "yuv420p")
    frame.colorspace = frame.color_primaries = frame.color_trc = tag
    assert colour_table_for(frame) is None


def test_hlg_is_exported_as_bt709_and_tagged_so(tmp_path):
    folder = make_flight(tmp_path / "flight", [CASES / "hlg" / "DJI_0004.MP4"])
    export(Request(ExportFormat.CLIP, (folder,), tmp_path / "a.mp4", layers=frozenset()))
    export(Request(ExportFormat.SNAPSHOT, (folder,), tmp_path / "a.png", layers=frozenset()))
    with av.open(str(tmp_path / "a.mp4")) as clip:
        frame = next(clip.decode(video=0))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (BT709,) * 3
    expected = read_picture(CASES / "hlg" / "expected.png").astype(int)
    for pixels in (frame.to_ndarray(format="rgb24"), read_picture(tmp_path / "a.png")):
        assert np.abs(pixels - expected).mean() < 6
        assert pixels[PATCHES].astype(int) == pytest.approx(expected[PATCHES], abs=18)


def test_the_simulated_controller_keeps_its_colours(tmp_path):
    write_loop(tmp_path / "a.mp4", [np.full((720, 1280, 3), COLOURS[1], np.uint8)])
    assert first_picture(tmp_path / "a.mp4")[9, 9].astype(int) == pytest.approx(COLOURS[1], abs=4)
