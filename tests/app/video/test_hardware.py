import av
import numpy as np
import pytest

from app.video.hardware import hardware_decoder


def test_a_hardware_decoder_gives_softwares_pictures(clip):
    if not (hardware := hardware_decoder()):
        pytest.skip("no hardware decoder opens")
    with av.open(str(clip), hwaccel=hardware) as ours, av.open(str(clip)) as plain:
        for a, b in zip(ours.decode(video=0), plain.decode(video=0), strict=True):
            assert a.pts == b.pts
            assert np.array_equal(a.to_ndarray(format="yuv420p"), b.to_ndarray())
