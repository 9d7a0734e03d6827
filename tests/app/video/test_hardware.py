import numpy as np
import pytest
from av.codec.hwaccel import HWAccel

from app.video import files
from app.video.containers import hardware_decoder


def pictures(clip):
    with files.VideoFile(clip) as file:
        frames = [file.frame_at(1.5), *file.frames_from(0.3)]
    return [each.time_s for each in frames], np.array([each.pixels for each in frames], np.int16)


def test_a_hardware_decoder_gives_softwares_pictures(clip, monkeypatch):
    if not hardware_decoder():
        pytest.skip("no hardware decoder opens")
    times_s, pixels = pictures(clip)
    monkeypatch.setattr(files, "_MOST_SOFTWARE_PX2", 0)
    same_times_s, same_pixels = pictures(clip)
    assert same_times_s == times_s and np.abs(same_pixels - pixels).mean() < 1


def test_software_takes_over_from_a_chip_that_refuses(clip, monkeypatch):
    times_s, _ = pictures(clip)
    monkeypatch.setattr(files, "_MOST_SOFTWARE_PX2", 0)
    monkeypatch.setattr(files, "hardware_decoder", lambda: HWAccel("cuda", device="99"))
    assert pictures(clip)[0] == times_s
