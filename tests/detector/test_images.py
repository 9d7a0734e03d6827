import numpy as np
import pytest
from PIL import Image

from detector import images
from detector.errors import UserError
from detector.images import files_under, read_picture, size_and_orientation, write_jpeg
from tests.support.disks import files_limited_to


@pytest.mark.parametrize("name", ["turned.JPG", "turned.png", "turned.tif"])
def test_exif_rotation_is_applied(tmp_path, name):
    stored = Image.new("RGB", (40, 20))
    stored.paste((255, 0, 0), (0, 0, 10, 10))
    exif = Image.Exif()
    exif[0x0112] = 6
    stored.save(tmp_path / name, exif=exif)
    picture = read_picture(tmp_path / name)
    assert picture.shape == (40, 20, 3) and picture[3, 16, 0] > 200
    assert size_and_orientation(tmp_path / name) == ((20, 40), 6)


@pytest.mark.parametrize("mode", ["L", "RGBA", "P", "CMYK"])
def test_any_mode_reads_as_rgb(tmp_path, mode):
    Image.new("RGB", (8, 6), "white").convert(mode).save(tmp_path / "a.tif")
    assert np.array_equal(read_picture(tmp_path / "a.tif"), np.full((6, 8, 3), 255))


def test_sixteen_bits_keep_their_contrast(tmp_path):
    Image.fromarray(np.array([[7000, 7500, 8000]], np.uint16)).save(tmp_path / "thermal.png")
    assert read_picture(tmp_path / "thermal.png")[0, :, 0].tolist() == [0, 128, 255]


def test_bad_files_name_their_cause(tmp_path, monkeypatch):
    (tmp_path / "text.jpg").write_text("hello")
    Image.effect_noise((200, 200), 50).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:3000])
    for name, cause in [("text", "not a picture"), ("cut", "truncated"), ("gone", "No such file")]:
        with pytest.raises(UserError, match=cause):
            read_picture(tmp_path / f"{name}.jpg")
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(UserError, match="megapixels"):
        read_picture(tmp_path / "whole.jpg")


def test_a_jpeg_that_does_not_fit_on_the_disk_is_an_error(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    with files_limited_to(1000), pytest.raises(OSError):
        write_jpeg(tmp_path / "a.jpg", noise)


def test_hidden_files_are_passed_over(tmp_path):
    for name in ("a.JPG", "._a.JPG", "notes.txt"):
        (tmp_path / name).touch()
    assert files_under(tmp_path, {".jpg"}) == [tmp_path / "a.JPG"]
