import errno

import av
import pytest

from app.video.link import cameras
from app.video.link.decoding import new_decoder
from app.video.link.nals import START
from app.video.link.protocol import LinkDown

HD, SMALL = "1920x1080", "1280x720"


def plug_in(monkeypatch, driver, offered, pixel_format="uyvy422"):
    """A stand-in that picks among (size, rate) pairs by the rule of FFmpeg's driver, and then
    shows a test pattern. Returns the list of modes in which it has been opened."""
    real_open, opened = av.open, []

    def open_device(name, mode, demuxer, options, **_):
        assert (name, demuxer) == ("0", driver)
        usual_rate = 30000 / 1001 if driver == "avfoundation" else 0
        wanted_rate = float(options.get("framerate", usual_rate))
        for size, rate in offered:
            size_fits = options.get("video_size", size) == size
            if size_fits and (not wanted_rate or abs(rate - wanted_rate) < 0.01):
                opened.append((size, rate))
                pattern = f"color=0xc82020:s=1280x720:r={rate},format=rgb24"
                pattern += f",scale=out_color_matrix=bt709,format={pixel_format}"
                return real_open(pattern, "r", "lavfi")
        raise av.error.OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(cameras, "_DRIVER", driver)
    monkeypatch.setattr(cameras, "list_cameras", lambda: {"Card": "0"})
    monkeypatch.setattr(av, "open", open_device)
    return opened


def first_piece():
    packets = cameras.CameraLink("Card").receive(lambda: False)
    packet = next(packets)
    packets.close()
    return packet


@pytest.mark.parametrize("driver", ["avfoundation", "dshow"])
@pytest.mark.parametrize("rate", [24000 / 1001, 25, 30000 / 1001, 30.00003, 50, 60000 / 1001, 60])
def test_a_card_with_one_rate_opens_in_hd(monkeypatch, driver, rate):
    opened = plug_in(monkeypatch, driver, [("640x480", 30), (HD, rate)])
    assert first_piece().nals and opened == [(HD, rate)]


@pytest.mark.parametrize(
    ("offered", "best"),
    [
        ([(HD, 60), (HD, 30), (SMALL, 30)], (HD, 30)),
        ([(HD, 5), (SMALL, 50)], (SMALL, 50)),
        ([("3840x2160", 25)], ("3840x2160", 25)),
        ([("160x120", 9)], ("160x120", 9)),
    ],
)
def test_macos_takes_the_best_mode_on_offer(monkeypatch, offered, best):
    opened = plug_in(monkeypatch, "avfoundation", offered)
    assert first_piece().nals and opened == [best]


@pytest.mark.parametrize("pixel_format", ["uyvy422", "nv12", "0rgb", "bgr0"])
def test_each_pixel_format_keeps_its_colours(monkeypatch, pixel_format):
    plug_in(monkeypatch, "avfoundation", [(SMALL, 50)], pixel_format)
    (frame,) = new_decoder("h264").decode(av.Packet(START + START.join(first_piece().nals)))
    assert frame.to_ndarray(format="rgb24")[9, 9].tolist() == pytest.approx([200, 32, 32], abs=5)


def test_a_card_that_never_opens_is_reported(monkeypatch):
    plug_in(monkeypatch, "avfoundation", [])
    with pytest.raises(LinkDown, match="Card cannot be opened"):
        first_piece()
