import numpy as np
import pytest

from detector import images
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES, files_under, read_picture, size_and_orientation
from tests.support.stills import write_dng, write_jpeg_still


@pytest.mark.parametrize("name", ["Flüge 药品.DNG", "renamed.tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, -1)])
def test_a_dng_is_developed_upright_and_its_preview_ignored(tmp_path, name, orientation, turns):
    path = write_dng(tmp_path / name, orientation)
    picture = read_picture(path)
    assert size_and_orientation(path) == (picture.shape[1::-1], orientation)
    stored = np.rot90(picture, turns)
    assert stored.shape == (48, 64, 3)
    assert stored[8, 8].argmax() == 0 and stored[40, 56].argmax() == 1


def test_what_cannot_be_developed_is_refused_by_name(tmp_path, monkeypatch):
    whole = write_dng(tmp_path / "a.dng").read_bytes()
    without_version = whole.replace((50706).to_bytes(2, "little"), (50700).to_bytes(2, "little"))
    for name, content, cause in [
        ("b.NEF", whole, "b.NEF is a NEF raw file"),
        ("cut.dng", whole[:6000], "cut short"),
        ("empty.dng", b"", "empty.dng cannot be read"),
        ("renamed.tif", without_version, "begins with a preview"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UserError, match=cause):
            read_picture(tmp_path / name)
    with pytest.raises(UserError, match="No such file"):
        read_picture(tmp_path / "gone.dng")
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)  # more than the preview has
    with pytest.raises(UserError, match="megapixels"):
        read_picture(tmp_path / "a.dng")


def test_a_photograph_saved_raw_and_as_jpeg_is_listed_once(tmp_path):
    for name in ("100/A.jpg", "100/B.JPG", "100/C.JPG", "100/E.JPG"):
        write_jpeg_still(tmp_path / name)
    for name in ("100/a.DNG", "100/D.DNG", "raw/B.DNG", "100/E.ARW"):
        write_dng(tmp_path / name)
    write_dng(tmp_path / "101/C.DNG", taken="2026:05:04 11:00:00")  # the numbers began again
    found = [path.name for path in files_under(tmp_path, IMAGE_SUFFIXES)]
    assert sorted(found) == ["A.jpg", "B.JPG", "C.DNG", "C.JPG", "D.DNG", "E.JPG"]
