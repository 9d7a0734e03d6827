import av
import numpy as np
import pytest
from PIL import Image

from app.export.request import ExportFormat, Request
from app.operations.exports import export
from app.telemetry.stills import read_still
from detector.errors import UserError


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_snapshot_says_where_only_if_asked(tilted, tmp_path, suffix):
    plain, located = (tmp_path / f"{name}{suffix}" for name in ("plain", "located"))
    export(Request(ExportFormat.SNAPSHOT, (tilted,), plain, 1))
    export(Request(ExportFormat.SNAPSHOT, (tilted,), located, 1, location=True))
    with Image.open(plain) as image, Image.open(located) as captioned:
        assert not image.getexif() and "xmp" not in image.info
        assert not np.array_equal(image, captioned)
    (found,) = read_still(located).samples[["lat", "lon"]].tolist()
    assert found == pytest.approx((-51.6, -69.2), abs=0.001)


def test_a_clip_says_where_only_if_asked(tilted, flight, tmp_path):
    def tags(folder, **choices):
        export(Request(ExportFormat.CLIP, (folder,), tmp_path / "a.mp4", 1, 2, **choices))
        with av.open(tmp_path / "a.mp4") as clip:
            assert len(clip.streams) == 1
            return clip.metadata

    assert not [name for name in tags(tilted) if "loc" in name]
    assert tags(tilted, location=True)["location"].startswith("-51.60")
    with pytest.raises(UserError, match="No GPS position is known"):
        tags(flight, location=True)
